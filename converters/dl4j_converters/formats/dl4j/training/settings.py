"""Everything that decides DL4J's next training step, for a whole network."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal

from dl4j_converters.errors import UnsupportedError, located
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.training.cautions import (
    faults_not_copied,
    not_carried_over,
    stale_gradients,
)
from dl4j_converters.formats.dl4j.training.derivatives import false_derivatives
from dl4j_converters.formats.dl4j.training.fields import Fields
from dl4j_converters.formats.dl4j.training.losses import loss_of
from dl4j_converters.formats.dl4j.training.ode import ode_faults
from dl4j_converters.formats.dl4j.training.parameters import (
    Rule,
    conf_fields,
    ends_backpropagation,
    owner,
    rules,
)
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Layer, Loss, unread_fields
from dl4j_converters.network.traversal import holds, upstream, walk
from dl4j_converters.nodes.outputs import CenterLossOutputLayer
from dl4j_converters.nodes.vertices import LayerConf

_LISTED = 3
_NORMALIZATIONS = {
    "renormalizel2perlayer": ("renormalize", "layer"),
    "renormalizel2perparamtype": ("renormalize", "parameter"),
    "clipelementwiseabsolutevalue": ("clamp", "layer"),
    "clipl2perlayer": ("clip", "layer"),
    "clipl2perparamtype": ("clip", "parameter"),
}


@dataclass(frozen=True)
class Normalization:
    kind: str
    scope: str
    threshold: float


@dataclass(frozen=True)
class Truncation:
    length: int
    back_length: int
    # From 1.0.0-beta, the backward pass runs its segment again from zero state.
    restarts: bool


@dataclass(frozen=True)
class Settings:
    # "legacy" divides by the batch size after the updater; up to "beta3" penalties bypass it.
    order: Literal["legacy", "beta3", "modern"]
    mini_batch: bool
    # Whether the score divides the penalties by the batch size too.
    score_per_example: bool
    # From beta5 the batch size is the number of rows of the first labels, not of the input.
    counts_labels: bool
    repeats: int
    iteration: int
    epoch: int
    rules: tuple[Rule, ...]
    losses: tuple[dict[str, Any] | Loss, ...]
    normalizations: dict[str, Normalization]
    # The frozen vertices that keep the gradient from a trainable one.
    stops: tuple[str, ...]
    # Up to 0.9.1 that holds for every earlier vertex, even on a parallel branch.
    starved: frozenset[str]
    truncation: Truncation | None
    # Up to 0.8.0 the updater state is stored array by array.
    has_blocks: bool


def read_settings(checkpoint: Dl4jModel) -> Settings:
    """Raises a ModelError that names whatever keeps training from being carried over."""
    network, top = checkpoint.network, Fields(checkpoint.network.settings)
    release = len(RELEASES) - 1 if checkpoint.release is None else checkpoint.release
    confs = [conf_fields(v) for v in network.vertices.values() if holds(v, LayerConf)]
    conf = (
        Fields(top.get("defaultConfiguration"))
        if top.get("defaultConfiguration")
        else [*confs, top][0]
    )
    iteration = top.count("iterationCount", 0)
    frozen = [
        i for i, name in enumerate(network.order) if ends_backpropagation(network.vertices[name])
    ]
    stops = tuple(_stops(network))
    if not conf.get("minimize", True):
        raise UnsupportedError("it maximizes its score")
    found = tuple(rules(network, iteration, release))
    losses = tuple(_losses(checkpoint))
    starved = network.order[: max(frozen, default=0)] if release <= release_index("0.9.1") else ()
    departures = [
        *not_carried_over(checkpoint, top, conf),
        *stale_gradients(found, {*starved, *upstream(network, stops)}),
        *faults_not_copied(network, found, release),
        *false_derivatives(network, release),
        *ode_faults(network, found),
    ]
    if departures:
        more = f" (and {len(departures) - _LISTED} more)" if len(departures) > _LISTED else ""
        raise UnsupportedError("; ".join(departures[:_LISTED]) + more)
    return Settings(
        order=_order(release, top),
        mini_batch=bool(conf.get("miniBatch", True)),
        score_per_example=_divides_penalties(checkpoint, release),
        counts_labels=release >= release_index("beta5"),
        repeats=max(conf.count("numIterations", 1), 1),
        iteration=iteration,
        epoch=top.count("epochCount", 0),
        rules=found,
        losses=losses,
        normalizations=dict(_normalizations(checkpoint)),
        stops=stops,
        starved=frozenset(starved),
        truncation=_truncation(top, release) if network.is_truncated else None,
        has_blocks=release > release_index("0.8.0"),
    )


def output_layer(checkpoint: Dl4jModel, name: str) -> Layer:
    vertex = checkpoint.network.vertices.get(name)
    layers = [node for node in walk(vertex) if isinstance(node, Layer)] if vertex else []
    if not layers:
        raise UnsupportedError(f"the output {name!r} is not a layer, so it has no loss")
    return layers[-1]


def _stops(network: Network) -> Iterator[str]:
    needs_gradient: set[str] = set()
    for name in network.order:
        vertex, is_fed = (
            network.vertices[name],
            bool(needs_gradient & set(network.vertex_inputs[name])),
        )
        if not ends_backpropagation(vertex):
            needs_gradient.update([name] if is_fed or vertex.parameters() else [])
        elif is_fed:
            yield name


def _order(release: int, top: Fields) -> Literal["legacy", "beta3", "modern"]:
    if release > release_index("beta3"):
        return "modern"
    return "legacy" if top.get("legacyBatchScaledL2", True) else "beta3"


def _divides_penalties(checkpoint: Dl4jModel, release: int) -> bool:
    if release != release_index("beta3"):
        return release < release_index("beta3")
    layer = output_layer(checkpoint, checkpoint.network.outputs[0])
    is_center = isinstance(layer, CenterLossOutputLayer)
    return is_center or bool(Fields(unread_fields(layer)).get("legacyBatchScaledL2", True))


def _losses(checkpoint: Dl4jModel) -> Iterator[dict[str, Any] | Loss]:
    for name in checkpoint.network.outputs:
        with located(f"output {name!r}"):
            yield loss_of(output_layer(checkpoint, name))


def _normalizations(checkpoint: Dl4jModel) -> Iterator[tuple[str, Normalization]]:
    for name, vertex in checkpoint.network.vertices.items():
        fields = Fields(unread_fields(owner(vertex)))
        mode = str(fields.get("gradientNormalization", "None"))
        if mode.lower() in _NORMALIZATIONS:
            threshold = fields.number("gradientNormalizationThreshold", 1)
            yield name, Normalization(*_NORMALIZATIONS[mode.lower()], threshold)
        elif mode.lower() != "none":
            raise UnsupportedError(f"vertex {name!r}: the gradient normalization {mode} is unknown")


def _truncation(top: Fields, release: int) -> Truncation:
    length = top.count("tbpttFwdLength", 20)
    if length < 1:
        raise UnsupportedError(f"tbpttFwdLength is {length}")
    restarts = release >= release_index("beta")
    back = length if restarts else max(top.count("tbpttBackLength", length), 1)
    return Truncation(length, back, restarts)
