"""Writes DL4J's files: in the newest dialect, or in that of a source."""
