"""The steps of every export of a Keras model. Each format fills them in with a subclass."""

from __future__ import annotations

import json
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from dl4j_converters import progress
from dl4j_converters.containers.atomic import staged
from dl4j_converters.errors import ExportError, located
from dl4j_converters.formats.dl4j.writing.model_zip import UNTRAINED_NOTE
from dl4j_import.checking import read_back
from dl4j_import.checking.examples import require_small_enough
from dl4j_import.checking.runners import KerasRunner, Runner
from dl4j_import.models.lineage import is_untrained, lineage_of
from dl4j_import.models.refusals import refusing
from dl4j_import.models.signature import Port, Signature, signature_of
from dl4j_import.pipeline import Pipeline
from dl4j_import.pipeline.labels import labels_for
from dl4j_import.targets.notes import LABELS, SIGNATURE, UNTRAINED, Notes
from dl4j_import.targets.quantization.calibration import batches
from dl4j_import.targets.quantization.result import Quantization
from dl4j_import.targets.quantization.rewriting import quantize_in_place
from dl4j_import.targets.target import Target, WriteOptions


class Writer:
    """Writes one output as a draft, checks it, and puts it in place.

    A format needs `write` and `add_notes`. The other steps have defaults.
    """

    # Whether a file that cannot be compared with the model is refused, or kept with a warning.
    is_check_required = False

    def __init__(self, target: Target, source: Any, path: Path, options: WriteOptions) -> None:
        self.target, self.path, self.options = target, path, options
        self.companion = target.companion(path) if target.companion else None
        self.float32 = bool(options.dtype or options.quantize)
        self.calibration = []
        if options.calibration is not None:
            self.calibration = batches(source, options.calibration)
        self.model, labels = source, options.labels
        if isinstance(source, Pipeline):
            if labels is not None:
                raise ExportError("a pipeline brings its own labels; pass them to Pipeline")
            self.model, labels = source.model, source.labels
        self.labels = [] if labels is None else list(labels_for(self.model, labels))
        if broken := [label for label in self.labels if "\n" in label or "\r" in label]:
            raise ExportError(f"a label must be one line, not {broken[0]!r}")

    @classmethod
    def export(
        cls, target: Target, source: Any, path: Path, options: WriteOptions
    ) -> Quantization | None:
        return cls(target, source, path, options).run()

    def run(self) -> Quantization | None:
        path, options, companion, result = self.path, self.options, self.companion, None
        # Nobody named this file, so even `overwrite` replaces it only if it is an earlier export's.
        is_taken = companion and companion.is_file() and companion.stat().st_size
        if is_taken and not self.has_earlier_companion():
            raise ExportError(
                f"{companion} already exists, and is no part of an earlier export to {path.name}; "
                "move it away, or choose another name"
            )
        if options.check and getattr(self.model, "inputs", None):
            # Before writing, which can itself take long for such sizes.
            with located(self._source_name()):
                require_small_enough(KerasRunner(self.model))
        with staged(path, options.overwrite, companion, self.replaceable_files) as fresh:
            # Keras goes by the suffix, which the staged name may have only in part.
            draft = fresh.with_name(f"model{self.target.suffix}")
            self.write_with_notes(draft)
            if options.check:
                progress.report(f"Checking {path.name}")
                self.check(draft)
            if options.quantize:
                progress.report(f"Quantizing {path.name}")
                reopen = partial(self.reopen, draft) if options.check else None
                quantize = partial(self.quantize, draft, options.quantize)
                result = quantize_in_place(
                    self.model, draft, options.quantize, self.calibration, reopen, quantize
                )
            self.finish(draft)
            draft.replace(fresh)
        if result:
            result = replace(result, notes=tuple(self.target.notes_on_opening(path)))
        return result

    def _source_name(self) -> str:
        lineage = lineage_of(self.model)
        file = lineage.files.get("source") if lineage else None
        if file is None or isinstance(file, str):
            return f"model {self.model.name!r}"
        return file.path.name

    def write_with_notes(self, draft: Path) -> None:
        progress.report(f"Writing {self.path.name}")
        with refusing(f"the model cannot be written as {self.target.title}"):
            self.write(draft)
            self.add_notes(draft, self.notes())

    def notes(self) -> dict[str, str]:
        notes = {}
        # Keras's own files also take a model that does not declare its inputs.
        if getattr(self.model, "inputs", None):
            notes[SIGNATURE] = self.signature().to_json()
        if self.labels:
            notes[LABELS] = json.dumps(self.labels)
        if is_untrained(self.model):
            notes[UNTRAINED] = UNTRAINED_NOTE
        return notes

    def signature(self) -> Signature:
        """Gives the model's signature, with the types that the file has."""

        def typed(port: Port) -> Port:
            is_rounded = self.float32 and "float" in port.dtype
            return replace(port, dtype="float32") if is_rounded else port

        own = signature_of(self.model)
        inputs, outputs = tuple(map(typed, own.inputs)), tuple(map(typed, own.outputs))
        return replace(own, inputs=inputs, outputs=outputs)

    def write(self, draft: Path) -> None:
        raise NotImplementedError

    def add_notes(self, draft: Path, notes: Notes) -> None:
        raise NotImplementedError

    def reopen(self, draft: Path) -> Runner:
        """Opens the draft. It has just been written from the model, so its code may be trusted."""
        return self.target.open(draft)

    def check(self, draft: Path) -> None:
        title, required = self.target.title, self.is_check_required
        read_back.check(self.model, lambda: self.reopen(draft), title, required)

    def quantize(self, draft: Path, kind: str, per_example: bool) -> None:
        """Replaces the draft with its quantized form, which has the same notes."""
        raise NotImplementedError

    def finish(self, draft: Path) -> None:
        """Does what is left when the draft has passed its checks."""

    def has_earlier_companion(self) -> bool:
        """Whether the file that has the companion's name is from an earlier export."""
        return False

    def replaceable_files(self, old: Path, new: Path) -> list[Path]:
        """Names the files of an existing folder that the new output replaces."""
        return []
