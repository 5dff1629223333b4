"""Analytics Zoo's ready-made models. Each holds one ordinary model, and only runs that."""

from __future__ import annotations

from dl4j_converters.formats.bigdl.modules import KERAS_STYLE, Module
from dl4j_converters.network.types import Shape

_PACKAGE = "com.intel.analytics.zoo.models."
_NEURAL_CF = _PACKAGE + "recommendation.NeuralCF"
_WIDE_AND_DEEP = _PACKAGE + "recommendation.WideAndDeep"
IMAGE_CLASSIFIER = _PACKAGE + "image.imageclassification.ImageClassifier"
READY_MADE = (
    *(_NEURAL_CF, _WIDE_AND_DEEP, IMAGE_CLASSIFIER),
    _PACKAGE + "recommendation.SessionRecommender",
    _PACKAGE + "textclassification.TextClassifier",
    _PACKAGE + "textmatching.KNRM",
    _PACKAGE + "anomalydetection.AnomalyDetector",
)


def implied_shapes(module: Module) -> tuple[Shape, ...]:
    """Up to Zoo 0.4, the recommenders are made of plain modules, which record no shapes."""
    if any(child.kind == KERAS_STYLE for child in module.children):
        return ()
    if module.kind == _NEURAL_CF:
        return ((2,),)
    if module.kind != _WIDE_AND_DEEP:
        return ()
    indicators = module.integers("indicatorDims") if module.get("indicatorDims", tuple, ()) else ()
    others = (module.get(name, tuple, ()) for name in ("embedInDims", "continuousCols"))
    wide, deep = (None,), (sum(indicators) + sum(map(len, others)),)
    return {"wide": (wide,), "deep": (deep,)}.get(module.get("modelType", str), (wide, deep))
