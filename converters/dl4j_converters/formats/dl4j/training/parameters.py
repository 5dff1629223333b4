"""How DL4J trains each parameter: its updater, penalties, constraints and noise."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dl4j_converters.errors import UnsupportedError, located
from dl4j_converters.formats.dl4j.codec import decode_node, decode_value
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.training.fields import Fields, schedule, setting
from dl4j_converters.formats.dl4j.training.roles import role_of, scores_penalties, takes_noise
from dl4j_converters.formats.dl4j.training.updaters import (
    NO_OP,
    Updater,
    current_updater,
    old_updater,
)
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Distribution, Node, label, unread_fields
from dl4j_converters.network.parameters import Slot, layout
from dl4j_converters.network.traversal import holder, holds, walk
from dl4j_converters.nodes import initializers
from dl4j_converters.nodes.convolution import Convolution1DLayer
from dl4j_converters.nodes.dense import ElementWiseMultiplicationLayer
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.outputs import CenterLossOutputLayer
from dl4j_converters.nodes.vertices import FrozenVertex, LayerConf
from dl4j_converters.nodes.wrappers import Bidirectional, FrozenLayer

STATISTICS = ("mean", "var", "log10stdev")
_CONF = "org.deeplearning4j.nn.conf."
_PENALTIES = {
    "L1Regularization": ("l1", "l1"),
    "L2Regularization": ("l2", "l2"),
    "WeightDecay": ("decay", "coeff"),
}


@dataclass(frozen=True)
class Rule:
    slot: Slot
    updater: Updater
    penalties: list[dict[str, Any]] = field(default_factory=list)
    # These still name DL4J's axes, as "dimensions".
    constraints: list[dict[str, Any]] = field(default_factory=list)
    noise: dict[str, Any] | None = None
    scores_penalties: bool = True


def ends_backpropagation(vertex: Node) -> bool:
    return holds(vertex, FrozenLayer | FrozenVertex)


def owner(vertex: Node) -> Node:
    """The innermost node with training fields. Bidirectional uses its first for both halves."""
    nodes = [n for n in walk(vertex) if unread_fields(n).keys() & {"iupdater", "updater"}]
    return next((n for n in nodes if not isinstance(n, LayerConf | Bidirectional)), vertex)


def conf_fields(vertex: Node) -> Fields:
    return Fields(next((unread_fields(n) for n in walk(vertex) if isinstance(n, LayerConf)), {}))


def rules(network: Network, iteration: int, release: int = len(RELEASES) - 1) -> Iterator[Rule]:
    for slot in layout(network):
        with located(f"vertex {slot.vertex!r}"):
            yield _rule(network.vertices[slot.vertex], slot, iteration, release)


def _rule(vertex: Node, slot: Slot, iteration: int, release: int) -> Rule:
    outer, (vertex, stored_name) = vertex, holder(vertex, slot.parameter.name)
    node = owner(vertex)
    # Bidirectional puts f or b in front of each name.
    name = stored_name[sum(isinstance(each, Bidirectional) for each in walk(vertex)) :]
    if ends_backpropagation(outer) or ends_backpropagation(vertex) or name == "cL":
        return Rule(slot, NO_OP)
    fields, conf = Fields(unread_fields(node)), conf_fields(vertex)
    constraints = [
        _constraint(each, _stored_shape(node) if name == "W" else None)
        for each in fields.items("constraints")
        # DL4J applies no constraints in an inner graph.
        if vertex is outer and name in decode_value(tuple[str, ...], each.get("params", []))
    ]
    if isinstance(node, BatchNormalization) and name in STATISTICS:
        return Rule(slot, NO_OP, constraints=constraints)
    role = role_of(node, name)
    is_bias = role == "bias"
    own_bias_updater = is_bias and not isinstance(node, CenterLossOutputLayer)
    return Rule(
        slot,
        _updater(fields, conf, stored_name, own_bias_updater, iteration),
        list(_penalties(fields, conf, is_bias)) if role else [],
        constraints,
        _noise(fields, conf, is_bias) if role and takes_noise(node, name, release) else None,
        scores_penalties(node),
    )


def _updater(layer: Fields, conf: Fields, name: str, is_bias: bool, iteration: int) -> Updater:
    tree = layer.get("updater")
    if isinstance(tree, str):
        return old_updater(layer, conf, name, is_bias, iteration)
    tree = (is_bias and layer.get("biasUpdater")) or layer.get("iupdater", tree)
    if tree is None:
        raise UnsupportedError("it names no updater")
    return current_updater(tree)


def _penalties(layer: Fields, conf: Fields, is_bias: bool) -> Iterator[dict[str, Any]]:
    for each in layer.items("regularizationBias" if is_bias else "regularization"):
        name = each.built_in_name("org.nd4j.linalg.learning.regularization.", "regularization")
        if name not in _PENALTIES:
            raise each.unknown("regularization")
        kind, key = _PENALTIES[name]
        kind = "scaled_decay" if each.get("applyLR") else kind
        yield {"kind": kind, "coefficient": schedule(each.get(key))}
    for kind in ("l1", "l2") if conf.get("useRegularization", True) else ():
        size = (
            layer.number(f"{kind}Bias", layer.number(f"bias{kind}", 0))
            if is_bias
            else layer.number(kind, 0)
        )
        if size > 0:
            yield {"kind": kind, "coefficient": size}


def _stored_shape(node: Node) -> list[int] | None:
    """The shape in which constraints see weights that the forward pass reads in another."""
    if isinstance(node, Convolution1DLayer) and not node.filters_first:
        return [node.n_out, node.n_in, *node.window.kernel, 1]
    return [1, node.n_out] if isinstance(node, ElementWiseMultiplicationLayer) else None


def _constraint(fields: Fields, shape: list[int] | None) -> dict[str, Any]:
    name = fields.built_in_name(f"{_CONF}constraint.", "constraint")
    dimensions = list(decode_value(tuple[int, ...], fields.get("dimensions", [])))
    axes = {"dimensions": dimensions}
    if shape:
        axes = {"shape": shape, "axes": [axis for axis in dimensions if axis < len(shape)]}
    if name == "NonNegativeConstraint":
        return {"kind": "non_negative"}
    if name == "UnitNormConstraint":
        return {"kind": "unit_norm", **axes}
    if name not in ("MaxNormConstraint", "MinMaxNormConstraint"):
        raise fields.unknown("constraint")
    most = fields.number("max", fields.get("maxNorm"))
    limits = {"least": fields.number("min", 0), "most": most, "rate": fields.number("rate", 1)}
    return {"kind": "norm", "epsilon": fields.number("epsilon", 1e-6), **limits, **axes}


def _noise(layer: Fields, conf: Fields, is_bias: bool) -> dict[str, Any] | None:
    if conf.get("useDropConnect") and 0 < layer.number("dropOut", 0) < 1 and not is_bias:
        return {"kind": "drop_connect", "keep": layer.number("dropOut")}
    fields = Fields(layer.get("weightNoise", {}))
    if not fields.class_name or (
        is_bias and not (fields.get("applyToBias") or fields.get("applyToBiases"))
    ):
        return None
    name = fields.built_in_name(f"{_CONF}weightnoise.", "weight noise")
    if name == "DropConnect":
        keep = setting(fields, "weightRetainProb", "weightRetainProbSchedule")
        return {"kind": "drop_connect", "keep": keep}
    if name != "WeightNoise":
        raise fields.unknown("weight noise")
    distribution = _distribution(decode_node(Distribution, fields.get("distribution")))
    return {**distribution, "additive": bool(fields.get("additive"))}


def _distribution(node: Distribution) -> dict[str, Any]:
    match node:
        case initializers.NormalDistribution():
            kinds = {
                "TruncatedNormalDistribution": "truncated_normal",
                "LogNormalDistribution": "log_normal",
            }
            return {"kind": kinds.get(label(node), "normal"), "mean": node.mean, "std": node.std}
        case initializers.ConstantDistribution():
            return {"kind": "normal", "mean": node.value, "std": 0.0}
        case initializers.UniformDistribution():
            return {"kind": "uniform", "lower": node.lower, "upper": node.upper}
        case initializers.BinomialDistribution():
            return {
                "kind": "binomial",
                "trials": node.number_of_trials,
                "chance": node.probability_of_success,
            }
    raise UnsupportedError(f"weight noise from {label(node)} is not built")
