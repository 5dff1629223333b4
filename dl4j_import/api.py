"""`read`, `describe` and `load`."""

from __future__ import annotations

import warnings
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING, Literal

from dl4j_converters.building import build
from dl4j_converters.containers.entries import FileSource
from dl4j_converters.errors import ModelWarning, located
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.stored import Checkpoint
from dl4j_converters.formats.table import describe_model, open_model, read_dl4j
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.options import NormalizerChoice, Options, Reading
from dl4j_import.devices import mention_unused_gpu
from dl4j_import.lineage import note_lineage
from dl4j_import.report import Report, make_report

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
    checkpoint = read_dl4j(
        source,
        with_state=True,
        weights=weights,
        dl4j_version=dl4j_version,
        pretrained_embeddings=pretrained_embeddings,
    )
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
    options = Options(
        weights=weights,
        input_shapes=input_shapes,
        dl4j_version=dl4j_version,
        pretrained_embeddings=pretrained_embeddings,
    )
    stored, description = describe_model(source, options)
    with located(stored.name):
        return make_report(stored, description)


def load(
    source: Source,
    *,
    weights: FileSource | None = None,
    input_shapes: InputShapes | None = None,
    data_format: Literal["source", "channels_last"] = "source",
    masks: bool | Collection[str] = False,
    carry_state: bool = False,
    normalize: NormalizerChoice = None,
    dl4j_version: str | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    compile: bool = True,
    swap_red_blue: bool = False,
    pretrained_embeddings: Reading | None = None,
    dtype_policy: str | keras.DTypePolicy | None = None,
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
        normalize: True builds the file's normalizer in, a path names a separate one, and a
            `Normalizer` states one that was never saved. False leaves it out; so does None, with
            a warning if the file has one.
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
        dtype_policy: "float32", "float64", "mixed_bfloat16" or "mixed_float16", by name or as a
            Keras policy. None keeps the file's type, whatever the global policy is.
    """
    options = Options(
        weights=weights,
        input_shapes=input_shapes,
        data_format=data_format,
        masks=masks,
        carry_state=carry_state,
        normalize=normalize,
        dl4j_version=dl4j_version,
        kernels=kernels,
        compile=compile and not carry_state,
        swap_red_blue=swap_red_blue,
        dtype_policy=getattr(dtype_policy, "name", dtype_policy),
        pretrained_embeddings=pretrained_embeddings,
    )
    with open_model(source, options) as stored:
        model, messages = build(stored, options)
    note_lineage(model, source, options)
    warn(messages)
    mention_unused_gpu()
    return model


def warn(messages: Iterable[str], stacklevel: int = 3) -> None:
    for message in messages:
        warnings.warn(message, ModelWarning, stacklevel=stacklevel)
