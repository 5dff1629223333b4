"""The settings that say how a model is read and converted."""

from __future__ import annotations

from typing import Any, get_args

from dl4j_converters.options import DataFormat, EmbeddingTable, Kernels
from dl4j_import.api import setting_parsers as parsers
from dl4j_import.api.setting_row import BUILDING, RUNNING, Setting

# Headings in a command's help.
SCALING = "Scaling the inputs as Java did"
CONVERTED_MODEL = "What the converted model takes and holds"
SMALL_FILES = "ONNX and LiteRT files"
GENERAL = "General"

_CONVERTING: dict[str, Any] = {"heading": CONVERTED_MODEL, "commands": ("convert",)}
# A .keras file from elsewhere does not tell these.
_LAYOUT: dict[str, Any] = _CONVERTING | {"commands": ("convert", *RUNNING)}

MODEL_SETTINGS = (
    Setting(
        "weights",
        "--weights",
        "weights",
        parsers.FILE_OR_NONE,
        "the file with the trained parameters, if MODEL is only a configuration (default: the "
        "one beside it)",
    ),
    Setting(
        "input_shapes",
        "--input-shape",
        "input_shape",
        parsers.SHAPES,
        "the shape of one example, in DL4J's order, with ? for a size that may vary; repeat it "
        "for each input, in order or by NAME",
    ),
    Setting(
        "dl4j_version",
        "--dl4j-version",
        "release",
        parsers.RELEASE,
        "the DL4J release that saved the model, such as 1.0.0-beta7, if neither the file nor its "
        "project's build tells; when a .keras or BigDL file becomes a .zip, the release to write "
        "for",
    ),
    Setting(
        "values",
        "--value",
        "values",
        parsers.JAVA_VALUES,
        "if MODEL is a .java file, the value of a variable that the source does not tell; repeat "
        "it for several",
    ),
    Setting(
        "line",
        "--line",
        "line",
        parsers.LINE,
        "if MODEL is a .java file with several networks, a line of the statement that makes this "
        "one's NeuralNetConfiguration.Builder",
    ),
    Setting(
        "pretrained_embeddings",
        "--pretrained-embeddings",
        "pretrained_embeddings",
        parsers.one_of(*get_args(EmbeddingTable)),
        "DL4J reorders an embedding table that began as pretrained vectors when it loads it. "
        "Choose the table as DL4J loads it, or as it was before it was saved.",
    ),
    Setting(
        "helpers",
        "--no-helpers",
        "helpers",
        parsers.SWITCH_OFF,
        "the application ran without DL4J's accelerated helpers, as on a GPU or on ARM; verify "
        "then skips its run with them",
    ),
    Setting(
        "normalize",
        "--normalize",
        "normalizer",
        parsers.YES_OR_NO,
        "apply the normalizer that is saved in the zip, so that the model takes unscaled data; or "
        "state that none is to be applied. If the zip has one, convert needs you to choose, "
        "while predict and a raw signature apply it by default. If it has none, images and CSV "
        "files need --no-normalize or --normalizer.",
        heading=SCALING,
        commands=BUILDING,
    ),
    Setting(
        "normalize",
        "--normalizer",
        "normalizer",
        parsers.NORMALIZER,
        "apply a normalizer that is not in the zip. Give its own file, or one of these kinds: "
        "image (scales pixels to between 0 and 1), image:low=-1,high=1, vgg16, "
        "standardize:TRAINING.csv[,label=COLUMN], standardize:MEAN_FILE,DEVIATION_FILE, or "
        "min-max in the same two forms.",
        heading=SCALING,
        commands=BUILDING,
    ),
    Setting(
        "data_format",
        "--data-format",
        "data_format",
        parsers.one_of(*get_args(DataFormat)),
        "the order of the axes of inputs and outputs: source keeps DL4J's (the default), and "
        "channels_last moves the channels to the end, as is usual in Keras",
        **_LAYOUT,
    ),
    Setting(
        "swap_red_blue",
        "--swap-red-blue",
        "swap_red_blue",
        parsers.YES_OR_NO,
        "take RGB images if the network was trained on BGR, as DL4J loads them, or the reverse",
        **_LAYOUT,
    ),
    Setting(
        "masks",
        "--masks",
        "masks",
        parsers.YES_OR_NO,
        "give each sequence or sentence a second input, a mask that is 0 where it is padded; for "
        "an upgrade, say whether the application passes masks",
        **_CONVERTING,
    ),
    Setting(
        "masks",
        "--masked-input",
        "masks",
        parsers.MASKED_INPUTS,
        "give a mask only to this input; repeat it for several",
        **_CONVERTING,
    ),
    Setting(
        "carry_state",
        "--carry-state",
        None,
        parsers.SWITCH,
        "add the states of recurrent layers as inputs and outputs, so that a sequence can be fed "
        "a step at a time, as with DL4J's rnnTimeStep",
        **_CONVERTING,
    ),
    Setting(
        "compile",
        "--compile",
        None,
        parsers.SWITCH,
        "keep the loss and optimizer in a .keras, .weights.h5 or .py file, to go on training",
        **_CONVERTING,
    ),
    Setting(
        "kernels",
        "--kernels",
        None,
        parsers.one_of(*get_args(Kernels)),
        "fast (the default) uses optimized operations, such as cuDNN's; reference builds the same "
        "layers from basic arithmetic, to rule out a fault in those",
        heading=GENERAL,
        commands=BUILDING,
    ),
    Setting(
        "dtype",
        "--dtype",
        "dtype",
        parsers.one_of("float32"),
        "round a model in another number type to float32; LiteRT needs this for float64",
        heading=SMALL_FILES,
        commands=("convert",),
    ),
    Setting(
        "plugin",
        "--plugin",
        "plugin",
        parsers.FILES,
        "first run this Python file, which registers custom classes; repeat it for several",
        heading=GENERAL,
        commands=("inspect", *BUILDING, "migrate", "classes"),
    ),
)
