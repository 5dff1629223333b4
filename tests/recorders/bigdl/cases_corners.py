"""Broadcasts of the first tensor, given weights, and settings that change shared memory."""

import tempfile

import numpy as np
from building import NEW, case, chain, fork, ids, positive, recurrent, tied, with_statistics
from engine import nn

SEQUENCE, IMAGE = (5, 4), (4, 2, 5)
TABLES = ("CAddTable", "CMulTable", "CSubTable", "CDivTable", "CAveTable")


def corner(name, make, *shapes, **options):
    case(name, make, *shapes, only=[NEW], **options)


def gated():
    means = nn.SpatialAveragePooling(1, 1, global_pooling=True)
    return chain(fork(means, nn.Identity()), nn.CMulTable(), nn.Select(4, -1))


def lstm(activation):
    return recurrent(nn.LSTM(4, 3, 0.0, activation, nn.Sigmoid()))


def tied_to_bounded():
    table = nn.LookupTable(7, 4)
    return fork(table, tied(table, nn.LookupTable(7, 4, 0.0, 0.5), "weight"))


def not_affine():
    given = {"init_weight": np.full(4, 2.0), "init_bias": np.ones(4)}
    return with_statistics(nn.BatchNormalization(4, affine=False, **given))


def given_kernel(shape, groups):
    given = {"init_weight": np.ones(shape), "init_bias": np.ones(8)}
    return nn.SpatialConvolution(4, 8, 3, 2, n_group=groups, **given)


def loaded_again(model):
    with tempfile.TemporaryDirectory() as folder:
        model.value.saveModule(f"{folder}/model", None, True)
        return nn.Model.loadModel(f"{folder}/model")


corner(
    "first_is_broadcast",
    lambda: fork(nn.CAddTable(True), *(getattr(nn, cls)() for cls in TABLES)),
    *((4, 1, 5), (1, 2, 5)),
    draw=positive,
)
corner("gate_before_image", gated, IMAGE)
corner("lstm_in_place", lambda: lstm(nn.ELU(0.5, True)), SEQUENCE, refused="in place")
corner("lstm_relu_in_place", lambda: lstm(nn.ReLU(True)), SEQUENCE)
corner("tied_to_bounded", tied_to_bounded, (5,), draw=ids(1, 7), refused="other settings")
corner("not_affine_with_weights", not_affine, (4,), refused="not affine")
corner(
    "given_kernels",
    lambda: fork(*map(given_kernel, ((8, 24), (8, 2, 2, 3), (8, 6)), (1, 2, 4))),
    IMAGE,
)
corner("bottle_saved_twice", lambda: loaded_again(nn.Bottle(nn.Linear(4, 2))), SEQUENCE)
