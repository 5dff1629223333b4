"""One function for each Keras class. Importing this package registers them."""

from dl4j_converters.lifting.rules import (  # noqa: F401
    activations,
    convolution,
    dense,
    dropout,
    normalization,
    operations,
    pooling,
    recurrent,
    resizing,
    vertices,
    wrappers,
)
