"""The source of `build_model`, around the statements of the graph."""

from __future__ import annotations

import ast
import inspect

import keras

from dl4j_converters.fit.optimizers import is_dl4j_updater
from dl4j_converters.lowering.origin import origin_of
from dl4j_import.inspection.formatter import formatted
from dl4j_import.targets.source import weight_check
from dl4j_import.targets.source.graph import GraphWriter
from dl4j_import.targets.source.syntax import INDENT, call, statement
from dl4j_import.targets.source.training import Training
from dl4j_layers.inference import InferenceModel
from dl4j_layers.precision import turn_off_tf32
from dl4j_layers.training.plain_model import masks_logits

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


def needs_deeper_stack(model: keras.Model) -> bool:
    return len(model.layers) > _LAYERS_WITHIN_RECURSION_LIMIT


def builder(
    model: keras.Model, writer: GraphWriter, body: list[str], made: ast.Call, training: list[str]
) -> list[str]:
    """The lines of `build_model`, after those of the constants and classes that it needs.

    `body` and `made` are the graph's, and `training` has the statements that compile the model.
    """
    if writer.relies_on_channels_last:
        body = [*_REQUIRE_CHANNELS_LAST, *body]
    # Only a converted model has a source's numbers to keep.
    is_converted = origin_of(model) or isinstance(model, InferenceModel)
    helpers = []
    if is_converted and model.variable_dtype == "float32":
        helpers = ["", "", inspect.getsource(turn_off_tf32).rstrip()]
        body = [f"{INDENT}{turn_off_tf32.__name__}()", *body]
    if weight_check.CALL in training:
        helpers += ["", "", weight_check.DEFINITION]
    if needs_deeper_stack(model):
        body = [
            "    # Keras recurses once for each layer of depth.",
            f"    sys.setrecursionlimit(max(sys.getrecursionlimit(), {4 * len(model.layers)}))",
            *body,
        ]
    settings = []
    if model.dtype_policy.name != "float32":
        settings.append(statement("model.dtype_policy = ", model.dtype_policy.name))
    if training:
        settings += ["", *training]
    ending = [statement("return ", made)]
    if settings:
        ending = [statement("model = ", made), *settings, f"{INDENT}return model"]
    heading = ["def build_model():", '    """Build the network, with random weights."""']
    function = formatted("\n".join([*heading, *body, *ending]))
    namespace = writer.namespace
    return [*namespace.tables, *namespace.definitions(), *helpers, "", "", function]


def compiling(model: keras.Model, training: Training, writer: GraphWriter) -> list[str]:
    arguments = writer.expression(training.arguments)
    lines = [statement("", call(ast.Name("model.compile"), (), arguments))]
    if model.optimizer is not None and not is_dl4j_updater(model.optimizer):
        lines = [f"{INDENT}# The optimizer starts afresh, without its state.", *lines]
    elif model.optimizer is not None and not training.follows_plan and any(masks_logits(model)):
        lines.append(weight_check.CALL)
        writer.namespace.standard += weight_check.IMPORTS
    is_double = any(weight.dtype == "float64" for weight in model.weights)
    has_penalties = training.regularizers or any(w.regularizer for w in model.weights)
    if is_double and (has_penalties or training.follows_plan):
        return [*_USE_FLOAT64, *lines, "    keras.config.set_floatx(floatx)"]
    return lines
