"""Compiles a model to go on with DL4J's training, and writes the result back."""
