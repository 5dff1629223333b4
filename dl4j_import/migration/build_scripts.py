"""The dependencies that Gradle, sbt and Leiningen scripts spell out. A script is only searched."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

from dl4j_import.migration.build_tree import GROUP, BuildTree, Dependency, expanded

Variables = Mapping[str, Sequence[str]]
_CATALOG = "gradle/libs.versions.toml"
_Q = "[\"']"
_NAME = r"([\w.${}-]+)"
# A string, or a variable such as rootProject.ext.dl4j or property("dl4j.version").
_VALUE = rf"({_Q}[^\"'\n]*{_Q}|~?[\w.-]+(?:[(\[]{_Q}[\w.-]+{_Q}[)\]])?)"
_GRADLE = (
    rf"{_Q}{GROUP}:{_NAME}:{_Q}\s*\+\s*{_VALUE}",
    rf"{_Q}{GROUP}:{_NAME}:((?:\$\{{[^}}\n]*\}}|[^\"':@\s])+)",
    rf"{_Q}{GROUP}{_Q}\s*,\s*{_Q}{_NAME}{_Q}\s*,\s*{_VALUE}",
)
_PART = rf"\b(group|name|version)\s*[:=]\s*{_VALUE}"
_NAMED_PARTS = r"\s*,\s*".join([_PART] * 3)
_SBT = rf'"{GROUP}"\s*%%?\s*s?"{_NAME}"\s*%\s*s?{_VALUE}'
_LEININGEN = rf'\[\s*{GROUP}/{_NAME}\s+("[^"\n]*"|~[\w.-]+)'
_ASSIGNMENTS = (
    rf"\b(\w++)(?:\s*:\s*String)?\s*(?::=|=|:|by extra\s*[({{])\s*s?{_Q}([^\"'\n]*){_Q}",
    rf"(?:\[|\bset\(){_Q}([\w.-]+){_Q}\s*(?:\]\s*=|,|:)\s*{_Q}([^\"'\n]*){_Q}",
    r'\(def\s+([\w.-]+)\s+"([^"\n]*)"',
)
_PROPERTY = r"(?m)^[ \t]*([\w.-]+)[ \t]*[=:][ \t]*(.*)$"
# A string is matched first, so that the slashes of an address in it begin no comment.
_STRING = r"(\"(?:\\.|[^\"\\\n])*\"|'[^'\n]*')"
_COMMENTS = _STRING + r"|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_LISP_COMMENTS = r'("(?:\\.|[^"\\])*")|;[^\n]*|#_\s*\[[^\]]*\]'


def gradle(tree: BuildTree, folder: Path) -> Iterator[Dependency]:
    def scripts(place: Path) -> dict[Path, str]:
        return _code(tree, [*place.glob("*.gradle"), *place.glob("*.gradle.kts")], _COMMENTS)

    own = scripts(folder)
    scopes: list[Variables] = []
    for place in tree.upwards(folder) if own else ():
        properties = re.findall(_PROPERTY, tree.text(place / "gradle.properties"))
        versions = _table(_catalog(tree, place), "versions")
        scopes += [
            _assigned(scripts(place).values()),
            {name: [value] for name, value in properties},
            {f"libs.versions.{re.sub('[-_]', '.', n)}": [_plain(v)] for n, v in versions.items()},
        ]
    for file, code in own.items():
        for pattern in _GRADLE:
            for artifact, value in re.findall(pattern, code):
                # The second form's version is part of a string already.
                version = value if pattern is _GRADLE[1] else _as_text(value)
                yield from _resolved(file, artifact, version, scopes)
        for found in re.findall(_NAMED_PARTS, code):
            parts = dict(zip(found[::2], map(_as_text, found[1::2]), strict=True))
            if len(parts) == 3 and re.fullmatch(GROUP, parts["group"]):
                yield from _resolved(file, parts["name"], parts["version"], scopes)
    yield from _catalog_libraries(tree, folder)


def sbt(tree: BuildTree, folder: Path) -> Iterator[Dependency]:
    def scripts(place: Path) -> dict[Path, str]:
        return _code(tree, [*place.glob("*.sbt"), *place.glob("project/*.scala")], _COMMENTS)

    own = scripts(folder)
    scopes = [_assigned(scripts(place).values()) for place in tree.upwards(folder) if own]
    for file, code in own.items():
        for artifact, value in re.findall(_SBT, code):
            yield from _resolved(file, artifact, _as_text(value), scopes)


def leiningen(tree: BuildTree, folder: Path) -> Iterator[Dependency]:
    for file, code in _code(tree, [folder / "project.clj"], _LISP_COMMENTS).items():
        for artifact, value in re.findall(_LEININGEN, code):
            yield from _resolved(file, artifact, _as_text(value), [_assigned([code])])


def _code(tree: BuildTree, files: Iterable[Path], comments: str) -> dict[Path, str]:
    return {file: re.sub(comments, r"\1", tree.text(file)) for file in sorted(files)}


def _assigned(codes: Iterable[str]) -> Variables:
    found: dict[str, list[str]] = {}
    for code in codes:
        for pattern in _ASSIGNMENTS:
            for name, value in re.findall(pattern, code):
                found.setdefault(name, []).append(value)
    return found


def _as_text(value: str) -> str:
    return value[1:-1] if re.match(_Q, value) else f"${{{value.removeprefix('~')}}}"


def _resolved(
    file: Path, artifact: str, version: str, scopes: Sequence[Variables]
) -> Iterator[Dependency]:
    def values(expression: str) -> Sequence[str]:
        quoted = re.search(rf"{_Q}([\w.-]+){_Q}", expression)
        name = quoted[1] if quoted else re.sub(r"\.(get(\(\))?|value)$", "", expression.strip())
        keys = (name, name.rpartition(".")[2])
        return next((scope[key] for key in keys for scope in scopes if key in scope), ())

    return (Dependency(file, artifact, each) for each in expanded(version, values))


def _catalog(tree: BuildTree, folder: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(tree.text(folder / _CATALOG))
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise tree.unreadable(folder / _CATALOG, error) from None


def _table(parent: Mapping[str, Any], name: str) -> dict[str, Any]:
    return table if isinstance(table := parent.get(name), dict) else {}


def _plain(version: Any) -> str:
    """A catalog's version is a string, or a table of constraints."""
    if isinstance(version, dict):
        version = version.get("strictly") or version.get("require") or version.get("prefer")
    return str(version or "")


def _catalog_libraries(tree: BuildTree, folder: Path) -> Iterator[Dependency]:
    catalog = _catalog(tree, folder)
    for library in _table(catalog, "libraries").values():
        if isinstance(library, dict):
            module = library.get("module") or f"{library.get('group')}:{library.get('name')}"
            reference = _table(library, "version").get("ref")
            version = _table(catalog, "versions").get(str(reference), library.get("version"))
            library = f"{module}:{_plain(version)}"
        if found := re.fullmatch(rf"{GROUP}:(.+):(.+)", str(library)):
            yield Dependency(folder / _CATALOG, found[1], found[2])
