"""Layers that act only in training."""

from __future__ import annotations

from typing import Any

import keras

from dl4j_converters.authoring.factory import node
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held

_L = keras.layers
# RandomCrop is not among them: it also crops at inference.
_AUGMENTATIONS = [
    getattr(_L, name) for name in dir(_L) if name.startswith("Random") and name != "RandomCrop"
]


def _noise(lift: Lift, x: Held, amount: float, kind: str, **options: float) -> Held:
    if not amount or lift.never_trains:
        return x
    return lift.add(node("DropoutLayer", dropout=node(kind, **options)), x)


@rule(_L.Dropout, _L.AlphaDropout, _L.SpatialDropout1D, _L.SpatialDropout2D, _L.SpatialDropout3D)
def lift_dropout(layer: Any, lift: Lift, x: Held) -> Held:
    """DL4J's p is the chance to keep a value, and Keras's rate the chance to drop it."""
    if lift.never_trains or not layer.rate:
        return x
    kind = "AlphaDropout" if isinstance(layer, _L.AlphaDropout) else "Dropout"
    sizes = (None, *x.shape)
    # A shorter noise_shape is broadcast over the axes before it.
    noise = sizes if layer.noise_shape is None else (1,) * len(sizes) + tuple(layer.noise_shape)
    pairs = zip(noise[::-1], sizes[::-1], strict=False)
    shared = [x.rank - 1 - back for back, (size, own) in enumerate(pairs) if size == 1 != own]
    own = [axis for axis in range(x.rank) if axis not in shared]
    if shared and kind == "Dropout" and len(own) == 1 and -1 not in shared:
        kind, x = "SpatialDropout", layout.channels_first(lift, x, own[0])
    elif shared:
        lift.trains_otherwise("DL4J has no dropout with this noise_shape")
        return x
    return _noise(lift, x, layer.rate, kind, p=1 - layer.rate)


@rule(_L.GaussianDropout)
def lift_gaussian_dropout(layer: Any, lift: Lift, x: Held) -> Held:
    return _noise(lift, x, layer.rate, "GaussianDropout", rate=layer.rate)


@rule(_L.GaussianNoise)
def lift_gaussian_noise(layer: Any, lift: Lift, x: Held) -> Held:
    return _noise(lift, x, layer.stddev, "GaussianNoise", stddev=layer.stddev)


@rule(_L.ActivityRegularization, *_AUGMENTATIONS)
def lift_training_only(layer: Any, lift: Lift, x: Held) -> Held:
    if not lift.never_trains:
        lift.trains_otherwise("it acts in training, and DL4J has nothing like it")
    return x
