"""One function per BigDL module. Importing this package registers them all."""

from dl4j_converters.formats.bigdl.translators import (  # noqa: F401
    activations,
    axes,
    containers,
    convolution,
    normalization,
    pooling,
    products,
    recurrent,
    reshaping,
    sparse,
    tables,
    weighted,
)
