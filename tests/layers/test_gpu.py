"""What only a GPU can show, on any backend. There, the other tests run on it too."""

import json

import keras
import pytest

import dl4j_import
from backends import BACKEND, has_gpu
from helpers import assert_matches, python
from kernel_cases import WIDE, wide_model
from recorded import TESTS

pytestmark = [
    pytest.mark.skipif(not has_gpu(), reason=f"{BACKEND} finds no GPU"),
    pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning"),
]


def load(name, dtype="float32", **options):
    source, x = wide_model(name, dtype)
    model = dl4j_import.load(source, input_shapes=x.shape[1:], compile=False, **options)
    return model, x.astype(dtype)


@pytest.mark.parametrize("dtype", ["float16", "float32", "float64"])
@pytest.mark.parametrize("name", WIDE)
def test_verify_finds_that_the_kernels_agree(name, dtype):
    source, x = wide_model(name, dtype)
    result = dl4j_import.verify(source, inputs=x, compare_kernels=True)
    print(f"{name} in {dtype}: {result.largest_error:.1e}")
    assert result.layers
    assert result.ok, result


@pytest.mark.parametrize("name", WIDE)
def test_the_gpu_agrees_with_the_cpu(name):
    model, x = load(name)
    with keras.device("cpu"):
        expected = keras.ops.convert_to_numpy(load(name, kernels="reference")[0](x))
    assert_matches(model.predict_on_batch(x), expected)


def uses_cudnn_lstm(model, x):
    if BACKEND == "jax":
        import jax

        return "rnn_fwd" in str(jax.make_jaxpr(model)(x))
    if BACKEND == "torch":
        import torch

        with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
            model(x)
        return any("cudnn_rnn" in event.key for event in profile.key_averages())
    import tensorflow as tf

    return "CudnnRNN" in str(tf.function(model).get_concrete_function(x).graph.as_graph_def())


def test_only_the_fast_path_takes_cudnns_lstm():
    # On JAX it gives wrong outputs, so it is never taken there.
    assert uses_cudnn_lstm(*load("sequence")) == (BACKEND != "jax")
    assert not uses_cudnn_lstm(*load("sequence", kernels="reference"))


@pytest.mark.parametrize("name", WIDE)
def test_tf32_never_moves_a_result_in_silence(name):
    """In a fresh process, since these tests run with TF32 off."""
    code = """
        import json, sys, warnings
        import dl4j_import
        from dl4j_converters.lowering.precision import tf32_switch
        from dl4j_import.difference import relative_error
        from kernel_cases import wide_model

        source, x = wide_model(sys.argv[1])
        def predict(source):
            with warnings.catch_warnings(record=True) as caught:
                warnings.simplefilter("always")
                model = dl4j_import.load(source, input_shapes=x.shape[1:], compile=False)
            return model.predict_on_batch(x), any("TF32" in str(w.message) for w in caught)

        exact, _ = predict(wide_model(sys.argv[1], "float64")[0])
        usual, warned = predict(source)
        result = dl4j_import.verify(source, inputs=x, expected=exact)
        exec(f"import {sys.argv[2]}; {tf32_switch()}")
        careful, still_warned = predict(source)
        print(json.dumps({
            "error": relative_error(usual, exact), "warned": warned,
            "verified": result.ok, "notes": result.notes,
            "error without": relative_error(careful, exact), "still warned": still_warned,
        }))
    """
    module = "tensorflow as tf" if BACKEND == "tensorflow" else BACKEND
    seen = json.loads(python(code, name, module, cwd=TESTS / "support").splitlines()[-1])
    print(name, seen)
    assert seen["warned"] or seen["error"] <= 1e-5
    assert seen["verified"]
    assert any("TF32" in note for note in seen["notes"]) == seen["warned"]
    assert seen["error without"] <= 1e-5
    assert not seen["still warned"]
