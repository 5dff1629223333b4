"""Each loss's terms, from labels `y` and activated outputs `p`, along the last axis."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping
from typing import Any

from keras import ops

from dl4j_layers._base import Tensor, safe_root, valued_as
from dl4j_layers._checks import required

Constants = Mapping[str, Any]


def _clamped(x: Tensor, low: float, high: float) -> Tensor:
    zeros = ops.zeros_like(x)
    return ops.minimum(ops.maximum(x, zeros + low), zeros + high)


def _log(p: Tensor) -> Tensor:
    return ops.log(ops.where(p == 0, p + 1e-30, p))


def _cross_entropy(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    margin = c.get("clip", 0) if c.get("softmax") else 0
    return -y * (
        valued_as(ops.log(_clamped(p, margin, 1 - margin)), _log(p)) if margin else _log(p)
    )


def _binary_cross_entropy(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    q = valued_as(_clamped(p, c["clip"], 1 - c["clip"]), p) if c["clip"] else p
    terms = -y * _log(q) - (1 - y) * _log(1 - q)
    return valued_as(-y * _log(p), terms) if c.get("softmax") else terms


def _divergence(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    clamped = _clamped(y, 1e-5, 1)
    return valued_as(clamped * ops.log(clamped / _clamped(p, 1e-5, 1)), -y * _log(p))


def _cosine(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    norms = (safe_root(ops.sum(x * x, axis=-1, keepdims=True)) for x in (y, p))
    return -y * p / math.prod(_clamped(norm, 1e-5, math.inf) for norm in norms)


def _multi_label(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    absent = ops.cast(y == 0, p.dtype)
    pairs = ops.sum(y, axis=-1, keepdims=True) * ops.sum(absent, axis=-1, keepdims=True)
    gaps = ops.exp(p[..., None, :] - p[..., :, None]) * y[..., :, None]
    return ops.divide_no_nan(ops.sum(gaps, axis=-2) * absent, pairs)


def _mixture_density(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    count, width = c["mixtures"], c["width"]
    log_sigma = p[..., count : 2 * count]
    means = ops.stack(ops.split(p[..., 2 * count :], count, axis=-1), axis=-2)
    distance = ops.sum(ops.square(y[..., None, :] - means), axis=-1)
    log_density = -distance / (2 * ops.exp(2 * log_sigma)) - width * (
        log_sigma + math.log(math.tau) / 2
    )
    return -ops.logsumexp(ops.log_softmax(p[..., :count]) + log_density, axis=-1, keepdims=True)


def _huber(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    gap = ops.abs(p - y)
    return ops.where(gap < 1, gap * gap / 2, gap - 0.5)


def _gaussian_likelihood(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    log_variance = c["log_variance"]
    return (ops.square(p - y) * math.exp(-log_variance) + (math.log(math.tau) + log_variance)) / 2


def _gaussian_divergence(y: Tensor, p: Tensor, c: Constants) -> Tensor:
    message = "NormKLDLoss measures the divergence from N(0, 1) only, so its labels must be zeros"
    mean, log_variance = ops.split(required(ops.all(y == 0), p, message), 2, axis=-1)
    return (ops.exp(log_variance) + mean * mean - 1 - log_variance) / 2


def f_measure(y: Tensor, p: Tensor, mask: Tensor, beta: float) -> Tensor:
    """One number for the whole batch. DL4J differentiates only the positive class's column."""
    positive, hit = y[..., -1:] * mask, p[..., -1:]
    negative, miss = (y[..., :1], p[..., :1]) if p.shape[-1] == 2 else (1 - y, 1 - p)
    true = (1 + beta**2) * ops.sum(positive * hit)
    false = beta**2 * ops.sum(positive * valued_as(miss, -hit)) + ops.sum(negative * mask * hit)
    return ops.divide_no_nan(false, true + false)


TERMS: dict[str, Callable[[Tensor, Tensor, Constants], Tensor]] = {
    "cross_entropy": _cross_entropy,
    "sparse_cross_entropy": _cross_entropy,
    "binary_cross_entropy": _binary_cross_entropy,
    "l1": lambda y, p, c: ops.abs(p - y),
    "l2": lambda y, p, c: ops.square(p - y),
    "mae": lambda y, p, c: ops.abs(p - y) / p.shape[-1],
    "mse": lambda y, p, c: ops.square(p - y) / p.shape[-1],
    "mape": lambda y, p, c: 100 * ops.abs((y - p) / y) / p.shape[-1],
    "msle": lambda y, p, c: ops.square(ops.log((1 + p) / (1 + y))) / p.shape[-1],
    "hinge": lambda y, p, c: ops.relu(1 - y * p),
    "squared_hinge": lambda y, p, c: ops.square(ops.relu(1 - y * p)),
    "kl_divergence": _divergence,
    "poisson": lambda y, p, c: p - y * _log(p),
    "cosine": _cosine,
    "wasserstein": lambda y, p, c: y * p / p.shape[-1],
    "multi_label": _multi_label,
    "mixture_density": _mixture_density,
    "huber": _huber,
    "gaussian_likelihood": _gaussian_likelihood,
    "gaussian_divergence": _gaussian_divergence,
}
