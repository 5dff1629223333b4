"""What an ONNX or LiteRT file asks of the runtime that opens it, read from the file itself."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path
from typing import Any

_STANDARD_DOMAINS = ("", "ai.onnx", "ai.onnx.ml")


def advise_onnx(path: Path) -> list[str]:
    """Names the operators that are not in the standard. Only ONNX Runtime's tools add such."""
    import onnx

    nodes = _nodes(onnx.load(path, load_external_data=False).graph)
    own = sorted({f"{n.domain}.{n.op_type}" for n in nodes if n.domain not in _STANDARD_DOMAINS})
    if not own:
        return []
    return [
        f"{path.name} holds {' and '.join(own)}, which only ONNX Runtime has. For another runtime, "
        "choose float16 or leave it unquantized"
    ]


def _nodes(graph: Any) -> Iterator[Any]:
    for node in graph.node:
        yield node
        for attribute in node.attribute:
            yield from _nodes(attribute.g)


def advise_litert(path: Path) -> list[str]:
    """Gives the oldest runtime for an int8 file, whose kernels are newer than those for floats."""
    from ai_edge_litert import schema_py_generated as schema

    file = schema.Model.GetRootAs(path.read_bytes())
    graphs = map(file.Subgraphs, range(file.SubgraphsLength()))
    types = {graph.Tensors(i).Type() for graph in graphs for i in range(graph.TensorsLength())}
    if schema.TensorType.INT8 not in types:
        return []
    for entry in map(file.Metadata, range(file.MetadataLength())):
        if entry.Name() == b"min_runtime_version":
            version = file.Buffers(entry.Buffer()).DataAsNumpy().tobytes().rstrip(b"\0").decode()
            return [
                f"{path.name} needs runtime {version} or later, in TensorFlow Lite's numbering. "
                "For an older one, try float16 or leave it unquantized"
            ]
    return []
