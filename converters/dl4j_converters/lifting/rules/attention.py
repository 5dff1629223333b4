"""Attention."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import keras
import numpy as np

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.writing.training_fields import with_keys
from dl4j_converters.lifting import layout, refusals
from dl4j_converters.lifting.arithmetic import affine, distinct, joined, numbers
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held, known
from dl4j_converters.lifting.rules.activations import name_of, single
from dl4j_converters.lifting.rules.convolution import bias_of
from dl4j_converters.lifting.rules.dense import dense, scaled_and_shifted
from dl4j_converters.lifting.rules.pooling import reduced
from dl4j_converters.lifting.rules.resizing import sliced

_PROJECTIONS = ("Wq", "Wk", "Wv", "Wo")
# A SameDiff layer names its activation by an enum.
_ENUM_NAMES = {
    **{name: name.upper() for name in ("tanh", "sigmoid", "relu", "relu6", "elu", "selu")},
    "softplus": "SOFTPLUS",
    "softsign": "SOFTSIGN",
    "softmax": "SOFTMAX",
    "linear": "IDENTITY",
    "silu": "SWISH",
    "hard_tanh": "HARDTANH",
}


def _heads(units: int, count: int, size: int) -> dict[str, Any]:
    return {"n_out": units, "n_heads": count or 1, "head_size": size, "project_input": count > 0}


def _own_kernels(layer: Any) -> dict[str, Any]:
    parts = ("query", "key", "value", "output") if layer.num_heads else ()
    return {
        key: getattr(layer, f"{part}_kernel")
        for key, part in zip(_PROJECTIONS, parts, strict=False)
    }


def _attended(
    lift: Lift, inputs: Sequence[Held], heads: dict[str, Any], weights: dict[str, Any]
) -> Held:
    """`inputs` are the queries, the keys and the values."""
    queries = inputs[0]
    if len({(x.vertex, x.order) for x in inputs}) == 1:
        x = layout.channels_first(lift, queries, 1)
        return lift.add(node("SelfAttentionLayer", **heads), x, weights=weights)
    sizes = {
        f"n_in_{name}": x.shape[1]
        for name, x in zip(("queries", "keys", "values"), inputs, strict=True)
    }
    given = distinct(lift, [layout.channels_first(lift, x, 1) for x in inputs])
    return lift.add(node("AttentionVertex", **heads, **sizes), *given, weights=weights)


@rule(dl4j_layers.Attention)
def lift_attention(layer: Any, lift: Lift, inputs: Sequence[Held]) -> Held:
    if len(inputs) > 3:
        raise UnsupportedError(refusals.OWN_MASK)
    heads = _heads(layer.units, layer.num_heads, layer.head_size)
    return _attended(lift, inputs, heads, _own_kernels(layer))


@rule(keras.layers.MultiHeadAttention)
def lift_multi_head(
    layer: Any,
    lift: Lift,
    query: Held,
    value: Held,
    key: Held | None = None,
    return_attention_scores: bool = False,
) -> Held:
    parts = (layer.query_dense, layer.key_dense, layer.value_dense, layer.output_dense)
    inputs, last = [query, key or value, value], layer.output_dense
    config = layer.get_config()
    if (
        return_attention_scores
        or config.get("use_gate")
        or config.get("sliding_window")
        or layer.key_dim != layer.value_dim
        or len(last.kernel.shape) != 3
        or any(x.rank != 2 for x in inputs)
    ):
        raise UnsupportedError(
            "DL4J attends only over whole sequences, with value_dim equal to key_dim, and gives "
            "no scores"
        )
    if layer.dropout and not lift.never_trains:
        lift.trains_otherwise("DL4J's attention has no dropout")
    weights = {name: part.kernel for name, part in zip(_PROJECTIONS, parts, strict=True)}
    if layer.use_bias:
        # DL4J's projections have no bias, so that is the kernel's row for one more feature.
        widened = {id(x): _with_ones(lift, x) for x in inputs}
        inputs = [widened[id(x)] for x in inputs]
        for name, part in zip(_PROJECTIONS, parts[:3], strict=False):
            weights[name] = np.concatenate([numbers(part.kernel), numbers(part.bias)[None]])
    y = _attended(
        lift, inputs, _heads(last.kernel.shape[-1], layer.num_heads, layer.key_dim), weights
    )
    return scaled_and_shifted(lift, y, 1, None, last.bias) if layer.use_bias else y


def _with_ones(lift: Lift, x: Held) -> Held:
    x = layout.channels_first(lift, x, 1)
    return joined(lift, [x, affine(lift, sliced(lift, x, 1, slice(1)), 0, 1)], 1, "ones")


@rule(dl4j_layers.LearnedQueries)
def lift_learned_queries(layer: Any, lift: Lift, x: Held) -> Held:
    """The same for every example: the bias of a dense layer whose input is zero."""
    from_zero = affine(lift, sliced(lift, reduced(lift, x, "max", [0]), 0, slice(1)), 0)
    queries = numbers(layer.queries)
    weights = {"W": np.zeros((1, queries.size)), "b": layer.queries}
    return layout.reshaped(lift, dense(lift, from_zero, weights), queries.shape)


@rule(dl4j_layers.RecurrentAttention)
def lift_recurrent_attention(layer: Any, lift: Lift, x: Any) -> Held:
    if not isinstance(x, Held):
        raise UnsupportedError(refusals.OWN_MASK)
    if (activation := _ENUM_NAMES.get(name_of(layer.activation) or "")) is None:
        raise UnsupportedError("its activation is none that DL4J's recurrent attention can name")
    made = node(
        "RecurrentAttentionLayer",
        has_bias=layer.use_bias,
        activation=single(layer.activation),
        **_heads(layer.units, layer.num_heads, layer.head_size),
    )
    made = with_keys(made, {"activation": activation, "timeSteps": known(x.shape)[0]})
    weights = {
        "W": layer.kernel,
        "RW": layer.recurrent_kernel,
        **_own_kernels(layer),
        **bias_of(layer),
    }
    return lift.add(made, layout.channels_first(lift, x, 1), weights=weights)
