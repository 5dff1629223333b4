"""Turns a Network into a Keras model."""
