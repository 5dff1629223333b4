"""The folder that Spark ML's NNModel and NNClassifierModel save."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path

from dl4j_converters.containers.entries import loose_file
from dl4j_converters.errors import located

MODULE, WEIGHT = "module", "weight"
_PREPROCESSING, _METADATA = "samplePreprocessing", "metadata/part-00000"
# Saved from Python, the metadata names the Python package, and its keys may be in any order.
METADATA_BEGINNING = rb'\{".{,900}?class":"[\w.]*\.nnframes\.'
_CLASSIFIER = re.compile(METADATA_BEGINNING + rb'NNClassifierModel"')


def heads_in(folder: Path, *names: str) -> dict[str, bytes]:
    """The first bytes of those of these files that exist."""
    heads = {}
    for name in names or (_PREPROCESSING, _METADATA):
        if os.path.isfile(folder / name):  # noqa: PTH113
            with located(name):
                heads[name] = loose_file(folder / name).head()
    return heads


def remarks(heads: Mapping[str, bytes]) -> Iterator[str]:
    """What Spark does around the network, going by the other files in its folder."""
    if _PREPROCESSING in heads:
        yield (
            f"the NNModel's preprocessing ({_PREPROCESSING}, a Java object) is not opened and is "
            "not part of the network; give the network the tensors that those steps make"
        )
    if _CLASSIFIER.match(heads.get(_METADATA, b"")):
        yield (
            "the network gives scores, and not the NNClassifierModel's prediction, which is "
            "argmax + 1, or for a single score, 1 if it is above 0.5 and else 0"
        )
