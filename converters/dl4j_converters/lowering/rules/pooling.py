"""Pooling."""

from __future__ import annotations

import dl4j_layers
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lowering import image_masks, layout
from dl4j_converters.lowering.builder import Builder, rule, spatial_class
from dl4j_converters.lowering.reference import avoiding_faults
from dl4j_converters.lowering.rules import windows
from dl4j_converters.lowering.rules.dropout import dropped
from dl4j_converters.network.tensors import Tensor, Value
from dl4j_converters.network.window import Window
from dl4j_converters.nodes import kernels
from dl4j_converters.nodes import pooling as nodes
from dl4j_converters.nodes.kernels import POOLING_KINDS

_STOCK = {"max": "MaxPooling", "mean": "AveragePooling"}


@rule(nodes.SubsamplingLayer, nodes.Subsampling1DLayer, nodes.Subsampling3DLayer)
def lower_subsampling(node: nodes.Subsampling, build: Builder, x: Value) -> Value:
    if node.pooling_type == "SUM":
        raise UnsupportedError("DL4J runs SUM pooling only in a GlobalPoolingLayer")
    x = layout.channels_last(build, x, node.channels_last)
    x = dropped(build, node, x) if node.applies_dropout else x
    x = x.holding(_subsampled(node, build, x.tensor, node.window))
    if isinstance(node, nodes.Subsampling1DLayer) and node.pools_features:
        x = layout.channels_last(build, x, False)
        x = x.holding(_subsampled(node, build, x.tensor, node.image_window.along(1)))
    return windows.with_reduced_mask(build, x, node.window)


def _subsampled(node: nodes.Subsampling, build: Builder, tensor: Tensor, window: Window) -> Tensor:
    tensor = windows.centred(build, tensor, window)
    if kernels.zeros_count(node, window):
        tensor, window = windows.padded_for(build, tensor, window), kernels.without_padding(window)
    return pooled(build, tensor, POOLING_KINDS[node.pooling_type], window, node.pnorm)


def pooled(build: Builder, tensor: Tensor, kind: str, window: Window, pnorm: int = 2) -> Tensor:
    """Pool a channels-last tensor, leaving padded cells out."""
    axes, margins = len(window.kernel), windows.margins(window)
    if kernels.pooling_obstacle(kind, window, build.dtype):
        sizes = (window.kernel, window.stride, window.dilation, margins)
        return build.layer(dl4j_layers.WindowPooling, kind, *sizes, pnorm)(tensor)
    is_same = kernels.pads_as_same(window)
    if kernels.is_padded(window) and not is_same:
        tensor = build.layer(dl4j_layers.Pad, margins, role="pad")(tensor)
    geometry = (window.kernel, window.stride, "same" if is_same else "valid", "channels_last")
    return avoiding_faults(build.layer(spatial_class(_STOCK[kind], axes), *geometry))(tensor)


@rule(nodes.GlobalPoolingLayer)
def lower_global_pooling(node: nodes.GlobalPoolingLayer, build: Builder, x: Value) -> Value:
    kind, rank, pooled_axes = POOLING_KINDS[node.pooling_type], len(x.order), node.axes(x.type)
    kept = tuple(axis for axis in range(rank) if axis + 1 not in pooled_axes)
    if x.mask is not None and rank == 2:
        # With a mask DL4J pools axis 2, whatever poolingDimensions says.
        if pooled_axes != [2]:
            raise UnsupportedError("with a mask, DL4J can pool only over axis 2 of a sequence")
        if node.misreads_some_masks:
            build.warn(
                "when the mask is stored in column-major order, as after a "
                "FeedForwardToRnnPreProcessor, this DL4J release mixes up the masks of a batch's "
                "examples. The converted model computes what it does for one example"
            )
        x = layout.channels_last(build, x, False)
        tensor = build.layer(dl4j_layers.Reduce, kind, [1], node.pnorm)([x.tensor, x.mask])
    elif x.mask is not None and rank == 3 and (image_masks.covers(x) or node.takes_flat_mask):
        x = layout.channels_last(build, x, False)
        tensor = _pooled_under_mask(node, build, x)
    elif kind in _STOCK and len(kept) == 1 and rank <= 4:
        x = layout.arranged(build, x, (*(axis - 1 for axis in pooled_axes), *kept))
        cls = spatial_class(f"Global{_STOCK[kind]}", rank - 1)
        tensor = build.layer(cls, data_format="channels_last")(x.tensor)
    else:
        axes = [x.axis(axis) for axis in pooled_axes]
        tensor = build.layer(dl4j_layers.Reduce, kind, axes, node.pnorm)(x.tensor)
    order = tuple(kept.index(axis) for axis in x.order if axis in kept)
    if not node.collapse_dimensions:
        order = (*range(1, rank), 0)
        tensor = layout.reshape(build, tensor, [1] * (rank - 1) + [tensor.shape[-1] or -1])
    return Value(tensor, x.type, order)


def _pooled_under_mask(node: nodes.GlobalPoolingLayer, build: Builder, x: Value) -> Tensor:
    """As in DL4J, an average divides by the mask's own sum, also where the mask is broadcast."""
    kind = POOLING_KINDS[node.pooling_type]
    if node.axes(x.type) != [2, 3]:
        raise UnsupportedError(
            "with a mask, DL4J pools axes 2 and 3 of an image, even where those are not its height "
            "and width; convert the model without masks"
        )
    if image_masks.covers(x):
        mask = image_masks.over(build, x)
        if kind == "mean" and mask.shape[-1] != 1:
            raise image_masks.refusal(mask, "an average needs one mask for all channels")
        return build.layer(dl4j_layers.Reduce, kind, [1, 2], node.pnorm)([x.tensor, mask])
    if all(size and size > 1 for size in x.type.shape[1:]):
        raise UnsupportedError(
            f"DL4J up to 1.0.0-beta masks only an image of one row or column, not {x.type}; "
            "convert the model without masks"
        )
    steps = layout.reshape(build, x.tensor, (-1, x.tensor.shape[-1]))
    return build.layer(dl4j_layers.Reduce, kind, [1], node.pnorm)([steps, x.mask])
