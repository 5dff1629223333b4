"""One frozen dataclass per DL4J class. Importing this package registers them all."""

from dl4j_converters.nodes import (  # noqa: F401
    activations,
    attention,
    autoencoders,
    capsules,
    convolution,
    dense,
    dropout,
    initializers,
    local,
    losses,
    normalization,
    ode,
    ode_parts,
    outputs,
    pooling,
    preprocessors,
    recurrent,
    resizing,
    vertices,
    wrappers,
)
