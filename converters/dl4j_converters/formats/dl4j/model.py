"""A DL4J model as it was read: its network and parameters, and what else its file holds."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path
from typing import Any, cast

from numpy.typing import NDArray

from dl4j_converters.errors import Choice, ModelError
from dl4j_converters.formats.description import ReleaseSource
from dl4j_converters.formats.dl4j.legacy.doubts import Doubt, release_choice
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.vectors import StoredVector
from dl4j_converters.formats.stored import Checkpoint, StoredModel, spoilt_vertices
from dl4j_converters.normalizers.serializer import Scalings


@dataclass(frozen=True, eq=False, kw_only=True, repr=False)
class Dl4jModel(StoredModel):
    # The releases that can have written the file.
    releases: tuple[int, ...] = ()
    # What the user's word or the project's build leaves of them, and the one that it is read as.
    candidates: tuple[int, ...] = ()
    release: int | None = None
    release_source: ReleaseSource | None = None
    # Where the candidates compute this network differently.
    doubts: tuple[Doubt, ...] = ()
    # What else the files leave open, and what keeps the model from being built.
    other_choices: tuple[Choice, ...] = ()
    refusals: tuple[ModelError, ...] = ()
    # The parameter file that was found beside the configuration.
    weights_beside: Path | None = None
    # Saved normalizers in its folder that fit it, where it holds none and none is stated.
    normalizers_beside: tuple[Path, ...] = ()
    written: date | None = None
    # An error stands for an entry that is there but cannot be read.
    normalizer: Scalings | ModelError | None = None
    updater_state: NDArray[Any] | ModelError | None = None
    other_entries: Mapping[str, bytes] = field(default_factory=dict)
    # Why some of those could not be read.
    unread_entries: tuple[str, ...] = ()
    # The names that ModelSerializer.addObjectToFile was given.
    extra_entries: tuple[str, ...] = ()
    # The configuration as it was parsed, and the header of its parameter array.
    tree: Any = None
    array_mode: str | None = None
    array_info: tuple[int, ...] = ()
    # DL4J's output() does something between two layers that its feedForward does not.
    is_rewired: bool = False
    # The network is as DL4J's MKL-DNN helpers compute it, which its own code does not.
    follows_helpers: bool = False
    # Whether its zip says that the parameters were drawn for a configuration alone.
    is_marked_untrained: bool = False

    @property
    def read_as(self) -> str | None:
        return None if self.release is None else RELEASES[self.release]

    @property
    def choices(self) -> tuple[Choice, ...]:
        """What must be settled before the network, with no masks or normalizer, gives a number."""
        return self.choices_with([d for d in self.doubts if d.use == "inference"])

    def choices_with(self, doubts: Sequence[Doubt]) -> tuple[Choice, ...]:
        """One question for each option."""
        found = [*release_choice(self.candidates, doubts), *self.other_choices]
        by_option: dict[str, Choice] = {}
        for choice in found:
            by_option.setdefault(choice.option, choice)
        return tuple(by_option.values())

    def require_usable(self) -> None:
        if self.refusals:
            raise self.refusals[0]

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
