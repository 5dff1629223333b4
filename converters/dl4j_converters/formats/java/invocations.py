"""Finds what a call or a `new` in the source means: the project's code, or a library's."""

from __future__ import annotations

import re
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from tree_sitter import Node

from dl4j_converters.formats.java.arithmetic import kind_of, math_call
from dl4j_converters.formats.java.callers import CALLBACKS
from dl4j_converters.formats.java.declarations import (
    Method,
    Type,
    child,
    children,
    modifiers,
    parameters_of,
    text,
    type_name,
)
from dl4j_converters.formats.java.library import within
from dl4j_converters.formats.java.members import Own, Scope
from dl4j_converters.formats.java.paths import Items, Table, computed
from dl4j_converters.formats.java.project import Project, library_name
from dl4j_converters.formats.java.statements import Statements
from dl4j_converters.formats.java.values import Instance, Place, Unknown

_SIZES = re.compile(r"size|length|inputColumns|totalOutcomes|(?:num|getNum)[A-Z]\w*|get\w*Size")
# Such methods are not overridden.
_FIXED = {"private", "static"}
# With these, libraries fill in the fields of an object that they are given.
_BINDING = {"readerForUpdating", "updateValue", "populate", "copyProperties", "ofInstance"}
_COMPOSING = {"andThen", "compose", "and", "or", "negate"}


@dataclass(frozen=True)
class LibraryName:
    """A name that the project does not declare: a package, a class or a constant."""

    written: str


@dataclass(eq=False)
class Closure:
    node: Node = field(repr=False)
    scope: Scope = field(repr=False)
    place: Place
    kind: str = "lambda"


@dataclass(eq=False)
class Context:
    """The statements and the methods that were in progress when a builder was made."""

    statements: tuple[tuple[Node, Scope], ...]
    stack: list[tuple[Method, list[Any], int]]


class Invocations(Statements):
    def __init__(self, project: Project, values: Mapping[str, Any]) -> None:
        super().__init__(project, values)
        self.contexts: dict[Instance, Context] = {}
        self._readings: dict[int, tuple[Any, dict[str, Any]]] = {}
        self._called_back: set[Own | Closure] = set()
        # The callbacks that build a network.
        self._building: list[tuple[list[Any], Place]] = []

    @abstractmethod
    def meaning(self, node: Node, scope: Scope, kind: str = "") -> Any: ...

    def type_named(self, name: str, scope: Scope) -> Type | None:
        local = self.lookup(f"class {name}", scope)
        return local.value if local else self.project.find_type(name, scope.owner)

    def asked(self, node: Node, scope: Scope, value: Any) -> Any:
        """Lets the user state an expression's unknown value under the expression's own text."""
        is_new = isinstance(value, Instance) and not value.is_builder and not value.variable
        if not (is_new or isinstance(value, Unknown)):
            return value
        name = " ".join(text(node).split()) if node.end_byte - node.start_byte < 200 else ""
        if not name:
            return value
        variable = self.variable(name, scope.place(node), is_expression=True)
        if isinstance(value, Unknown):
            return self.ask(variable, "", value.sources)
        value.variable = variable
        return self.ask(variable) if variable.name in self.values else value

    def read_again(self, target: Any, name: str, value: Any) -> Any:
        """Two readings of a size with no other call between them are asked for only once."""
        _, readings = self._readings.setdefault(id(target), (target, {}))
        if not _SIZES.fullmatch(name):
            if not name.startswith(("get", "contains")):
                readings.clear()
            return value
        first = readings.setdefault(name, value)
        if isinstance(first, Instance) and isinstance(value, Instance):
            value.variable = first.variable
            return value
        return first

    def new(self, node: Node, scope: Scope) -> Any:
        name, place = type_name(child(node, "type")), scope.place(node)
        arguments = self.arguments(node, scope)
        if children(node)[-1].type == "class_body":
            owner = Type(node, scope.owner.source, scope.owner)
            made = self.construct(owner, arguments, place, scope)
            return made.base if isinstance(made.base, Items | Table) and not owner.methods else made
        if found := self.type_named(name, scope):
            is_inner = found.outer and "static" not in modifiers(found.node)
            around = next((s for s in scope.outwards() if s.owner is found.outer), None)
            if around and found.name in around.owner.inner:
                around = self.scope_of(around.owner, around.this)
            return self.construct(found, arguments, place, around if is_inner else None)
        result = self.new_library(name, scope.owner, arguments, place)
        if isinstance(result, Instance) and result.is_builder:
            self.contexts[result] = Context(self.active, list(self.stack))
        self._call_back(arguments, place)
        return result

    def chain(self, node: Node, scope: Scope) -> Any:
        """Evaluates `a.b().c()` from its start, since a builder's chain is too long to recurse."""
        links = [node]
        while (start := links[-1].child_by_field_name("object")) and start.type == node.type:
            links.append(start)
        value = self.meaning(start, scope) if start else None
        for link in reversed(links):
            self.step(link, scope)
            name, place = text(child(link, "name")), scope.place(child(link, "name"))
            arguments, before, target = self.arguments(link, scope), len(self.calls), value
            if link is links[-1] and (not start or start.type == "super"):
                value = self._unqualified(name, arguments, scope, place, is_super=bool(start))
            else:
                value = self.call(value, name, arguments, scope, place)
            if len(self.calls) > before and self.calls[before].result is value:
                value = self.asked(link, scope, value)
                if isinstance(target, Instance | Unknown | Items | Table):
                    value = self.read_again(target, name + "(...)" * bool(arguments), value)
                if isinstance(value, Instance) and value.kind.endswith(".builder"):
                    self.contexts.setdefault(value, Context(self.active, list(self.stack)))
            # A library's builder returns `this`, whose class may override what is called next.
            if isinstance(target, Own) and isinstance(value, Instance) and value is target.base:
                value = target
        return value

    def _unqualified(
        self, name: str, arguments: list[Any], scope: Scope, place: Place, is_super: bool
    ) -> Any:
        for each in scope.outwards():
            owners = self.project.lineage(each.owner)[1:2] if is_super else [each.owner]
            if not (owners and (methods := self.methods(owners[0], name))):
                continue
            if each.this and not is_super and not any(m.modifiers & _FIXED for m in methods):
                methods = self.methods(each.this.owner, name)
            return self._own(methods, each.this, name, arguments, place)
        owners_imported = [] if is_super else self.static_owners(name, scope)
        for owner in owners_imported:
            if isinstance(owner, Type) and self.methods(owner, name):
                return self.call(owner, name, arguments, scope, place)
        for this in (each.this for each in scope.outwards() if each.this):
            if (result := self.generated(this, name, arguments)) is not NotImplemented:
                return result
            if isinstance(this.base, Items | Table) or (this.base and not owners_imported):
                return self.call(this.base, name, arguments, scope, place)
        names = [each for each in owners_imported if isinstance(each, str)]
        if "java.lang.Math" in names and math_call(name, arguments) is not NotImplemented:
            names = ["Math"]
        if len(names) == 1:
            return self.call(LibraryName(names[0]), name, arguments, scope, place)
        return self.unfollowed("", name, arguments, place)

    def _own(
        self, methods: list[Method], this: Own | None, name: str, arguments: list[Any], place: Place
    ) -> Any:
        if method := self.overload(methods, arguments):
            return self.invoke(method, this, arguments, place)
        return self.unfollowed(this or methods[0].owner.name, name, arguments, place)

    def call(self, target: Any, name: str, arguments: list[Any], scope: Scope, place: Place) -> Any:
        if isinstance(target, Unknown) and target.is_choice:
            return self._call_each(target, name, arguments, scope, place)
        if isinstance(target, Closure) and name not in _COMPOSING:
            return self._apply(target, arguments)
        if isinstance(target, Type):
            if methods := self.methods(target, name):
                return self._own(methods, None, name, arguments, place)
            if target.node.type == "enum_declaration" and name == "values":
                cells = self.statics(target).items()
                found = (cell.value for each, cell in cells if each.node.type == "enum_constant")
                return self.items(found, target.name)
            return self.unfollowed(target.name, name, arguments, place)
        if isinstance(target, Own):
            if methods := self.methods(target.owner, name):
                family = self.project.lineage(target.owner)
                fixed = {
                    m.owner
                    for t in family
                    for m in t.methods
                    if m.name == name and m.modifiers & _FIXED
                }
                if len(fixed) > 1:
                    return self.unfollowed(target, name, arguments, place)
                return self._own(methods, target, name, arguments, place)
            if (result := self.generated(target, name, arguments)) is not NotImplemented:
                return result
            if target.base is None:
                return self.unfollowed(target, name, arguments, place)
            if name in ("start", "execute"):
                self._call_back([target], place)
            target = target.base
        match target, name, arguments:
            case Items(spoiled=None), "forEach", [Closure() as action]:
                for each in list(target):
                    self._apply(action, [each])
                return None
        return self._library(target, name, arguments, scope, place)

    def _call_each(
        self, target: Unknown, name: str, arguments: list[Any], scope: Scope, place: Place
    ) -> Any:
        options = [e for e in within_choices(target) if e is not None]
        if len(options) == 1:
            return self.call(options[0], name, arguments, scope, place)
        if any(isinstance(each, Own | Closure | Items | Table) for each in options):
            ways = [partial(self.call, each, name, arguments, scope, place) for each in options]
            return self.fork(target, ways)
        for each in options:
            if isinstance(each, Instance) and (each.is_builder or name.startswith("set")):
                each.escaped = each.escaped or place
        return self.record(target, name, arguments, place)

    def _library(
        self, target: Any, name: str, arguments: list[Any], scope: Scope, place: Place
    ) -> Any:
        package = ""
        if isinstance(target, LibraryName):
            package, target = library_name(target.written, scope.owner.source)
            result = self.static_builtin(target, name, arguments, place)
            is_missing = not package and not scope.owner.source.stars and "System" not in target
        else:
            result = self.builtin(target, name, arguments, place)
            is_missing = isinstance(target, Unknown | Closure) or target is None
            if kind_of(target):
                # A string as the target would be taken for the name of a class.
                target = computed(place, target)
        if result is not NotImplemented:
            return result
        result = self.record(target, name, arguments, place)
        result.package = result.package or package
        for each in arguments:
            if name in _BINDING and isinstance(each, Own):
                for cell in each.cells.values():
                    self.forget(cell)
        if is_missing:
            layers = [
                e for e in within(arguments) if isinstance(e, Instance) and e.kind == ".build"
            ]
            self.escape(layers, place)
        self._call_back(arguments, place)
        return result

    def call_back_late(self) -> None:
        """A callback may run after the code that follows it, and then build another network."""
        for arguments, place in list(self._building):
            self._called_back.clear()
            self._run_callbacks(arguments, place)

    def _call_back(self, arguments: list[Any], place: Place) -> None:
        before = len(self.contexts)
        self._run_callbacks(arguments, place)
        if len(self.contexts) > before:
            self._building.append((arguments, place))

    def _run_callbacks(self, arguments: list[Any], place: Place) -> None:
        """Runs the project's code that a library is given, which it may call at any time."""
        for each in arguments:
            if not isinstance(each, Own | Closure) or each in self._called_back:
                continue
            self._called_back.add(each)
            if isinstance(each, Closure):
                self.repeat(
                    Unknown((), place), each.node, each.scope, partial(self._apply, each, None)
                )
                self._called_back.remove(each)
                continue
            for method in each.owner.methods:
                if method.name in CALLBACKS or not each.owner.name:
                    turn = partial(self.invoke, method, each, None, place)
                    self.repeat(
                        Unknown((), place), method.node, self.scope_of(each.owner, each), turn
                    )

    def _apply(self, closure: Closure, arguments: list[Any] | None) -> Any:
        node, scope, place = closure.node, closure.scope.inner(), closure.place
        if node.type == "method_reference":
            start, name = node.children[0], text(node.children[-1])
            if start.type.endswith("type") or name == "new":
                return self.unfollowed(text(start), name, arguments or [], place)
            target = self.meaning(start, scope)
            owner = target.owner if isinstance(target, Own) else target
            methods = self.methods(owner, name) if isinstance(owner, Type) else []
            if arguments is None and len(methods) == 1:
                return self.invoke(methods[0], target if target is not owner else None, None, place)
            given = [Unknown((), place)] if arguments is None else arguments
            return self.call(target, name, given, scope, place)
        written, body = child(node, "parameters"), child(node, "body")
        parameters = (
            parameters_of(written) if written.type != "identifier" else [(text(written), "var")]
        )
        for index, (name, kind) in enumerate(parameters):
            is_given = arguments is not None and index < len(arguments)
            value = (
                arguments[index]
                if arguments and is_given
                else self.ask(self.variable(name, place), kind)
            )
            scope.cells[name] = self.cell(name, kind, value, place)
        if body.type == "block":
            return self.until(("return",), partial(self.execute, body, scope))
        return self.evaluate(body, scope)


def within_choices(value: Any) -> list[Any]:
    """Each value that a choice may be, once."""
    found, waiting = {}, [value]
    while waiting:
        each = waiting.pop()
        if id(each) not in found:
            found[id(each)] = each
            if isinstance(each, Unknown) and each.is_choice:
                waiting += each.sources
    return [e for e in found.values() if not (isinstance(e, Unknown) and e.is_choice)]
