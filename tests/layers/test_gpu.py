"""What only a GPU can show, on any backend. There, the other tests run on it too."""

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
def test_tf32_does_not_move_a_result(name):
    """In a fresh process, where TF32 starts as the backend has it."""
    code = """
        import sys
        import dl4j_import
        from dl4j_import.checking.difference import relative_error
        from kernel_cases import wide_model

        def predict(dtype):
            source, x = wide_model(sys.argv[1], dtype)
            model = dl4j_import.load(source, input_shapes=x.shape[1:], compile=False)
            return model.predict_on_batch(x)

        print(relative_error(predict("float32"), predict("float64")))
    """
    assert float(python(code, name, cwd=TESTS / "support").splitlines()[-1]) <= 1e-5
