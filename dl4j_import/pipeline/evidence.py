"""`Evidence`: the arrays that a network got in Java, and the raw files that they came from."""

from __future__ import annotations

import io
import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

import numpy as np

from dl4j_converters.network.scaling import Scaling

_INDEX, _ARRAYS = "examples.json", "examples.npz"
_MOST_BYTES = 16 << 20


@dataclass(frozen=True, eq=False)
class Example:
    # As the network got it, without the batch axis and without padding.
    features: np.ndarray
    # The names of the raw files, one of which it came from.
    files: tuple[str, ...]
    # Its likely position among its file's examples. It only serves to name a difference.
    row: int | None = None
    # A sequence that the program may have stepped on with after the recording had ended.
    may_be_cut: bool = False


@dataclass(frozen=True, eq=False)
class JavaCall:
    """One call of the network, with a whole batch in each array, in DL4J's order of axes."""

    inputs: list[np.ndarray]
    # One for each input, or none at all.
    masks: list[np.ndarray | None]
    results: list[np.ndarray]
    label_masks: list[np.ndarray | None] = field(default_factory=list)
    # Whether the result is the number of each example's class.
    gives_classes: bool = False


@dataclass(frozen=True, eq=False)
class Evidence:
    examples: tuple[Example, ...]
    files: Mapping[str, Path]
    # That of time in one example.
    step_axis: int | None = None
    # What the model's normalizer does to the loader's arrays before the network gets them.
    scaling: Scaling | None = None


@dataclass(frozen=True, eq=False)
class RecordedData:
    """What a project takes from a recording."""

    evidence: Evidence
    calls: tuple[JavaCall, ...]
    may_use_helpers: bool
    # Whether the program called `rnnTimeStep`.
    is_stepped: bool


def unpadded(features: np.ndarray, mask: np.ndarray | None, step_axis: int | None) -> np.ndarray:
    """One example without the steps that its mask hides, at whichever end they are."""
    if mask is None or mask.all():
        return features
    if mask.ndim == features.ndim > 1:
        axis = int(np.argmax(mask.shape))
    elif step_axis is not None and step_axis < features.ndim:
        axis = step_axis
    else:
        # A sentence that is laid out as an image.
        axis = features.shape.index(mask.size) if mask.size in features.shape else 0
    if mask.size != features.shape[axis]:
        return features
    return features.compress(mask.ravel() != 0, axis)


def stored_files(evidence: Evidence) -> dict[str, bytes]:
    """The files that `read_evidence` reads, with as many of the examples as a project can bear."""
    names: dict[str, str] = {}
    rows: list[dict[str, object]] = []
    files, arrays, size = {}, {}, 0
    for example in evidence.examples:
        new = [name for name in example.files if name not in names]
        cost = example.features.nbytes + sum(evidence.files[name].stat().st_size for name in new)
        if rows and size + cost > _MOST_BYTES:
            continue
        size += cost
        for name in new:
            # A folder of its own, so that it keeps its name, and pytest collects none of them.
            names[name] = f"{len(names)}/{PurePosixPath(name).name}"
            if name.lower().endswith(".py"):
                names[name] += ".txt"
            files[names[name]] = evidence.files[name].read_bytes()
        arrays[f"example_{len(rows)}"] = example.features
        own = [names[name] for name in example.files]
        rows.append({"files": own, "row": example.row, "may_be_cut": example.may_be_cut})
    if scaling := evidence.scaling:
        arrays |= {key: np.array(getattr(scaling, key)) for key in ("center", "spread", "floor")}
    buffer = io.BytesIO()
    np.savez_compressed(buffer, **arrays)  # type: ignore[arg-type]
    index = json.dumps({"step_axis": evidence.step_axis, "examples": rows}, indent=1) + "\n"
    return {**files, _INDEX: index.encode(), _ARRAYS: buffer.getvalue()}


def read_evidence(folder: Path) -> Evidence:
    """Projects keep these files, so every later release must read them."""
    index = json.loads((folder / _INDEX).read_bytes())
    with np.load(folder / _ARRAYS) as arrays:
        examples = tuple(
            Example(arrays[f"example_{number}"], tuple(row["files"]), row["row"], row["may_be_cut"])
            for number, row in enumerate(index["examples"])
        )
        scaling = None
        if "center" in arrays:
            scaling = Scaling(arrays["center"], arrays["spread"], float(arrays["floor"]))
    files = {name: folder / name for example in examples for name in example.files}
    return Evidence(examples, files, index["step_axis"], scaling)
