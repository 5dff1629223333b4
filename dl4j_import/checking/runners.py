"""Runners: whatever takes a batch of arrays and gives a model's outputs."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Protocol

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ModelError
from dl4j_converters.network.tensors import Order
from dl4j_import.checking.given_arrays import Array
from dl4j_import.models.signature import Port, Signature, packed, signature_of

# An array for each input, or for each output, in the signature's order.
Batch = Sequence[Array]


class Runner(Protocol):
    @property
    def signature(self) -> Signature: ...

    def run(self, arrays: Batch, /) -> Batch: ...


@dataclass(frozen=True)
class FunctionRunner:
    signature: Signature
    function: Callable[[Batch], Batch]

    def run(self, arrays: Batch) -> Batch:
        return self.function(arrays)


@dataclass(frozen=True)
class RecordedRunner:
    """Gives the outputs that were recorded for one batch."""

    names: Sequence[str]
    outputs: Batch

    @property
    def signature(self) -> Signature:
        pairs = zip(self.names, self.outputs, strict=True)
        return Signature((), tuple(Port(n, n, "data", y.dtype.name, y.shape) for n, y in pairs))

    def run(self, arrays: Batch) -> Batch:
        return self.outputs


@dataclass(frozen=True)
class KerasRunner:
    """Runs a Keras model, after casting the arrays to the types of its inputs.

    The mode "portable" changes nothing in the model, and uses no kernel that a CPU lacks. The
    others are for a model that was built for the check. They use this machine's kernels and reset
    the seeds, and "compiled" runs as `predict` does, where the backend may fuse or swap kernels.
    """

    model: Any
    mode: Literal["portable", "eager", "compiled"] = "portable"

    @cached_property
    def signature(self) -> Signature:
        return signature_of(self.model)

    def run(self, arrays: Batch, calls: int = 1) -> Batch:
        """Gives the outputs of the last of `calls` calls."""
        import keras

        from dl4j_layers.stand_ins import for_any_cpu, standing_in

        model, pairs = self.model, zip(arrays, self.model.inputs, strict=True)
        inputs = packed(model, [np.asarray(array, x.dtype, order="C") for array, x in pairs])
        if self.mode == "portable":
            # The scope discards what the calls would change: a stateful layer's state, or a seed.
            with standing_in([model], for_any_cpu), keras.StatelessScope():
                inputs = keras.tree.map_structure(
                    lambda x: keras.ops.convert_to_tensor(x, x.dtype.name), inputs
                )
                results = [model(inputs, training=False) for _ in range(calls)][-1]
        else:
            results = self._run_from_first_seed(inputs)
        return [keras.ops.convert_to_numpy(y) for y in keras.tree.flatten(results)]

    def _run_from_first_seed(self, inputs: Any) -> Any:
        progress.report("Running Keras")
        # A layer that samples at inference too must draw the same numbers on both sides.
        for variable in self.model.variables:
            if variable.name == "seed_generator_state":
                variable.assign(np.zeros(variable.shape, variable.dtype))
        try:
            if self.mode == "compiled":
                return self.model.predict_on_batch(inputs)
            return self.model(inputs, training=False)
        except Exception as error:
            raise ModelError(f"the converted model fails on these inputs: {error}") from error


@dataclass(frozen=True)
class TransposedRunner:
    """Gives a runner another axis order, which `signature` describes.

    An order says, for each axis of one of the inner runner's examples, which outer axis it holds.
    """

    signature: Signature
    runner: Runner
    input_orders: Sequence[Order]
    output_orders: Sequence[Order]

    def run(self, arrays: Batch) -> Batch:
        results = self.runner.run(transposed(arrays, self.input_orders))
        return transposed(results, self.output_orders, back=True)


def transposed(arrays: Batch, orders: Sequence[Order], back: bool = False) -> Batch:
    """Puts each array's axes in its order. One of another rank stays, for `compare` to report."""
    moved = []
    for array, order in zip(arrays, orders, strict=True):
        axes = [0, *(axis + 1 for axis in order)]
        fits = array.ndim == len(axes)
        moved.append(array.transpose(np.argsort(axes) if back else axes) if fits else array)
    return moved


def full_precision() -> AbstractContextManager[None]:
    """Turns TF32 off, whose rounding would hide any fault smaller than itself."""
    progress.report("Starting Keras")
    from dl4j_converters.lowering.precision import without_tf32

    return without_tf32()
