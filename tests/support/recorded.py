"""Opens recording zips: a model that the real DL4J saved, with what it computed."""

import io
import json
import re
import zipfile
from pathlib import Path

import numpy as np

import dl4j_import
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.masks import with_mask_shapes
from dl4j_converters.options import Options
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.checks import check_recording
from dl4j_import.verifying.dl4j import Recording
from helpers import TOLERANCES

TESTS = Path(__file__).parent.parent
DATA = TESTS / "data"
RECORDINGS = DATA / "recordings"
FIXTURES = DATA / "fixtures"
LATEST = "1.0.0-M2.1"


class Recorded:
    compiles = False

    def __init__(self, path, release=None):
        self.path, self.release = Path(path), release
        with zipfile.ZipFile(path) as archive:
            names = [name for name in archive.namelist() if name.startswith("recording/")]
            self._files = {name.removeprefix("recording/"): archive.read(name) for name in names}
        self.manifest = json.loads(self._files.get("manifest.json", "{}"))
        self.inputs = list(self.arrays("input").values())
        self.masks = self.arrays("mask")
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

    def load(self, **options):
        network = read_dl4j(self.path).network
        masks = [network.inputs[index] for index in self.masks]
        options.setdefault("compile", self.compiles)
        options.setdefault("input_shapes", self.needed_shapes())
        options["input_shapes"] = with_mask_shapes(network, options["input_shapes"], self.masks)
        return dl4j_import.load(self.path, masks=masks, dl4j_version=self.release, **options)

    def needed_shapes(self):
        report = dl4j_import.describe(self.path, dl4j_version=self.release)
        ranks = [None if port.shape is None else len(port.shape) + 1 for port in report.inputs]
        inferred = not report.problems and ranks == [x.ndim for x in self.inputs]
        return None if inferred else [x.shape[1:] for x in self.inputs]

    def feed(self):
        arrays = [*self.inputs, *self.masks.values()]
        return arrays[0] if len(arrays) == 1 else arrays

    def run_in_steps(self, step):
        """Feed a Stepper the chunks that rnnTimeStep was given, and join its results."""
        report = dl4j_import.describe(self.path)
        cuts = np.cumsum(self.manifest["steps"])[:-1]
        pairs = zip(self.inputs, report.inputs, strict=True)
        chunks = [np.split(x, cuts, port.axes.index("time") + 1) for x, port in pairs]
        results = [step(*chunk) for chunk in zip(*chunks, strict=True)]
        by_output = zip(*results, strict=True) if report.outputs[1:] else [results]
        pairs = zip(by_output, report.outputs, strict=True)
        return [np.concatenate(parts, port.axes.index("time") + 1) for parts, port in pairs]

    def verify(self, tolerance=None, kernels="fast"):
        """Compare every layer and output."""
        checkpoint = read_dl4j(self.path, dl4j_version=self.release)
        network = checkpoint.network
        names = self.manifest.get("activations", [])
        names = [network.order[int(name)] if network.is_sequential else name for name in names]
        activations = dict(zip(names, self.arrays("activation").values(), strict=True))
        recording = Recording(self.outputs, {} if self.changes_on_loading else activations, None)
        options = Options(normalize=False, kernels=kernels)
        case = Case(checkpoint, self.inputs, self.masks, options)
        if tolerance is None:
            flat = checkpoint.parameters
            dtypes = [network.dtype if flat is None else flat.dtype.name]
            dtypes += [y.dtype.name for y in self.outputs]
            tolerance = max(TOLERANCES.get(dtype, 0) for dtype in dtypes)
        return check_recording(case, recording, tolerance)


# Recordings of faults in DL4J that are refused, not copied, with words from the message.
_ANY_RELEASE = {
    "batch_norm_rank3_equal_sizes": "NHWC sequences",
    "batch_unit_variance": "unitVariance",
    "batch_zero_mean": "zeroMean",
    "batch_zero_mean_and_unit_variance": "zeroMeanAndUnitVariance",
    "l2_normalize_dimension": "only over all axes",
    "mask_l2_normalize": "only over all axes",
    "image_mask_nhwc_pooled": "pools axes 2 and 3",
    "image_mask_nhwc_reduced": "as if its image were channels-first",
    "image_mask_padded": "cannot mask with that",
}
_UP_TO_RELEASE = {
    "deconv2d_same": ("beta5", "shifts most"),
    "deconv2d_same_dilated": ("beta5", "shifts most"),
    "mask_conv1d": ("beta", "does not shorten the mask"),
    "mask_conv1d_causal_even_stride": ("beta", "does not shorten the mask"),
    "mask_conv1d_padded_strided": ("beta", "does not shorten the mask"),
    "mask_conv1d_same_strided": ("beta", "does not shorten the mask"),
    "mask_pool1d_strided": ("beta", "does not shorten the mask"),
    "reshape": ("0.9.1", "reshapeOrder"),
    "reshape_any_batch": ("0.9.1", "reshapeOrder"),
    "space_to_batch": ("alpha", "scrambles"),
}
_MERGED_ON_TWO_AXES = ("1.0.0-beta7/merge_nhwc", "1.0.0-beta7/merge_nwc")


def refusal(path):
    if recording_id(path) in _MERGED_ON_TWO_AXES:
        return "mergeAxis"
    if path.stem.endswith("_after_output") and path.parent.name != "1.0.0-alpha":
        return "overwrites the output"
    last, words = _UP_TO_RELEASE.get(path.stem, (LATEST, _ANY_RELEASE.get(path.stem)))
    return words if release_index(path.parent.name) <= release_index(last) else None


def is_warned_about(path):
    """Old releases misread a column-major mask."""
    is_old = release_index(path.parent.name) <= release_index("beta3")
    return is_old and path.stem.startswith("mask_preprocessor_vertex")


def has_no_state(path):
    """In old releases, rnnTimeStep restarts a frozen layer at every call."""
    is_old = release_index(path.parent.name) <= release_index("beta3")
    return is_old and bool(re.match("steps_.*frozen", path.stem))


def all_recordings():
    return sorted(RECORDINGS.glob("*/*.zip"))


def matched_recordings():
    is_apart = (refusal, is_warned_about, has_no_state)
    return [path for path in all_recordings() if not any(each(path) for each in is_apart)]


def recording_id(path):
    return f"{path.parent.name}/{path.stem}"
