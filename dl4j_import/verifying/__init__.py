"""Compares a converted model with recorded arrays, or with the real DL4J."""
