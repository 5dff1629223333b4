"""TensorFlow's SavedModel."""

from __future__ import annotations

import shutil
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

from dl4j_converters.containers.plain_paths import folder_to_read, folder_to_write
from dl4j_converters.errors import ExportError, warn
from dl4j_converters.loaders.images import Images
from dl4j_converters.loaders.sentences import Sentences
from dl4j_import.checking.runners import Runner
from dl4j_import.models.signature import packed, signature_of_file
from dl4j_import.pipeline import Pipeline
from dl4j_import.targets.file_runner import file_runner
from dl4j_import.targets.notes import SIGNATURE_FILE, Notes, as_files
from dl4j_import.targets.saved_model.folder import EXTRAS, record_assets, replaceable_files
from dl4j_import.targets.saved_model.fused_lstm import can_fuse, fused_loop
from dl4j_import.targets.saved_model.raw import RawSignature
from dl4j_import.targets.target import Target, WriteOptions
from dl4j_import.targets.tracing.inference import Inference, require_portable
from dl4j_import.targets.tracing.loops import can_compile, compiled_loop
from dl4j_import.targets.writer import Writer
from dl4j_layers.keras_internals import all_layers
from dl4j_layers.stand_ins import for_any_cpu


class SavedModelWriter(Writer):
    def __init__(self, target: Target, source: Any, path: Path, options: WriteOptions) -> None:
        super().__init__(target, source, path, options)
        self._folds, self._raw = True, None
        if isinstance(source, Pipeline) and isinstance(source.loader, Images | Sentences):
            self._raw = RawSignature(source, source.loader)
        if options.xla and not any(map(can_compile, all_layers(self.model))):
            warn(["--xla (xla=) changes nothing: the model has no LSTM, GRU or simple RNN layer"])

    def write(self, draft: Path) -> None:
        inference = Inference(
            self.model, _with_xla if self.options.xla else _without_xla, self._folds
        )
        specs = [packed(self.model, inference.specs)]
        archive = keras.export.ExportArchive()
        for layer in inference.layers:
            archive.track(layer)

        def serve(inputs: Any) -> Any:
            return inference(inputs)

        def serve_by_name(inputs: Any) -> dict[str, Any]:
            return dict(zip(inference.output_names, keras.tree.flatten(serve(inputs)), strict=True))

        archive.add_endpoint("serving_default", serve_by_name, specs)
        require_portable(archive.add_endpoint("serve", serve, specs).get_concrete_function())
        if raw := self._raw:
            if raw.resources is not None:
                archive.track(raw.resources)
            archive.add_endpoint(raw.name, raw.function(inference), [raw.spec])
        with folder_to_write(draft) as folder:
            archive.write_out(folder, verbose=False)

    def add_notes(self, draft: Path, notes: Notes) -> None:
        (draft / EXTRAS).mkdir(exist_ok=True)
        for name, contents in as_files(notes).items():
            (draft / EXTRAS / name).write_bytes(contents)
        record_assets(draft)

    def check(self, draft: Path) -> None:
        """Writes the model again unfolded, unless the folded one is shown to be right."""
        may_fold = any(isinstance(x, keras.layers.BatchNormalization) for x in self.model.layers)
        self.is_check_required = may_fold
        try:
            super().check(draft)
        except ExportError:
            if not may_fold:
                raise
            # Folding rounds differently, which shows where large numbers cancel.
            self._folds = self.is_check_required = False
            shutil.rmtree(draft)
            self.write_with_notes(draft)
            super().check(draft)
        if self._raw:
            self._raw.check(draft)

    def replaceable_files(self, old: Path, new: Path) -> list[Path]:
        return replaceable_files(old, new)


def open_saved_model(path: Path) -> Runner:
    with folder_to_read(path) as folder:
        loaded = tf.saved_model.load(folder)
    if "serving_default" not in loaded.signatures:
        raise ExportError("it has no signature named serving_default")

    def call(feed: dict[str, Any]) -> dict[str, Any]:
        # Through `loaded`, which keeps the variables alive.
        results = loaded.signatures["serving_default"](**tf.nest.map_structure(tf.constant, feed))
        return {name: y.numpy() for name, y in results.items()}

    function, stored = loaded.signatures["serving_default"], path / EXTRAS / SIGNATURE_FILE
    specs = function.structured_input_signature[1]
    inputs = {name: (tuple(x.shape), x.dtype.name) for name, x in specs.items()}
    inferred = signature_of_file(inputs, list(function.structured_outputs), is_ordered=False)
    return file_runner(call, inferred, stored.read_bytes() if stored.is_file() else None)


def _without_xla(layer: Any) -> dict[str, Any]:
    return {"inner_loop": fused_loop} if can_fuse(layer) else for_any_cpu(layer)


def _with_xla(layer: Any) -> dict[str, Any]:
    """Compiles only loops: elsewhere XLA drops assertions and clamps an embedding's indices."""
    return {"inner_loop": compiled_loop} if can_compile(layer) else for_any_cpu(layer)
