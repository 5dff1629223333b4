"""What an ONNX file tells whoever serves it: the names of its axes, its inputs and its source."""

from __future__ import annotations

import json
from typing import Any

from dl4j_import.models.lineage import lineage_of
from dl4j_import.models.signature import Port, Signature
from dl4j_import.version import __version__


def name_open_axes(graph: Any, signature: Signature) -> None:
    """Names the open axes. A runtime may take axes of one name to be equal, so only those are."""
    has_one_batch = bool(signature.network) and len(signature.inputs_of("data")) == 1
    values = [*graph.input, *graph.output]
    renamed: dict[str, str] = {}
    for value, port in zip(values, [*signature.inputs, *signature.outputs], strict=True):
        sizes = value.type.tensor_type.shape.dim
        shares_batch = has_one_batch and port.role == "data" and port.rows_are_examples
        for size, axis in zip(sizes, _axis_names(port, len(sizes)), strict=True):
            if size.HasField("dim_value") or size.dim_param in renamed:
                continue
            is_the_batch = axis == "batch" and shares_batch
            new = axis if value is values[0] or is_the_batch else f"{value.name}_{axis}"
            while not is_the_batch and new in renamed.values():
                new += "_"
            size.dim_param = size.dim_param or f"unk__{new}"
            renamed[size.dim_param] = new
    for value in (*values, *graph.value_info):
        for size in value.type.tensor_type.shape.dim:
            if size.dim_param in renamed:
                size.dim_param = renamed[size.dim_param]


def metadata_entries(model: Any, signature: Signature, quantization: str | None) -> dict[str, str]:
    """Gives the keys and values that describe the file's inputs and its source."""
    inputs = [
        {
            "name": x.served_name,
            "dtype": x.dtype,
            "shape": x.shape,
            "axes": _axis_names(x, len(x.shape)),
        }
        for x in signature.inputs
    ]
    entries = {"dl4j_import_version": __version__, "inputs": json.dumps(inputs)}
    if lineage := lineage_of(model):
        entries |= {f"{role}_sha256": digest for role, digest in lineage.hashes().items()}
        entries["normalizer_inside"] = json.dumps(lineage.has_normalizer)
        entries["swap_red_blue"] = json.dumps(lineage.swaps_red_blue)
    if quantization:
        entries["quantization"] = quantization
    return entries


def _axis_names(port: Port, rank: int) -> list[str]:
    if len(port.axes) == rank:
        return list(port.axes)
    return ["batch", *(f"axis_{axis}" for axis in range(1, rank))][:rank]
