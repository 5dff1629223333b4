"""DL4J's releases, and the signs that tell which of them can have written a file."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from typing import Any

from dl4j_converters.errors import ModelError
from dl4j_converters.nd4j_arrays import StoredArray

_BEFORE_1_0 = "0.4-rc3.8 0.4-rc3.9 0.4-rc3.10 0.4.0 0.5.0 0.6.0 0.7.0 0.7.1 0.7.2 0.8.0 0.9.0 0.9.1"
_OF_1_0 = "alpha beta beta2 beta3 beta4 beta5 beta6 beta7 M1 M1.1 M2 M2.1"
RELEASES = (*_BEFORE_1_0.split(), *(f"1.0.0-{name}" for name in _OF_1_0.split()))
Span = tuple[str | None, str | None]

# The first and last release that wrote a key.
_KEYS: dict[str, Span] = {
    "useschedules": (None, "0.4-rc3.8"),
    "leakyrelualpha": ("0.4-rc3.9", "0.9.1"),
    "redistributeparams": (None, "0.5.0"),
    "convolutiontype": (None, "0.6.0"),
    "convolutionmode": ("0.7.0", None),
    "activationfunction": (None, "0.7.1"),
    "activationfn": ("0.7.2", None),
    "biasl1": (None, "0.7.2"),
    "l1bias": ("0.8.0", "beta3"),
    "iupdater": ("0.9.0", None),
    "epochcount": ("alpha", None),
    "l1byparam": (None, "beta"),
    "topologicalorder": ("beta", None),
    "legacybatchscaledl2": ("beta3", "beta3"),
    "backprop": (None, "beta3"),
    "weightinitfn": ("beta4", None),
    "validateoutputlayerconfig": ("beta4", None),
    "avgpoolincludepadindivisor": ("beta5", None),
    "helperallowfallback": ("beta5", None),
    "paramweightinit": ("beta6", None),
    "timeaxis": ("beta6", "beta6"),
    "negativeslope": ("beta7", None),
    "timedistributedformat": ("beta7", None),
    "cnn2ddataformat": ("beta7", None),
    "mergeaxis": ("M1", None),
}
_ARRAY_MODES: dict[str, Span] = {
    "": (None, "0.4-rc3.8"),
    "LONG_SHAPE": ("beta2", "beta3"),
    "MIXED_DATA_TYPES": ("beta4", None),
}
# In the files that `write` makes, which lack the usual signs. DL4J ignores it.
TARGET_KEY = "writtenForRelease"
# Tools that make archives reproducible date them 1980, as does a clock that was never set.
_FIRST_REAL_DATE = date(2015, 1, 1)
# The day each release's jars were built. M1's last days of May are left to beta7.
_BUILD_DAYS = """
    2016-01-01 2016-05-17 2016-06-06 2016-07-11 2016-08-03 2016-09-16 2016-11-21 2016-12-02
    2016-12-24 2017-03-11 2017-08-01 2017-08-12 2018-04-06 2018-05-17 2018-08-08 2018-11-06
    2019-05-02 2019-09-06 2019-12-13 2020-05-13 2021-06-01 2021-07-20 2022-02-25 2022-08-12
"""
_PUBLISHED = tuple(map(date.fromisoformat, _BUILD_DAYS.split()))


def release_index(name: str) -> int:
    """Takes "1.0.0-beta3" or "beta3", in any case."""
    for index, release in enumerate(RELEASES):
        if str(name).lower() in (release.lower(), release.lower().removeprefix("1.0.0-")):
            return index
    raise ModelError(f"{name!r} is not a DL4J release; choose from {', '.join(RELEASES)}")


def array_mode(release: int) -> str:
    """The header that a release writes its arrays with."""
    for mode, (first, last) in _ARRAY_MODES.items():
        if release_index(first or RELEASES[0]) <= release <= release_index(last or RELEASES[-1]):
            return mode
    return "JAVACPP"


def possible_releases(tree: Any, array: StoredArray | None, written: date | None) -> list[int]:
    """Indices into RELEASES. A sign that contradicts the stronger ones before it is ignored."""
    if isinstance(tree, Mapping) and tree.get(TARGET_KEY) in RELEASES:
        return [RELEASES.index(tree[TARGET_KEY])]
    possible = list(range(len(RELEASES)))
    spans = [*_array_signs(array), *dict.fromkeys(_tree_signs(tree))]
    if written and written > _FIRST_REAL_DATE:
        published = bisect_right(_PUBLISHED, written)
        spans.append((None, RELEASES[max(published - 1, 0)]))
    for first, last in spans:
        low, high = release_index(first or RELEASES[0]), release_index(last or RELEASES[-1])
        possible = [index for index in possible if low <= index <= high] or possible
    return possible


def likeliest_release(releases: Sequence[int], written: date | None) -> int:
    """The latest that was out on the file's date. A file older than all is from a snapshot."""
    if written is None or written <= _FIRST_REAL_DATE:
        return releases[-1]
    return max((each for each in releases if _PUBLISHED[each] <= written), default=releases[0])


def _array_signs(array: StoredArray | None) -> Iterator[Span]:
    if array is not None:
        yield _ARRAY_MODES.get(array.mode, ("0.4-rc3.9", "beta"))
        if array.values.ndim == 1:
            yield "M2.1", None


def _tree_signs(tree: Any) -> Iterator[Span]:
    if isinstance(tree, list | tuple):
        for item in tree:
            yield from _tree_signs(item)
    if not isinstance(tree, Mapping):
        return
    fields = {str(key).lower(): value for key, value in tree.items()}
    yield from (span for key, span in _KEYS.items() if key in fields)
    yield from _object_signs(fields)
    for key, value in fields.items():
        # The keys of these are the user's names, and no sign of anything.
        if key == "vertices" and isinstance(value, Mapping):
            value = list(value.values())
        if key != "vertexinputs":
            yield from _tree_signs(value)


def _object_signs(fields: Mapping[str, Any]) -> Iterator[Span]:
    def lacks(key: str, beside: str) -> bool:
        return beside in fields and key not in fields

    if isinstance(fields.get("layer"), Mapping) and "optimizationalgo" in fields:
        layer = {str(key).lower() for key in fields["layer"]}
        yield ("beta", None) if "@class" in layer else (None, "alpha")
    if lacks("pretrain", beside="leakyrelualpha"):
        yield None, "0.7.0"
    if "pretrain" in fields and "leakyrelualpha" in fields:
        yield "0.7.1", None
    if lacks("iupdater", beside="adammeandecay"):
        yield None, "0.8.0"
    if lacks("l1byparam", beside="optimizationalgo") and "epochcount" in fields:
        yield "beta2", None
    if "trainingworkspacemode" in fields and lacks("legacybatchscaledl2", beside="backprop"):
        yield None, "beta2"
    if lacks("redistributeparams", beside="backprop"):
        yield "0.6.0", None
    name = str(fields.get("@class", "")).rpartition(".")[2]
    if name.startswith(("Subsampling", "Pooling")) and "3D" not in name:
        if lacks("avgpoolincludepadindivisor", beside="cudnnallowfallback"):
            yield None, "beta4"
        if lacks("cnn2ddataformat", beside="cudnnallowfallback"):
            yield None, "beta6"
    if "nin" in fields and "PReLU" not in name and lacks("timedistributedformat", "gaininit"):
        yield None, "beta6"
    if lacks("paramweightinit", beside="layerparams"):
        yield None, "beta5"
    if name == "MergeVertex" and len(fields) == 1:
        yield None, "beta7"
    if name.startswith("Convolution1D") and "cudnnalgomode" in fields:
        kernel = fields.get("kernelsize")
        if isinstance(kernel, list) and len(kernel) == 2 and kernel[0] != 1:
            yield (None, "M1.1") if kernel[1] == 1 else ("M2", None)
