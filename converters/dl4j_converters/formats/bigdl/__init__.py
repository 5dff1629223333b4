"""BigDL's `saveModule` files, translated into the same `Network` that a DL4J file becomes.

Only `rules` imports Keras.
"""
