"""Writes a plugin for a model's unknown classes, with their logic left to fill in.

Text from the file reaches the plugin in three ways only: as an escaped string, as an escaped
comment, or as a name that is made of ASCII letters and digits.
"""

from __future__ import annotations

import builtins
import keyword
import re
import textwrap
from collections.abc import Iterator, Sequence
from pathlib import Path

from dl4j_converters.containers.atomic import staged
from dl4j_converters.errors import ExportError
from dl4j_converters.formats.description import CustomClass, CustomField
from dl4j_converters.network.node import Layer
from dl4j_import.inspection.formatter import WIDTH, formatted
from dl4j_import.inspection.report import Report

_LONGEST_NAME = 30
_LONGEST_LITERAL = 60
_HEADER = '''"""A dl4j-import plugin. Pass it to any command with --plugin.

Translate each Java class: replace every `raise` below with the method's logic, then
compare the result with DL4J's by `dl4j-import verify`.
The guide is docs/guides/custom-vertex.md.
"""
'''
# The formatter removes those that a plugin does not use.
_IMPORTS = """
from collections.abc import Mapping, Sequence
from dataclasses import field
from typing import Any

from dl4j_import import (
    Activation, Layer, Loss, Parameter, Preprocessor, TensorType, UnsupportedError, Vertex, register
)
"""
_TAKEN_CLASS_NAMES = {*keyword.kwlist, *dir(builtins), *re.findall(r"\w+", _IMPORTS), "I", "O"}
# Members of the base classes, and names that the class's own lines need.
_TAKEN_FIELD_NAMES = {
    *keyword.kwlist,
    *dir(Layer),
    *("keras_loss", "field", "bool", "int", "float", "str", "tuple", "l"),
}
_SNAKE_CASE = {"nin": "n_in", "nout": "n_out"}
_METHODS = {
    "parameters": (
        "(self) -> Sequence[Parameter]",
        "The arrays of the Java class's ParamInitializer, in the order of the flat vector, "
        'such as [self.weight("W", (rows, columns), "F"), self.bias("b", columns)].',
    ),
    "output_type": (
        "(self, inputs: Sequence[TensorType]) -> TensorType",
        "inputs[0] if the shape stays; otherwise inputs[0].with_shape([...]).",
    ),
    "keras_layer": (
        "(self, context: Any) -> Any",
        "A Keras layer with dtype=context.dtype that computes the forward pass. "
        "context.keras_layer(node) builds an activation or a layer that a field holds. "
        "A Keras layer that holds one needs from_config, as the guide shows.",
    ),
    "keras_loss": (
        "(self) -> Any",
        "A Keras loss that sums over outputs and time steps, and divides by the batch size.",
    ),
}


def write_skeleton(report: Report, path: Path, overwrite: bool) -> None:
    if not report.unknown_classes:
        raise ExportError(f"{report.source}: no skeleton is written, because {_obstacle(report)}")
    with staged(path, overwrite) as fresh:
        fresh.write_text(skeleton_text(report.unknown_classes), encoding="ascii")


def _obstacle(report: Report) -> str:
    if report.modules:
        return (
            "skeletons are only for DL4J models. docs/bigdl.md says how to register a module "
            "by hand"
        )
    if report.unsupported:
        return "a plugin cannot supply what is unsupported in it"
    return (
        "it has no unknown class that a plugin could supply: no layer, vertex, activation, "
        "preprocessor or loss"
    )


def parameters_in_words(custom: CustomClass, classes: Sequence[CustomClass]) -> str:
    if custom.parameters_left is None:
        return "The file does not tell how many parameters it has."
    if custom.parameters_left == 0:
        return "It has no parameters."
    sharers = sum(len(each.uses) for each in classes if each.parameters_left)
    whom = "it" if sharers == 1 else f"the {sharers} unknown layers and vertices together"
    return f"Parameters left for {whom}: {custom.parameters_left:,}."


def skeleton_text(classes: Sequence[CustomClass]) -> str:
    taken = set(_TAKEN_CLASS_NAMES)
    lines = [_HEADER, _IMPORTS]
    for custom in classes:
        lines += _class(custom, _class_name(custom, taken), classes)
    return formatted("\n".join(lines))


def _class(custom: CustomClass, name: str, classes: Sequence[CustomClass]) -> Iterator[str]:
    yield f"@register({_literal(custom.name)})"
    yield f"class {name}({custom.kind.title()}):"
    yield from _comment(f"Used in {[use.vertex for use in custom.uses]!a}", "    ", 2)
    counts = [use.input_count for use in custom.uses]
    if set(counts) != {1}:
        yield from (f"    min_inputs = {min(counts)}", f"    max_inputs = {max(counts)}")
    taken = set(_TAKEN_FIELD_NAMES)
    for slot in custom.fields:
        values = dict.fromkeys(ascii(use.values.get(slot.key)) for use in custom.uses)
        yield ""
        yield from _comment(f"In the file: {' or '.join(values)}", "    ", 2)
        yield _field(slot, taken)
    for method in _methods(custom):
        signature, advice = _METHODS[method]
        yield f"    def {method}{signature}:"
        if method == "parameters":
            yield from _comment(parameters_in_words(custom, classes), " " * 8)
            if names := custom.uses[0].parameter_names:
                yield from _comment(f"The file names them {list(names)!a}.", " " * 8, 2)
        yield from _comment(advice, " " * 8)
        yield f'        raise UnsupportedError("unfinished plugin: write {name}.{method}")'


def _methods(custom: CustomClass) -> list[str]:
    """Names the methods left to write. A default would hide a shape or count that is wrong."""
    if custom.kind == "loss":
        return ["keras_loss"]
    parameters = ["parameters"] if custom.parameters_left != 0 else []
    return [*parameters, *(["output_type"] if custom.kind != "activation" else []), "keras_layer"]


def _class_name(custom: CustomClass, taken: set[str]) -> str:
    words = re.findall(r"[A-Za-z0-9]+", re.split(r"[.$]", custom.name)[-1])
    name = "".join(word[0].upper() + word[1:] for word in words)[:_LONGEST_NAME]
    stem = name = name if name[:1].isalpha() else f"Custom{name}"
    number = 1
    while name in taken:
        number += 1
        name = f"{stem}{number}"
    taken.add(name)
    return name


def _field(slot: CustomField, taken: set[str]) -> str:
    """Declares a field. It states its key unless the two differ only in case and underscores."""
    is_optional = slot.type.endswith("| None")
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", slot.key).lower().strip("_")
    name = _SNAKE_CASE.get(name, name)
    is_plain = slot.key.isascii() and re.fullmatch(r"[a-z][a-z0-9_]*", name)
    if not is_plain or len(name) + len(slot.type) > WIDTH - 16:
        name, is_plain = f"field_{len(taken) - len(_TAKEN_FIELD_NAMES) + 1}", False
    while name in taken:
        name += "_"
    taken.add(name)
    if is_plain:
        return f"    {name}: {slot.type}" + (" = None" if is_optional else "")
    default = "default=None, " if is_optional else ""
    return f"    {name}: {slot.type} = field({default}metadata={{'key': {_literal(slot.key)}}})"


def _literal(text: str) -> str:
    """Quotes the text in pieces, since the formatter joins literals but never breaks one."""
    starts = range(0, max(len(text), 1), _LONGEST_LITERAL)
    return " ".join(ascii(text[start : start + _LONGEST_LITERAL]) for start in starts)


def _comment(text: str, indent: str, most_lines: int | None = None) -> Iterator[str]:
    """Wraps printable ASCII as a comment. With `most_lines` it holds text from the file, so `>`
    starts each later line, and no tool takes that for an instruction such as `noqa`."""
    later = f"{indent}# " + ("> " if most_lines else "")
    yield from textwrap.wrap(
        text.replace("#", r"\x23")[: 4 * WIDTH],
        WIDTH,
        initial_indent=f"{indent}# ",
        subsequent_indent=later,
        max_lines=most_lines,
    )
