"""A zip for DL4J."""
