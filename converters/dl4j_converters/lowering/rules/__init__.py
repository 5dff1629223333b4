"""One function per node class. Importing this package registers them all."""

from dl4j_converters.lowering.rules import (  # noqa: F401
    activations,
    attention,
    autoencoders,
    capsules,
    convolution,
    custom,
    dense,
    local,
    normalization,
    ode,
    ode_parts,
    operations,
    outputs,
    pooling,
    preprocessors,
    recurrent,
    resizing,
    traced,
    vertices,
    wrappers,
)
