"""Small Keras models for `save` without `like`, and what their zips compute."""

import keras
import numpy as np
from keras import ops

import dl4j_import
from helpers import random


def randomized(model):
    for seed, weight in enumerate(model.weights):
        values = random(*weight.shape, seed=seed) / 2
        weight.assign(np.abs(values) + 0.5 if "variance" in weight.name else values)
    return model


def chain(shape, *steps):
    x = first = keras.Input(shape)
    for step in steps:
        x = step(x)
    return randomized(keras.Model(first, x))


def outputs(model, *inputs):
    results = keras.tree.flatten(model(list(inputs) if inputs[1:] else inputs[0]))
    return [ops.convert_to_numpy(y) for y in results]


def in_dl4j(path, *inputs):
    """What DL4J computes from the zip, by way of `load`, which the recordings hold to that."""
    shapes = [x.shape[1:] for x in inputs]
    return outputs(dl4j_import.load(path, input_shapes=shapes, compile=False), *inputs)
