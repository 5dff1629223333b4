"""Noise on weights, and dropout whose size follows a schedule. `seed` is a `SeedGenerator`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from keras import ops, random

from dl4j_layers._base import Tensor

# The value of a saturated SELU, to which alpha dropout sets what it drops.
_SATURATED = -1.7580993408473766


def _kept(like: Tensor, chance: Tensor, seed: Any, shape: Any = None) -> Tensor:
    drawn = random.uniform(shape or ops.shape(like), dtype=like.dtype, seed=seed)
    return ops.cast(drawn < chance, like.dtype)


def _normal(like: Tensor, seed: Any) -> Tensor:
    return random.normal(ops.shape(like), dtype=like.dtype, seed=seed)


def dropped(x: Tensor, kind: str, amount: Tensor, seed: Any, noise_shape: Any = None) -> Tensor:
    """`amount` is DL4J's: the chance to keep, the rate of Gaussian dropout, or the deviation."""
    if kind == "gaussian_noise":
        return x + amount * _normal(x, seed)
    if kind == "gaussian":
        return x * (1 + (amount / (1 - amount)) ** 0.5 * _normal(x, seed))
    shape = noise_shape and [size or ops.shape(x)[axis] for axis, size in enumerate(noise_shape)]
    kept = _kept(x, amount, seed, shape)
    if kind != "alpha":
        return x * kept / amount
    scale = (amount + _SATURATED**2 * amount * (1 - amount)) ** -0.5
    return scale * (x * kept + _SATURATED * (1 - kept) - (1 - amount) * _SATURATED)


def noisy(w: Tensor, noise: Mapping[str, Any], keep: Tensor, seed: Any) -> Tensor:
    if noise["kind"] == "drop_connect":
        return w * _kept(w, keep, seed)
    sample = _sample(w, noise, seed)
    return w + sample if noise["additive"] else w * sample


def _sample(like: Tensor, c: Mapping[str, Any], seed: Any) -> Tensor:
    shape, dtype = ops.shape(like), like.dtype
    match c["kind"]:
        case "uniform":
            share = random.uniform(shape, dtype=dtype, seed=seed)
            return c["lower"] + (c["upper"] - c["lower"]) * share
        case "truncated_normal":
            return c["mean"] + c["std"] * random.truncated_normal(shape, dtype=dtype, seed=seed)
        case "log_normal":
            return ops.exp(c["mean"] + c["std"] * _normal(like, seed))
        case "binomial":
            return sum(_kept(like, c["chance"], seed) for _ in range(c["trials"]))
    return c["mean"] + c["std"] * _normal(like, seed)
