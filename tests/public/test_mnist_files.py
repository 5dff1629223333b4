"""MNIST's idx files: the fetcher's arrays, scaled exactly once."""

import gzip
import json
import struct
import zipfile

import numpy as np
import pytest

from dl4j_import import FileFormatError, Images, Normalizer, Pipeline
from recorded import TESTS

SHAPES = TESTS.parent / "samples" / "shapes"
PIXELS = np.rint(255 * np.load(SHAPES / "images.npy")).astype(np.uint8)
SCORES = np.load(SHAPES / "dl4j_output.npy")
CLASSES = np.arange(len(PIXELS), dtype=np.uint8) % 3
IMAGES = struct.pack(">4I", 2051, len(PIXELS), 16, 16) + PIXELS.tobytes()
LABELS = struct.pack(">2I", 2049, len(CLASSES)) + CLASSES.tobytes()


@pytest.fixture
def images(tmp_path):
    (tmp_path / "t10k-labels-idx1-ubyte").write_bytes(LABELS)
    (file := tmp_path / "t10k-images-idx3-ubyte.gz").write_bytes(gzip.compress(IMAGES))
    return file


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_arrays_are_the_fetchers(pack):
    with zipfile.ZipFile(TESTS / "data" / "boxes_and_digits.zip") as archive:
        (rows,) = Images(layout="flat").arrays(pack(archive.read("images")))
        np.testing.assert_array_equal(rows, json.loads(archive.read("answers.json"))["features"])


@pytest.mark.parametrize(
    "normalize",
    [
        False,
        Normalizer.image_scaler(),
        # Both leave the sample's values from 0 to 1, whether fitted on pixels or on the iterator.
        Normalizer.min_max(np.float32([0, 255]).repeat(256).reshape(2, *PIXELS.shape[1:])),
        Normalizer.min_max(np.float32([0, 1]).repeat(256).reshape(2, *PIXELS.shape[1:])),
    ],
)
def test_pixels_are_scaled_once(images, normalize):
    results = Pipeline(SHAPES / "model.zip", normalize=normalize).predict(images)
    assert results[1].input == f"{images}:2"
    np.testing.assert_allclose([each.scores for each in results], SCORES, atol=5e-3)


@pytest.mark.parametrize("largest", [1, 255])
def test_a_standardizer_gets_the_range_that_it_was_fitted_on(images, largest):
    features = np.float32(PIXELS / 255 * largest)
    pipeline = Pipeline(SHAPES / "model.zip", normalize=Normalizer.standardize(features))
    np.testing.assert_allclose(pipeline.loader.arrays(images)[0], features, rtol=1e-6)


def test_training_finds_the_labels(images):
    pipeline = Pipeline(SHAPES / "model.zip", normalize=False, labels=["2", "0", "x", "y"])
    labels = images.with_name("t10k-labels-idx1-ubyte")
    for data in (images, images.parent, (images, labels)):
        features, targets = next(iter(pipeline.batches(data, batch_size=4, shuffle=False)))
        np.testing.assert_allclose(features.ravel(), PIXELS[:4].ravel() / 255, rtol=1e-6)
        assert targets.argmax(axis=1).tolist() == [0, 1, 2, 0]
    labels.write_bytes(struct.pack(">2I", 2049, 1) + b"\0")
    with pytest.raises(FileFormatError, match="it has 1 labels, but"):
        pipeline.batches(images)
    labels.unlink()
    with pytest.raises(FileFormatError, match="not beside it"):
        pipeline.batches(images)


@pytest.mark.parametrize(
    ("name", "contents", "cause"),
    [
        ("cut", IMAGES[:-1], "damaged"),
        ("labels", LABELS, "holds labels"),
        ("header", IMAGES[:9], "holds something else"),
        ("emnist-digits-test-images-idx3-ubyte", IMAGES, "swaps the rows and columns"),
    ],
    ids=["cut", "labels", "header", "emnist"],
)
def test_other_files_are_refused(tmp_path, name, contents, cause):
    (tmp_path / name).write_bytes(contents)
    with pytest.raises(FileFormatError, match=cause):
        Images().arrays(tmp_path / name)
