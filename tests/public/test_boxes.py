"""Boxes and thresholds, against what record_boxes_and_digits.py got from DL4J."""

import csv
import io
import json
import zipfile
from dataclasses import astuple

import numpy as np
import pytest
from PIL import Image

import dl4j_import
from dl4j_import import ChoiceError, Pipeline, ShapeError, best_label, find_boxes
from dl4j_import.cli import main
from recorded import TESTS, Recorded

with zipfile.ZipFile(TESTS / "data" / "boxes_and_digits.zip") as archive:
    ANSWERS = json.loads(archive.read("answers.json"))
    GRID = np.load(io.BytesIO(archive.read("grid.npy")))[0]
LABELS = ["ant", "=bee", "cat"]
SHAPES = TESTS.parent / "samples" / "shapes" / "model.zip"


def assert_boxes(boxes, expected, cell=(1, 1), corner=(0, 0)):
    expected = np.array(expected)
    assert [box[0] for box in boxes] == [LABELS[int(index)] for index in expected[:, 0]]
    numbers = expected[:, 1:] * [1, *cell, *cell] + [0, *corner, *corner]
    np.testing.assert_allclose(np.array([box[1:] for box in boxes], float), numbers, atol=1e-4)


@pytest.mark.parametrize(("threshold", "overlap", "expected"), ANSWERS["boxes"])
@pytest.mark.parametrize("channels_last", [False, True])
def test_boxes_are_those_of_yolo_utils(threshold, overlap, expected, channels_last):
    boxes = find_boxes(
        GRID.transpose(1, 2, 0) if channels_last else GRID,
        anchors=2,
        threshold=threshold,
        overlap=overlap,
        region=(5, 2, 70, 12),
        labels=LABELS,
        channels_last=channels_last,
    )
    assert_boxes(list(map(astuple, boxes)), expected, (10, 3), (5, 2))


def test_a_threshold_chooses_as_evaluation_does():
    for threshold, scores, expected in ANSWERS["chosen"]:
        assert best_label(np.float32(scores), "ab", threshold) == "ab"[expected]


def first_branch(source, target):
    """The recorded graph has a second input and output, which a pipeline cannot feed."""
    with zipfile.ZipFile(source) as file:
        graph = json.loads(file.read("configuration.json"))
    kept = graph["networkOutputs"][0]
    graph |= {key: graph[key][:1] for key in ("networkInputs", "networkOutputs")}
    graph |= {key: {kept: graph[key][kept]} for key in ("vertices", "vertexInputs")}
    target.write_text(json.dumps({k: v for k, v in graph.items() if "topological" not in k}))
    return target


@pytest.mark.parametrize("name", ["yolo", "yolo_nhwc"])
def test_a_pipeline_asks_for_thresholds_only_where_boxes_are_wanted(name, tmp_path):
    recorded = Recorded.named(name)
    model = first_branch(recorded.path, tmp_path / "model.json")
    features, scores = recorded.inputs[0], recorded.outputs[0]
    options = {"loader": lambda _: features[:1], "normalize": False, "dl4j_version": "1.0.0-M2.1"}
    options["input_shapes"] = features.shape[1:]
    (result,) = Pipeline(model, **options).predict([0])
    np.testing.assert_allclose(result.scores, scores[0], rtol=1e-5)
    assert "boxes" not in result.to_dict()
    with pytest.raises(ChoiceError, match=r"threshold=NUMBER"):
        _ = result.boxes
    with pytest.raises(ChoiceError, match=r"overlap=0"):
        Pipeline(model, threshold=0.5, **options)
    with pytest.raises(ShapeError, match="tells 3 classes apart"):
        Pipeline(model, labels=LABELS[:2], **options)
    (result,) = Pipeline(model, threshold=0, overlap=0, **options).predict([0])
    first = scores[0, 0, 0] if name == "yolo_nhwc" else scores[0, :, 0, 0]
    assert len(result.boxes) == 12
    assert result.boxes[0].x2 == pytest.approx(first[0] + first[2] / 2, rel=1e-5)


def test_thresholds_that_the_model_has_no_use_for_are_refused():
    for option in ("threshold", "overlap"):
        with pytest.raises(ShapeError, match=f"leave --{option}"):
            Pipeline(SHAPES, normalize=False, **{option: 0.4})


@pytest.fixture(scope="module")
def detector(tmp_path_factory):
    """A model that gives the recorded grid for any image, and the flags that it needs."""
    import keras

    import dl4j_layers

    grid = GRID.reshape(2, 8, 4, 7).transpose(2, 3, 0, 1).astype(float)
    logits = np.log(grid.clip(1e-9))
    logits[..., [0, 1, 4]] -= np.log((1 - grid[..., [0, 1, 4]]).clip(1e-9))
    image = keras.Input((8, 14, 3))
    zeros = keras.layers.Conv2D(16, 2, 2, kernel_initializer="zeros")(image)
    fixed = keras.layers.EinsumDense("bhwc,c->bhwc", (4, 7, 16), bias_axes="hwc")
    model = keras.Model(image, dl4j_layers.YoloActivation([[1, 1], [1, 1]])(fixed(zeros)))
    fixed.bias.assign(logits.reshape(4, 7, 16))
    path = tmp_path_factory.mktemp("detector") / "model.keras"
    model.save(path)
    flags = ["--no-normalize", "--data-format", "channels_last", "--no-swap-red-blue"]
    return path, flags


@pytest.mark.long
def test_predict_lists_and_draws_boxes_in_the_original_image(detector, tmp_path, capsys):
    model, flags = detector
    photos, drawn = tmp_path / "photos", tmp_path / "drawn"
    for folder in ("a", "b"):
        (photos / folder).mkdir(parents=True)
        Image.new("RGB", (340, 220), (90, 10, 0)).save(photos / folder / "1.png")
    start = ["predict", str(model), str(photos), *flags, "--crop"]
    boxes = [*start, "--labels", ",".join(LABELS), "--threshold", "0.47", "--overlap", "0"]
    # The crop cuts (340 - 220) / 2 pixels off the left.
    expected = ANSWERS["boxes"][0][2], (280 / 7, 220 / 4), (60, 0)

    assert main([*boxes, "--json", "--draw", str(drawn)]) == 0
    found = json.loads(capsys.readouterr().out)[0]["boxes"]
    assert list(found[0]) == ["label", "confidence", "x1", "y1", "x2", "y2"]
    assert_boxes([list(box.values()) for box in found], *expected)
    pixels = np.asarray(Image.open(drawn / "1.boxes2.png"))
    assert pixels.shape == (220, 340, 3)
    assert 0.2 < (pixels == (90, 10, 0)).all(axis=2).mean() < 0.95

    (drawn / "1.boxes.png").write_text("mine")
    assert main([*boxes, "--csv", "--draw", str(drawn)]) == 1
    out, err = capsys.readouterr()
    assert "--force" in err
    assert (drawn / "1.boxes.png").read_text() == "mine"
    rows = list(csv.reader(io.StringIO(out)))[1 : len(found) + 1]
    assert_boxes([[row[1].replace("'=", "="), *row[2:]] for row in rows], *expected)

    assert main([*boxes, "--draw", str(photos / "a"), "--force"]) == 1
    assert "among the inputs" in capsys.readouterr().err
    assert main(start) == 1
    assert "--threshold NUMBER" in capsys.readouterr().err
    assert main([*start, "--json"]) == 0
    assert np.shape(json.loads(capsys.readouterr().out)[0]["scores"]) == (4, 7, 16)


def test_the_region_is_what_the_crop_leaves():
    file = io.BytesIO()
    Image.new("L", (6, 11)).save(file, "PNG")
    assert dl4j_import.Images(3, 3, crop=True).region(file.getvalue()) == (0, 2, 6, 9)
    assert dl4j_import.Images(3, 3).region(file.getvalue()) == (0, 0, 6, 11)


@pytest.mark.long
def test_a_raw_signature_refuses_the_other_overload(tmp_path):
    loader = dl4j_import.Images(overload="buffered_image")
    pipeline = Pipeline(SHAPES, loader=loader, normalize=False)
    with pytest.raises(dl4j_import.ExportError, match="not as a BufferedImage"):
        dl4j_import.export(pipeline, tmp_path / "served", format="saved_model")


@pytest.mark.long
def test_a_raw_signature_keeps_the_threshold(tmp_path):
    import keras
    import tensorflow as tf

    image = keras.Input((4, 6, 3))
    dense = keras.layers.Dense(1, "sigmoid", kernel_initializer="zeros")
    model = keras.Model(image, dense(keras.layers.Flatten()(image)))
    dense.bias.assign([np.log(0.47 / 0.53)])
    stated = {"normalize": False, "data_format": "channels_last", "swap_red_blue": False}
    pipeline = Pipeline(model, labels=["no", "yes"], threshold=0.45, **stated)
    dl4j_import.export(pipeline, tmp_path / "served", format="saved_model")
    file = io.BytesIO()
    Image.new("L", (6, 4)).save(file, "PNG")
    served = tf.saved_model.load(str(tmp_path / "served"))
    assert served.signatures["raw"](tf.constant([file.getvalue()]))["labels"][0] == b"yes"
    assert pipeline.predict(file.getvalue())[0].label == "yes"
