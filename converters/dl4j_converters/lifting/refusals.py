"""Why a layer has no rule, and what to use in its place."""

from __future__ import annotations

from typing import Any

import dl4j_layers

_BATCH_NORM = "use BatchNormalization"
_OUTSIDE = "do that before the model, in Java"
_REPLACEMENTS = {
    "GRU": "use LSTM",
    "GRUCell": "use LSTM",
    "GroupNormalization": _BATCH_NORM,
    "RMSNormalization": _BATCH_NORM,
    "EinsumDense": "use Dense",
    "Lambda": "call keras.ops or stock layers on the tensor directly",
    "AdditiveAttention": "use MultiHeadAttention",
    "Attention": "use MultiHeadAttention",
    "GroupedQueryAttention": "use MultiHeadAttention",
    **{f"ConvLSTM{n}D": "use TimeDistributed convolutions and an LSTM" for n in (1, 2, 3)},
    **dict.fromkeys(("TextVectorization", "StringLookup", "IntegerLookup"), _OUTSIDE),
    **dict.fromkeys(("Hashing", "CategoryEncoding", "Discretization"), _OUTSIDE),
}
MASKED = (
    "a mask reaches it, and DL4J masks in another way: it takes the mask as an argument, and "
    "clears the state where Keras keeps it; train without mask_zero and Masking"
)
ATTENTION_MASK = (
    "DL4J's attention has no causal mask, and none for pairs of steps; train without "
    "use_causal_mask and attention_mask"
)
OWN_MASK = "it takes a mask as an input, which DL4J's layers do not; load the model without masks"


def why_not(operation: Any) -> str:
    cls = type(operation)
    if cls is dl4j_layers.ReferenceKernel:
        return 'it serves only to check kernels; load the model without kernels="reference"'
    if cls.__module__.startswith("dl4j_layers"):
        return (
            "it cannot be turned back into DL4J's classes; if only the weights have changed since "
            "`load`, pass the source as `like`"
        )
    if not cls.__module__.startswith("keras."):
        return "its logic is Python code, which DL4J cannot run; build it from stock layers"
    replacement = _REPLACEMENTS.get(cls.__name__)
    return "DL4J has no exact form of it" + (f"; {replacement}" if replacement else "")
