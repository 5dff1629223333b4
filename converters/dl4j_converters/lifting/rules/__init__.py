"""One function for each Keras class. Importing this package registers them."""

from dl4j_converters.lifting.rules import (  # noqa: F401
    activations,
    attention,
    batch,
    capsules,
    convolution,
    dense,
    dropout,
    local,
    normalization,
    operations,
    outputs,
    pooling,
    recurrent,
    resizing,
    vertices,
    wrappers,
)
