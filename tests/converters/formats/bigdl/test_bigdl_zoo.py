"""BigDL's own networks against the real BigDL, whose Python is named by BIGDL_PYTHON."""

import os
import subprocess
from pathlib import Path

import numpy as np
import pytest

import dl4j_import

PYTHON = os.environ.get("BIGDL_PYTHON")
NAMES = (
    *("lenet", "lenet_graph", "vgg_cifar", "vgg16"),
    *("inception_v1", "inception_v1_graph", "resnet50", "resnet50_graph"),
)
pytestmark = [
    pytest.mark.bigdl,
    pytest.mark.memory,
    pytest.mark.skipif(not PYTHON, reason="BIGDL_PYTHON is not set"),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("zoo")
    environment = {key: value for key, value in os.environ.items() if key != "PYTHONPATH"}
    script = Path(__file__).parents[3] / "recorders" / "bigdl" / "record_zoo.py"
    subprocess.run([PYTHON, script, path, *NAMES], check=True, cwd=path, env=environment)
    yield path
    for file in path.iterdir():
        if file.is_file():
            file.unlink()


@pytest.mark.parametrize("name", NAMES)
def test_bundled_network_matches(folder, name):
    x, expected = (np.load(folder / f"{name}.npz")[key] for key in ("input", "output"))
    weights = folder / f"{name}.bin"
    model = dl4j_import.load(
        folder / f"{name}.bigdl",
        weights=weights if weights.exists() else None,
        input_shapes=x.shape[1:],
    )
    error, spread = np.abs(model.predict_on_batch(x) - expected).max(), np.ptp(expected, 0).max()
    print(f"{name}: error {error:.1e}, scale {np.abs(expected).max():.3g}, spread {spread:.2g}")
    assert error <= 1e-4
    assert spread > 1e-2, "the input must show in the output"
    assert sum(type(layer).__name__ == "Permute" for layer in model.layers) <= 1
