"""Rewrites a checkpoint so that DL4J 1.0.0-M2.1 computes with it what its own release did."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.errors import ModelError, UnsupportedError, located
from dl4j_converters.formats.dl4j.legacy.differences import DIFFERENCES
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.dl4j.legacy.rewiring import rewired, without_layout_changes
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.writing.training_fields import upgraded_conf, upgraded_settings
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import fault_of, release_fields
from dl4j_converters.network.parameters import layout, parameter_count
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.support import is_supported
from dl4j_converters.network.traversal import holder, named_nodes, rewrite, walk
from dl4j_converters.nodes.activations import spans_batch
from dl4j_converters.nodes.autoencoders import RBM
from dl4j_converters.nodes.dense import PReLULayer
from dl4j_converters.nodes.initializers import WeightInitEmbedding, WeightInitXavier
from dl4j_converters.nodes.ode import OdeVertex
from dl4j_converters.nodes.vertices import LayerConf, MergeVertex

NEWEST = len(RELEASES) - 1
_FAULT_MARKS = ("_fault", "_mask_fault")
# The release fields that change no output of an ordinary network, or have a warning of their own.
_HARMLESS = {
    "broadcasts",
    "hides_state",
    "applies_dropout",
    "takes_flat_mask",
    "pads_mask_at_end",
    "column_spans_batch",
}
# Those, and the ones that rearranging the parameters makes up for.
_MADE_UP_FOR = _HARMLESS | {
    "kernel_order",
    "keeps_rows",
    "filters_first",
    "multiplier_first",
    "reorders_twice",
    "variance_includes_eps",
    "stores_visible_bias",
}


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


def upgrade(checkpoint: Dl4jModel) -> Upgraded:
    old, flat = without_layout_changes(checkpoint.network), checkpoint.parameters
    release = NEWEST if checkpoint.release is None else checkpoint.release
    types = infer_types(old).known
    vertices, warnings = {}, list(_changed_results(old, release))
    for name, vertex in old.vertices.items():
        with located(f"vertex {name!r}"):
            vertices[name] = vertex = rewrite(vertex, _as_current)
        if isinstance(vertex, MergeVertex) and vertex.merge_axis is None:
            is_last = name in types and vertex.axis(types[name]) > 0
            vertices[name] = replace(vertex, merge_axis=len(types[name].shape) if is_last else 1)
        is_flat = name in types and len(types[name].shape) == 1
        if is_flat and any(isinstance(n, PReLULayer) and n.input_shape[1:] for n in walk(vertex)):
            warnings.append(
                f"vertex {name!r}: {RELEASES[NEWEST]} will compute something else, because it "
                "does not fit PReLU's slopes to a flattened input"
            )
        if name in types and types[name].shape and types[name].channels == 1:
            warnings += [
                f"vertex {name!r}: {RELEASES[NEWEST]} will compute something else, because its "
                "softmax over one output is always 1, and does not run over the batch"
                for _ in filter(spans_batch, walk(old.vertices[name]))
            ]
    dtype = old.dtype if flat is None else flat.dtype.name
    new = upgraded_settings(replace(old, vertices=vertices, dtype=dtype, stored_order=old.order))
    if release < release_index("M1"):
        warnings += [each for each in rewired(new, NEWEST)[1] if "transposes" in each]
    moved = flat if flat is None or not is_supported(old) else _rearranged(old, new, flat)
    if flat is not None and not is_supported(old) and _has_moved_parameters(old):
        raise UnsupportedError(
            "its parameters must be rearranged, which needs every class registered"
        )

    state = checkpoint.updater_state
    is_legacy = release <= release_index("beta3") or "backprop" in old.settings
    if is_legacy:
        warnings.append(
            f"training goes on differently: {RELEASES[NEWEST]} orders a step unlike "
            "the releases up to 1.0.0-beta3, takes L2 as weight decay, and has no rate policies"
        )
    is_moved = moved is not flat and not np.array_equal(
        np.asarray(moved), np.asarray(flat), equal_nan=True
    )
    is_moved = is_moved or (flat is None and _has_moved_parameters(old))
    kept = None if is_legacy or is_moved or isinstance(state, ModelError) else state
    return Upgraded(new, moved, kept, tuple(warnings), is_moved, kept is not state)


def _has_moved_parameters(network: Network) -> bool:
    moving = _MADE_UP_FOR - _HARMLESS
    return any(release_fields(node).keys() & moving for _, node in named_nodes(network, deep=True))


def _unmarked(node: Any) -> Any:
    """The node without the traces of an older release."""
    faults = {name: None for name in _FAULT_MARKS if hasattr(node, name)}
    return replace(node, **release_fields(node), **faults)


def _as_current(node: Any) -> Any:
    if isinstance(node, RBM):
        raise UnsupportedError("DL4J has had no RBM since 0.9.1")
    if not getattr(node, "stores_statistics", True):
        raise UnsupportedError(str(fault_of(node)))
    if isinstance(node, WeightInitEmbedding):
        # The table is written as DL4J restores it, so nothing should suggest the other order.
        return WeightInitXavier()
    node = _unmarked(node)
    if getattr(node, "routings", None) == 0:
        node = replace(node, routings=1)
    if isinstance(node, OdeVertex):
        return replace(node, conf=upgraded_settings(node.conf))
    return upgraded_conf(node) if isinstance(node, LayerConf) else node


def _changed_results(network: Network, release: int) -> Iterator[str]:
    for name, node in named_nodes(network, deep=True):
        if isinstance(node, OdeVertex):
            yield (
                f"vertex {name!r}: neuralODE4j runs on DL4J 1.0.0-beta3, which cannot read "
                "this dialect. To hand trained weights back to Java, use `save`"
            )
        if type(node).__name__ == "LearnedSelfAttentionLayer":
            yield f"vertex {name!r}: {RELEASES[NEWEST]} reads this layer, but fails to run it"
        if release == NEWEST and release_fields(node).keys() - _MADE_UP_FOR:
            yield (
                f"vertex {name!r} follows an older release, and {RELEASES[NEWEST]} will "
                "compute something else"
            )
        for difference in DIFFERENCES:
            if (
                difference.applies(release)
                and difference.touches(node)
                and _remains(node, difference)
            ):
                masks = " with masks" if difference.needs_masks else ""
                yield (
                    f"vertex {name!r}: {RELEASES[NEWEST]} will compute something else{masks}, "
                    f"because it differs from {RELEASES[release]} in {difference.subject}"
                )


def _remains(node: Any, difference: Any) -> bool:
    """Whether a difference lives on in the node's release fields, instead of in what is written."""
    changed = difference.change(_unmarked(node))
    marks = (
        any(getattr(changed, name, None) for name in _FAULT_MARKS)
        or getattr(changed, "routings", 1) == 0
    )
    marks = marks or (difference.needs_masks and not difference.is_reported_in_use)
    return marks or bool(release_fields(changed).keys() - _MADE_UP_FOR)


def _rearranged(old: Network, new: Network, flat: NDArray[Any]) -> NDArray[Any]:
    result = np.zeros(parameter_count(new), flat.dtype)
    sources = {(slot.vertex, slot.parameter.name): slot for slot in layout(old)}
    for slot in layout(new):
        source = sources.get((slot.vertex, slot.parameter.name))
        if source is None:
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
