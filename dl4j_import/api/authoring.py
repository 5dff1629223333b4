"""`validate` and `write`."""

from __future__ import annotations

import os
from pathlib import Path

from dl4j_converters.containers.atomic import staged
from dl4j_converters.containers.entries import source_name
from dl4j_converters.errors import ExportError, located, warn
from dl4j_converters.formats.dl4j.model import Dl4jModel, as_dl4j
from dl4j_converters.formats.dl4j.writing import configuration_text
from dl4j_converters.formats.dl4j.writing.model_zip import UNTRAINED_ENTRY, write_upgraded
from dl4j_converters.formats.dl4j.writing.named_arrays import named_arrays, write_arrays
from dl4j_converters.formats.dl4j.writing.normalizer_entry import NORMALIZER, for_release
from dl4j_converters.formats.dl4j.writing.upgrade import NEWEST, upgrade
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.stored import Checkpoint
from dl4j_converters.formats.table import read_network
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import parameter_count
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.network.support import require_supported
from dl4j_converters.validation import Problem, Switches, find_problems
from dl4j_import.targets.dl4j_zip.upgrade_check import compare_upgraded

SUFFIXES = (".json", ".yaml", ".yml", ".zip", ".npz")
_UNTRAINED = (
    "there are no parameters, so the zip is untrained: its weights are drawn anew. If they are in "
    "a separate file, pass it as --weights (weights= in Python)"
)


def validate(
    source: Source,
    *,
    input_shapes: InputShapes | None = None,
    allow_disconnected: bool = False,
    allow_no_output: bool = False,
    check_output_layers: bool = True,
    check_tbptt: bool = True,
) -> list[Problem]:
    """Find all the problems of a DL4J configuration at once, without Keras.

    The four switches are those of DL4J's own builder.

    Args:
        source: The model or its configuration, as for `load`. A BigDL file is refused.
        input_shapes: The shapes of the inputs, as for `load`.
        allow_disconnected: Accepts a vertex that nothing reads and that is not an output.
        allow_no_output: Accepts a network without outputs.
        check_output_layers: Reports an output layer whose activation does not suit its loss.
        check_tbptt: Reports global pooling and LastTimeStep in a network that is trained by
            truncated back-propagation through time.

    Returns:
        A list with one `Problem` for each finding. It is empty if the configuration is sound.

    Raises:
        ModelError: The source cannot be read as a DL4J configuration.

    Examples:
        >>> dl4j_import.validate("samples/shapes/model.zip")
        []
    """
    switches = Switches(allow_disconnected, allow_no_output, check_output_layers, check_tbptt)
    with located(source_name(source)):
        return find_problems(read_network(source), input_shapes, switches)


def write(
    model: Checkpoint | Network,
    path: str | os.PathLike[str],
    *,
    overwrite: bool = False,
    masks: bool | None = None,
) -> None:
    """Write a network for DL4J 1.0.0-M2.1, or its parameters for NumPy.

    An older model is upgraded, or refused if the new release would compute something else. A zip
    is read back and compared with the source, which starts Keras only if layers or parameters had
    to be translated. To write a Keras model for DL4J, use `save`.

    Args:
        model: The `Checkpoint` that `read` returns, or a `Network`.
        path: The file to write. A name that ends in `.json`, `.yaml` or `.yml` gets the
            configuration, `.zip` gets the whole model, and `.npz` gets the parameters by name. A
            zip of a model without parameters gets random weights, with a warning.
        overwrite: Replaces an existing file.
        masks: Whether the Java application passes masks. You must say so only if the new release
            would apply them differently. Such a model is upgraded only with False.

    Raises:
        ExportError: The file exists or cannot be written, its name has another ending, or an `.npz`
            file is asked of a model without parameters.
        ChoiceError: The release that wrote the model, or the use of masks, is open and matters.
        ModelError: The model cannot be upgraded to that release.
        TypeError: `model` is something else, such as a path or a Keras model.

    Examples:
        >>> import numpy as np
        >>> dl4j_import.write(dl4j_import.read("samples/shapes/model.zip"), "weights.npz")
        >>> dict(np.load("weights.npz"))["0_W"].shape
        (8, 1, 5, 5)
    """
    if not isinstance(model, Checkpoint | Network):
        raise TypeError(f"write takes read(source) or a Network, not a {type(model).__name__}")
    checkpoint = as_dl4j(model if isinstance(model, Checkpoint) else Checkpoint(model, None))
    target = Path(path)
    suffix = target.suffix.lower()
    if suffix not in SUFFIXES:
        raise ExportError(f"{target.name!r} must end in one of {', '.join(SUFFIXES)}")
    with staged(target, overwrite) as fresh, located(checkpoint.name):
        if suffix == ".npz":
            require_supported(checkpoint.network)
            if checkpoint.parameters is None:
                raise ExportError("it has no parameters; pass them as --weights (weights=)")
            write_arrays(fresh, named_arrays(checkpoint.network, checkpoint.parameters))
            return
        upgraded = upgrade(checkpoint, masks)
        if suffix == ".zip":
            entries = _other_entries(checkpoint)
            if checkpoint.parameters is None:
                require_supported(checkpoint.network)
                if parameter_count(upgraded.network):
                    warn([_UNTRAINED])
                    entries |= UNTRAINED_ENTRY
            write_upgraded(fresh, upgraded, entries)
            compare_upgraded(checkpoint, fresh)
        else:
            text = (
                configuration_text.json_text if suffix == ".json" else configuration_text.yaml_text
            )
            fresh.write_text(text(upgraded.network), encoding="utf-8")
        # Before the file is put in place, so that a warning made into an error leaves none.
        warn(upgraded.warnings_for(with_parameters=suffix == ".zip"))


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
