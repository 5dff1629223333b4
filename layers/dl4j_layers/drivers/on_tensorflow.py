"""TensorFlow: variables change in place inside a graph, on one replica or on several."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import tensorflow as tf
from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers.drivers.base import Backward, BatchStep, Driver, Objective, Segment, cut


class OnTensorFlow(Driver):
    def run(self, model: Any, step: BatchStep, data: Any) -> Any:
        logs = step(data)
        # Keras reduces several workers' logs along an axis, so they need one.
        if isinstance(model.distribute_strategy, tf.distribute.MultiWorkerMirroredStrategy):
            return {name: ops.reshape(value, (1,)) for name, value in logs.items()}
        return logs

    def gradients(
        self, model: Any, objective: Objective, variables: Sequence[Any]
    ) -> tuple[list[Tensor], Any]:
        with tf.GradientTape() as tape:
            loss, rest = objective()
        pairs = zip(variables, tape.gradient(loss, variables), strict=True)
        return [ops.zeros_like(v) if g is None else tf.convert_to_tensor(g) for v, g in pairs], rest

    def in_order(self, results: Any, updates: Any) -> tuple[Any, Any]:
        # TensorFlow's graph optimizer can lose the order of a variable's read and its write: it
        # splits an IdentityN, and regroups arithmetic that another operation waits for. It leaves
        # a Snapshot alone, as long as its value is used.
        def pinned(tree: Any) -> Any:
            return tf.nest.map_structure(
                lambda x: tf.raw_ops.Snapshot(input=x) if tf.is_tensor(x) else x, tree
            )

        results, updates = both = pinned((results, updates))
        with tf.control_dependencies([tf.group(*filter(tf.is_tensor, tf.nest.flatten(both)))]):
            return results, pinned(updates)

    def snapshot(self, variable: Any) -> Tensor:
        return tf.identity(variable.value)

    def replica_count(self) -> int:
        return int(tf.distribute.get_strategy().num_replicas_in_sync)

    def has_workers(self) -> bool:
        return isinstance(tf.distribute.get_strategy(), tf.distribute.MultiWorkerMirroredStrategy)

    def summed(self, values: Any) -> Any:
        return tf.distribute.get_replica_context().all_reduce("SUM", values)

    def repeat(self, model: Any, count: int, step: Callable[[], None]) -> None:
        def once(done: Tensor) -> list[Tensor]:
            step()
            return [done + 1]

        if tf.distribute.has_strategy():
            super().repeat(model, count, step)
        else:
            tf.while_loop(lambda done: done < count, once, [0], parallel_iterations=1)

    def over_segments(
        self, model: Any, total: Any, length: int, segment: Segment, states: Any
    ) -> None:
        if tf.distribute.has_strategy() and isinstance(total, int):
            # Replicas cannot wait for each other inside a loop.
            super().over_segments(model, total, length, segment, states)
            return
        shapes = tf.nest.map_structure(lambda part: tf.TensorShape([None, part.shape[1]]), states)
        tf.while_loop(
            lambda start, _: start < total,
            lambda start, states: (start + length, segment(partial(cut, start, length), states)),
            (0, states),
            (tf.TensorShape([]), shapes),
            parallel_iterations=1,
        )

    def with_gradient(
        self, value: Tensor, sources: Sequence[Tensor], backward: Backward, refusal: str
    ) -> Tensor:
        def refuse(*_: Tensor) -> None:
            raise LookupError(refusal)

        @tf.custom_gradient
        def final(*tensors: Tensor) -> Any:
            return tf.identity_n(tensors[: len(sources)]), refuse

        @tf.custom_gradient
        def unchanged(value: Tensor, *sources: Tensor) -> Any:
            def gradients(upstream: Tensor) -> list[Tensor]:
                found = backward(value, sources, tf.convert_to_tensor(upstream))
                return [None, *final(*found, *sources)]

            return tf.identity(value), gradients

        return unchanged(value, *map(tf.convert_to_tensor, sources))

    def pulled_back(
        self, f: Callable[..., Tensor], sources: Sequence[Tensor], upstream: Tensor
    ) -> tuple[Tensor, Sequence[Tensor]]:
        with tf.GradientTape() as tape:
            tape.watch(sources)
            result = f(*sources)
        return result, tape.gradient(result, sources, upstream, unconnected_gradients="zero")
