"""A function of the user's as the loader."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from dl4j_converters.errors import FileFormatError, ShapeError
from dl4j_converters.loaders.base import padded
from dl4j_converters.loaders.folders import Content, files_of_kind

# Takes one input, and gives a batch of its examples or a list of that and its mask.
Function = Callable[[Any], Any]


def files_for_function(files: Iterable[Path]) -> list[Path]:
    """All but backups and what is no regular file, since only the function knows what it reads."""
    irregular = Content(obstacle="not a regular file")
    contents = {file: Content(("text",)) if file.is_file() else irregular for file in files}
    if not contents:
        raise FileFormatError("the folder holds no file")
    return files_of_kind(contents, "text")


def examples_from(function: Function, source: Any, step_axis: int | None) -> list[list[np.ndarray]]:
    """The arrays of each example as a batch of one. A sequence loses the padding at its end."""
    is_file = isinstance(source, str) and os.path.exists(source)  # noqa: PTH110 (it may be a long text)
    try:
        arrays = _checked(function(Path(source) if is_file else source))
    except OSError as error:
        raise FileFormatError(f"the loader cannot read it: {error}") from error
    found = [[array[index : index + 1] for array in arrays] for index in range(len(arrays[0]))]
    if len(arrays) == 2 and arrays[0].ndim == 2 and step_axis is None:
        raise ShapeError("the loader gave two arrays, but rows have no mask; return one array")
    if step_axis is None or len(arrays) == 1:
        return found
    if arrays[1].shape != (len(found), arrays[0].shape[step_axis]) or not arrays[1].any(1).all():
        raise ShapeError(
            "a mask must be [examples, steps] and keep a step of each example, but the loader "
            f"gave one of {arrays[1].shape} for features of {arrays[0].shape}"
        )
    steps = (np.arange(np.flatnonzero(mask)[-1] + 1) for _, mask in found)
    return [
        [features.take(kept, step_axis), mask[:, kept]]
        for (features, mask), kept in zip(found, steps, strict=True)
    ]


def _checked(result: Any) -> list[np.ndarray]:
    """A list of one or two batches is what `arrays` gives. Any other is a list of examples."""
    is_list = isinstance(result, list | tuple) and len(result) in (1, 2)
    are_batches = is_list and all(getattr(each, "ndim", 0) > 1 for each in result)
    if are_batches and len(result[0]) != len(result[-1]):
        raise ShapeError("the loader gave features and a mask for different numbers of examples")
    expected = "the loader must return an array of numbers whose first axis counts the examples"
    try:
        # A copy, since the function may fill the same buffer for its next input.
        arrays = [np.array(each) for each in (result if are_batches else [result])]
    except ValueError as error:
        raise ShapeError(f"{expected}: {error}") from None
    for array in arrays:
        if array.dtype.kind not in "biuf":
            raise ShapeError(f"{expected}, but gave a {type(result).__name__} of {array.dtype}")
        if array.ndim < 2 or not len(array):
            raise ShapeError(f"{expected}, but gave the shape {array.shape}")
    return arrays


def labels_for_each(label: Any, count: int, outputs: int) -> list[Any]:
    """For each of an input's `count` examples, a class or an array of `outputs` targets."""
    values = np.asarray(label)
    are_targets = values.dtype.kind == "f" or (values.dtype.kind in "biu" and outputs == 1)
    if are_targets and values.shape == (count,) == (outputs,) and count > 1:
        raise ShapeError(
            f"its {count} labels can be each example's class or one row of targets. Give classes "
            "as integers, or a row of targets for each example"
        )
    if values.ndim == 2 or (are_targets and (values.ndim or outputs == 1)):
        if values.size in (outputs, count * outputs) and values.shape[1:] in ((), (outputs,)):
            rows = values.astype(np.float64).reshape(-1, outputs)
            return list(np.broadcast_to(rows, (count, outputs)))
    elif values.shape in ((), (count,)):
        return list(np.broadcast_to(values, count).tolist())
    raise ShapeError(
        f"its label has the shape {values.shape}, but it has {count} examples and the model gives "
        f"{outputs} numbers. Give classes as names or integers, and targets as floats"
    )


def joined(examples: Sequence[list[np.ndarray]], step_axis: int | None) -> list[np.ndarray]:
    """One batch, in which shorter sequences are padded at the end."""
    if step_axis is None:
        if len(shapes := {arrays[0].shape[1:] for arrays in examples}) > 1:
            raise ShapeError(
                f"the loader gave examples of several shapes, {sorted(shapes)}; pass batch_size=1"
            )
        return [np.concatenate(each) for each in zip(*examples, strict=True)]
    steps = [np.moveaxis(arrays[0], step_axis, 1)[0].astype(np.float64) for arrays in examples]
    features, mask = padded(steps)
    for row, arrays in zip(mask, examples, strict=True):
        if len(arrays) > 1:
            row[: arrays[1].shape[1]] = arrays[1][0]
    return [np.moveaxis(features, 1, step_axis), mask]
