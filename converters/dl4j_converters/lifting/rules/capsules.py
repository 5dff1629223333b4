"""Capsule networks."""

from __future__ import annotations

from typing import Any

import numpy as np

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held, known


def squashed(lift: Lift, x: Held) -> Held:
    """DL4J squashes only in PrimaryCapsules, whose convolution is made to change nothing."""
    count, size = known(x.shape)
    made = node(
        "PrimaryCapsules",
        input_channels=size,
        channels=1,
        capsules=count,
        capsule_dimensions=size,
        kernel_size=1,
    )
    image = layout.resized(lift, layout.as_keras(lift, x), (size, count, 1))
    return lift.add_constant(made, image, {"weight": np.eye(size)}, "squash")


@rule(dl4j_layers.Capsules)
def lift_capsules(layer: Any, lift: Lift, x: Held) -> Held:
    if not layer.routings:
        raise UnsupportedError("from 1.0.0-beta7 on, DL4J has no capsules without routing")
    count, size = known(x.shape)
    made = node(
        "CapsuleLayer",
        input_capsules=count,
        input_capsule_dimensions=size,
        capsules=layer.capsules,
        capsule_dimensions=layer.dimensions,
        routings=layer.routings,
        has_bias=layer.use_bias,
    )
    weights = {"weight": layer.kernel, **({"bias": layer.bias} if layer.use_bias else {})}
    return lift.add(made, layout.as_keras(lift, x), weights=weights)
