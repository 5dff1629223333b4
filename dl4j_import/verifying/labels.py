"""The labels that both sides are trained on: the user's, or drawn to suit each output's loss."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from dl4j_converters.formats.dl4j.normalizer_choice import chosen_normalizer
from dl4j_converters.formats.dl4j.training.settings import read_settings
from dl4j_import.checking.examples import as_raw
from dl4j_import.checking.given_arrays import Array, gather
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.dl4j import TrainingBatch
from dl4j_import.verifying.request import Request

_ONE_HOT = ("cross_entropy", "kl_divergence", "multi_label")


def training_batch(case: Case, request: Request, outputs: Sequence[Array]) -> TrainingBatch:
    """Gathers the request's labels, or draws them in the shapes of `outputs`."""
    names, steps, label_masks = case.checkpoint.network.outputs, request.train, request.label_masks
    if request.labels is None:
        found = random_labels(case, outputs, request.seed)
    else:
        found = gather(request.labels, names, "label")
    if label_masks is None:
        return TrainingBatch(steps, found, {})
    masked = [n for n in names if not isinstance(label_masks, Mapping) or n in label_masks]
    arrays = gather(label_masks, masked, "label mask")
    return TrainingBatch(steps, found, dict(zip(map(names.index, masked), arrays, strict=True)))


def random_labels(case: Case, outputs: Sequence[Array], seed: int) -> list[Array]:
    normalizer, _ = chosen_normalizer(case.dl4j, case.options.normalize)
    # Not the stream that the inputs came from.
    random, types, labels = np.random.default_rng([seed, 1]), case.types, []
    rows = zip(case.checkpoint.network.outputs, read_settings(case.dl4j).losses, strict=True)
    for index, (name, loss) in enumerate(rows):
        axis = -1 if types[name].channels_last else 1
        shape = np.moveaxis(outputs[index], axis, -1).shape
        drawn = _drawn(loss if isinstance(loss, Mapping) else {"kind": "custom"}, shape, random)
        scaling = normalizer.outputs.get(index) if normalizer else None
        labels.append(as_raw(np.moveaxis(drawn, -1, axis), scaling))
    return labels


def _drawn(loss: Mapping[str, Any], shape: tuple[int, ...], random: np.random.Generator) -> Array:
    """Draws labels for a loss, with the classes or features on the last axis."""
    kind, places, width = loss["kind"], shape[:-1], shape[-1]
    if kind in _ONE_HOT or loss.get("softmax") or (kind == "f_measure" and width == 2):
        classes = random.integers(width, size=(*places, 1))
        is_sparse = kind == "sparse_cross_entropy"
        return np.asarray(classes if is_sparse else classes == np.arange(width), float)
    match kind:
        case "sparse_cross_entropy":
            return random.integers(width, size=(*places, 1)).astype(float)
        case "binary_cross_entropy" | "f_measure":
            return random.permuted(np.resize([1.0, 0.0], shape))
        case "hinge" | "squared_hinge" | "wasserstein":
            return random.choice([-1.0, 1.0], shape)
        case "mixture_density":
            return random.normal(size=(*places, loss["width"]))
        case "gaussian_divergence":
            return np.zeros(shape)
        case "yolo":
            return _boxes(places, width // loss["anchors"] - 5, random)
    # Positive, as the losses that take a logarithm or divide by the label need.
    return random.uniform(0.1, 1, shape)


def _boxes(places: tuple[int, ...], classes: int, random: np.random.Generator) -> Array:
    """About a third of the cells hold the corners of a box that is centred there, and its class."""
    _, row, column = np.indices(places)
    centre = np.stack([column, row], -1) + random.uniform(0.1, 0.9, (*places, 2))
    half = random.uniform(0.25, 1, (*places, 2))
    chosen = random.integers(classes, size=(*places, 1)) == np.arange(classes)
    is_held = random.integers(3, size=(*places, 1)) == 0
    return np.asarray(np.concatenate([centre - half, centre + half, chosen], -1) * is_held)
