"""`swap_red_blue`, for networks that were trained on BGR images."""

import keras
import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import case
from dl4j_import import ShapeError
from dl4j_import.cli import main
from helpers import (
    activation,
    assert_matches,
    chain,
    dense,
    graph,
    layer,
    layer_vertex,
    model_zip,
    preprocessor,
    random,
    sgd,
    vector,
)
from runtimes import run_export, run_litert

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
# A bias, then the weights of blue, green and red.
PARAMETERS = np.float32([0.5, 2, 30, 400])


def convolution(**fields):
    return layer("ConvolutionLayer", nin=3, nout=1, kernelSize=[1, 1], stride=[1, 1], **fields)


def red(channels_last):
    image = np.zeros((2, 3, 3, 5), "float32")
    image[:, 0] = 1
    return image.transpose(0, 2, 3, 1) if channels_last else image


@pytest.mark.parametrize("data_format", ["source", "channels_last"])
@pytest.mark.parametrize("stored", ["NCHW", "NHWC"])
def test_a_red_image_meets_the_last_channels_weight(stored, data_format):
    source = model_zip(chain(convolution(cnn2dDataFormat=stored)), PARAMETERS)
    image = red(stored == "NHWC" or data_format == "channels_last")
    for swap, expected in (False, 2.5), (True, 400.5):
        model = dl4j_import.load(source, data_format=data_format, swap_red_blue=swap)
        assert np.unique(model(image)).tolist() == [expected]


def test_the_normalizer_sees_the_networks_own_order():
    statistics = vector(np.float32([1, 2, 3])) + vector(np.float32([2, 4, 8]))
    normalizer = b"\0\x0aNORMALIZER\0\0\0\1\0\x0bSTANDARDIZE\0" + statistics
    source = model_zip(chain(convolution()), PARAMETERS)
    model = dl4j_import.load(source, normalize=normalizer, swap_red_blue=True)
    expected = 0.5 + 2 * (0 - 1) / 2 + 30 * (0 - 2) / 4 + 400 * (1 - 3) / 8
    assert_matches(model(red(False)), np.full((2, 1, 3, 5), expected))


def test_a_flat_image_needs_its_shape():
    to_image = preprocessor("FeedForwardToCnn", inputHeight=3, inputWidth=5, numChannels=3)
    source = model_zip(chain(convolution(), preprocessors={"0": to_image}), PARAMETERS)
    with pytest.raises(ShapeError, match=r"'input', \[N, 45\].*--input-shape 3,HEIGHT,WIDTH"):
        dl4j_import.load(source, swap_red_blue=True)
    model = dl4j_import.load(source, input_shapes=(3, 3, 5), swap_red_blue=True)
    assert np.unique(model(red(False))).tolist() == [400.5]
    with pytest.raises(ShapeError, match="three channels"):
        dl4j_import.load(chain(dense(3, 2)), swap_red_blue=True)


def test_a_flat_image_beside_a_whole_one_is_not_passed_over():
    to_image = preprocessor("FeedForwardToCnn", inputHeight=3, inputWidth=5, numChannels=3)
    plain = layer_vertex(convolution())
    vertices = {"c": (plain, "a"), "d": (plain | {"preProcessor": to_image}, "b")}
    with pytest.raises(ShapeError, match="cannot be swapped in input 'b'"):
        dl4j_import.load(graph("ab", vertices, ["c", "d"]), swap_red_blue=True)


def test_a_bigdl_model_that_is_channels_last():
    recorded = case("batch_norm_nhwc")
    recorded.compare([recorded.load(swap_red_blue=True)(recorded.inputs[0][..., ::-1])])


def test_training_on_swapped_images_saves_the_same_network(tmp_path):
    loss = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMSE"}
    head = layer("CnnLossLayer", lossFn=loss, activationFn=activation("Identity"))
    source = model_zip(chain(convolution(iupdater=sgd(1e-3)), head), PARAMETERS)
    images, labels = random(2, 3, 4, 5), random(2, 1, 4, 5, seed=1)
    for swap in False, True:
        model = dl4j_import.load(source, swap_red_blue=swap)
        model.train_on_batch(images[:, ::-1] if swap else images, labels)
        dl4j_import.save(model, tmp_path / f"{swap}.zip", like=source)
    dl4j_import.export(model, tmp_path / "m.keras")
    dl4j_import.save(keras.saving.load_model(tmp_path / "m.keras"), tmp_path / "k.zip", like=source)
    plain, *swapped = (
        dl4j_import.read(tmp_path / f"{s}.zip").parameters for s in (False, True, "k")
    )
    assert np.abs(plain - PARAMETERS).min() > 1e-3
    assert_matches(swapped, [plain, plain])


@pytest.mark.parametrize("suffix", [".keras", ".onnx", ".tflite", ".h5", ""])
def test_the_flag_reaches_every_format(suffix, tmp_path):
    (source := tmp_path / "m.zip").write_bytes(model_zip(chain(convolution()), PARAMETERS))
    output = tmp_path / f"out{suffix}"
    assert main(["convert", str(source), "-o", str(output), "--swap-red-blue"]) == 0
    images = random(2, 3, 4, 5)
    if suffix in (".keras", ".h5"):
        result = keras.saving.load_model(output)(images)
    elif suffix == ".tflite":
        (result,) = run_litert(output, input=images).values()
    else:
        result = run_export(output, [images])
    r, g, b = np.split(images, 3, axis=1)
    assert_matches(result, 0.5 + 2 * b + 30 * g + 400 * r)


def test_dl4js_own_formats_refuse_the_flag(tmp_path, capsys):
    (source := tmp_path / "m.zip").write_bytes(model_zip(chain(convolution()), PARAMETERS))
    assert main(["convert", str(source), "-o", str(tmp_path / "o.zip"), "--swap-red-blue"]) == 1
    assert "--swap-red-blue applies only" in capsys.readouterr().err
