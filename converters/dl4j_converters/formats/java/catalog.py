"""What each release's constructors and builder methods write, as recorded from the real ones.

The file holds `calls`, and for each release the classes that differ from the release before.
A call is a signature and an effect, which is null if it could not be recorded. An effect is the
keys that the call usually sets, and the cases of arguments for which some keys differ, or for which
it throws (null). In a key's value, "$1" stands for an argument, and "$1.0" for an element of it.
"""

from __future__ import annotations

import gzip
import json
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES

FILE = Path(__file__).with_name("releases.json.gz")
_LONGEST_TRIED_ARRAY = 6
Tree = dict[str, Any]


@dataclass(frozen=True)
class JavaClass:
    # Without the package, such as "DenseLayer.Builder".
    name: str
    # Its own name, and those of its superclasses and interfaces.
    kinds: list[str]
    # What it writes or builds when nothing is set.
    defaults: Tree | None
    # The JSON of static fields, and of calls such as "RELU.getActivationFunction".
    constants: Tree
    # The names of the methods of the list and graph builders.
    methods: list[str]
    calls: list[int]

    def overloads(self, name: str) -> Tree:
        """The effects of a method, or of "new", by signature."""
        calls = (_recorded()["calls"][index] for index in self.calls)
        return {
            signature: effect for signature, effect in calls if signature.startswith(f"{name}(")
        }


@cache
def _recorded() -> Any:
    return json.loads(gzip.decompress(FILE.read_bytes()))


@cache
def classes(release: int) -> dict[str, JavaClass]:
    recorded = _recorded()["releases"]
    if RELEASES[release] not in recorded:
        raise UnsupportedError(
            f"Java source for DL4J {RELEASES[release]} cannot be read. Convert a model that the "
            f"program has saved. Source is read for {', '.join(recorded)}"
        )
    found: Tree = {}
    for name in RELEASES[: release + 1]:
        found |= recorded.get(name, {})
    return {name: JavaClass(**entry) for name, entry in found.items() if entry}


@cache
def in_any_release(name: str) -> list[JavaClass]:
    """Each recorded form of a class. An inner class may be named without its outer one."""
    return [
        JavaClass(**entry)
        for release in _recorded()["releases"].values()
        for known, entry in release.items()
        if entry and f".{known}".endswith(f".{name}")
    ]


def fields_of(tree: Tree) -> Tree:
    """The fields of an object. Older releases wrap them, as in {"dense": {...}}."""
    first = next(iter(tree.values()), None)
    return first if len(tree) == 1 and isinstance(first, dict) else tree


def _tag(tree: Tree) -> Any:
    if fields_of(tree) is not tree:
        return next(iter(tree))
    return tree.get("@class") or tree.get("type")


@cache
def _names_by_tag(release: int) -> dict[Any, str]:
    return {
        _tag(each.defaults): name.rpartition(".")[0] if name.endswith("Builder") else name
        for name, each in classes(release).items()
        if each.defaults and _tag(each.defaults)
    }


def class_of(tree: Tree, release: int) -> str:
    """The name of the class that writes this JSON."""
    return _names_by_tag(release).get(_tag(tree), "")


def is_a(value: Tree | str, kind: str, release: int) -> bool:
    """Whether an object's JSON, or a class's name, is of that class or interface."""
    found = classes(release).get(value if isinstance(value, str) else class_of(value, release))
    return found is not None and kind in found.kinds


def has_method(class_name: str, name: str, release: int) -> bool:
    found = classes(release)[class_name]
    return name in found.methods or bool(found.overloads(name))


def parameter_types(signature: str) -> list[str]:
    return [name for name in signature.partition("(")[2][:-1].split(",") if name]


def case_label(index: int, value: Any) -> str:
    """Names the case that an argument falls under. A call's arrays are tried at equal lengths."""
    if isinstance(value, list):
        return f"length {min(len(value), _LONGEST_TRIED_ARRAY)}"
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return f"{index}={json.dumps(value)}"


def filled(template: Any, arguments: list[Any]) -> Any:
    """A copy of a recorded value, with the arguments in their places."""
    if isinstance(template, list):
        return [filled(item, arguments) for item in template]
    if isinstance(template, dict):
        tree = {key: filled(item, arguments) for key, item in template.items()}
        return tree.pop("$", {}) | tree
    if isinstance(template, str) and template.startswith("$"):
        value: Any = arguments
        for index in template[1:].split("."):
            value = value[int(index)]
        return json.loads(json.dumps(value))
    return template
