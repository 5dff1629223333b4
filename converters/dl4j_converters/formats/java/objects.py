"""The JSON of a layer, updater or other DL4J object, from the calls that made it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from copy import deepcopy
from dataclasses import replace
from typing import Any

import numpy as np

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.java import catalog
from dl4j_converters.formats.java.catalog import JavaClass, Tree, fields_of
from dl4j_converters.formats.java.combining import combined
from dl4j_converters.formats.java.overloads import Argument, choose, effect_for
from dl4j_converters.formats.java.questions import ask
from dl4j_converters.formats.java.values import (
    Call,
    Constant,
    Instance,
    Place,
    Unknown,
    Variable,
    as_unknown,
    refusal,
)

_ARRAY_FACTORIES = ("Nd4j.create", "Nd4j.createFromArray")
# Neither changes a number, so their arguments are not asked for.
_LABELS = ("name", "seed")
# What a program asks of a loss, an activation or a schedule, which leaves it as it is.
_READS = re.compile(
    r"(get|is|compute(Score|Gradient)).*|toString|toJson|equals|hashCode|name|valueAt"
    r"|extractComponents"
)
_CUSTOM_WAY_OUT = (
    "Save the model or its JSON from Java, write the class in Python and register it "
    "(dl4j_import.register, --plugin), and convert the saved file"
)


def to_json(value: Any, release: int, place: Place | None = None) -> Any:
    """What the release's mapper writes for a value. A layer has inherited nothing yet."""
    reader = _Reader(release)
    tree = reader.argument(value, place).json
    reader.require_known()
    return tree


def builder_fields(calls: Iterable[Call], release: int) -> Tree:
    """The fields of a `NeuralNetConfiguration.Builder` after these calls of its setters."""
    reader = _Reader(release)
    tree = reader.after(reader.classes["NeuralNetConfiguration.Builder"], list(calls))
    reader.require_known()
    return tree


def made(class_name: str, release: int, **fields: Any) -> Tree:
    """The JSON of a class with its defaults, but for these keys."""
    tree = deepcopy(catalog.classes(release)[class_name].defaults or {})
    fields_of(tree).update(fields)
    return tree


def opened(value: Any, place: Place | None) -> Any:
    """Makes a constant that is none of DL4J's settings, such as a loader's size, a named value."""
    if not (place and isinstance(value, Constant) and value.owner) or value.name == "class":
        return value
    if any(each.constants for each in catalog.in_any_release(value.owner.rpartition(".")[2])):
        return value
    return Unknown((Variable(f"{value.owner}.{value.name}", place, True),), place)


class _Reader:
    """Goes on past unknown values, so that all can be asked for at once."""

    def __init__(self, release: int) -> None:
        self.release, self.classes = release, catalog.classes(release)
        self.unknowns: list[Unknown] = []

    def require_known(self) -> None:
        if self.unknowns:
            raise ask(self.unknowns)

    def argument(self, value: Any, place: Place | None) -> Argument:
        value = opened(value, place)
        if value is None or isinstance(value, int | float | str):
            return Argument.of_literal(value)
        if isinstance(value, list):
            items = [self.argument(item, place) for item in value]
            return Argument([item.json for item in items], items=items)
        if isinstance(value, dict):
            pairs = (self.argument(list(pair), place).json for pair in value.items())
            return Argument({str(key): item for key, item in pairs}, ("Map",))
        if isinstance(value, Constant):
            return self._constant(value, place)
        if isinstance(value, Instance):
            return self._instance(value)
        if isinstance(value, Unknown):
            self.unknowns.append(value)
            return Argument(None)
        cause = f"{value.kind} is the project's own, and its Java logic cannot be converted"
        raise refusal(value.place, f"{cause}. {_CUSTOM_WAY_OUT}")

    def _unknown_class(self, value: Instance) -> UnsupportedError:
        # Some builders are known only by their layer.
        forms = catalog.in_any_release(value.kind)
        forms = forms or catalog.in_any_release(value.kind.removesuffix(".Builder"))
        if any(each.defaults is not None for each in forms):
            return self._lacks(value.place, value.kind)
        cause = f"{value.kind} is not known in any release: it is a custom class or the base of one"
        return refusal(value.place, f"{cause}. {_CUSTOM_WAY_OUT}")

    def _lacks(self, place: Place | None, what: str) -> UnsupportedError:
        cause = (
            f"{what} is not known in DL4J {RELEASES[self.release]}. If the program uses another "
            "release, state it with dl4j_version (--dl4j-version)"
        )
        return refusal(place, cause) if place else UnsupportedError(cause)

    def _constant(self, constant: Constant, place: Place | None, method: str = "") -> Argument:
        key = f"{constant.name}.{method}" if method else constant.name
        owner = constant.owner.rpartition(".")[2]
        owners = [
            each
            for name, each in self.classes.items()
            if each.constants.get(key) is not None and owner in ("", name.rpartition(".")[2])
        ]
        if not owners or any(each.constants[key] != owners[0].constants[key] for each in owners):
            raise self._lacks(place, f"{constant.owner}.{key}".lstrip("."))
        # There are several enums named PoolingType, with an overload for each.
        owners.sort(key=lambda each: each.name != constant.owner)
        value = deepcopy(owners[0].constants[key])
        if isinstance(value, dict):
            return self._object(value)
        if isinstance(value, str):
            return Argument(value, tuple(each.name for each in owners))
        return Argument.of_literal(value)

    def _object(self, tree: Tree) -> Argument:
        found = self.classes.get(catalog.class_of(tree, self.release))
        return Argument(tree, tuple(found.kinds) if found else ())

    def _instance(self, value: Instance) -> Argument:
        origin, source = value.origin, value.built_from() or value
        if origin and isinstance(origin.target, Constant):
            _require_unchanged(value)
            return self._constant(origin.target, value.place, origin.name)
        *outer, name, method = ["", "", *value.kind.split(".")]
        if name.isupper() and outer[-1] and method.startswith("get") and not value.arguments:
            # Such as Activation.RELU.getActivationFunction().
            _require_unchanged(value)
            return self._constant(Constant(outer[-1], name), value.place, method)
        if method in ("valueOf", "fromString") and list(map(type, value.arguments)) == [str]:
            text = value.arguments[0].upper() if method == "fromString" else value.arguments[0]
            return self._constant(Constant(name, text), value.place)
        if value.kind in _ARRAY_FACTORIES:
            return self._array(value)
        if source.kind == "MapSchedule.Builder" and source is not value:
            source = self._as_constructor(source)
        java_class = self._class(source)
        if not java_class:
            if source.is_builder or not origin or origin.name == "new":
                raise self._unknown_class(source)
            return self.argument(as_unknown(value), value.place)
        if value.is_builder:
            raise refusal(value.place, f"this {value.kind} is used without build()")
        _require_unchanged(value)
        _require_followed(source)
        calls = source.calls if source.is_builder else []
        tree = self.after(java_class, [Call("new", source.arguments, source.place), *calls])
        built = self.classes.get(java_class.name.rpartition(".")[0]) if source.is_builder else None
        return Argument(tree, tuple((built or java_class).kinds))

    def _as_constructor(self, builder: Instance) -> Instance:
        """A MapSchedule's builder only fills the map that its constructor takes."""
        steps = {}
        for call in builder.calls:
            if call.name != "add" or len(call.arguments) != 2:
                raise self._lacks(call.place, f"{builder.kind}.{call.name}")
            if call.doubt:
                self.unknowns.append(call.doubt)
            steps[call.arguments[0]] = call.arguments[1]
        return replace(builder, kind="MapSchedule", arguments=[*builder.arguments, steps])

    def _class(self, value: Instance) -> JavaClass | None:
        if value.package and not value.package.startswith(("org.deeplearning4j", "org.nd4j")):
            return None
        names = [value.kind]
        outer = value.kind.rpartition(".")[0]
        if value.is_builder and outer in self.classes:
            # Convolution2D, for one, inherits its builder.
            kinds = [outer, *self.classes[outer].kinds]
            names += [f"{outer}.{outer}Builder", *(f"{kind}.Builder" for kind in kinds)]
        found = (self.classes[name] for name in names if name in self.classes)
        return next((each for each in found if each.defaults is not None), None)

    def _array(self, value: Instance) -> Argument:
        _require_followed(value)
        if value.calls:
            raise refusal(value.calls[0].place, "an array that is changed cannot be followed")
        before = len(self.unknowns)
        given = self.argument(value.arguments, value.place).json
        if len(self.unknowns) > before:
            return Argument(None)
        if value.kind == "Nd4j.createFromArray" and not any(isinstance(x, list) for x in given):
            given = [given]
        try:
            (numbers,) = given
            array = np.array(numbers)
            if not array.ndim or array.dtype.kind != "f":
                raise ValueError
        except ValueError:
            raise refusal(value.place, "only an array of listed decimals can be read") from None
        array = np.atleast_2d(array)
        tree = {"dataType": "DOUBLE", "shape": list(array.shape), "data": array.ravel().tolist()}
        return Argument(tree, ("INDArray",))

    def after(self, java_class: JavaClass, calls: list[Call]) -> Tree:
        steps = [(call, self._changes(java_class, call)) for call in calls]
        return combined(java_class, steps, self.release)

    def _changes(self, java_class: JavaClass, call: Call) -> Tree:
        if call.name == "build" or call.name.startswith("get"):
            return {}
        what = f"new {java_class.name}" if call.name == "new" else f"{java_class.name}.{call.name}"
        overloads = java_class.overloads(call.name)
        if not overloads:
            raise self._lacks(call.place, what)
        before = len(self.unknowns)
        arguments = [self.argument(each, call.place) for each in call.arguments]
        if call.doubt:
            self.unknowns.append(call.doubt)
        if len(self.unknowns) > before:
            if call.name in _LABELS:
                del self.unknowns[before:]
            return {}
        chosen = choose(overloads, arguments, self.classes)
        if not chosen:
            raise self._lacks(call.place, f"{what} with these arguments")
        signature, values = chosen
        changes = effect_for(overloads[signature], values)
        if changes is None:
            raise refusal(
                call.place,
                f"{what} cannot be converted with these arguments, "
                f"or DL4J {RELEASES[self.release]} itself refuses them",
            )
        return changes


def _require_followed(value: Instance) -> None:
    if value.escaped:
        raise refusal(
            value.escaped,
            f"the object made in {value.place} is handed to code that cannot be followed",
        )


def _require_unchanged(value: Instance) -> None:
    _require_followed(value)
    for call in value.calls:
        if not _READS.fullmatch(call.name):
            raise refusal(
                call.place,
                f"{call.name} may change an object after it is made; set that where it is made",
            )
