"""A Griffe extension that keeps the generated reference to what the docstrings say."""

import re
from textwrap import dedent
from typing import Any

import griffe


class PlainReference(griffe.Extension):
    def on_package(self, *, pkg: griffe.Module, **kwargs: Any) -> None:
        if pkg.name == "dl4j_layers":
            _simplify(pkg, pkg)
        elif pkg.name == "dl4j_import":
            # mkdocs.yml has the converters loaded first, since some public names are theirs.
            for part in (pkg, pkg.modules_collection["dl4j_converters"]):
                _simplify(part, pkg)


def _simplify(thing: griffe.Object, package: griffe.Module) -> None:
    if thing.docstring and not thing.is_module:
        text = _with_returns_as_prose(thing.docstring.value)
        thing.docstring.value = _with_links(text, package, thing.name)
    # Many annotations name private aliases, so the docstrings give the types in words.
    if isinstance(thing, griffe.Attribute):
        thing.annotation = None
    elif isinstance(thing, griffe.Function):
        thing.returns = None
        for parameter in thing.parameters:
            parameter.annotation = None
    elif isinstance(thing, griffe.Class):
        _hide_undocumented(thing, package)
    for member in thing.members.values():
        if not member.is_alias:
            _simplify(member, package)


def _with_returns_as_prose(text: str) -> str:
    """As a section, a result without a type would be a list item that begins with a dash."""
    return re.sub(r"(?m)^Returns:\n((?: .*\n?)+)", lambda m: f"**Returns:**\n{dedent(m[1])}", text)


def _with_links(text: str, package: griffe.Module, own_name: str) -> str:
    classes = [name for name in package.exports if name[0].isupper() and name != own_name]
    return re.sub(rf"`({'|'.join(classes)})`", rf"[`\1`][{package.name}.\1]", text)


def _hide_undocumented(cls: griffe.Class, package: griffe.Module) -> None:
    """A constructor is shown with the arguments that its class's docstring lists, if any."""
    if package.name == "dl4j_layers":
        # The rest is Keras's interface, or private.
        for name in cls.members.keys() - {"__init__"}:
            del cls.members[name]
    elif "__init__" in cls.members and cls.docstring:
        section = re.search(r"^Args:\n((?: .*\n?)+)", cls.docstring.value, re.MULTILINE)
        if section is None:
            del cls.members["__init__"]
            return
        names = ["self", *re.findall(r"^    \**(\w+): ", section[1], re.MULTILINE)]
        init = cls.members["__init__"]
        init.parameters = griffe.Parameters(*(p for p in init.parameters if p.name in names))
