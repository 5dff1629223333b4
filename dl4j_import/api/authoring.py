"""`validate` and `write`."""

from __future__ import annotations

import os
from pathlib import Path

from dl4j_converters.containers.entries import source_name
from dl4j_converters.errors import ExportError, located
from dl4j_converters.formats.dl4j.model import as_dl4j
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.stored import Checkpoint
from dl4j_converters.formats.table import read_network
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.validation import Problem, Switches, find_problems
from dl4j_import.targets.table import DL4J_TARGETS, suffixes_of, target_named_by
from dl4j_import.targets.target import WriteOptions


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
    target = target_named_by(Path(path), DL4J_TARGETS)
    if target is None:
        raise ExportError(f"{Path(path).name!r} must end in one of {suffixes_of(DL4J_TARGETS)}")
    target.write(checkpoint, Path(path), WriteOptions(overwrite, masks=masks))
