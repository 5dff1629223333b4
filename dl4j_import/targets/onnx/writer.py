"""ONNX, through tf2onnx."""

from __future__ import annotations

import logging
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import keras
import onnx
import tensorflow as tf
import tf2onnx
from google.protobuf.message import DecodeError
from onnx import TensorProto, defs
from onnxruntime.capi import onnxruntime_pybind11_state as runtime_errors

from dl4j_converters.errors import ExportError, Remedy
from dl4j_import.checking.runners import Runner
from dl4j_import.models.refusals import summary
from dl4j_import.models.signature import Signature, signature_of
from dl4j_import.targets.companions import data_beside
from dl4j_import.targets.notes import Notes
from dl4j_import.targets.onnx import lstm as onnx_lstm
from dl4j_import.targets.onnx import nans as onnx_nans
from dl4j_import.targets.onnx import weights as onnx_weights
from dl4j_import.targets.onnx.metadata import metadata_entries, name_open_axes
from dl4j_import.targets.quantization.result import Quantization
from dl4j_import.targets.tracing.frozen import freeze
from dl4j_import.targets.tracing.inference import Inference
from dl4j_import.targets.tracing.portable_methods import for_converters
from dl4j_import.targets.writer import Writer
from dl4j_layers.pooling import WindowPooling, kernel_extent
from dl4j_layers.reference import kernel_kind
from dl4j_layers.slicing import pad_spatial, same_margins

_OPSET = 17


class OnnxWriter(Writer):
    is_check_required = True

    def run(self) -> Quantization | None:
        """Gives only a very large model a data file, and deletes one that is no longer needed."""
        if onnx_weights.needs_data_file(self.model, self.float32):
            if self.options.quantize:
                raise ExportError("ONNX of about 2 GiB or more cannot be quantized here")
            return super().run()
        self.companion = None
        is_data_stale = self.options.overwrite and self.has_earlier_companion()
        result = super().run()
        if is_data_stale:
            data_beside(self.path).unlink(missing_ok=True)
        return result

    def write(self, draft: Path) -> None:
        # The data file gets its final name at once, since the model has to state that.
        _convert(self.model, draft, self.float32, self.companion.name if self.companion else None)

    def signature(self) -> Signature:
        own = super().signature()
        names = _distinct([y.served_name for y in own.outputs], [x.served_name for x in own.inputs])
        pairs = zip(own.outputs, names, strict=True)
        return replace(own, outputs=tuple(replace(y, served_name=name) for y, name in pairs))

    def add_notes(self, draft: Path, notes: Notes) -> None:
        mode = f"{self.options.quantize}, calibrated" if self.calibration else self.options.quantize
        entries = metadata_entries(self.model, self.signature(), mode)
        # Protocol buffers merge what is appended, so the weights need not be read again.
        extra = onnx.ModelProto()
        onnx.helper.set_model_props(extra, entries | dict(notes))
        with draft.open("ab") as file:
            file.write(extra.SerializeToString())

    def reopen(self, draft: Path) -> Runner:
        try:
            return super().reopen(draft)
        except (runtime_errors.NotImplemented, runtime_errors.InvalidGraph) as error:
            if not any(y.dtype == "float64" for y in self.model.outputs):
                raise
            raise ExportError(
                f"ONNX Runtime cannot run this model in float64 ({summary(error)}); pass --dtype "
                'float32 (dtype="float32") to round it, or export a SavedModel',
                Remedy("set", "dtype", "float32"),
            ) from error

    def quantize(self, draft: Path, kind: str, per_example: bool) -> None:
        from dl4j_import.targets.onnx.quantizer import quantize_onnx

        quantize_onnx(draft, kind, self.calibration, per_example)

    def has_earlier_companion(self) -> bool:
        """Whether the model at the path reads the data file. A renamed one reads its old file."""
        data = data_beside(self.path)
        if not (os.path.isfile(data) and os.path.isfile(self.path)):  # noqa: PTH113
            return False
        try:
            tensors = onnx.load_model_from_string(self.path.read_bytes()).graph.initializer
        except (DecodeError, OSError):
            return False
        return any(entry.value == data.name for x in tensors for entry in x.external_data)


def _convert(model: keras.Model, path: Path, float32: bool, data: str | None) -> None:
    """Writes the model. With `data`, the large weights go to a file of that name beside `path`."""
    inference = Inference(model, partial(_stand_ins, float32=float32))
    frozen = freeze(inference, float32)
    inputs = [spec.name for spec in frozen.specs]
    outputs = _distinct(inference.output_names, inputs)
    names = dict(zip([*frozen.inputs, *frozen.outputs], [*inputs, *outputs], strict=True))
    held_back = onnx_weights.held_back(frozen)
    with _quiet(), tf.device("/cpu:0"):
        converted, _ = tf2onnx.convert.from_graph_def(
            frozen.graph,
            name=model.name,
            input_names=[*frozen.inputs, *held_back],
            output_names=frozen.outputs,
            shape_override={name: list(x.shape) for name, x in held_back.items()},
            opset=_OPSET,
            custom_rewriter=[_select_exactly],
            custom_op_handlers={"BlockLSTMV2": (onnx_lstm.translate, [])},
            tensors_to_rename=names,
        )
    if unknown := sorted(_unknown_operations(converted.graph)):
        raise ExportError(f"ONNX has no {', '.join(unknown)} operation; export a SavedModel")
    del converted.graph.input[len(frozen.inputs) :]
    onnx_nans.pass_nans_on(converted.graph)
    name_open_axes(converted.graph, signature_of(model))
    onnx_weights.fold(converted.graph, held_back)
    onnx_weights.save(converted, held_back, path, data)


def _stand_ins(layer: Any, float32: bool) -> dict[str, Any]:
    methods = for_converters(layer)
    if onnx_lstm.fits(layer, float32):
        return methods | {"inner_loop": onnx_lstm.as_one_operation}
    if _is_beyond_auto_padding(layer):
        return methods | {"call": partial(_padded_first, methods.get("call", type(layer).call))}
    return methods


def _is_beyond_auto_padding(layer: Any) -> bool:
    """Where a size is open, ONNX Runtime works out "same" padding itself. It cannot with dilation,
    and for a stride longer than the window it pads by a negative amount, which shifts the result.
    """
    is_same = kernel_kind(layer) and getattr(layer, "padding", None) == "same"
    if not is_same or layer.data_format != "channels_last" or hasattr(layer, "output_padding"):
        return False
    is_pooling = kernel_kind(layer) == "pooling"
    pairs = zip(layer.pool_size if is_pooling else layer.kernel_size, layer.strides, strict=True)
    return any(k < s for k, s in pairs) or (not is_pooling and max(layer.dilation_rate) > 1)


def _padded_first(call: Callable[..., Any], layer: Any, inputs: Any) -> Any:
    if None not in inputs.shape.as_list()[1:-1]:
        return call(layer, inputs)
    if kernel_kind(layer) == "pooling":
        kind, ones = "max" if layer.pool_mode == "max" else "mean", [1] * len(layer.strides)
        return WindowPooling(kind, layer.pool_size, layer.strides, ones, "same").call(inputs)
    extent = kernel_extent(layer.kernel_size, layer.dilation_rate)
    layer.padding = "valid"
    try:
        return call(layer, pad_spatial(inputs, same_margins(inputs, extent, layer.strides)))
    finally:
        layer.padding = "same"


def _select_exactly(graph: Any, nodes: list[Any]) -> list[Any]:
    """Keeps tf2onnx from selecting by multiplying, which lets an unselected infinity through."""
    floats = (TensorProto.FLOAT16, TensorProto.FLOAT, TensorProto.DOUBLE)
    for node in nodes:
        if node.type in ("Select", "SelectV2") and graph.get_dtype(node.output[0]) in floats:
            node.set_attr("handles_nan", True)
    return nodes


def _distinct(outputs: list[str], inputs: list[str]) -> list[str]:
    """Adds `_out` to an output's name that is taken. ONNX has one set of names for both sides."""
    result: list[str] = []
    for own in outputs:
        name = own
        while name in inputs or name in result or (name != own and name in outputs):
            name += "_out"
        result.append(name)
    return result


def _unknown_operations(graph: Any) -> set[str]:
    """Names the operations that tf2onnx could not convert, and has left in the file."""
    found = {node.op_type for node in graph.node if not defs.has(node.op_type, node.domain)}
    inner = (a.g for node in graph.node for a in node.attribute if a.HasField("g"))
    return found.union(*map(_unknown_operations, inner))


@contextmanager
def _quiet() -> Iterator[None]:
    """Silences tf2onnx, whose failures end in a refusal anyway."""
    levels = {log: log.level for log in map(logging.getLogger, ("tf2onnx", "tensorflow"))}
    for log in levels:
        log.setLevel(logging.CRITICAL)
    try:
        yield
    finally:
        for log, level in levels.items():
            log.setLevel(level)
