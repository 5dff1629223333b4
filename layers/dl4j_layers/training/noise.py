"""Noise on weights, and dropout whose size follows a schedule."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

import tensorflow as tf

from dl4j_layers._base import Tensor

# The value of a saturated SELU, to which alpha dropout sets what it drops.
_SATURATED = -1.7580993408473766


def _kept(like: Tensor, chance: Tensor, shape: Any = None) -> Tensor:
    drawn = tf.random.uniform(tf.shape(like) if shape is None else shape, dtype=like.dtype)
    return tf.cast(drawn < chance, like.dtype)


def _normal(like: Tensor) -> Tensor:
    return tf.random.normal(tf.shape(like), dtype=like.dtype)


def dropped(x: Tensor, kind: str, amount: Tensor, noise_shape: Any = None) -> Tensor:
    """`amount` is DL4J's: the chance to keep, the rate of Gaussian dropout, or the deviation."""
    if kind == "gaussian_noise":
        return x + amount * _normal(x)
    if kind == "gaussian":
        return x * (1 + (amount / (1 - amount)) ** 0.5 * _normal(x))
    shape = noise_shape and [size or tf.shape(x)[axis] for axis, size in enumerate(noise_shape)]
    kept = _kept(x, amount, shape)
    if kind != "alpha":
        return x * kept / amount
    scale = (amount + _SATURATED**2 * amount * (1 - amount)) ** -0.5
    return scale * (x * kept + _SATURATED * (1 - kept) - (1 - amount) * _SATURATED)


def noisy(w: Tensor, noise: Mapping[str, Any], keep: Tensor) -> Tensor:
    if noise["kind"] == "drop_connect":
        return w * _kept(w, keep)
    sample = _sample(w, noise)
    return w + sample if noise["additive"] else w * sample


def _sample(like: Tensor, c: Mapping[str, Any]) -> Tensor:
    shape, dtype = tf.shape(like), like.dtype
    match c["kind"]:
        case "uniform":
            return tf.random.uniform(shape, c["lower"], c["upper"], dtype)
        case "truncated_normal":
            return tf.random.truncated_normal(shape, c["mean"], c["std"], dtype)
        case "log_normal":
            return tf.exp(c["mean"] + c["std"] * _normal(like))
        case "binomial":
            return sum(_kept(like, c["chance"]) for _ in range(c["trials"]))
    return c["mean"] + c["std"] * _normal(like)
