"""What the user chose, as one value that goes from `load` to the driver."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

import numpy as np

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.normalizers.stated import Normalizer

DataFormat = Literal["source", "channels_last"]
DtypePolicy = Literal["float32", "float64", "mixed_bfloat16", "mixed_float16"]
Kernels = Literal["fast", "reference"]
NormalizerChoice = bool | FileSource | Normalizer | None
EmbeddingTable = Literal["as_restored", "as_trained"]
JavaValues = Mapping[str, float | bool | str]


@dataclass(frozen=True, kw_only=True)
class Options:
    """`dl4j_import.load` describes each field."""

    weights: FileSource | None = None
    input_shapes: InputShapes | None = None
    dl4j_version: str | None = None
    # The releases that the build spells, each with its file. None looks around the source.
    build_releases: Mapping[str, str] | None = None
    values: JavaValues | None = None
    line: int | None = None
    # A folder outside which no Java source is read. None leaves that to the project's build.
    source_boundary: Path | None = None
    # A hash of the project's source. Reads with the same one share what has been parsed.
    source_sha256: str = ""
    pretrained_embeddings: EmbeddingTable | None = None
    helpers: bool = True
    data_format: DataFormat = "source"
    masks: bool | Collection[str] = False
    carry_state: bool = False
    normalize: NormalizerChoice = None
    kernels: Kernels = "fast"
    compile: bool = False
    swap_red_blue: bool = False
    dtype_policy: str | None = None
    # For `verify`: append every vertex's activation, as DL4J holds it, to the outputs.
    expose_activations: bool = False

    def __post_init__(self) -> None:
        _check_choice("data_format", self.data_format, DataFormat)
        _check_choice("kernels", self.kernels, Kernels)
        if self.dtype_policy is not None:
            # It may be given as a Keras policy.
            name = getattr(self.dtype_policy, "name", self.dtype_policy)
            object.__setattr__(self, "dtype_policy", name)
            _check_choice("dtype_policy", name, DtypePolicy)
        if self.pretrained_embeddings is not None:
            _check_choice("pretrained_embeddings", self.pretrained_embeddings, EmbeddingTable)
        if self.line is not None and not is_line(self.line):
            raise ValueError(f"line must be a line's number, from 1, not {self.line!r}")
        if self.values is not None:
            object.__setattr__(self, "values", _plain_values(self.values))

    @property
    def channels_last(self) -> bool:
        return self.data_format == "channels_last"


def is_line(value: object) -> bool:
    return type(value) is int and value > 0


def are_java_values(values: object) -> bool:
    return isinstance(values, Mapping) and all(
        isinstance(name, str) and isinstance(value, int | float | str)
        for name, value in values.items()
    )


def _plain_values(values: JavaValues) -> JavaValues | None:
    """A size often comes from NumPy, as the count of a table's columns does."""
    if isinstance(values, Mapping):
        values = {k: v.item() if isinstance(v, np.generic) else v for k, v in values.items()}
    if not are_java_values(values):
        raise ValueError(
            "values must map the names of Java variables to numbers, booleans or text, as in "
            f'{{"numInputs": 7}}, not {values!r}'
        )
    return values or None


def _check_choice(name: str, value: str, literal: object) -> None:
    if value not in (choices := get_args(literal)):
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
