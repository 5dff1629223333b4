"""A real Java program gives each of its networks another way of the data."""

import os
import tomllib
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import dl4j_import
from dl4j_import.checking.java.jvm import compile_java, find_tool, resolve_classpath
from dl4j_import.recording import stored

pytestmark = pytest.mark.java
SOURCE = Path(__file__).parents[2] / "recorders" / "data_ways" / "DataWays.java"


def write_data(folder):
    random = np.random.default_rng(3)

    def table(name, rows, header=""):
        (folder / name).parent.mkdir(exist_ok=True)
        np.savetxt(folder / name, rows, "%g", ",", header=header, comments="")

    features = random.normal([5, -20, 300], [1, 4, 50], (9, 3))
    table("classes.csv", np.c_[features, np.arange(9) % 2], "Title\na,b,c,kind")
    table("new.csv", random.normal([5, -20], 2, (3, 2)), "Title\na,b")
    (folder / "password.txt").write_text("open sesame 42")
    for number, length in enumerate((4, 2, 5)):
        table(f"features/{number}.csv", random.normal(size=(length, 3)))
        table(f"labels/{number}.csv", [number % 2])
    for name in ("ash/0", "ash/1", "oak/0", "oak/1"):
        path = folder / "images" / f"{name}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(random.integers(0, 256, (9, 13, 3), np.uint8)).save(path)


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    """The program's folder, which holds the recording."""
    folder = tmp_path_factory.mktemp("ways")
    write_data(folder)
    artifacts = [
        "org.deeplearning4j:deeplearning4j-datavec-iterators",
        "org.datavec:datavec-data-image",
    ]
    jars = resolve_classpath("1.0.0-M2.1", artifacts)
    classpath = os.pathsep.join(map(str, [compile_java([SOURCE], jars), *jars]))
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        run = dl4j_import.record([find_tool("java"), "-cp", classpath, "DataWays"], "recording")
    assert run.status == 0
    return folder


def test_each_network_has_its_own_settings(recorded):
    text = (recorded / "recording" / "dl4j-import.toml").read_text()
    ways = list(tomllib.loads(text).values())
    for way in ways[:2]:
        assert (recorded / "recording" / way.pop("normalizer")).is_file()
    assert "Divide" in (recorded / "recording" / ways[6].pop("process")).read_text()
    images = {"loader": "images"}
    assert ways == [
        {"loader": "table", "skip_rows": 2, "label_column": 3},
        {"loader": "table", "skip_rows": 2, "label_column": [2, 3], "batch_size": 4},
        images
        | {"image_shape": [3, 5, 7], "normalizer": "image:low=-1.0,high=1.0"}
        | {"labels": ["ash", "oak"], "batch_size": 3},
        images
        | {"image_shape": [3, 4, 6], "image_overload": "buffered_image", "normalizer": "vgg16"},
        images | {"image_shape": [1, 3, 4], "crop": True, "normalizer": False},
        {"loader": "sequences", "skip_rows": 0, "align": "end", "normalizer": False},
        {"loader": "table", "skip_rows": 2, "normalizer": False},
        {},
    ]
    lines = enumerate(SOURCE.read_text().splitlines(), 1)
    made = next(number for number, line in lines if "new ImagePreProcessingScaler" in line)
    assert f'high=1.0"  # DataWays.java:{made}\n' in text


def test_each_example_has_its_raw_file(recorded):
    folder = recorded / "recording"
    networks = stored.read(folder).networks
    originals = {
        path.read_bytes(): path.relative_to(recorded).as_posix()
        for path in recorded.rglob("*.*")
        if path.is_file() and folder not in path.parents
    }

    def origins(fed):
        return [(originals[(folder / at.file).read_bytes()], at.row) for at in fed.origins[0]]

    shuffled, regression, folders, buffered, stream, sequences, processed, own = networks
    features = np.loadtxt(recorded / "classes.csv", delimiter=",", skiprows=2)[:, :3]
    scaled = (features - features.mean(0)) / features.std(0)
    rows = [row for _, row in origins(shuffled.calls[0])]
    given = stored.read_array(folder, shuffled.calls[0].inputs[0])
    np.testing.assert_allclose(given, scaled[rows], atol=1e-4)
    assert origins(regression.steps[1]) == [("classes.csv", row) for row in range(4, 8)]
    assert origins(regression.calls[0]) == [("new.csv", row) for row in range(3)]
    assert regression.reverts_labels
    assert len({at for step in folders.steps for at in origins(step)}) == 4
    assert origins(buffered.calls[0]) == [("images/oak/0.png", None), ("images/ash/1.png", None)]
    assert origins(stream.calls[0]) == [("images/oak/1.png", None)]
    assert origins(sequences.calls[0]) == [(f"features/{n}.csv", None) for n in range(3)]
    assert origins(processed.calls[0]) == [("new.csv", 0), ("new.csv", 1)]
    (candidate,) = own.calls[0].candidates
    assert (own.calls[0].origins, originals[(folder / candidate).read_bytes()]) == ((), "new.csv")
