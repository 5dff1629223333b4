"""The models of keras.applications, with random weights, saved as zips and run in DL4J."""

import json

import keras
import numpy as np

import dl4j_import
from dl4j_import.checking.difference import relative_error
from recorded import TESTS

RESULTS = TESTS / "data" / "lifted_recordings" / "applications.json"
# Each family's smallest member, with about the smallest image that it takes.
SIZES = {
    "MobileNet": 32,
    "MobileNetV2": 32,
    "ResNet50": 32,
    "ResNet50V2": 32,
    "DenseNet121": 32,
    "InceptionV3": 75,
    "Xception": 71,
    "VGG16": 32,
    "MobileNetV3Small": 32,
    "EfficientNetB0": 32,
    "EfficientNetV2B0": 32,
    "ConvNeXtTiny": 32,
    "NASNetMobile": 32,
    "InceptionResNetV2": 75,
}
# Without larger depthwise kernels, the image fades away on its way through these.
_DEPTHWISE_GAINS = {"MobileNet": 1.4, "EfficientNetB0": 2.0}


def results():
    return json.loads(RESULTS.read_bytes()) if RESULTS.exists() else {}


def application(name):
    """It gives logits, since a softmax of random weights would hide all but the largest."""
    shape, random = (SIZES[name], SIZES[name] + 3, 3), np.random.default_rng(0)
    options = {"weights": None, "classes": 10, "classifier_activation": None}
    model = getattr(keras.applications, name)(input_shape=shape, **options)
    for layer in model._flatten_layers():
        if not isinstance(layer, keras.layers.Normalization):
            for variable in (*layer._trainable_variables, *layer._non_trainable_variables):
                if "float" in variable.dtype:
                    variable.assign(_drawn(layer, variable, random, _DEPTHWISE_GAINS.get(name, 1)))
    return model


def _drawn(layer, variable, random, gain):
    shape = tuple(variable.shape)
    if variable.name in ("moving_variance", "gamma"):
        return random.uniform(0.8, 1.2, shape)
    values = random.standard_normal(shape, "float32")
    if "kernel" not in variable.name:
        return values / 20
    if "depthwise" in variable.name or isinstance(layer, keras.layers.DepthwiseConv2D):
        return gain * values / np.sqrt(np.prod(shape[:2]), dtype="float32")
    return values * np.sqrt(2 / np.prod(shape[:-1]), dtype="float32")


def compared(name, folder):
    """The `Verification`, and how far another image moves the output."""
    model = application(name)
    takes_pixels = name.startswith(("EfficientNet", "MobileNetV3", "ConvNeXt"))
    images = np.random.default_rng(1).uniform(-1, 1, (2, *model.input_shape[1:])).astype("float32")
    images = (images + 1) * 127.5 if takes_pixels else images
    dl4j_import.save(model, folder / "model.zip", overwrite=True)
    result = dl4j_import.verify(
        model, exported=folder / "model.zip", dl4j="1.0.0-M2.1", inputs=images[:1]
    )
    return result, relative_error(*keras.ops.convert_to_numpy(model(images)))
