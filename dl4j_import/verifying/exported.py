"""Runs an export as it is shipped, on DL4J's arrays, and compares it with a recording."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import ShapeError, located
from dl4j_converters.network.graph import Network
from dl4j_converters.network.naming import signature_names
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.tensors import order_for
from dl4j_converters.network.types import Shape, TensorType, common_shape, format_shape
from dl4j_import.checking.given_arrays import Array
from dl4j_import.checking.results import Comparison, Verification, compare
from dl4j_import.targets.quantization.result import are_probabilities
from dl4j_import.targets.shipped import Shipped, opener
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.notes import about_sameness

_STATE = re.compile(r".*_state_[hc](_\d+)?")
_MASK = re.compile(r".*_mask(_\d+)?")


@dataclass(frozen=True)
class Export:
    """An opened export. `data` and `masks` name its inputs, by the position of DL4J's."""

    path: Path
    shipped: Shipped
    data: Sequence[str]
    masks: Mapping[int, str]
    states: Sequence[str]


def open_export(path: Path, network: Network) -> Export:
    with located(str(path)):
        function = opener(path)
        progress.report(f"Opening {path.name}")
        from dl4j_import.checking.read_back import refusing

        with refusing("it does not open"):
            shipped = function(path)
        served = signature_names([*network.inputs, *(f"{name}_mask" for name in network.inputs)])
        data, mask_names = served[: len(network.inputs)], served[len(network.inputs) :]
        masks = {index: name for index, name in enumerate(mask_names) if name in shipped.inputs}
        states = [name for name in shipped.inputs if name not in data and _STATE.fullmatch(name)]
        rest = [name for name in shipped.inputs if name not in (*masks.values(), *states)]
        if sorted(rest) != sorted(data):
            by_position = (shipped.is_ordered or len(data) == 1) and not set(rest) & set(data)
            if len(rest) != len(data) or not by_position or any(map(_MASK.fullmatch, rest)):
                raise ShapeError(
                    f"its inputs are {list(shipped.inputs)}, but the model's are {data}; check "
                    "that it was exported from this model"
                )
            data = rest
        return Export(path, shipped, data, masks, states)


def fixed_shapes(export: Export, network: Network) -> list[Shape] | None:
    """Input shapes in DL4J's order, with the sizes that the export has fixed."""
    types = infer_types(network)
    declared = [export.shipped.inputs[name][0][1:] for name in export.data]
    if types.errors:
        return declared
    kinds = [types.known[name] for name in network.inputs]
    fitting = []
    for is_last in (False, True):
        shapes = [
            common_shape(kind.shape, tuple(shape[i] for i in np.argsort(order_for(kind, is_last))))
            for kind, shape in zip(kinds, declared, strict=True)
            if len(shape) == len(kind.shape)
        ]
        if len(shapes) == len(kinds) and None not in shapes:
            fitting.append([shape or () for shape in shapes])
    if fitting:
        # Read in the wrong order, the number of channels would close a size that is open.
        return max(fitting, key=lambda each: sum(shape.count(None) for shape in each))
    # As when a flat input was given the shape of an image.
    return None if infer_types(network, declared).errors else declared


def check_export(
    export: Export, case: Case, expected: Sequence[Array], tolerance: float | None
) -> Verification:
    from dl4j_import.checking.read_back import TOLERANCES, refusing

    progress.report(f"Running {export.path.name}")
    network, types = case.checkpoint.network, case.types
    attempts = []
    with located(str(export.path)):
        for is_last in _layouts(export, case):
            feed = _feed(export, case, is_last)
            with refusing("it fails on these inputs"):
                outputs = _outputs(export, network, export.shipped.run(feed))
            dtypes = [
                y.dtype.name for y in (*outputs, *expected, np.asarray(case.checkpoint.parameters))
            ]
            limit = max(TOLERANCES.get(d, 0) for d in dtypes) if tolerance is None else tolerance
            rows = tuple(
                compare(name, _as_source(ours, types[name], is_last), theirs, limit)
                for name, ours, theirs in zip(network.outputs, outputs, expected, strict=True)
            )
            attempts.append((max(row.error for row in rows), is_last, limit, rows, outputs[0]))
    # Equal sizes leave the layout open, so the better one counts.
    error, is_last, limit, rows, scores = min(attempts, key=lambda attempt: attempt[:2])
    answers = _about_answers(scores, expected[0]) if error > TOLERANCES["float32"] else ()
    notes = _notes(export, case, is_last, rows, tolerance)
    return Verification("", limit, rows, (), (*about_sameness(expected), *answers, *notes))


def _axes(kind: TensorType, is_last: bool) -> list[int]:
    return [0, *(axis + 1 for axis in order_for(kind, is_last))]


def _as_source(array: Array, kind: TensorType, is_last: bool) -> Array:
    axes = _axes(kind, is_last)
    return array.transpose(np.argsort(axes)) if array.ndim == len(axes) else array


def _layouts(export: Export, case: Case) -> list[bool]:
    """For each axis order that the export's inputs allow, whether it is channels-last."""
    network, types = case.checkpoint.network, case.types
    ports = export.shipped.inputs
    declared = [ports[name][0] for name in export.data]
    edges = [types[name] for name in (*network.inputs, *network.outputs)]
    differ = any(order_for(kind, True) != order_for(kind, False) for kind in edges)
    layouts = [
        is_last
        for is_last in ((False, True) if differ else (False,))
        if all(
            common_shape(x.transpose(_axes(kind, is_last)).shape, shape) is not None
            for x, kind, shape in zip(case.data, edges, declared, strict=False)
        )
    ]
    if not layouts:
        raise ShapeError(
            f"it takes {', '.join(format_shape(shape[1:]) for shape in declared)}, which "
            f"inputs of shape {', '.join(str(list(x.shape)) for x in case.data)} fit in neither "
            "DL4J's axis order nor channels-last. It was made from another model, or with another "
            "--input-shape"
        )

    def fits_masks(is_last: bool) -> bool:
        masks = _masks(export, case, is_last).items()
        return all(common_shape(mask.shape, ports[name][0]) is not None for name, mask in masks)

    return list(filter(fits_masks, layouts)) or layouts


def _masks(export: Export, case: Case, is_last: bool) -> dict[str, Array]:
    """By the export's names. An image's mask has the image's axis order."""
    kinds = [case.types[name] for name in case.checkpoint.network.inputs]
    return {
        export.masks[index]: mask.transpose(_axes(kinds[index], is_last))
        if mask.ndim == case.data[index].ndim == 4
        else mask
        for index, mask in case.masks.items()
        if index in export.masks
    }


def _feed(export: Export, case: Case, is_last: bool) -> dict[str, Array]:
    network, ports, types = case.checkpoint.network, export.shipped.inputs, case.types
    if lacking := [network.inputs[index] for index in case.masks if index not in export.masks]:
        raise ShapeError(
            f"it takes no mask for {lacking[0]!r}; convert with --masks, or verify without masks"
        )
    if unmasked := [network.inputs[index] for index in export.masks if index not in case.masks]:
        raise ShapeError(
            f"it was exported with a mask for {unmasked[0]!r}; give that with --mask (masks=), "
            "as ones if DL4J had none"
        )
    rows = zip(export.data, network.inputs, case.data, strict=True)
    feed = {port: x.transpose(_axes(types[name], is_last)) for port, name, x in rows}
    feed |= _masks(export, case, is_last)
    for name in export.states:
        feed[name] = np.zeros([len(case.data[0]), *(size or 1 for size in ports[name][0][1:])])
    return {name: np.ascontiguousarray(x, ports[name][1]) for name, x in feed.items()}


def _outputs(export: Export, network: Network, results: Mapping[str, Array]) -> list[Array]:
    names = [f"{n}_{i}" if n in network.outputs[:i] else n for i, n in enumerate(network.outputs)]
    if set(names) <= set(results):
        return [results[name] for name in names]
    is_placed = export.shipped.is_ordered or len(results) == 1
    if not is_placed or len(results) != len(names) + len(export.states):
        raise ShapeError(
            f"its outputs are {list(results)}, but the model's are {names}; check that it was "
            "exported from this model"
        )
    return list(results.values())[: len(names)]


def _about_answers(ours: Array, theirs: Array) -> Iterator[str]:
    """A classifier's largest error says little about whether a quantized file will do."""
    is_table = ours.shape == theirs.shape and theirs.ndim == 2 and theirs.shape[1] > 1
    if is_table and are_probabilities(theirs, 1):
        changed = np.count_nonzero(ours.argmax(1) != theirs.argmax(1))
        yield f"{changed} of {len(theirs)} top answers changed"


def _notes(
    export: Export, case: Case, is_last: bool, rows: Sequence[Comparison], tolerance: float | None
) -> Iterator[str]:
    if is_last:
        yield "the export is channels-last, so its arrays were transposed from and to DL4J's order"
    if export.states:
        yield "the export's states started at zero; the states that it returns were not compared"
    if not all(row.ok for row in rows):
        if export.path.suffix.lower() in (".onnx", ".tflite"):
            yield (
                "if the export is quantized, give the error that you accept with --tolerance"
                if tolerance is None
                else "if the export is quantized, this error is above the one that `convert` "
                "printed, since it is the largest difference and that one is an average"
            )
        yield (
            "verify without --exported to see whether the conversion itself is right. If it is, "
            f"the export has other weights, or was made with {', or with '.join(_options(case))}"
        )


def _options(case: Case) -> Iterator[str]:
    """An export does not record the options that change its numbers."""
    if case.options.normalize:
        yield "no normalizer or another one"
    else:
        flag = "--normalize" if case.dl4j.normalizer else "the same --normalizer"
        yield f"a normalizer (then give raw data, and pass {flag} with --dl4j)"
    if any(x.ndim == 4 and 3 in (x.shape[1], x.shape[3]) for x in case.data):
        yield "--swap-red-blue"
    yield "another --dl4j-version"
