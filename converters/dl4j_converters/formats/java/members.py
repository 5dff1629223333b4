"""The project's own classes at work: their fields, constructors, methods and lambdas."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tree_sitter import Node

from dl4j_converters.formats.java import callers
from dl4j_converters.formats.java.arithmetic import PRIMITIVES, UNBOXED, cast, default_of, kind_of
from dl4j_converters.formats.java.declarations import (
    Field,
    Method,
    Type,
    child,
    children,
    is_annotated,
    modifiers,
    text,
    type_name,
)
from dl4j_converters.formats.java.library import Library
from dl4j_converters.formats.java.paths import Cell, Items, Table, is_plain
from dl4j_converters.formats.java.project import Project, library_name
from dl4j_converters.formats.java.values import Constant, Instance, Place, Unknown, refusal

MOST_DEPTH = 40
_WIDENING = ["char", "int", "long", "float", "double"]
_IMPLICIT = {"toString", "equals", "hashCode", "compareTo", "compare", "close"}
# Lombok writes code for these that sets the fields.
_SETTING = {"@Data", "@Setter", "@Builder", "@AllArgsConstructor", "@ConfigurationProperties"}


@dataclass(eq=False)
class Scope:
    owner: Type
    parent: Scope | None = None
    this: Own | None = None
    cells: dict[str, Cell] = field(default_factory=dict)

    def inner(self) -> Scope:
        return Scope(self.owner, self, self.this)

    def outwards(self) -> Iterator[Scope]:
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def place(self, node: Node) -> Place:
        return self.owner.source.place(node)


@dataclass(eq=False)
class Own:
    """An object of one of the project's classes."""

    owner: Type = field(repr=False)
    kind: str
    place: Place
    # The scope that it was made in, for an inner or an anonymous class.
    around: Scope | None = field(default=None, repr=False)
    cells: dict[Field, Cell] = field(default_factory=dict, repr=False)
    # The part of it that a library's class provides.
    base: Any = field(default=None, repr=False)
    # Its name, for an enum's constant.
    constant: str = ""


def _turn_of(node: Node, found: Field | None) -> int:
    """Initializers run in the order of the source, but a constant has its value from the start."""
    value = node.child_by_field_name("value")
    if found and "final" in found.modifiers and value and value.type.endswith("literal"):
        return -1
    return node.start_byte


class Members(Library, ABC):
    def __init__(self, project: Project, values: Mapping[str, Any]) -> None:
        super().__init__(values)
        self.project = project
        self.is_from_main = False
        # The methods in progress, each with its arguments and the time at which it began.
        self.stack: list[tuple[Method, list[Any], int]] = []
        # The parameters about which callers disagree.
        self.disputed: set[tuple[Method, int]] = set()
        self.constructions: list[tuple[Method, list[Any], int]] = []
        self._statics: dict[Type, dict[Field, Cell]] = {}

    @abstractmethod
    def evaluate(self, node: Node, scope: Scope, kind: str = "") -> Any: ...

    @abstractmethod
    def execute(self, node: Node, scope: Scope) -> None: ...

    def arguments(self, node: Node, scope: Scope) -> list[Any]:
        given = children(node.child_by_field_name("arguments"))
        return [self.evaluate(each, scope) for each in given]

    def scope_of(self, owner: Type, this: Own | None) -> Scope:
        around = this.around if this else None
        if not around and owner.outer:
            around = self.scope_of(owner.outer, None)
        return Scope(owner, around, this)

    def field_cell(self, owner: Type, this: Own | None, name: str) -> Cell | None:
        for each in self.project.lineage(owner):
            if found := each.fields.get(name):
                if "static" in found.modifiers:
                    return self.statics(each)[found]
                return this.cells.get(found) if this else None
        return None

    def statics(self, owner: Type) -> dict[Field, Cell]:
        if owner not in self._statics:
            with self.setting_up():
                cells = self._statics[owner] = self._blank(owner, is_static=True)
                self._initialize(cells, self.scope_of(owner, None))
                self._forget_changed(cells)
        return self._statics[owner]

    def _blank(self, owner: Type, is_static: bool) -> dict[Field, Cell]:
        return {
            each: self.cell(name, each.kind, default_of(each.kind), owner.source.place(each.node))
            for name, each in owner.fields.items()
            if ("static" in each.modifiers) == is_static
        }

    def _initialize(self, cells: dict[Field, Cell], scope: Scope) -> None:
        """Runs the initializers of a class, or with `scope.this` those of an object."""
        block = "block" if scope.this else "static_initializer"
        steps: list[tuple[Node, Field | None]] = [
            (node, None) for node in scope.owner.members if node.type == block
        ]
        steps += [(each.node, each) for each in cells if each.owner is scope.owner]
        for node, found in sorted(steps, key=lambda step: _turn_of(*step)):
            if not found:
                self.execute(node if scope.this else children(node)[0], scope)
            elif node.type == "enum_constant" and not node.child_by_field_name("body"):
                made = self.construct(scope.owner, self.arguments(node, scope), scope.place(node))
                made.constant = found.name
                self.store(cells[found], made)
            elif node.type == "enum_constant" or (node.parent and node.parent.has_error):
                self.forget(cells[found])
            elif "final" not in found.modifiers and is_annotated(found.modifiers - _SETTING):
                # A framework sets it, from the command line or from a file.
                self.forget(cells[found])
            elif value := node.child_by_field_name("value"):
                self.store(cells[found], self.evaluate(value, scope, found.kind))

    def _forget_changed(self, cells: dict[Field, Cell]) -> None:
        """Forgets the fields that code outside this run may have changed."""
        for each, cell in cells.items():
            is_container = isinstance(cell.value, Items | Table)
            if "final" in each.modifiers and not is_container:
                continue
            changers = callers.changers(self.project, each)
            if self.is_from_main:
                above = callers.roots(self.project, changers)
                is_open = any(callers.is_entry_point(m) and not m.is_main for m in above)
                is_open |= any(m.node.has_error or m.name in _IMPLICIT for m in changers)
                if any(m is m.owner.setup for m in (*changers, *above)):
                    # Loading a class by its name runs its static block.
                    is_open |= bool(self.project.containing(b"Class.forName"))
            else:
                has_setter = (modifiers(each.owner.node) | each.modifiers) & _SETTING
                is_open = bool(changers or (has_setter and "static" not in each.modifiers))
                # Nothing that can be seen gives it a value.
                is_open |= not cell.value and not each.node.child_by_field_name("value")
            if is_open or callers.is_reflected(self.project, each):
                self.forget(cell)

    def construct(
        self, owner: Type, arguments: list[Any] | None, place: Place, around: Scope | None = None
    ) -> Own:
        """Makes an object. Without arguments, it is one that any constructor may have made."""
        made = Own(owner, owner.name or owner.parent_names[0], place, around)
        self.statics(owner)
        for each in self.project.lineage(owner):
            made.cells |= self._blank(each, is_static=False)
        constructors = [each for each in owner.methods if each.is_constructor]
        if arguments is not None:
            self._set_up(made, owner, arguments, place)
        elif len(constructors) == 1:
            self.invoke(constructors[0], made, None, place)
        elif constructors:
            ways = (partial(self.invoke, each, made, None, place) for each in constructors)
            self.fork(Unknown((), place), ways)
        else:
            self._set_up(made, owner, [], place)
        if self.is_setting_up:
            self._forget_changed(made.cells)
        return made

    def _set_up(self, made: Own, owner: Type, arguments: list[Any], place: Place) -> None:
        constructors = [each for each in owner.methods if each.is_constructor]
        if chosen := self.overload(constructors, arguments):
            self.invoke(chosen, made, arguments, place)
            return
        self._set_up_parent(made, owner, [] if owner.name else arguments, place)
        if not owner.name or not (arguments or constructors or owner.setup.parameters):
            return
        cells = [cell for each, cell in made.cells.items() if each.owner is owner]
        is_compact = any(n.type == "compact_constructor_declaration" for n in owner.members)
        is_written = owner.setup.parameters or "@AllArgsConstructor" in modifiers(owner.node)
        if is_written and not is_compact and len(cells) == len(arguments):
            for cell, value in zip(cells, arguments, strict=True):
                self.store(cell, value)
        elif arguments or "@NoArgsConstructor" not in modifiers(owner.node):
            self.escape(arguments, place)
            for cell in cells:
                self.forget(cell)

    def _set_up_parent(self, made: Own, owner: Type, arguments: list[Any], place: Place) -> None:
        if owner.node.child_by_field_name("superclass") or not owner.name:
            name = owner.parent_names[0]
            parent = self.project.find_type(name, owner.outer or owner)
            if not parent:
                made.base = self.new_library(name, owner, arguments, place)
            elif owner not in self.project.lineage(parent):
                self._set_up(made, parent, arguments, place)
        self._initialize(made.cells, self.scope_of(owner, made))

    def new_library(self, name: str, context: Type, arguments: list[Any], place: Place) -> Any:
        package, kind = library_name(name, context.source)
        made = self.new_builtin(kind, arguments, place)
        if made is NotImplemented:
            made = self.record(kind, "new", arguments, place)
            made.package = package
        return made

    def methods(self, owner: Type, name: str) -> list[Method]:
        """The methods of that name, less those that are overridden."""
        found: dict[tuple[str, ...], Method] = {}
        for each in self.project.lineage(owner):
            for method in each.methods:
                if method.name == name and not method.is_constructor:
                    key = tuple(kind.rpartition(".")[2] for _, kind in method.parameters)
                    if key not in found or not found[key].body:
                        found[key] = method
        return list(found.values())

    def overload(self, methods: list[Method], arguments: list[Any]) -> Method | None:
        """The one that Java picks, or None if the values do not tell."""
        fitting = [each for each in methods if each.takes(len(arguments))]
        if len(fitting) < 2:
            return fitting[0] if fitting else None
        costs = {}
        for method in fitting:
            kinds = [kind for _, kind in method.parameters]
            kinds += kinds[-1:] * (len(arguments) - len(kinds))
            cost = sum(map(self._distance, arguments, kinds))
            costs[method] = cost + 100 * method.has_varargs
        best, second, *_ = sorted(fitting, key=costs.__getitem__)
        # Java goes by a variable's type, which may be Object whatever it holds.
        takes_any = any(k == "Object" for m in fitting if costs[m] < 1000 for _, k in m.parameters)
        is_clear = costs[second] >= 1000 or not takes_any
        return best if costs[best] < costs[second] and is_clear else None

    def _distance(self, value: Any, kind: str) -> int:
        if kind.endswith("..."):
            kind = kind[:-3] + "[]" * isinstance(value, Items)
        kind, own = kind.rpartition(".")[2], kind_of(value)
        if isinstance(value, Unknown):
            return 0
        if kind == "Object":
            return 20
        if own in _WIDENING and kind in _WIDENING[_WIDENING.index(own) :]:
            return _WIDENING.index(kind) - _WIDENING.index(own)
        if own:
            return 0 if kind == own else 10 if UNBOXED.get(kind) == own else 1000
        if isinstance(value, Items):
            return 0 if kind == f"{value.kind}[]" else 1000 if is_plain(kind) else 5
        if isinstance(value, Instance):
            if kind in (name.rpartition(".")[2] for name in (value.declared, value.kind)):
                return 0 if kind == (value.declared or value.kind).rpartition(".")[2] else 5
            if not value.declared and value.origin and value.origin.name not in ("new", "build"):
                return 5
        if isinstance(value, Own) and kind in (t.name for t in self.project.lineage(value.owner)):
            return 0
        if isinstance(value, Constant) and kind == value.owner.rpartition(".")[2]:
            return 0
        return 1000 if kind in PRIMITIVES or (value is not None and is_plain(kind)) else 5

    def unfollowed(self, target: Any, name: str, arguments: list[Any], place: Place) -> Any:
        result = self.record(target, name, arguments, place)
        self.escape(arguments, place)
        if isinstance(target, Own):
            for each, cell in target.cells.items():
                if isinstance(cell.value, Instance) and cell.value.is_builder:
                    self.escape(cell.value, place)
                elif callers.changers(self.project, each):
                    self.forget(cell)
        return result

    def invoke(
        self, method: Method, this: Own | None, arguments: list[Any] | None, place: Place
    ) -> Any:
        """Runs a method. Without arguments, its parameters are unknown."""
        began = next((time for each, _, time in self.stack if each is method), None)
        is_endless = began is not None and self.doubts(began)
        if not method.body or method.node.has_error or is_endless:
            if this and method.is_constructor:
                for cell in this.cells.values():
                    self.forget(cell)
            return self.unfollowed(this or method.owner.name, method.name, arguments or [], place)
        if len(self.stack) >= MOST_DEPTH:
            raise refusal(place, f"the calls are nested more than {MOST_DEPTH} deep")
        self.statics(method.owner)
        scope = self.scope_of(method.owner, None if "static" in method.modifiers else this).inner()
        declared = scope.place(child(method.node, "name"))
        for index, (name, kind) in enumerate(method.parameters):
            is_rest, kind = kind.endswith("..."), kind.replace("...", "[]")
            if arguments is None or (method, index) in self.disputed:
                value = self.ask(self.variable(name, declared), kind)
            elif is_rest:
                value = self._varargs(arguments[index:], kind[:-2])
            else:
                value = arguments[index]
            scope.cells[name] = self.cell(name, kind, value, declared)
        self.stack.append((method, [cell.value for cell in scope.cells.values()], self.tick()))
        if method.is_constructor:
            self.constructions.append(self.stack[-1])
        try:
            result = self.until(("return",), partial(self._run_body, method, scope))
        finally:
            self.stack.pop()
        return cast(result, type_name(method.node.child_by_field_name("type")))

    def _varargs(self, rest: list[Any], kind: str) -> Any:
        if len(rest) == 1 and isinstance(rest[0], Items) and not kind.endswith("[]"):
            return rest[0]
        if len(rest) == 1 and isinstance(rest[0], Unknown):
            # It may be one element or the whole array, so not even the length is known.
            return rest[0]
        return self.items((cast(each, kind) for each in rest), kind)

    def _run_body(self, method: Method, scope: Scope) -> None:
        statements = children(method.body)
        if method.is_constructor and scope.this:
            set_up, arguments = self._set_up_parent, []
            if statements and statements[0].type == "explicit_constructor_invocation":
                first = statements.pop(0)
                arguments = self.arguments(first, scope)
                if text(child(first, "constructor")) == "this":
                    set_up = self._set_up
            set_up(scope.this, method.owner, arguments, scope.place(method.node))
        for each in statements:
            self.execute(each, scope)

    def generated(self, target: Own, name: str, arguments: list[Any]) -> Any:
        """The methods that Java writes for enums and records, and that Lombok writes."""
        if target.constant and name in ("name", "toString"):
            return target.constant
        if target.constant and name == "equals" and isinstance(arguments[0], Own):
            return target is arguments[0]
        if target.constant and name == "ordinal":
            return list(target.owner.fields).index(target.constant)
        if target.base and not is_annotated(modifiers(target.owner.node)):
            return NotImplemented
        bare = re.sub("^(?:get|is|set)([A-Z])", lambda match: match[1].lower(), name)
        cell = self.field_cell(target.owner, target, bare)
        if not cell or len(arguments) > 1:
            return NotImplemented
        if not arguments:
            return cell.value
        self.store(cell, arguments[0])
        return target

    def enter(self, method: Method) -> None:
        """Runs a method as code outside the project would call it."""
        owner, this = method.owner, None
        place = owner.source.place(method.node)
        self.is_from_main = method.is_main
        self.statics(owner)
        if method.is_constructor:
            self.construct(owner, None, place)
            return
        if "static" not in method.modifiers:
            with self.setting_up():
                this = self.construct(owner, None, place)
        self.invoke(method, this, None, place)
