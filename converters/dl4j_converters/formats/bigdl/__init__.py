"""BigDL's `saveModule` files, traced into the same `Network` that a DL4J file becomes."""
