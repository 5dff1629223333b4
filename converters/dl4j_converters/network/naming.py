"""Names that Keras and TensorFlow accept."""

from __future__ import annotations

import keyword
import re
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterable, Sequence

# Joins a vertex's name to the role of one of its helper layers: `conv1--pad`.
ROLE_SEPARATOR = "--"
# End the names of the inputs that carry a recurrent layer's output and cell state.
STATE_SUFFIXES = ("_state_h", "_state_c")


def safe_name(name: str, fallback: str = "layer") -> str:
    letters = "".join(
        c for c in unicodedata.normalize("NFKD", name) if not unicodedata.combining(c)
    )
    return re.sub(r"[^A-Za-z0-9_.-]+", "_", letters).lstrip("_.-") or fallback


def masked_input_name(name: str, input_names: Collection[str]) -> str | None:
    """The input whose mask would be called `name`, if there is one."""
    match = re.fullmatch(r"(.*)_mask(_\d+)?", name)
    # An export serves the input `in` as `in_`, and its mask as `in_mask`.
    stems = (match[1], *signature_names([match[1]])) if match else ()
    return next((stem for stem in stems if stem in input_names), None)


def state_names(
    input_names: Sequence[str], layer_names: Collection[str] | None = None
) -> list[str]:
    """The inputs that carry a state: each is named after one of the layers, if those are known."""
    matches = (re.fullmatch(r"(.*)_state_[hc](_\d+)?", name) for name in input_names)
    return [
        match[0] for match in matches if match and (layer_names is None or match[1] in layer_names)
    ]


def signature_names(names: Iterable[str]) -> list[str]:
    """A SavedModel's inputs become Python parameters, so `in` is served as `in_`."""

    def identifier(name: str) -> str:
        word = re.sub(r"\W", "_", safe_name(name, "input"))
        word = word if word[0].isalpha() else f"input_{word}"
        return f"{word}_" if keyword.iskeyword(word) or word == "self" else word

    wanted = list(names)
    taken = {name for name in wanted if name == identifier(name)}
    result: list[str] = []
    # TensorFlow tells its parameters apart without case.
    used: set[str] = set()
    repeats = Counter[str]()
    for name in wanted:
        word = stem = identifier(name)
        while word.lower() in used or (word != name and word in taken):
            repeats[stem] += 1
            word = stem + ("_" * repeats[stem] if repeats[stem] < 10 else f"_{repeats[stem]}")
        used.add(word.lower())
        result.append(word)
    return result


def output_signature_names(names: Sequence[str]) -> list[str]:
    """Adds its position to the name of an output that is listed again."""
    return [f"{name}_{i}" if name in names[:i] else name for i, name in enumerate(names)]


class Names:
    """Hands out distinct names. A DL4J name that is already safe is never changed."""

    def __init__(self, wanted: Iterable[str]) -> None:
        wanted = list(wanted)
        self._taken = {name for name in wanted if name == safe_name(name)}
        self._counts: dict[str, int] = {}
        self.of = {n: n if n == safe_name(n) else self.fresh(safe_name(n)) for n in wanted}

    def fresh(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name
