"""The public functions: each has a docstring, its options and one call."""
