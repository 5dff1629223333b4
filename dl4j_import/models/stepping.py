"""Step-by-step inference, as DL4J's `rnnTimeStep` gives it."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from dl4j_import.models.signature import signature_of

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
    """

    def __init__(self, model: keras.Model) -> None:
        self.model = model
        self._states = signature_of(model).inputs_of("state")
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
                may also come in one list. Each keeps its time axis, even for a single step.

        Returns:
            The model's output for these steps, or a list if it has several. The states are not
            among them.

        Raises:
            ValueError: The number of arrays is wrong, or the batch size has changed without a
                `reset`.
        """
        count = len(self.model.inputs) - len(self._states)
        if len(inputs) == 1 and isinstance(inputs[0], list | tuple):
            # As Keras takes them: one list, unless that is itself the model's only input.
            parts = inputs[0]
            if count > 1 or (len(parts) == 1 and np.ndim(parts[0]) == self.model.inputs[0].ndim):
                inputs = tuple(parts)
        if len(inputs) != count:
            names = [x.name for x in self.model.inputs[:count]]
            raise ValueError(f"expected one array for each of {names}, but got {len(inputs)}")
        arrays = [np.asarray(x) for x in inputs]
        batch = len(arrays[0])
        state = self.state or [np.zeros((batch, x.shape[1] or 1), x.dtype) for x in self._states]
        if len(state[0]) != batch:
            raise ValueError(
                f"the state is for {len(state[0])} sequences, not {batch}; call reset()"
            )
        results = self.model.predict_on_batch([*arrays, *state])
        outputs, self.state = results[: -len(state)], list(results[-len(state) :])
        return outputs[0] if len(outputs) == 1 else outputs
