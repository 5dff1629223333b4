"""Training fields in the current dialect."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from dl4j_converters.formats.dl4j.codec import decode_node
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, TARGET_KEY
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.training.fields import Fields, first_value
from dl4j_converters.formats.dl4j.training.updaters import NO_OP, old_updater
from dl4j_converters.formats.dl4j.writing.encoding import encode
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import (
    Activation,
    Layer,
    Loss,
    Node,
    Unknown,
    key_spellings,
    unread_fields,
)
from dl4j_converters.network.traversal import rewrite
from dl4j_converters.nodes.vertices import LayerConf

_UPDATERS = "Sgd Nesterovs Adam AMSGrad AdaMax Nadam AdaGrad AdaDelta RmsProp AdaBelief NoOp"
UPDATERS = {name.lower(): f"org.nd4j.linalg.learning.config.{name}" for name in _UPDATERS.split()}
PLAIN_CONF = {
    "miniBatch": True,
    "minimize": True,
    "optimizationAlgo": "STOCHASTIC_GRADIENT_DESCENT",
}
_PENALTIES = "org.nd4j.linalg.learning.regularization."
_OLD_LOSSES = {
    "NEGATIVELOGLIKELIHOOD": "NegativeLogLikelihood",
    "XENT": "BinaryXENT",
    "SQUARED_LOSS": "L2",
}
# Objects that some layers hold without using them, and that old releases tag in another way.
_UNREAD_NODES: dict[str, type[Node]] = {
    "activationFn": Activation,
    "lossFn": Loss,
    "lossClassPredictions": Loss,
    "lossPositionScale": Loss,
}
# DL4J turns these into current fields by its own rules if it finds them, or ignores them.
_OLD_LAYER_KEYS = """
    activationfunction adammeandecay adamvardecay biasl1 biasl2 biaslearningrate dist distrecurrent
    dropout epsilon l1 l1bias l2 l2bias learningrate learningrateafter learningrateschedule
    legacybatchscaledl2 lrscorebaseddecay momentum momentumafter momentumschedule rho rmsdecay
    convolutiontype customlossfunction weightinitrecurrent timeaxis
"""
_OLD_CONF_KEYS = """
    extraargs l1byparam l2byparam learningratebyparam learningratepolicy lrpolicydecayrate
    lrpolicypower lrpolicysteps numiterations pretrain timeserieslength usedropconnect
    useregularization useschedules backprop dampingfactor legacybatchscaledl2 redistributeparams
"""


def with_keys(node: Any, values: Mapping[str, Any], without: Any = ()) -> Any:
    """A copy of `node` with these JSON keys set, and those folded ones gone."""
    extra = {key: value for key, value in unread_fields(node).items() if key not in without}
    values = {key: value for key, value in values.items() if value is not None}
    extra |= {folded_key(key): value for key, value in values.items()}
    spellings = {**key_spellings(node), **{folded_key(key): key for key in values}}
    return replace(node, _extra=extra, _spellings=spellings)


def penalty(kind: str, size: float) -> dict[str, Any]:
    """`kind` is l1, l2, decay (scaled by the rate) or unscaled_decay."""
    fixed = {"@class": "org.nd4j.linalg.schedule.FixedSchedule", "value": size}
    if kind in ("l1", "l2"):
        return {"@class": f"{_PENALTIES}{kind.upper()}Regularization", kind: fixed}
    return {"@class": f"{_PENALTIES}WeightDecay", "coeff": fixed, "applyLR": kind == "decay"}


def upgraded_conf(conf: LayerConf) -> LayerConf:
    fields = Fields(unread_fields(conf))
    layer = rewrite(conf.layer, lambda node: _upgraded_layer(_retagged(node), fields))
    upgraded: LayerConf = with_keys(replace(conf, layer=layer), {}, _OLD_CONF_KEYS.split())
    return upgraded


def upgraded_settings(network: Network) -> Network:
    settings = {k: v for k, v in network.settings.items() if k not in _OLD_CONF_KEYS.split()}
    if isinstance(settings.get("defaultconfiguration"), Mapping):
        # Up to 0.9.1 it holds a layer in the old dialect, which nothing reads.
        settings["defaultconfiguration"] = {**settings["defaultconfiguration"], "layer": None}
    elif not network.is_sequential:
        settings["defaultconfiguration"] = {"layer": None, "seed": network.seed, **PLAIN_CONF}
    settings[folded_key(TARGET_KEY)] = RELEASES[-1]
    added = {folded_key(key): key for key in ("defaultConfiguration", TARGET_KEY)}
    spellings = {**network.spellings, **added}
    return replace(network, settings=settings, spellings=spellings)


def _retagged(node: Node) -> Node:
    trees = {key: unread_fields(node).get(folded_key(key)) for key in _UNREAD_NODES}
    old = {k: t for k, t in trees.items() if isinstance(t, Mapping) and "@class" not in t}
    if not old or isinstance(node, Unknown):
        return node
    made: Node = with_keys(
        node, {k: encode(decode_node(_UNREAD_NODES[k], t)) for k, t in old.items()}
    )
    return made


def _upgraded_layer(node: Node, conf: Fields) -> Node:
    if not isinstance(node, Layer) or "layerparams" in unread_fields(node):
        return node
    fields, added = Fields(unread_fields(node)), dict[str, Any]()
    gone = [
        *_OLD_LAYER_KEYS.split(),
        *(["weightinit"] if "regularization" not in unread_fields(node) else []),
    ]
    if isinstance(fields.get("updater"), str):
        added["iupdater"] = _current_updater(fields, conf, "W")
        bias = _current_updater(fields, conf, "b")
        added["biasUpdater"] = None if bias == added["iupdater"] else bias
        gone.append("updater")
    if unread_fields(node).keys() & {"l1", "l2"}:
        for key, names in (
            ("regularization", ("{}",)),
            ("regularizationBias", ("{}Bias", "bias{}")),
        ):
            sizes = {
                kind: max(fields.number(n.format(kind), 0) for n in names) for kind in ("l1", "l2")
            }
            used = {k: s for k, s in sizes.items() if s > 0 and conf.get("useRegularization", True)}
            added[key] = [
                penalty("l1" if k == "l1" else "unscaled_decay", s) for k, s in used.items()
            ]
    if hasattr(node, "loss_fn"):
        name = fields.get("lossFunction")
        gone.append("lossfunction")
        if node.loss_fn is None and name:
            loss: Any = {"loss_fn": decode_node(Loss, {_OLD_LOSSES.get(name, name): {}})}
            node = replace(node, **loss)
    upgraded: Node = with_keys(node, added, gone)
    return upgraded


def _current_updater(layer: Fields, conf: Fields, name: str) -> dict[str, Any]:
    updater = old_updater(layer, conf, name, name == "b", 0)
    kind = "noop" if updater == NO_OP else updater["kind"]
    keys = {"rate": "learningRate", "rho": "rmsDecay" if kind == "rmsprop" else "rho"}
    skipped = ("kind", "start", "saved_rate", *(["rate"] if kind in ("noop", "adadelta") else []))
    constants = {keys.get(k, k): first_value(v) for k, v in updater.items() if k not in skipped}
    return {"@class": UPDATERS[kind], **constants}
