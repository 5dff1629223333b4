"""Convolution, pooling and batch norm from slices, sums and matrix products.

Nothing here may call the operation that it stands in for: the two are compared to find faults.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from functools import reduce
from itertools import product
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered
from dl4j_layers.convolution import DilatedConvTranspose
from dl4j_layers.pooling import first_largest, kernel_extent, window_cells
from dl4j_layers.slicing import pad_spatial, same_margins


def _cells(
    layer: Any, x: Tensor, size: Sequence[int], dilation: Sequence[int], lowest: bool = False
) -> Iterator[Tensor]:
    extent = kernel_extent(size, dilation)
    if layer.padding == "same":
        x = pad_spatial(x, same_margins(x, extent, layer.strides), lowest)
    elif layer.padding == "causal":
        x = pad_spatial(x, [(extent[0] - 1, 0)])
    return window_cells(x, size, layer.strides, dilation)


def _weights_by_cell(variable: Any, like: Tensor) -> list[Tensor]:
    kernel = ops.cast(variable, like.dtype)
    return [kernel[cell] for cell in product(*map(range, kernel.shape[:-2]))]


def _weighted_cells(layer: Any, x: Tensor, kernel: Any) -> Iterator[tuple[Tensor, Tensor]]:
    cells = _cells(layer, x, layer.kernel_size, layer.dilation_rate)
    return zip(cells, _weights_by_cell(kernel, x), strict=True)


def _with_bias(layer: Any, y: Tensor) -> Tensor:
    return y + ops.cast(layer.bias, y.dtype) if layer.use_bias else y


def _grouped_product(cell: Tensor, weights: Tensor, groups: int) -> Tensor:
    if groups == 1:
        return ops.tensordot(cell, weights, 1)
    pairs = zip(ops.split(cell, groups, -1), ops.split(weights, groups, -1), strict=True)
    return ops.concatenate([ops.tensordot(part, own, 1) for part, own in pairs], -1)


def _convolution(layer: Any, x: Tensor) -> Tensor:
    pairs = _weighted_cells(layer, x, layer.kernel)
    return _with_bias(layer, sum(_grouped_product(*pair, layer.groups) for pair in pairs))


def _per_channel(layer: Any, x: Tensor, kernel: Any) -> Tensor:
    if layer.depth_multiplier > 1:
        x = ops.repeat(x, layer.depth_multiplier, axis=-1)
    return sum(cell * ops.ravel(weights) for cell, weights in _weighted_cells(layer, x, kernel))


def _depthwise(layer: Any, x: Tensor) -> Tensor:
    return _with_bias(layer, _per_channel(layer, x, layer.kernel))


def _separable(layer: Any, x: Tensor) -> Tensor:
    (mixing,) = _weights_by_cell(layer.pointwise_kernel, x)
    filtered = _per_channel(layer, x, layer.depthwise_kernel)
    return _with_bias(layer, ops.tensordot(filtered, mixing, 1))


def _spread(x: Tensor, axis: int, stride: int) -> Tensor:
    """With `stride - 1` zeros after each cell."""
    if stride == 1:
        return x
    shape = list(ops.shape(x))
    shape[axis] *= stride
    return ops.reshape(ops.stack([x, *[ops.zeros_like(x)] * (stride - 1)], axis + 1), shape)


def _transposed(layer: Any, x: Tensor) -> Tensor:
    """The convolution of the spread input with the mirrored kernel."""
    extent, margins = kernel_extent(layer.kernel_size, layer.dilation_rate), []
    extras = getattr(layer, "output_padding", None) or [None] * len(extent)
    for axis, (span, stride, extra) in enumerate(zip(extent, layer.strides, extras, strict=True)):
        x = _spread(x, axis + 1, stride)
        after = max(span - stride, 0) if extra is None else span - stride + extra
        if after < 0:
            x = x[(*[slice(None)] * (axis + 1), slice(after))]
        margins.append((span - 1, max(after, 0)))
    ones = [1] * len(extent)
    cells = window_cells(pad_spatial(x, margins), layer.kernel_size, ones, layer.dilation_rate)
    pairs = zip(cells, reversed(_weights_by_cell(layer.kernel, x)), strict=True)
    return _with_bias(layer, sum(ops.tensordot(c, ops.transpose(w), 1) for c, w in pairs))


def _max_pooling(layer: Any, x: Tensor) -> Tensor:
    ones = [1] * len(layer.pool_size)
    return reduce(first_largest, _cells(layer, x, layer.pool_size, ones, lowest=True))


def _average_pooling(layer: Any, x: Tensor) -> Tensor:
    def total(values: Tensor) -> Tensor:
        return sum(_cells(layer, values, layer.pool_size, [1] * len(layer.pool_size)))

    return total(x) / total(ops.ones_like(x[:1, ..., :1]))


def _batch_norm(layer: Any, x: Tensor, training: bool = False) -> Tensor:
    moving = (layer.moving_mean, layer.moving_variance)
    mean, variance = (ops.cast(variable, x.dtype) for variable in moving)
    if training and layer.trainable:
        before, axes = (mean, variance), tuple(range(len(x.shape) - 1))
        if layer.synchronized:
            mean, variance = ops.moments(x, axes, synchronized=True)
        else:
            mean = ops.mean(x, axes)
            variance = ops.mean(ops.square(x - mean), axes)
        for variable, old, new in zip(moving, before, (mean, variance), strict=True):
            variable.assign(old * layer.momentum + new * (1 - layer.momentum))
    y = (x - mean) / ops.sqrt(variance + layer.epsilon)
    y = y * ops.cast(layer.gamma, x.dtype) if layer.scale else y
    return y + ops.cast(layer.beta, x.dtype) if layer.center else y


_FORMULAS: dict[type, Callable[..., Tensor]] = {
    DilatedConvTranspose: _transposed,
    keras.layers.BatchNormalization: _batch_norm,
    **{
        getattr(keras.layers, pattern.format(axes)): formula
        for pattern, formula, most_axes in (
            ("Conv{}D", _convolution, 3),
            ("Conv{}DTranspose", _transposed, 3),
            ("DepthwiseConv{}D", _depthwise, 2),
            ("SeparableConv{}D", _separable, 2),
            ("MaxPooling{}D", _max_pooling, 3),
            ("AveragePooling{}D", _average_pooling, 3),
        )
        for axes in range(1, most_axes + 1)
    },
}
_SHARED = frozenset(
    "kernel depthwise_kernel pointwise_kernel bias use_bias "  # noqa: SIM905
    "gamma beta moving_mean moving_variance".split()
)


def has_reference(layer: Any) -> bool:
    return type(layer) in _FORMULAS


def kernel_kind(layer: Any) -> str | None:
    """The kind of kernel that a layer with a reference stands for."""
    others: dict[Any, str] = {
        _batch_norm: "batch norm",
        _max_pooling: "pooling",
        _average_pooling: "pooling",
    }
    return others.get(_FORMULAS[type(layer)], "convolution") if has_reference(layer) else None


def _check(layer: Any) -> None:
    if not has_reference(layer):
        raise ValueError(
            f"expected a convolution, pooling or batch norm layer, not {type(layer).__name__}"
        )
    needed: dict[str, Any] = {"data_format": "channels_last", "axis": -1, "renorm": False}
    if _FORMULAS[type(layer)] is _transposed:
        needed["padding"] = "valid"
    for option, value in needed.items():
        if getattr(layer, option, value) != value:
            raise ValueError(f"{option} must be {value!r}, not {getattr(layer, option)!r}")


@registered
class ReferenceKernel(Layer):
    """Computes what another layer does from basic operations, without its accelerated kernel.

    It takes and returns that layer's shapes. It never calls the layer, but uses its weights, and
    has them as attributes too.

    Args:
        layer: A channels-last convolution, pooling or batch norm layer.

    Raises:
        ValueError: The layer is of another kind, or has a setting that is not reproduced.
    """

    def __init__(self, layer: Any, **kwargs: Any) -> None:
        _check(layer)
        own = {"name": layer.name, "dtype": layer.dtype_policy, "trainable": layer.trainable}
        super().__init__(**own | kwargs)
        self.layer = layer

    def __getattr__(self, name: str) -> Any:
        if name in _SHARED:
            return getattr(self.layer, name)
        # On PyTorch, a layer's sublayers are found by its base class's `__getattr__`.
        return getattr(super(), "__getattr__", self.__getattribute__)(name)

    def build(self, input_shape: Shape) -> None:
        if not self.layer.built:
            self.layer.build(input_shape)
        self.input_spec = self.layer.input_spec

    def call(self, inputs: Tensor, training: bool | None = None) -> Tensor:
        formula = _FORMULAS[type(self.layer)]
        options = {"training": training} if formula is _batch_norm else {}
        # Accelerated kernels, too, add half-precision numbers up in single precision.
        wide = "float64" if self.compute_dtype == "float64" else "float32"
        y = ops.cast(formula(self.layer, ops.cast(inputs, wide), **options), self.compute_dtype)
        activation = getattr(self.layer, "activation", None)
        return activation(y) if activation else y

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return tuple(self.layer.compute_output_shape(input_shape))
