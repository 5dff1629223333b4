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
from dl4j_import.inspection.report import Report

# Ruff's default, which is the narrowest that a user's project is likely to have.
_WIDTH = 88
_LONGEST_NAME = 30
_HEADER = '''"""A dl4j-import plugin. Pass it to any command with --plugin.

Translate each Java class: replace every `raise` below with the method's logic, then
compare the result with DL4J's by `dl4j-import verify`.
The guide is docs/guides/custom-vertex.md.
"""
'''
_IMPORTS: tuple[dict[str, tuple[str, ...]], ...] = (
    {"collections.abc": ("Mapping", "Sequence"), "dataclasses": ("field",), "typing": ("Any",)},
    {
        "dl4j_import": (
            *("Activation", "Layer", "Loss", "Parameter", "Preprocessor", "TensorType"),
            *("UnsupportedError", "Vertex", "register"),
        )
    },
)
_IMPORTED = {name for group in _IMPORTS for names in group.values() for name in names}
_TAKEN_CLASS_NAMES = {*keyword.kwlist, *dir(builtins), *_IMPORTED, "I", "O"}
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
        raise ExportError(f"{report.source}: no skeleton is written, because {_why_none(report)}")
    with staged(path, overwrite) as fresh:
        fresh.write_text(skeleton_text(report.unknown_classes), encoding="ascii")


def _why_none(report: Report) -> str:
    if report.modules:
        return (
            "skeletons are only for DL4J models. docs/extending.md says how to register a module "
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
    blocks, used = [], {"register", "UnsupportedError"}
    for custom in classes:
        lines = list(_class(custom, _class_name(custom, taken), classes))
        blocks.append("\n".join(lines))
        code = (re.sub(r'"[^"]*"|#.*', "", line) for line in lines)
        used.update(re.findall(r"\w+", "\n".join(code)))
    imports = "\n\n".join("\n".join(_imports(group, used)) for group in _IMPORTS)
    return f"{_HEADER}\n{imports}\n\n\n" + "\n\n\n".join(blocks) + "\n"


def _imports(modules: dict[str, tuple[str, ...]], used: set[str]) -> Iterator[str]:
    for module, offered in modules.items():
        names = [name for name in offered if name in used]
        if len(names) > 3:
            yield from (f"from {module} import (", *(f"    {name}," for name in names), ")")
        elif names:
            yield f"from {module} import {', '.join(names)}"


def _class(custom: CustomClass, name: str, classes: Sequence[CustomClass]) -> Iterator[str]:
    yield from _with_string("@register(", custom.name, ")", "")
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
        yield from _field(slot, taken)
    for method in _methods(custom):
        signature, advice = _METHODS[method]
        yield from ("", f"    def {method}{signature}:")
        if method == "parameters":
            yield from _comment(parameters_in_words(custom, classes), " " * 8)
            if names := custom.uses[0].parameter_names:
                yield from _comment(f"The file names them {list(names)!a}.", " " * 8, 2)
        yield from _comment(advice, " " * 8)
        yield "        raise UnsupportedError("
        yield f'            "unfinished plugin: write {name}.{method}"'
        yield "        )"


def _methods(custom: CustomClass) -> list[str]:
    """A shape or a count that is merely likely is left to write, since a default would hide it."""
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


def _field(slot: CustomField, taken: set[str]) -> Iterator[str]:
    """A field is matched to its key without case and underscores, or else names its key."""
    is_optional = slot.type.endswith("| None")
    name = re.sub(r"(?<=[a-z0-9])(?=[A-Z])", "_", slot.key).lower().strip("_")
    name = _SNAKE_CASE.get(name, name)
    is_plain = slot.key.isascii() and re.fullmatch(r"[a-z][a-z0-9_]*", name)
    if not is_plain or len(name) + len(slot.type) > _WIDTH - 16:
        name, is_plain = f"field_{len(taken) - len(_TAKEN_FIELD_NAMES) + 1}", False
    while name in taken:
        name += "_"
    taken.add(name)
    if is_plain:
        yield f"    {name}: {slot.type}" + " = None" * is_optional
        return
    yield f"    {name}: {slot.type} = field("
    yield from ["        default=None,"] * is_optional
    yield from _with_string('metadata={"key": ', slot.key, "},", " " * 8)
    yield "    )"


def _escaped(text: str) -> str:
    return text.encode("unicode_escape").decode().replace('"', r"\x22").replace("#", r"\x23")


def _with_string(before: str, text: str, after: str, indent: str) -> Iterator[str]:
    line = f'{indent}{before}"{_escaped(text)}"{after}'
    if len(line) <= _WIDTH:
        yield line
        return
    pieces = [""]
    for character in map(_escaped, text):
        if len(indent + pieces[-1] + character) > _WIDTH - 6:
            pieces.append("")
        pieces[-1] += character
    yield indent + before.rstrip()
    yield from (f'{indent}    "{piece}"' for piece in pieces)
    yield indent + after


def _comment(text: str, indent: str, most_lines: int | None = None) -> Iterator[str]:
    """`text` is printable ASCII. A quote starts each later line that the file's text is on, so
    that no tool takes it for an instruction such as `noqa`."""
    later = f"{indent}# " + ("> " if most_lines else "")
    yield from textwrap.wrap(
        text.replace("#", r"\x23")[: 4 * _WIDTH],
        _WIDTH,
        initial_indent=f"{indent}# ",
        subsequent_indent=later,
        max_lines=most_lines,
    )
