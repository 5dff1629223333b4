"""Words of a command that the user is to paste."""

from __future__ import annotations

import re
import shlex
import sys

_IS_WINDOWS = sys.platform == "win32"


def shell_word(text: str) -> str:
    """On Windows, this is for PowerShell, in a form that cmd reads too wherever there is one."""
    if not _IS_WINDOWS:
        return shlex.quote(text)
    if re.fullmatch(r"[\w+=:./\\-]+", text):
        return text
    if not re.search(r'[$`"\u201c-\u201e]|\\$', text):
        return f'"{text}"'
    # PowerShell takes typographic quotes for quotes too.
    return "'" + re.sub("(['\u2018-\u201b])", r"\1\1", text) + "'"
