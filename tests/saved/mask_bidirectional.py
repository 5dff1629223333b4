"""A Keras model, written by dl4j-import. `load_model()` gives it with its weights.

Inputs, in this order:
    1. float64 [batch, features=3, time]. Scale it as in training: the model has no
       normalizer.
    2. float64 [batch, time]. The mask of input 1: 1 for data, 0 for padding.

Output:
    float64 [batch, features=2, time].
"""

import contextlib
import warnings
from pathlib import Path

import keras
from keras import layers

# isort: split
import dl4j_layers

WEIGHTS = Path(__file__).with_suffix(".by_name.weights.h5")


def build_model():
    """Build the network, with random weights."""
    input_1 = keras.Input((3, None), dtype="float64", name="input")
    input_2 = keras.Input((None,), dtype="float64", name="input_mask")
    x = layers.Permute((2, 1), dtype="float64", name="layer0--transpose")(input_1)
    bidirectional_1 = layers.Bidirectional(
        layers.LSTM(
            2,
            recurrent_initializer="glorot_uniform",
            return_sequences=True,
            zero_output_for_mask=True,
            dtype="float64",
            name="forward_layer0--way",
        ),
        backward_layer=layers.LSTM(
            2,
            recurrent_initializer="glorot_uniform",
            return_sequences=True,
            go_backwards=True,
            zero_output_for_mask=True,
            dtype="float64",
            name="layer0--way_2",
        ),
        dtype="float64",
        name="layer0",
    )(x)
    x = layers.Reshape((-1, 1), dtype="float64", name="input--mask")(input_2)
    x = layers.Concatenate(
        dtype="float64",
        name="layer1--with_mask",
    )([bidirectional_1, x])
    x = layers.RNN(
        dl4j_layers.SimpleRNNCell(
            units=2,
            masked=True,
            dtype="float64",
            name="layer1--cell",
        ),
        return_sequences=True,
        dtype="float64",
        name="layer1",
    )(x)
    outputs = layers.Permute((2, 1), dtype="float64", name="layer1--transpose")(x)
    model = keras.Model([input_1, input_2], outputs, name="mask_bidirectional")
    model.dtype_policy = "float64"
    return model


def load_model(path=WEIGHTS):
    """Build the network, and give each layer the weights that have its name.

    A layer that has none of its shapes there keeps its random start. A warning names
    such layers, and the weights that are left over.
    """
    model = build_model()
    with contextlib.redirect_stdout(None):  # Keras would print the file's name.
        stored = keras.saving.KerasFileEditor(str(path)).weights_dict
    missing = []
    for layer in model.layers:
        name = layer.name
        arrays = [array for _, array in sorted(stored.get(name, {}).items())]
        if [a.shape for a in arrays] == [tuple(w.shape) for w in layer.weights]:
            layer.set_weights(arrays)
            stored.pop(name, None)
        else:
            missing.append(name)
    if missing:
        warnings.warn(f"Weights are missing for {missing}", stacklevel=2)
    if stored:
        warnings.warn(f"Weights are left over for {list(stored)}", stacklevel=2)
    return model
