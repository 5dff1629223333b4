"""`verify`."""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, Literal

from dl4j_converters.containers.entries import FileSource
from dl4j_converters.formats.interface import Source
from dl4j_converters.network.shapes import InputShapes
from dl4j_converters.options import EmbeddingTable, NormalizerChoice, Options
from dl4j_import.api.settings import reading_options
from dl4j_import.checking.given_arrays import Arrays
from dl4j_import.checking.results import Verification
from dl4j_import.verifying.checks import run_checks
from dl4j_import.verifying.request import Classpath, Request

if TYPE_CHECKING:
    import keras


def verify(
    source: Source | keras.Model,
    *,
    inputs: Arrays | None = None,
    expected: Arrays | None = None,
    masks: Arrays | bool = False,
    dl4j: str | None = None,
    classpath: Classpath | None = None,
    compare_kernels: bool = False,
    weights: FileSource | None = None,
    input_shapes: InputShapes | None = None,
    normalize: NormalizerChoice = None,
    dl4j_version: str | None = None,
    kernels: Literal["fast", "reference"] = "fast",
    tolerance: float | None = None,
    seed: int = 0,
    exported: str | os.PathLike[str] | None = None,
    train: int = 0,
    labels: Arrays | None = None,
    label_masks: Arrays | None = None,
    helpers: bool = True,
    pretrained_embeddings: EmbeddingTable | None = None,
    channels_first: bool = False,
    **reading: Any,
) -> Verification:
    """Run the converted model, and compare its results with a reference.

    Choose one reference: outputs that you recorded (`expected`), the real DL4J (`dl4j` or
    `classpath`), or the model's own reference kernels (`compare_kernels`). A mismatch raises
    nothing, so test the result.

    Args:
        source: A DL4J or BigDL model, as for `load`. It may also be a Keras model or a `.keras`
            file. The real DL4J then runs the zip that `save` makes of it, and `inputs` are in
            Keras's axis order.
        inputs: The input arrays in the source's axis order, in memory or as `.npy`, `.npz` or ND4J
            files. Give one, a list in the model's order, or a dict by name. They are required with
            `expected`, and are otherwise random by default.
        expected: The outputs that were recorded for `inputs`, in the same forms.
        masks: The masks of the inputs, in the same forms. True draws random ones.
        dl4j: The DL4J release to fetch and run, such as "1.0.0-M2.1". This needs a JDK and Maven.
            The file is read as that release reads it.
        classpath: Your own jars or folders of classes, as a class path or a list of paths. If they
            hold DL4J itself, that DL4J is run. If not, also pass `dl4j`, and that release is
            fetched and put beside them.
        compare_kernels: Compares the fast kernels with the reference kernels, on this machine.
        weights: The parameter file of a model that is kept as two files.
        input_shapes: The shapes of the inputs, as for `load`.
        normalize: The normalizer to build in, as for `load`. The inputs are then raw data, which
            the real DL4J puts through its own normalizer.
        dl4j_version: The DL4J release that wrote the file, as for `load`.
        kernels: Which kernels to check, "fast" or "reference", as for `load`.
        tolerance: The largest error that passes. An array's error is its largest difference,
            divided by its largest expected magnitude. The default is 1e-5 for float32, 1e-10 for
            float64 and 1e-2 for float16. Exports and training have wider defaults.
        seed: The seed of the random inputs, masks and labels.
        exported: A SavedModel, or an ONNX, LiteRT or Keras file, to run in the converted model's
            place. If `source` is a Keras model, it is the zip for DL4J to run, which `save` wrote
            with or without `like`.
        train: The number of training steps to take on the inputs, in Keras and in the real DL4J.
            Every parameter is compared after each step.
        labels: The targets of those steps, in the same forms as `inputs`. By default they are
            random.
        label_masks: The masks of those targets.
        helpers: As for `load`. Unless it is False, the real DL4J also runs with its accelerated
            code, which it calls helpers.
        pretrained_embeddings: How to read a table of pretrained vectors, as for `load`.
        channels_first: Says that `source` is a Keras model with the channels last, and that its zip
            has them first.
        **reading: Any other option of `describe`.

    Returns:
        A `Verification`, which is true if everything agrees.

    Raises:
        JavaError: The real DL4J could not be run.
        ModelError: The model is refused, or the arrays cannot be read or do not fit it.
        ValueError: There is not exactly one reference, or the options do not go together.

    Examples:
        >>> result = dl4j_import.verify(
        ...     "samples/shapes/model.zip",
        ...     inputs="samples/shapes/images.npy",
        ...     expected="samples/shapes/dl4j_output.npy",
        ... )
        >>> result.ok, result.largest_error < 1e-5
        (True, True)
    """
    options = Options(
        weights=weights,
        input_shapes=input_shapes,
        normalize=normalize,
        dl4j_version=dl4j_version,
        kernels=kernels,
        helpers=helpers,
        pretrained_embeddings=pretrained_embeddings,
        **reading_options(**reading),
    )
    request = Request(
        source,
        options,
        inputs=inputs,
        expected=expected,
        masks=masks,
        dl4j=dl4j,
        classpath=classpath,
        compare_kernels=compare_kernels,
        tolerance=tolerance,
        seed=seed,
        exported=exported,
        train=train,
        labels=labels,
        label_masks=label_masks,
        channels_first=channels_first,
    )
    return run_checks(request)
