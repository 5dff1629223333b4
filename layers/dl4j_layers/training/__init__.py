"""What a compiled model needs to take the training steps that DL4J takes."""
