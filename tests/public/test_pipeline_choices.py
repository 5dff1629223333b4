"""What `predict` and `Pipeline` ask for, and how they match a table's columns."""

import json
import shlex
from pathlib import Path

import numpy as np
import pytest

import dl4j_import
from dl4j_import import ChoiceError, Pipeline, Sentences, Table
from dl4j_import.cli import main
from helpers import ROOT, activation, chain, dense, layer, model_zip, python
from packing import java_blocks, java_object

TEXT, IMAGES = ROOT / "samples" / "text", ROOT / "tests" / "data" / "raw_models" / "images"
WEIGHTS, BIAS = np.array([2, -1, 0.25]), 0.5
LINEAR = chain(dense(3, 1, activationFn=activation("Identity")))
MODEL = model_zip(LINEAR, np.float32([*WEIGHTS, BIAS]))
TRAINING = np.array([[1, 50, 7], [4, 20, 9], [2, 90, 3], [8, 10, 4]])
ROW = np.array([3, 40, 5])
STANDARDIZED = (ROW - TRAINING.mean(0)) / TRAINING.std(0) @ WEIGHTS + BIAS
FITTED = "--normalizer standardize:train.csv,label=kind"


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("model.zip").write_bytes(MODEL)
    rows = "".join(f"{width},1,{mass},{age}\n" for width, mass, age in TRAINING)
    Path("train.csv").write_text(f"width,kind,mass,age\n{rows}")
    Path("right.csv").write_text("width,mass,age\n3,40,5\n")
    Path("swapped.csv").write_text("Age,width,mass\n5,3,40\n")


@pytest.fixture
def predict(capsys):
    def run(line, *paths):
        status = main(["predict", *map(str, paths), *shlex.split(line), "--json"])
        out, errors = capsys.readouterr()
        return status, [each["scores"][0] for each in json.loads(out or "[]")], errors

    return run


def asked(source, **options):
    with pytest.raises(ChoiceError) as caught:
        Pipeline(source, compile=False, **options)
    return [choice.option for choice in caught.value.choices]


def test_unstated_scaling_is_asked_for(predict):
    status, scores, errors = predict("model.zip right.csv")
    assert (status, scores) == (1, [])
    assert "--no-normalize" in errors
    assert "--normalizer standardize:TRAINING.csv" in errors
    assert predict("model.zip right.csv --no-normalize")[:2] == (0, [ROW @ WEIGHTS + BIAS])


def test_wekas_filters_are_asked_for():
    source = java_object(java_blocks(MODEL), name=b"weka.filters.unsupervised.Standardize")
    with pytest.raises(ChoiceError, match="Weka model passes its data through filters"):
        Pipeline(source)


def test_indices_are_not_asked_about_scaling(predict):
    embedding = layer("EmbeddingLayer", nin=3, nout=1, activationFn=activation("Identity"))
    Path("model.zip").write_bytes(model_zip(chain(embedding), np.float32([5, 6, 7, 0.5])))
    Path("indices.csv").write_text("2\n0\n")
    assert predict("model.zip indices.csv")[:2] == (0, [7.5, 5.5])


def test_the_preprocessor_is_asked_for():
    loader = Sentences(TEXT / "vectors.txt", max_length=8)
    assert asked(TEXT / "model.zip", loader=loader) == ["preprocessor"]


def test_everything_is_asked_at_once_and_before_keras_starts():
    window = {"kernelSize": [2, 2], "stride": [1, 1], "padding": [0, 0]}
    layers = layer("ConvolutionLayer", nin=3, nout=1, **window), layer("GlobalPoolingLayer")
    Path("model.zip").write_bytes(model_zip(chain(*layers), np.ones(13, "float32")))
    code = (
        "import sys; from dl4j_import.cli import main; sys.stderr = sys.stdout\n"
        "print(main(['predict', *sys.argv[1:]]), 'keras' in sys.modules)"
    )
    printed = python(code, "model.zip", str(IMAGES / "data"))
    for flag in ("--input-shape 3,HEIGHT,WIDTH", "--input-shape '3,?,?'", "--normalizer image"):
        assert flag in printed
    assert printed.split()[-2:] == ["1", "False"]


def test_a_configuration_alone_gives_no_answer(predict):
    Path("alone").mkdir()
    Path("alone/conf.json").write_text(json.dumps(LINEAR))
    status, scores, errors = predict("alone/conf.json right.csv --no-normalize")
    assert (status, scores, "without trained parameters" in errors) == (1, [], True)


def test_columns_are_matched_with_the_training_data_by_name(predict):
    Path("more.csv").write_text("id,mass,kind,age,width\nx7,40,1,5,3\n")
    Path("bare.csv").write_text("3,40,5\n")
    status, scores, _ = predict(f"model.zip right.csv swapped.csv more.csv bare.csv {FITTED}")
    assert (status, scores) == (0, pytest.approx([STANDARDIZED] * 4, abs=1e-4))


def test_a_column_with_another_name_must_be_stated(predict):
    Path("other.csv").write_text("years,width,mass\n5,3,40\n")
    status, scores, errors = predict(f"model.zip other.csv {FITTED}")
    assert (status, scores, "'age'" in errors, "--columns" in errors) == (1, [], True, True)
    status, scores, _ = predict(f"model.zip other.csv {FITTED} --columns width,mass,years")
    assert (status, scores) == (0, pytest.approx([STANDARDIZED], abs=1e-4))


def test_stated_columns_must_be_in_the_normalizers_order(predict):
    line = f"model.zip right.csv --columns age,mass,width {FITTED}"
    status, scores, errors = predict(line)
    assert (status, scores, "columns=NAME+NAME" in errors) == (1, [], True)
    expected = ((ROW - TRAINING.mean(0)) / TRAINING.std(0))[::-1] @ WEIGHTS + BIAS
    assert predict(f"{line},columns=age+mass+width")[1] == pytest.approx([expected], abs=1e-4)


@pytest.mark.long
def test_a_stored_model_keeps_that_its_normalizer_moved_columns():
    Path("bare.csv").write_text("3,40,5\n")
    assert main(["convert", "model.zip", "-o", "m.keras", *f"{FITTED},columns=3+2+0".split()]) == 0
    with pytest.raises(dl4j_import.FileFormatError, match="another order than they stand"):
        Pipeline("m.keras").predict("bare.csv")
    (found,) = Pipeline("m.keras", loader=dl4j_import.Table(columns=[2, 1, 0])).predict("bare.csv")
    expected = ((ROW - TRAINING.mean(0)) / TRAINING.std(0))[::-1] @ WEIGHTS + BIAS
    assert found.scores[0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", ["mass", "400", 'mass, in "kg"'])
def test_files_in_two_orders_get_flags_that_work(name, predict):
    cell = '"{}"'.format(name.replace('"', '""'))
    Path("right.csv").write_text(f"width,{cell},age\n3,40,5\n")
    Path("swapped.csv").write_text(f"age,width,{cell}\n5,3,40\n")
    line = "model.zip swapped.csv right.csv --no-normalize --skip-rows 1"
    status, _, errors = predict(line)
    assert status == 1
    flag = errors.splitlines()[-1].removesuffix("as in right.csv")
    assert predict(f"{line} {flag}")[:2] == (0, [ROW @ WEIGHTS + BIAS] * 2)


def test_a_pipeline_remembers_the_order_that_it_trained_on():
    pipeline = Pipeline(MODEL, loader=Table("kind"), normalize=False, compile=False)
    pipeline.batches("train.csv")
    with pytest.raises(ChoiceError, match=r"another order than those of train\.csv"):
        pipeline.predict(b"age,kind,mass,width\n5,1,40,3\n")


def test_a_float64_model_gets_every_digit(predict):
    Path("model.zip").write_bytes(model_zip(LINEAR, np.float64([*WEIGHTS, BIAS])))
    times = TRAINING + np.array([1_700_000_000, 0, 0])
    np.savetxt("times.csv", times, "%d", ",")
    assert predict("model.zip times.csv --no-normalize")[1] == list(times @ WEIGHTS + BIAS)
    scaled = (times - times.min(0)) / np.ptp(times, axis=0)
    _, scores, _ = predict("model.zip times.csv --normalizer min-max:times.csv")
    assert scores == pytest.approx(scaled @ WEIGHTS + BIAS, abs=1e-9)


def test_advice_on_the_training_data_is_spelled_for_the_normalizer(predict):
    rows = "".join(f"1,{width},{mass},{age}\n" for width, mass, age in TRAINING)
    Path("train.csv").write_text(f"kind,400,410,420\n{rows}")
    Path("bare.csv").write_text("3,40,5\n")
    line = "model.zip bare.csv --normalizer standardize:train.csv,label=0"
    status, _, errors = predict(line)
    assert (status, "FILE,skip_rows=1" in errors) == (1, True)
    assert predict(f"{line},skip_rows=1")[1] == pytest.approx([STANDARDIZED], abs=1e-4)


def test_the_encoding_reaches_sentences_labels_and_vectors():
    Path("vectors.txt").write_text("café 1.5 2.5 4\nthé 3.5 1 2\n", "cp850")
    Path("in.txt").write_text("thé\ncafé\n", "cp850")
    Path("labels.txt").write_text("goût\n", "cp850")
    last = layer("RnnOutputLayer", nin=3, nout=1, activationFn=activation("Identity"))
    vectors = dl4j_import.WordVectors("vectors.txt", encoding="cp850")
    loader = Sentences(vectors, max_length=2, preprocessor=None, unit_vectors=False)
    source = model_zip(chain(last), np.float32([*WEIGHTS, BIAS]))
    with pytest.raises(dl4j_import.FileFormatError, match="--encoding"):
        Pipeline(source, loader=loader, compile=False).predict(Path("in.txt"))
    pipeline = Pipeline(source, loader=loader, labels="labels.txt", encoding="cp850", compile=False)
    assert pipeline.labels == ("goût",)
    found = [(each.input, each.scores[0]) for each in pipeline.predict(Path("in.txt"))]
    assert found == [("thé", 7), ("café", 2)]
