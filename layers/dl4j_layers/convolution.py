"""Convolutions that Keras lacks, or cannot run everywhere."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from keras import ops

from dl4j_layers._base import Layer, Shape, Tensor, registered
from dl4j_layers.pooling import window_cells


@registered
class DilatedConvTranspose(Layer):
    """A transposed convolution without padding that allows both strides and dilation.

    It spreads its kernel out with zeros, since TensorFlow's own dilation needs oneDNN, float32 and
    a stride of 1. It takes `[batch, *sizes, channels]`, and returns `[batch, *new sizes, filters]`.
    A size `n` becomes `n * stride + max(span - stride, 0)`, where `span` is the size of the dilated
    kernel.

    Args:
        filters: The number of output channels.
        kernel_size: The kernel's size on each time or space axis.
        strides: The stride on each of those axes.
        dilation_rate: The distance between the kernel's cells on each of those axes.
        use_bias: Adds a bias for each filter.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: Sequence[int],
        strides: Sequence[int],
        dilation_rate: Sequence[int],
        use_bias: bool = True,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.use_bias = filters, use_bias
        self.kernel_size, self.strides = list(kernel_size), list(strides)
        self.dilation_rate = list(dilation_rate)

    def build(self, input_shape: Shape) -> None:
        shape = (*self.kernel_size, self.filters, input_shape[-1])
        self.kernel = self.add_weight(name="kernel", shape=shape)
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=(self.filters,), initializer="zeros")

    def call(self, inputs: Tensor) -> Tensor:
        kernel = ops.convert_to_tensor(self.kernel)
        for axis, (size, gap) in enumerate(zip(self.kernel_size, self.dilation_rate, strict=True)):
            # A second, empty cell keeps oneDNN off its faulty gradient of strided 1x1 kernels.
            cells = np.arange(max((size - 1) * gap + 1, min(self.strides[axis], 2)))
            with_zero = ops.pad(kernel, [(0, int(i == axis)) for i in range(len(kernel.shape))])
            kernel = ops.take(with_zero, np.where(cells % gap, size, cells // gap), axis=axis)
        outputs = ops.conv_transpose(
            inputs, kernel, tuple(self.strides), data_format="channels_last"
        )
        return outputs + self.bias if self.use_bias else outputs

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        axes = zip(
            input_shape[1:-1], self.kernel_size, self.strides, self.dilation_rate, strict=True
        )
        sizes = (n and n * s + max((k - 1) * d + 1 - s, 0) for n, k, s, d in axes)
        return (input_shape[0], *sizes, self.filters)


@registered
class LocallyConnected(Layer):
    """A convolution without padding that has a kernel of its own at each position.

    It takes `[batch, *sizes, channels]`, and returns `[batch, *output_size, filters]`. Its kernel
    has the shape `[positions, channels * kernel cells, filters]`.

    Args:
        filters: The number of output channels.
        kernel_size: The kernel's size on each time or space axis.
        strides: The stride on each of those axes.
        output_size: The number of positions on each of those axes.
        use_bias: Adds a bias for each filter, which all positions share.
        patches_by_column: Reads an image's patches column by column, but writes their results row
            by row, as DL4J does from 1.0.0-M1 on.
    """

    def __init__(
        self,
        filters: int,
        kernel_size: Sequence[int],
        strides: Sequence[int],
        output_size: Sequence[int],
        use_bias: bool = True,
        patches_by_column: bool = False,
        **kwargs: Any,
    ) -> None:
        super().__init__(**kwargs)
        self.filters, self.use_bias, self.patches_by_column = filters, use_bias, patches_by_column
        self.kernel_size, self.strides = list(kernel_size), list(strides)
        self.output_size = list(output_size)

    def build(self, input_shape: Shape) -> None:
        patch = input_shape[-1] * math.prod(self.kernel_size)
        shape = (math.prod(self.output_size), patch, self.filters)
        self.kernel = self.add_weight(name="kernel", shape=shape)
        if self.use_bias:
            self.bias = self.add_weight(name="bias", shape=(self.filters,), initializer="zeros")

    def call(self, inputs: Tensor) -> Tensor:
        cells = window_cells(inputs, self.kernel_size, self.strides, [1] * len(self.strides))
        patches = ops.stack(list(cells), axis=-1)[(slice(None), *map(slice, self.output_size))]
        if self.patches_by_column:
            patches = ops.swapaxes(patches, 1, 2)
        batch = ops.shape(inputs)[0]
        patches = ops.reshape(patches, (batch, *self.kernel.shape[:2]))
        outputs = ops.einsum("npi,pio->npo", patches, self.kernel)
        outputs = ops.reshape(outputs, (batch, *self.output_size, self.filters))
        return outputs + self.bias if self.use_bias else outputs

    def compute_output_shape(self, input_shape: Shape) -> Shape:
        return (input_shape[0], *self.output_size, self.filters)
