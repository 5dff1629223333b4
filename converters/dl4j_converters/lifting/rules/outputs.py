"""Activations that DL4J has only as output layers."""

from __future__ import annotations

from typing import Any

import numpy as np

import dl4j_layers
from dl4j_converters.authoring.factory import node
from dl4j_converters.formats.dl4j.writing.encoding import encode
from dl4j_converters.formats.dl4j.writing.training_fields import with_keys
from dl4j_converters.lifting import layout
from dl4j_converters.lifting.builder import Lift, rule
from dl4j_converters.lifting.held import Held


@rule(dl4j_layers.YoloActivation)
def lift_yolo(layer: Any, lift: Lift, x: Held) -> Held:
    priors = np.array(layer.priors)
    boxes = {"dataType": "DOUBLE", "data": priors.ravel().tolist(), "shape": list(priors.shape)}
    made = node("Yolo2OutputLayer", bounding_boxes=boxes, lambda_coord=5.0, lambda_no_obj=0.5)
    losses = dict.fromkeys(("lossPositionScale", "lossClassPredictions"), encode(node("LossL2")))
    return lift.add(with_keys(made, losses), layout.channels_first(lift, x))
