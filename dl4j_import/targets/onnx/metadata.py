"""What an ONNX file tells whoever serves it: the names of its axes, its inputs and its source."""

from __future__ import annotations

import json
from pathlib import Path
from typing import Any

import keras

from dl4j_converters.lowering.origin import origin_of
from dl4j_converters.network.tensors import channels_last_order
from dl4j_converters.network.types import axis_names
from dl4j_import.models import ports
from dl4j_import.models.lineage import lineage_of
from dl4j_import.version import __version__


def axes_of(model: keras.Model, name: str, rank: int) -> list[str]:
    """The meaning of each axis of the input or output that has this name in the source."""
    origin = origin_of(model)
    names = [f"axis_{axis}" for axis in range(1, rank)]
    if origin and name in origin.types and len(origin.types[name].shape) == rank - 1:
        kind = origin.types[name]
        names = list(axis_names(kind))
        if origin.channels_last:
            names = [names[axis] for axis in channels_last_order(rank - 1, kind.channels_last)]
    elif origin and rank == 2 and name.removesuffix("_mask") in origin.mask_shapes:
        names = ["time"]
    return ["batch", *names][:rank]


def name_open_axes(graph: Any, model: keras.Model) -> None:
    """A runtime may take axes of one name to be equal, so only equal ones share a name."""
    origin = origin_of(model)
    has_one_batch = bool(origin and origin.network and len(origin.network.inputs) == 1)
    pairs = [
        *zip(graph.input, ports.input_names(model), strict=False),
        *zip(graph.output, ports.output_names(model), strict=True),
    ]
    renamed: dict[str, str] = {}
    for index, (port, name) in enumerate(pairs):
        sizes = port.type.tensor_type.shape.dim
        kind = origin.types.get(name) if origin else None
        for size, axis in zip(sizes, axes_of(model, name, len(sizes)), strict=True):
            if size.HasField("dim_value") or size.dim_param in renamed:
                continue
            is_the_batch = axis == "batch" and has_one_batch and kind is not None and kind.rows == 1
            new = axis if index == 0 or is_the_batch else f"{port.name}_{axis}"
            while not is_the_batch and new in renamed.values():
                new += "_"
            size.dim_param = size.dim_param or f"unk__{new}"
            renamed[size.dim_param] = new
    for value in (*graph.input, *graph.output, *graph.value_info):
        for size in value.type.tensor_type.shape.dim:
            if size.dim_param in renamed:
                size.dim_param = renamed[size.dim_param]


def add_metadata(path: Path, model: keras.Model, float32: bool, quantization: str | None) -> None:
    import onnx

    inputs = [
        {
            "name": spec.name,
            "dtype": "float32" if float32 and spec.dtype.is_floating else spec.dtype.name,
            "shape": spec.shape.as_list(),
            "axes": axes_of(model, name, spec.shape.rank),
        }
        for spec, name in zip(ports.input_specs(model), ports.input_names(model), strict=True)
    ]
    entries = {"dl4j_import_version": __version__, "inputs": json.dumps(inputs)}
    if lineage := lineage_of(model):
        entries |= {f"{role}_sha256": digest for role, digest in lineage.hashes().items()}
        entries["normalizer_inside"] = json.dumps(lineage.has_normalizer)
        entries["swap_red_blue"] = json.dumps(lineage.swaps_red_blue)
    if quantization:
        entries["quantization"] = quantization
    # Protocol buffers merge what is appended, so the weights need not be read again.
    extra = onnx.ModelProto()
    onnx.helper.set_model_props(extra, entries)
    with path.open("ab") as file:
        file.write(extra.SerializeToString())
