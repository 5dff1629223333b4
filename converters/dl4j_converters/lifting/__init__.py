"""Turns a Keras model into a Network and its parameters: the reverse of `lowering`."""
