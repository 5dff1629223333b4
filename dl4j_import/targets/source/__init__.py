"""A model as Python source in Keras's functional API, with its weights in a file beside it."""

from __future__ import annotations

import ast
import inspect
import runpy
from pathlib import Path

import keras

from dl4j_converters.errors import ExportError
from dl4j_converters.fit.optimizers import is_dl4j_updater
from dl4j_converters.formats.dl4j.writing.model_zip import UNTRAINED_NOTE
from dl4j_converters.lowering.driver import deep_recursion
from dl4j_converters.lowering.origin import origin_of
from dl4j_import.checking.runners import KerasRunner, Runner
from dl4j_import.inspection.formatter import formatted
from dl4j_import.models.lineage import is_untrained
from dl4j_import.models.signature import signature_of
from dl4j_import.targets.companions import WEIGHTS_SUFFIX, weights_beside
from dl4j_import.targets.source.contract import contract
from dl4j_import.targets.source.graph import GraphWriter
from dl4j_import.targets.source.namespace import Namespace
from dl4j_import.targets.source.syntax import INDENT, call, statement, wrapped
from dl4j_import.targets.source.training import Training, stock_training
from dl4j_import.targets.source.weights import loader, named_layers, write_weights
from dl4j_layers.inference import InferenceModel
from dl4j_layers.precision import turn_off_tf32

_REQUIRE_CHANNELS_LAST = [
    '    if keras.config.image_data_format() != "channels_last":',
    """        raise ValueError('These layers need the image_data_format "channels_last"')""",
    "",
]
_USE_FLOAT64 = [
    "    # Keras can add float64 penalties only to a loss that was compiled in float64.",
    "    floatx = keras.config.floatx()",
    '    keras.config.set_floatx("float64")',
]
# Keras recurses once for each layer of depth, and Python allows 1,000 calls.
_LAYERS_WITHIN_RECURSION_LIMIT = 500


def write(model: keras.Model, path: Path) -> None:
    training = stock_training(model)
    with deep_recursion(len(model.layers)):
        path.write_bytes(_module(model, training).encode())
    write_weights(model, training.state, weights_beside(path))


def notes(model: keras.Model) -> list[str]:
    training = stock_training(model)
    return [f"the source is not compiled: {training.why_uncompiled}"] if training.obstacles else []


def reopen(model: keras.Model, path: Path) -> Runner:
    """Runs the source, which has just been written from this model."""
    registered = dict(keras.saving.get_custom_objects())
    try:
        with deep_recursion(len(model.layers)):
            loaded = runpy.run_path(str(path))["load_model"]()
    finally:
        # A copied class has registered itself in its original's place.
        keras.saving.get_custom_objects().update(registered)
    # Outputs would not show that a frozen weight has thawed, or that tied ones have parted.
    if len(loaded.weights) != len(_layers_weights(model)) or _flags(loaded) != _flags(model):
        raise ExportError(
            "the source would not freeze or tie the same weights; freeze whole layers, or export "
            "a .keras file"
        )
    return KerasRunner(loaded)


def _layers_weights(model: keras.Model) -> set[int]:
    return {id(weight) for layer in model.layers for weight in layer.weights}


def _flags(model: keras.Model) -> dict[str, list[bool]]:
    pairs = named_layers(model)
    return {name: [w.trainable for w in layer.weights] for name, layer in pairs if layer.weights}


def _module(model: keras.Model, training: Training) -> str:
    namespace = Namespace()
    writer = GraphWriter(namespace, training.regularizers)
    body, made = writer.body(model)
    if writer.relies_on_channels_last:
        body = [*_REQUIRE_CHANNELS_LAST, *body]
    # Only a converted model has a source's numbers to keep.
    is_converted = origin_of(model) or isinstance(model, InferenceModel)
    helpers = []
    if is_converted and model.variable_dtype == "float32":
        helpers = ["", "", inspect.getsource(turn_off_tf32).rstrip()]
        body = [f"{INDENT}{turn_off_tf32.__name__}()", *body]
    if is_deep := len(model.layers) > _LAYERS_WITHIN_RECURSION_LIMIT:
        body = [
            "    # Keras recurses once for each layer of depth.",
            f"    sys.setrecursionlimit(max(sys.getrecursionlimit(), {4 * len(model.layers)}))",
            *body,
        ]
    settings = []
    if model.dtype_policy.name != "float32":
        settings.append(statement("model.dtype_policy = ", model.dtype_policy.name))
    if training.obstacles:
        why = f"It is not compiled: {training.why_uncompiled}."
        body = [*wrapped(why, f"{INDENT}# ", f"{INDENT}# "), *body]
    elif training.arguments:
        settings += ["", *_compiling(model, training, writer)]
    if settings:
        body += [statement("model = ", made), *settings, f"{INDENT}return model"]
    else:
        body.append(statement("return ", made))
    function = ["def build_model():", '    """Build the network, with random weights."""', *body]
    standard = ["import contextlib", "import sys"] if is_deep else ["import contextlib"]
    lines = [
        '"""A Keras model, written by dl4j-import. `load_model()` gives it with its weights.',
        *(["", *wrapped(UNTRAINED_NOTE, "", "")] if is_untrained(model) else []),
        *contract(signature_of(model)),
        '"""',
        "",
        *namespace.imports([*standard, "from pathlib import Path"]),
        "",
        f'WEIGHTS = Path(__file__).with_suffix("{WEIGHTS_SUFFIX}")',
        *namespace.tables,
        *namespace.definitions(),
        *helpers,
        "",
        "",
        formatted("\n".join(function)),
        "",
        loader(model, bool(training.state)),
    ]
    return "\n".join(lines)


def _compiling(model: keras.Model, training: Training, writer: GraphWriter) -> list[str]:
    arguments = writer.expression(training.arguments)
    lines = [statement("", call(ast.Name("model.compile"), (), arguments))]
    if model.optimizer is not None and not is_dl4j_updater(model.optimizer):
        lines = [f"{INDENT}# The optimizer starts afresh, without its state.", *lines]
    is_double = any(weight.dtype == "float64" for weight in model.weights)
    if is_double and (training.regularizers or any(w.regularizer for w in model.weights)):
        return [*_USE_FLOAT64, *lines, "    keras.config.set_floatx(floatx)"]
    return lines
