"""Networks that the real DL4J builds on demand. DL4J_IMPORT_GENERATED keeps them between runs."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

import dl4j_import
from recorded import LATEST, TESTS, Recorded

pytestmark = [pytest.mark.slow, pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")]
# DL4J cannot build the sixteenth, NASNet.
ZOO = """AlexNet Darknet19 FaceNetNN4Small2 InceptionResNetV1 LeNet ResNet50 SimpleCNN SqueezeNet
    TextGenerationLSTM TinyYOLO UNet VGG16 VGG19 Xception YOLO2"""


@pytest.fixture(scope="module")
def generate(tmp_path_factory):
    root = Path(os.environ.get("DL4J_IMPORT_GENERATED") or tmp_path_factory.mktemp("generated"))

    def run(program, name, *arguments):
        path = root / program / f"{name}.zip"
        if not path.exists():
            script = TESTS / "dl4j" / "run_programs.py"
            subprocess.run([sys.executable, script, program, path.parent, *arguments], check=True)
        return Recorded(path, LATEST)

    return run


def assert_verified(result):
    rows = result.layers + result.outputs
    print(f"{len(result.layers)} layers, largest error {max(each.error for each in rows):.1e}")
    assert result.ok, [each for each in rows if not each.ok][:3]


@pytest.mark.parametrize("seed", range(500))
def test_random_graph(generate, seed):
    assert_verified(generate("random-graphs", f"random-{seed}", "--count", "500").verify())


@pytest.mark.parametrize("name", ZOO.split())
def test_zoo_model(generate, name):
    recorded = generate("zoo", name, name)
    result = recorded.verify()
    print(f"{name} in float: {result.largest_error:.1e}")
    if not result.ok:
        # In the deepest networks rounding passes the tolerance; `verify` then runs them in double.
        result = dl4j_import.verify(recorded.path, inputs=recorded.inputs, dl4j=LATEST)
    assert_verified(result)
