"""DL4J's DefaultTokenizerFactory and CommonPreprocessor. The patterns also suit TensorFlow."""

from __future__ import annotations

import re

# Other spaces, such as the no-break one, are part of a word.
SEPARATORS = r"[ \t\n\r\f]+"
DELETED = r"""[0-9.:,"'()\[\]|/?!;]+"""
# Java looks past a hyphen to tell whether a sigma ends its word. Unicode looks past a full stop,
# of which none is left by then, so one stands in for the hyphen while the case is lowered.
HYPHEN_STAND_IN = "."


def tokens(sentence: str, preprocessor: str | None) -> list[str]:
    """A token that the preprocessor empties stays, and is an unknown word."""
    found = [token for token in re.split(SEPARATORS, sentence) if token]
    return [_common(token) for token in found] if preprocessor == "common" else found


def _common(token: str) -> str:
    kept = re.sub(DELETED, "", token)
    return kept.replace("-", HYPHEN_STAND_IN).lower().replace(HYPHEN_STAND_IN, "-")
