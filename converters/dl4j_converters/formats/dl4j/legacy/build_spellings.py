"""What one build file spells: versions of DL4J's artifacts, and values of variables."""

from __future__ import annotations

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from xml.etree import ElementTree

# Stands for a version that only running the build would tell.
UNKNOWN = "?"
# Begins a reference to a variable that need not have a value.
OPTIONAL = "!"
_GROUP = r"org\.(?:deeplearning4j|nd4j)"
_Q = "[\"']"
_STRING = r"(?<!\\)\"(?:\$\{[^}\n]{,99}\}|\\.|[^\"\\\n])*+\"|'[^'\n]*'"
# A string, or a variable such as rootProject.ext.dl4j or property("dl4j.version").
_VALUE = rf"(?:s?(?:{_STRING})|~?[\w.-]++(?:[(\[](?:{_STRING})?[)\]][\w.]*)*)"
_ARTIFACT = r"(?P<artifact>[\w.${}-]+)"
_DEPENDENCIES = (
    rf"{_GROUP}:{_ARTIFACT}:{_Q}\s*\+\s*(?P<value>{_VALUE})",
    rf"{_GROUP}:{_ARTIFACT}(?::(?P<text>[^\"'\n]+))?{_Q}\s*\)?\s*\{{[^{{}}]{{,200}}?"
    rf"version\s*\{{\s*\w+[\s(]*(?P<value>{_VALUE})",
    rf"{_GROUP}::?{_ARTIFACT}(?::(?P<text>(?:\$\{{[^}}\n]{{,99}}\}}|[^\"':@=\n])+))?",
    rf"{_GROUP}{_Q}\s*(?:,|%+)\s*s?{_Q}?{_ARTIFACT}{_Q}?\s*[,%]\s*(?P<value>{_VALUE})",
    rf"{_GROUP}/{_ARTIFACT}\s+(?:\{{:mvn/version\s+)?(?P<value>{_VALUE})",
)
_PART = rf"\b(group|name|version)\s*[:=]\s*({_VALUE})"
_NAMED_PARTS = rf"{_PART}\s*,\s*{_PART}(?:\s*,\s*{_PART})?"
_NO_DEPENDENCY = (
    rf"(?i:exclu\w{{,9}})[^\n;{{}}]{{,99}}?{_GROUP}|(?m:^)[ \t]*(?:\w+ / )?(?:group|organization)"
    rf"[ \t:=]*{_Q}{_GROUP}{_Q}[ \t]*(?m:$)"
)
# DL4J's group in a form that is not understood, or something out of sight that may overrule.
_OVERRIDE = rf"{_GROUP}[\"':/]|enforcedPlatform|apply[\s(]*from\s*[:=]\s*{_Q}https?:"
_EXPRESSION = rf"(?=((?:{_STRING}|[^\n,;}}\"']){{1,200}}))"
_ASSIGNMENTS = (
    rf"\b(\w++)(?:\s*:\s*String)?\s*(?::=|=(?!=)|:(?!\s*String)|by extra\s*[({{])\s*{_EXPRESSION}",
    rf"{_Q}([\w.-]++){_Q}\s*(?:\]\s*=(?!=)|:|->|to\b)\s*{_EXPRESSION}",
    rf"\b(?:set|put|version)\({_Q}([\w.-]+){_Q}\s*,\s*{_EXPRESSION}",
    r'\(def\s+([\w.-]+)\s+("[^"\n]*")',
)
# Reads a property, which a file of the build may give.
_LOOKUP = rf"(?:\b(?:find|get|has|gradle)?[pP]roperty\((?:{_STRING})\)|\[(?:{_STRING})\])"
# What is left of a choice among strings and variables, with a quote for each string.
_CHOICE = r"(?:if\s*\([^(){]*\)|[\w.]++(?!\s*\()|'(?!\s*[.(])|[\s?:!=()\]])*+"
# What makes a value only the start of an expression.
_GOES_ON = re.compile(r"\s*[.?+]")
# A string is matched first, so that the slashes of an address in it begin no comment.
_COMMENTS = rf"({_STRING})|//[^\n]*|/\*(?s:.*?)(?:\*/|\Z)"
_LISP_COMMENTS = r'((?<!\\)"(?:\\.|[^"\\])*+")|;[^\n]*|#_\s*\[[^\]]*\]|:exclusions\s*\[[^\]]*\]'
_PROPERTY = r"(?m)^[ \t]*([\w.-]+)[ \t]*[=: ][ \t]*(.*)$"
_DEFINE = r"(?m)^#.*|(?:-D|--define)[\s=]*[\"']?([\w.-]+)=[\"']?([^\s\"']*)"
# Maven knows HTML's entities, such as &oslash;, and XML does not.
_HTML_ENTITY = r"&(?!(?:amp|lt|gt|quot|apos);)\w+;"


@dataclass(frozen=True)
class Spelled:
    """An artifact with its version, or a variable with its value. Either may hold `${name}`."""

    name: str
    text: str
    in_profile: bool = False


@dataclass(frozen=True)
class Spellings:
    dependencies: list[Spelled] = field(default_factory=list)
    variables: list[Spelled] = field(default_factory=list)
    # A POM's own artifact and version, and its parent's.
    own: Spelled | None = None
    parent: Spelled | None = None


def spellings_in(file: Path, text: str) -> Spellings:
    """Raises SyntaxError or ValueError for a file that does not parse."""
    if file.suffix == ".xml":
        return _in_pom(text)
    if file.suffix == ".toml":
        return _in_catalog(tomllib.loads(text))
    if file.suffix in (".properties", ".config"):
        pairs = re.findall(_DEFINE if file.suffix == ".config" else _PROPERTY, text)
        return Spellings(variables=[Spelled(name, value.strip()) for name, value in pairs])
    is_lisp = file.suffix in (".clj", ".boot", ".edn")
    code = re.sub(_LISP_COMMENTS if is_lisp else _COMMENTS, r"\1", text)
    return Spellings(list(_script_dependencies(code)), list(_script_variables(code)))


def _in_pom(text: str) -> Spellings:
    # ElementTree fetches no outside entities.
    pom = ElementTree.fromstring(re.sub(_HTML_ENTITY, "", text.strip()))
    for element in pom.iter():
        element.tag = element.tag.rpartition("}")[2]

    def at(element: ElementTree.Element, path: str) -> str:
        return element.findtext(path, "").strip()

    parent = Spelled(at(pom, "parent/artifactId"), at(pom, "parent/version"))
    own = Spelled(at(pom, "artifactId"), at(pom, "version") or parent.text)
    found = Spellings(own=own, parent=parent if parent.name else None)
    for part in (pom, *pom.findall("profiles/profile")):
        in_profile = part is not pom
        for each in part.findall("dependencies/*") + part.findall("dependencyManagement/*/*"):
            group, artifact = at(each, "groupId"), at(each, "artifactId")
            if re.fullmatch(_GROUP, group) or ("$" in group and "$" not in artifact):
                found.dependencies.append(Spelled(artifact, at(each, "version"), in_profile))
        for each in part.findall("properties/*"):
            found.variables.append(Spelled(each.tag, at(each, "."), in_profile))
    return found


def _in_catalog(catalog: dict[str, Any]) -> Spellings:
    def table(name: str) -> dict[str, Any]:
        return found if isinstance(found := catalog.get(name), dict) else {}

    def variable(name: object) -> str:
        return "versions." + re.sub("[-_]", ".", str(name))

    def plain(version: Any) -> str:
        if not isinstance(version, dict):
            return str(version or "")
        if "ref" in version:
            return f"${{{variable(version['ref'])}}}"
        return str(version.get("strictly") or version.get("require") or version.get("prefer"))

    found = Spellings([], [Spelled(variable(n), plain(v)) for n, v in table("versions").items()])
    for library in table("libraries").values():
        if isinstance(library, dict):
            module = library.get("module") or f"{library.get('group')}:{library.get('name')}"
            library = f"{module}:{plain(library.get('version'))}"
        if parts := re.fullmatch(rf"{_GROUP}:([^:]+):?(.*)", str(library)):
            found.dependencies.append(Spelled(parts[1], parts[2]))
    return found


def _script_dependencies(code: str) -> Iterator[Spelled]:
    code = whole = re.sub(_NO_DEPENDENCY, "", code)
    for match in re.finditer(_NAMED_PARTS, code):
        parts = dict(zip(match.groups()[::2], match.groups()[1::2], strict=True))
        if re.search(_GROUP, parts.get("group", "")) and "name" in parts:
            version = _as_text(parts.get("version", "''"))
            is_whole = not _GOES_ON.match(whole, match.end())
            yield Spelled(_as_text(parts["name"]), version if is_whole else UNKNOWN)
            code = code.replace(match[0], "", 1)
    for pattern in _DEPENDENCIES:
        for match in re.finditer(pattern, code):
            value, text = map(match.groupdict().get, ("value", "text"))
            if value:
                is_whole = not _GOES_ON.match(code, match.end("value"))
                yield Spelled(match["artifact"], _as_text(value) if is_whole else UNKNOWN)
            if text or not value:
                yield Spelled(match["artifact"], text or "")
        code = re.sub(pattern, "", code)
    if re.search(_OVERRIDE, code) or ("useVersion" in code and "deeplearning4j" in code):
        yield Spelled("deeplearning4j", UNKNOWN)


def _script_variables(code: str) -> Iterator[Spelled]:
    # A condition may go on in the next line.
    code = re.sub(r"\n(?=[ \t]*(?:[?:.+]|else\b))|(?:(?<=[?:+])|(?<=\belse))\n", " ", code)
    for pattern in _ASSIGNMENTS:
        for name, expression in re.findall(pattern, code):
            # A list of libraries often has the name of their version.
            if not re.search(rf"{_GROUP}|^(?:\[|(?:Seq|listOf)\b)", expression):
                yield from (Spelled(name, text) for text in _alternatives(expression))


def _alternatives(expression: str) -> list[str]:
    """Each string that an expression can give, and the variables that it reads."""
    keyed = rf"[(\[](?:{_STRING})[)\]]"
    strings = [_as_text(each) for each in re.findall(_STRING, re.sub(keyed, "", expression))]
    if not strings:
        return [UNKNOWN if "+" in expression else _as_text(expression.strip())]
    if not re.fullmatch(_CHOICE, re.sub(_STRING, "'", re.sub(_LOOKUP, "key", expression))):
        return [UNKNOWN]
    # As in findProperty("nets") ?: "0.9.1", a string may be only the default of a variable.
    names = re.findall(keyed, expression) + re.findall(r"[\w.]+", re.sub(_STRING, "", expression))
    return strings + [f"${{{OPTIONAL}{name}}}" for name in names]


def _as_text(value: str) -> str:
    if re.fullmatch(rf"s?(?:{_STRING})", value):
        return value.removeprefix("s")[1:-1]
    return f"${{{value.removeprefix('~')}}}"
