"""Runs a model in the real DL4J."""

from __future__ import annotations

import json
import os
import re
import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from dl4j_converters import progress
from dl4j_converters.errors import JavaError
from dl4j_converters.files.arrays import write_vector
from dl4j_converters.files.checkpoint import Checkpoint
from dl4j_converters.files.legacy.releases import RELEASES, array_mode
from dl4j_converters.files.legacy.rewiring import layer_of
from dl4j_converters.network.graph import Network
from dl4j_converters.nodes.dense import DropoutLayer, PReLULayer
from dl4j_import.verify import jvm
from dl4j_import.verify.inputs import Array

Classpath = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Recording:
    outputs: list[Array]
    activations: dict[str, Array]
    activation_error: str | None


def expand_classpath(classpath: Classpath) -> list[Path]:
    """As Java reads it; besides, a folder stands for the jars in it too."""
    parts = [classpath] if isinstance(classpath, str | os.PathLike) else classpath
    jars = []
    for entry in (
        Path(each) for part in parts for each in os.fspath(part).split(os.pathsep) if each
    ):
        place = entry.parent if entry.name == "*" else entry
        if not place.exists():
            raise JavaError(f"the class path names {entry}, which does not exist")
        jars += [place, *sorted(place.glob("*.jar"))] if place.is_dir() else [place]
    return jars


def release_on(classpath: Sequence[Path]) -> str | None:
    matches = (re.fullmatch(r"deeplearning4j-nn-(.+)\.jar", jar.name) for jar in classpath)
    return next((match[1] for match in matches if match and match[1] in RELEASES), None)


def record(
    checkpoint: Checkpoint,
    inputs: Sequence[Array],
    masks: Mapping[int, Array],
    classpath: Sequence[Path],
) -> Recording:
    progress.report("Running DL4J")
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder)
        _write_model(checkpoint, job / "model.zip")
        for stem, arrays in (("input", dict(enumerate(inputs))), ("mask", masks)):
            for index, array in arrays.items():
                np.save(job / f"{stem}_{index}.npy", np.ascontiguousarray(array, np.float64))
        jvm.record([job], classpath)
        manifest = json.loads((job / "manifest.json").read_text(encoding="utf-8"))
        if "error" in manifest:
            raise JavaError(
                f"DL4J itself cannot run this model: {manifest['error'][:600]}\nTry the release "
                "that wrote it (`inspect` names the candidates), or --classpath with your own jars."
            )
        network = checkpoint.network
        names = [
            network.order[int(n)] if network._sequential else n for n in manifest["activations"]
        ]
        return Recording(
            [np.load(job / f"output_{index}.npy") for index in range(len(network.outputs))],
            {name: np.load(job / f"activation_{index}.npy") for index, name in enumerate(names)},
            manifest.get("activation_error"),
        )


def overwritten(network: Network) -> set[str]:
    """A PReLU works in place, so feedForward reports its result for the vertex before it too."""
    spoilt: set[str] = set()
    for name in reversed(network.order):
        layer = layer_of(network, name)
        if isinstance(layer, PReLULayer) or (name in spoilt and isinstance(layer, DropoutLayer)):
            spoilt.update(network._vertex_inputs[name])
    return spoilt


def _write_model(checkpoint: Checkpoint, path: Path) -> None:
    """Only the configuration and the parameters, so that Java deserializes no object."""
    if checkpoint._tree is None or checkpoint.parameters is None:
        raise JavaError("DL4J needs a saved model; a Network has no configuration text")
    mode = checkpoint._array_mode
    if mode is None:
        mode = array_mode(checkpoint._release or 0)
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("configuration.json", json.dumps(checkpoint._tree))
        with archive.open(
            "coefficients.bin", "w", force_zip64=checkpoint.parameters.nbytes > 2**30
        ) as file:
            if checkpoint.parameters.size:
                write_vector(file, checkpoint.parameters, mode)
        if not checkpoint.parameters.size:
            archive.writestr("noParams.marker", b"")
