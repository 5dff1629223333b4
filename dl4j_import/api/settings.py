"""The one table of settings, and how each is spelled as a flag and in the TOML file."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import KW_ONLY, dataclass, fields
from typing import Any, get_args

from dl4j_converters.options import DataFormat, EmbeddingTable, Kernels, Options
from dl4j_import.api import setting_parsers as parsers

# The headings in a command's help.
READING = "Reading the model (an error says when you need these)"
SCALING = "Scaling the inputs as Java did"
CONVERTED_MODEL = "What the converted model takes and holds"
CLASS_NAMES = "Naming the classes"
SMALL_FILES = "ONNX and LiteRT files"
GENERAL = "General"

_BUILDING = ("convert", "predict", "verify")
_OPTION_NAMES = {each.name for each in fields(Options)}


@dataclass(frozen=True)
class Setting:
    """One row. A setting that has two flags has two rows, and the later one wins."""

    # The keyword in Python. If `Options` has such a field, the value goes there.
    name: str
    flag: str
    # The key in the corrections of `migrate`, if they take it.
    key: str | None
    parsers: parsers.Parsers
    help: str
    _: KW_ONLY
    heading: str = READING
    commands: tuple[str, ...] = ("inspect", *_BUILDING)

    @property
    def argparse_keywords(self) -> dict[str, Any]:
        default = getattr(Options, self.name, None)
        return {"dest": self.name, "default": default, "help": self.help, **self.parsers.flag}


_CONVERTING: dict[str, Any] = {"heading": CONVERTED_MODEL, "commands": ("convert",)}

SETTINGS = (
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
        commands=_BUILDING,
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
        commands=_BUILDING,
    ),
    Setting(
        "data_format",
        "--data-format",
        "data_format",
        parsers.one_of(*get_args(DataFormat)),
        "the order of the axes of inputs and outputs: source keeps DL4J's (the default), and "
        "channels_last moves the channels to the end, as is usual in Keras",
        **_CONVERTING,
    ),
    Setting(
        "swap_red_blue",
        "--swap-red-blue",
        "swap_red_blue",
        parsers.SWITCH,
        "take RGB images if the network was trained on BGR, as DL4J loads them, or the reverse",
        **_CONVERTING,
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
        commands=_BUILDING,
    ),
    Setting(
        "labels",
        "--labels",
        "labels",
        parsers.LABELS,
        "the names of the classes, which convert stores in its output: a text file with one name "
        "on each line, or a folder with a subfolder for each class",
        heading=CLASS_NAMES,
        commands=("convert", "predict"),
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
        commands=("inspect", *_BUILDING, "migrate", "classes"),
    ),
)

KEY_OF_NAME = {row.name: row.key for row in SETTINGS if row.key}
NAME_OF_KEY = {key: name for name, key in KEY_OF_NAME.items()}


def option_rows(command: str) -> list[Setting]:
    """List the settings of a command that are fields of `Options`."""
    return [row for row in SETTINGS if command in row.commands and row.name in _OPTION_NAMES]


def reading_options(**keywords: Any) -> dict[str, Any]:
    """Refuse a keyword that is not an option for reading a model, and pass the others on."""
    if unknown := keywords.keys() - {row.name for row in SETTINGS if row.heading == READING}:
        raise TypeError(f"got an unexpected keyword argument {min(unknown)!r}")
    return keywords


def options_of(correction: Mapping[str, Any], **opened: Any) -> Options:
    """Make `Options` of values by TOML key. `opened` replaces those that name files."""
    named = {NAME_OF_KEY.get(key): value for key, value in correction.items()}
    return Options(**{name: named[name] for name in _OPTION_NAMES if name in named} | opened)


def as_flags(name: str, value: Any, command: str | None = None) -> list[str]:
    """Spell a setting as words of a command line. There are none if `command` lacks it."""
    rows = [row for row in SETTINGS if row.name == name and command in (None, *row.commands)]
    if not rows or value is None:
        return []
    if isinstance(value, bool):
        row = rows[0]
        if row.parsers is parsers.YES_OR_NO:
            return [row.flag if value else row.flag.replace("--", "--no-")]
        return (
            [row.flag] if row.parsers is (parsers.SWITCH if value else parsers.SWITCH_OFF) else []
        )
    if rows[-1].parsers is parsers.SHAPES:
        value = _shape_texts(value)
    values = value if isinstance(value, list | tuple) else [value]
    return [word for each in values for word in (rows[-1].flag, str(each))]


def _shape_texts(shapes: Any) -> list[str]:
    if isinstance(shapes, Mapping):
        return [f"{name}={_shape_texts(shape)[0]}" for name, shape in shapes.items()]
    several = shapes if isinstance(shapes[0], list | tuple) else [shapes]
    return [",".join(str(size or "?") for size in shape) for shape in several]
