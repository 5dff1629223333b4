"""A DL4J model as it was read: its network and parameters, and what else its file holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from datetime import date
from typing import Any, cast

from numpy.typing import NDArray

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.vectors import StoredVector
from dl4j_converters.formats.stored import Checkpoint, StoredModel, spoilt_vertices
from dl4j_converters.network.scaling import Normalizer


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Dl4jModel(StoredModel):
    # The releases that can have written the file, and the one that it is read as.
    releases: tuple[int, ...] = ()
    release: int | None = None
    is_release_stated: bool = False
    written: date | None = None
    # An error stands for an entry that is there but cannot be read.
    normalizer: Normalizer | ModelError | None = None
    updater_state: NDArray[Any] | ModelError | None = None
    other_entries: Mapping[str, bytes] = field(default_factory=dict)
    # The names that ModelSerializer.addObjectToFile was given.
    extra_entries: tuple[str, ...] = ()
    mask_warnings: tuple[str, ...] = ()
    # The configuration as it was parsed, and the header of its parameter array.
    tree: Any = None
    array_mode: str | None = None
    array_info: tuple[int, ...] = ()
    # DL4J's output() does something between two layers that its feedForward does not.
    is_rewired: bool = False

    @property
    def read_as(self) -> str | None:
        return None if self.release is None else RELEASES[self.release]

    def finish_reading(self) -> Iterator[str]:
        """Tests the checksum of parameters that were left in the file, and warns about them."""
        if isinstance(vector := cast(Any, self.parameters), StoredVector):
            vector.finish()
            yield from spoilt_vertices(self.network, vector.is_spoilt)


def as_dl4j(checkpoint: Checkpoint) -> Dl4jModel:
    """Any other checkpoint counts as a model of no release, with nothing else in its file."""
    if isinstance(checkpoint, Dl4jModel):
        return checkpoint
    return Dl4jModel(checkpoint.network, checkpoint.parameters)
