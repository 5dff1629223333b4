"""Runs a model in the real DL4J."""

from __future__ import annotations

import json
import re
import tempfile
import zipfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any

import numpy as np

from dl4j_converters import progress
from dl4j_converters.containers.entries import file_entry, loose_file
from dl4j_converters.errors import JavaError
from dl4j_converters.formats.dl4j.entry_names import PARAMETERS, UPDATER_STATE
from dl4j_converters.formats.dl4j.legacy.releases import array_mode, release_index
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.normalizer_choice import as_fitted_for, reverses_vgg16
from dl4j_converters.formats.dl4j.writing.model_zip import NO_PARAMETERS, write_zip
from dl4j_converters.nd4j_arrays import read_array
from dl4j_converters.normalizers.serializer import NORMALIZER_MAGIC, read_normalizer
from dl4j_converters.normalizers.stated import Normalizer, serialized
from dl4j_converters.options import NormalizerChoice
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.java import jvm
from dl4j_import.checking.runners import Batch
from dl4j_import.models.signature import Signature, signature_of_network
from dl4j_import.verifying.case import Case

_A_DL4J_CLASS = "org/deeplearning4j/nn/api/Model.class"


@dataclass(frozen=True)
class Recording:
    """What DL4J computed for one batch, and the version of the Java that ran it."""

    outputs: Batch
    activations: Mapping[str, Array] = field(default_factory=dict)
    activation_error: str | None = None
    java: str | None = None


@dataclass(frozen=True)
class TrainingBatch:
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


@dataclass(frozen=True)
class Dl4jRunner:
    """Runs a case's model in a release of DL4J, or in the one that `jars` hold."""

    case: Case
    release: str | None
    jars: Sequence[Path]
    # Whether DL4J's accelerated helpers are on.
    helpers: bool = False

    @property
    def title(self) -> str:
        return f"DL4J {self.release or 'on the class path'}"

    @property
    def can_turn_helpers_on(self) -> bool:
        # Earlier releases have no helper on the CPU, but a user's own jars may bring cuDNN.
        has_any = bool(self.jars) or release_index(self.release or "") >= release_index("beta3")
        return has_any and self.case.options.helpers and not self.helpers

    @property
    def can_run_in_double(self) -> bool:
        # The helpers take only float.
        return not self.helpers and np.asarray(self.case.checkpoint.parameters).dtype != np.float64

    @property
    def signature(self) -> Signature:
        network = self.case.checkpoint.network
        masks = {network.inputs[index]: x.shape[1:] for index, x in self.case.masks.items()}
        return signature_of_network(network, self.case.types, masks)

    def run(self, arrays: Batch) -> Batch:
        """Starts Java again only for other arrays than the case's own."""
        if list(map(id, arrays)) == list(map(id, self.case.arrays)):
            return self.recording.outputs
        count = len(self.case.data)
        masks = dict(zip(self.case.masks, arrays[count:], strict=True))
        case = replace(self.case, data=arrays[:count], masks=masks)
        return replace(self, case=case).recording.outputs

    def in_double(self) -> Dl4jRunner:
        return replace(self, case=self.case.in_double())

    @cached_property
    def recording(self) -> Recording:
        network = self.case.checkpoint.network
        with tempfile.TemporaryDirectory() as folder:
            job = Path(folder)
            manifest = self._run_job(replace(self.case.dl4j, updater_state=None), job, "Running")
            if error := manifest.get("error"):
                # A run with the helpers on follows one without, unless the model needs them.
                is_first = not self.helpers or self.case.dl4j.follows_helpers
                advice = _advice(error) if is_first else ""
                raise JavaError(f"DL4J itself cannot run this model: {error[:600]}{advice}")
            names = manifest["activations"]
            if network.is_sequential:
                names = [network.order[int(index)] for index in names]
            return Recording(
                [np.load(job / f"output_{index}.npy") for index in range(len(network.outputs))],
                {name: np.load(job / f"activation_{i}.npy") for i, name in enumerate(names)},
                manifest.get("activation_error"),
                (job / "java.txt").read_text(encoding="utf-8"),
            )

    def train(self, batch: TrainingBatch, job: Path) -> Iterable[Array]:
        """Gives the flat vector after each step. They wait in `job`, as each is a whole model."""
        _write_arrays(job, label=dict(enumerate(batch.labels)), label_mask=batch.label_masks)
        (job / "steps.txt").write_text(str(batch.steps), encoding="ascii")
        if error := self._run_job(self.case.dl4j, job, "Training in").get("error"):
            raise JavaError(f"DL4J itself cannot train this model on this batch: {error[:600]}")
        return Steps(job, batch.steps)

    def _run_job(self, model: Dl4jModel, job: Path, verb: str) -> Any:
        """Runs the recorder on the case's arrays, and returns the job's manifest."""
        if normalizer := normalizer_content(model, self.case.options.normalize):
            if self.release and release_index(self.release) < release_index("0.8.0"):
                raise JavaError(
                    f"DL4J {self.release} cannot read a normalizer's file; that began with 0.8.0. "
                    "Compare with a later release, or with arrays that you recorded"
                )
            (job / "normalizer.bin").write_bytes(normalizer)
        progress.report("Finding DL4J")
        classpath = full_classpath(self.release, self.jars, jvm.resolve_classpath)
        progress.report(f"{verb} DL4J with its helpers" if self.helpers else f"{verb} DL4J")
        write_model(model, job / "model.zip")
        _write_arrays(job, input=dict(enumerate(self.case.data)), mask=self.case.masks)
        jvm.record([job], classpath, self.helpers)
        return json.loads((job / "manifest.json").read_text(encoding="utf-8"))


def full_classpath(
    release: str | None, jars: Sequence[Path], fetch: Callable[[str], Sequence[Path]]
) -> Sequence[Path]:
    """Adds the release's jars to the user's, unless those hold DL4J."""
    return [*jars, *fetch(release)] if release and not any(map(_holds_dl4j, jars)) else jars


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
    data = own["normalizer.bin"] if choice is True else loose_file(choice).read()
    # This refuses Java-serialized objects and custom classes.
    read_normalizer(data)
    return data[data.index(NORMALIZER_MAGIC) :]


def _advice(error: str) -> str:
    if re.search(r"default constructor|no Creators", error):
        return (
            "\nDL4J opens a saved class only if that has a constructor without arguments. Add one, "
            "or compare with arrays that you recorded."
        )
    return (
        "\nTry the release that wrote it (`inspect` names the candidates), or --classpath with "
        "your own jars."
    )


def _write_arrays(job: Path, **groups: Mapping[int, Array]) -> None:
    for stem, arrays in groups.items():
        for index, array in arrays.items():
            np.save(job / f"{stem}_{index}.npy", np.ascontiguousarray(array, np.float64))


def write_model(checkpoint: Dl4jModel, path: Path | IO[bytes]) -> None:
    """Writes only the configuration and plain arrays, so that Java deserializes no object."""
    if checkpoint.tree is None or checkpoint.parameters is None:
        raise JavaError("DL4J needs a saved model; a Network has no configuration text")
    flat, state, mode = checkpoint.parameters, checkpoint.updater_state, checkpoint.array_mode
    state = state.astype(flat.dtype) if isinstance(state, np.ndarray) else None
    header = (array_mode(checkpoint.release or 0) if mode is None else mode, ())
    vectors, text = {PARAMETERS: flat, UPDATER_STATE: state}, json.dumps(checkpoint.tree)
    write_zip(
        path, text.encode(), vectors, header, {} if flat.size else NO_PARAMETERS, packed=False
    )
