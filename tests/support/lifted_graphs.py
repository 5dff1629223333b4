"""Seeded random Keras graphs, with branches, merges, and changes of rank."""

import math
import random

import keras
from keras import layers as L  # noqa: N812

from lifted_cases import WORDS

COUNT = 200
_ACTIVATIONS = (None, "relu", "tanh", "sigmoid", "elu", "softsign", "silu", "hard_sigmoid")
_MOST_VALUES = 600


def random_graph(seed):
    dice = random.Random(seed)
    inputs = [_input(dice) for _ in range(dice.choice((1, 1, 2)))]
    ends = []
    for x in inputs:
        if x.dtype == "int32":
            x = L.Embedding(WORDS, dice.randint(2, 5))(x)
        for _ in range(dice.randint(2, 5)):
            x = _step(dice, x)
        ends.append(x)
    if ends[1:] and dice.random() < 0.7:
        ends = [L.Dense(3)(L.Concatenate()([_to_vector(dice, x) for x in ends]))]
    elif dice.random() < 0.3:
        ends.append(L.Dense(3, "softmax")(_to_vector(dice, ends[0])))
    return keras.Model(inputs if inputs[1:] else inputs[0], ends if ends[1:] else ends[0])


def _input(dice):
    rank = dice.choice((0, 1, 1, 2, 2, 2, 3, "words"))
    if rank == "words":
        return keras.Input((dice.randint(4, 8),), dtype="int32")
    sizes = dice.sample(range(4, 7 if rank == 3 else 10), rank)
    return keras.Input((*sizes, dice.randint(2, 3)))


def _step(dice, x):
    rank = len(x.shape) - 2
    moves = [_pointwise, _pointwise, _branches, _reshaped]
    moves += [_convolution, _convolution, _pooling, _resized] if rank else []
    moves += [_recurrent, _recurrent] if rank == 1 else []
    is_large = math.prod(x.shape[1:]) > _MOST_VALUES
    return (_pooling if is_large and rank else dice.choice(moves))(dice, x)


def _of_rank(pattern, x):
    return getattr(L, pattern.format(len(x.shape) - 2))


def _kernel(dice, x):
    return tuple(dice.randint(1, min(size, 3)) for size in x.shape[1:-1])


def _pointwise(dice, x):
    makers = (
        lambda: L.Dense(dice.randint(2, 5), dice.choice(_ACTIVATIONS), dice.random() < 0.8),
        lambda: L.BatchNormalization(scale=dice.random() < 0.8),
        lambda: L.Activation(dice.choice(_ACTIVATIONS)),
        lambda: L.LeakyReLU(dice.uniform(0.1, 0.5)),
        lambda: L.Rescaling(dice.uniform(0.5, 2), dice.uniform(-1, 1)),
        lambda: L.Dropout(0.25),
        L.PReLU,
        L.Softmax,
    )
    return dice.choice(makers)()(x)


def _convolution(dice, x):
    rank = len(x.shape) - 2
    kinds = ["Conv{}D", "Conv{}D", "Conv{}DTranspose"]
    kind = dice.choice(kinds + (["DepthwiseConv{}D", "SeparableConv{}D"] if rank < 3 else []))
    is_causal = kind == "Conv{}D" and rank == 1
    options = {
        "kernel_size": _kernel(dice, x),
        "strides": dice.choice((1, 1, 2)),
        "padding": dice.choice(("valid", "same", "causal")[: 2 + is_causal]),
        "activation": dice.choice(_ACTIVATIONS),
        "use_bias": dice.random() < 0.8,
    }
    if not kind.startswith("Depthwise"):
        options["filters"] = dice.randint(2, 5)
    if not kind.startswith("Conv"):
        options["depth_multiplier"] = dice.randint(1, 2)
    return _of_rank(kind, x)(**options)(x)


def _pooling(dice, x):
    kind = _of_rank(dice.choice(("MaxPooling{}D", "AveragePooling{}D")), x)
    return kind(_kernel(dice, x), dice.randint(1, 2), dice.choice(("valid", "same")))(x)


def _resized(dice, x):
    sizes = x.shape[1:-1]
    kind = dice.choice(("ZeroPadding{}D", "Cropping{}D", "UpSampling{}D"))
    if kind == "UpSampling{}D":
        amounts = [dice.randint(1, 2) for _ in sizes]
    else:
        amounts = [(dice.randint(0, n > 2), dice.randint(0, n > 1)) for n in sizes]
    return _of_rank(kind, x)(tuple(amounts) if sizes[1:] else amounts[0])(x)


def _recurrent(dice, x):
    kind, is_whole = dice.choice((L.LSTM, L.SimpleRNN)), dice.random() < 0.7
    if dice.random() < 0.4:
        mode = dice.choice(("concat", "sum", "mul", "ave"))
        return L.Bidirectional(kind(dice.randint(2, 4), return_sequences=is_whole), mode)(x)
    return kind(dice.randint(2, 5), return_sequences=is_whole, go_backwards=dice.random() < 0.2)(x)


def _branches(dice, x):
    other = _pointwise(dice, x)
    if dice.random() < 0.4:
        return L.Concatenate()(dice.sample([x, other], 2))
    other = L.Dense(x.shape[-1], "tanh")(other)
    if dice.random() < 0.2:
        return L.Concatenate(dice.randrange(1, len(x.shape)))([x, other])
    kind = dice.choice((L.Add, L.Subtract, L.Multiply, L.Average, L.Maximum))
    return kind()(dice.sample([x, other], 2))


def _reshaped(dice, x):
    shape = x.shape[1:]
    if len(shape) == 1:
        if dice.random() < 0.5:
            return L.RepeatVector(dice.randint(3, 5))(x)
        return L.Reshape(dice.choice(((4, 3, 2), (6, 4))))(L.Dense(24)(x))
    move = dice.randrange(3)
    if move == 0:
        return L.Permute(dice.sample(range(1, len(x.shape)), len(shape)))(x)
    return L.Reshape((-1, shape[-1]))(x) if move == 1 else _to_vector(dice, x)


def _to_vector(dice, x):
    if len(x.shape) == 2 or dice.random() < 0.4:
        return L.Flatten()(x)
    return _of_rank(dice.choice(("GlobalMaxPooling{}D", "GlobalAveragePooling{}D")), x)()(x)
