"""`save` with `like`: a copy of the source with the model's weights, compared before it is kept."""

from __future__ import annotations

import io
import os
from contextlib import suppress
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import keras
import numpy as np

from dl4j_converters.building import build
from dl4j_converters.containers.atomic import staged
from dl4j_converters.containers.entries import loose_file
from dl4j_converters.errors import ExportError, ModelError, located, require_settled, warn
from dl4j_converters.fit.write_back import WITHOUT_LIKE, progress_of
from dl4j_converters.formats.dl4j.entry_names import UNTRAINED
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.writing.like_source import write_like
from dl4j_converters.formats.dl4j.writing.model_zip import UNTRAINED_ENTRY
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.table import dl4j_files, open_model, read_dl4j
from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.normalizers.serializer import Scalings
from dl4j_converters.options import Options
from dl4j_converters.rebinding import has_tables_as_trained, rebind
from dl4j_import.checking.examples import Probe, probe
from dl4j_import.checking.read_back import require_same_outputs
from dl4j_import.checking.runners import KerasRunner
from dl4j_import.models.lineage import is_untrained, lineage_of
from dl4j_import.models.refusals import CannotCheckError
from dl4j_import.models.signature import Signature, signature_of
from dl4j_import.targets.dl4j_zip.normalizer import (
    normalizing_layers,
    require_same_normalizer,
    without_normalizers,
)

# Settings of a layer that change no output.
_TRAINING_KEYS = ("trainable", "dtype", "seed", "regularizer", "constraint", "initializer")


class _UnscaledRunner(KerasRunner):
    """Runs a model whose normalizer is turned off, so that its examples are not raw data."""

    @cached_property
    def signature(self) -> Signature:
        own = signature_of(self.model)
        return replace(own, inputs=tuple(replace(port, scaling=None) for port in own.inputs))


def write_copy(
    model: keras.Model, target: Path, like: Source, options: Options, overwrite: bool
) -> None:
    """Writes and checks the copy. `options` say how `like` is read."""
    if not isinstance(model, keras.Model):
        raise TypeError(f"save takes a Keras model, not a {type(model).__name__}")
    if isinstance(like, io.IOBase):
        # `load` has usually read it to its end.
        like.seek(0)
        like = like.read()
    if (lineage := lineage_of(model)) and not lineage.helpers:
        options = replace(options, helpers=False)
    source = _read_source(model, like, replace(options, pretrained_embeddings="as_restored"))
    is_source = isinstance(like, str | os.PathLike) and target.is_file() and target.samefile(like)
    with located(source.name):
        source.require_usable()
        uses = ("inference", "masks") if _has_masks(model) else ("inference",)
        require_settled(source.choices_with([d for d in source.doubts if d.use in uses]))
        rebinding = rebind(model, source)
        progress, warnings = progress_of(model, rebinding.bindings, source)
    if has_tables_as_trained(model, source, progress.parameters):
        progress = replace(progress, reorders_tables=True)
    with staged(target, overwrite or is_source) as fresh, dl4j_files(like) as container:
        if is_source and container.is_part and not overwrite:
            raise ExportError(
                f"{target} holds more than the model, and the rest would be lost; choose another "
                "path, or pass overwrite=True"
            )
        is_own_zip = is_source or (container.is_zipped and not container.is_part)
        entries = {**container.entries, **(container.deeper if is_own_zip else {})}
        if not np.array_equal(progress.parameters, np.asarray(source.parameters)):
            entries.pop(UNTRAINED, None)
        if is_untrained(model):
            entries[UNTRAINED] = loose_file(UNTRAINED_ENTRY[UNTRAINED])
        write_like(fresh, source, entries, progress)
        with located(source.name):
            _compare(model, fresh, source, replace(rebinding.options, helpers=options.helpers))
        if "preprocessor.bin" in container.entries:
            warnings.append("preprocessor.bin, a Java-serialized object, is copied over unopened")
        # Before the file is put in place, so that a warning made into an error replaces nothing.
        warn(warnings)


def _has_masks(model: keras.Model) -> bool:
    return bool(getattr(model, "inputs", None) and signature_of(model).inputs_of("mask"))


def _read_source(model: keras.Model, like: Source, options: Options) -> Dl4jModel:
    """Reads `like` as Java will restore the copy."""

    def read(release: str | None) -> Dl4jModel:
        return read_dl4j(like, with_state=True, **vars(replace(options, dl4j_version=release)))

    origin = origin_of(model)
    if options.dl4j_version is None and origin and origin.release:
        source = read(origin.release)
        # The model's release says nothing about the file of another.
        if source.release in source.releases or source.network.vertices == origin.network.vertices:
            return source
    return read(options.dl4j_version)


def _compare(model: keras.Model, path: Path, source: Dl4jModel, options: Options) -> None:
    """Loads the zip in the way that the model was loaded, and runs it beside the model."""
    has_normalizer = isinstance(source.normalizer, Scalings) and bool(normalizing_layers(model))
    options = replace(
        options,
        dl4j_version=source.read_as,
        pretrained_embeddings="as_restored",
        normalize=has_normalizer,
    )
    twin, stored_dtype = _twin(path, options)
    if (len(twin.inputs), len(twin.outputs)) != (len(model.inputs), len(model.outputs)):
        raise ExportError(f"the model has other inputs or outputs than this file; {WITHOUT_LIKE}")
    require_same_normalizer(model, twin, source)
    advice = f"Only the weights may differ from `like`; {WITHOUT_LIKE}"
    try:
        # The normalizers were compared above, and the file may lack the model's.
        with without_normalizers([model, twin]):
            original, reopen = _UnscaledRunner(model), partial(KerasRunner, twin)
            require = partial(require_same_outputs, original, reopen, "a copy of it", advice)
            require([stored_dtype])
            # Keras raises NotImplementedError for a layer that cannot tell its settings.
            with suppress(CannotCheckError, NotImplementedError):
                if _structure(model) != _structure(twin):
                    require([stored_dtype], _large_probes)
    except CannotCheckError as error:
        if _structure(model) != _structure(twin):
            raise ExportError(
                f"the model's layers are not those of this file, and the results cannot be "
                f"compared: {error.args[0]}. {advice}"
            ) from None


def _large_probes(runner: KerasRunner) -> list[Probe]:
    """An edit such as relu6 for relu shows only on values larger than those of the usual check."""
    return [probe(runner, deviations=sizes) for sizes in ((3, 10, 30), (50, 100, 250))]


def _twin(path: Path, options: Options) -> tuple[keras.Model, str]:
    """The model that the zip gives, and the type of its parameters."""
    try:
        with open_model(path, options) as stored:
            dtype = stored.network.dtype if stored.parameters is None else stored.parameters.dtype
            return build(replace(stored, name=""), options)[0], np.dtype(dtype).name
    except ModelError as error:
        raise ExportError(f"the model does not fit it: {error.args[0]}; {WITHOUT_LIKE}") from error


def _structure(model: keras.Model) -> tuple[dict[str, Any], list[str]]:
    """The class and settings of each layer but a normalizer's, and the operations between them."""

    def settings(value: Any) -> Any:
        if isinstance(value, dict):
            ignored = (*_TRAINING_KEYS, "name", "shared_object_id", "build_config")
            return {k: settings(v) for k, v in value.items() if not k.endswith(ignored)}
        return list(map(settings, value)) if isinstance(value, list | tuple) else value

    skipped = normalizing_layers(model)
    layers = (each for each in model.layers if each not in skipped)
    # The names of bare operations are only counters.
    operations = sorted(type(each).__name__ for each in {*model.operations} - {*model.layers})
    return {each.name: (type(each), settings(each.get_config())) for each in layers}, operations
