"""A Keras model with what we know about it: its signature and its source."""
