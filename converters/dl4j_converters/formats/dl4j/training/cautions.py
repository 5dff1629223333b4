"""Where `fit` would not take DL4J's steps, so that the model is left uncompiled."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.fields import Fields, schedule
from dl4j_converters.formats.dl4j.training.parameters import Rule, ends_backpropagation
from dl4j_converters.formats.dl4j.training.roles import SAME_DIFF
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Dropout, Unknown, label
from dl4j_converters.network.traversal import holds, walk
from dl4j_converters.nodes.autoencoders import Pretrained, VariationalAutoencoder
from dl4j_converters.nodes.convolution import PerChannelConvolution
from dl4j_converters.nodes.dense import PReLULayer
from dl4j_converters.nodes.wrappers import FrozenLayerWithBackprop


def not_carried_over(checkpoint: Dl4jModel, top: Fields, conf: Fields) -> Iterator[str]:
    """The ways of training that `fit` lacks."""
    algorithm = conf.get("optimizationAlgo", "STOCHASTIC_GRADIENT_DESCENT")
    if algorithm != "STOCHASTIC_GRADIENT_DESCENT":
        yield f"the line search of {algorithm} is not built"
    vertices = checkpoint.network.vertices
    can_pretrain = any(holds(v, Pretrained | VariationalAutoencoder) for v in vertices.values())
    if top.get("pretrain") and can_pretrain:
        yield "layer-wise pretraining is not built"
    elif top.get("backprop") is False:
        yield "its configuration turns back-propagation off"
    if checkpoint.is_rewired:
        yield "DL4J trains another network than its output() runs, and this model is the second"
    for name, vertex in vertices.items():
        if not ends_backpropagation(vertex) and not holds(vertex, FrozenLayerWithBackprop):
            for noise in (node for node in walk(vertex) if isinstance(node, Dropout)):
                yield from (f"vertex {name!r}: {fault}" for fault in _unknown_noise(noise))


def _unknown_noise(noise: Dropout) -> Iterator[str]:
    if isinstance(noise, Unknown):
        yield f"the dropout {label(noise)} is unknown"
    for key in ("p_schedule", "rate_schedule", "stddev_schedule"):
        if (tree := getattr(noise, key, None)) is not None:
            try:
                schedule(tree)
            except ModelError as error:
                yield f"its {label(noise)}: {error}"


def stale_gradients(found: Sequence[Rule], cut_off: Collection[str]) -> Iterator[str]:
    """Layers that no gradient reaches get their last update, which only a penalty makes other
    than zero."""
    for name in dict.fromkeys(rule.slot.vertex for rule in found if rule.penalties):
        if name in cut_off:
            yield (
                f"vertex {name!r}: a frozen layer keeps the gradient from it, and DL4J feeds it "
                "its last update instead"
            )


def faults_not_copied(network: Network, found: Sequence[Rule], release: int) -> Iterator[str]:
    """The faults of DL4J's training step that reach this network."""
    if network.is_truncated and release <= release_index("0.8.0"):
        yield (
            "up to 0.8.0, DL4J's LSTM leaves the state that a segment starts from out of its "
            "gradient"
        )
    for name, group in groupby(found, lambda rule: rule.slot.vertex):
        own, vertex = list(group), network.vertices[name]
        differ = any((r.penalties, r.updater) != (own[0].penalties, own[0].updater) for r in own)
        if differ and holds(vertex, PerChannelConvolution):
            yield (
                f"vertex {name!r}: DL4J applies its penalties and bias updater to shifted ranges "
                "of its parameters"
            )
        if release > release_index("beta7") and holds(vertex, SAME_DIFF):
            yield (
                f"vertex {name!r}: DL4J 1.0.0-M2.1 trains attention, capsules and locally "
                "connected layers differently from the true gradient"
            )
        is_frozen = holds(vertex, FrozenLayerWithBackprop)
        is_trained = not is_frozen and not ends_backpropagation(vertex)
        is_prelu = holds(vertex, PReLULayer)
        if is_trained and is_prelu and release < release_index("beta7"):
            yield (
                f"vertex {name!r}: before 1.0.0-beta7, DL4J overwrites a PReLULayer's slopes with "
                "their gradient at every step"
            )
        if is_frozen and any(rule.penalties for rule in own):
            yield (
                f"vertex {name!r}: in DL4J, penalties go on changing the weights of a "
                "FrozenLayerWithBackprop"
            )
