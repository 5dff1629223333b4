"""Runs a model in the real DL4J."""

from __future__ import annotations

import json
import os
import re
import tempfile
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from dl4j_converters import progress
from dl4j_converters.containers.entries import FileSource, file_entry, loose_file
from dl4j_converters.errors import JavaError
from dl4j_converters.formats.dl4j.entry_names import PARAMETERS, UPDATER_STATE
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, array_mode, release_index
from dl4j_converters.formats.dl4j.legacy.rewiring import layer_of
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.normalizer_choice import as_fitted_for, reverses_vgg16
from dl4j_converters.formats.dl4j.writing.model_zip import NO_PARAMETERS, write_zip
from dl4j_converters.nd4j_arrays import read_array
from dl4j_converters.network.graph import Network
from dl4j_converters.nodes.dense import DropoutLayer, PReLULayer
from dl4j_converters.normalizers.serializer import NORMALIZER_MAGIC, read_normalizer
from dl4j_converters.normalizers.stated import Normalizer, serialized
from dl4j_converters.options import NormalizerChoice
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.java import jvm
from dl4j_import.verifying.case import Case

Classpath = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]
_A_DL4J_CLASS = "org/deeplearning4j/nn/api/Model.class"


@dataclass(frozen=True)
class Recording:
    outputs: list[Array]
    activations: dict[str, Array]
    activation_error: str | None
    java: str | None = None


@dataclass(frozen=True)
class Engine:
    """A DL4J to run. `normalizer` is the content of the file that it is to apply."""

    classpath: Sequence[Path]
    normalizer: bytes | None = None
    # Whether to run it a second time, with its helpers on.
    helpers: bool = False


@dataclass(frozen=True)
class Lesson:
    """Labels for a case's inputs, and how often to fit that batch."""

    steps: int
    labels: Sequence[Array]
    label_masks: Mapping[int, Array]


@dataclass(frozen=True)
class Steps:
    """DL4J's flat vector after each step, read from a job's folder one at a time."""

    job: Path
    count: int

    def __iter__(self) -> Iterator[Array]:
        for step in range(1, self.count + 1):
            with file_entry(self.job / f"parameters_{step}.bin").stream() as stream:
                values = read_array(stream).values.ravel()
            yield values


def expand_classpath(classpath: Classpath) -> list[Path]:
    """As Java reads it; besides, a folder stands for the jars in it too."""
    parts = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    jars = []
    for entry in (
        Path(each) for part in parts for each in os.fspath(part).split(os.pathsep) if each
    ):
        place = entry.parent if entry.name == "*" else entry
        if not place.exists():
            raise JavaError(f"the class path names {entry}, which does not exist")
        jars += [place, *sorted(place.glob("*.jar"))] if place.is_dir() else [place]
    return jars


def release_on(classpath: Sequence[Path]) -> str | None:
    matches = (re.fullmatch(r"deeplearning4j-nn-(.+)\.jar", jar.name) for jar in classpath)
    return next((match[1] for match in matches if match and match[1] in RELEASES), None)


def find_engine(
    case: Case, release: str | None, jars: Sequence[Path] | None, helpers: bool
) -> Engine:
    # Earlier releases have no helper on the CPU, but a user's own jars may bring cuDNN.
    has_helpers = bool(jars) or release_index(release or "") >= release_index("beta3")
    normalizer = normalizer_content(case.dl4j, case.options.normalize)
    if normalizer and release and release_index(release) < release_index("0.8.0"):
        raise JavaError(
            f"DL4J {release} cannot read a normalizer's file; that began with 0.8.0. Compare with "
            "a later release, or with arrays that you recorded"
        )
    classpath = list(jars or ())
    if release and not any(map(_holds_dl4j, classpath)):
        classpath += jvm.resolve_classpath(release)
    return Engine(classpath, normalizer, helpers and has_helpers)


def _holds_dl4j(entry: Path) -> bool:
    if zipfile.is_zipfile(entry):
        with zipfile.ZipFile(entry) as jar:
            return _A_DL4J_CLASS in jar.namelist()
    return (entry / _A_DL4J_CLASS).is_file()


def normalizer_content(checkpoint: Dl4jModel, choice: NormalizerChoice) -> bytes | None:
    """The chosen normalizer as DL4J may have it: of a built-in kind, which names no class."""
    if not choice:
        return None
    if isinstance(choice, Normalizer):
        return serialized(as_fitted_for(choice, checkpoint), reverses_vgg16(checkpoint.release))
    own = checkpoint.other_entries
    data = own["normalizer.bin"] if choice is True else loose_file(cast(FileSource, choice)).read()
    # This refuses Java-serialized objects and custom classes.
    read_normalizer(data)
    return data[data.index(NORMALIZER_MAGIC) :]


def record(case: Case, engine: Engine, helpers: bool = False) -> Recording:
    progress.report("Running DL4J with its helpers" if helpers else "Running DL4J")
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder)
        manifest = _run(
            replace(case, checkpoint=replace(case.dl4j, updater_state=None)),
            engine,
            job,
            helpers,
        )
        if "error" in manifest:
            error = manifest["error"]
            raise JavaError(f"DL4J itself cannot run this model: {error[:600]}\n{_advice(error)}")
        network = case.checkpoint.network
        names = [
            network.order[int(n)] if network.is_sequential else n for n in manifest["activations"]
        ]
        return Recording(
            [np.load(job / f"output_{index}.npy") for index in range(len(network.outputs))],
            {name: np.load(job / f"activation_{index}.npy") for index, name in enumerate(names)},
            manifest.get("activation_error"),
            (job / "java.txt").read_text(encoding="utf-8"),
        )


def _advice(error: str) -> str:
    if re.search(r"default constructor|no Creators", error):
        return (
            "DL4J opens a saved class only if that has a constructor without arguments. Add one, "
            "or compare with arrays that you recorded."
        )
    return (
        "Try the release that wrote it (`inspect` names the candidates), or --classpath with your "
        "own jars."
    )


def record_training(case: Case, lesson: Lesson, engine: Engine, job: Path, helpers: bool) -> Steps:
    progress.report("Training in DL4J with its helpers" if helpers else "Training in DL4J")
    _write_arrays(job, label=dict(enumerate(lesson.labels)), label_mask=lesson.label_masks)
    (job / "steps.txt").write_text(str(lesson.steps), encoding="ascii")
    if error := _run(case, engine, job, helpers).get("error"):
        raise JavaError(f"DL4J itself cannot train this model on this batch: {error[:600]}")
    return Steps(job, lesson.steps)


def _run(case: Case, engine: Engine, job: Path, helpers: bool) -> Any:
    """Returns the job's manifest."""
    write_model(case.dl4j, job / "model.zip")
    _write_arrays(job, input=dict(enumerate(case.data)), mask=case.masks)
    if engine.normalizer:
        (job / "normalizer.bin").write_bytes(engine.normalizer)
    jvm.record([job], engine.classpath, helpers)
    return json.loads((job / "manifest.json").read_text(encoding="utf-8"))


def _write_arrays(job: Path, **groups: Mapping[int, Array]) -> None:
    for stem, arrays in groups.items():
        for index, array in arrays.items():
            np.save(job / f"{stem}_{index}.npy", np.ascontiguousarray(array, np.float64))


def overwritten(network: Network) -> set[str]:
    """A PReLU works in place, so feedForward reports its result for the vertex before it too."""
    spoilt: set[str] = set()
    for name in reversed(network.order):
        layer = layer_of(network, name)
        if isinstance(layer, PReLULayer) or (name in spoilt and isinstance(layer, DropoutLayer)):
            spoilt.update(network.vertex_inputs[name])
    return spoilt


def write_model(checkpoint: Dl4jModel, path: Path | IO[bytes]) -> None:
    """Only the configuration and plain arrays, so that Java deserializes no object."""
    if checkpoint.tree is None or checkpoint.parameters is None:
        raise JavaError("DL4J needs a saved model; a Network has no configuration text")
    flat, state, mode = checkpoint.parameters, checkpoint.updater_state, checkpoint.array_mode
    state = state.astype(flat.dtype) if isinstance(state, np.ndarray) else None
    header = (array_mode(checkpoint.release or 0) if mode is None else mode, ())
    vectors, text = {PARAMETERS: flat, UPDATER_STATE: state}, json.dumps(checkpoint.tree)
    write_zip(
        path, text.encode(), vectors, header, {} if flat.size else NO_PARAMETERS, packed=False
    )
