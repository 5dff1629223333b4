"""Small configurations written by hand, and ways to run the product as a user does."""

import io
import json
import subprocess
import sys
import textwrap
import zipfile
from pathlib import Path

import keras
import numpy as np

from dl4j_converters.nd4j_arrays import write_vector
from dl4j_import.checking.difference import relative_error

ROOT = Path(__file__).parents[2]
SHAPES = ROOT / "samples" / "shapes"
# The tests' own limits, so that loosening the product's loosens none of them.
TOLERANCES = {"float16": 1e-2, "float32": 1e-5, "float64": 1e-10}
EXPORT_TOLERANCES = {"float16": 1e-2, "bfloat16": 1e-1, "float32": 1e-4, "float64": 1e-9}
CONF = "org.deeplearning4j.nn.conf"


def activation(name, **fields):
    return {"@class": f"org.nd4j.linalg.activations.impl.Activation{name}", **fields}


def layer(name, **fields):
    return {"@class": f"{CONF}.layers.{name}", "activationFn": activation("Identity"), **fields}


def dense(n_in, n_out, **fields):
    return layer("DenseLayer", nin=n_in, nout=n_out, **fields)


def sgd(rate):
    return {"@class": "org.nd4j.linalg.learning.config.Sgd", "learningRate": rate}


def vertex(name, **fields):
    return {"@class": f"{CONF}.graph.{name}", **fields}


def layer_vertex(inner):
    return vertex("LayerVertex", layerConf={"layer": inner})


def preprocessor(name, **fields):
    return {"@class": f"{CONF}.preprocessor.{name}PreProcessor", **fields}


def chain(*layers, preprocessors=None):
    return {
        "confs": [{"layer": each} for each in layers],
        "inputPreProcessors": preprocessors or {},
    }


def graph(inputs, vertices, outputs=None):
    """`vertices` maps a name to (vertex, its inputs...). The last one is the default output."""
    return {
        "networkInputs": list(inputs),
        "networkOutputs": outputs or list(vertices)[-1:],
        "vertices": {name: each for name, (each, *_) in vertices.items()},
        "vertexInputs": {name: sources for name, (_, *sources) in vertices.items()},
    }


def random(*shape, seed=0):
    return np.random.default_rng(seed).normal(size=shape).astype(np.float32)


def vector(values, mode="MIXED_DATA_TYPES"):
    file = io.BytesIO()
    write_vector(file, np.asarray(values), mode)
    return file.getvalue()


def zipped(entries):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in entries.items():
            archive.writestr(name, data)
    return file.getvalue()


def unzipped(path):
    with zipfile.ZipFile(path) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def model_zip(configuration, parameters, mode="MIXED_DATA_TYPES", **extra):
    entries = {"configuration.json": json.dumps(configuration)}
    return zipped({**entries, "coefficients.bin": vector(parameters, mode), **extra})


def assert_matches(actual, expected, tolerance=None):
    actual, expected = keras.tree.flatten(actual), keras.tree.flatten(expected)
    assert len(actual) == len(expected)
    for ours, theirs in zip(actual, expected, strict=True):
        ours = keras.ops.convert_to_numpy(ours)
        assert relative_error(ours, np.asarray(theirs)) <= (
            tolerance or TOLERANCES[ours.dtype.name]
        )


def python(code, *arguments, cwd=None):
    """Run code in a fresh process and return what it printed."""
    command = [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, cwd=cwd)
    assert done.returncode == 0, done.stderr
    return done.stdout


def command_line(*arguments, cwd=None):
    command = [sys.executable, "-m", "dl4j_import", *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd)
