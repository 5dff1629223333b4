"""Keras models written as zips, and what the real DL4J computed with those zips."""

import hashlib
import json
import zipfile
import zlib
from dataclasses import dataclass
from functools import cache, partial

import keras
import numpy as np

from dl4j_converters.containers.entries import loose_file
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.lifting.driver import lift
from dl4j_converters.nd4j_arrays import read_array
from dl4j_converters.network.parameters import layout
from dl4j_import.checking.difference import relative_error
from dl4j_import.targets.dl4j_zip.lifted import write_unchecked
from lifted_cases import CASES, WORDS
from lifted_graphs import COUNT, random_graph
from lifted_training import STEPS, STEPS_BEFORE, TRAINING, labels_for
from recorded import TESTS

FOLDER = TESTS / "data" / "lifted_recordings"
NEWEST, BETA7 = "1.0.0-M2.1", "1.0.0-beta7"
OUTPUT_TOLERANCE, TRAINING_TOLERANCE = 1e-5, 1e-3
GRAPHS = {f"graph_{seed}": partial(random_graph, seed) for seed in range(COUNT)}
BUILDERS = CASES | GRAPHS | TRAINING
# The other cases take and give the Keras model's own arrays.
CHANNELS_FIRST = {*list(GRAPHS)[3::4], "sequential", "training_sequence_sparse"}
REFUSED_FOR_BETA7 = ("conv3d_dilated", "conv3d_same_dilated")
NAMES = {
    NEWEST: list(BUILDERS),
    BETA7: [n for n in (*CASES, *list(GRAPHS)[:40], *TRAINING) if n not in REFUSED_FOR_BETA7],
}
_BATCH, _OPEN_SIZES = 3, (9, 6)


def randomize(model, random):
    """No parameter is zero, and each layer roughly keeps the size of what passes through it."""
    for layer in model._flatten_layers():
        for variable in (*layer._trainable_variables, *layer._non_trainable_variables):
            if "float" not in variable.dtype:
                continue
            shape = tuple(variable.shape)
            if variable.name in ("moving_variance", "gamma"):
                values = random.uniform(0.5, 1.5, shape)
            elif "kernel" in variable.name:
                values = random.normal(size=shape) / np.sqrt(np.prod(shape[:-1]))
            else:
                values = random.normal(size=shape) / 2
            variable.assign(values.astype(variable.dtype))


def _draw(tensor, random):
    sizes = iter(_OPEN_SIZES)
    shape = [_BATCH, *(size or next(sizes) for size in tensor.shape[1:])]
    is_index = "int" in tensor.dtype
    values = random.integers(WORDS, size=shape) if is_index else random.normal(size=shape)
    return values.astype(tensor.dtype)


def _moved(arrays, orders):
    pairs = zip(arrays, orders, strict=True)
    return [np.transpose(x, [0, *(axis + 1 for axis in order)]) for x, order in pairs]


@dataclass(frozen=True)
class Fingerprint:
    """Arrays are projected, not hashed, since their last bits depend on the processor."""

    configuration: str
    projections: list[float]

    @classmethod
    def of(cls, path):
        with zipfile.ZipFile(path) as archive:
            digest = hashlib.sha256(archive.read("configuration.json")).hexdigest()[:16]
            entries = [archive.read(name) for name in archive.namelist() if name.endswith(".bin")]
        vectors = [stored_vector(data) for data in entries if data]
        return cls(digest, [_projection(each.astype(float)) for each in vectors])

    def matches(self, other):
        return (
            self.configuration == other.configuration
            and len(self.projections) == len(other.projections)
            and np.allclose(self.projections, other.projections, rtol=0, atol=1e-4)
        )


def stored_vector(data):
    with loose_file(data).stream() as stream:
        return read_array(stream).values.ravel()


def _projection(values):
    along = np.random.default_rng(0).normal(size=values.size)
    return round(float(values @ along / (np.linalg.norm(values) or 1)), 6)


class Case:
    """A model with seeded parameters and inputs. Its methods give arrays as Java has them."""

    def __init__(self, name):
        # Keras numbers its layers' names, and these are in the file.
        keras.backend.clear_session(free_memory=False)
        self.name, self.model = name, BUILDERS[name]()
        random = np.random.default_rng(zlib.crc32(name.encode()))
        randomize(self.model, random)
        self.arrays = [_draw(tensor, random) for tensor in self.model.inputs]
        self.labels = labels_for(self.model, random, _BATCH) if name in TRAINING else []
        self._train(STEPS_BEFORE if self.labels else 0)
        self.lifted = lift(self.model, channels_first=name in CHANNELS_FIRST)

    def write(self, path, release):
        """Returns the warnings."""
        return write_unchecked(self.model, self.lifted, path, release)

    def java_inputs(self):
        return _moved(self.arrays, self.lifted.input_orders)

    def java_labels(self):
        return _moved(self.labels, self.lifted.output_orders) if self.labels else []

    def outputs(self):
        results = keras.tree.flatten(self.model(_one_or_list(self.arrays), training=False))
        return _moved(map(keras.ops.convert_to_numpy, results), self.lifted.output_orders)

    def go_on_training(self):
        self._train(STEPS)

    def _train(self, steps):
        self.model.run_eagerly = bool(steps)
        for _ in range(steps):
            self.model.train_on_batch(_one_or_list(self.arrays), _one_or_list(self.labels))


def _one_or_list(arrays):
    return arrays if arrays[1:] else arrays[0]


def output_error(actual, expected):
    return max(relative_error(a, b) for a, b in zip(actual, expected, strict=True))


def training_error(in_java, before_path, after_path):
    """The largest difference from Keras's parameters, divided by how far Keras moved them."""
    before, after = read_dl4j(before_path), read_dl4j(after_path)
    vectors = (in_java, before.parameters, after.parameters)
    # Some parameters, such as a bias before a batch norm, move only by rounding.
    least = 1e-2 * np.abs(after.parameters - before.parameters).max()
    errors = []
    for slot in layout(after.network):
        java, start, end = map(slot.view, vectors)
        errors.append(np.abs(java - end).max() / max(np.abs(end - start).max(), least))
    return float(np.max(errors))


@dataclass(frozen=True)
class Recording:
    """`arrays` are the outputs or, for a training case, the parameters after DL4J's steps."""

    fingerprint: Fingerprint
    arrays: list


@cache
def recordings(release):
    if not (path := FOLDER / f"{release}.npz").exists():
        return {}
    with np.load(path) as stored:
        index, values = json.loads(stored["index"].tobytes()), stored["values"]
    found, start = {}, 0
    for name, (digest, projections, shapes) in index.items():
        arrays = []
        for shape in shapes:
            arrays.append(values[start : (start := start + int(np.prod(shape)))].reshape(shape))
        found[name] = Recording(Fingerprint(digest, projections), arrays)
    return found


def store_recordings(release, found):
    index = {
        name: [
            it.fingerprint.configuration,
            it.fingerprint.projections,
            [*map(np.shape, it.arrays)],
        ]
        for name, it in found.items()
    }
    values = np.concatenate(
        [x.ravel() for it in found.values() for x in it.arrays], dtype="float32"
    )
    FOLDER.mkdir(exist_ok=True)
    text = np.frombuffer(json.dumps(index).encode(), np.uint8)
    np.savez_compressed(FOLDER / f"{release}.npz", index=text, values=values)
