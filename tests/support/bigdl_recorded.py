"""The cases that tests/recorders/bigdl/record.py recorded in the real BigDL."""

import warnings
from collections import defaultdict
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

import dl4j_import

RECORDINGS = Path(__file__).parent.parent / "data" / "bigdl_recordings"
ZOO = "zoo-0.11.2"
RELEASES = ("0.4.0", "0.5.0", "0.10.0", "0.13.0", "zoo-0.4.0", ZOO, "2.4.0")
# What record_ready_made.py recorded.
MODELS, OLD_MODELS = "zoo-0.11.2-models", "zoo-0.4.0-models"
NEWEST = RELEASES[-1]
TOLERANCES = {"float32": 1e-5, "float64": 1e-12}


@dataclass
class Case:
    arrays: dict

    def numbered(self, prefix):
        names = (f"{prefix}_{index}" for index in range(len(self.arrays)))
        return [self.arrays[name] for name in names if name in self.arrays]

    @property
    def inputs(self):
        return self.numbered("input")

    @property
    def outputs(self):
        return self.numbered("output")

    @property
    def shapes(self):
        return [x.shape[1:] for x in self.inputs]

    @property
    def file(self):
        return self.arrays["model"].tobytes()

    @property
    def weights(self):
        return self.arrays["weights"].tobytes() if "weights" in self.arrays else None

    def load(self, **options):
        options = {"weights": self.weights, "input_shapes": self.shapes, **options}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dl4j_import.ModelWarning)
            return dl4j_import.load(self.file, **options)

    def describe(self, **options):
        options = {"weights": self.weights, "input_shapes": self.shapes, **options}
        return dl4j_import.describe(self.file, **options)

    def check(self, model):
        import keras

        inputs = [x.astype(model.compute_dtype) for x in self.inputs]
        self.compare(keras.tree.flatten(model(inputs[0] if len(inputs) == 1 else inputs)))

    def compare(self, results):
        for index, (actual, expected) in enumerate(zip(results, self.outputs, strict=True)):
            assert_close(actual, expected, TOLERANCES[expected.dtype.name], f"output {index}")


def assert_close(actual, expected, tolerance, what=""):
    """Within `tolerance` of the array's scale."""
    assert np.shape(actual) == expected.shape, what
    assert np.isfinite(expected).all(), what
    atol = tolerance * np.abs(expected).max()
    np.testing.assert_allclose(actual, expected, rtol=0, atol=atol, err_msg=what)


@cache
def cases(release=NEWEST):
    found = defaultdict(dict)
    with np.load(RECORDINGS / f"{release}.npz") as stored:
        for key in stored.files:
            name, part = key.split("/")
            found[name][part] = stored[key]
    return {name: Case(arrays) for name, arrays in sorted(found.items())}


def case(name, release=NEWEST):
    return cases(release)[name]


# The first needs a registered class, and the second was recorded in training mode.
TESTED_APART = ("registered", "nested_gradients")
EVERY = [(r, name) for r in RELEASES for name in cases(r) if name not in TESTED_APART]
COMPUTED = [name for r, name in EVERY if r == NEWEST and case(name).outputs]
