"""Changes to a frozen graph that keep its values, and steer round faults of LiteRT's converter."""

from __future__ import annotations

from typing import Any

import tensorflow as tf


def rewrite_for_litert(graph: Any) -> None:
    scopes = [(graph.node, ""), *((f.node_def, ":output:0") for f in graph.library.function)]
    for nodes, port in scopes:
        by_name = {node.name: node for node in nodes}
        for node in list(nodes):
            sources = [by_name.get(name.partition(":")[0]) for name in node.input]
            if node.op == "Mul":
                _avoid_zero_factor(node, sources)
            elif node.op == "StridedSlice" and node.attr["new_axis_mask"].i:
                _expand_first(node, sources[3], nodes, port)


def _avoid_zero_factor(node: Any, sources: list[Any]) -> None:
    """The converter folds `x * 0` to an empty array if a size is open. `x - x` is the same."""
    for zero, other in ((0, 1), (1, 0)):
        value = _constant(sources[zero])
        if value is not None and value.shape == () and value == 0:
            node.op, node.input[zero] = "Sub", node.input[other]
            return


def _expand_first(node: Any, strides: Any, nodes: Any, port: str) -> None:
    """The converter has no form of `x[:, None]` where two sizes are open."""
    if (steps := _constant(strides)) is None:
        return
    mask, ellipsis = node.attr["new_axis_mask"].i, node.attr["ellipsis_mask"].i
    added = [entry for entry in range(len(steps)) if mask >> entry & 1]
    before = [entry for entry in added if not ellipsis or 1 << entry < ellipsis]
    after = [entry - len(steps) for entry in reversed(added) if entry not in before]
    for axis in (*before, *after):
        name = f"{node.name}/new_axis_{axis}"
        constant = nodes.add(name=f"{name}/axis", op="Const")
        constant.attr["dtype"].type = tf.int32.as_datatype_enum
        constant.attr["value"].tensor.CopyFrom(tf.make_tensor_proto(axis, tf.int32))
        expanded = nodes.add(
            name=name, op="ExpandDims", input=[node.input[0], constant.name + port]
        )
        expanded.attr["T"].CopyFrom(node.attr["T"])
        expanded.attr["Tdim"].CopyFrom(constant.attr["dtype"])
        node.input[0] = name + port
    node.attr["new_axis_mask"].i = 0
    node.attr["begin_mask"].i |= mask
    node.attr["end_mask"].i |= mask


def _constant(node: Any) -> Any:
    is_small = node is not None and node.op == "Const" and node.ByteSize() < 1024
    return tf.make_ndarray(node.attr["value"].tensor) if is_small else None
