"""What a builder holds after several calls. All but a few simply replace what was there."""

from __future__ import annotations

from copy import deepcopy

from dl4j_converters.formats.java.catalog import JavaClass, Tree, class_of, fields_of
from dl4j_converters.formats.java.values import Call, refusal

# A layer lists its constraints in this order, whatever the order of the calls.
_CONSTRAINTS = ("AllParameters", "Weights", "Bias", "Beta", "Gamma", "PointWise", "Recurrent")
# The penalty that a call replaces, and the one that it also removes unless it is given 0.
_PENALTIES = {
    "l1": ("L1Regularization", ""),
    "l2": ("L2Regularization", "WeightDecay"),
    "weightDecay": ("WeightDecay", "L2Regularization"),
}


def combined(java_class: JavaClass, steps: list[tuple[Call, Tree]], release: int) -> Tree:
    """Takes each call with the keys that it would set if it were the only one."""
    tree = deepcopy(java_class.defaults or {})
    fields, constraints = fields_of(tree), {}
    for call, changes in steps:
        if call.name.startswith("constrain") and "constraints" in fields:
            constraints[call.name.removeprefix("constrain")] = changes.get("constraints") or []
            continue
        for key, value in changes.items():
            if key.startswith("regularization") and call.name.startswith(tuple(_PENALTIES)):
                replaced, rival = _PENALTIES[call.name.removesuffix("Bias")]
                gone = (replaced, rival) if value else (replaced,)
                value = [old for old in fields[key] if class_of(old, release) not in gone] + value
            elif call.name == "addDistribution":
                value = fields[key] + value
            fields[key] = value
    if constraints:
        listed = [each for name in _CONSTRAINTS for each in constraints.get(name, [])]
        if java_class.name == "DenseLayer.Builder" and fields.get("hasLayerNorm"):
            # The gain counts as a weight.
            for each in listed:
                each["params"] += ["g"] if "W" in each["params"] else []
        if fields.get("useLogStd") is False:
            for each in listed:
                each["params"] = [name.replace("log10stdev", "var") for name in each["params"]]
        fields["constraints"] = listed or None
        _constrain_only_present_bias(java_class, fields, [call for call, _ in steps])
    _derive_sizes(java_class.name, fields)
    return tree


def _constrain_only_present_bias(java_class: JavaClass, fields: Tree, calls: list[Call]) -> None:
    """Constraints were recorded with the class's default for `hasBias`."""
    if fields.get("hasBias") == fields_of(java_class.defaults or {}).get("hasBias"):
        return
    if fields["hasBias"]:
        for call in calls:
            if call.name in ("constrainBias", "constrainAllParameters"):
                raise refusal(call.place, f"{call.name} cannot be converted with hasBias(true)")
        return
    for each in fields["constraints"] or []:
        each["params"] = [name for name in each["params"] if name != "b"]
    fields["constraints"] = [each for each in fields["constraints"] or [] if each["params"]] or None


def _derive_sizes(class_name: str, fields: Tree) -> None:
    """The sizes that come from several calls. A head size of -1 is the recorder's "not set"."""
    if class_name == "DepthwiseConvolution2D.Builder":
        fields["nout"] = fields["nin"] * fields["depthMultiplier"]
    if fields.get("headSize") in (-1, 0):
        fields["headSize"] = fields["nout"] // (fields["nheads"] or 1)
