"""Data normalizers: as DL4J stores them, as a user states them, and as plain numbers."""
