"""Old names of classes and fields, rewritten to the current ones."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from dl4j_converters.errors import FileFormatError
from dl4j_converters.network.node import Activation, Distribution, Layer, Node, Vertex, kind_of

_RENAMED = {
    "layer": {
        "elementwisemult": "ElementWiseMultiplicationLayer",
        "convolution1d": "Convolution1DLayer",
    },
    "activation": {"leakyrelu": "ActivationLReLU"},
    "reconstruction distribution": {"losswrapper": "LossFunctionWrapper"},
}
_PATTERNS = {
    "layer": "{}Layer",
    "activation": "Activation{}",
    "preprocessor": "{}PreProcessor",
    "loss": "Loss{}",
    "distribution": "{}Distribution",
    "reconstruction distribution": "{}ReconstructionDistribution",
}
_WEIGHT_INIT_ALIASES = {"LECUN_NORMAL": "NORMAL", "XAVIER_FAN_IN": "NORMAL"}
_WEIGHTS = "org.deeplearning4j.nn.weights.WeightInit"


def split_type(kind: type[Node], tree: Any) -> tuple[str, bool, Any]:
    """An object's class name, whether that is a full name, and its fields."""
    if isinstance(tree, str) and issubclass(kind, Activation):
        return tree, False, {}
    if not isinstance(tree, Mapping):
        raise FileFormatError(f"must be an object (a {kind_of(kind)}), not {repr(tree)[:60]}")
    for key in tree:
        folded = str(key).lower()
        if folded == "@class" or (folded == "type" and issubclass(kind, Distribution)):
            if any(str(other).lower() == folded and tree[other] != tree[key] for other in tree):
                raise FileFormatError(f"the key {key!r} stands twice, with two values; remove one")
            return str(tree[key]), True, {name: item for name, item in tree.items() if name != key}
    if len(tree) == 1:
        ((name, body),) = tree.items()
        if isinstance(body, Mapping):
            return str(name), False, body
    return "", True, tree


def class_names(kind: type[Node], wrapper: str) -> list[str]:
    """The simple class names that a wrapper key, or an activation's string, may stand for."""
    renamed = _RENAMED.get(kind_of(kind), {}).get(wrapper.lower())
    return [renamed] if renamed else [wrapper, _PATTERNS.get(kind_of(kind), "{}").format(wrapper)]


def upgrade_fields(cls: type[Node], fields: dict[str, Any]) -> dict[str, Any]:
    """`fields` has folded keys. Old keys stay, so that a user's class can still read them."""
    if not issubclass(cls, Layer | Vertex):
        return fields
    current = {
        "activationfn": fields.get("activationfunction") or fields.get("activation"),
        "weightinitfn": _weight_init(fields.get("weightinit"), fields.get("dist")),
        "weightinitfnrecurrent": _weight_init(
            fields.get("weightinitrecurrent"), fields.get("distrecurrent")
        ),
        "idropout": _dropout(fields.get("dropout")),
    }
    # In SameDiff layers, which name their activation by an enum, the slope is 0.
    if fields.get("activation") == "LEAKYRELU":
        current["activationfn"] = "relu"
    if cls.__name__ == "Upsampling2D" and isinstance(fields.get("size"), int):
        fields = {**fields, "size": [fields["size"]] * 2}
    if cls.__name__ == "TimeDistributed" and "timeaxis" in fields:
        current["rnndataformat"] = "NWC" if fields["timeaxis"] in (1, -2) else "NCW"
    return fields | {k: v for k, v in current.items() if v is not None and fields.get(k) is None}


def _weight_init(name: Any, distribution: Any) -> dict[str, Any] | None:
    if not isinstance(name, str):
        return None
    if name in ("ZERO", "ONES"):
        return {"@class": f"{_WEIGHTS}Constant", "value": float(name == "ONES")}
    words = _WEIGHT_INIT_ALIASES.get(name, name).split("_")
    fields = {"distribution": distribution} if name == "DISTRIBUTION" else {}
    return {"@class": _WEIGHTS + "".join(word.title() for word in words), **fields}


def _dropout(keep: Any) -> dict[str, Any] | None:
    """Both 0 and 1 meant no dropout."""
    if isinstance(keep, float) and 0 < keep < 1:
        return {"@class": "org.deeplearning4j.nn.conf.dropout.Dropout", "p": keep}
    return None


def folded_key(key: Any) -> str:
    """Jackson's spelling of a key varies (`nIn`, `nin`), so keys match without case."""
    return str(key).replace("_", "").lower()
