"""`read`, `describe` and `load`."""

from __future__ import annotations

from collections.abc import Collection
from typing import TYPE_CHECKING, Literal

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.formats.interface import Source
from dl4j_converters.formats.stored import Checkpoint
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.options import EmbeddingTable, JavaValues, NormalizerChoice, Options
from dl4j_import.inspection.report import Report
from dl4j_import.models.loading import describe_with, load_with, read_with

if TYPE_CHECKING:
    import keras


def read(
    source: Source,
    *,
    weights: FileSource | None = None,
    dl4j_version: str | None = None,
    pretrained_embeddings: EmbeddingTable | None = None,
    helpers: bool = True,
    values: JavaValues | None = None,
    line: int | None = None,
) -> Checkpoint:
    """Read a DL4J model's network and parameters, without Keras.

    Args:
        source: The model, as for `load`. A BigDL file is refused.
        weights: The parameter file of a model that is kept as two files.
        dl4j_version: The DL4J release that wrote the file, as for `load`.
        pretrained_embeddings: How to read a table of pretrained vectors, as for `load`.
        helpers: False if the application ran without DL4J's MKL-DNN helpers, as for `load`.
        values: What a `.java` file leaves open, as for `load`.
        line: Which network of a `.java` file is meant, as for `load`.

    Returns:
        A `Checkpoint`, which `write` takes.

    Raises:
        ChoiceError: The files leave open something that changes the numbers.
        ModelError: The file is damaged, or is not a DL4J model.

    Examples:
        >>> checkpoint = dl4j_import.read("samples/shapes/model.zip")
        >>> checkpoint.network.order
        ('conv1', 'pool1', 'conv2', 'pool2', 'hidden', 'shape')
        >>> checkpoint.parameters.shape
        (6812,)
    """
    options = Options(
        weights=weights,
        dl4j_version=dl4j_version,
        pretrained_embeddings=pretrained_embeddings,
        helpers=helpers,
        values=values,
        line=line,
    )
    return read_with(source, options)


def describe(
    source: Source,
    *,
    weights: FileSource | None = None,
    input_shapes: InputShapes | None = None,
    dl4j_version: str | None = None,
    pretrained_embeddings: EmbeddingTable | None = None,
    helpers: bool = True,
    values: JavaValues | None = None,
    line: int | None = None,
) -> Report:
    """Report a model's layers, shapes and warnings, without Keras.

    Unknown classes, open choices and shapes that do not fit would stop `load`. Here they raise
    nothing, and are listed in the report.

    Args:
        source: A DL4J or BigDL model, as for `load`.
        weights: The parameter file of a model that is kept as two files.
        input_shapes: The shapes of the inputs, as for `load`.
        dl4j_version: The DL4J release that wrote the file, as for `load`.
        pretrained_embeddings: How to read a table of pretrained vectors, as for `load`.
        helpers: False if the application ran without DL4J's MKL-DNN helpers, as for `load`.
        values: What a `.java` file leaves open, as for `load`.
        line: Which network of a `.java` file is meant, as for `load`.

    Returns:
        A `Report`, which holds what `dl4j-import inspect` prints.

    Raises:
        ChoiceError: A `.java` file needs `values` or `line`.
        ModelError: The file cannot be read as a model.

    Examples:
        >>> report = dl4j_import.describe("samples/shapes/model.zip")
        >>> report.kind, report.read_as, report.parameter_count
        ('MultiLayerNetwork', '1.0.0-M2.1', 6812)
        >>> first = report.layers[0]
        >>> first.name, first.type, first.output_shape
        ('conv1', 'ConvolutionLayer', (8, 12, 12))
    """
    options = Options(
        weights=weights,
        input_shapes=input_shapes,
        dl4j_version=dl4j_version,
        pretrained_embeddings=pretrained_embeddings,
        helpers=helpers,
        values=values,
        line=line,
    )
    return describe_with(source, options)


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
    pretrained_embeddings: EmbeddingTable | None = None,
    helpers: bool = True,
    dtype_policy: str | keras.DTypePolicy | None = None,
    values: JavaValues | None = None,
    line: int | None = None,
) -> keras.Model:
    """Build a Keras model that computes what DL4J's `output()` or BigDL's `forward` does.

    A configuration is paired with the parameter file beside it. One that has none gives an
    untrained model, with a warning. For a BigDL model, `dl4j_version`, `masks` and `carry_state`
    are refused.

    Args:
        source: The saved model, as a path to a file or an unzipped folder, as bytes or as an open
            binary file. Its content tells what it is, whatever its name. A configuration that is
            parsed into a dict, or a `Network`, also works. So does the path of a `.java` file
            that builds a network, which is untrained unless you give `weights`.
        weights: The parameter file of a model that is kept as two files.
        input_shapes: The shapes of the inputs, in the source's axis order and without the batch
            axis. Give one tuple, a list of them in the order of the inputs, or a dict by name. A
            size of None may differ from call to call. By default the shapes are inferred from the
            layers.
        data_format: With "source", the model takes and returns arrays in the source's axis order.
            With "channels_last", the channels are on the last axis, as is usual in Keras.
        masks: True adds an input `<name>_mask` for each sequence input, or for each sentence that
            is held as an image. A list of input names adds masks for those sequences and images.
        carry_state: Adds each recurrent layer's state as an input and an output, so that a
            `Stepper` can feed a sequence piece by piece.
        normalize: Builds a normalizer into the model. Pass True for the one in the model's file, a
            path for one in a file of its own, or a `Normalizer` for one that was never saved. False
            leaves it out. If the file has a normalizer, you must choose.
        dl4j_version: The DL4J release that wrote the file, such as "1.0.0-beta7". You must give it
            if the file and the build of its project fit several releases that compute this model
            differently.
        kernels: "fast" uses the backend's accelerated kernels. "reference" builds convolution,
            pooling, batch norm, local response normalization and LSTM from basic operations. That
            is slower, and serves to check the accelerated kernels.
        compile: Carries over the loss, the updater (DL4J's optimizer) and its state, so that `fit`
            takes the steps that DL4J would. A BigDL model, or one with `carry_state`, is never
            compiled.
        swap_red_blue: Makes the model take RGB images if it was trained on BGR, or the reverse. It
            applies to every image input with three channels, before the normalizer.
        pretrained_embeddings: How to read a table of pretrained vectors, which DL4J scrambles when
            it restores a file. "as_trained" gives the table that the network had when it was saved,
            and "as_restored" the one that DL4J reads back. For such a table you must choose.
        helpers: False if the application ran without DL4J's MKL-DNN helpers, as on a GPU or on
            ARM. That changes only the few float32 models whose results those helpers change, and
            these get a warning.
        dtype_policy: "float32", "float64", "mixed_bfloat16" or "mixed_float16", by name or as a
            Keras policy. None keeps the file's type, whatever Keras's global policy is.
        values: For a `.java` file, the values that its source does not tell, by the names of
            their Java variables, as in `{"numInputs": 7}`. A name that nothing uses is an error.
        line: For a `.java` file that builds several networks, any line of the statement that
            makes this one's `NeuralNetConfiguration.Builder`.

    Returns:
        A functional `keras.Model`. It takes one tensor, or a list in the file's order if it has
        several inputs. The same holds for its outputs.

    Raises:
        ChoiceError: The files leave open something that changes the numbers.
        FileFormatError: The file is missing, damaged or not a model, or it exceeds the `limits`.
        UnsupportedError: The model uses a class or a setting that cannot be reproduced.
        ShapeError: Sizes disagree, or `input_shapes` is needed.
        ModelError: `dl4j_version` names no release. This is also the base of the errors above.
        ValueError: An option has a value that is not among its choices.

    Examples:
        >>> import numpy as np
        >>> model = dl4j_import.load("samples/shapes/model.zip")
        >>> scores = model.predict(np.load("samples/shapes/images.npy"), verbose=0)
        >>> np.allclose(scores, np.load("samples/shapes/dl4j_output.npy"), atol=1e-5)
        True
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
        compile=compile,
        swap_red_blue=swap_red_blue,
        dtype_policy=dtype_policy,
        pretrained_embeddings=pretrained_embeddings,
        helpers=helpers,
        values=values,
        line=line,
    )
    return load_with(source, options)
