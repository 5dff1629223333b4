"""The batch size that a pipeline chooses changes no answer, and bad input needs no Keras."""

import weakref
from pathlib import Path

import keras
import numpy as np
import pytest

import dl4j_layers
from dl4j_import import Pipeline, Sentences, ShapeError, Table
from dl4j_import.pipeline import TrainedPipeline
from dl4j_import.pipeline.batch_size import BatchSizes, keeps_examples_apart
from dl4j_import.pipeline.item import Item, require_readable
from helpers import ROOT, python

TEXT, SAMPLES = ROOT / "samples" / "text", ROOT / "samples"
RANDOM = np.random.default_rng(0)


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def model_of(step, shape=(3,), **keywords):
    x = keras.Input(shape, **keywords)
    return keras.Model(x, step(x))


def watched(model, **keywords):
    """A pipeline, and the sizes of the batches that it runs."""
    pipeline, sizes = Pipeline(model, normalize=False, **keywords), []
    run = pipeline.model.predict_on_batch

    def noting(inputs):
        sizes.append(len(keras.tree.flatten(inputs)[0]))
        return run(inputs)

    pipeline.model.predict_on_batch = noting
    return pipeline, sizes


def write_rows(count):
    rows = RANDOM.normal(size=(count, 3)).round(3)
    np.savetxt("rows.csv", rows, "%.3f", ",")
    return rows


def test_rows_are_run_together_unless_a_size_is_stated():
    rows, model = write_rows(70), model_of(keras.layers.Dense(2))
    lines = Path("rows.csv").read_text().splitlines()
    Path("rows.csv").write_text("\n".join([*lines[:40], "1,x,2", *lines[40:]]))
    pipeline, sizes = watched(model)
    for size, expected in ((None, [70]), (30, [30, 29, 11])):
        errors, sizes[:] = [], []
        results = pipeline.predict("rows.csv", batch_size=size, on_error=errors.append)
        assert (sizes, len(errors)) == (expected, 1)
        assert [each.input for each in results[39:41]] == ["rows.csv:40", "rows.csv:42"]
        scores = [each.scores for each in results]
        np.testing.assert_allclose(scores, rows @ model.get_weights()[0], atol=1e-5)


def test_a_model_that_mixes_its_examples_keeps_batches_of_32():
    rows = write_rows(70)
    pipeline, _ = watched(model_of(lambda x: x - keras.ops.mean(x, axis=0)))
    expected = np.concatenate([part - part.mean(0) for part in np.split(rows, [32, 64])])
    np.testing.assert_allclose(
        [x.scores for x in pipeline.predict("rows.csv")], expected, atol=1e-5
    )


class Unknown(keras.layers.Layer):
    def call(self, x):
        return x


@pytest.mark.parametrize(
    "step",
    [
        lambda x: x / keras.ops.max(x),
        lambda x: keras.layers.BatchNormalization()(x, training=True),
        lambda x: keras.layers.Lambda(lambda y: y)(x),
        lambda x: Unknown()(x),
        lambda x: dl4j_layers.BatchStandardize()(x),
        lambda x: model_of(keras.layers.Softmax(axis=0))(x),
    ],
)
def test_what_may_mix_examples(step):
    assert not keeps_examples_apart(model_of(step))


def test_a_fixed_batch_size_is_not_chosen_anew():
    assert keeps_examples_apart(model_of(keras.layers.BatchNormalization()))
    assert not keeps_examples_apart(model_of(keras.layers.Dense(2), batch_size=32))


def test_a_batch_shrinks_with_the_arrays_inside_the_model():
    def widened(x):
        return keras.layers.GlobalMaxPool2D()(keras.layers.Conv2D(64, 1)(x))

    sizes = BatchSizes(model_of(widened, (None, None, 3)))
    assert sizes.size(8) > 500
    assert (sizes.size(224), sizes.size(2000)) == (32, 1)
    assert BatchSizes(model_of(keras.layers.LSTM(8), (None, 1))).size(1_000_000) < 4


@pytest.mark.long
@pytest.mark.parametrize("xla", [False, True])
def test_a_bad_index_names_its_row_and_spoils_no_other(xla):
    from dl4j_layers.indices import checked_indices, nan_unless

    table = keras.layers.Embedding(5, 2)

    def looked_up(x):
        indices, are_valid = checked_indices(x, 5, -1.0)
        return keras.layers.Flatten()(nan_unless(are_valid, table(indices)))

    Path("ids.csv").write_text("id\n0\n4\n5\n2\n")
    model, errors = model_of(looked_up, (1,)), []
    model.jit_compile = xla
    pipeline = Pipeline(model, loader=Table(), normalize=False)
    results = pipeline.predict("ids.csv", on_error=errors.append)
    np.testing.assert_allclose([each.scores for each in results], table.get_weights()[0][[0, 4, 2]])
    assert len(errors) == 1
    stream = pipeline.stream("ids.csv")
    assert [next(stream).input, next(stream).input] == ["ids.csv:2", "ids.csv:3"]
    with pytest.raises(ShapeError, match=r"ids\.csv:4: it has the index 5"):
        next(stream)


class Sensor:
    """Writes each reading over the last one."""

    def __init__(self):
        self.rows = []

    def __iter__(self):
        for _ in range(70):
            self.rows.extend(write_rows(1))
            yield "rows.csv"


@pytest.mark.parametrize("wrap", [iter, lambda sensor: sensor])
def test_a_stream_reads_each_item_as_it_comes_and_waits_for_few(wrap):
    sensor, model = Sensor(), model_of(keras.layers.Dense(2))
    stream = Pipeline(model, normalize=False).stream(wrap(sensor))
    first = next(stream)
    assert len(sensor.rows) == 32
    scores = [each.scores for each in (first, *stream)]
    np.testing.assert_allclose(scores, sensor.rows @ model.get_weights()[0], atol=1e-5)


def test_a_waiting_example_does_not_keep_what_it_was_cut_from():
    blocks, alive = [], []

    def items():
        for _ in range(50):
            alive.append(sum(each() is not None for each in blocks))
            blocks.append(weakref.ref(block := np.ones((1000, 3), "float32")))
            yield Item("window", [block[:1]].copy)

    pipeline = TrainedPipeline(model_of(keras.layers.Dense(2)), normalize=False)
    assert sum(len(each.inputs) for each in pipeline.answers(items(), None, print)) == 50
    assert max(alive) < 4


def test_wide_answers_are_handed_on_in_parts_and_in_order():
    rows, model = write_rows(70), model_of(keras.layers.Dense(5000))
    pipeline = TrainedPipeline(model, normalize=False)
    parts = list(pipeline.answers(pipeline.items("rows.csv"), None, print))
    assert len(parts) > 1
    assert [x for each in parts for x in each.inputs] == [f"rows.csv:{n + 1}" for n in range(70)]
    scores = np.concatenate([each.scores for each in parts])
    np.testing.assert_allclose(scores, rows @ model.get_weights()[0], atol=1e-5)


def test_the_search_for_a_readable_row_gives_up_and_loses_none():
    Path("rows.csv").write_text("a,b,c\n" + "x,1,2\n" * 1100)
    pipeline = TrainedPipeline(model_of(keras.layers.Dense(2)), normalize=False)
    assert len(list(require_readable(pipeline.items("rows.csv")))) == 1100


@pytest.mark.long
def test_sentences_are_padded_as_before_in_larger_batches():
    loader = Sentences(TEXT / "vectors.txt", max_length=9, preprocessor=None)
    labels = (TEXT / "labels.txt").read_text().split()
    words = loader.vectors.words
    texts = [" ".join(RANDOM.choice(words, RANDOM.integers(5, 7 + n // 100))) for n in range(300)]
    pipeline, sizes = watched(TEXT / "model.zip", loader=loader, labels=labels)
    together = [each.scores for each in pipeline.predict(texts)]
    assert len(sizes) == 4
    alone = [each.scores for each in pipeline.predict(texts[::20], batch_size=1)]
    np.testing.assert_allclose(together[::20], alone, atol=1e-5)

    from dl4j_import.pipeline import feed_of, training

    data = training.examples(
        feed_of(pipeline), pipeline.loader, labels, [(x, labels[0]) for x in texts], None
    )
    chosen, stated = (
        np.concatenate([scores for scores, _ in training.scored(feed_of(pipeline), data, size)])
        for size in (None, 32)
    )
    np.testing.assert_allclose(chosen, stated, atol=1e-5)


def test_missing_and_unreadable_inputs_are_named_without_keras():
    Path("binary.csv").write_bytes(b"\0\1\2")
    Path("empty.txt").touch()
    Path("broken.png").write_bytes(b"\x89PNG\r\n\x1a\n")
    Path("model.keras").touch()
    table, shapes, text = (
        str(SAMPLES / name / "model.zip") for name in ("table", "shapes", "text")
    )
    words = ["--word-vectors", str(TEXT / "vectors.txt"), "--max-length", "9"]
    lines = [
        ["predict", table, "missing.csv"],
        ["predict", table, "binary.csv"],
        ["predict", shapes, "broken.png", "--no-normalize"],
        ["predict", text, "empty.txt", *words, "--preprocessor", "common"],
        ["predict", "model.keras", "missing.csv"],
        ["evaluate", table, "missing.csv", "--label-column", "2"],
        ["evaluate", table, "binary.csv", "--label-column", "2"],
        ["evaluate", shapes, "missing", "--no-normalize"],
        ["verify", table, "--input=missing.npy", "--expected", str(SAMPLES / "table/scores.npy")],
    ]
    code = (
        "import sys; from dl4j_import.cli import main; sys.stderr = sys.stdout\n"
        f"for line in {lines!r}: print(main(line), 'keras' in sys.modules)"
    )
    printed = python(code).splitlines()
    assert printed[1::2] == ["1 False"] * len(lines)
    for line, error in zip(lines, printed[::2], strict=True):
        assert f"{line[2].removeprefix('--input=')}: " in error
