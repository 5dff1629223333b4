"""Runs generated source as its owners would: in a process that cannot import the converter."""

import json
import subprocess
import sys

import numpy as np

from helpers import ROOT, python

_RUN = """
import json, pathlib, runpy, sys
sys.modules["dl4j_import"] = sys.modules["dl4j_converters"] = None
import keras, numpy as np
failures = {}
for path in sorted(pathlib.Path(FOLDER).glob("*.py")):
    try:
        model = runpy.run_path(str(path))["load_model"]()
        feed = list(np.load(path.with_suffix(".in.npz")).values())
        feed = [keras.ops.convert_to_tensor(x, port.dtype) for x, port in zip(feed, model.inputs)]
        outputs = keras.tree.flatten(model(feed if feed[1:] else feed[0], training=False))
        np.savez(path.with_suffix(".out.npz"), *map(keras.ops.convert_to_numpy, outputs))
    except Exception as error:
        failures[path.stem] = repr(error)
print(json.dumps(failures))
"""


def outputs_elsewhere(folder, feeds):
    """`feeds` has the inputs for each source file in the folder, by its stem."""
    for name, arrays in feeds.items():
        np.savez(folder / f"{name}.in.npz", *arrays)
    printed = python(_RUN.replace("FOLDER", repr(str(folder))))
    assert json.loads(printed.splitlines()[-1]) == {}
    return {name: list(np.load(folder / f"{name}.out.npz").values()) for name in feeds}


def assert_passes_ruff(folder):
    """With ruff's defaults, and with this project's rules and longer lines."""
    for settings in (["--isolated"], ["--config", str(ROOT / "pyproject.toml")]):
        for command in (["check"], ["format", "--diff"]):
            line = [sys.executable, "-m", "ruff", *command, "--no-cache", *settings, str(folder)]
            result = subprocess.run(line, capture_output=True, text=True, cwd=ROOT)
            assert result.returncode == 0, (result.stdout + result.stderr)[:4000]
