"""Loss functions. They are recognised by name; none of them changes an output."""

from __future__ import annotations

from dl4j_converters.network.node import Loss
from dl4j_converters.network.registry import register

_NAMES = """
    BinaryXENT CosineProximity FMeasure Hinge KLD L1 L2 MAE MAPE MCXENT MixtureDensity MSE MSLE
    MultiLabel NegativeLogLikelihood Poisson SparseMCXENT SquaredHinge Wasserstein
"""


@register(
    *(f"org.nd4j.linalg.lossfunctions.impl.Loss{name}" for name in _NAMES.split()),
    "org.deeplearning4j.nn.layers.ocnn.OCNNOutputLayer$OCNNLossFunction",
)
class BuiltInLoss(Loss):
    _class_name: str = ""
