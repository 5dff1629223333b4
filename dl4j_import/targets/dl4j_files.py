"""The files that are written from a DL4J checkpoint: its zip, its configuration, its arrays."""

from __future__ import annotations

from pathlib import Path

from dl4j_converters.containers.atomic import staged
from dl4j_converters.errors import Advice, ExportError, Remedy, located, warn
from dl4j_converters.formats.dl4j.model import Dl4jModel
from dl4j_converters.formats.dl4j.writing.configuration_text import json_text, yaml_text
from dl4j_converters.formats.dl4j.writing.model_zip import UNTRAINED_ENTRY, write_upgraded
from dl4j_converters.formats.dl4j.writing.named_arrays import named_arrays, write_arrays
from dl4j_converters.formats.dl4j.writing.normalizer_entry import NORMALIZER, for_release
from dl4j_converters.formats.dl4j.writing.upgrade import NEWEST, upgrade
from dl4j_converters.network.parameters import parameter_count
from dl4j_converters.network.support import require_supported
from dl4j_import.targets.dl4j_zip.upgrade_check import compare_upgraded
from dl4j_import.targets.target import Target, WriteOptions

_UNTRAINED = Advice(
    "there are no parameters, so the zip is untrained: its weights are drawn anew. If they are in "
    "a separate file, pass it as --weights (weights= in Python)",
    Remedy("set", "weights"),
)


def write_zip(target: Target, checkpoint: Dl4jModel, path: Path, options: WriteOptions) -> None:
    with staged(path, options.overwrite) as fresh, located(checkpoint.name):
        upgraded = upgrade(checkpoint, options.masks)
        entries = _other_entries(checkpoint)
        if checkpoint.parameters is None:
            require_supported(checkpoint.network)
            if parameter_count(upgraded.network):
                warn([_UNTRAINED])
                entries |= UNTRAINED_ENTRY
        write_upgraded(fresh, upgraded, entries)
        compare_upgraded(checkpoint, fresh)
        # Before the file is put in place, so that a warning made into an error leaves none.
        warn(upgraded.warnings_for(with_parameters=True))


def write_text(target: Target, checkpoint: Dl4jModel, path: Path, options: WriteOptions) -> None:
    with staged(path, options.overwrite) as fresh, located(checkpoint.name):
        upgraded = upgrade(checkpoint, options.masks)
        text = json_text if target.name == "json" else yaml_text
        fresh.write_text(text(upgraded.network), encoding="utf-8")
        warn(upgraded.warnings_for(with_parameters=False))


def write_npz(target: Target, checkpoint: Dl4jModel, path: Path, options: WriteOptions) -> None:
    with staged(path, options.overwrite) as fresh, located(checkpoint.name):
        require_supported(checkpoint.network)
        if checkpoint.parameters is None:
            raise ExportError(
                "it has no parameters; pass them as --weights (weights=)", Remedy("set", "weights")
            )
        write_arrays(fresh, named_arrays(checkpoint.network, checkpoint.parameters))


def _other_entries(checkpoint: Dl4jModel) -> dict[str, bytes]:
    if checkpoint.unread_entries:
        raise ExportError(
            f"an entry would be lost: {checkpoint.unread_entries[0]}. Copy the zip again, or "
            "remove that entry from it"
        )
    entries = dict(checkpoint.other_entries)
    if NORMALIZER in entries and checkpoint.release is not None:
        entries[NORMALIZER] = for_release(entries[NORMALIZER], checkpoint.release, NEWEST)
    return entries
