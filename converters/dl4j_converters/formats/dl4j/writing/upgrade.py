"""Rewrites a checkpoint so that DL4J 1.0.0-M2.1 computes with it what its own release did."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import ModelError, UnsupportedError, require_settled
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.dl4j.legacy.retired_schemes import with_scheme_settled
from dl4j_converters.formats.dl4j.legacy.rewiring import rewired, without_layout_changes
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.normalizer_choice import normalizer_doubts
from dl4j_converters.formats.dl4j.writing.changed_results import (
    REARRANGED,
    masks_choice,
    may_take_masks,
    other_results,
    require_same_results,
)
from dl4j_converters.formats.dl4j.writing.training_changes import training_changes, without_training
from dl4j_converters.formats.dl4j.writing.training_fields import upgraded_conf, upgraded_settings
from dl4j_converters.formats.dl4j.writing.zero_padding import with_zero_padding
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import release_fields
from dl4j_converters.network.parameters import layout, parameter_count
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.support import is_supported
from dl4j_converters.network.traversal import holder, named_nodes, rewrite, walk
from dl4j_converters.nodes.attention import LearnedSelfAttentionLayer
from dl4j_converters.nodes.convolution import Convolution1DLayer
from dl4j_converters.nodes.initializers import WeightInitEmbedding, WeightInitXavier
from dl4j_converters.nodes.ode import OdeVertex
from dl4j_converters.nodes.recurrent import SimpleRnn
from dl4j_converters.nodes.vertices import LayerConf, MergeVertex
from dl4j_converters.nodes.wrappers import LastTimeStep
from dl4j_converters.normalizers.serializer import Scalings

NEWEST = len(RELEASES) - 1


@dataclass(frozen=True, eq=False)
class Upgraded:
    network: Network
    parameters: NDArray[Any] | None
    updater_state: NDArray[Any] | None
    warnings: tuple[str, ...]
    is_rearranged: bool
    drops_state: bool

    def warnings_for(self, with_parameters: bool) -> list[str]:
        found = list(self.warnings)
        if with_parameters and self.drops_state:
            found.append("the updater state is left out, since it does not fit the new release")
        if not with_parameters and self.is_rearranged:
            found.append(
                "the old parameters do not fit this configuration; write a zip to keep them"
            )
        return found


def upgrade(checkpoint: Dl4jModel, masks: bool | None = None) -> Upgraded:
    """Refuses a model that the newest release cannot be made to compute.

    `masks` says whether the application passes masks, and is None where nobody has said.
    """
    old, flat = without_layout_changes(checkpoint.network), checkpoint.parameters
    release = NEWEST if checkpoint.release is None else checkpoint.release
    types = infer_types(old)
    padded = with_zero_padding(old, types.known)
    has_masks = masks if masks is not None or may_take_masks(old, types) else False
    _require_settled(checkpoint, padded, has_masks)
    require_same_results(padded, types, bool(has_masks))
    vertices = {name: rewrite(vertex, _as_current) for name, vertex in padded.vertices.items()}
    for name, vertex in vertices.items():
        if isinstance(vertex, MergeVertex) and vertex.merge_axis is None:
            kind = types.known.get(name)
            axis = len(kind.shape) if kind and vertex.axis(kind) > 0 else 1
            vertices[name] = replace(vertex, merge_axis=axis)
    dtype = old.dtype if flat is None else flat.dtype.name
    new = upgraded_settings(
        replace(padded, vertices=vertices, dtype=dtype, stored_order=padded.order)
    )
    if release < NEWEST and (failures := list(_failures(new, release))):
        raise other_results(failures)
    moved = flat if flat is None or not is_supported(old) else _rearranged(old, new, flat)
    if flat is not None and not is_supported(old) and _has_moved_parameters(old):
        raise UnsupportedError(
            "its parameters must be rearranged, which needs every class registered"
        )

    warnings = list(_notes(old, new))
    if changes := training_changes(checkpoint, new):
        new = without_training(new, changes)
        warnings.append(
            f"the training settings are left out, since {RELEASES[NEWEST]} would take other "
            f"steps with them: {'; '.join(changes)}. Each layer has a learning rate of 0; to "
            "train in Java, set an updater with a FineTuneConfiguration"
        )
    state = checkpoint.updater_state
    is_legacy = release <= release_index("beta3") or "backprop" in old.settings
    is_moved = moved is not flat and not np.array_equal(
        np.asarray(moved), np.asarray(flat), equal_nan=True
    )
    is_moved = is_moved or (flat is None and _has_moved_parameters(old))
    kept = None if is_legacy or is_moved or changes or isinstance(state, ModelError) else state
    return Upgraded(new, moved, kept, tuple(warnings), is_moved, kept is not state and not changes)


def _require_settled(checkpoint: Dl4jModel, network: Network, masks: bool | None) -> None:
    """The result names one release, so it would also settle what only masks or scaling show."""
    checkpoint.require_usable()
    uses = ("inference",) if masks is False else ("inference", "masks")
    doubts = [doubt for doubt in checkpoint.doubts if doubt.use in uses]
    if isinstance(checkpoint.normalizer, Scalings):
        doubts += normalizer_doubts(checkpoint.normalizer, checkpoint.candidates)
    about_masks = masks_choice(network) if masks is None else []
    require_settled([*checkpoint.choices_with(doubts), *about_masks])


def _failures(new: Network, release: int) -> Iterator[str]:
    """What the newest release does to an older one's network, whatever the file says."""
    as_run, surprises = rewired(new, NEWEST)
    if as_run.links != new.links or any(isinstance(each, ModelError) for each in surprises):
        yield "an activation overwrites an output, or an array that another vertex reads"
    if release < release_index("M1"):
        for name, vertex in as_run.vertices.items():
            if vertex != new.vertices[name]:
                yield f"it transposes the input of vertex {name!r}"
    for name, node in named_nodes(new, deep=True):
        if _fails_to_run(node):
            yield f"it fails to run vertex {name!r}"


def _fails_to_run(node: Any) -> bool:
    if isinstance(node, LastTimeStep):
        return isinstance(node.underlying, Convolution1DLayer)
    is_normalized = isinstance(node, SimpleRnn) and node.has_layer_norm
    return is_normalized or isinstance(node, LearnedSelfAttentionLayer)


def _notes(old: Network, new: Network) -> Iterator[str]:
    for name, node in named_nodes(new, deep=True):
        if isinstance(node, OdeVertex):
            yield (
                f"vertex {name!r}: neuralODE4j runs on DL4J 1.0.0-beta3, which cannot read "
                "this dialect. To hand trained weights back to Java, use `save`"
            )
        if _fails_to_run(node):
            yield f"vertex {name!r}: {RELEASES[NEWEST]} reads this layer, but fails to run it"
        if name not in old.vertices and node is new.vertices[name]:
            yield (
                f"the layer {name!r} is added, to pad as the old release did. Code that finds "
                "later layers by their number must count it"
            )


def _has_moved_parameters(network: Network) -> bool:
    nodes = named_nodes(network, deep=True)
    return any(release_fields(node).keys() & REARRANGED for _, node in nodes)


def _as_current(node: Any) -> Any:
    if isinstance(node, WeightInitEmbedding) and node.keeps_rows:
        # The table is moved into the order that DL4J restores, so it has no other reading now.
        return WeightInitXavier()
    faults = {"_mask_fault": None} if hasattr(node, "_mask_fault") else {}
    node = with_scheme_settled(replace(node, **release_fields(node), **faults))
    if isinstance(node, OdeVertex):
        return replace(node, conf=upgraded_settings(node.conf))
    return upgraded_conf(node) if isinstance(node, LayerConf) else node


def _rearranged(old: Network, new: Network, flat: NDArray[Any]) -> NDArray[Any]:
    result = np.zeros(parameter_count(new), flat.dtype)
    sources = {(slot.vertex, slot.parameter.name): slot for slot in layout(old)}
    for slot in layout(new):
        source = sources.get((slot.vertex, slot.parameter.name))
        if source is None:
            if packed := sources.get((slot.vertex, "gamma_beta")):
                # As the MKL-DNN helper of beta6 and beta7 reads them.
                gamma, beta = packed.view(flat).T.reshape(2, -1)
                slot.view(result)[...] = gamma if slot.parameter.name == "gamma" else beta
            continue
        values = source.view(flat)
        vertex, name = holder(old.vertices[slot.vertex], slot.parameter.name)
        for node in walk(vertex):
            was = release_fields(node)
            if name.endswith("W") and was.keys() & {"filters_first", "multiplier_first"}:
                values = values.transpose(*range(2, values.ndim), 1, 0)
            elif "reorders_twice" in was:
                values = values.ravel().reshape(values.shape, order="F")
            elif name == "var" and "variance_includes_eps" in was:
                values = values - getattr(node, "eps", 0)
        slot.view(result)[...] = values
    return result
