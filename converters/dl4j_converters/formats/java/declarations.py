"""A parsed Java file, and the classes, fields and methods that it declares."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import tree_sitter_java
from tree_sitter import Language, Node, Parser

from dl4j_converters.formats.java.values import Place

_JAVA = Language(tree_sitter_java.language())
TYPE_DECLARATIONS = {f"{kind}_declaration" for kind in ("class", "interface", "enum", "record")}
# These neither make a framework call a method nor make it set a field.
_IDLE_ANNOTATIONS = {"@SuppressWarnings", "@Deprecated", "@Getter", "@NonNull", "@Nullable"}


def text(node: Node | None) -> str:
    return node.text.decode() if node and node.text else ""


def child(node: Node, name: str) -> Node:
    """A part that the grammar guarantees."""
    found = node.child_by_field_name(name)
    assert found is not None, (node.type, name)
    return found


def children(node: Node | None) -> list[Node]:
    return [each for each in node.named_children if not each.is_extra] if node else []


def descendants(node: Node) -> Iterator[Node]:
    waiting = [node]
    while waiting:
        yield (each := waiting.pop())
        waiting += reversed(each.children)


def type_name(node: Node | None) -> str:
    """A type without its type arguments, annotations and spaces."""
    return re.sub(r"@\w+|<.*>|\s", "", text(node), flags=re.DOTALL)


def declared_type(declaration: Node, declarator: Node) -> str:
    brackets = type_name(declarator.child_by_field_name("dimensions"))
    return type_name(declaration.child_by_field_name("type")) + brackets


def modifiers(node: Node) -> set[str]:
    found = node.child(0)
    if not found or found.type != "modifiers":
        return set()
    return {text(each).partition("(")[0].strip() for each in found.children}


def is_annotated(words: set[str]) -> bool:
    return any(word.startswith("@") for word in words - _IDLE_ANNOTATIONS)


def parameters_of(node: Node | None) -> list[tuple[str, str]]:
    """The name and the type of each. The type of variable arguments ends in "..."."""
    found = []
    for each in children(node):
        if each.type == "formal_parameter":
            found.append((text(child(each, "name")), declared_type(each, each)))
        elif each.type == "spread_parameter":
            *_, kind, declarator = children(each)
            found.append((text(declarator), type_name(kind) + "..."))
        elif each.type == "identifier":
            found.append((text(each), "var"))
    return found


class Source:
    def __init__(self, path: Path, data: bytes) -> None:
        self.path, self.data = path, data
        self.root = Parser(_JAVA).parse(data).root_node
        self.package = ""
        # The full name of each import by its last part, and what is imported with a star.
        self.imports: dict[str, str] = {}
        self.stars: list[str] = []
        self.static_imports: list[str] = []
        self.types: dict[str, Type] = {}
        for node in self.root.named_children:
            if node.type in TYPE_DECLARATIONS:
                self.types[text(node.child_by_field_name("name"))] = Type(node, self, None)
            elif node.type == "package_declaration":
                self.package = type_name(children(node)[-1])
            elif node.type == "import_declaration":
                self._add_import(node)

    def _add_import(self, node: Node) -> None:
        name = ".".join(type_name(each) for each in children(node))
        start, _, last = name.rpartition(".")
        if any(each.type == "static" for each in node.children):
            self.static_imports.append(name)
        if last == "*":
            self.stars.append(start)
        else:
            self.imports[last] = name

    @cached_property
    def _lines(self) -> list[str]:
        return self.data.decode().split("\n")

    def place(self, node: Node) -> Place:
        row = node.start_point[0]
        return Place(self.path, row + 1, self._lines[row].strip())

    def mentions(self, pattern: bytes) -> Iterator[Node]:
        """The identifiers at which the pattern matches: no comments, and no strings."""
        for match in re.finditer(pattern, self.data):
            start = match.end() - len(match[0].lstrip(b".+-"))
            node = self.root.descendant_for_byte_range(start, start + 1)
            if node and node.type.endswith("identifier"):
                yield node

    def method_at(self, node: Node) -> Method | None:
        """The method of a named class that holds the node, or else that class's `setup`."""
        found, types = None, self.types
        while owner := next((t for t in types.values() if holds(t.node, node)), None):
            found = next((m for m in owner.methods if holds(m.node, node)), owner.setup)
            types = owner.inner
        return found


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte < outer.end_byte


@dataclass(eq=False)
class Field:
    name: str
    kind: str
    modifiers: set[str]
    node: Node
    owner: Type


class Method:
    """A method or a constructor. A class's `setup` stands for its initializers."""

    def __init__(self, node: Node, owner: Type) -> None:
        self.node, self.owner = node, owner
        self.name = text(node.child_by_field_name("name"))
        self.is_constructor = node.type != "method_declaration"
        self.modifiers = modifiers(node)
        self.body = node.child_by_field_name("body")

    @cached_property
    def parameters(self) -> list[tuple[str, str]]:
        return parameters_of(self.node.child_by_field_name("parameters"))

    @property
    def has_varargs(self) -> bool:
        return any(kind.endswith("...") for _, kind in self.parameters)

    @property
    def is_main(self) -> bool:
        return self.name == "main" and "static" in self.modifiers

    def takes(self, count: int) -> bool:
        wanted = len(self.parameters)
        return count >= wanted - 1 if self.has_varargs else count == wanted


class Type:
    def __init__(self, node: Node, source: Source, outer: Type | None) -> None:
        self.node, self.source, self.outer = node, source, outer
        self.name = text(node.child_by_field_name("name"))
        self.setup = Method(node, self)

    @cached_property
    def members(self) -> list[Node]:
        body = self.node.child_by_field_name("body") or children(self.node)[-1]
        found = []
        for each in children(body):
            found += children(each) if each.type == "enum_body_declarations" else [each]
        return found

    @cached_property
    def parent_names(self) -> list[str]:
        """The superclass first, if there is one."""
        if self.node.type == "object_creation_expression":
            return [type_name(child(self.node, "type"))]
        found = []
        for each in children(self.node):
            if each.type == "superclass":
                found += children(each)
            elif each.type in ("super_interfaces", "extends_interfaces"):
                found += children(children(each)[0])
        return [type_name(each) for each in found]

    @cached_property
    def inner(self) -> dict[str, Type]:
        found = (Type(n, self.source, self) for n in self.members if n.type in TYPE_DECLARATIONS)
        return {each.name: each for each in found}

    @cached_property
    def methods(self) -> list[Method]:
        kinds = ("method_declaration", "constructor_declaration")
        return [Method(node, self) for node in self.members if node.type in kinds]

    @cached_property
    def fields(self) -> dict[str, Field]:
        found = [Field(*each, {"final"}, self.node, self) for each in self.setup.parameters]
        for node in self.members:
            if node.type == "enum_constant":
                name = text(child(node, "name"))
                found.append(Field(name, self.name, {"static", "final"}, node, self))
            elif node.type in ("field_declaration", "constant_declaration"):
                words = modifiers(node)
                if node.type == "constant_declaration":
                    words |= {"static", "final"}
                for each in node.children_by_field_name("declarator"):
                    name = text(child(each, "name"))
                    found.append(Field(name, declared_type(node, each), words, each, self))
        return {each.name: each for each in found}
