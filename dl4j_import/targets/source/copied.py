"""Takes a class out of the user's plugin or script, which generated source cannot import."""

from __future__ import annotations

import ast
import inspect
import linecache
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dl4j_converters.errors import ExportError

_CONVERTER = ("dl4j_import", "dl4j_converters")


@dataclass
class Copies:
    # Each by the name that it binds.
    imports: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)

    def add(self, thing: Any) -> None:
        """Adds a class or a function, with what it uses from the top level of its file."""
        functions = filter(inspect.isfunction, [thing, *vars(thing).values()])
        lines = linecache.getlines(next((f.__code__.co_filename for f in functions), ""))
        bound = dict(_bindings(ast.parse("".join(lines))))
        if thing.__qualname__ not in bound:
            raise _refusal(thing, "it is not defined at the top level of a file")
        needed = [thing.__qualname__]
        for name in needed:
            used = {each.id for each in ast.walk(bound[name]) if isinstance(each, ast.Name)}
            needed += sorted(used & bound.keys() - set(needed))
        for name in sorted(needed, key=lambda name: bound[name].lineno):
            node = bound[name]
            if isinstance(node, ast.Import | ast.ImportFrom):
                place, text = self.imports, ast.unparse(node)
                if text.split()[1].startswith((".", *_CONVERTER)):
                    raise _refusal(thing, f"it needs `{text}`")
            else:
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                place, text = self.definitions, "".join(lines[first - 1 : node.end_lineno]).rstrip()
            if place.setdefault(name, text) != text:
                raise _refusal(thing, f"another of your files gives {name} another meaning")


def _bindings(module: ast.Module) -> Iterator[tuple[str, ast.stmt]]:
    for node in module.body:
        if isinstance(node, ast.ClassDef | ast.FunctionDef):
            yield node.name, node
        elif isinstance(node, ast.Assign | ast.AnnAssign):
            targets = node.targets if isinstance(node, ast.Assign) else [node.target]
            yield from ((each.id, node) for each in targets if isinstance(each, ast.Name))
        elif isinstance(node, ast.Import | ast.ImportFrom):
            for alias in node.names:
                alone = type(node)(**{**vars(node), "names": [alias]})
                yield alias.asname or alias.name.partition(".")[0], alone


def _refusal(thing: Any, reason: str) -> ExportError:
    return ExportError(
        f"{thing.__name__} can be neither imported nor copied into the source, since {reason}. "
        "Define it in a module of its own and import it from there, or export a .keras file"
    )
