"""Runs two things on the same examples, and compares them."""
