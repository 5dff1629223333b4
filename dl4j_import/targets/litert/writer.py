"""LiteRT (TensorFlow Lite), with built-in operations only."""

from __future__ import annotations

import inspect
import io
import re
import warnings
from collections.abc import Callable
from contextlib import redirect_stdout, suppress
from functools import partial
from pathlib import Path
from typing import Any

import keras
import tensorflow as tf

import dl4j_layers
from dl4j_converters.containers.plain_paths import plain_folder
from dl4j_converters.errors import ExportError, Remedy
from dl4j_import.checking.examples import probe
from dl4j_import.checking.runners import KerasRunner
from dl4j_import.models.refusals import CannotCheckError
from dl4j_import.targets.litert.rewrites import rewrite_for_litert
from dl4j_import.targets.notes import Notes, add_to_zip
from dl4j_import.targets.tracing.frozen import freeze, weight_bytes
from dl4j_import.targets.tracing.inference import Inference, Steps
from dl4j_import.targets.tracing.loops import plain_loop
from dl4j_import.targets.tracing.portable_methods import for_converters
from dl4j_import.targets.writer import Writer
from dl4j_layers.indices import checks_in

# A flat buffer ends there.
_MOST_BYTES = 2**31
_VOLUME_POOLING = (keras.layers.MaxPooling3D, keras.layers.AveragePooling3D)


class LitertWriter(Writer):
    is_check_required = True

    def write(self, draft: Path) -> None:
        _convert(self.model, draft, self.float32)
        # A float16 model has become float32 unasked.
        self.float32 = True

    def add_notes(self, draft: Path, notes: Notes) -> None:
        # LiteRT keeps a model's files in a zip at its end.
        add_to_zip(draft, notes)

    def quantize(self, draft: Path, kind: str, per_example: bool) -> None:
        from dl4j_import.targets.litert.quantizer import quantize_litert

        convert = partial(_convert, self.model, draft, True, calibrates=bool(self.calibration))
        quantize_litert(self.model, draft, kind, self.calibration, per_example, convert)
        self.add_notes(draft, self.notes())


def _convert(
    model: keras.Model,
    path: Path,
    float32: bool,
    configure: Callable[[Any], None] | None = None,
    calibrates: bool = False,
) -> None:
    dtypes = {x.dtype for x in (*model.inputs, *model.outputs)}
    if "float64" in dtypes and not float32:
        raise ExportError(
            'LiteRT does not compute in float64; pass --dtype float32 (dtype="float32") to round '
            "the model, or export a SavedModel",
            Remedy("set", "dtype", "float32"),
        )
    if (size := weight_bytes([model], float32=True)) >= _MOST_BYTES:
        raise ExportError(
            f"its weights take {size / 2**30:.1f} GiB and one file holds 2; export ONNX or a "
            "SavedModel"
        )
    with plain_folder(near=path.parent) as folder:
        _save_for_converter(model, str(folder), calibrates)
        converter = tf.lite.TFLiteConverter.from_saved_model(str(folder))
        converter.target_spec.supported_ops = [tf.lite.OpsSet.TFLITE_BUILTINS]
        if configure:
            configure(converter)
        try:
            with redirect_stdout(io.StringIO()):
                contents = bytearray(converter.convert())
        except Exception as error:
            if lacking := sorted(set(re.findall(r"'tf\.(\w+)' op", str(error)))):
                advice = " for these shapes; give every size with --input-shape (input_shapes=), or"
                is_open = "string" not in dtypes and any(None in x.shape[1:] for x in model.inputs)
                raise ExportError(
                    f"LiteRT has no built-in form of {', '.join(lacking)}"
                    f"{advice if is_open else ';'} export ONNX or a SavedModel",
                    Remedy("set", "input_shapes") if is_open else None,
                ) from error
            raise
    _start_at_sizes_that_fit(contents, model)
    path.write_bytes(contents)


def _save_for_converter(model: keras.Model, folder: str, calibrates: bool) -> None:
    """Writes the SavedModel that the converter reads, since only that carries the names over."""
    inference = Inference(model, _stand_ins, steps=_integer_checks(model) if calibrates else None)
    frozen = freeze(inference, float32=True)
    rewrite_for_litert(frozen.graph)
    root = tf.Module()
    with tf.device("/cpu:0"):
        root.weights = {name: tf.Variable(x) for name, x in frozen.weights.items()}

    def serve(*inputs: Any) -> dict[str, Any]:
        feed = dict(zip(frozen.inputs, inputs, strict=True))
        feed |= {f"{name}:0": weight.value() for name, weight in root.weights.items()}
        outputs = tf.graph_util.import_graph_def(frozen.graph, feed, frozen.outputs, name="")
        return dict(zip(inference.output_names, outputs, strict=True))

    function = tf.function(serve, autograph=False).get_concrete_function(*frozen.specs)
    options = tf.saved_model.SaveOptions(experimental_custom_gradients=False)
    tf.saved_model.save(root, folder, {"serving_default": function}, options)


def _integer_checks(model: keras.Model) -> Steps:
    """Calibration would round the floats of an index check. LiteRT fails on a bad index itself."""
    steps: Steps = {}
    for check in checks_in(model):
        steps[id(check.lower_test)] = lambda x, _: tf.cast(x, tf.int32) >= 0
        steps |= dict.fromkeys(map(id, check.guards), lambda _, values, __: values)
    return steps


def _start_at_sizes_that_fit(contents: bytearray, model: keras.Model) -> None:
    """Gives each open size a first value that works. Most image models fail on the default, 1."""
    from ai_edge_litert.schema_py_generated import Model

    if not any(None in x.shape[1:] for x in model.inputs):
        return
    # The export's check reports a model that accepts no input. Keras warns of axes of size 1.
    with suppress(CannotCheckError), warnings.catch_warnings(action="ignore"):
        runner = KerasRunner(model)
        inputs, _ = probe(runner, batch=1, size=1)
        pairs = zip(runner.signature.inputs, inputs, strict=True)
        shapes = {port.served_name: x.shape for port, x in pairs}
        file = Model.GetRootAs(contents)
        signature = file.SignatureDefs(0)
        graph = file.Subgraphs(signature.SubgraphIndex())
        for port in map(signature.Inputs, range(signature.InputsLength())):
            # The array is a view of `contents`. Which sizes are open is stored apart from it.
            graph.Tensors(port.TensorIndex()).ShapeAsNumpy()[:] = shapes[port.Name().decode()]


def _stand_ins(layer: Any) -> dict[str, Any]:
    if isinstance(layer, dl4j_layers.Stack):
        return {"call": lambda own, inputs: _restated(type(own).call(own, inputs))}
    if hasattr(layer, "kernel_size"):
        methods = for_converters(layer)
        call = methods.get("call", type(layer).call)
        is_plain = list(inspect.signature(type(layer).call).parameters) == ["self", "inputs"]
        return methods | ({"call": lambda own, x: call(own, _restated(x))} if is_plain else {})
    if isinstance(layer, _VOLUME_POOLING) and layer.data_format == "channels_last":
        return {"call": _pooled_in_two_passes}
    loop = {"inner_loop": plain_loop} if isinstance(layer, keras.layers.RNN) else {}
    return for_converters(layer) | loop


def _restated(x: Any) -> Any:
    """States the channels again, which the converter loses when it pads by computed sizes."""
    return tf.reshape(x, keras.ops.shape(x)) if None in x.shape[1:].as_list() else x


def _pooled_in_two_passes(layer: Any, inputs: Any) -> Any:
    """LiteRT pools only images: first each slice of the volume, then along its depth."""
    pool = tf.nn.max_pool2d if layer.pool_mode == "max" else tf.nn.avg_pool2d
    (size, *window), (stride, *strides) = layer.pool_size, layer.strides
    batch, depth, height, width, channels = keras.ops.shape(inputs)
    y = pool(
        tf.reshape(inputs, (-1, height, width, channels)), window, strides, layer.padding.upper()
    )
    _, height, width, _ = keras.ops.shape(y)
    y = tf.reshape(y, (batch, depth, height * width, channels))
    y = pool(y, (size, 1), (stride, 1), layer.padding.upper())
    return tf.reshape(y, (batch, keras.ops.shape(y)[1], height, width, channels))
