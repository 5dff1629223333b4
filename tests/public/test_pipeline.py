"""From raw files to the scores and the training steps that the real DL4J recorded from them."""

import csv
import io
import json
import shutil
import zipfile
from functools import cache

import h5py
import numpy as np
import onnx
import pytest
import tensorflow as tf
from PIL import Image

import dl4j_import
from dl4j_import import Images, Pipeline, Sentences, Table
from dl4j_import.cli import main
from dl4j_import.targets.saved_model import raw_images
from helpers import ROOT, activation, chain, dense, layer, model_zip, random, sgd, unzipped, zipped

DATA = ROOT / "tests" / "data" / "raw_models"
IMAGES, TEXT, TABLE = DATA / "images", ROOT / "samples" / "text", ROOT / "samples" / "table"
FOLDERS = {"images": IMAGES, "text": TEXT, "table": TABLE}
FILES = sorted((IMAGES / "data").glob("*/*"), key=str)
SIZE = ["--input-shape", "3,9,11"]
TEXT_FLAGS = ["--word-vectors", TEXT / "vectors.txt", "--max-length", 8, "--preprocessor", "common"]


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


SENTENCES = lines(TEXT / "sentences.txt")
PAIRS = list(zip(SENTENCES, lines(DATA / "text" / "moods.txt"), strict=True))


def sentences(**settings):
    return Sentences(TEXT / "vectors.txt", max_length=8, preprocessor="common", **settings)


# By model: its loader, what to predict, and what to train on.
CASES = {
    "images": (lambda: Images(9, 11), IMAGES / "data", IMAGES / "data"),
    "text": (sentences, SENTENCES, PAIRS),
    "table": (lambda: Table(2), TABLE / "data.csv", TABLE / "data.csv"),
}


def pipeline(kind, **options):
    return Pipeline(FOLDERS[kind] / "model.zip", loader=CASES[kind][0](), **options)


shared = cache(pipeline)


def scores_of(results):
    return np.stack([each.scores for each in results])


def assert_javas(scores, kind, name="scores", rows=slice(None)):
    folder = FOLDERS[kind] if name == "scores" else DATA / kind
    np.testing.assert_allclose(scores, np.load(folder / f"{name}.npy")[rows], 0, 1e-5)


def javas_labels(kind):
    labels = lines(FOLDERS[kind] / "labels.txt")
    return [labels[i] for i in np.load(FOLDERS[kind] / "scores.npy").argmax(1)]


def run(capsys, *arguments):
    status = main(list(map(str, arguments)))
    return status, *capsys.readouterr()


@pytest.mark.parametrize(
    ("kind", "arguments"),
    [
        ("images", [IMAGES / "data", *SIZE, "--labels", IMAGES / "data"]),
        ("text", [TEXT / "sentences.txt", *TEXT_FLAGS, "--labels", TEXT / "labels.txt"]),
        ("table", [TABLE / "data.csv", "--label-column", 2]),
    ],
)
def test_predict_gives_javas_scores(kind, arguments, capsys):
    model = FOLDERS[kind] / "model.zip"
    status, out, _ = run(capsys, "predict", model, *arguments, "--json", "--batch-size", 5)
    found = json.loads(out)
    assert status == 0
    assert_javas([each["scores"] for each in found], kind)
    rows = [f"{TABLE / 'data.csv'}:{number}" for number in range(1, 13)]
    names = {"images": list(map(str, FILES)), "text": SENTENCES, "table": rows}
    assert [each["input"] for each in found] == names[kind]
    assert [each["label"] for each in found] == (
        [None] * 12 if kind == "table" else javas_labels(kind)
    )


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        ("images", {"data_format": "channels_last", "swap_red_blue": True}),
        ("table", {}),
        pytest.param("text", {}, marks=pytest.mark.long),
        pytest.param("images", {}, marks=pytest.mark.exhaustive),
        pytest.param("images", {"swap_red_blue": True}, marks=pytest.mark.exhaustive),
        pytest.param("text", {"data_format": "channels_last"}, marks=pytest.mark.exhaustive),
    ],
)
def test_three_steps_of_fit_match_javas(kind, options, tmp_path):
    labels = None if kind == "table" else FOLDERS[kind] / "labels.txt"
    joined, (_, items, data) = pipeline(kind, labels=labels, **options), CASES[kind]
    assert_javas(scores_of(joined.predict(items)), kind)
    joined.model.fit(joined.dataset(data, batch_size=4, shuffle=False), shuffle=False, verbose=0)
    assert_javas(scores_of(joined.predict(items)), kind, "trained_scores")
    dl4j_import.save(joined.model, tmp_path / "new.zip", like=FOLDERS[kind] / "model.zip")
    parameters = dl4j_import.read(tmp_path / "new.zip").parameters
    np.testing.assert_allclose(
        parameters, np.load(DATA / kind / "trained_parameters.npy").ravel(), 0, 1e-5
    )


@pytest.mark.parametrize(
    ("kind", "flags"),
    [
        ("images", ["--raw", "images", *SIZE, "--swap-red-blue", "--data-format", "channels_last"]),
        pytest.param("text", ["--raw", "sentences", *TEXT_FLAGS], marks=pytest.mark.long),
        pytest.param("images", ["--raw", "images", *SIZE], marks=pytest.mark.exhaustive),
        pytest.param(
            "text",
            ["--raw", "sentences", *TEXT_FLAGS, "--masks", "--data-format", "channels_last"],
            marks=pytest.mark.exhaustive,
        ),
    ],
)
def test_the_raw_signature_gives_javas_scores(kind, flags, tmp_path, capsys):
    folder, out = FOLDERS[kind], tmp_path / "served"
    flags = [*flags, "--labels", folder / "labels.txt"]
    status, _, errors = run(capsys, "convert", folder / "model.zip", "-o", out, *flags)
    assert status == 0, errors
    served = tf.saved_model.load(str(out))
    strings = SENTENCES if kind == "text" else [file.read_bytes() for file in FILES]
    answer = served.signatures["raw"](tf.constant(strings))
    assert [label.decode() for label in answer.pop("labels").numpy()] == javas_labels(kind)
    (scores,) = answer.values()
    assert_javas(scores, kind)
    assert lines(out / "assets.extra" / "labels.txt") == lines(folder / "labels.txt")


@pytest.mark.long
def test_a_wrong_raw_signature_is_not_kept(tmp_path, monkeypatch):
    right = raw_images.pixels
    monkeypatch.setattr(raw_images, "pixels", lambda *arguments: right(*arguments)[:, ::-1])
    with pytest.raises(dl4j_import.ExportError, match=r"signature 'raw'.* is off by"):
        dl4j_import.export(shared("images"), tmp_path / "served")
    assert not list(tmp_path.iterdir())


def stored_labels(path):
    if path.suffix == ".onnx":
        return json.loads({p.key: p.value for p in onnx.load(path).metadata_props}["labels"])
    if path.suffix == ".h5":
        with h5py.File(path) as file:
            return json.loads(file.attrs["labels"])
    with zipfile.ZipFile(path) as archive:
        return archive.read("labels.txt").decode().splitlines()


@pytest.mark.parametrize(
    "name",
    [
        "m.keras",
        "m.h5",
        "m.weights.h5",
        *(pytest.param(n, marks=pytest.mark.long) for n in ("m.onnx", "m.tflite")),
    ],
)
def test_labels_go_into_each_format(name, tmp_path):
    labels = ["café", 'a "b"', "=c, d"]
    dl4j_import.export(shared("table", compile=False).model, tmp_path / name, labels=labels)
    assert stored_labels(tmp_path / name) == labels


def test_unreadable_inputs_are_named_and_the_others_kept(tmp_path, capsys):
    (tmp_path / "cut.png").write_bytes(FILES[0].read_bytes()[:60])
    (tmp_path / "empty").mkdir()
    bad = [tmp_path / name for name in ("cut.png", "missing.png", "empty")]
    status, out, errors = run(
        capsys, "predict", IMAGES / "model.zip", FILES[0], *bad, FILES[5], *SIZE, "--json"
    )
    assert status == 1
    assert_javas([each["scores"] for each in json.loads(out)], "images", rows=[0, 5])
    assert [errors.count(str(path)) for path in bad] == [1, 1, 1]
    with pytest.raises(dl4j_import.FileFormatError, match=r"cut\.png"):
        shared("images").predict(bad[0])


def test_a_bad_row_or_file_keeps_the_other_rows(tmp_path):
    rows = lines(TABLE / "data.csv")
    (tmp_path / "a.csv").write_text("1,2,3\n4,5,6\n")
    (tmp_path / "b.csv").write_text("\n".join([rows[0], "1,x,0,1,1", rows[2]]))
    errors = []
    results = shared("table", compile=False).predict(tmp_path, on_error=errors.append)
    assert_javas(scores_of(results), "table", rows=[0, 2])
    assert ["a.csv" in str(errors[0]), "row 2, column 1" in str(errors[1])] == [True, True]


def test_users_text_stays_text(tmp_path, capsys):
    (tmp_path / "in.txt").write_bytes(b'=the film was "bad"\r\n\r\nzzz\r\nbad \x1b[2J\r\n')
    (tmp_path / "labels.txt").write_text("@a\n+b\nc\n")
    common = [
        "predict",
        TEXT / "model.zip",
        tmp_path / "in.txt",
        *TEXT_FLAGS,
        "--labels",
        tmp_path / "labels.txt",
    ]
    status, out, errors = run(capsys, *common, "--csv")
    header, *rows = csv.reader(io.StringIO(out))
    assert (status, header) == (1, ["input", "label", "'@a", "'+b", "c"])
    assert [row[0] for row in rows] == ['\'=the film was "bad"', r"bad \x1b[2J"]
    assert_javas(np.array([row[2:] for row in rows], float), "text", rows=[8, 1])
    assert "in.txt, line 3" in errors
    _, out, _ = run(capsys, *common)
    assert "\x1b" not in out
    assert f"{np.load(TEXT / 'scores.npy')[1].max():.4f}" in out.splitlines()[2]


def test_the_normalizer_is_left_out_only_when_asked():
    (pixels,) = Images(9, 11, 3).arrays(FILES)
    expected = dl4j_import.load(IMAGES / "model.zip", normalize=False).predict_on_batch(pixels)
    source = io.BytesIO((IMAGES / "model.zip").read_bytes())
    np.testing.assert_allclose(
        scores_of(Pipeline(source, input_shapes=(3, 9, 11), normalize=False).predict(FILES)),
        expected,
        0,
        1e-6,
    )


def test_a_damaged_normalizer_is_refused():
    source = zipped(unzipped(TABLE / "model.zip") | {"normalizer.bin": b"junk" * 9})
    with pytest.raises(dl4j_import.ModelError, match=r"normalizer\.bin"):
        Pipeline(source)


def test_an_open_image_size_is_not_guessed(tmp_path):
    with pytest.raises(dl4j_import.ChoiceError, match=r"input_shapes=\(3, HEIGHT, WIDTH\)"):
        Pipeline(IMAGES / "model.zip", compile=False)
    joined = Pipeline(IMAGES / "model.zip", input_shapes=(3, None, None), compile=False)
    with pytest.raises(dl4j_import.ShapeError, match="cannot take its shape"):
        joined.predict(FILES[0])
    with pytest.raises(dl4j_import.ExportError, match="leaves their size open"):
        dl4j_import.export(joined, tmp_path / "served")


def test_a_normalizer_that_was_fitted_on_the_labels_too_says_so(capsys):
    data = TABLE / "data.csv"
    flags = ["--label-column", 2, "--normalizer", f"standardize:{data}"]
    status, _, errors = run(capsys, "predict", TABLE / "model.zip", data, *flags)
    assert (status, "name the label column" in errors) == (1, True)


def test_an_untrained_model_predicts_once_it_is_trained_at_the_only_size_that_fits():
    builder = dl4j_import.GraphBuilder(seed=1).add_inputs("image")
    node = dl4j_import.node
    builder.append_layer("conv", node("ConvolutionLayer", n_in=3, n_out=2, kernel_size=[3, 3]))
    builder.append_layer("out", node("OutputLayer", n_in=48, n_out=2, activation="softmax"))
    flatten = node("CnnToFeedForwardPreProcessor", input_height=4, input_width=6, num_channels=2)
    network = builder.set_preprocessor("out", flatten).set_outputs("out").build()
    with pytest.warns(dl4j_import.ModelWarning, match="no parameters"):
        joined = Pipeline(network, compile=False)
    assert (joined.loader.height, joined.loader.width, joined.loader.channels) == (6, 8, 3)
    with pytest.raises(dl4j_import.ModelError, match="without trained parameters"):
        joined.predict(FILES)
    joined.model.set_weights([each + 0.1 for each in joined.model.get_weights()])
    assert len(joined.predict(FILES)) == len(FILES)


def test_a_flat_model_is_told_its_image_or_that_it_takes_the_table(tmp_path, capsys):
    (model := tmp_path / "model.zip").write_bytes(one_output("Identity"))
    Image.fromarray(np.uint8([[7], [3]])).save(tmp_path / "plot.png")
    (tmp_path / "rows.csv").write_text("1,4\n")
    common = ["predict", model, tmp_path, "--no-normalize", "--json"]
    status, _, errors = run(capsys, *common)
    assert (status, "both images and tables" in errors) == (1, True)
    for flags, score in ((["--image-shape", "1,2,1"], 11.5), (["--skip-rows", 0], -1.5)):
        status, out, _ = run(capsys, *common, *flags)
        assert (status, [each["scores"] for each in json.loads(out)]) == (0, [[score]])


def test_a_folder_is_read_through_links_and_once(tmp_path, monkeypatch):
    shutil.copytree(IMAGES / "data" / "10", tmp_path / "own")
    (tmp_path / "linked").symlink_to(IMAGES / "data" / "2")
    (tmp_path / "own" / "loop").symlink_to(tmp_path)
    monkeypatch.chdir(tmp_path / "own")
    assert_javas(scores_of(shared("images").predict("..")), "images", rows=[3, 4, 5, 0, 1, 2])


def test_stray_files_in_class_folders_are_named(tmp_path):
    data = shutil.copytree(IMAGES / "data", tmp_path / "data")
    for name in ("Dog/photo.heic", "Dog/Thumbs.db", "ant/.DS_Store", "labels.txt"):
        (data / name).write_bytes(b"x")
    with pytest.warns(dl4j_import.ModelWarning, match=r"left out: [^,]*photo\.heic \(not an"):
        ((_, targets),) = shared("images", labels=IMAGES / "data").batches(data)
    assert targets.sum(axis=0).tolist() == [3, 3, 3, 3]


def test_a_binary_or_empty_file_holds_no_sentences(tmp_path):
    (tmp_path / "empty.txt").write_text("\n")
    errors = []
    assert not shared("text").predict([FILES[0], tmp_path / "empty.txt"], on_error=errors.append)
    binary, empty = map(str, errors)
    assert "0.png: it is not text" in binary
    assert "empty.txt: it holds no sentence" in empty


def one_output(name):
    return model_zip(chain(dense(2, 1, activationFn=activation(name))), np.float32([2, -1, 0.5]))


def test_one_sigmoid_chooses_between_two_labels(tmp_path):
    (tmp_path / "rows.csv").write_text("1,4\n1,1\n")
    options = {"labels": ["no", "yes"], "normalize": False, "compile": False}
    joined = Pipeline(one_output("Sigmoid"), **options)
    results = joined.predict(tmp_path / "rows.csv")
    assert [each.label for each in results] == ["no", "yes"]
    np.testing.assert_allclose(scores_of(results)[:, 0], 1 / (1 + np.exp([1.5, -1.5])), 1e-6)
    with pytest.raises(dl4j_import.ShapeError, match="no sigmoid"):
        Pipeline(one_output("TanH"), **options)


@pytest.mark.parametrize("data_format", ["source", "channels_last"])
def test_a_sequence_answers_and_learns_at_the_last_word(data_format):
    weights = random(6 * 3 + 3).astype("float32")
    loss = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMSE"}
    source = model_zip(
        chain(layer("RnnOutputLayer", nin=6, nout=3, lossFn=loss, iupdater=sgd(0.1))), weights
    )
    joined = Pipeline(
        source,
        loader=sentences(unit_vectors=False),
        labels=["a", "b", "c"],
        data_format=data_format,
    )
    vectors = {
        line.split()[0]: np.float32(line.split()[1:]) for line in lines(TEXT / "vectors.txt")
    }
    expected = (
        np.stack([vectors["dull"], vectors["good"]]) @ weights[:18].reshape(3, 6).T + weights[18:]
    )
    pairs = [("the film was dull", "c"), ("very good", "a")]
    np.testing.assert_allclose(
        scores_of(joined.predict([text for text, _ in pairs])), expected, 0, 1e-5
    )
    found = joined.model.evaluate(joined.dataset(pairs, shuffle=False), verbose=0)
    assert found == pytest.approx(np.mean((expected - np.eye(3)[[2, 0]]) ** 2), 1e-5)


@pytest.mark.long
def test_a_sentence_that_is_too_short_is_named(tmp_path):
    window = {
        "kernelSize": [3, 6],
        "stride": [1, 6],
        "padding": [0, 0],
        "convolutionMode": "Truncate",
    }
    layers = (
        layer("ConvolutionLayer", nin=1, nout=2, **window),
        layer("GlobalPoolingLayer", poolingType="SUM"),
    )
    source = model_zip(chain(*layers), random(2 + 2 * 18).astype("float32"))
    joined, errors = Pipeline(source, loader=sentences(), compile=False), []
    assert len(joined.predict(["very good", "very good film"], on_error=errors.append)) == 1
    assert str(errors[0]).startswith("very good: the model cannot take")
    dl4j_import.export(joined, tmp_path / "served", check=False)
    served = tf.saved_model.load(str(tmp_path / "served"))
    with pytest.raises(tf.errors.InvalidArgumentError, match="3 or more known words"):
        served.signatures["raw"](tf.constant(["very good"]))


def test_each_epoch_has_a_new_order_and_keeps_the_pairs():
    def epoch(batches):
        return [
            (x.tobytes(), y.argmax()) for xs, ys in batches for x, y in zip(xs, ys, strict=True)
        ]

    labelled = shared("images", labels=IMAGES / "data")
    plain = epoch(labelled.batches(IMAGES / "data", shuffle=False))
    shuffled = labelled.batches(IMAGES / "data", batch_size=5, seed=1)
    first, second = epoch(shuffled), epoch(shuffled)
    assert plain != first != second
    assert sorted(plain) == sorted(first) == sorted(second)


def test_a_folder_with_fewer_classes_needs_the_labels(tmp_path):
    shutil.copytree(IMAGES / "data" / "Dog", tmp_path / "Dog")
    with pytest.raises(dl4j_import.ShapeError, match="4 classes apart, but the data has 1"):
        shared("images").batches(tmp_path)
    labelled = pipeline("images", labels=IMAGES / "labels.txt")
    ((_, targets),) = labelled.batches(tmp_path)
    assert targets.tolist() == [[0, 0, 1, 0]] * 3
    with pytest.raises(dl4j_import.ShapeError, match="not among the labels: cat"):
        labelled.batches([(FILES[0], "cat")])


def test_a_sentence_without_known_words_takes_its_label_along():
    labelled = pipeline("text", labels=TEXT / "labels.txt")
    with pytest.warns(dl4j_import.ModelWarning, match="1 of 4 sentences"):
        ((_, targets),) = labelled.batches([("zzz", "neg"), *PAIRS[:3]], shuffle=False)
    assert targets.argmax(axis=1).tolist() == [2, 1, 0]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["predict", TEXT / "model.zip", TEXT / "sentences.txt"], "--word-vectors"),
        (
            ["predict", IMAGES / "model.zip", FILES[0], *SIZE, "--labels", TEXT / "labels.txt"],
            "3 labels",
        ),
        (
            ["convert", IMAGES / "model.zip", "-o", "m.onnx", "--raw", "images"],
            "only to a SavedModel",
        ),
        (["convert", IMAGES / "model.zip", "-o", "m.zip", "--labels", IMAGES / "data"], "--labels"),
    ],
)
def test_refusals(arguments, words, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    status, _, errors = run(capsys, *arguments)
    assert status == 1
    assert words in errors
