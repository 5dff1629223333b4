"""With no GPU: every operation that a converted model traces has a GPU kernel for its dtype."""

import functools
from dataclasses import replace

import keras
import pytest
import tensorflow as tf

import bigdl_recorded
from bigdl_recorded import COMPUTED
from dl4j_converters.building import build
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.network import registry
from dl4j_converters.network.node import kind_of
from dl4j_converters.network.traversal import walk_deep
from dl4j_converters.options import Options
from gpu_registry import without_gpu_kernel
from kernel_cases import exhaustive_but, vertices_of
from ode_recorded import NAMES, Solved
from recorded import LATEST, Recorded, matched_recordings, recording_id
from saved_files import LAYERS, SAVED

pytestmark = [
    pytest.mark.skipif(
        not tf.test.is_built_with_cuda(), reason="this TensorFlow was built without GPU kernels"
    ),
    pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning"),
]
_COMPUTING_KINDS = ("layer", "vertex", "preprocessor", "activation")
COVERING_ODES = ("anode", "spiral", "duplicate_scalar", "shape_match_merge", "time_layer")


def classes_in(vertices):
    nodes = (node for vertex in vertices for node in walk_deep(vertex))
    return {type(node) for node in nodes if kind_of(node) in _COMPUTING_KINDS}


@functools.cache
def covering_recordings():
    """A few recordings that between them hold every class that any recording does."""
    left, chosen = {path: classes_in(vertices_of(path)) for path in matched_recordings()}, []
    while left[best := max(left, key=lambda path: len(left[path]))]:
        chosen.append(best)
        left = {path: classes - left[best] for path, classes in left.items()}
    return chosen


def converted(path, dtype, kernels="fast"):
    recorded = Recorded(path, path.parent.name)
    checkpoint = read_dl4j(path, dl4j_version=recorded.release)
    checkpoint = replace(checkpoint, parameters=checkpoint.parameters.astype(dtype))
    masks = [checkpoint.network.inputs[index] for index in recorded.masks]
    return build(
        checkpoint, Options(input_shapes=recorded.needed_shapes(), masks=masks, kernels=kernels)
    )[0]


def test_no_supported_class_is_left_out():
    supported = {cls for _, cls in registry.registered() if registry.is_built_in(cls)}
    covered = set().union(*(classes_in(vertices_of(path)) for path in covering_recordings()))
    for name in COVERING_ODES:
        covered |= classes_in(read_dl4j(Solved(name).source).network.vertices.values())
    left = {cls.__name__ for cls in supported - covered if kind_of(cls) in _COMPUTING_KINDS}
    assert left == set()


@pytest.mark.parametrize("path", covering_recordings(), ids=recording_id)
def test_each_supported_class_in_float(path):
    assert without_gpu_kernel(converted(path, "float32")) == set()


@pytest.mark.parametrize("name", LAYERS)
def test_each_layer_of_this_package_as_it_was_saved(name):
    assert without_gpu_kernel(keras.saving.load_model(SAVED / f"{name}.keras")) == set()


@pytest.mark.exhaustive
@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize(
    "path",
    sorted(
        {
            *covering_recordings(),
            *(
                p
                for p in matched_recordings()
                if p.parent.name == LATEST and not p.stem.endswith(("_float", "_half"))
            ),
        }
    ),
    ids=recording_id,
)
def test_each_recording_in_each_dtype_with_its_gradient(path, dtype):
    assert without_gpu_kernel(converted(path, dtype), with_gradients=True) == set()


@pytest.mark.parametrize("name", exhaustive_but(NAMES, COVERING_ODES))
def test_each_neural_ode(name):
    assert without_gpu_kernel(Solved(name).load(compile=False)) == set()


@pytest.mark.exhaustive
@pytest.mark.parametrize("name", COMPUTED)
def test_each_bigdl_module(name):
    assert without_gpu_kernel(bigdl_recorded.case(name).load()) == set()


class Applies(keras.layers.Layer):
    def __init__(self, function, **kwargs):
        super().__init__(**kwargs)
        self.function = function

    def call(self, x):
        return tf.while_loop(lambda y: tf.reduce_sum(y) > 1, lambda y: [self.function(y)], [x])[0]


@pytest.mark.parametrize(
    ("dtype", "missing"), [("float32", set()), ("float16", {("LRN", "float16")})]
)
def test_a_missing_kernel_is_found_even_inside_a_loop(dtype, missing):
    x = keras.Input((2, 3, 4), dtype=dtype)
    assert without_gpu_kernel(keras.Model(x, Applies(tf.nn.lrn, dtype=dtype)(x))) == missing
