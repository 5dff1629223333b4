"""Java's regular expressions, as far as Python can be made to read them alike."""

from __future__ import annotations

import re
import time
from collections.abc import Callable, Iterator
from typing import Any

from dl4j_converters import limits
from dl4j_converters.errors import UnsupportedError
from dl4j_converters.loaders.process.saved import WAY_OUT, unsupported

_LINE_ENDS = r"\n\r\x85\u2028\u2029"
_ESCAPE = r"\\(?:[tnrf]|x[0-9a-fA-F]{2}|u(?![dD][89a-fA-F])[0-9a-fA-F]{4}|[ -/:-@\[-`{-~])"
_SET = r"\\[dDsSwW]"
_MEMBER = rf"(?:{_ESCAPE}|(?!&&)[^\\\[\]-])"
_TOKEN = re.compile(
    rf"(?P<atom>{_ESCAPE}|{_SET}|[^\\\[(){{*+?|^$]"
    rf"|\[\^?+(?!\])-?+(?:{_SET}|{_MEMBER}(?:-{_MEMBER})?)*+-?\])"
    r"|(?P<repeat>(?:[*+?]|\{(?P<least>[0-9]{1,4})(?:,[0-9]{0,4})?\})[?+]?)"
    r"|(?P<close>\))|\((?:\?[:=!]|(?![?*]))|[|^$]"
)
_SPELLINGS = {
    ".": f"[^{_LINE_ENDS}]",
    "$": rf"(?=(?:\r\n|(?!(?<=\r)\n)[{_LINE_ENDS}])?\Z)",
}
_LARGEST = 10_000
_SECONDS, _SECONDS_A_SEARCH = 2.0, 1e-3


class Allowance:
    """The processor time left to the patterns of a process. Each search earns a little back."""

    def __init__(self) -> None:
        self.seconds = _SECONDS


class Pattern:
    def __init__(self, source: str, allowance: Allowance, charge: Callable[[int], None]) -> None:
        # It is slow to import, and rarely needed. Unlike `re`, it can stop a search.
        import regex

        self._name, self._allowance = f"the regular expression {source[:80]!r}", allowance
        self._repeats_groups = False
        body = source.removeprefix("(?i)")
        flags = regex.ASCII | regex.V0 | (regex.IGNORECASE if body != source else 0)
        try:
            self._compiled = regex.compile(self._translated(body, charge), flags)
        except (regex.error, RecursionError):
            raise unsupported(self._name) from None

    def _translated(self, source: str, charge: Callable[[int], None]) -> str:
        parts, at, size = [], 0, len(source)
        before: str | None = None
        while at < len(source) and size <= _LARGEST:
            token = _TOKEN.match(source, at)
            if not token or (token["repeat"] and before not in ("atom", "close")):
                raise unsupported(f"{self._name}, at {source[at : at + 8]!r},")
            if token["repeat"]:
                # A counted repeat is written out when it is compiled.
                count = max(int(token["least"] or 1), 1)
                size = size * count if before == "close" else size + count
                self._repeats_groups |= before == "close" and token[0][0] != "?"
            parts.append(_SPELLINGS.get(token[0], token[0]))
            at, before = token.end(), token.lastgroup
        if size > _LARGEST:
            raise unsupported(f"{self._name}, which has over {_LARGEST:,} parts,")
        charge(size // 10)
        return "".join(parts)

    def _timed(self, search: Any, text: str, at: int = 0) -> Any:
        allowance, start = self._allowance, time.thread_time()
        try:
            found = search(text, at, timeout=_SECONDS)
            left = allowance.seconds + _SECONDS_A_SEARCH - (time.thread_time() - start)
        except TimeoutError:
            found, left = None, 0
        allowance.seconds = min(left, _SECONDS) if left > 0 else _SECONDS
        if left <= 0:
            raise UnsupportedError(f"{self._name} takes too long on {text[:40]!r}. {WAY_OUT}")
        return found

    def matches(self, text: str) -> bool:
        return self._timed(self._compiled.fullmatch, text) is not None

    def _found(self, text: str) -> Iterator[Any]:
        """After an empty match Java moves on, where Python would try for a longer one."""
        at = 0
        while at <= len(text) and (found := self._timed(self._compiled.search, text, at)):
            at = found.end()
            if not found[0]:
                if text[at : at + 1] > "\uffff":
                    raise ValueError(f"Java would cut {text[at]!r} in two with {self._name}")
                at += 1
            yield found

    def split(self, text: str) -> list[str]:
        parts, at = [], 0
        for found in self._found(text):
            if found.end():
                parts.append(text[at : found.start()])
                at = found.end()
        parts.append(text[at:])
        while parts and not parts[-1]:
            parts.pop()
        return parts

    def replacer(self, replacement: str) -> Callable[[str], str]:
        """Java's `replaceAll`, in which $1 is a group and a backslash quotes."""
        pieces: list[str | int] = []
        groups = self._compiled.groups
        for quoted, group, plain in re.findall(r"(?s)\\(.)|\$([0-9])|(.)", replacement):
            is_unsure = group and (int(group) > groups or groups > 9 or self._repeats_groups)
            if is_unsure or plain in ("$", "\\") or len(pieces) > 1000:
                raise unsupported(f"the replacement {replacement[:40]!r} for {self._name}")
            pieces.append(int(group) if group else quoted or plain)

        def replace(text: str) -> str:
            parts, at, length = [], 0, 0
            for found in self._found(text):
                parts.append(text[at : found.start()])
                for piece in pieces:
                    parts.append(piece if isinstance(piece, str) else found[piece] or "")
                    require_short(length := length + max(len(parts[-1]), 1))
                at = found.end()
            return "".join(parts) + text[at:]

        return replace


def require_short(length: int) -> None:
    limits.require("line_length", length, "the process makes {} characters or more of one row")
