"""Java's expressions, evaluated as far as the source tells. Nothing of the source is run."""

from __future__ import annotations

import math
import sys
from functools import partial
from typing import Any

from tree_sitter import Node

from dl4j_converters.formats.java import arithmetic
from dl4j_converters.formats.java.arithmetic import cast, default_of, is_number, kind_of
from dl4j_converters.formats.java.declarations import (
    Type,
    child,
    children,
    descendants,
    text,
    type_name,
)
from dl4j_converters.formats.java.invocations import Closure, Invocations, LibraryName
from dl4j_converters.formats.java.library import within
from dl4j_converters.formats.java.members import Own, Scope
from dl4j_converters.formats.java.paths import Cell, Items, computed
from dl4j_converters.formats.java.project import library_name
from dl4j_converters.formats.java.values import Char, Constant, Instance, Place, Unknown, refusal

_EFFECTS = (
    "method_invocation",
    "assignment_expression",
    "update_expression",
    "object_creation_expression",
)
LONGEST_ARRAY = 2_000
_WORDS = {"true": True, "false": False, "null_literal": None}


class Evaluator(Invocations):
    def evaluate(self, node: Node, scope: Scope, kind: str = "") -> Any:
        """The value of an expression. `kind` is the type that an array's initializer fills."""
        value = self.meaning(node, scope, kind)
        if isinstance(value, LibraryName):
            return self._constant(value, node, scope)
        if value is NotImplemented or isinstance(value, Type):
            return self.asked(node, scope, Unknown((), scope.place(node)))
        return value

    def meaning(self, node: Node, scope: Scope, kind: str = "") -> Any:
        """Like `evaluate`, but the node may also name a class or a package."""
        self.step(node, scope)
        match node.type:
            case "identifier":
                return self._name(node, scope)
            case "method_invocation":
                return self.chain(node, scope)
            case "field_access":
                return self._member(self.meaning(child(node, "object"), scope), node, scope)
            case word if word in _WORDS:
                return _WORDS[word]
            case word if word.endswith(("integer_literal", "floating_point_literal")):
                return arithmetic.number_literal(text(node), "integer" in word)
            case "string_literal" if not text(node).startswith('"""'):
                return sys.intern(arithmetic.unescaped(text(node)[1:-1]))
            case "character_literal":
                letter = arithmetic.unescaped(text(node)[1:-1])
                return Char(letter) if len(letter) == 1 else NotImplemented
            case "this" | "super":
                return scope.this or NotImplemented
            case "parenthesized_expression":
                return self.evaluate(children(node)[0], scope)
            case "cast_expression":
                value = self.evaluate(child(node, "value"), scope)
                wanted = type_name(child(node, "type"))
                if isinstance(value, Instance) and wanted in arithmetic.PRIMITIVES:
                    return computed(scope.place(node), value)
                return cast(value, wanted)
            case "unary_expression":
                value = self.evaluate(child(node, "operand"), scope)
                result = arithmetic.unary(text(child(node, "operator")), value)
                return computed(scope.place(node), value) if result is NotImplemented else result
            case "binary_expression":
                return self._binary(node, scope)
            case "ternary_expression":
                return self.choose_value(self.test(child(node, "condition"), scope), node, scope)
            case "assignment_expression" | "update_expression":
                return self._assign(node, scope)
            case "array_access":
                array, index = (self.evaluate(each, scope) for each in children(node))
                value = self.element(array, index, scope.place(node))
                is_stored = isinstance(array, Items) and any(value is each for each in array)
                return value if is_stored else self.asked(node, scope, value)
            case "array_initializer":
                inner = kind.removesuffix("[]")
                values = (self.evaluate(each, scope, inner) for each in children(node))
                return self.items([cast(each, inner) for each in values], inner)
            case "array_creation_expression":
                return self._new_array(node, scope)
            case "object_creation_expression":
                return self.new(node, scope)
            case "lambda_expression" | "method_reference":
                return Closure(node, scope, scope.place(node))
            case "switch_expression":
                return self.switch(node, scope)
            case "class_literal":
                return Constant(type_name(children(node)[0]), "class")
            case "instanceof_expression":
                value = self.evaluate(child(node, "left"), scope)
                if name := text(node.child_by_field_name("name")):
                    scope.cells[name] = self.cell(name, "", value, scope.place(node))
                return NotImplemented
            case "string_literal":
                return NotImplemented
        raise refusal(scope.place(node), f"this Java cannot be followed: {text(node)[:60]}")

    def _name(self, node: Node, scope: Scope) -> Any:
        if cell := self.lookup(text(node), scope):
            return cell.value
        return self.type_named(text(node), scope) or LibraryName(text(node))

    def _constant(self, name: LibraryName, node: Node, scope: Scope) -> Any:
        start, _, last = name.written.rpartition(".")
        if not start:
            owners = [each for each in self.static_owners(last, scope) if isinstance(each, str)]
            known = [
                each
                for each in owners
                if f"{each.rpartition('.')[2]}.{last}" in arithmetic.CONSTANTS
            ]
            if not owners or not last[0].isupper():
                return self.asked(node, scope, Unknown((), scope.place(node)))
            start = (known or owners)[0] if known or len(owners) == 1 else ""
        owner = library_name(start, scope.owner.source)[1]
        if f"{owner}.{last}" in arithmetic.CONSTANTS:
            return arithmetic.CONSTANTS[f"{owner}.{last}"]
        for written in (name.written, f"{owner}.{last}".lstrip(".")):
            if written in self.values:
                return self.ask(self.variable(written, scope.place(node), True))
        return Constant(owner, last)

    def _member(self, target: Any, node: Node, scope: Scope) -> Any:
        name = text(child(node, "field"))
        if isinstance(target, LibraryName):
            written = f"{target.written}.{name}"
            return self.project.find_type(written, scope.owner) or LibraryName(written)
        if isinstance(target, Type) and name == "this":
            return next((s.this for s in scope.outwards() if s.owner is target), NotImplemented)
        if cell := self._field(target, name, node, scope):
            return cell.value
        if isinstance(target, Type):
            return self.project.find_type(name, target) or NotImplemented
        if isinstance(target, Items) and name == "length":
            return len(target)
        value = self.asked(node, scope, computed(scope.place(node), target))
        return self.read_again(target, name, value) if name == "length" else value

    def _field(self, target: Any, name: str, node: Node, scope: Scope) -> Cell | None:
        if isinstance(target, Type):
            return self.field_cell(target, None, name)
        if not isinstance(target, Own):
            return None
        if sum(each.name == name for each in target.cells) < 2:
            return self.field_cell(target.owner, target, name)
        # One field hides another, so the type that the source gives the object decides.
        written = text(child(node, "object"))
        kind = cell.kind if (cell := self.lookup(written, scope)) else ""
        if written == "super":
            kind = scope.owner.parent_names[0]
        owner = scope.owner if written == "this" else kind and self.type_named(kind, scope)
        if not owner:
            raise refusal(scope.place(node), f"it is unclear which field `{text(node)}` means")
        return self.field_cell(owner, target, name)

    def _operate(self, sign: str, left: Any, right: Any, place: Place) -> Any:
        if sign in ("==", "!="):
            result = self.equal(left, right)
            # Equal strings are the same object only if both are literals.
            if result is True and kind_of(left) == "String" and left is not right:
                result = NotImplemented
            result = result if result is NotImplemented else result == (sign == "==")
        else:
            result = arithmetic.binary(sign, left, right)
        return computed(place, left, right) if result is NotImplemented else result

    def _binary(self, node: Node, scope: Scope) -> Any:
        sign, place = text(child(node, "operator")), scope.place(node)
        if sign not in ("&&", "||"):
            left, right = (self.evaluate(child(node, side), scope) for side in ("left", "right"))
            result = self._operate(sign, left, right, place)
            # Equal boxed numbers are surely one object only if they are small integers.
            if sign in ("==", "!=") and is_number(left) and left == right:
                is_shared = isinstance(left, int) and -128 <= left < 128
                if not is_shared and all(self._may_be_boxed(n, scope) for n in children(node)):
                    result = Unknown((), place)
            # No number that is stated for an object tells whether that object is null.
            if (
                isinstance(result, Unknown)
                and sign in ("==", "!=")
                and (None in (left, right) or not result.variables)
            ):
                return self.asked(node, scope, result)
            return result
        left, decisive = self.test(child(node, "left"), scope), sign == "||"
        if isinstance(left, bool):
            return left if left == decisive else self.test(child(node, "right"), scope)
        result = self.fork(
            left, [partial(self.test, child(node, "right"), scope), lambda: decisive]
        )
        return result if isinstance(result, bool) else computed(place, left, *result.sources)

    def choose_value(self, test: bool | Unknown, node: Node, scope: Scope) -> Any:
        sides = child(node, "consequence"), child(node, "alternative")
        yes, no = (partial(self.evaluate, each, scope) for each in sides)
        value = self.choose(test, yes, no)
        if not isinstance(test, bool) or not is_number(value):
            return value
        # The side that is not taken still decides the type: `true ? 1 : 2.0` is 1.0.
        effects = (each for each in descendants(sides[test]) if each.type in _EFFECTS)
        if not all(text(each).startswith("Math.") for each in effects):
            widest = {"int", kind_of(value)}
            if "double" in widest or self._returns(sides[test], scope) <= widest:
                return value
            return self.asked(node, scope, Unknown((), scope.place(node)))
        kind = arithmetic.promoted(value, self.evaluate(sides[test], scope))
        return value if kind == "int" else cast(value, kind)

    def _returns(self, node: Node, scope: Scope) -> set[str]:
        """The types in an expression that is not evaluated, with "" for one that does not show."""
        if node.type in ("binary_expression", "parenthesized_expression"):
            return {kind for each in children(node) for kind in self._returns(each, scope)}
        if node.type != "method_invocation":
            is_simple = node.type == "identifier" or node.type.endswith("literal")
            return {kind_of(self.evaluate(node, scope)) or "" if is_simple else ""}
        name = text(child(node, "name"))
        if node.child_by_field_name("object"):
            return {"int" if name in ("size", "length", "parseInt") else ""}
        methods = self.methods(scope.owner, name)
        return {text(each.node.child_by_field_name("type")) for each in methods} or {""}

    def _may_be_boxed(self, node: Node, scope: Scope) -> bool:
        if node.type in ("identifier", "field_access"):
            cell = self.lookup(text(node), scope)
            return cell.kind not in arithmetic.PRIMITIVES if cell else ".length" not in text(node)
        if node.type == "method_invocation":
            return self._returns(node, scope).isdisjoint(arithmetic.PRIMITIVES)
        return node.type in ("array_access", "parenthesized_expression", "cast_expression")

    def _assign(self, node: Node, scope: Scope) -> Any:
        left, place = children(node)[0], scope.place(node)
        cell, target, index = None, None, None
        if left.type == "array_access":
            target, index = (self.evaluate(each, scope) for each in children(left))
        elif left.type == "field_access":
            target = self.meaning(child(left, "object"), scope)
            cell = self._field(target, text(child(left, "field")), left, scope)
        else:
            cell = self.lookup(text(left).strip("()"), scope)
        is_step = node.type == "update_expression"
        sign = (
            ("+" if "++" in map(text, node.children) else "-")
            if is_step
            else text(child(node, "operator"))[:-1]
        )
        before = None
        if sign:
            before = cell.value if cell else self.element(target, index, place)
        value = 1 if is_step else self.evaluate(child(node, "right"), scope)
        if sign:
            value = self._operate(sign, before, value, place)
        if cell:
            value = self.store(cell, value)
        elif left.type == "array_access":
            self.set_element(target, index, value, place)
        else:
            name = text(left).rpartition(".")[2]
            self.record(target, f"{name}=", [value], place)
            for each in within(target):
                if isinstance(each, Own) and (cell := self.field_cell(each.owner, each, name)):
                    self.forget(cell)
                elif each is not target:
                    self.escape(each, place)
        return before if is_step and node.children[0] == left else value

    def _new_array(self, node: Node, scope: Scope) -> Any:
        dimensions = node.children_by_field_name("dimensions")
        depth = sum(1 if d.type == "dimensions_expr" else text(d).count("[") for d in dimensions)
        kind = type_name(child(node, "type")) + "[]" * depth
        if content := node.child_by_field_name("value"):
            return self.evaluate(content, scope, kind)
        written = [children(each)[-1] for each in dimensions if each.type == "dimensions_expr"]
        sizes = [self.evaluate(each, scope) for each in written]

        def filled(kind: str, sizes: list[int]) -> Any:
            if not sizes:
                return default_of(kind)
            return self.items((filled(kind[:-2], sizes[1:]) for _ in range(sizes[0])), kind[:-2])

        is_known = all(type(each) is int for each in sizes)
        if is_known and math.prod(max(each, 1) for each in sizes) <= LONGEST_ARRAY:
            return filled(kind, sizes)
        return computed(scope.place(node), *sizes)
