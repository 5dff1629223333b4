"""A functional model whose `predict` gives what DL4J's `output` gives."""

from __future__ import annotations

from functools import wraps
from typing import Any

import keras

from dl4j_layers._base import registered
from dl4j_layers.batch import FoldTime, ReshapeBatch, SpaceToBatch, Stack, UnfoldTime, Unstack
from dl4j_layers.keras_internals import calls_last_to_first, keeps_the_graph
from dl4j_layers.ode.parts import BatchStandardize
from dl4j_layers.ode.vertex import OdeVertex
from dl4j_layers.pooling import PooledUnlessSquare
from dl4j_layers.precision import keep_all_digits, with_floatx, working_dtype

_ACROSS_THE_BATCH = (BatchStandardize, OdeVertex, ReshapeBatch, SpaceToBatch)


@registered
class InferenceModel(keras.Model):
    """A functional model whose `predict` gives DL4J's result where Keras's own would not.

    Keras's `predict` rounds float64 input to float32, and splits arrays into batches. This one
    keeps float64, as do `fit` and `evaluate`. It runs arrays as one batch, whatever `batch_size`
    says, if the examples affect each other or an output does not have one row for each. A dataset
    keeps its own batches.

    Making or opening a float32 model turns TF32 off for the whole process.

    Args:
        inputs: The input tensors, as for `keras.Model`.
        outputs: The output tensors.
        name: The model's name.

    Raises:
        ValueError: The model is in float64, and Keras's backend is set to round that.
    """

    @keeps_the_graph
    def __init__(self, inputs: Any, outputs: Any, name: str | None = None, **kwargs: Any) -> None:
        super().__init__(inputs=inputs, outputs=outputs, name=name, **kwargs)
        keep_all_digits(self.outputs[0].dtype)
        # Under a global mixed policy, Keras would wrap the optimizer and drop its state.
        self.dtype_policy = self.outputs[0].dtype

    @classmethod
    def from_config(cls, config: dict[str, Any], custom_objects: Any = None) -> Any:
        plain = keras.Model.from_config(config, custom_objects)
        return cls(plain.input, plain.output, name=plain.name)

    @wraps(keras.Model.fit)
    def fit(self, *args: Any, **kwargs: Any) -> Any:
        return with_floatx(working_dtype(self), super().fit, *args, **kwargs)

    def evaluate(self, *args: Any, **kwargs: Any) -> Any:
        return with_floatx(working_dtype(self), super().evaluate, *args, **kwargs)

    def predict(self, x: Any, batch_size: int | None = None, *args: Any, **kwargs: Any) -> Any:
        first = keras.tree.flatten(x)[0]
        if hasattr(first, "shape") and needs_whole_batch(self):
            batch_size = first.shape[0]
        return with_floatx(working_dtype(self), super().predict, x, batch_size, *args, **kwargs)


def class_for(model: Any) -> Any:
    """The plainest class whose `predict` is right for this model's graph."""
    is_special = working_dtype(model) == "float64" or needs_whole_batch(model)
    return InferenceModel if is_special else keras.Model


def needs_whole_batch(model: Any, may_pad: bool = True) -> bool:
    """Whether the outputs for two batches, joined, may differ from those for both as one."""
    # A mask that hides nothing is the same whether it is pooled or not.
    across = (*_ACROSS_THE_BATCH, PooledUnlessSquare) if may_pad else _ACROSS_THE_BATCH
    # By tensor, what has been moved into its batch axis and not yet out again, the latest last:
    # "time", or the number of batches that were stacked.
    folded: dict[int, tuple[str | int, ...]] = {}
    for call in reversed(calls_last_to_first(model)):
        layer, axes = call.operation, keras.tree.flatten(getattr(call.operation, "axis", None))
        inside = max((folded.get(id(x), ()) for x in call.input_tensors), key=len, default=())
        if isinstance(layer, FoldTime):
            inside += ("time",)
        elif isinstance(layer, Stack) or (type(layer) is keras.layers.Concatenate and 0 in axes):
            inside += (len(call.input_tensors),)
        elif isinstance(layer, Unstack):
            if inside[-1:] != (layer.count,):
                return True
            inside = inside[:-1]
        elif isinstance(layer, UnfoldTime):
            if inside and not (layer.time_major and inside[-1] == "time"):
                return True
            inside = inside[:-1]
        elif isinstance(layer, across) or (isinstance(layer, keras.layers.Softmax) and 0 in axes):
            return True
        folded |= dict.fromkeys(map(id, call.outputs), inside)
    return any(folded.get(id(y)) for y in model.outputs)
