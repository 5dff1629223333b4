"""The dependencies of a Maven project, with what it inherits from its parents."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from dl4j_import.migration.build_tree import GROUP, BuildTree, Dependency, expanded

_MOST_PARENTS = 20
Pom = ElementTree.Element


def dependencies(tree: BuildTree, folder: Path) -> Iterator[Dependency]:
    file = folder / "pom.xml"
    family = list(_with_parents(tree, file))
    properties: dict[str, list[str]] = {}
    for pom in reversed(family):
        properties |= _properties(pom)
    versions: dict[str, set[str]] = {}
    for pom in reversed(family):
        # A project's own version of an artifact replaces a managed or an inherited one.
        for place in ("dependencyManagement/dependencies/*", "dependencies/*"):
            stated: dict[str, set[str]] = {}
            for each in (*_all(pom, place), *_all(pom, f"profiles/profile/{place}")):
                group, artifact, version = (
                    expanded(_text(each, name), lambda key: properties.get(key, ()))
                    for name in ("groupId", "artifactId", "version")
                )
                if re.fullmatch(GROUP, min(group)) and any(version):
                    stated.setdefault(min(artifact), set()).update(version)
            versions |= stated
    for name, group in versions.items():
        yield from (Dependency(file, name, version) for version in group)


def _with_parents(tree: BuildTree, file: Path) -> Iterator[Pom]:
    wanted = None
    for _ in range(_MOST_PARENTS):
        if not (text := tree.text(file).strip()):
            return
        try:
            # ElementTree fetches no outside entities, and expat bounds the growth of inner ones.
            pom = ElementTree.fromstring(text)
        except ElementTree.ParseError as error:
            raise tree.unreadable(file, error) from None
        if wanted not in (None, _text(pom, "artifactId")):
            return
        yield pom
        if not (wanted := _text(pom, "parent/artifactId")):
            return
        file = file.parent / (_text(pom, "parent/relativePath").replace("\\", "/") or "..")
        file = file if file.suffix == ".xml" else file / "pom.xml"


def _properties(pom: Pom) -> dict[str, list[str]]:
    def own(element: Pom) -> dict[str, list[str]]:
        return {p.tag.rpartition("}")[2]: [p.text or ""] for p in _all(element, "properties/*")}

    found = own(pom)
    for profile in _all(pom, "profiles/profile"):
        is_active = _text(profile, "activation/activeByDefault") == "true"
        for name, values in own(profile).items():
            # Nothing tells whether a profile was chosen on the command line.
            found[name] = values if is_active else found.get(name, []) + values
    parent = _text(pom, "parent/version")
    found["project.parent.version"] = [parent]
    found["project.version"] = [_text(pom, "version") or parent]
    found["project.groupId"] = [_text(pom, "groupId") or _text(pom, "parent/groupId")]
    return found


def _all(element: Pom, path: str) -> list[Pom]:
    return element.findall("/".join(f"{{*}}{name}" for name in path.split("/")))


def _text(element: Pom, path: str) -> str:
    return next(((each.text or "").strip() for each in _all(element, path)), "")
