"""Raw data to the arrays that DL4J's own loaders made. Nothing here imports Keras."""
