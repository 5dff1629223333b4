"""A model as a Python project that predicts and trains without its DL4J file."""
