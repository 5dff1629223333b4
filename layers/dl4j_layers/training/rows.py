"""Outputs with several rows for each example, such as an OutputLayer that follows an LSTM."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from keras import ops

from dl4j_layers._base import Tensor, valued_as
from dl4j_layers.training.losses import Loss


def folded(steps: Tensor) -> Tensor:
    """[N, T, values] to [T * N, values], where step t of example n is row t * N + n."""
    width = steps.shape[-1] or ops.shape(steps)[-1]
    return ops.reshape(ops.transpose(steps, (1, 0, 2)), (-1, width))


def labels_in_rows(y: Tensor, mask: Tensor, step_axis: int | None) -> tuple[Tensor, Tensor]:
    """`fit` splits only arrays with one entry for each example, so it takes sequences as labels."""
    if step_axis is None or len(y.shape) != 3:
        return y, mask
    if mask is not None:
        if len(mask.shape) == 3:
            mask = ops.moveaxis(mask, step_axis, 1)
        else:
            mask = ops.reshape(mask, (ops.shape(mask)[0], -1, 1))
        steps = ops.ones((1, ops.shape(y)[step_axis], 1), mask.dtype)
        mask = folded(mask * steps)
    return folded(ops.moveaxis(y, step_axis, 1)), mask


def per_example(output: Tensor, examples: Tensor) -> Tensor:
    """The loss is a mean over the output's rows, but its gradient is one over `examples`."""
    share = ops.cast(ops.shape(output)[0], examples.dtype) / examples
    return valued_as(output, output * ops.cast(share, output.dtype))


def per_output(model: Any, values: Any) -> list[Any]:
    if isinstance(values, Mapping):
        return [values.get(name) for name in model.output_names]
    return list(values) if isinstance(values, list | tuple) else [values] * len(model.outputs)


def classes_last(model: Any, values: Any) -> Any:
    """Keras's metrics look for the classes on the last axis."""
    parts = per_output(model, values), per_output(model, model.loss), model.outputs
    moved = [
        ops.moveaxis(value, loss.axis, -1)
        if value is not None and isinstance(loss, Loss) and len(value.shape) == len(y.shape)
        else value
        for value, loss, y in zip(*parts, strict=True)
    ]
    return moved if len(moved) > 1 and values is not None else moved[0]
