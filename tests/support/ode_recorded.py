"""Recordings of the real neuralODE4j on DL4J 1.0.0-beta3; see tests/recorders/dl4j/neural_ode."""

import io
import json
import warnings
from pathlib import Path
from unittest import mock

import numpy as np

import dl4j_import
from dl4j_converters.formats.dl4j.training import settings
from helpers import unzipped

FOLDER = Path(__file__).parent.parent / "data" / "ode_recordings"
# Those that convert. The step of Runge-Kutta is not saved.
NAMES = sorted(path.stem for path in FOLDER.glob("*.npz") if path.stem != "commons_rk4")
EXAMPLES = ["anode", "cifar10", "mnist", "spiral"]


class Solved:
    def __init__(self, name):
        with np.load(FOLDER / f"{name}.npz") as stored:
            self.arrays = dict(stored)
        self.source = bytes(self.arrays["model.zip"])
        self.masks = self._numbered("mask")
        self.inputs = self._numbered("input")
        self.outputs, self.labels = self._numbered("output"), self._numbered("label")
        given = [*self.inputs, *self.masks]
        self.x = given if given[1:] else given[0]
        self._shapes = [x.shape[1:] for x in self.inputs] if name.startswith("images") else None

    def _numbered(self, stem):
        return [self.arrays[key] for key in sorted(self.arrays) if key.startswith(stem)]

    @property
    def configuration(self):
        return json.loads(unzipped(io.BytesIO(self.source))["configuration.json"])

    def load(self, **options):
        options = {"input_shapes": self._shapes, "masks": bool(self.masks), **options}
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", dl4j_import.ModelWarning)
            return dl4j_import.load(self.source, **options)

    def compiled_despite_faults(self):
        """With its losses and updaters, to compare the parts of a step that Java gets right."""
        with mock.patch.object(settings, "ode_faults", return_value=()):
            return self.load()
