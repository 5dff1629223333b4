"""Zips, gzips, folders and Java streams, and atomic writes. Knows no model format."""
