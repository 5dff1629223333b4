"""What the user chose, as one value that goes from `load` to the driver."""

from __future__ import annotations

from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Literal, get_args

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.normalizers.stated import Normalizer

DataFormat = Literal["source", "channels_last"]
DtypePolicy = Literal["float32", "float64", "mixed_bfloat16", "mixed_float16"]
Kernels = Literal["fast", "reference"]
NormalizerChoice = bool | FileSource | Normalizer | None
EmbeddingTable = Literal["as_restored", "as_trained"]


@dataclass(frozen=True, kw_only=True)
class Options:
    """`dl4j_import.load` describes each field."""

    weights: FileSource | None = None
    input_shapes: InputShapes | None = None
    dl4j_version: str | None = None
    # The releases that the build spells, each with its file. None looks around the source.
    build_releases: Mapping[str, str] | None = None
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

    @property
    def channels_last(self) -> bool:
        return self.data_format == "channels_last"


def _check_choice(name: str, value: str, literal: object) -> None:
    if value not in (choices := get_args(literal)):
        raise ValueError(f"{name} must be {' or '.join(map(repr, choices))}, not {value!r}")
