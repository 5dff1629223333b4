"""A pipeline's pixels and classes follow its model, and no order of classes is assumed."""

import shutil

import numpy as np
import pytest

import dl4j_import
from dl4j_import import ChoiceError, Images, Pipeline, Sentences
from helpers import ROOT, chain, dense, model_zip, random
from image_recordings import FILES, recordings

SHAPES, TEXT = ROOT / "samples" / "shapes", ROOT / "samples" / "text"
WEIGHTS = random(105 * 2 + 2).astype("float32")


def linear(**options):
    source = model_zip(chain(dense(105, 2)), WEIGHTS)
    return Pipeline(source, loader=Images(5, 7, 3), normalize=False, compile=False, **options)


@pytest.mark.parametrize(
    ("release", "labels"),
    [("0.9.1", ("St. Bernard", "St Johns")), ("1.0.0-beta7", ("St Johns", "St. Bernard"))],
)
def test_pixels_and_folders_follow_the_models_release(release, labels, tmp_path):
    for name in labels:
        (tmp_path / name).mkdir()
        (tmp_path / name / "photo.jfif").write_bytes(FILES["exif6.jpg"])
    pipeline = linear(dl4j_version=release, labels=tmp_path)
    assert pipeline.labels == labels
    expected = dict(recordings("exif6.jpg", release))[Images(5, 7, 3, dl4j_version=release)]
    ((pixels, targets),) = pipeline.batches(tmp_path, shuffle=False)
    np.testing.assert_array_equal(pixels, expected.reshape(1, -1).repeat(2, axis=0))
    assert [labels[index] for index in targets.argmax(axis=1)] == sorted(labels)


def test_a_trained_models_classes_are_not_put_in_an_assumed_order():
    options = {"normalize": dl4j_import.Normalizer.image_scaler(), "compile": False}
    with pytest.raises(ChoiceError, match=r'labels=\["circle", "cross", "square", "triangle"\]'):
        Pipeline(SHAPES / "model.zip", **options).dataset(SHAPES / "pictures")
    pipeline = Pipeline(SHAPES / "model.zip", labels=SHAPES / "classes.txt", **options)
    ((pixels, targets),) = pipeline.batches(SHAPES / "pictures")
    assert (pipeline.model.predict_on_batch(pixels).argmax(1) == targets.argmax(1)).all()


def test_an_untrained_model_takes_its_classes_sorted(tmp_path):
    for name in ("square", "cross"):
        shutil.copytree(SHAPES / "pictures" / name, tmp_path / name)
    builder = dl4j_import.GraphBuilder(seed=1).add_inputs("image")
    builder.append_layer("out", dl4j_import.node("OutputLayer", n_in=35, n_out=2))
    with pytest.warns(dl4j_import.ModelWarning, match="no parameters"):
        pipeline = Pipeline(builder.set_outputs("out").build(), loader=Images(5, 7), compile=False)
    ((_, targets),) = pipeline.batches(tmp_path, shuffle=False)
    crosses = len(list((tmp_path / "cross").iterdir()))
    assert targets[:, 0].tolist() == [1] * crosses + [0] * (len(targets) - crosses)


def test_whole_numbers_are_indices_and_a_repeated_label_is_none():
    image = FILES["l.png"]
    ((_, targets),) = linear().batches([(image, 1), (image, np.int64(1))])
    assert targets.tolist() == [[0, 1]] * 2
    with pytest.raises(dl4j_import.ShapeError, match="several of the model's labels"):
        linear(labels=["crane", "crane"]).batches([(image, "crane")])


def test_padding_is_not_trained_on_without_its_mask():
    loader = Sentences(TEXT / "vectors.txt", max_length=8, preprocessor="common")
    pipeline = Pipeline(TEXT / "model.zip", loader=loader, masks=False, compile=False)
    pairs = [("the film was good", 0), ("very dull", 1)]
    with pytest.raises(dl4j_import.UnsupportedError, match="batch_size=1"):
        pipeline.batches(pairs)
    assert len(list(pipeline.batches(pairs, batch_size=1))) == 2
