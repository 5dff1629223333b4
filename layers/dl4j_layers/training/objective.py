"""What a step minimizes: the compiled losses under DL4J's masks, and center loss."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import keras
from keras import ops

from dl4j_layers._base import Tensor, valued_as
from dl4j_layers.drivers import driver
from dl4j_layers.training import rows
from dl4j_layers.training.forward import Pass
from dl4j_layers.training.losses import Loss
from dl4j_layers.training.rows import per_output
from dl4j_layers.training.updaters import UPDATER_NAME


class Objective:
    def __init__(self, model: Any, plan: Mapping[str, Any]) -> None:
        self._model, self._outputs = model, plan["outputs"]

    def in_rows(self, y: Any, weights: Any) -> tuple[Any, Any]:
        model, axes = self._model, [each.get("rows", {}).get("step_axis") for each in self._outputs]
        if not any(axes):
            return y, weights
        triples = zip(per_output(model, y), per_output(model, weights), axes, strict=True)
        labels, masks = map(list, zip(*(rows.labels_in_rows(*t) for t in triples), strict=True))
        if len(labels) == 1:
            return labels[0], masks[0]
        return labels, None if weights is None else masks

    def loss(
        self, x: Any, y: Any, outputs: Any, weights: Any, state: Pass, examples: Tensor
    ) -> Tensor:
        model = self._model
        flat, labels = keras.tree.flatten(outputs), per_output(model, y)
        masks, losses = per_output(model, weights), per_output(model, model.loss)
        extra: Any = 0.0
        for index, output in enumerate(self._outputs):
            loss, logits = losses[index], state.logits.get(output.get("softmax_layer"))
            if logits is not None and len(logits.shape) > len(flat[index].shape):
                logits = rows.folded(logits)
            if any("rows" in each for each in self._outputs):
                flat[index] = rows.per_example(flat[index], examples)
                logits = None if logits is None else rows.per_example(logits, examples)
            if masks[index] is None and "feature_mask" in output and isinstance(loss, Loss):
                masks[index] = keras.tree.flatten(x)[output["feature_mask"]]
            if masks[index] is None and "mask_layer" in output and isinstance(loss, Loss):
                masks[index] = self._computed_mask(index, state, len(flat[index].shape), loss.axis)
            if logits is not None and (exact := self._through_logits(loss)):
                flat[index] = ops.stop_gradient(flat[index])
                pull = exact.through_logits(labels[index], flat[index], masks[index], logits)
                extra = extra + valued_as(0 * pull, pull)
        centered = zip(self._center_losses(labels), self.centered_features(state), strict=True)
        for (center, centers, hot), features in centered:
            gaps = ops.cast(features, hot.dtype) - ops.matmul(hot, centers)
            mean = ops.mean(ops.sum(gaps * gaps, axis=-1)) / driver().replica_count()
            extra = extra + center["lambda"] / 2 * mean
        outputs = keras.tree.pack_sequence_as(outputs, flat)
        if any(mask is not None for mask in masks):
            weights = masks if len(masks) > 1 else masks[0]
        loss = model.compute_loss(x, y, outputs, weights, state.training)
        return loss + ops.cast(extra, loss.dtype)

    def _through_logits(self, loss: Any) -> Loss | None:
        """The loss that gives a softmax its gradient, unless differentiating `loss` does."""
        if isinstance(loss, Loss):
            return loss if loss.takes_logits else None
        # A file from TensorFlow has Keras's loss, which elsewhere drops a saturated gradient.
        is_stand_in = (
            keras.backend.backend() != "tensorflow"
            and getattr(self._model.optimizer, "name", None) == UPDATER_NAME
            and type(loss) is keras.losses.CategoricalCrossentropy
            and (loss.reduction, loss.axis) == ("sum_over_batch_size", -1)
            and not (loss.from_logits or loss.label_smoothing)
        )
        return Loss("cross_entropy", dtype=loss.dtype) if is_stand_in else None

    def _computed_mask(self, index: int, state: Pass, rank: int, axis: int) -> Tensor:
        """The feature mask that reaches an output, laid out as its label mask."""
        name = self._outputs[index]["mask_layer"]
        if name is None:
            vertex = self._model.output_names[index].partition("--")[0]
            raise ValueError(
                f"output {vertex!r} needs a label mask; pass it as "
                "sample_weight. Without one, DL4J uses the feature mask as the layers before "
                "have pooled or merged it, and this model does not compute that mask"
            )
        mask = state.outputs[name]
        return rows.folded(mask) if rank == 2 else ops.moveaxis(mask, -1, axis)

    def centered_features(self, state: Pass) -> list[Tensor]:
        """What goes into each layer that has a center loss."""
        centers = (output.get("center_loss") for output in self._outputs)
        return [state.inputs[center["layer"]] for center in centers if center]

    def _center_losses(self, labels: list[Any]) -> list[Any]:
        pairs = zip(self._outputs, labels, strict=True)
        found = [(output["center_loss"], y) for output, y in pairs if "center_loss" in output]
        both = zip(found, self._model.centers, strict=True)
        return [(center, v, ops.cast(y, v.dtype)) for (center, y), v in both]

    def center_pulls(self, y: Any, features: Sequence[Tensor]) -> list[tuple[Any, Tensor]]:
        """Each array of centers, with what DL4J takes for its gradient summed over the batch."""
        pulls, centered = [], self._center_losses(per_output(self._model, y))
        for (center, centers, hot), x in zip(centered, features, strict=True):
            gaps = ops.matmul(hot, centers) - ops.cast(x, hot.dtype)
            sums = [ops.matmul(ops.transpose(hot), gaps), ops.sum(hot, axis=0)]
            total, counts = driver().summed(sums)
            pulls.append((centers, center["alpha"] * total / (1 + counts[:, None])))
        return pulls
