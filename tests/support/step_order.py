"""Reads the graph that TensorFlow really runs for a training step, after it has optimized it."""

import functools
from collections import defaultdict

from tensorflow.python.eager import context

# In a loop, a variable's handle passes through these.
_FORWARDS = ("Enter", "Identity", "Merge", "Switch")


def races(step):
    """The pairs of a read and a write of one variable that may run in either order.

    Two operations in one loop always count as ordered.
    """
    context.enable_run_metadata()
    try:
        step()
        functions = context.export_run_metadata().function_graphs
    finally:
        context.disable_run_metadata()
    graph = max((p for f in functions for p in f.partition_graphs), key=lambda p: len(p.node))
    nodes = {node.name: node for node in graph.node}
    inputs = {name: [x.lstrip("^").split(":")[0] for x in nodes[name].input] for name in nodes}

    @functools.cache
    def before(name):
        found, waiting = set(), [name]
        while waiting:
            new = set(inputs[waiting.pop()]) - found
            found |= new
            waiting += new
        return found

    reads, writes = defaultdict(list), []
    for name, node in nodes.items():
        is_read = node.op in ("ReadVariableOp", "ResourceGather")
        if is_read or node.op.startswith("Assign"):
            variable = inputs[name][0]
            while nodes[variable].op in _FORWARDS:
                variable = inputs[variable][0]
            reads[variable].append(name) if is_read else writes.append((variable, name))
    assert writes
    return [
        (read, write)
        for variable, write in writes
        for read in reads[variable]
        if read not in before(write) and write not in before(read)
    ]
