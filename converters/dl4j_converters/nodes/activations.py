"""Activation functions."""

from __future__ import annotations

from dataclasses import field

from dl4j_converters.network.node import BY_RELEASE, Activation, Node
from dl4j_converters.network.registry import in_package, register

activation = in_package("org.nd4j.linalg.activations.impl")


@activation
class ActivationIdentity(Activation):
    pass


@activation
class ActivationSigmoid(Activation):
    pass


@activation
class ActivationTanH(Activation):
    pass


@activation
class ActivationSoftmax(Activation):
    # A single column is taken for one vector, so that the whole batch sums to 1.
    column_spans_batch: bool = field(default=False, repr=False, metadata=BY_RELEASE)


@activation
class ActivationSoftPlus(Activation):
    pass


@activation
class ActivationSoftSign(Activation):
    pass


@activation
class ActivationReLU(Activation):
    max: float | None = None
    threshold: float | None = None
    negative_slope: float | None = None


@activation
class ActivationReLU6(Activation):
    pass


@activation
class ActivationLReLU(Activation):
    alpha: float = 0.01


@activation
class ActivationRReLU(Activation):
    l: float = 1 / 8  # noqa: E741
    u: float = 1 / 3


@activation
class ActivationThresholdedReLU(Activation):
    theta: float = 1.0


@activation
class ActivationELU(Activation):
    alpha: float = 1.0


@activation
class ActivationSELU(Activation):
    pass


@activation
class ActivationGELU(Activation):
    precise: bool = False


@activation
class ActivationSwish(Activation):
    pass


@activation
class ActivationMish(Activation):
    pass


@activation
class ActivationCube(Activation):
    pass


@activation
class ActivationHardSigmoid(Activation):
    pass


@activation
class ActivationHardTanH(Activation):
    pass


@activation
class ActivationRationalTanh(Activation):
    pass


@activation
class ActivationRectifiedTanh(Activation):
    pass


@register("abs", "exp", "sign", "sin", "step")
class Transform(Activation):
    """Up to 0.7.1 an activation could name one of ND4J's transforms."""

    _class_name: str = ""


def spans_batch(node: Node) -> bool:
    return isinstance(node, ActivationSoftmax) and node.column_spans_batch
