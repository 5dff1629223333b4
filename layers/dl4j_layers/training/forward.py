"""The forward pass of a training step, which differs from inference at a few layers."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Tensor, valued_as
from dl4j_layers.drivers.base import substituted
from dl4j_layers.keras_internals import flat_inputs, run_graph
from dl4j_layers.loops import for_training
from dl4j_layers.stand_ins import standing_in
from dl4j_layers.training import noise
from dl4j_layers.training.schedules import Setting


@dataclass
class Pass:
    """What one forward pass is given, and what it leaves for the loss and the next segment."""

    training: bool
    value_of: Callable[[Setting], Tensor]
    seeds: Any
    # The recurrent states by layer name; None outside truncated back-propagation.
    states: dict[str, list[Tensor]] | None = None
    inputs: dict[str, Tensor] = field(default_factory=dict)
    logits: dict[str, Tensor] = field(default_factory=dict)
    outputs: dict[str, Tensor] = field(default_factory=dict)


class Forward:
    """Runs a model's graph, with its own layers, and steps in where `plan` names a layer."""

    def __init__(self, model: Any, plan: Mapping[str, Any]) -> None:
        self._model, self._plan = model, plan
        self._softmaxes = {output.get("softmax_layer") for output in plan["outputs"]}
        self._noises: dict[str, list[Any]] = {}
        for entry in plan["variables"]:
            if "noise" in entry:
                self._noises.setdefault(entry["layer"], []).append(entry)

    def __call__(self, inputs: Any, state: Pass) -> Any:
        inputs = flat_inputs(self._model, inputs)
        with standing_in([self._model] if state.training else [], for_training):
            return run_graph(self._model, inputs, partial(self._run, state))

    def _run(self, state: Pass, layer: Any, *args: Any, **kwargs: Any) -> Any:
        state.inputs[layer.name] = args[0] if args else None
        if isinstance(layer, keras.layers.Layer):
            kwargs["training"] = state.training
        with self._keeping_logits(layer, state):
            if not state.training or layer.name not in self._noises:
                outputs = self._call(layer, state, args, kwargs)
            else:
                with substituted(layer.variables, self._noisy(layer, state)):
                    outputs = self._call(layer, state, args, kwargs)
        state.outputs[layer.name] = outputs
        return ops.stop_gradient(outputs) if layer.name in self._plan["stops"] else outputs

    @contextmanager
    def _keeping_logits(self, layer: Any, state: Pass) -> Iterator[None]:
        softmax = keras.activations.softmax
        if layer.name not in self._softmaxes or vars(layer).get("activation") is not softmax:
            yield
            return

        def keeping(logits: Tensor) -> Tensor:
            state.logits[layer.name] = logits
            return softmax(logits)

        vars(layer)["activation"] = keeping
        try:
            yield
        finally:
            vars(layer)["activation"] = softmax

    def _noisy(self, layer: Any, state: Pass) -> list[Tensor]:
        """A value for each of the layer's variables."""
        values = {id(v): ops.convert_to_tensor(v.value) for v in layer.variables}
        for entry in self._noises[layer.name]:
            key = id(layer.weights[entry["index"]])
            w, keep = values[key], state.value_of(entry["noise"].get("keep", 1.0))
            # DL4J gives the noisy weight's gradient to the plain one.
            values[key] = valued_as(noise.noisy(w, entry["noise"], keep, state.seeds), w)
        return [values[id(variable)] for variable in layer.variables]

    def _call(self, layer: Any, state: Pass, args: Any, kwargs: Any) -> Any:
        dropout = self._plan["dropout"].get(layer.name)
        if dropout and state.training:
            amount, shape = state.value_of(dropout["amount"]), getattr(layer, "noise_shape", None)
            return noise.dropped(args[0], dropout["kind"], amount, state.seeds, shape)
        if state.states is not None and layer.name in state.states:
            return self._carried(layer, args[0], state.states)
        return layer(*args, **kwargs)

    def _carried(self, layer: Any, x: Tensor, states: dict[str, list[Tensor]]) -> Tensor:
        truncation, before = self._plan["truncation"], states[layer.name]
        x = ops.cast(x, layer.compute_dtype)
        outputs, after = _unrolled(layer, x, before)
        states[layer.name] = [ops.stop_gradient(part) for part in after]
        if layer.name in truncation["restarted"]:
            # The backward pass runs the segment again, from zero state.
            return valued_as(outputs, _unrolled(layer, x, [0 * part for part in before])[0])
        back = truncation["back_length"]
        if back >= truncation["length"] or not layer.return_sequences:
            return outputs

        def shortened() -> Tensor:
            early, middle = _unrolled(layer, x[:, :-back], before)
            late, _ = _unrolled(layer, x[:, -back:], [ops.stop_gradient(part) for part in middle])
            return ops.concatenate([ops.stop_gradient(early), late], axis=1)

        if x.shape[1] is not None:
            return shortened() if x.shape[1] > back else outputs
        return ops.cond(ops.shape(x)[1] > back, shortened, lambda: outputs)


def _unrolled(layer: Any, x: Tensor, states: list[Tensor]) -> tuple[Tensor, list[Tensor]]:
    last, outputs, after = layer.inner_loop(x, list(states), mask=None, training=True)
    return outputs if layer.return_sequences else last, keras.tree.flatten(after)
