"""The steps of an export to source code, whose notes go into the file of its weights."""

from __future__ import annotations

from pathlib import Path

import h5py

from dl4j_converters.errors import warn
from dl4j_import.checking.runners import Runner
from dl4j_import.targets import source
from dl4j_import.targets.companions import weights_beside
from dl4j_import.targets.notes import Notes, add_to_hdf5
from dl4j_import.targets.writer import Writer


class SourceWriter(Writer):
    def write(self, draft: Path) -> None:
        source.write(self.model, draft)

    def add_notes(self, draft: Path, notes: Notes) -> None:
        add_to_hdf5(weights_beside(draft), notes)

    def reopen(self, draft: Path) -> Runner:
        return source.reopen(self.model, draft)

    def finish(self, draft: Path) -> None:
        warn(source.notes(self.model))
        weights_beside(draft).replace(draft.with_name(weights_beside(self.path).name))

    def has_earlier_companion(self) -> bool:
        try:
            with h5py.File(weights_beside(self.path), "r") as file:
                groups = list(file.values())
                return all(isinstance(g, h5py.Group) and all(map(str.isdigit, g)) for g in groups)
        except OSError:
            return False
