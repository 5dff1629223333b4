"""Which layers can run on an accelerated kernel, and why the others cannot. Needs no Keras."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace

from dl4j_converters.network.node import Activation, Node, label
from dl4j_converters.network.traversal import walk, walk_deep
from dl4j_converters.network.window import Window
from dl4j_converters.nodes import operations, pooling, wrappers
from dl4j_converters.nodes.activations import ActivationSigmoid, ActivationTanH
from dl4j_converters.nodes.capsules import PrimaryCapsules
from dl4j_converters.nodes.convolution import Convolution
from dl4j_converters.nodes.normalization import BatchNormalization, LocalResponseNormalization
from dl4j_converters.nodes.recurrent import LSTM

POOLING_KINDS = {"MAX": "max", "AVG": "mean", "SUM": "sum", "PNORM": "pnorm"}
_MASK_CLEARS_STATE = "a masked step clears DL4J's state, which cuDNN cannot do"
_UNEVEN_MEAN = "the kernels cannot leave this padding out of the mean"


@dataclass(frozen=True)
class KernelUse:
    """`reason` says why there is no accelerated kernel, or when one that there is goes unused."""

    kind: str
    accelerated: bool
    reason: str | None = None

    @classmethod
    def unless(cls, kind: str, obstacle: str | None) -> KernelUse:
        return cls(kind, obstacle is None, obstacle)


CONVOLUTION = KernelUse("convolution", True)
BATCH_NORM = KernelUse("batch norm", False, "Keras computes it from element-wise operations")
LRN = KernelUse("LRN", False, "Keras has no such operation; it is computed from element-wise ones")
GRU = KernelUse("GRU", False, "this GRU resets its state before its product, and cuDNN after")


def kernel_uses(vertex: Node, dtype: str) -> tuple[KernelUse, ...]:
    """One entry for each different case among the layers in `vertex`."""
    return tuple(dict.fromkeys(_uses(vertex, dtype)))


def _uses(vertex: Node, dtype: str) -> Iterator[KernelUse]:
    always_masked = _held_by(vertex, wrappers.MaskZeroLayer)
    given_masks = _held_by(vertex, wrappers.LastTimeStep)
    overhanging = _held_by(vertex, operations.OverhangingPooling)
    for node in walk_deep(vertex):
        if isinstance(node, Convolution | PrimaryCapsules):
            yield CONVOLUTION
        elif isinstance(node, BatchNormalization):
            yield BATCH_NORM
        elif isinstance(node, LocalResponseNormalization):
            yield LRN
        elif isinstance(node, operations.GRU):
            yield GRU
        elif isinstance(node, pooling.Subsampling):
            if id(node) in overhanging and node.pooling_type != "MAX":
                yield KernelUse("pooling", False, _UNEVEN_MEAN)
                continue
            kind = POOLING_KINDS[node.pooling_type]
            for window in _windows(node):
                left = without_padding(window) if zeros_count(node, window) else window
                yield KernelUse.unless("pooling", pooling_obstacle(kind, left, dtype))
        elif isinstance(node, LSTM):
            yield _lstm_use(node, id(node) in always_masked, id(node) in given_masks)


def _held_by(vertex: Node, cls: type) -> set[int]:
    """The ids of the nodes inside a wrapper of this class, unless it keeps its mask from them."""
    found = (
        n for n in walk_deep(vertex) if isinstance(n, cls) and getattr(n, "imposes_mask", True)
    )
    return {id(node) for wrapper in found for node in walk(wrapper)}


def _lstm_use(node: LSTM, always_masked: bool, takes_masks: bool) -> KernelUse:
    masks_matter = node.knows_masks and node.mask_clears_state
    obstacles = [
        *(["cuDNN has no peephole connections"] if node.peepholes else []),
        *_other_than(ActivationTanH(), node.activation_fn, "the activation tanh"),
        *_other_than(ActivationSigmoid(), node.gate_activation_fn, "sigmoid gates"),
        *([_MASK_CLEARS_STATE] if always_masked and masks_matter else []),
    ]
    if not obstacles and takes_masks and masks_matter:
        return KernelUse("LSTM", True, f"not when converted with masks: {_MASK_CLEARS_STATE}")
    return KernelUse.unless("LSTM", "; ".join(obstacles) or None)


def _other_than(needed: Activation, found: Activation, words: str) -> list[str]:
    return [] if type(found) is type(needed) else [f"cuDNN needs {words}, not {label(found)}"]


def _windows(node: pooling.Subsampling) -> list[Window]:
    if isinstance(node, pooling.Subsampling1DLayer) and node.pools_features:
        return [node.window, node.image_window.along(1)]
    return [node.window]


def is_padded(window: Window) -> bool:
    return any(window.padding) or (window.keeps_size and max(window.extent) > 1)


def zeros_count(node: pooling.Subsampling, window: Window) -> bool:
    """Whether there is padding that is pooled like any other cell."""
    is_max = node.pooling_type == "MAX"
    counts = node.padding_joins_maximum if is_max else node.avg_pool_include_pad_in_divisor
    return counts and is_padded(window)


def without_padding(window: Window) -> Window:
    return replace(window, mode="Truncate", padding=(0,) * len(window.kernel))


def pads_as_same(window: Window) -> bool:
    """Whether Keras's `padding="same"` gives this window's padding."""
    is_centred = all(2 * p + 1 == k for p, k in zip(window.padding, window.kernel, strict=True))
    return window.mode == "Same" or (is_centred and max(window.stride) == 1 and any(window.padding))


def pooling_obstacle(kind: str, window: Window, dtype: str) -> str | None:
    """Why no stock layer pools like this, leaving padded cells out."""
    if kind not in ("max", "mean"):
        return f"the kernels take the maximum or the mean, not the {kind}"
    if window.is_dilated:
        return "the kernels have no dilation"
    if len(window.kernel) == 3 and kind == "max":
        return (
            "TensorFlow's kernel for volumes gives each of several equal cells the whole gradient"
        )
    if len(window.kernel) == 3 and dtype != "float32":
        return f"TensorFlow pools volumes in float32 only, not in {dtype}"
    if kind == "mean" and is_padded(window) and not pads_as_same(window):
        return _UNEVEN_MEAN
    return None
