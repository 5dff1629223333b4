"""Warnings about where `fit` does not take DL4J's steps."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby

from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.fields import Fields
from dl4j_converters.formats.dl4j.training.parameters import Rule, ends_backpropagation
from dl4j_converters.formats.dl4j.training.roles import SAME_DIFF
from dl4j_converters.network.graph import Network
from dl4j_converters.network.traversal import holds
from dl4j_converters.nodes.autoencoders import Pretrained, VariationalAutoencoder
from dl4j_converters.nodes.convolution import PerChannelConvolution
from dl4j_converters.nodes.dense import PReLULayer
from dl4j_converters.nodes.initializers import WeightInitEmbedding
from dl4j_converters.nodes.wrappers import FrozenLayerWithBackprop


def not_carried_over(
    checkpoint: Dl4jModel, top: Fields, conf: Fields, stops: Sequence[str]
) -> Iterator[str]:
    if stops:
        yield (
            f"no gradient passes the frozen vertex {stops[0]!r}. DL4J feeds the layers before it "
            "their last update in place of one; that fault is not copied"
        )
    algorithm = conf.get("optimizationAlgo", "STOCHASTIC_GRADIENT_DESCENT")
    if algorithm != "STOCHASTIC_GRADIENT_DESCENT":
        yield f"the line search of {algorithm} is not carried over; `fit` takes plain steps"
    vertices = checkpoint.network.vertices.values()
    if top.get("pretrain") and any(holds(v, Pretrained | VariationalAutoencoder) for v in vertices):
        yield "layer-wise pretraining is not carried over; `fit` trains only the encoders"


def faults_not_copied(network: Network, found: Sequence[Rule], release: int) -> Iterator[str]:
    if network.is_truncated and release <= release_index("0.8.0"):
        yield (
            "up to 0.8.0, DL4J's LSTM leaves the state that a segment starts from out of its "
            "gradient; that fault is not copied"
        )
    for name, group in groupby(found, lambda rule: rule.slot.vertex):
        own, vertex = list(group), network.vertices[name]
        differ = any((r.penalties, r.updater) != (own[0].penalties, own[0].updater) for r in own)
        if differ and holds(vertex, PerChannelConvolution):
            yield (
                f"vertex {name!r}: DL4J applies its penalties and bias updater to shifted ranges "
                "of its parameters; that fault is not copied"
            )
        if release > release_index("beta7") and holds(vertex, SAME_DIFF):
            yield (
                f"vertex {name!r}: DL4J 1.0.0-M2.1 trains attention, capsules and locally "
                "connected layers differently from the true gradient, which `fit` follows; that "
                "fault is not copied"
            )
        is_frozen = holds(vertex, FrozenLayerWithBackprop)
        is_trained = not is_frozen and not ends_backpropagation(vertex)
        initials = (rule.slot.parameter.initial for rule in own)
        if is_trained and any(
            isinstance(i, WeightInitEmbedding) and i.keeps_rows for i in initials
        ):
            yield (
                f"vertex {name!r}: DL4J adds the updates of a pretrained table to the wrong "
                "elements until the network is restored; that fault is not copied"
            )
        is_prelu = holds(vertex, PReLULayer)
        if is_trained and is_prelu and release < release_index("beta7"):
            yield (
                f"vertex {name!r}: before 1.0.0-beta7, DL4J overwrites a PReLULayer's slopes with "
                "their gradient at every step; that fault is not copied"
            )
        if is_frozen and any(rule.penalties for rule in own):
            yield (
                f"vertex {name!r}: in DL4J, penalties go on changing the weights of a "
                "FrozenLayerWithBackprop; that fault is not copied"
            )
