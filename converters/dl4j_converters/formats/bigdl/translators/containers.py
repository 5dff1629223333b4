"""Modules that run other modules."""

from __future__ import annotations

from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import (
    Activity,
    Array,
    as_array,
    as_arrays,
    as_table,
    batch_error,
    leaves,
)
from dl4j_converters.formats.bigdl.modules import KERAS_STYLE, Module, inside
from dl4j_converters.formats.bigdl.ready_made import IMAGE_CLASSIFIER, READY_MADE
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.products import MATRIX_PRODUCTS, matrix_product
from dl4j_converters.formats.bigdl.translators.tables import joined
from dl4j_converters.formats.bigdl.weights import descendants, statistics
from dl4j_converters.formats.bigdl.wiring import GRAPHS, WHOLE, Wiring
from dl4j_converters.nodes import operations

TIME_DISTRIBUTED = ("TimeDistributed", "InternalTimeDistributed")
# Modules that only run the one that they hold.
WRAPPERS = ("GraphNet", "LambdaTorch", "Maxout", *READY_MADE)


def wrapped(module: Module) -> Module:
    """The one module that a wrapper runs."""
    for name in ("layer", "module", "graph") if not module.children else ():
        if name in module.attributes:
            return module.module(name)
    if module.simple_name == "BERT" and len(module.children) == 2:
        # The first repeats its embeddings.
        return module.children[1]
    if len(module.children) != 1:
        raise FileFormatError(
            f"it must hold one module, but holds {len(module.children)}; a Keras-style layer "
            "holds its module once it is part of a model with an input shape"
        )
    return module.children[0]


def unwrapped(module: Module) -> Module:
    while module.kind == KERAS_STYLE:
        module = wrapped(module)
    return module


def is_keras_layer(module: Module) -> bool:
    return module.kind == KERAS_STYLE and module.simple_name not in ("Sequential", "Model")


@translates(KERAS_STYLE, takes_table=True)
def keras_style(trace: Trace, module: Module, x: Activity) -> Activity:
    outer = trace.layer
    trace.layer = outer or (module if is_keras_layer(module) else None)
    try:
        return trace.run(wrapped(module), x)
    finally:
        trace.layer = outer


@translates(*WRAPPERS, takes_table=True)
def wrapper(trace: Trace, module: Module, x: Activity) -> Activity:
    if module.kind == "LambdaTorch" and any(map(statistics, descendants(module))):
        raise UnsupportedError(
            "evaluate() does not reach the batch normalization inside a Lambda, so its result "
            "depends on the rest of the batch; move that layer out of the Lambda"
        )
    if module.kind == IMAGE_CLASSIFIER:
        trace.warn(
            module,
            "predictImageSet resizes, crops and normalizes images by steps that are not in the "
            "file; give the network images on which that is done",
        )
    return trace.run(wrapped(module), x)


@translates("Sequential", takes_table=True)
def sequential(trace: Trace, module: Module, x: Activity) -> Activity:
    """A stack in place of recursion, so that Sequentials nest to any depth."""
    stack = [(module, False)]
    while stack:
        current, is_done = stack.pop()
        if is_done:
            trace.finish(current, x)
        elif current.kind != "Sequential":
            x = trace.run(current, x)
        else:
            trace.count(1)
            stack.append((current, True))
            if isinstance(x, Array) and (y := _over_last_axis(trace, current, x)):
                x = y
            else:
                stack += [(child, False) for child in reversed(current.children)]
    return x


def _over_last_axis(trace: Trace, module: Module, x: Array) -> Array | None:
    """Keras-style Dense and SoftMax reach a sequence's features by moving its batch axis."""
    if x.rank != 3 or len(module.children) != 3:
        return None
    first, middle, last = module.children
    kinds = (first.kind, middle.kind, last.kind)
    if kinds == ("Transpose", "SoftMax", "Transpose") and middle.release < (2, 0):
        swaps = [
            [each.attributes.get(k) for k in ("size", "permutation_0")] for each in (first, last)
        ]
        if swaps == [[1, (1, 3)]] * 2 and middle.attributes.get("pos", 1) == 1:
            return trace.add(middle, operations.Softmax(axis=1), x)
    if kinds == ("InferReshape", "Linear", "InferReshape"):
        sizes = [[each.attributes.get(k) for k in ("size", "batchMode")] for each in (first, last)]
        (steps, features), units = x.shape, middle.attributes.get("outputSize")
        if sizes == [[(-1, features), False], [(-1, steps, units), False]]:
            with inside(module):
                return per_step(trace, module, middle, x)
    return None


def _children(module: Module) -> list[Module]:
    if not module.children:
        raise FileFormatError("it holds no modules")
    return module.children


@translates("ConcatTable", takes_table=True)
def concat_table(trace: Trace, module: Module, x: Activity) -> Activity:
    return [trace.run(child, x) for child in _children(module)]


@translates("Concat", takes_table=True)
def concat(trace: Trace, module: Module, x: Activity) -> Activity:
    parts = [as_array(trace.run(child, x)) for child in _children(module)]
    return joined(trace, module, parts, parts[0].axis(module.integer("dimension", least=1)))


@translates("ParallelTable", takes_table=True)
def parallel_table(trace: Trace, module: Module, x: Activity) -> Activity:
    items = as_table(x)
    if len(items) > len(module.children):
        raise ShapeError(f"it has {len(module.children)} modules for a table of {len(items)}")
    return [trace.run(child, item) for child, item in zip(module.children, items, strict=False)]


@translates("MapTable", takes_table=True)
def map_table(trace: Trace, module: Module, x: Activity) -> Activity:
    return [trace.run(wrapped(module), item) for item in as_table(x)]


@translates(*GRAPHS, takes_table=True)
def graph(trace: Trace, module: Module, x: Activity) -> Activity:
    wiring = Wiring(module)
    items = [x] if len(wiring.inputs) == 1 else as_table(x, len(wiring.inputs))
    given = dict(zip(wiring.inputs, items, strict=False))
    results: dict[Module, Activity] = {}
    for node in wiring.order():
        with inside(node):
            taken = [_picked(results[source], pick) for source, pick in wiring.edges(node)]
        # A parameter or a constant ignores what it is given.
        taken = taken or [given[node] if node in given else next(leaves(x))]
        results[node] = trace.run(node, taken[0] if len(taken) == 1 else taken)
    if module.attributes.get("stopGradientLayers"):
        trace.warn(module, "its stopGradient is not carried over; freeze those layers in Keras")
    outputs = [results[node] for node in wiring.outputs]
    return outputs[0] if len(outputs) == 1 else outputs


def _picked(result: Activity, pick: int) -> Activity:
    if pick == WHOLE or (pick == 1 and isinstance(result, Array)):
        return result
    return as_table(result, pick)[pick - 1]


def _folded(trace: Trace, module: Module, x: Array) -> Array:
    if x.is_fixed:
        raise batch_error("it merges the steps of a parameter or constant into the batch")
    if x.rank < 3:
        raise ShapeError(f"it takes [N, time, ...] with 3 or more dimensions, not {x.type}")
    step = tuple(x.size(axis) for axis in range(1, len(x.shape)))
    rows = trace.add(module, operations.Fold(), x, shape=step, rows=1, role="steps")
    return trace.buffers.view(rows, x)


def per_step(trace: Trace, module: Module, inner: Module, given: Activity, folds: int = 1) -> Array:
    """Runs `inner` with the first `folds` axes merged into the batch."""
    if not folds:
        return as_array(trace.run(inner, given))
    x, *others = parts = [given] if isinstance(given, Array) else as_arrays(given)
    rows: list[Activity] = [_folded(trace, module, part) for part in parts]
    if any((other.size(0), other.type.rows) != (x.size(0), x.type.rows) for other in others):
        raise batch_error("its inputs have different numbers of steps")
    y = per_step(trace, module, inner, rows[0] if given is x else rows, folds - 1)
    if y.is_fixed:
        raise batch_error("the module within it gives a parameter or a constant")
    if y.type.rows != 1:
        raise batch_error(f"the module within it gives {y.type.rows} rows for each step")
    y.require_contiguous()
    shape = (x.shape[0], *y.sizes())
    result = trace.add(module, operations.Unfold(), y, like=x, shape=shape, rows=x.type.rows)
    return trace.buffers.view(result, y)


@translates(*TIME_DISTRIBUTED, takes_table=True)
def time_distributed(trace: Trace, module: Module, x: Activity) -> Activity:
    is_zoo, inner = module.kind == "InternalTimeDistributed", wrapped(module)
    for part in leaves(x):
        part.require_contiguous()
    if is_zoo and unwrapped(inner).kind in MATRIX_PRODUCTS and not module.flag("maskZero", False):
        pair = as_arrays(x, 2)
        if [part.rank for part in pair] == [4, 4]:
            return matrix_product(trace, unwrapped(inner), x)
    y = per_step(trace, module, inner, x if is_zoo else as_array(x))
    if not module.flag("maskZero", False):
        return y
    x = as_array(x)
    x.require_rank(3)
    y.require_rank(3)
    return trace.add(module, operations.ZeroSteps(value=0.0), y, x, role="masked")


@translates("Bottle")
def bottle(trace: Trace, module: Module, x: Array) -> Activity:
    folds = max(x.rank - module.integer("nInputDim", least=2), 0)
    # Each time BigDL loads a Bottle, it adds the same module once more.
    return per_step(trace, module, _children(module)[0], x, folds)
