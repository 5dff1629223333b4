"""The project's scripts and README, which spell out the way of the data."""

from __future__ import annotations

import ast
import inspect
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import keras

import dl4j_layers
from dl4j_converters.errors import ExportError
from dl4j_converters.loaders.sentences import Sentences
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.table import Table
from dl4j_import.models.facts import facts_of
from dl4j_import.models.lineage import is_untrained
from dl4j_import.pipeline.way import DataWay
from dl4j_import.targets.project.rendering import rendered
from dl4j_import.targets.source.syntax import call

_BATCH_SIZE, _EPOCHS = 32, 1


@dataclass
class _Copies:
    """The files that the loader reads. Their names are ours, so none can hide a module."""

    files: dict[str, bytes] = field(default_factory=dict)

    def add(self, name: str, source: Any) -> ast.Name:
        self.files[name] = source if isinstance(source, bytes) else Path(source).read_bytes()
        return ast.Name(f'network.HERE / "{name}"')


def script_files(model: keras.Model, way: DataWay, labels: list[str]) -> dict[str, str | bytes]:
    """Gives the scripts, the README and copies of the user's files, by name."""
    copies, is_known = _Copies(), way.loader is not None
    settings = {k: v for k, v in way.pipeline_keywords.items() if k not in ("loader", "labels")}
    # With a recording, the project's test shows whether a `prepare` that is written later scales.
    if (is_known or way.recorded) and not facts_of(model).takes_raw_data:
        settings["normalize"] = False
    values = {
        "loader": _loader(way, copies) if is_known else None,
        "function": is_known and way.function is not None,
        "copies": list(copies.files),
        "is_known": is_known,
        "not_ready": str(way.not_ready),
        "labels": labels or None,
        "settings": [(ast.Name(name), value) for name, value in settings.items()],
        "training_data": _places(way.training_data, way.root),
        "test_data": _places(way.test_data, way.root),
        "batch_size": way.batch_size or _BATCH_SIZE,
        "epochs": way.epochs or _EPOCHS,
        # DataVec reads these in order. Class folders, in order, would give one class at a time.
        "shuffle": not isinstance(way.loader, Table | Sequences),
        "is_recorded": way.recorded is not None,
        "has_raw_files": bool(way.recorded and way.recorded.evidence.examples),
        "is_stepped": bool(way.recorded and way.recorded.is_stepped),
        "is_untrained": is_untrained(model),
        "is_compiled": model.compiled,
        "counts_epochs": isinstance(model, dl4j_layers.TrainingModel),
    }
    names = ("predict.py", "train.py", "test_network.py", "README.md")
    return {**{name: rendered(name, **values) for name in names}, **copies.files}


def _loader(way: DataWay, copies: _Copies) -> ast.expr:
    """The code that makes the loader again."""
    if way.function:
        if not way.function.name.isidentifier():
            raise ExportError(f"{way.function.name!r} cannot be the name of a function")
        copies.add("own_loader.py", way.function.file)
        return ast.Name(f"own_loader.{way.function.name}")
    cls, keywords = type(way.loader), {}
    for name, parameter in inspect.signature(cls).parameters.items():
        if (value := getattr(way.loader, name)) != parameter.default:
            keywords[name] = value
    if isinstance(way.loader, Sentences):
        vectors = copies.add("word_vectors", way.word_vectors)
        encoding = {"encoding": way.encoding} if way.encoding else {}
        keywords["vectors"] = call(ast.Name("dl4j_import.WordVectors"), [vectors], encoding)
    if process := keywords.get("process"):
        is_yaml = Path(process).suffix.lower() in (".yaml", ".yml")
        keywords["process"] = copies.add("process.yaml" if is_yaml else "process.json", process)
    return call(ast.Name(f"dl4j_import.{cls.__name__}"), (), keywords)


def _places(data: Path | tuple[Path, Path] | None, root: Path | None) -> list[str]:
    """The paths as the Java program had them, which ran in the migrated folder."""
    paths = [] if data is None else data if isinstance(data, tuple) else [data]
    inside = (p.relative_to(root) if root and p.is_relative_to(root) else p for p in paths)
    return [path.as_posix() for path in inside]
