"""Early releases did not record an image's size, though a later flatten bounds it."""

import json
from unittest.mock import Mock

import keras
import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

import dl4j_import
from dl4j_import import GraphBuilder, node
from dl4j_import.checking.examples import probe
from dl4j_import.checking.runners import KerasRunner
from dl4j_import.cli import main
from dl4j_import.models.signature import signature_of


def network(stride=1, flat=False):
    """A 3 x 3 convolution and 2 x 2 pooling, down to 4 x 6."""
    builder = GraphBuilder(seed=1, activation="tanh").add_inputs("image")
    if flat:
        builder.set_input_type("image", (3, 10, 14), flat=True)
    window = {"kernel_size": [3, 3], "stride": [stride] * 2, "convolution_mode": "Strict"}
    builder.append_layer("conv", node("ConvolutionLayer", n_in=3, n_out=2, **window))
    pool = node("SubsamplingLayer", kernel_size=[2, 2], stride=[2, 2])
    builder.append_layer("pool", pool)
    builder.append_layer("out", node("OutputLayer", n_in=48, n_out=2, activation="softmax"))
    flatten = node("CnnToFeedForwardPreProcessor", input_height=4, input_width=6, num_channels=2)
    builder.set_preprocessor("out", flatten)
    return builder.set_outputs("out").build()


@pytest.mark.parametrize(
    ("stride", "sizes", "words"),
    [
        (1, {"height": [10, 11], "width": [14, 15]}, "height 10 to 11 and width 14 to 15"),
        (2, {"height": [17, 19], "width": [25, 27]}, "height 17 or 19 and width 25 or 27"),
    ],
)
def test_inspect_prints_the_sizes_that_fit(stride, sizes, words, tmp_path, capsys):
    dl4j_import.write(network(stride), path := tmp_path / "network.json")
    assert main(["inspect", str(path)]) == 0
    assert f"; fits {words}\n" in capsys.readouterr().out
    assert main(["inspect", str(path), "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["inputs"][0]["fitting_sizes"] == sizes


def test_a_flat_input_tells_its_image():
    (port,) = dl4j_import.describe(network(flat=True)).inputs
    assert (port.shape, port.image_shape, port.fitting_sizes) == ((420,), (3, 10, 14), None)


@pytest.mark.long
@pytest.mark.filterwarnings("ignore:there are no parameters")
def test_a_litert_file_runs_as_written(tmp_path):
    model = dl4j_import.load(network())
    dl4j_import.export(model, tmp_path / "model.tflite")
    interpreter = Interpreter(str(tmp_path / "model.tflite"))
    interpreter.allocate_tensors()
    (port,), (output,) = interpreter.get_input_details(), interpreter.get_output_details()
    assert port["shape"].tolist() == [1, 3, 10, 14]
    assert port["shape_signature"].tolist() == [-1, 3, -1, -1]
    image = np.random.default_rng(0).random(port["shape"], np.float32)
    interpreter.set_tensor(port["index"], image)
    interpreter.invoke()
    np.testing.assert_allclose(interpreter.get_tensor(output["index"]), model(image), atol=1e-5)


def test_the_check_runs_no_size_that_keras_would_refuse():
    """A model with a new head has no DL4J network whose shape rules could tell a size."""
    image = keras.Input((None, None, 3))
    model = keras.Model(image, keras.layers.Conv2D(2, 20)(image))
    run = Mock(wraps=KerasRunner(model).run)
    (found,), _ = probe(Mock(model=model, signature=signature_of(model), run=run), 2, 7)
    assert found.shape == (2, 20, 20, 3)
    assert run.call_count <= 3
