"""How many examples to run at a time, where the user has not said so."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from dl4j_converters.network.types import Shape

# The size for examples whose results depend on their batch, and the least that is worth a call.
USUAL = 32
# A larger batch than this leaves the processor's caches, and is no faster.
_FAST_BYTES = 16 << 20
# Only to stay below this does a batch shrink below the usual size.
_MOST_BYTES = 512 << 20
# These run code that their graph does not show.
_OPAQUE = {"Lambda", "TFSMLayer", "TorchModuleWrapper", "JaxLayer", "FlaxLayer"}
# Generated source has copies of our layers, which `needs_whole_batch` does not know.
_ON_THE_BATCH_AXIS = {
    *("BatchStandardize", "DuplicateScalar", "FoldTime", "OdeVertex"),
    *("ReshapeBatch", "SpaceToBatch", "Stack", "UnfoldTime", "Unstack"),
}


def keeps_examples_apart(model: Any, may_pad: bool = True) -> bool:
    """Whether the graph shows that no example's result depends on the others of its batch."""
    import keras

    from dl4j_layers.inference import needs_whole_batch
    from dl4j_layers.keras_internals import all_layers, calls_last_to_first

    if not getattr(model, "inputs", None) or needs_whole_batch(model, may_pad):
        return False
    if any(x.shape[0] is not None for x in (*model.inputs, *model.outputs)):
        return False
    for call in calls_last_to_first(model):
        if call.arguments.kwargs.get("training") or _works_on_the_batch_axis(call):
            return False
        for each in all_layers(call.operation) or [call.operation]:
            is_model = isinstance(each, keras.Model)
            if not (keeps_examples_apart(each) if is_model else _is_known(type(each), may_pad)):
                return False
    return True


def _is_known(kind: type, may_pad: bool) -> bool:
    import dl4j_layers

    package, name = kind.__module__.partition(".")[0], kind.__name__
    if package == "keras":
        return name not in _OPAQUE
    if name == "PooledUnlessSquare":
        return not may_pad
    return package == "dl4j_layers" or name in set(dl4j_layers.__all__) - _ON_THE_BATCH_AXIS


def _works_on_the_batch_axis(call: Any) -> bool:
    import keras

    operation, name = call.operation, type(call.operation).__name__
    # `All` gives the verdict on an embedding's indices, and stacked batches are followed elsewhere.
    if not call.input_tensors or name == "All" or type(operation) is keras.layers.Concatenate:
        return False
    axes = getattr(operation, "axis", getattr(operation, "axes", ()))
    if name == "Transpose":
        return not axes or axes[0] != 0
    if axes is None:
        # An operation then takes all axes, and a layer its own default.
        return not isinstance(operation, keras.layers.Layer)
    rank = max(len(x.shape) for x in (*call.input_tensors, *call.outputs))
    return any(axis in (0, -rank) for axis in keras.tree.flatten(axes))


class BatchSizes:
    """Estimates memory from the shapes in a model's graph."""

    def __init__(self, model: Any) -> None:
        from dl4j_layers.keras_internals import all_layers, calls_last_to_first

        graphs = [each for each in all_layers(model) if getattr(each, "inputs", None)]
        calls = [call for graph in graphs for call in calls_last_to_first(graph)]
        self._steps = {tuple(_arrays_of(call)) for call in calls}
        self._width = 8 if any(y.dtype == "float64" for y in model.outputs) else 4

    def size(self, open_size: int) -> int:
        """For examples whose largest open axis is so long. Only one step's arrays are alive."""
        most = self._width * max(numbers_in(shapes, open_size) for shapes in self._steps)
        return max(_FAST_BYTES // most, min(USUAL, _MOST_BYTES // most), 1)


def _arrays_of(call: Any) -> list[Shape]:
    """For one example, the shapes of what a call takes, gives and keeps while it works."""
    from dl4j_layers.keras_internals import all_layers

    shapes = [tuple(x.shape[1:]) for x in (*call.input_tensors, *call.outputs)]
    lengths = [shape[0] for shape in shapes if len(shape) == 2]
    steps = None if None in lengths else max(lengths, default=1)
    for layer in all_layers(call.operation):
        if "Cell" in type(layer).__name__:
            # Up to four gates, and the states.
            shapes.append((steps, 6, getattr(layer, "units", 1)))
        elif "Attention" in type(layer).__name__:
            shapes.append((steps, steps, getattr(layer, "num_heads", 0) or 1))
    return shapes


def numbers_in(shapes: Sequence[Shape], open_size: int) -> int:
    return sum(math.prod(size or open_size for size in shape) for shape in shapes)
