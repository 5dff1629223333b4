"""The evaluator's two doors: the builders that a file makes, and the runs of a project."""

from __future__ import annotations

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from tree_sitter import Node

from dl4j_converters.errors import FileFormatError, UnsupportedError
from dl4j_converters.formats.java.callers import is_entry_point, roots
from dl4j_converters.formats.java.declarations import Method, Source, descendants, type_name
from dl4j_converters.formats.java.evaluator import Evaluator
from dl4j_converters.formats.java.invocations import Context
from dl4j_converters.formats.java.paths import PathEndedError
from dl4j_converters.formats.java.project import Project, library_name
from dl4j_converters.formats.java.proposals_running import ProposingEvaluator
from dl4j_converters.formats.java.values import (
    Call,
    Constant,
    Instance,
    Run,
    Unknown,
    parts,
    refusal,
)

_BUILDER = "NeuralNetConfiguration.Builder"
_Made = list[tuple[Instance, Context, Evaluator]]


def runs(project: Project, words: Iterable[bytes]) -> list[Run]:
    """A run from each entry point that can reach a method with one of the words in it."""
    methods = []
    for word in words:
        for source in map(project.source, project.containing(word)):
            methods += [m for n in source.mentions(re.escape(word)) if (m := source.method_at(n))]
    found = []
    for root in filter(is_entry_point, roots(project, methods)):
        evaluator = ProposingEvaluator(project, {})
        run = Run(root.owner.source.place(root.node), evaluator.calls, is_main=root.is_main)
        try:
            _enter(evaluator, root)
        except (UnsupportedError, FileFormatError) as error:
            run.refusal = UnsupportedError(str(error))
        found.append(run)
    return found


def builders(
    project: Project,
    file: Path,
    values: Mapping[str, Any] | None = None,
    line: int | None = None,
    used: set[str] | None = None,
) -> list[Instance]:
    """The distinct builders of networks that a file makes. `used` gains the `values` it needed.

    `line` is in the statement that makes a builder, or in one that leads to that statement.
    """
    source = project.source(file)
    sites = _sites(source)
    holding = {site: source.method_at(site) for site in sites}
    broken = [site for site, method in holding.items() if not method or method.node.has_error]
    if source.root.has_error and (not sites or any(_spans(s, line) or not line for s in broken)):
        around = holding[broken[0]] if broken else None
        raise _syntax_error(source, around.node if around else source.root)
    found = []
    for site, method in holding.items():
        if not method or site in broken or any(_spans(s, line) for s in sites) > _spans(site, line):
            continue
        for builder, _, evaluator in _made_at(project, site, method, values or {}, line):
            builder.precisions = [call for call in evaluator.calls if _sets_precision(call)]
            found.append(builder)
            if used is not None:
                used |= evaluator.used
    return found


def _sets_precision(call: Call) -> bool:
    return call.name in ("setDataType", "setDTypeForContext") and type(call.target) is str


def _syntax_error(source: Source, around: Node) -> FileFormatError:
    faults = (each for each in descendants(around) if each.is_error or each.is_missing)
    place = source.place(next(faults, around))
    return FileFormatError(f"{place}: this is not valid Java. Correct it: {place.text[:80]}")


def _sites(source: Source) -> list[Node]:
    """Each `new` of a network's builder."""
    found = []
    for node in source.mentions(rb"Builder\s*\("):
        written = node.parent if node.parent and node.parent.type.startswith("scoped") else node
        name = library_name(type_name(written), source)[1]
        is_starred = any(each.endswith(".NeuralNetConfiguration") for each in source.stars)
        if written.parent and (name == _BUILDER or (name == "Builder" and is_starred)):
            found.append(written.parent)
    return found


def _spans(node: Node, line: int | None) -> bool:
    """Whether the line is in the statement that holds the node."""
    while node.parent and not node.type.endswith(("statement", "declaration")):
        node = node.parent
    return line is not None and node.start_point[0] < line <= node.end_point[0] + 1


def _enter(evaluator: Evaluator, method: Method, calls_back_late: bool = False) -> None:
    source = method.owner.source
    if method.node.has_error:
        raise _syntax_error(source, method.node)
    try:
        with suppress(PathEndedError):
            evaluator.enter(method)
            if calls_back_late:
                evaluator.call_back_late()
    except RecursionError:
        raise refusal(source.place(method.node), "the code is nested too deeply") from None


def _made_at(
    project: Project, site: Node, method: Method, values: Mapping[str, Any], line: int | None
) -> _Made:
    source = method.owner.source
    disputed: set[tuple[Method, int]] = set()
    numbered: set[str] = set()
    is_forced = False
    # Calls on objects that a framework provides, which may be of the project's classes.
    blind: list[Call] = []

    def is_wanted(builder: Instance, context: Context) -> bool:
        if builder.place != source.place(site) or builder.kind not in (_BUILDER, "Builder"):
            return False
        builder.kind = _BUILDER
        return not line or any(_spans(each, line) for each in (site, *statements(context)))

    def statements(context: Context) -> list[Node]:
        return [node for node, scope in context.statements if scope.owner.source is source]

    def made_from(entries: list[Method], stated: Mapping[str, Any]) -> _Made:
        made = []
        for entry in entries:
            evaluator = Evaluator(project, stated)
            evaluator.disputed, evaluator.numbered = disputed, numbered
            evaluator.skips_certain_stops = is_forced
            _enter(evaluator, entry, calls_back_late=True)
            blind.extend(each for each in evaluator.calls if isinstance(each.target, Unknown))
            made += [(*pair, evaluator) for pair in evaluator.contexts.items() if is_wanted(*pair)]
        return made

    entries = roots(project, [method])
    try:
        made = made_from(entries, {})
    except (UnsupportedError, FileFormatError):
        if entries == [method]:
            raise
        made = []
    if not made and entries != [method]:
        # The callers cannot be followed to it, so its parameters are unknown.
        made = made_from(entries := [method], {})
    if not made:
        is_forced = True
        made = made_from(entries, {})
    lines = {source.place(n).line for _, context, _ in made for n in statements(context)[:1]}
    if len(_distinct(made)) > 1:
        disputed |= _disputes(made, source)
    disputed |= _blind_disputes(made, blind)
    if values or disputed:
        made = made_from(entries, values)
    # One stated value must not settle two things that only share a name.
    shared = [name for name in values if any(each.serials[name] > 1 for *_, each in made)]
    without = [made_from(entries, {k: v for k, v in values.items() if k != n}) for n in shared]
    for builder, _, _ in itertools.chain(made, *without):
        numbered |= _ambiguous_names(builder)
    made = _distinct(made_from(entries, values) if numbered else made)
    for builder, _, _ in made:
        builder.call_lines = tuple(sorted(lines))
    return made


def _disputes(made: _Made, source: Source) -> set[tuple[Method, int]]:
    """The parameters of the file's methods that different callers give different values."""
    given = defaultdict(set)
    for _, context, evaluator in made:
        for method, arguments, _ in (*context.stack, *evaluator.constructions):
            if method.owner.source is source:
                for index, value in enumerate(arguments):
                    # An object cannot be stated, so each one gives a network of its own.
                    if isinstance(value, int | float | str | list | Constant | Unknown):
                        given[method, index].add(_signature(value))
    return {parameter for parameter, signatures in given.items() if len(signatures) > 1}


def _blind_disputes(made: _Made, blind: list[Call]) -> set[tuple[Method, int]]:
    """The parameters to which a call on an unknown object may give another value."""
    return {
        (method, index)
        for _, context, _ in made
        for method, arguments, _ in context.stack
        for call in blind
        if call.name == method.name and len(call.arguments) == len(arguments)
        for index, value in enumerate(arguments)
        if "static" not in method.modifiers
        and _signature(value) != _signature(call.arguments[index])
    }


def _signature(value: Any) -> tuple[str, ...]:
    def word(part: Any) -> str:
        if isinstance(part, Instance):
            return f"{part.kind} {len(part.arguments)} {part.escaped}"
        if isinstance(part, Call):
            return f"{part.name} {len(part.arguments)}"
        if isinstance(part, Unknown):
            return f"? {part.name}"
        return f"[{len(part)}]" if isinstance(part, list | dict) else repr(part)

    return tuple(map(word, parts(value)))


def _distinct(made: _Made) -> _Made:
    return list({_signature(each[0]): each for each in made}.values())


def _ambiguous_names(builder: Instance) -> set[str]:
    """The names that stand for more than one of a builder's unknown values."""
    serials = defaultdict(set)
    for part in parts(builder):
        if isinstance(part, Unknown):
            for variable in part.variables:
                serials[variable.name].add(variable.serial)
        elif isinstance(part, Instance) and part.variable and _may_be_number(part):
            serials[part.variable.name].add(part.variable.serial)
    return {name for name, found in serials.items() if len(found) > 1}


def _may_be_number(value: Instance) -> bool:
    return value.kind != ".build" and not value.kind.startswith("InputType.")
