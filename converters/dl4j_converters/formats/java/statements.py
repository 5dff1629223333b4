"""Java's statements. Under an unknown condition each side is run, and a loop's body is run once."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from itertools import count
from typing import Any

from tree_sitter import Node

from dl4j_converters.formats.java.arithmetic import binary, is_number, kind_of
from dl4j_converters.formats.java.declarations import (
    TYPE_DECLARATIONS,
    Type,
    child,
    children,
    declared_type,
    descendants,
    text,
)
from dl4j_converters.formats.java.members import Members, Own, Scope
from dl4j_converters.formats.java.paths import (
    Cell,
    Doubt,
    Items,
    PathEndedError,
    computed,
    is_plain,
    same,
)
from dl4j_converters.formats.java.values import Constant, Instance, Unknown, refusal

MOST_STEPS = 200_000
# A loop that builds nothing, such as one over epochs or pixels, is followed for this many steps,
# and for far fewer once several have been.
_IDLE_STEPS = 2_000
_LOOPS = ("for_statement", "enhanced_for_statement", "while_statement", "do_statement")


class Statements(Members):
    steps = 0
    _useful_steps = 0
    # The statements in progress that hold no others.
    active: tuple[tuple[Node, Scope], ...] = ()

    def step(self, node: Node, scope: Scope) -> None:
        self.steps += 1
        if self.steps > MOST_STEPS:
            raise refusal(scope.place(node), f"the code takes more than {MOST_STEPS:,} steps")

    def lookup(self, name: str, scope: Scope) -> Cell | None:
        for each in scope.outwards():
            if name in each.cells:
                return each.cells[name]
            is_class = not each.parent or each.parent.owner is not each.owner
            if is_class and (cell := self.field_cell(each.owner, each.this, name)):
                return cell
        for owner in self.static_owners(name, scope):
            if isinstance(owner, Type) and (cell := self.field_cell(owner, None, name)):
                return cell
        return None

    def static_owners(self, name: str, scope: Scope) -> list[Type | str]:
        """The classes from which a static import may bring the name."""
        imports = [each.rpartition(".") for each in scope.owner.source.static_imports]
        owners = [start for start, _, last in imports if last == name]
        owners = owners or [start for start, _, last in imports if last == "*"]
        return [self.project.find_type(each, scope.owner) or each for each in owners]

    def test(self, node: Node, scope: Scope) -> bool | Unknown:
        value = self.evaluate(node, scope)
        return value if isinstance(value, bool) else computed(scope.place(node), value)

    def choose(self, test: bool | Unknown, yes: Callable[[], Any], no: Callable[[], Any]) -> Any:
        if isinstance(test, Unknown):
            return self.fork(test, [yes, no])
        return yes() if test else no()

    def execute_all(self, nodes: Iterable[Node | None], scope: Scope) -> None:
        for each in nodes:
            if each:
                self.execute(each, scope)

    def execute(self, node: Node, scope: Scope, label: str = "") -> None:
        self.step(node, scope)
        parts = children(node)
        match node.type:
            case "block":
                self.execute_all(parts, scope.inner())
            case "if_statement":
                sides = (node.child_by_field_name(name) for name in ("consequence", "alternative"))
                yes, no = (partial(self.execute_all, [each], scope) for each in sides)
                self.choose(self.test(child(node, "condition"), scope), yes, no)
            case kind if kind in _LOOPS:
                self.until(("break",), partial(self._loop, node, scope.inner(), label))
            case "labeled_statement":
                name = text(parts[0])
                self.until(
                    (f"break {name}",), partial(self.execute, node.children[-1], scope, name)
                )
            case "break_statement" | "continue_statement":
                self.jump(" ".join([node.type.partition("_")[0], *map(text, parts)]))
            case "throw_statement":
                self.stop()
            case "try_statement" | "try_with_resources_statement":
                self._try(node, scope.inner())
            case "synchronized_statement":
                self.execute(child(node, "body"), scope)
            case "switch_expression":
                self.switch(node, scope)
            case "assert_statement" | ";":
                pass
            case kind if kind in TYPE_DECLARATIONS:
                local = Type(node, scope.owner.source, scope.owner)
                scope.cells[f"class {local.name}"] = self.cell("", "", local, scope.place(node))
            case _:
                self._simple(node, scope)

    def _simple(self, node: Node, scope: Scope) -> None:
        before, self.active = self.active, (*self.active, (node, scope))
        try:
            match node.type:
                case "local_variable_declaration":
                    for each in node.children_by_field_name("declarator"):
                        self._declare(each, declared_type(node, each), scope)
                case "return_statement" | "yield_statement":
                    values = [self.evaluate(each, scope) for each in children(node)]
                    self.jump(node.type.partition("_")[0], *values)
                case "resource" if node.child_by_field_name("name"):
                    self._declare(node, declared_type(node, node), scope)
                case "expression_statement" | "resource":
                    self.evaluate(children(node)[0], scope)
                case _:
                    self.evaluate(node, scope)
        finally:
            self.active = before

    def _declare(self, node: Node, kind: str, scope: Scope) -> None:
        name, written = text(child(node, "name")), node.child_by_field_name("value")
        value = self.evaluate(written, scope, kind) if written else None
        scope.cells[name] = self.cell(name, kind, value, scope.place(node))

    def _loop(self, node: Node, scope: Scope, label: str) -> None:
        self.execute_all(node.children_by_field_name("init"), scope)
        place, condition = scope.place(node), node.child_by_field_name("condition")
        is_each = node.type == "enhanced_for_statement"
        content = self.evaluate(child(node, "value"), scope) if is_each else None

        def turn(index: Any) -> None:
            if is_each:
                name, value = text(child(node, "name")), self.element(content, index, place)
                if isinstance(value, Unknown):
                    value = self.ask(self.variable(name, place, True), "", value.sources)
                scope.cells[name] = self.cell(name, declared_type(node, node), value, place)
            body = partial(self.execute, child(node, "body"), scope)
            self.until(("continue", f"continue {label}"), body)
            self.execute_all(node.children_by_field_name("update"), scope)

        test: bool | Unknown = True
        built, last_useful, began = self.last_built, self.steps, self.tick()
        for index in count():
            if isinstance(content, Items) and not content.spoiled:
                test = index < len(content)
            elif is_each:
                test = computed(place, content)
            elif condition and (index or node.type != "do_statement"):
                test = self.test(condition, scope)
            # After an unknown `break`, it is unknown how many turns follow.
            if test is True and (doubts := self.doubts(began)):
                test = doubts[-1].condition
            patience = _IDLE_STEPS if self.steps - self._useful_steps < 5 * _IDLE_STEPS else 100
            if test is True and self.steps - last_useful > patience:
                test = Unknown((), place)
            if test is not True:
                break
            turn(index)
            if any(self._is_older_builder(began, built)):
                last_useful = self._useful_steps = self.steps
            built = self.last_built
        if isinstance(test, Unknown):
            self.repeat(test, node, scope, partial(turn, Unknown((), place)))

    def _is_older_builder(self, began: int, since: int) -> Iterable[bool]:
        for call in reversed(self.calls):
            if call.order <= since or self.last_built <= since:
                return
            target = call.target
            yield isinstance(target, Instance) and target.is_builder and target.born < began

    def repeat(self, test: Unknown, node: Node, scope: Scope, turn: Callable[[], Any]) -> None:
        """Runs code that may run any number of times."""
        changed: dict[Cell, None] = {}
        for each in descendants(node):
            if each.type in ("assignment_expression", "update_expression"):
                name = text(children(each)[0]).removeprefix("this.")
                if (cell := self.lookup(name, scope)) and not isinstance(cell.value, Instance):
                    changed[cell] = None

        def any_turn() -> None:
            for cell in changed:
                if cell.value is not None:
                    self.forget(cell)
            began, spoils = self.tick(), len(self.spoils)
            late = [c for c in self.changes(turn) if c.born < began and c not in changed]
            late = [cell for cell in late if is_plain(cell.kind)]
            is_stale = late or any(each.born < began for each in self.spoils[spoils:])
            # What a turn changes after it has built a network, the next turn builds with.
            if is_stale and self.last_built > began:
                for cell in late:
                    self.forget(cell)
                turn()

        self.fork(test, [any_turn, lambda: None])

    def _try(self, node: Node, scope: Scope) -> None:
        """Follows the body as if nothing were thrown, then forgets what a `catch` makes unsure."""
        parts = children(node)
        resources = children(node.child_by_field_name("resources"))
        catches = [partial(self._catch, n, scope) for n in parts if n.type == "catch_clause"]
        ending = [children(each)[0] for each in parts if each.type == "finally_clause"]
        if any(n.type == "return_statement" for each in ending for n in descendants(each)):
            raise refusal(scope.place(ending[0]), "a `return` in `finally` cannot be followed")
        thrown, began, calls = Unknown((), scope.place(node)), self.tick(), len(self.calls)

        def may_throw() -> bool:
            inside = descendants(child(node, "body"))
            return len(self.calls) > calls or any(each.type == "array_access" for each in inside)

        try:
            changed = self.changes(
                partial(self.execute_all, [*resources, child(node, "body")], scope)
            )
        except PathEndedError:
            left = [(j, value) for j in self.joins for value, _, time in j.arrivals if time > began]
            # Whether something is thrown may be the very thing that the result tells.
            if not left or (catches and may_throw() and all(kind_of(v) for _, v in left)):
                for join, _ in left:
                    join.doubt = Doubt(thrown, self.tick())
                self.fork(thrown, catches)
                return
            self._aside(thrown, catches)
            raise
        else:
            is_unsure = may_throw()
            if self._aside(thrown, catches) and is_unsure:
                for cell in changed:
                    if cell.born < began and kind_of(cell.value):
                        self.forget(cell)
        finally:
            with self.after_jumps(began):
                self.execute_all(ending, scope)

    def _aside(self, thrown: Unknown, catches: list[partial[bool]]) -> bool:
        """Runs the catches, whose jumps lead nowhere. Tells whether one reaches its end."""
        joins = [(join, join.jumps) for join in self.joins]
        for join, _ in joins:
            join.jumps = ()
        goes_on = self.fork(thrown, [lambda: False, *catches]) is not False
        for join, jumps in joins:
            join.jumps = jumps
        return goes_on

    def _catch(self, node: Node, scope: Scope) -> bool:
        inner, place = scope.inner(), scope.place(node)
        name = text(child(children(node)[0], "name"))
        inner.cells[name] = self.cell(name, "", Unknown((), place), place)
        self.execute(child(node, "body"), inner)
        return True

    def switch(self, node: Node, scope: Scope) -> Any:
        value, scope = self.evaluate(child(node, "condition"), scope), scope.inner()
        groups = children(child(node, "body"))
        labels = [[n for n in children(each) if n.type == "switch_label"] for each in groups]

        def run_from(start: int) -> Any:
            for group in groups[start:]:
                body = [each for each in children(group) if each.type != "switch_label"]
                if group.type == "switch_rule" and body[0].type == "expression_statement":
                    return self.evaluate(children(body[0])[0], scope)
                self.execute_all(body, scope)
                if group.type == "switch_rule":
                    break
            return None

        def matches(case: Node) -> bool:
            if isinstance(value, Own | Constant):
                name = value.constant if isinstance(value, Own) else value.name
                return text(case).rpartition(".")[2] == name
            return self.equal(value, self.evaluate(case, scope)) is True

        defaults = [
            i
            for i, group in enumerate(labels)
            if any("default" in map(text, n.children) for n in group)
        ]
        otherwise = defaults[0] if defaults else len(groups)
        if isinstance(value, Unknown | Instance) or (isinstance(value, Own) and not value.constant):
            ways = [partial(run_from, start) for start in sorted({*range(len(groups)), otherwise})]
            run = partial(self.fork, computed(scope.place(node), value), ways)
            return self.until(("break", "yield"), run)
        cases = ((i, case) for i, group in enumerate(labels) for n in group for case in children(n))
        start = next((index for index, case in cases if matches(case)), otherwise)
        return self.until(("break", "yield"), partial(run_from, start))

    def equal(self, left: Any, right: Any) -> Any:
        """Java's `==`, or `NotImplemented` if it is not known."""
        if is_number(left) and is_number(right):
            return binary("==", left, right)
        for each in (left, right):
            if isinstance(each, Unknown):
                return NotImplemented
            origin = each.origin if isinstance(each, Instance) and not each.is_builder else None
            if origin and origin.name not in ("new", "build"):
                return NotImplemented
        if isinstance(left, Constant) and isinstance(right, Constant):
            owners = {each.owner.rpartition(".")[2] for each in (left, right)}
            return left.name == right.name if len(owners) == 1 else NotImplemented
        if None not in (left, right) and Constant in (type(left), type(right)):
            return NotImplemented
        return same(left, right)
