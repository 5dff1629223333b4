"""Smaller ONNX and LiteRT files, with fewer bits for each number."""
