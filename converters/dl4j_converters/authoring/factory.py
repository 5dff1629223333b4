"""Makes nodes from a class name and Python keywords, as DL4J's builders do."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import fields
from typing import Any

from dl4j_converters.authoring import java_enums
from dl4j_converters.authoring.settings import plain_setting, require_keys
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.codec import decode_node, java_name
from dl4j_converters.formats.dl4j.legacy import retired_schemes
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.writing.encoding import encode, json_key
from dl4j_converters.formats.dl4j.writing.training_fields import penalty
from dl4j_converters.network import registry
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import (
    Activation,
    Distribution,
    Dropout,
    Layer,
    Loss,
    Node,
    Operation,
    Preprocessor,
    Vertex,
    WeightInit,
    key_spellings,
)
from dl4j_converters.network.traversal import rewrite
from dl4j_converters.nodes.attention import Heads
from dl4j_converters.nodes.base import Windowed
from dl4j_converters.nodes.dense import EmbeddingLayer, EmbeddingSequenceLayer
from dl4j_converters.nodes.ode_solvers import Backward, Forward, InputFactory, Solver
from dl4j_converters.nodes.pooling import Subsampling

_KINDS = (
    Layer,
    Vertex,
    Preprocessor,
    Activation,
    Loss,
    WeightInit,
    Distribution,
    Dropout,
    Forward,
    Backward,
    Solver,
    InputFactory,
)
_SHORT_KEYS = {
    "activation": "activationFn",
    "loss": "lossFn",
    "updater": "iupdater",
    "dropout": "idropout",
    "weight_init": "weightInitFn",
    "weight_init_recurrent": "weightInitFnRecurrent",
}
_PENALTIES = {"l1": "l1", "l2": "l2", "weight_decay": "decay"}
_TRAINING_KEYS = {
    "iupdater",
    "biasupdater",
    "regularization",
    "regularizationbias",
    "constraints",
    "weightnoise",
    "gradientnormalization",
    "gradientnormalizationthreshold",
}
# Fields that no node reads.
_OWN_KEYS = {
    "CenterLossOutputLayer": {"alpha", "lambda"},
    "Yolo2OutputLayer": {"lambdacoord", "lambdanoobj"},
}
_LOSS_KEYS = [
    "weights",
    "softmaxClipEps",
    "clipEps",
    "beta",
    "mixtures",
    "labelWidth",
    "logNoiseVar",
    "noiseSigma",
]


class InnerGraph:
    """What `node("OdeVertex", conf=...)` takes beside a Network."""

    def _as_inner_graph(self) -> Network:
        raise NotImplementedError


def node(class_name: str, /, **options: Any) -> Any:
    """Make a layer, vertex, preprocessor or setting of a DL4J class, for a `GraphBuilder`.

    Args:
        class_name: The name of the class, such as "DenseLayer", "MergeVertex" or "Adam".
        **options: The class's JSON keys in snake case, such as `n_out`. There are also the short
            forms `activation`, `loss`, `updater`, `weight_init`, `dropout` (the chance to keep a
            value), `l1`, `l2` and `weight_decay`. Where Java takes a constant of an enum, give
            its name, such as `loss="XENT"`.

    Returns:
        An object to pass to the builder, or to another `node` as an option.

    Raises:
        UnsupportedError: No class has this name.
        TypeError: The class has no such option.
        ModelError: An option's value does not suit it.

    Examples:
        >>> adam = dl4j_import.node("Adam", learning_rate=0.01)
        >>> layer = dl4j_import.node("DenseLayer", n_out=10, activation="relu", updater=adam)
        >>> isinstance(layer, dl4j_import.Layer)
        True
    """
    for kind in _KINDS:
        name = (
            class_name if registry.find(kind, class_name) else registry.full_name(kind, class_name)
        )
        if name and (cls := registry.find(kind, name)):
            tree = json_options(options)
            if "fwd" in tree:
                tree.setdefault("bwd", tree["fwd"])
            tree |= _per_axis(cls, tree)
            known = [key for key in tree if takes(cls, key)]
            require_keys(class_name, tree, known + _LOSS_KEYS * (kind is Loss))
            return decode_node(kind, {"@class": name, **tree})
    return plain_setting(class_name, {json_key(k): encode(v) for k, v in options.items()})


def _per_axis(cls: type[Node], tree: Mapping[str, Any]) -> dict[str, Any]:
    """One number stands for every axis of a window."""
    if not issubclass(cls, Windowed):
        return {}
    keys = ("kernelSize", "stride", "padding", "dilation")
    return {key: [tree[key]] * cls.spatial_axes for key in keys if isinstance(tree.get(key), int)}


def _as_given(value: Any) -> Any:
    """Without the fields that were left out of a wrapped layer, so that defaults can reach it."""
    tree = encode(value)
    if not isinstance(value, Layer) or not registry.is_built_in(type(value)):
        return tree
    for slot in fields(value):
        if isinstance(inner := getattr(value, slot.name), Layer):
            tree[json_key(java_name(slot))] = _as_given(inner)
    left_out = {key: None for key in key_spellings(value).values() if key not in tree}
    return left_out | {
        k: v for k, v in tree.items() if k == "@class" or folded_key(k) in key_spellings(value)
    }


def takes(cls: type[Node], key: str) -> bool:
    own = {folded_key(java_name(slot)) for slot in fields(cls)} | _OWN_KEYS.get(cls.__name__, set())
    trains = issubclass(cls, Layer | Heads)
    return folded_key(key) in own or (trains and folded_key(key) in _TRAINING_KEYS)


def json_options(options: Mapping[str, Any]) -> dict[str, Any]:
    tree: dict[str, Any] = {}
    for key, value in options.items():
        if key in _PENALTIES:
            tree.setdefault("regularization", []).append(penalty(_PENALTIES[key], float(value)))
            continue
        java_key = _SHORT_KEYS.get(key) or json_key(key)
        if isinstance(value, str):
            value = _by_name(folded_key(java_key), value)
        elif key == "dropout" and isinstance(value, int | float):
            # As in DL4J, 0 means none.
            value = node("Dropout", p=value) if value else None
        elif key == "conf" and isinstance(value, InnerGraph):
            value = value._as_inner_graph()
        elif java_key.startswith("weightInitFn") and isinstance(value, Distribution):
            value = node("WeightInitDistribution", distribution=value)
        tree[java_key] = _as_given(value)
    return tree


def _by_name(key: str, name: str) -> Any:
    """What a constant of Java's enum for this key stands for, or else a class's short name."""
    if key in ("lossfn", "losspositionscale", "lossclasspredictions"):
        if found := java_enums.find_constant(name, java_enums.losses()):
            return node(java_enums.losses()[found])
        if folded_key(name) == "rmsexent":
            raise UnsupportedError(java_enums.RMSE_XENT_REFUSAL)
        return _by_class_name("Loss", name, java_enums.losses(), "loss")
    if key in ("iupdater", "biasupdater"):
        if found := java_enums.find_constant(name, java_enums.updaters()):
            return node(java_enums.updaters()[found])
        return _by_class_name("", name, java_enums.updaters(), "updater")
    if key in ("weightinitfn", "weightinitfnrecurrent"):
        if found := java_enums.find_constant(name, java_enums.weight_inits()):
            class_name, options = java_enums.weight_inits()[found]
            return node(class_name, **options)
        if found := java_enums.find_constant(name, retired_schemes.BOUNDS):
            return retired_schemes.placeholder(found)
        return _by_class_name("WeightInit", name, java_enums.weight_inits(), "weight initialiser")
    if key == "gradientnormalization":
        return java_enums.constant(name, "GradientNormalization", "gradient normalization")
    return name


def _by_class_name(prefix: str, name: str, constants: Iterable[str], what: str) -> Any:
    try:
        return node(prefix + name.replace("_", ""))
    except UnsupportedError:
        raise java_enums.no_constant(name, constants, what) from None


def with_defaults(operation: Any, defaults: Mapping[str, Any]) -> Any:
    """Fill in what a layer, or a layer inside it, was not given: ours first, then DL4J's own."""

    def filled(inner: Any) -> Any:
        if not isinstance(inner, Layer | Heads) or not registry.is_built_in(type(inner)):
            return inner
        given, tree = set(key_spellings(inner)), encode(inner)
        is_wrapper = any(isinstance(getattr(inner, slot.name), Layer) for slot in fields(inner))
        wanted = {} if is_wrapper else {**_builder_defaults(inner), **defaults}
        for key, value in wanted.items():
            is_idle = folded_key(key) in _TRAINING_KEYS and not _has_parameters(inner)
            if takes(type(inner), key) and folded_key(key) not in given and not is_idle:
                tree[key] = value
        if isinstance(inner, Layer) and not is_wrapper:
            # DL4J cannot read YAML in which a layer lacks these, even if it never uses them.
            identity = encode(node("ActivationIdentity"))
            tree = {"activationFn": identity, "regularization": [], "regularizationBias": []} | tree
        return decode_node(Layer if isinstance(inner, Layer) else Vertex, _as_samediff(inner, tree))

    return rewrite(operation, filled)


def _has_parameters(layer: Any) -> bool:
    return type(layer).parameters is not Operation.parameters


def _builder_defaults(layer: Any) -> dict[str, Any]:
    tree = json_options(
        {
            "updater": node("Sgd", learning_rate=1e-3),
            "weight_init": "Xavier",
            "activation": "sigmoid",
        }
    )
    tree |= {"regularization": [], "regularizationBias": [], "useLogStd": True}
    if hasattr(layer, "loss_fn"):
        tree |= json_options(
            {"loss": "MCXENT", "activation": "softmax" if hasattr(layer, "n_out") else "identity"}
        )
    if isinstance(layer, EmbeddingLayer | EmbeddingSequenceLayer):
        tree["hasBias"] = False
    if isinstance(layer, Windowed):
        # DL4J's 1D layers have two entries too.
        count, is_pooling = max(layer.spatial_axes, 2), isinstance(layer, Subsampling)
        stride = [2 if is_pooling and layer.spatial_axes > 1 else 1] * count
        kernel = [1] * count if is_pooling else [5, 5] if count == 2 else [2] * count
        tree |= {
            "kernelSize": kernel,
            "stride": stride,
            "padding": [0] * count,
            "dilation": [1] * count,
        }
        tree["avgPoolIncludePadInDivisor"] = False
    return tree


def _as_samediff(layer: Any, tree: dict[str, Any]) -> dict[str, Any]:
    """1D layers need two entries, and attention has keys of its own for the same settings."""
    if isinstance(layer, Windowed) and layer.spatial_axes == 1:
        for key, second in (("kernelSize", 1), ("stride", 1), ("padding", 0), ("dilation", 1)):
            tree[key] = [*tree[key], second][:2]
    if isinstance(layer, Heads):
        tree |= {"updater": tree.get("iupdater"), "weightInit": _scheme_name(tree)}
    return tree


def _scheme_name(tree: Mapping[str, Any]) -> str:
    """Attention takes only a constant of the enum."""
    for name in java_enums.weight_inits():
        if name != "DISTRIBUTION" and json_options({"weight_init": name}).items() <= tree.items():
            return name
    return "XAVIER"
