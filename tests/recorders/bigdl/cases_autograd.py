"""Arithmetic on Analytics Zoo's Variables, and the transformers that are written in it."""

import engine
import numpy as np
from building import NEW, ZOO, case, filled, fork, ids, positive
from cases_zoo_layers import LATE, SEQUENCE, graph_case
from engine import nn


def autograd_case(name, make, *shapes, **options):
    graph_case(name, lambda k, *xs: make(engine.zoo_api("autograd"), k, *xs), *shapes, **options)


def constant(a, *shape):
    return a.Constant(np.random.RandomState(1).uniform(0.5, 2, shape))


autograd_case(
    "operators",
    lambda a, k, x, y: [
        *(x + y, x - y, x * y, x / y, -x, x + 1.5, 1.5 - x, x * 0.3, x / 4.0, 2.0 / x, x * x + x),
        *(x.slice(1, 1, 3), x.index_select(2, -1), x.slice(2, 0, 1).squeeze(2)),
    ],
    SEQUENCE,
    SEQUENCE,
    draw=positive,
)
autograd_case(
    "autograd_functions",
    lambda a, k, x, y: [
        *(a.abs(x), a.sum(x, 1), a.sum(x, 2, True), a.mean(x, 2), a.mean(x, 1, True), a.neg(x)),
        *(a.clip(x, -0.5, 1.0), a.square(x), a.sqrt(a.abs(x)), a.exp(x), a.log(a.abs(x) + 0.1)),
        *(a.maximum(x, y), a.maximum(x, 0.2), a.pow(x, 3.0), a.softsign(x), a.softplus(x)),
        *(a.stack([x, y], 2), a.expand_dims(x, 3), a.contiguous(x), a.l2_normalize(x, 1)),
    ],
    SEQUENCE,
    SEQUENCE,
)
autograd_case("erf_repeated", lambda a, k, x: a.erf(k.RepeatVector(3)(x)), (4,), only=(ZOO,))
autograd_case(
    "refused_erf",
    lambda a, k, x: a.erf(k.RepeatVector(3)(x)),
    (4,),
    refused="misreads",
    only=(NEW,),
)
autograd_case("erf", lambda a, k, x: a.erf(x), SEQUENCE, only=LATE)
autograd_case(
    "broadcasts",
    lambda a, k, x, column, row: [x + column, row * x, x / (a.abs(row) + 0.5), column - x],
    *(SEQUENCE, (5, 1), (1, 4)),
    only=LATE,
)
autograd_case(
    "products",
    lambda a, k, x, y, z: [
        *(a.mm(x, y), a.mm(x, z, [2, 2]), a.mm(y, y, [1, 1]), a.batch_dot(y, z, [1, 2], True)),
        a.batch_dot(x.index_select(1, 0), z.index_select(1, 1), [1, 1], True),
    ],
    *(SEQUENCE, (4, 3), (2, 4)),
)
autograd_case(
    "products_of_heads",
    lambda a, k, x, y: [a.mm(x, y, [3, 3]), a.mm(x, k.Permute((1, 3, 2))(y))],
    *((2, 3, 4), (2, 5, 4)),
    only=LATE,
)


def with_parameters(a, k, x, vector):
    shared = a.Parameter((1, 4))
    return [
        *(x * shared + a.Parameter((5, 4)), shared + vector, a.Parameter((4,)) * vector),
        *(vector - a.exp(shared * 0.5), vector / constant(a, 1, 4), constant(a, 1, 5, 1) * x),
        *(
            a.mm(vector, a.Parameter((4, 3))),
            a.mm(vector, a.Parameter((2, 4), trainable=False), [1, 1]),
        ),
        a.mm(x.slice(1, 0, 4), a.Parameter((4, 4))),
    ]


autograd_case("parameters", with_parameters, SEQUENCE, (4,), only=LATE)
autograd_case(
    "double",
    lambda a, k, x: [
        *(a.erf(x), x * a.Parameter((5, 4)) + 0.3, a.mm(x, x, [2, 2]), k.Max(1)(x), k.LSTM(3)(x)),
        k.TimeDistributed(k.Dense(3, activation="softmax"))(x),
    ],
    SEQUENCE,
    dtype="double",
    only=(ZOO,),
)
autograd_case(
    "parameters_used", lambda a, k, x: x * a.Parameter((5, 4)), SEQUENCE, used=True, only=LATE
)
autograd_case(
    "refused_emptied",
    lambda a, k, x: x * constant(a, 1, 4),
    (4,),
    used=True,
    refused="empties",
    only=LATE,
)
autograd_case(
    "lambda",
    lambda a, k, x, y: [
        a.Lambda(lambda u, v: a.sum(u * v + 1.0, 1))([x, y]),
        k.Dense(2)(a.Lambda(lambda u: k.Dense(3)(a.square(u)) * 2.0)(x)),
    ],
    SEQUENCE,
    SEQUENCE,
)


def lambda_in_sequential():
    layers, models = engine.keras_style()
    step = engine.zoo_api("autograd").Lambda(lambda x: x * x - x)
    return filled(models.Sequential(), layers.Dense(3, input_shape=(4,)), step, layers.Dense(2))


case("zoo_lambda_sequential", lambda_in_sequential, (4,), only=LATE)


def tokens(random, shape):
    """Ids for words, kinds and positions alike, or else the attention's mask."""
    return ids(0, 1)(random, shape) | (np.arange(shape[-1]) == 0 if len(shape) == 4 else 0)


SIZES = {"vocab": 7, "seq_len": 5, "n_block": 2, "n_head": 2, "hidden_size": 6}
BERT_INPUTS = ((5,), (5,), (5,), (1, 1, 5))
graph_case(
    "transformer",
    lambda k, *xs: k.TransformerLayer.init(**SIZES)(list(xs)),
    *((5,), (5,)),
    draw=ids(0, 6),
    only=LATE,
)
graph_case(
    "bert",
    lambda k, *xs: k.BERT.init(
        **{**SIZES, "n_block": 1}, intermediate_size=4, output_all_block=False
    )(list(xs)),
    *BERT_INPUTS,
    draw=tokens,
    only=LATE,
)


def scala_bert(k, *xs):
    sizes = (7, 6, 1, 2, 5, 4, 0.1, 0.1, 0.02, True, 5)
    return engine.zoo_layer("BERT$.MODULE$.apply", *sizes)(list(xs))


def scala_transformer(k, *xs):
    sizes = (7, 5, 1, 0.1, 0.1, 2, 6, 0.1, 0.02, False, False)
    return engine.zoo_layer("TransformerLayer$.MODULE$.apply", *sizes)(list(xs))


graph_case("bert_scala", scala_bert, *BERT_INPUTS, draw=tokens, only=LATE)
graph_case("transformer_scala", scala_transformer, (5,), (5,), draw=ids(0, 4), only=LATE)

for name, words, make in (
    ("batch_sum", "dimension 1", lambda a, k, x: a.sum(x, 0, True)),
    ("rows", "different numbers of rows", lambda a, k, x: x + a.Parameter((3, 4))),
    ("gram", "along the batch", lambda a, k, x: a.mm(x, x, [1, 1])),
    ("constant_output", "is a parameter or a constant", lambda a, k, x: [-x, -constant(a, 1, 4)]),
    (
        "norm_in_lambda",
        "inside a Lambda",
        lambda a, k, x: a.Lambda(lambda u: k.BatchNormalization()(u))(x),
    ),
):
    autograd_case(f"refused_{name}", make, (4,), refused=words, only=LATE)

case(
    "matrix_product",
    lambda: fork(nn.MM(False, True), nn.MM(True, False)),
    (3, 4),
    (3, 4),
    only=(NEW,),
)
