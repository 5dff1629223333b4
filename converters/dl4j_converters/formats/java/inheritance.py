"""What a layer takes from the NeuralNetConfiguration.Builder, where it states nothing itself."""

from __future__ import annotations

from collections.abc import Mapping
from copy import deepcopy
from typing import Any

from dl4j_converters.formats.dl4j.codec import decode_node
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.training.roles import role_of
from dl4j_converters.formats.java.catalog import class_of, fields_of, is_a
from dl4j_converters.formats.java.objects import made
from dl4j_converters.network.node import Layer

Json = dict[str, Any]

_INHERITED = """activationFn activationFunction weightInit weightInitFn biasInit gainInit dropOut
    idropOut weightNoise iUpdater biasUpdater gradientNormalization gradientNormalizationThreshold
    convolutionMode cudnnAlgoMode learningRate learningRateSchedule l1 l2 l1Bias l2Bias"""
# Up to 0.9.1, by updater: the builder's option, and the updater's field that it overwrites.
_MOMENTS = {"adamMeanDecay": "beta1", "adamVarDecay": "beta2", "epsilon": "epsilon"}
_OLD_OPTIONS = {
    "nesterovs": {"momentum": "momentum", "momentumSchedule": "momentumSchedule"},
    "adam": _MOMENTS,
    "adamax": _MOMENTS,
    "adadelta": {"rho": "rho", "epsilon": "epsilon"},
    "adagrad": {"epsilon": "epsilon"},
    "rmsprop": {"rmsDecay": "rmsDecay", "epsilon": "epsilon"},
}


class Body:
    """An object's JSON, to read and change. Keys match without case, and none is added."""

    def __init__(self, tree: Json) -> None:
        self._fields = fields_of(tree)
        self._keys = {key.lower(): key for key in self._fields}

    def __contains__(self, key: str) -> bool:
        return key.lower() in self._keys

    def __getitem__(self, key: str) -> Any:
        return self._fields[self._keys[key.lower()]] if key in self else None

    def __setitem__(self, key: str, value: Any) -> None:
        if key in self:
            self._fields[self._keys[key.lower()]] = value

    def fill(self, key: str, value: Any) -> None:
        if not is_set(self[key]) and is_set(value):
            self[key] = deepcopy(value)


def is_set(value: Any) -> bool:
    return value not in (None, [], {}) and str(value).lower() != "nan"


def wrapped(layer: Json) -> list[Json]:
    body = Body(layer)
    return [body[key] for key in ("fwd", "bwd", "underlying", "layer") if body[key]]


def set_name(layer: Json, name: str, release: int) -> None:
    Body(layer)["layerName"] = name
    if release < release_index("beta2") and is_a(layer, "BaseWrapperLayer", release):
        return
    for inner in wrapped(layer):
        set_name(inner, name, release)


def inherit(layer: Json, settings: Mapping[str, Any], release: int) -> None:
    """Completes a layer, or a vertex with parameters, as building its configuration does."""
    body = Body(layer)
    for key in _INHERITED.split():
        body.fill(key, settings.get(key))
    for key in ("l1", "l2", "l1Bias", "l2Bias"):
        body.fill(key, 0.0)
    for key in ("regularization", "regularizationBias"):
        body.fill(key, settings.get(key))
        if settings.get(key) and is_a(layer, "BaseLayer", release):
            body[key] = _penalties(body[key], settings[key], release)
    body["legacyBatchScaledL2"] = settings.get("legacyBatchScaledL2")
    if body["weightInit"] == "DISTRIBUTION":
        mean = 1e-3 if release < release_index("0.8.0") else 0.0
        body.fill("dist", settings.get("dist"))
        body.fill("dist", made("NormalDistribution", release, mean=mean, std=1.0))
    if release > release_index("0.9.1"):
        _same_diff_settings(body, settings, release)
    elif "updater" in body:
        _old_updater(body, settings, release)
    for inner in wrapped(layer):
        inherit(inner, settings, release)


def _penalties(own: list[Json], shared: list[Json], release: int) -> list[Json]:
    """Up to beta7 the network's replace the layer's. Later they join, so a decay counts twice."""
    if release <= release_index("beta7"):
        return deepcopy(shared)
    stated = {class_of(each, release) for each in own} - {"WeightDecay"}
    return own + [deepcopy(each) for each in shared if class_of(each, release) not in stated]


def _same_diff_settings(body: Body, settings: Mapping[str, Any], release: int) -> None:
    """SameDiff layers have other names for these."""
    body.fill("updater", settings["iUpdater"])
    body.fill("cm", settings["convolutionMode"])
    if "activation" in body:
        name = class_of(settings["activationFn"], release).removeprefix("Activation").upper()
        body.fill("activation", "LEAKYRELU" if name == "LRELU" else name)


def _old_updater(body: Body, settings: Mapping[str, Any], release: int) -> None:
    if release >= release_index("0.9.0"):
        body.fill("biasLearningRate", settings["biasLearningRate"])
    body.fill("biasLearningRate", body["learningRate"])
    body.fill("updater", settings["updater"])
    kind, updater = body["updater"].lower(), Body(body["iUpdater"] or {})
    if body["iUpdater"]:
        kind = class_of(body["iUpdater"], release).lower()
        body["updater"] = {"noop": "NONE", "nadam": None}.get(kind, kind.upper())
        # The layer's rate, 0.1 by default, wins even over one that the updater was made with.
        updater["learningRate"] = body["learningRate"]
    for option, key in _OLD_OPTIONS.get(kind, {}).items():
        if option == "epsilon" and kind in ("adam", "rmsprop") and release < release_index("0.8.0"):
            continue
        body.fill(option, settings.get(option))
        if is_set(body[option]):
            updater[key] = body[option]


def inherit_constraints(layer: Json, settings: Mapping[str, Any]) -> None:
    """DL4J forgets those of the network's `constrainAllParameters`."""
    shared = {role: settings.get(f"{role}Constraints") or [] for role in ("weight", "bias")}
    if not any(shared.values()):
        return
    for inner in wrapped(layer):
        inherit_constraints(inner, settings)
    node, constraints = decode_node(Layer, layer), []
    for role, stated in shared.items():
        names = [each.name for each in node.parameters() if role_of(node, each.name) == role]
        constraints += [each | {"params": names} for each in stated if names]
    if not wrapped(layer):
        Body(layer).fill("constraints", constraints)
