"""Runs an export as it is shipped, on DL4J's arrays, and compares it with a recording."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ShapeError, located
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import output_signature_names, signature_names
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.tensors import order_for
from dl4j_converters.network.types import Shape, TensorType, common_shape, format_shape
from dl4j_import.checking.compare import compare_arrays, tolerance_for
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.results import Verification
from dl4j_import.checking.runners import Batch, Runner, transposed
from dl4j_import.models.refusals import refusing
from dl4j_import.models.signature import Port, signature_of_network
from dl4j_import.targets.quantization.result import are_probabilities
from dl4j_import.targets.table import target_to_open
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.notes import about_sameness


@dataclass(frozen=True)
class Export:
    """An opened export. `data` and `masks` hold its inputs, by the position of DL4J's."""

    path: Path
    runner: Runner
    data: Sequence[Port]
    masks: Mapping[int, Port]
    states: Sequence[Port]
    may_be_quantized: bool


def open_export(path: Path, network: Network) -> Export:
    """Opens an export and pairs its inputs with the network's, by name or else by position."""
    with located(str(path)):
        target = target_to_open(path)
        progress.report(f"Opening {path.name}")
        with refusing("it does not open"):
            runner = target.open(path)
    return export_of(path, runner, network, "quantize" in target.options)


def export_of(
    path: Path, runner: Runner, network: Network, may_be_quantized: bool = False
) -> Export:
    with located(str(path)):
        signature, names = runner.signature, signature_names(network.inputs)
        # In a file that stores no signature, a data input's name may look like a mask's.
        data = [p for p in signature.inputs if p.role == "data" or p.served_name in names]
        positions = _positions(names, [port.served_name for port in data], signature.is_ordered)
        if positions is None or len(data) != len(names):
            raise ShapeError(
                f"its inputs are {[port.served_name for port in signature.inputs]}, but the "
                f"model's are {names}; check that it was exported from this model"
            )
    data = [data[position] for position in positions]
    by_input = {port.masked_input: port for port in signature.inputs if port not in data}
    masks = {index: by_input[port.name] for index, port in enumerate(data) if port.name in by_input}
    states = [port for port in signature.inputs_of("state") if port not in data]
    return Export(path, runner, data, masks, states, may_be_quantized)


def fixed_shapes(export: Export, network: Network) -> list[Shape] | None:
    """Gives input shapes in DL4J's order, with the sizes that the export has fixed."""
    types = infer_types(network)
    declared = [_in_source_order(port.shape, port.source_axes)[1:] for port in export.data]
    if types.errors:
        return declared
    kinds = [types.known[name] for name in network.inputs]
    fitting = []
    for is_last in _recorded_layouts(export, network, types.known):
        shapes = [
            common_shape(kind.shape, _in_source_order(port.shape[1:], order_for(kind, is_last)))
            for kind, port in zip(kinds, export.data, strict=True)
        ]
        if None not in shapes:
            fitting.append([shape or () for shape in shapes])
    if fitting:
        # Read in the wrong order, the number of channels would close a size that is open.
        return max(fitting, key=lambda each: sum(shape.count(None) for shape in each))
    # As when a flat input was given the shape of an image.
    return None if infer_types(network, declared).errors else declared


def check_export(
    export: Export, case: Case, expected: Batch, tolerance: float | None
) -> Verification:
    """Compares the export's outputs on the case's arrays with the `expected` ones."""
    progress.report(f"Running {export.path.name}")
    with located(str(export.path)):
        outputs, layouts = run_export(export, case, [y.shape for y in expected])
    is_last, names = layouts[0], case.checkpoint.network.outputs
    dtypes = [y.dtype.name for y in (*outputs, *expected, np.asarray(case.checkpoint.parameters))]
    limit = tolerance_for("export", *dtypes) if tolerance is None else tolerance
    rows = tuple(compare_arrays(*row, limit) for row in zip(names, outputs, expected, strict=True))
    notes = list(about_sameness(expected))
    if max(row.error for row in rows) > tolerance_for("export", "float32"):
        notes += _about_answers(outputs[0], expected[0])
    if is_last:
        notes += [
            "the export is channels-last, so its arrays were transposed from and to DL4J's order"
        ]
    if export.states:
        notes += [
            "the export's states started at zero; the states that it returns were not compared"
        ]
    if not all(row.ok for row in rows):
        notes += _about_mismatch(export, case, tolerance, is_layout_open=len(layouts) > 1)
    return Verification("", limit, rows, (), tuple(notes))


def run_export(export: Export, case: Case, shapes: Sequence[Shape]) -> tuple[Batch, list[bool]]:
    """Gives the outputs in DL4J's axis order, and the layouts that fit. The first one was used."""
    results = {is_last: _run(export, case, is_last) for is_last in _layouts(export, case)}
    # The shapes alone choose. To keep the layout with the better numbers would pass a wrong file.
    fitting = [is_last for is_last, ys in results.items() if [y.shape for y in ys] == shapes]
    layouts = sorted(fitting) or [min(results)]
    return results[layouts[0]], layouts


def in_colours_of(export: Export, case: Case) -> Case:
    """Swaps red and blue in the images that the export records it will swap back."""
    types, names = case.types, case.checkpoint.network.inputs
    data = [
        np.flip(x, -1 if types[name].channels_last else 1).copy() if port.swaps_red_blue else x
        for x, name, port in zip(case.data, names, export.data, strict=True)
    ]
    return replace(case, data=data)


def _positions(names: Sequence[str], served: Sequence[str], is_ordered: bool) -> list[int] | None:
    """Finds each name among the served ones. If none is there, an order counts instead."""
    if set(names) <= set(served):
        return [served.index(name) for name in names]
    is_placed = (is_ordered or len(served) == 1) and len(served) == len(names)
    return list(range(len(names))) if is_placed and not set(names) & set(served) else None


def _in_source_order(shape: Shape, order: Sequence[int]) -> Shape:
    return tuple(shape[axis] for axis in np.argsort(order)) if len(order) == len(shape) else shape


def _recorded_layouts(
    export: Export, network: Network, types: Mapping[str, TensorType]
) -> list[bool]:
    """For each axis order that the file's records leave possible, whether it is channels-last."""
    first, last = (signature_of_network(network, types, {}, each) for each in (False, True))
    if (first.inputs, first.outputs) == (last.inputs, last.outputs):
        return [False]
    if (recorded := export.runner.signature.channels_last) is not None:
        return [recorded]
    # An ONNX file of an earlier release names only its inputs' axes.
    axes = [port.axes for port in export.data]
    named = [each is last for each in (first, last) if [port.axes for port in each.inputs] == axes]
    return named or [False, True]


def _layouts(export: Export, case: Case) -> list[bool]:
    """Those of the recorded layouts in which the case's arrays fit the export's inputs."""
    network = case.checkpoint.network
    if lacking := [network.inputs[index] for index in case.masks if index not in export.masks]:
        raise ShapeError(
            f"it takes no mask for {lacking[0]!r}; convert with --masks, or verify without masks"
        )
    if unmasked := [network.inputs[index] for index in export.masks if index not in case.masks]:
        raise ShapeError(
            f"it was exported with a mask for {unmasked[0]!r}; give that with --mask (masks=), "
            "as ones if DL4J had none"
        )

    def fits(is_last: bool, ports: Iterable[Port]) -> bool:
        feed = _feed(export, case, is_last)
        return all(common_shape(feed[port].shape, port.shape) is not None for port in ports)

    possible = _recorded_layouts(export, network, case.types)
    layouts = [is_last for is_last in possible if fits(is_last, export.data)]
    if not layouts:
        orders = " or ".join("channels-last" if each else "DL4J's" for each in possible)
        raise ShapeError(
            f"it takes {', '.join(format_shape(port.shape[1:]) for port in export.data)}, which "
            f"inputs of shape {', '.join(str(list(x.shape)) for x in case.data)} do not fit in "
            f"{orders} axis order. It was made from another model, or with another --input-shape"
        )
    return [is_last for is_last in layouts if fits(is_last, export.masks.values())] or layouts


def _feed(export: Export, case: Case, is_last: bool) -> dict[Port, Array]:
    """Gives the array for each of the export's inputs."""
    types = case.types
    orders = [order_for(types[name], is_last) for name in case.checkpoint.network.inputs]
    feed = dict(zip(export.data, transposed(case.data, orders), strict=True))
    for index, mask in case.masks.items():
        # An image's mask has the image's axis order.
        moved = transposed([mask], [orders[index]])[0] if mask.ndim == 4 else mask
        feed[export.masks[index]] = moved
    for port in export.states:
        feed[port] = np.zeros([len(case.data[0]), *(size or 1 for size in port.shape[1:])])
    return feed | dict(zip(export.states, case.states, strict=False))


def _run(export: Export, case: Case, is_last: bool) -> Batch:
    """Gives the export's results for the network's outputs, in DL4J's axis order."""
    signature, network, types = export.runner.signature, case.checkpoint.network, case.types
    names, ports = output_signature_names(network.outputs), signature.outputs
    # Not the served names, since ONNX renames an output that has an input's name.
    own = output_signature_names([port.name for port in ports])
    positions = _positions(names, own, signature.is_ordered) or _positions(
        names, own[: len(own) - len(export.states)], signature.is_ordered
    )
    if positions is None:
        raise ShapeError(
            f"its outputs are {[port.served_name for port in ports]}, but the model's are "
            f"{names}; check that it was exported from this model"
        )
    feed = _feed(export, case, is_last)
    with refusing("it fails on these inputs"):
        results = export.runner.run([feed[port] for port in signature.inputs])
    orders = [order_for(types[name], is_last) for name in network.outputs]
    return transposed([results[position] for position in positions], orders, back=True)


def _about_answers(ours: Array, theirs: Array) -> Iterator[str]:
    """Counts a classifier's changed answers, which say more than its largest error does."""
    is_table = ours.shape == theirs.shape and theirs.ndim == 2 and theirs.shape[1] > 1
    if is_table and are_probabilities(theirs, 1):
        changed = np.count_nonzero(ours.argmax(1) != theirs.argmax(1))
        yield f"{changed} of {len(theirs)} top answers changed"


def _about_mismatch(
    export: Export, case: Case, tolerance: float | None, is_layout_open: bool
) -> Iterator[str]:
    """Names what may have caused a mismatch."""
    if is_layout_open:
        yield (
            "the export does not record its axis order and its sizes fit both, so it was run in "
            "DL4J's. If it is channels-last, convert the model again, which records that"
        )
    if export.may_be_quantized:
        yield (
            "if the export is quantized, give the error that you accept with --tolerance"
            if tolerance is None
            else "if the export is quantized, this error is above the one that `convert` "
            "printed, since it is the largest difference and that one is an average"
        )
    if case.options.normalize:
        options = ["no normalizer or another one"]
    else:
        flag = "--normalize" if case.dl4j.normalizer else "the same --normalizer"
        options = [f"a normalizer (then give raw data, and pass {flag} with --dl4j)"]
    if any(x.ndim == 4 and 3 in (x.shape[1], x.shape[3]) for x in case.data):
        options.append("--swap-red-blue")
    yield (
        "verify without --exported to see whether the conversion itself is right. If it is, the "
        f"export has other weights, or was made with {', or with '.join(options)}, or with "
        "another --dl4j-version"
    )
