"""Where two DL4J models, as they were read, would compute, start or train differently."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.training.settings import read_settings
from dl4j_converters.network.node import Node, WeightInit, stored_class
from dl4j_converters.network.parameters import layout

# `_extra` is compared as the training's settings, and `variables` and `slot` as the parameters.
_SKIPPED = ("_extra", "variables", "slot", "seed", "_spellings", "_class_name")


def differences(ours, real):
    """A line for each fact that differs. The seed and the counts of steps are left out."""
    found, expected = _facts(ours), _facts(real)
    return [
        f"{key}: ours {found.get(key, 'absent')!r}, real {expected.get(key, 'absent')!r}"
        for key in {**expected, **found}
        if found.get(key, "absent") != expected.get(key, "absent")
    ]


def _facts(model):
    network = model.network
    try:
        training = read_settings(model)
    except ModelError as error:
        training = str(error)
    tree = {
        "inputs": network.inputs,
        "outputs": network.outputs,
        "order": network.order,
        "links": network.links,
        "dtype": network.dtype,
        "is_sequential": network.is_sequential,
        "vertices": network.vertices,
        "parameters": {f"{slot.vertex}_{slot.parameter.name}": slot for slot in layout(network)},
        "is_rewired": model.is_rewired,
        "refusals": [str(each) for each in model.refusals],
        "training": training,
    }
    skipped = ("training.iteration", "training.epoch")
    return {key[1:]: value for key, value in _leaves("", tree) if key[1:] not in skipped}


def _leaves(path, value):
    if is_dataclass(value):
        # Several initialisers share one node class.
        name = stored_class(value).rpartition(".")[2] if isinstance(value, WeightInit) else ""
        if isinstance(value, Node):
            yield f"{path}.class", name or type(value).__name__
        names = (field.name for field in fields(value) if field.name not in _SKIPPED)
        value = {name: getattr(value, name) for name in names}
    if isinstance(value, list | tuple):
        value = dict(enumerate(value))
    if isinstance(value, Mapping):
        for key, item in value.items():
            yield from _leaves(f"{path}.{key}", item)
    else:
        yield path, "NaN" if value != value else value
