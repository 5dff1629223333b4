"""PyTorch: a step runs line by line, and variables change in place."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import keras
import torch
from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers.drivers.base import Backward, BatchStep, Driver, Objective


class OnTorch(Driver):
    def run(self, model: Any, step: BatchStep, data: Any) -> Any:
        if torch.distributed.is_available() and torch.distributed.is_initialized():
            raise NotImplementedError(
                "DL4J's training step does not share gradients through torch.distributed; load "
                "with compile=False and compile the model with a Keras optimizer"
            )
        with torch.no_grad():
            return step(keras.tree.map_structure(_as_tensor, data))

    def gradients(
        self, model: Any, objective: Objective, variables: Sequence[Any]
    ) -> tuple[list[Tensor], Any]:
        with torch.enable_grad():
            loss, rest = objective()
        gradients = _gradients(loss, [variable.value for variable in variables])
        return gradients, keras.tree.map_structure(lambda x: x if x is None else x.detach(), rest)

    def with_gradient(
        self, value: Tensor, sources: Sequence[Tensor], backward: Backward, refusal: str
    ) -> Tensor:
        return _WithGradient.apply(backward, refusal, value, *sources)

    def pulled_back(
        self, f: Callable[..., Tensor], sources: Sequence[Tensor], upstream: Tensor
    ) -> tuple[Tensor, Sequence[Tensor]]:
        leaves = [source.detach().requires_grad_() for source in sources]
        with torch.enable_grad():
            result = f(*leaves)
        return result.detach(), _gradients(result, leaves, upstream)


class _WithGradient(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, backward: Backward, refusal: str, *tensors: Tensor) -> Tensor:
        context.rule, context.refusal = backward, refusal
        context.save_for_backward(*tensors)
        return tensors[0].clone()

    @staticmethod
    def backward(context: Any, upstream: Tensor) -> Any:
        if torch.is_grad_enabled():
            raise LookupError(context.refusal)
        value, *sources = context.saved_tensors
        return None, None, None, *context.rule(value, sources, upstream)


def _gradients(result: Tensor, sources: Sequence[Tensor], upstream: Tensor = None) -> list[Tensor]:
    if not (result.requires_grad and sources):
        return [torch.zeros_like(source) for source in sources]
    return list(torch.autograd.grad(result, sources, upstream, materialize_grads=True))


def _as_tensor(array: Any) -> Tensor:
    """With its dtype named, since Keras would round float64."""
    if array is None or torch.is_tensor(array):
        return array
    return ops.convert_to_tensor(array, getattr(array, "dtype", None))
