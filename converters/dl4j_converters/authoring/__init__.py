"""Checks, builds and writes configurations."""
