"""Noise that DL4J applies to a layer's input in training."""

from __future__ import annotations

from typing import Any

from dl4j_converters.network import node
from dl4j_converters.network.registry import in_package

dropout = in_package("org.deeplearning4j.nn.conf.dropout")


class KeptShare(node.Dropout):
    """`p` is the probability to keep a value; it is NaN where a schedule gives it."""

    p: float = 1.0
    p_schedule: Any = None


@dropout
class Dropout(KeptShare):
    pass


@dropout
class SpatialDropout(KeptShare):
    pass


@dropout
class AlphaDropout(KeptShare):
    pass


@dropout
class GaussianDropout(node.Dropout):
    rate: float = 0.0
    rate_schedule: Any = None


@dropout
class GaussianNoise(node.Dropout):
    stddev: float = 0.0
    stddev_schedule: Any = None
