"""The steps of writing a project, whose own code then opens it for the check."""

from __future__ import annotations

import importlib
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import keras
import numpy as np

from dl4j_converters.errors import ExportError
from dl4j_import.checking.runners import KerasRunner, Runner
from dl4j_import.models.refusals import CannotCheckError
from dl4j_import.pipeline.way import DataWay
from dl4j_import.targets.notes import Notes
from dl4j_import.targets.project.cases import converted_case
from dl4j_import.targets.project.java_cases import recorded_files
from dl4j_import.targets.project.network import network_files
from dl4j_import.targets.project.scripts import script_files
from dl4j_import.targets.project.wheel import requirement_files
from dl4j_import.targets.source import running_source_of
from dl4j_import.targets.writer import Writer

_MODULES = ("network", "predict", "own_loader")
_IGNORED = """\
__pycache__/
.*_cache/
.venv/
*.partial
# The project needs these, even where an outer .gitignore leaves their kind out.
!/wheels/
!/wheels/*.whl
!/*.h5
!/cases/*.npz
!/cases/raw/
!/cases/raw/**
"""


class ProjectWriter(Writer):
    @property
    def way(self) -> DataWay:
        return self.options.way or DataWay()

    def write(self, draft: Path) -> None:
        with running_source_of(self.model):
            files: dict[str, str | bytes] = {**network_files(self.model), ".gitignore": _IGNORED}
        files |= script_files(self.model, self.way, self.labels) | requirement_files()
        try:
            files["cases/converted.npz"] = converted_case(self.model)
        except CannotCheckError:
            # The check warns of the same cause, and the project's test asks for a case.
            files["cases/.gitkeep"] = ""
        if self.way.recorded:
            files |= recorded_files(self.model, self.way.recorded)
        _write_all(draft, files)
        with running_source_of(self.model), importing_from(draft):
            network = importlib.import_module("network")
            network.save_model(self.model, network.MIGRATED)

    def add_notes(self, draft: Path, notes: Notes) -> None:
        """The scripts and `facts.json` hold them already."""

    def reopen(self, draft: Path) -> Runner:
        with running_source_of(self.model), importing_from(draft):
            predict = importlib.import_module("predict")
            if self.way.loader is None:
                loaded = predict.network.load_model()
            else:
                loaded = predict.make_pipeline().model
        if not _same_training(self.model, loaded):
            raise ExportError(
                "the project would not go on with the model's training; choose the format keras"
            )
        return KerasRunner(loaded)


@contextmanager
def importing_from(project: Path) -> Iterator[None]:
    """Lets the project's modules import each other, and leaves no trace of them."""
    others = {name: sys.modules.pop(name) for name in _MODULES if name in sys.modules}
    folder, wrote_none = str(project.absolute()), sys.dont_write_bytecode
    sys.path.insert(0, folder)
    sys.dont_write_bytecode = True
    try:
        yield
    finally:
        sys.dont_write_bytecode = wrote_none
        sys.path.remove(folder)
        sys.path_importer_cache.pop(folder, None)
        for name in _MODULES:
            sys.modules.pop(name, None)
        sys.modules.update(others)


def _write_all(folder: Path, files: Mapping[str, str | bytes]) -> None:
    for name, contents in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)


def _same_training(model: keras.Model, loaded: keras.Model) -> bool:
    """The outputs would not show a thawed weight, or a state that sits with another weight."""

    def variables(each: keras.Model) -> list[Any]:
        return [*each.trainable_variables, *(each.optimizer.variables if each.compiled else ())]

    ours, theirs = variables(model), variables(loaded)
    return len(ours) == len(theirs) and all(
        np.array_equal(a.numpy(), b.numpy(), equal_nan=True)
        for a, b in zip(ours, theirs, strict=True)
    )
