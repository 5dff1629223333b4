"""Takes this machine out of the manifest and the report, which people send on.

Every text in them passes through `redacted`. The terminal and the returned value keep it whole.
"""

from __future__ import annotations

import os
import platform
import re
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from pathlib import Path, PurePosixPath
from typing import Any

from dl4j_import.migration.manifest import MigratedModel, Migration

# Names from inside the two folders, and from inside a model. A later run reads them back.
_NAME_FIELDS = {"source", "copies", "nearby", "outputs", "output_hashes", "output"}
_NAME_FIELDS |= {"graph", "model_inputs", "model_outputs"}
_HIDDEN = "<hidden>"
_WORD_START = r"(?<![^\s\"'`(\[{<=,;:])"
_PATH_WORD = r"[^\s/\\\"'`,;:<>()\[\]]+"
# A folder's name may have spaces in it.
_ABSOLUTE_PATH = re.compile(
    rf"{_WORD_START}(?:~?/+|[A-Za-z]:[/\\]+|\\\\+|~\\)"
    rf"(?:{_PATH_WORD}(?: \(?{_PATH_WORD}\)?){{,3}}[/\\]+)*(?P<name>{_PATH_WORD})"
)
_ADDRESS = r"\b[a-z][a-z0-9+.-]{,20}://(?:(?P<login>\S*)@)?(?P<host>[\w.-]*)[^\s\"'<>]*"
_DOMAINS = "com|org|io|dev|edu|gov|cloud|local|internal|intra|corp|lan|example|invalid|test"
_PRIVATE = re.compile(
    "|".join(
        (
            # Maven names its mirrors, proxies and accounts in too many ways to pick them out.
            r"\[(?:ERROR|FATAL)\].*",
            # Java repeats its options from the environment, among them a proxy's.
            r"Picked up \w+: .*",
            r"[\w.%+-]{1,200}(?::[^\s@]{1,500})?@[\w-][\w.:-]*",
            r"(?:(?<=UnknownHostException: )|(?<=nknown host )|(?<=onnect to ))[\w.-]+",
            r"\b\d{1,3}(?:\.\d{1,3}){3}\b(?::\d+)?",
            rf"\b(?:[a-z0-9-]{{1,63}}\.){{1,8}}(?:{_DOMAINS})(?![\w(-]|\.\w)(?::\d+)?",
            # Files and Java's packages have such endings too, so these need a longer name.
            r"(?<![\w./-])(?!org\.|com\.)(?:[a-z0-9-]{1,63}\.){2,8}(?!py|gz|pb)(?:net|[a-z]{2})"
            r"(?![\w(-]|\.\w)(?::\d+)?",
            r"(?<![\w./-])[a-z][a-z0-9-]*:\d{2,5}\b|\blocalhost\b",
            r"(?i:(?:\w{,30}passw(?:or)?d|token|secret|api.?key|authorization)[\"']?\s?[=:]\s?"
            r"(?:basic |bearer )?\S+)",
        )
    )
)
_LITERAL = r'"(?:\\.|[^"\\])*"?'
_SECRET_NAME = re.compile(r"(?i)passw|pwd|secret|token(?!iz|Pre)|api.?key|credential|auth")
_KEY = re.compile(r"(?=[\w+=-]*\d)[\w+=-]{24,}")


def redacted(migration: Migration, folder: Path, others: Iterable[Path]) -> Migration:
    """`others` are the paths that the run was given besides `folder`. All become relative."""
    given = [folder, *others]
    runs_here = _relative(folder, Path.cwd()) or not all(map(Path.is_absolute, given))
    base = Path.cwd() if runs_here else folder
    shown = {path: _shown(path, base) for path in given}
    paths = {
        spell(str(form)): spell(short)
        for path, short in shown.items()
        for form in (path.resolve(), path.absolute(), path)
        for spell in (str, _in_quotes)
    }
    models = []
    for model in migration.models:
        names = _names_of(model)
        known = {str(folder / name): str(Path(shown[folder], name)) for name in names}
        known |= {name: name for name in names} | paths
        models.append(MigratedModel(**_clean_tree(asdict(model), known)))
    notes = [_clean_text(note, paths) for note in migration.notes]
    return replace(migration, models=models, notes=notes, folder_in_commands=shown[folder])


def without_secrets(line: str) -> str:
    """A line of source code. Only its texts and comments can hold what is private."""
    if _SECRET_NAME.search(line):
        line = re.sub(_LITERAL, f'"{_HIDDEN}"', line)
    return re.sub(
        rf"{_LITERAL}|(//.*|/\*.*?(?:\*/|$))",
        lambda match: "" if match[1] else _clean_text(_KEY.sub(_HIDDEN, match[0]), {}),
        line,
    ).strip()


def _shown(path: Path, base: Path) -> str:
    if not path.is_absolute() and _home().name not in path.parts:
        return str(path)
    return _relative(path, base) or f".../{path.name}"


def _relative(path: Path, base: Path) -> str | None:
    """None where the way leads through the top of the disk, or would spell the home folder."""
    path, base = path.resolve(), base.resolve()
    with suppress(ValueError):
        common = Path(os.path.commonpath([path, base]))
        if common not in _above_home():
            relative = os.path.relpath(path, base)
            return f"./{relative}" if relative.startswith("-") else relative
    return None


def _above_home() -> list[Path]:
    home = _home().resolve()
    return [*home.parents, Path(home.anchor)]


def _home() -> Path:
    # Path.home() raises for an account that has none.
    return Path(os.path.expanduser("~"))  # noqa: PTH111


def _in_quotes(text: str) -> str:
    """As `shlex.quote` spells it between its quotes."""
    return text.replace("'", "'\"'\"'")


def _names_of(model: MigratedModel) -> list[str]:
    """The project's own files may be called net@2x.zip or model.net."""
    paths = [row["path"] for row in (*model.files, *model.nearby)]
    names = [model.source, *model.copies, *model.outputs, *paths]
    return [name for name in names if not (Path(name).is_absolute() or name.startswith(".."))]


def _clean_tree(value: Any, known: Mapping[str, str]) -> Any:
    if isinstance(value, Mapping):
        return {k: v if k in _NAME_FIELDS else _clean_tree(v, known) for k, v in value.items()}
    if isinstance(value, list | tuple):
        return [_clean_tree(each, known) for each in value]
    return _clean_text(value, known) if isinstance(value, str) else value


def _clean_text(text: str, known: Mapping[str, str]) -> str:
    """Replaces each known name or path, and hides all else that is private."""
    held: list[str] = []

    def hold(match: re.Match[str]) -> str:
        held.append(known[match[0]])
        return f"\0{len(held) - 1}\0"

    text = text.replace("\0", "")
    text = re.sub(rf"{_WORD_START}(?:{_any_of(known)})(?![\w@-]|\.\w)", hold, text)
    text = _without_addresses(text)
    if len((home := _home()).parts) > 1:
        text = re.sub(rf"{_WORD_START}{re.escape(str(home))}(?![\w-])", "/~", text)
    text = _PRIVATE.sub(_HIDDEN, _ABSOLUTE_PATH.sub(_file_name_only, text))
    return re.sub(r"\0(\d+)\0", lambda match: held[int(match[1])], text)


def _without_addresses(text: str) -> str:
    """A host or a login that an address shows is also hidden where it stands alone."""
    words = {platform.node()}
    for match in re.finditer(_ADDRESS, text):
        words |= {match["host"], *(match["login"] or "").split(":")}
    text = re.sub(_ADDRESS, _HIDDEN, text)
    return re.sub(rf"(?<![\w./-])(?:{_any_of(words)})(?![\w/-]|\.\w)", _HIDDEN, text)


def _any_of(words: Collection[str]) -> str:
    return "|".join(re.escape(w) for w in sorted(words, key=len, reverse=True) if w) or "(?!)"


def _file_name_only(match: re.Match[str]) -> str:
    name = match["name"]
    return f".../{name}" if PurePosixPath(name.rstrip(".")).suffix else _HIDDEN
