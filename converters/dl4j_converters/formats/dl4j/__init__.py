"""Reads the files that DL4J saves."""
