"""The settings for raw data that a Keras file keeps, so that it reads files as was stated."""

from __future__ import annotations

import inspect
import json
from collections.abc import Mapping
from typing import Any

import numpy as np

from dl4j_converters.errors import FileFormatError, ModelError, Remedy
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.table import Table

_CLASSES = {"images": Images, "table": Table, "sequences": Sequences, "sentences": Sentences}
# A Keras file holds no other file and no code. Of these, it notes only that they are needed.
_FUNCTION = "function"
_FILES = {
    "vectors": ("word vectors", "word_vectors", "--word-vectors and --max-length"),
    "process": ("a TransformProcess", "process", "--process"),
}


def settings_to_keep(
    loader: Any, encoding: str | None, threshold: float | None, overlap: float | None
) -> dict[str, Any]:
    """As plain data, without what is not stated."""
    kept: dict[str, Any] = {"encoding": encoding, "threshold": threshold, "overlap": overlap}
    if callable(loader):
        kept["loader"] = _FUNCTION
    for kind, cls in _CLASSES.items():
        if isinstance(loader, cls):
            keywords = {
                name: True if name in _FILES else value
                for name, parameter in inspect.signature(cls).parameters.items()
                if (value := getattr(loader, name)) != parameter.default
            }
            kept |= {"loader": kind, "keywords": keywords}
    stated = {key: value for key, value in kept.items() if value is not None}
    return dict(json.loads(json.dumps(stated, default=lambda each: np.asarray(each).tolist())))


def loader_keywords(kept: Mapping[str, Any], stated: Mapping[str, Any]) -> dict[str, Any]:
    """The kept keywords, each of which gives way to a stated one."""
    keywords = kept.get("keywords", {})
    for name, (what, option, flags) in _FILES.items():
        if name in keywords and name not in stated:
            raise ModelError(
                f"the model's data needs {what}, which a Keras file does not hold; pass {flags} "
                "(or the whole loader as loader=)",
                Remedy("set", option),
            )
    return {**keywords, **stated}


def kept_loader(kept: Mapping[str, Any]) -> Any:
    """None if no loader was stated."""
    if "loader" not in kept:
        return None
    if kept["loader"] == _FUNCTION:
        raise ModelError(
            "the model's data is read by a function of your own, which a Keras file does not "
            "hold; pass it as --loader FILE.py:FUNCTION (loader=)",
            Remedy("set", "loader"),
        )
    try:
        return _CLASSES[kept["loader"]](**loader_keywords(kept, {}))
    except ModelError:
        raise
    except (KeyError, TypeError, ValueError) as error:
        raise FileFormatError(
            f"the model's loader cannot be made again ({error}); pass one as --loader (loader=)",
            Remedy("set", "loader"),
        ) from None
