"""Step-by-step inference, as DL4J's `rnnTimeStep` gives it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dl4j_converters.network.types import common_shape
from dl4j_import.models.signature import Port, signature_of

if TYPE_CHECKING:
    import keras


class Stepper:
    """Feeds a recurrent model piece by piece and keeps its state, as DL4J's `rnnTimeStep` does.

    Args:
        model: A model that was loaded with `carry_state=True`.

    Attributes:
        state: The arrays that the next call starts from, in the order of the model's state inputs.
            It is None at the start and after `reset`, which stands for zeros.

    Raises:
        ValueError: The model has no state inputs.

    Examples:
        >>> import numpy as np
        >>> builder = dl4j_import.GraphBuilder().add_inputs("x")
        >>> builder = builder.append_layer("lstm", dl4j_import.node("LSTM", n_in=3, n_out=5))
        >>> network = builder.set_outputs("lstm").build()
        >>> step = dl4j_import.Stepper(dl4j_import.load(network, carry_state=True))
        >>> step(np.ones((2, 3, 1))).shape  # two sequences, three features, one step
        (2, 5, 1)
        >>> step(np.ones((2, 3))).shape  # one more step, without the time axis
        (2, 5)
    """

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self._signature = signature_of(model)
        self._states = self._signature.inputs_of("state")
        if not self._states or len(model.outputs) <= len(self._states):
            raise ValueError("the model has no state inputs; load it with carry_state=True")
        self.state: list[NDArray[Any]] | None = None

    def reset(self) -> None:
        """Forget the state and start new sequences, as DL4J's `rnnClearPreviousState` does."""
        self.state = None

    def __call__(self, *inputs: ArrayLike) -> Any:
        """Run the next time steps, and keep the state that they leave.

        Args:
            *inputs: An array for each of the model's inputs and masks, but not for its states. They
                may also come in one list. A single step may come as (batch, features), without its
                time axis. Masks and sequences of indices always keep theirs.

        Returns:
            The model's output for these steps, or a list if it has several. The states are not
            among them. If the step came without a time axis, the outputs have none either.

        Raises:
            ValueError: The number of arrays or a shape is wrong, or the batch size has changed
                without a `reset`.
        """
        count = len(self.model.inputs) - len(self._states)
        if len(inputs) == 1 and isinstance(inputs[0], list | tuple):
            # As Keras takes them: one list, unless that is itself the model's only input.
            parts = inputs[0]
            if count > 1 or (
                len(parts) == 1 and _is_whole_input(parts[0], self._signature.inputs[0])
            ):
                inputs = tuple(parts)
        if len(inputs) != count:
            names = [x.name for x in self.model.inputs[:count]]
            raise ValueError(f"expected one array for each of {names}, but got {len(inputs)}")
        given = [np.asarray(x) for x in inputs]
        arrays = list(map(_fitted, given, self._signature.inputs))
        batch = len(arrays[0])
        if any(len(x) != batch for x in arrays):
            sizes = [len(x) for x in arrays]
            raise ValueError(f"each array must have the same number of sequences, not {sizes}")
        state = self.state or [np.zeros((batch, x.shape[1] or 1), x.dtype) for x in self._states]
        if len(state[0]) != batch:
            raise ValueError(
                f"the state is for {len(state[0])} sequences, not {batch}; call reset()"
            )
        results = self.model.predict_on_batch([*arrays, *state])
        outputs, self.state = results[: -len(state)], list(results[-len(state) :])
        if all(x.ndim == 2 for x in given) and any(x.ndim == 3 for x in arrays):
            outputs = list(map(_without_time, outputs, self._signature.outputs))
        return outputs[0] if len(outputs) == 1 else outputs


def _is_whole_input(part: Any, port: Port) -> bool:
    """Whether the only item of a list is the input, and not the only sequence of its batch."""
    if np.ndim(part) == len(port.shape):
        return True
    # A nested list, or an array that fits as a sequence, is one sequence.
    is_step = isinstance(part, np.ndarray) and part.ndim == 2 and len(port.shape) == 3
    return is_step and common_shape(part.shape, port.shape[1:]) is None


def _time_axis(port: Port) -> int | None:
    """Of a sequence of vectors. A model that was saved and opened again has no names for axes."""
    if len(port.shape) != 3:
        return None
    if "time" in port.axes:
        return port.axes.index("time")
    return port.shape.index(None, 1) if port.shape[1:].count(None) == 1 else None


def _fitted(given: NDArray[Any], port: Port) -> NDArray[Any]:
    axis = _time_axis(port)
    array = np.expand_dims(given, axis) if axis and given.ndim == 2 else given
    if array.size and common_shape(array.shape[1:], port.shape[1:]) is not None:
        return array
    sizes = [
        "time" if size is None and (index == axis or len(port.shape) == 2) else str(size)
        for index, size in enumerate(port.shape)
    ]
    wanted = f"(batch, {', '.join(sizes[1:])})"
    if axis and port.shape[axis] in (None, 1):
        wanted += f", or (batch, {sizes[3 - axis]}) for one step"
    raise ValueError(f"input {port.name!r} takes {wanted}, not {given.shape}")


def _without_time(output: NDArray[Any], port: Port) -> NDArray[Any]:
    axis = _time_axis(port)
    return output.squeeze(axis) if axis and output.shape[axis] == 1 else output
