"""Random features on which two networks that differ give different outputs."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from dl4j_import.checking.given_arrays import Array

# Full-sized noise often saturates a trained softmax, whose output then hides a fault before it.
FADING = (1, 0.1, 0.3)


def normal_examples(
    random: np.random.Generator, shape: Sequence[int], deviations: Sequence[float] = FADING
) -> Array:
    """The examples take the deviations in turn."""
    return np.asarray((random.normal(size=shape).T * np.resize(deviations, shape[0])).T, order="C")
