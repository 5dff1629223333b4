"""Opens recording zips: a model that the real DL4J saved, with what it computed."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np

import dl4j_import
from dl4j_converters.files.checkpoint import read_checkpoint
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.types import is_sequence
from dl4j_import.verify.checks import check
from dl4j_import.verify.dl4j import Recording

TESTS = Path(__file__).parent
RECORDINGS = TESTS / "recordings"
FIXTURES = TESTS / "fixtures"
LATEST = "1.0.0-M2.1"


class Recorded:
    def __init__(self, path, release=None):
        self.path, self.release = Path(path), release
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.startswith("recording/")]
            self._files = {name.removeprefix("recording/"): archive.read(name) for name in names}
        self.manifest = json.loads(self._files.get("manifest.json", "{}"))
        self.inputs = list(self.arrays("input").values())
        self.masks = self._masks()
        # Where DL4J computes something else after loading, the reference is the saved network.
        self.changes_on_loading = bool(self.arrays("unsaved_output"))
        stem = "unsaved_output" if self.changes_on_loading else "output"
        self.outputs = list(self.arrays(stem).values())

    @classmethod
    def named(cls, name, release=LATEST):
        return cls(RECORDINGS / release / f"{name}.zip", release)

    def arrays(self, stem):
        numbers = (name.removeprefix(f"{stem}_").removesuffix(".npy") for name in self._files)
        indices = sorted(int(number) for number in numbers if number.isdigit())
        return {i: np.load(io.BytesIO(self._files[f"{stem}_{i}.npy"])) for i in indices}

    def _masks(self):
        """Where DL4J was given no mask for one sequence, all of its steps are present."""
        masks = self.arrays("mask")
        if masks and len(masks) < len(self.inputs):
            network = read_checkpoint(self.path).network
            types = infer_types(network, [x.shape[1:] for x in self.inputs]).known
            for index, name in enumerate(network.inputs):
                if is_sequence(types[name]):
                    shape = (len(self.inputs[index]), *types[name].spatial)
                    masks.setdefault(index, np.ones(shape))
        return dict(sorted(masks.items()))

    def load(self, **options):
        options.setdefault("input_shapes", self.needed_shapes())
        return dl4j_import.load(
            self.path, masks=bool(self.masks), dl4j_version=self.release, **options
        )

    def needed_shapes(self):
        report = dl4j_import.describe(self.path, dl4j_version=self.release)
        ranks = [None if port.shape is None else len(port.shape) + 1 for port in report.inputs]
        inferred = not report.problems and ranks == [x.ndim for x in self.inputs]
        return None if inferred else [x.shape[1:] for x in self.inputs]

    def feed(self):
        arrays = [*self.inputs, *self.masks.values()]
        return arrays[0] if len(arrays) == 1 else arrays

    def verify(self, tolerance=None):
        """Compare every layer and output."""
        checkpoint = read_checkpoint(self.path, dl4j_version=self.release)
        network = checkpoint.network
        names = self.manifest.get("activations", [])
        names = [network.order[int(name)] if network._sequential else name for name in names]
        activations = dict(zip(names, self.arrays("activation").values(), strict=True))
        recording = Recording(self.outputs, {} if self.changes_on_loading else activations, None)
        return check(checkpoint, self.inputs, self.masks, recording, tolerance)
