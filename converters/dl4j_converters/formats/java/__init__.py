"""Java source, which is read and never run."""
