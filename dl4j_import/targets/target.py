"""`Target`, which describes one output format, and the options for writing it."""

from __future__ import annotations

import importlib.util
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from dl4j_converters.errors import ExportError

if TYPE_CHECKING:
    from dl4j_import.checking.runners import Runner
    from dl4j_import.pipeline.way import DataWay
    from dl4j_import.targets.quantization.result import Quantization


@dataclass(frozen=True)
class WriteOptions:
    """The keyword arguments of `export` and `write`."""

    overwrite: bool = False
    dtype: str | None = None
    check: bool = True
    labels: Any = None
    quantize: str | None = None
    calibration: Any = None
    xla: bool = False
    masks: bool | None = None
    # For a project, which holds the way of the data too.
    way: DataWay | None = None
    # For a Keras file, as in `Facts`. A pipeline brings its own.
    data_settings: dict[str, Any] | None = None


@dataclass(frozen=True)
class Target:
    """An output format. Its code is named in text, so that the table imports no runtime."""

    name: str
    # The first is the usual one. A folder has "".
    suffixes: tuple[str, ...]
    title: str
    # As "module:attribute", below `dl4j_import.targets`.
    writer: str
    # Empty if the file holds only a part of a model, or is code.
    opener: str = ""
    # Gives the notes for whoever will open an output.
    adviser: str = ""
    # Which it takes of the options that not every format takes.
    options: tuple[str, ...] = ()
    # The packages for writing it, of which the last also runs it, and the extra that brings them.
    needs: tuple[str, ...] = ()
    extra: str = ""
    # The program that goes by the suffix, if one does.
    reader: str = ""
    # Gives the path of the second file that an output may have.
    companion: Callable[[Path], Path] | None = None
    # Whether it is written from a DL4J checkpoint. The others are written from a Keras model.
    is_dl4j: bool = False
    holds_model: bool = True

    @property
    def suffix(self) -> str:
        return self.suffixes[0]

    def write(self, model: Any, path: Path, options: WriteOptions) -> Quantization | None:
        """Writes and checks the output, which appears whole or not at all."""
        result: Quantization | None = _imported(self.writer)(self, model, path, options)
        return result

    def open(self, path: Path) -> Runner:
        """Opens an output as its users would, with no model at hand and running no code in it."""
        if self.needs and not importlib.util.find_spec(self.needs[-1]):
            raise ExportError(f"running it needs {self.needs[-1]}. {self._how_to_install()}")
        runner: Runner = _imported(self.opener)(path)
        return runner

    def notes_on_opening(self, path: Path) -> list[str]:
        return list(_imported(self.adviser)(path)) if self.adviser else []

    def require_installed(self) -> None:
        """Refuses if a package for writing this format is missing."""
        missing = [name for name in self.needs if not importlib.util.find_spec(name)]
        if "tensorflow" in missing:
            raise ExportError(
                f"exporting to {self.title} needs TensorFlow. Run: pip install tensorflow. A "
                ".keras file can be written without it"
            )
        if missing:
            raise ExportError(
                f"exporting to {self.title} needs {' and '.join(missing)}. {self._how_to_install()}"
            )

    def _how_to_install(self) -> str:
        if not self.extra:
            return f"Run: pip install {' '.join(self.needs)}"
        return f'In your clone of dl4j-import, run: pip install ".[{self.extra}]"'


def _imported(name: str) -> Any:
    return pkgutil.resolve_name(f"dl4j_import.targets.{name}")
