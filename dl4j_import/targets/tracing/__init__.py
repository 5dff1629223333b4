"""A model's forward pass as a TensorFlow graph, which the serving formats are made from."""
