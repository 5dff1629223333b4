"""Refuses to upgrade a network with which the newest release would compute other outputs."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from dl4j_converters.errors import Candidate, Choice, UnsupportedError, first_few, located
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.masks import masked_inputs
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Operation, fault_of, mask_fault_of, release_fields
from dl4j_converters.network.shapes import Types
from dl4j_converters.network.traversal import named_nodes
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes.autoencoders import RBM
from dl4j_converters.nodes.dense import PReLULayer

WAYS_OUT = (
    "Keep the old release, for which `save` with `like` writes new weights, or leave DL4J by "
    "converting the model to ONNX or Keras"
)
# The release fields that rearranging the parameters makes up for.
REARRANGED = {
    "kernel_order",
    "keeps_rows",
    "filters_first",
    "multiplier_first",
    "reorders_twice",
    "variance_includes_eps",
    "stores_visible_bias",
    "interleaves",
}
# These change only training, or what the old release failed at or the new one rejects.
_HARMLESS = {
    "applies_dropout",
    "broadcasts",
    "hides_state",
    "takes_flat_mask",
    "misreads_some_masks",
}
_WITH_MASKS = {
    "knows_masks": "applies a mask to a bidirectional LSTM",
    "imposes_mask": "takes the last step that is not masked",
    "mask_clears_state": "clears the state at a masked step",
    "unless_masked": "pairs gamma and beta in one way with masks and without",
    "pads_mask_at_end": "pads the mask on both sides",
}
_ALWAYS = {
    "padding_joins_maximum": "leaves the padding out of a maximum",
    "softmax_needs_vectors": "applies softmax to images and sequences",
    "column_spans_batch": "gives 1 for a softmax over one output",
    "pools_features": "pools only over time",
    "bias_cycles": "adds one bias to each channel",
    "patches_by_column": "takes patches by column",
}


def may_take_masks(network: Network, types: Types) -> bool:
    """Whether it has an input that DL4J's iterators give a mask."""
    return not types.known.keys() >= {*network.inputs} or bool(masked_inputs(network, types, True))


def masks_choice(network: Network) -> list[Choice]:
    """The question whether masks are used, if the newest release would apply them differently."""
    if not (changes := _changes_with_masks(network)):
        return []
    return [
        Choice(
            "masks",
            f"Does your application pass masks? With them, {RELEASES[-1]} would compute something "
            f"else: {first_few(changes, 3)}.",
            (
                Candidate(False, "it passes none, and the upgrade gives the same results"),
                Candidate(True, "it does, and the model cannot be upgraded"),
            ),
            "Look for setLayerMaskArrays, or an iterator over sequences of unequal lengths.",
        )
    ]


def require_same_results(network: Network, types: Types, has_masks: bool) -> None:
    changes = []
    for name, node in named_nodes(network, deep=True):
        with located(f"vertex {name!r}"):
            if isinstance(node, RBM):
                raise UnsupportedError(f"DL4J has had no RBM since 0.9.1. {WAYS_OUT}")
            if isinstance(node, Operation) and (fault := fault_of(node)):
                raise UnsupportedError(fault)
        output = types.known.get(name)
        changes += [f"in vertex {name!r} it {each}" for each in _changes(node, output)]
    if has_masks:
        changes += _changes_with_masks(network)
    if changes:
        raise other_results(changes)


def other_results(changes: list[str]) -> UnsupportedError:
    listed = first_few(list(dict.fromkeys(changes)), 3)
    return UnsupportedError(f"{RELEASES[-1]} would compute something else: {listed}. {WAYS_OUT}")


def _changes(node: Any, output: TensorType | None) -> Iterator[str]:
    """What the newest release does instead. `output` is that of the node's vertex."""
    for field in sorted(release_fields(node).keys() - {*REARRANGED, *_HARMLESS, *_WITH_MASKS}):
        if _matters(field, node, output):
            yield _ALWAYS.get(field, "follows other rules")
    if getattr(node, "routings", None) == 0:
        yield "routes the capsules' votes"
    if isinstance(node, PReLULayer) and len(node.input_shape) > 1 and _is_vector(output):
        yield "does not fit PReLU's slopes to a flattened input"


def _matters(field: str, node: Any, output: TensorType | None) -> bool:
    match field:
        case "softmax_needs_vectors":
            return not _is_vector(output)
        case "column_spans_batch":
            return output is not None and bool(output.shape) and output.channels == 1
        case "pools_features":
            features = node.image_window.along(1)
            return (features.kernel, features.stride, features.padding) != ((1,), (1,), (0,))
        case "bias_cycles":
            return bool(node.n_out > 1)
    return True


def _is_vector(kind: TensorType | None) -> bool:
    return kind is not None and len(kind.shape) == 1


def _changes_with_masks(network: Network) -> list[str]:
    changes = []
    for name, node in named_nodes(network, deep=True):
        texts = [text for field, text in _WITH_MASKS.items() if field in release_fields(node)]
        if isinstance(node, Operation) and mask_fault_of(node):
            texts.append("handles the mask in another way")
        changes += [f"in vertex {name!r} it {text}" for text in texts]
    return list(dict.fromkeys(changes))
