"""Labels, checked against the model whose classes they name."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from dl4j_converters.errors import ShapeError
from dl4j_converters.loaders.labels import LabelSource, read_labels
from dl4j_converters.network.traversal import holds
from dl4j_converters.nodes.activations import ActivationSigmoid
from dl4j_import.models.lineage import is_untrained, lineage_of


def labels_for(
    model: Any, source: LabelSource, encoding: str | None = None, of_sentences: bool = False
) -> tuple[str, ...]:
    from dl4j_converters.lowering.origin import origin_of

    origin, lineage = origin_of(model), lineage_of(model)
    # DL4J's providers of sentences sort their labels, and an untrained model has no order yet.
    follows_datavec = not of_sentences and not is_untrained(model)
    releases = lineage.candidate_releases if lineage and follows_datavec else ()
    if not (origin and origin.network):
        return read_labels(source, model.outputs[0].shape[-1], encoding, releases)
    name = origin.network.outputs[0]
    count, vertex = origin.types[name].channels, origin.network.vertices.get(name)
    labels = read_labels(source, count, encoding, releases)
    if (count, len(labels)) == (1, 2) and not (vertex and holds(vertex, ActivationSigmoid)):
        raise ShapeError(
            "the model gives one number, which is no sigmoid's, so it does not choose between two "
            "labels; leave them out"
        )
    return labels


def class_scores(scores: Any, labels: Sequence[str], ops: Any) -> Any:
    """One score for each label. A single sigmoid is the probability of the second."""
    is_binary = (scores.shape[-1], len(labels)) == (1, 2)
    return ops.concatenate([1 - scores, scores], axis=-1) if is_binary else scores


def best_label(scores: np.ndarray, labels: Sequence[str] | None) -> str | None:
    if not labels or len(labels) == 1 or scores.ndim != 1 or np.isnan(scores).any():
        return None
    return labels[int(class_scores(scores, labels, np).argmax())]
