"""`read`, `describe` and `load`."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable
from functools import partial
from pathlib import PurePath
from typing import TYPE_CHECKING, Literal

from dl4j_converters import progress
from dl4j_converters.containers.search import FileSource
from dl4j_converters.errors import ModelError, ModelWarning, located
from dl4j_converters.formats.bigdl.checkpoint import BigDLCheckpoint, read_bigdl, refuse_options
from dl4j_converters.formats.dl4j.checkpoint import (
    Checkpoint,
    Source,
    late_warnings,
    read_checkpoint,
    streamed_checkpoint,
)
from dl4j_converters.formats.dl4j.legacy.embeddings import Reading
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.formats.dl4j.normalizer_choice import chosen_normalizer
from dl4j_converters.masks import masked_inputs
from dl4j_converters.network.naming import safe_name
from dl4j_converters.network.parameters import initial_parameters
from dl4j_converters.network.shapes import InputShapes, infer_types
from dl4j_converters.network.structure import listed
from dl4j_converters.network.support import require_supported
from dl4j_import.report import Report, make_bigdl_report, make_report

if TYPE_CHECKING:
    import keras


def read(
    source: Source,
    *,
    weights: FileSource | None = None,
    dl4j_version: str | None = None,
    pretrained_embeddings: Reading | None = None,
) -> Checkpoint:
    """Read a saved model's network and flat parameter vector, without Keras."""
    checkpoint = read_checkpoint(source, weights, dl4j_version, True, None, pretrained_embeddings)
    if checkpoint.parameters is not None:
        warn(checkpoint.warnings)
    return checkpoint


def describe(
    source: Source,
    *,
    weights: FileSource | None = None,
    input_shapes: InputShapes | None = None,
    dl4j_version: str | None = None,
    pretrained_embeddings: Reading | None = None,
) -> Report:
    """Report a model's layers, shapes and warnings, without Keras.

    What would stop `load` is listed in the report; only a file that cannot be read raises.
    """
    bigdl = partial(read_bigdl, weights, input_shapes, dl4j_version)
    checkpoint = read_checkpoint(source, weights, dl4j_version, False, bigdl, pretrained_embeddings)
    with located(checkpoint.name):
        if isinstance(checkpoint, BigDLCheckpoint):
            return make_bigdl_report(checkpoint)
        return make_report(checkpoint, infer_types(checkpoint.network, input_shapes))


def load(
    source: Source,
    *,
    weights: FileSource | None = None,
    input_shapes: InputShapes | None = None,
    data_format: Literal["source", "channels_last"] = "source",
    masks: bool | Collection[str] = False,
    carry_state: bool = False,
    normalize: bool | FileSource | None = None,
    dl4j_version: str | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    compile: bool = True,
    swap_red_blue: bool = False,
    pretrained_embeddings: Reading | None = None,
) -> keras.Model:
    """Build a Keras model that computes what DL4J's `output()` or BigDL's `forward` does.

    Args:
        source: A path (file or unzipped folder), bytes, a binary file, a parsed configuration
            or a `Network`. Its kind is told by content.
        weights: The parameter file of a model that is kept as two files.
        input_shapes: Shapes in the source's axis order without the batch axis: one tuple, a list
            in input order, or a dict by name. Inferred when left out.
        data_format: "source" takes and returns DL4J's arrays, "channels_last" Keras's order.
        masks: Adds an `<input>_mask` input for each sequence, or for each sentence that is
            held as an image. A list names the sequences and images that get one.
        carry_state: Adds each recurrent state as an input and an output; see `Stepper`.
        normalize: True builds the file's normalizer in, and a path names a separate one. False
            leaves it out; so does None, with a warning if the file has one.
        dl4j_version: The release whose arithmetic to follow, where the file leaves doubt.
        kernels: "reference" builds convolution, pooling, batch norm, LRN and LSTM from basic
            operations, with the same variables, to check the accelerated kernels against.
        compile: Carries the loss, the updater and its state over, so that `fit` takes the steps
            that DL4J would. A BigDL model, or one with `carry_state`, is never compiled.
        swap_red_blue: Takes RGB images where the network was trained on BGR, or the reverse.
            It applies to every image input with three channels, before the normalizer.
        pretrained_embeddings: DL4J scrambles a table of pretrained vectors when it restores a
            file. "as_trained" reads it as the saved network had it, and "as_restored" as DL4J
            reads the file. None is "as_trained" with a warning.
    """
    compile = compile and not carry_state
    bigdl = partial(read_bigdl, weights, input_shapes, dl4j_version)
    with streamed_checkpoint(
        source, weights, dl4j_version, compile, bigdl, pretrained_embeddings
    ) as checkpoint:
        options = (input_shapes, data_format, masks, carry_state, normalize)
        return build(
            checkpoint, *options, compile=compile, kernels=kernels, swap_red_blue=swap_red_blue
        )


def build(
    checkpoint: Checkpoint,
    input_shapes: InputShapes | None = None,
    data_format: str = "source",
    masks: bool | Collection[str] = False,
    carry_state: bool = False,
    normalize: bool | FileSource | None = None,
    expose_activations: bool = False,
    compile: bool = False,
    quiet: bool = False,
    kernels: str = "fast",
    swap_red_blue: bool = False,
) -> keras.Model:
    if data_format not in ("source", "channels_last"):
        raise ValueError(f"data_format must be 'source' or 'channels_last', not {data_format!r}")
    if kernels not in ("fast", "reference"):
        raise ValueError(f"kernels must be 'fast' or 'reference', not {kernels!r}")
    if isinstance(checkpoint, BigDLCheckpoint):
        with located(checkpoint.name):
            refuse_options(masks=masks, carry_state=carry_state)
            # It was traced with its input shapes, and holds no loss or optimizer.
            checkpoint, input_shapes, compile = checkpoint.complete(), None, False
    network, flat = checkpoint.network, checkpoint.parameters
    with located(checkpoint.name):
        require_supported(network)
        types = infer_types(network, input_shapes)
        if not network.outputs:
            raise ModelError("the network declares no outputs")
        if types.errors:
            first, *others = types.errors
            raise type(first)(listed([str(error) for error in types.errors])) if others else first
        masked = masked_inputs(network, types, masks)
        normalizer, about_normalizer = chosen_normalizer(checkpoint, normalize)
        flat = initial_parameters(network) if flat is None else flat

        progress.report("Starting Keras")
        from dl4j_converters.fit import compiled_model
        from dl4j_converters.lowering import driver
        from dl4j_converters.lowering.origin import origin_of
        from dl4j_converters.lowering.precision import precision_warnings
        from dl4j_converters.lowering.reference import gradient_warnings

        name = safe_name(PurePath(checkpoint.name).stem, "dl4j_model")
        release = None if checkpoint.release is None else RELEASES[checkpoint.release]
        channels_last = data_format == "channels_last"
        options = driver.Options(
            name,
            channels_last,
            masked,
            carry_state,
            normalizer,
            expose_activations,
            release,
            reference_kernels=kernels == "reference",
            swap_red_blue=swap_red_blue,
        )
        model = driver.build_model(network, types.known, flat, options)
    origin = origin_of(model)
    messages = [
        *checkpoint.warnings,
        *late_warnings(checkpoint),
        *(origin.warnings if origin else ()),
    ]
    if masks:
        unused = ["no mask input was added, since no input is a sequence or a sentence"]
        messages += checkpoint.mask_warnings if masked else unused
    messages += about_normalizer
    messages += precision_warnings(model.compute_dtype)
    if compile:
        model, training = compiled_model.compiled(model, checkpoint, normalizer)
        messages += [*training, *(gradient_warnings(model) if model.compiled else ())]
    warn(() if quiet else messages, stacklevel=4)
    return model


def warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(message, ModelWarning, stacklevel=stacklevel)
