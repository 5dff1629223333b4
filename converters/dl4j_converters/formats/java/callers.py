"""Who calls a method, and who changes a field. Both go by name, and may find too many."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from tree_sitter import Node

from dl4j_converters.formats.java.declarations import (
    Field,
    Method,
    Type,
    children,
    holds,
    is_annotated,
    text,
    type_name,
)
from dl4j_converters.formats.java.project import Project

_CHANGE = (
    rb"(?:\s*\[[^;=]*\])*\s*(?:(?:[-+*/%&|^]|<<|>>>?)?=(?!=)|\+\+|--"
    rb"|\.\s*(?:add|put|set|remove|clear|sort))"
)
# Libraries call these on the objects that they are given.
CALLBACKS = {"run", "call", "start", "actionPerformed", "handle"}


def roots(project: Project, methods: Iterable[Method]) -> list[Method]:
    """The methods that lead to these, and that nothing in the project calls."""
    seen, found = list(dict.fromkeys(methods)), []
    known = set(seen)
    for method in seen:
        if method not in project.callers:
            project.callers[method] = [] if method.is_main else list(_callers(project, method))
        above = [each for each in project.callers[method] if each is not method]
        if not above:
            found.append(method)
        seen += [each for each in dict.fromkeys(above) if each not in known]
        known.update(above)
    return found


def is_entry_point(method: Method) -> bool:
    if method.is_constructor:
        return False
    return method.is_main or method.name in CALLBACKS or is_annotated(method.modifiers)


def _callers(project: Project, method: Method) -> Iterator[Method]:
    owner = method.owner
    if method is owner.setup:
        yield from (each for each in owner.methods if each.is_main)
    for source in project.users(owner, method.name):
        for name in source.mentions(re.escape(method.name.encode()) + rb"\b"):
            if text(name) != method.name or not (caller := source.method_at(name)):
                continue
            if _may_call(project, name, caller.owner, method):
                yield caller


def _may_call(project: Project, name: Node, context: Type, method: Method) -> bool:
    use = name.parent
    while use and use.type in ("generic_type", "scoped_type_identifier"):
        use = use.parent
    if not use:
        return False
    if method.is_constructor:
        if use.type not in ("object_creation_expression", "superclass"):
            return False
        kind = type_name(use.child_by_field_name("type") or children(use)[0])
        return project.find_type(kind, context) is method.owner
    if use.type == "method_reference":
        return True
    if use.type != "method_invocation" or use.child_by_field_name("name") != name:
        return False
    count = len(children(use.child_by_field_name("arguments")))
    return method.takes(count) and _may_mean(project, use, context, method.owner)


def _may_mean(project: Project, use: Node, context: Type, owner: Type) -> bool:
    """Whether a member, as it is written inside `context`, may be one of `owner`."""
    before = text(use.child_by_field_name("object"))
    if re.fullmatch(r"[A-Z]\w*[a-z]\w*", before):
        named = project.find_type(before, context)
        return bool(named and owner in project.lineage(named))
    if before not in ("", "this"):
        return True
    around: Type | None = context
    while around:
        if owner in project.lineage(around) or around in project.lineage(owner):
            return True
        around = around.outer
    return any(owner.name in each.split(".") for each in context.source.static_imports)


def changers(project: Project, field: Field) -> list[Method]:
    """The methods that change a field or its elements, but for those that set it up."""
    if field in project.changers:
        return project.changers[field]
    name, owner = re.escape(field.name.encode()), field.owner
    sources = [owner.source] if "private" in field.modifiers else project.users(owner, field.name)
    found = project.changers[field] = []
    for source in sources:
        # `++name` is a pattern of its own, since one that begins with a fixed word is far faster.
        steps = [sign + rb"(?:\w+\.)?" + name + rb"\b" for sign in (rb"\+\+", b"--")]
        for node in (n for each in (name + _CHANGE, *steps) for n in source.mentions(each)):
            use, method = node.parent, source.method_at(node)
            if not use or not method or use.type == "variable_declarator":
                continue
            if use.type == "field_access":
                node = children(use)[-1]
            elif _is_local(node, method):
                continue
            else:
                use = node
            sets_up = method is owner.setup or (
                method.is_constructor and method.owner is owner and "static" not in field.modifiers
            )
            if sets_up or text(node) != field.name:
                continue
            if _may_mean(project, use, method.owner, owner):
                found.append(method)
    return found


def is_reflected(project: Project, field: Field) -> bool:
    """Whether `getField` or `getDeclaredField` asks for a field of this name."""
    asking = f'Field("{field.name}")'.encode()
    paths = project.containing(b'getField("') + project.containing(b'getDeclaredField("')
    return any(asking in project.source(path).data for path in paths)


def _is_local(name: Node, method: Method) -> bool:
    if any(text(name) == each for each, _ in method.parameters):
        return True
    block = name.parent
    while block and holds(method.node, block):
        for each in block.named_children:
            if each.type == "local_variable_declaration" and each.start_byte < name.start_byte:
                declarators = each.children_by_field_name("declarator")
                if any(text(d.child_by_field_name("name")) == text(name) for d in declarators):
                    return True
        block = block.parent
    return False
