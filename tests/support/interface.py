"""What programs can rely on: names, arguments, flags and JSON keys.

Running this adds what is new to tests/data/interface.json. It never drops or changes an entry.
"""

import argparse
import contextlib
import dataclasses
import inspect
import io
import json
import re
import shutil
import tempfile
from pathlib import Path
from unittest import mock

import dl4j_import
import dl4j_import.testing
import dl4j_layers
from bigdl_recorded import case
from dl4j_import.cli import main as command_line

ROOT = Path(__file__).parents[2]
PROMISED = ROOT / "tests" / "data" / "interface.json"
SHAPES = ROOT / "samples" / "shapes"

# What the package's own modules read on these classes. No page describes it, so it may change.
UNPROMISED = re.compile(
    r"dl4j_import\.Network\.(?!(inputs|outputs|order|vertices)$)"
    r"|dl4j_import\.(TensorType\..*\b(rows|indices)\b)"
    r"|dl4j_import\.(Migration|MigratedModel)\.(__init__|graph|remedies|fingerprint|marks|spared"
    r"|source_shapes|has_own_classes|folder_in_commands|not_ready|data_choices|takes_images"
    r"|is_recorded|is_kept|proposals)"
)


def is_ours(value):
    return (getattr(value, "__module__", None) or "").startswith("dl4j_")


def arguments(name, function):
    """Each one's position, or else its kind, and its default."""
    yield name, "callable"
    for index, each in enumerate(inspect.signature(function).parameters.values()):
        if each.name.startswith("_") or each.name == "self":
            continue
        is_positional = each.kind in (each.POSITIONAL_ONLY, each.POSITIONAL_OR_KEYWORD)
        if each.kind in (each.VAR_POSITIONAL, each.VAR_KEYWORD):
            yield f"{name}({each.kind.description})", "accepted"
            continue
        yield f"{name}({each.name})", "accepted"
        if is_positional:
            yield f"{name}({each.name}) position", index
        if each.default is not each.empty:
            is_plain = isinstance(each.default, bool | int | float | str | tuple | None)
            yield f"{name}({each.name}) default", repr(each.default) if is_plain else "given"


def members(name, cls):
    yield name, "class"
    for base in cls.__mro__[1:-1]:
        if base.__module__ == "builtins" or base.__name__ in dl4j_import.__all__:
            yield f"{name} is a {base.__name__}", True
    for field in dataclasses.fields(cls) if dataclasses.is_dataclass(cls) else ():
        if not field.name.startswith("_"):
            yield f"{name}.{field.name}", "attribute"
    for key in {key for base in filter(is_ours, cls.__mro__) for key in vars(base)}:
        value = getattr(cls, key)
        if inspect.isfunction(value) or inspect.ismethod(value):
            if key in ("__init__", "__call__") or not key.startswith("_"):
                yield from arguments(f"{name}.{key}", value)
        elif not key.startswith("_"):
            yield f"{name}.{key}", "attribute"


def python_names():
    for module in (dl4j_import, dl4j_import.testing):
        for key in module.__all__:
            name, value = f"{module.__name__}.{key}", getattr(module, key)
            yield from (members if inspect.isclass(value) else arguments)(name, value)
    for key in dl4j_layers.__all__:
        yield f"dl4j_layers.{key}", "callable"
        if is_ours(constructor := getattr(dl4j_layers, key).__init__):
            yield from arguments(f"dl4j_layers.{key}", constructor)


def flags_of(parser, command="dl4j-import"):
    yield command, "command"
    positions = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        if isinstance(action.choices, dict):
            for verb, inner in action.choices.items():
                yield from flags_of(inner, f"{command} {verb}")
            continue
        for flag in action.option_strings or [f"argument {positions.index(action)}"]:
            yield f"{command} {flag}", "switch" if action.nargs == 0 else "takes a value"
            for choice in action.choices or ():
                yield f"{command} {flag} {choice}", "accepted"


def flags():
    with (
        mock.patch.object(
            argparse.ArgumentParser, "parse_args", autospec=True, side_effect=SystemExit
        ) as parse,
        contextlib.suppress(SystemExit),
    ):
        command_line([])
    return flags_of(parse.call_args.args[0])


def keys_of(tree, path):
    if isinstance(tree, list | tuple):
        for item in tree:
            yield from keys_of(item, f"{path}[]")
    # Which versions are listed depends on what is installed, and which values on the model.
    elif isinstance(tree, dict) and not path.endswith((".versions", ".values")):
        for key, value in tree.items():
            yield f"{path}.{key}", "key"
            yield from keys_of(value, f"{path}.{key}")


def json_keys():
    model, images = SHAPES / "model.zip", SHAPES / "images.npy"
    for verb, *rest in (
        ["classes"],
        ["inspect", model],
        ["predict", model, SHAPES / "pictures", "--no-normalize"],
        ["verify", model, "--input", images, "--expected", SHAPES / "dl4j_output.npy"],
    ):
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            assert command_line([verb, *map(str, rest), "--json"]) == 0
        yield from keys_of(json.loads(printed.getvalue()), f"dl4j-import {verb} --json: ")
    with tempfile.TemporaryDirectory() as folder:
        # A file that is refused needs no TensorFlow, and its entry has every key.
        (models := Path(folder) / "models").mkdir()
        shutil.copy(model, models)
        (models / "dl4j-import.toml").write_text('["model.zip"]\nweights = "missing"')
        manifest = dl4j_import.migrate(models, Path(folder) / "out").to_dict()
    del manifest["marks"], manifest["spared"], manifest["folder_in_commands"]
    for row in manifest["models"]:
        del row["graph"], row["remedies"], row["fingerprint"], row["corrections"]["weights"]
        del row["source_shapes"], row["has_own_classes"], row["is_kept"]
        del row["not_ready"], row["data_choices"], row["takes_images"], row["is_recorded"]
    yield from keys_of(manifest, "dl4j-import migrate: manifest.json")
    # Parts that the sample's report lacks.
    layers = dl4j_import.verify(model, compare_kernels=True).to_dict()["layers"]
    yield from keys_of(layers, "dl4j-import verify --json: .layers")
    modules = dl4j_import.describe(case("nested_gradients").file).to_dict()["modules"]
    yield from keys_of(modules, "dl4j-import inspect --json: .modules")
    custom = {"confs": [{"layer": {"@class": "Custom", "size": 1}}]}
    unknown = dl4j_import.describe(custom).to_dict()["unknown_classes"]
    yield from keys_of(unknown, "dl4j-import inspect --json: .unknown_classes")


def current():
    entries = [*python_names(), *flags(), *json_keys()]
    return {key: value for key, value in entries if not UNPROMISED.match(key)}


def promised():
    return json.loads(PROMISED.read_text(encoding="utf-8"))


def broken_promises(promises, interface):
    """Entries that are gone or changed, and new arguments that a caller would have to give."""
    broken = [key for key, value in promises.items() if interface.get(key) != value]
    for key in interface.keys() - promises.keys():
        function, _, argument = key.partition("(")
        is_argument = argument.endswith(")") and not argument.startswith("variadic ")
        if function in promises and is_argument and f"{key} default" not in interface:
            broken.append(key)
    return sorted(broken)


if __name__ == "__main__":
    text = json.dumps(current() | promised(), indent=0, sort_keys=True)
    PROMISED.write_text(f"{text}\n", encoding="utf-8")
