"""Modules that take a SparseTensor. It is passed in its dense form, with zeros for its gaps."""

from __future__ import annotations

from dl4j_converters.errors import FileFormatError, ShapeError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, as_arrays
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.trace import Trace, translates
from dl4j_converters.formats.bigdl.translators.activations import powered, scaled
from dl4j_converters.formats.bigdl.translators.steps import reduced, unsqueezed
from dl4j_converters.formats.bigdl.translators.tables import combined, joined
from dl4j_converters.formats.bigdl.translators.weighted import linear
from dl4j_converters.network.types import common_shape
from dl4j_converters.nodes import operations

translates("SparseLinear")(linear)


@translates("DenseToSparse", keeps_shape=True)
def dense_to_sparse(trace: Trace, module: Module, x: Array) -> Activity:
    return x


@translates("SparseJoinTable", takes_table=True)
def sparse_join_table(trace: Trace, module: Module, x: Activity) -> Activity:
    if (dimension := module.integer("dimension")) != 2:
        raise UnsupportedError(f"BigDL joins along dimension 2 only, and this is {dimension}")
    parts = as_arrays(x)
    parts[0].require_rank(2)
    return joined(trace, module, parts, 0)


def _bounded(trace: Trace, module: Module, rows: Array, most: float) -> Array:
    """Unlike LookupTable, it leaves the table as it is, so the rows are scaled at each call."""
    squares = combined(trace, module, "Product", [rows, rows])
    norms = reduced(trace, module, squares, "SUM", 1, keeps_axis=True)
    least = dict.fromkeys(("theta", "value"), most * most)
    at_least = operations.Function(name="threshold", constants=least)
    inverse = powered(trace, module, trace.add(module, at_least, norms, role="norm"), -0.5)
    return combined(trace, module, "Product", [rows, scaled(trace, module, inverse, most)])


@translates("LookupTableSparse", takes_table=True)
def lookup_table_sparse(trace: Trace, module: Module, x: Activity) -> Activity:
    """Combines the rows of each example's ids. A second tensor holds a weight for each id."""
    count, columns = module.sizes("nIndex", "nOutput")
    (table,) = module.tensors((count, columns))
    if (combiner := module.get("combiner", str)) not in ("sum", "mean", "sqrtn"):
        raise FileFormatError(f"attribute combiner cannot be {combiner[:60]!r}")
    ids, *weights = [x] if isinstance(x, Array) else as_arrays(x, 2)[:2]
    ids.require_rank(2)
    if weights and common_shape(ids.shape, weights[0].shape) is None:
        raise ShapeError(f"it takes one weight for each id of {ids.type}, not {weights[0].type}")

    # Only 0 is a gap: it looks the first row up, with the share 0. A negative id stays an error.
    sizes = trace.add(module, operations.Function(name="abs"), ids, role="sizes")
    above_zero = operations.Function(name="above", constants={"theta": 0.0})
    has_id = trace.add(module, above_zero, sizes, role="present")
    valid = combined(trace, module, "Add", [ids, scaled(trace, module, has_id, -1.0, 1.0)])
    lookup = operations.Lookup(rows=count, columns=columns)
    rows = trace.add(module, lookup, valid, shape=(*ids.shape, columns), weights={"W": table})
    if (most := module.number("maxNorm")) > 0:
        rows = _bounded(trace, module, rows, most)
    shares = present = unsqueezed(trace, module, has_id, 1, "column")
    if weights:
        column = unsqueezed(trace, module, weights[0], 1, "weights")
        shares = combined(trace, module, "Product", [present, column])
    total = reduced(trace, module, combined(trace, module, "Product", [rows, shares]), "SUM", 0)
    if combiner == "sum":
        return total

    if combiner == "sqrtn":
        shares = combined(trace, module, "Product", [shares, shares])
    # An example without ids gives zeros, so its divisor is made 1.
    is_empty = scaled(trace, module, reduced(trace, module, present, "MAX", 0), -1.0, 1.0)
    divisor = combined(trace, module, "Add", [reduced(trace, module, shares, "SUM", 0), is_empty])
    gain = powered(trace, module, divisor, -1 if combiner == "mean" else -0.5, "gain")
    return combined(trace, module, "Product", [total, gain])
