"""Both paths in BigDL models and inside neural ODEs. Runs on any backend."""

import keras
import pytest

import bigdl_recorded
import dl4j_import
from backends import BACKEND, assert_paths_agree, on_tensorflow
from bigdl_recorded import COMPUTED
from dl4j_import.checking.runners import KerasRunner
from dl4j_import.testing import assert_fast_kernels_absent, assert_fast_kernels_present
from helpers import assert_matches
from kernel_cases import exhaustive_but
from ode_recorded import NAMES, Solved

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
QUICK = ("inner_pooling", "average_ceil", "convolution_groups")


def assert_traced_as_reported(fast, reference, report):
    if BACKEND != "tensorflow":
        return
    assert_fast_kernels_absent(reference)
    asked = ("convolution", "pooling", "LSTM")
    uses = [(row, use) for row in report.layers for use in row.kernels if use.kind in asked]
    lacking = {row.keras_name for row, use in uses if not use.accelerated}
    allowed = [
        each.name for each in fast.layers if lacking & {each.name, each.name.rpartition("--")[0]}
    ]
    assert_fast_kernels_present(fast, allow=allowed)
    # A module with tied weights is an Identity after its twin's layer.
    for name in lacking - {x.name for x in fast.layers if isinstance(x, keras.layers.Identity)}:
        with pytest.raises(AssertionError):
            assert_fast_kernels_present(fast, allow=[n for n in allowed if not n.startswith(name)])


@pytest.mark.parametrize("name", exhaustive_but(COMPUTED, QUICK))
def test_bigdl(name):
    case = bigdl_recorded.case(name)
    report, fast = case.describe(), case.load()
    case.compare(KerasRunner(fast, "eager").run(case.inputs))
    if any(row.kernels for row in report.layers):
        reference = case.load(kernels="reference")
        case.compare(KerasRunner(reference, "eager").run(case.inputs))
        assert_traced_as_reported(fast, reference, report)
        assert_paths_agree(fast, reference, case.inputs)


WITH_KERNELS = [
    name
    for name in NAMES
    if any(row.kernels for row in dl4j_import.describe(Solved(name).source).layers)
]


@pytest.mark.parametrize("name", exhaustive_but(WITH_KERNELS, QUICK))
def test_neural_ode(name):
    if BACKEND == "torch" and name.startswith("cifar10"):
        pytest.skip("its layers' names hold dots, which PyTorch refuses")
    case = Solved(name)
    fast, reference = (case.load(kernels=each, compile=False) for each in ("fast", "reference"))
    assert_traced_as_reported(fast, reference, dl4j_import.describe(case.source))
    if "noise" not in case.arrays:
        assert_matches(reference(case.x, training=False), case.outputs)
    options = {"inputs": case.inputs, "masks": case.masks or False, "compare_kernels": True}
    result = dl4j_import.verify(case.source, **options)
    assert result.ok, result


@on_tensorflow
@pytest.mark.parametrize(
    "name", exhaustive_but(["inner_convolutions", "inner_pooling", "mnist"], ())
)
def test_the_adjoint_gives_the_same_gradient_on_both_paths(name):
    import tensorflow as tf

    case, gradients = Solved(name), []
    for kernels in ("fast", "reference"):
        model = case.load(kernels=kernels, compile=False)
        with tf.GradientTape() as tape:
            total = keras.ops.sum(keras.ops.sin(model(case.x, training=True)))
        parts = tape.gradient(total, model.trainable_weights)
        gradients.append(tf.concat([tf.reshape(each, [-1]) for each in parts], 0))
    assert_matches(*gradients)


def test_a_model_that_samples_draws_the_same_on_both_paths():
    case = Solved("spiral")
    assert dl4j_import.verify(case.source, inputs=case.inputs, compare_kernels=True)
