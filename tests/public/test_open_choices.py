"""What the files leave open is decided from evidence or asked for, and never guessed."""

import json
import pickle
import shlex
import zipfile

import keras
import pytest

import dl4j_import
from dl4j_import import ChoiceError, ModelWarning
from dl4j_import.cli import main
from helpers import (
    ROOT,
    activation,
    assert_matches,
    chain,
    dense,
    layer,
    model_zip,
    preprocessor,
    random,
    sgd,
    unzipped,
    zipped,
)
from recorded import FIXTURES, RECORDINGS, Recorded

BETA7 = Recorded.named("conv1d", "1.0.0-beta7")
TABLE = ROOT / "samples" / "table" / "model.zip"
POM = """<project><dependencies><dependency><groupId>org.deeplearning4j</groupId>
<artifactId>deeplearning4j-core</artifactId><version>{}</version></dependency></dependencies>
</project>"""


def asked(source, **options):
    with pytest.raises(ChoiceError) as caught:
        dl4j_import.load(source, **options)
    return {c.option: [each.value for each in c.candidates] for c in caught.value.choices}


def dated(entries, day):
    return zipped({zipfile.ZipInfo(name, (*day, 12, 0, 0)): data for name, data in entries.items()})


def with_normalizer(recorded):
    return zipped(unzipped(recorded.path) | {"normalizer.bin": unzipped(TABLE)["normalizer.bin"]})


def test_releases_that_compute_the_model_differently_are_asked_for():
    assert asked(BETA7.path) == {"dl4j_version": ["1.0.0-beta7", "1.0.0-M1", "1.0.0-M1.1"]}
    with pytest.raises(ChoiceError, match=r'(?s)1D kernels.*dl4j_version="1.0.0-beta7"'):
        dl4j_import.read(BETA7.path)
    assert_matches(BETA7.load()(BETA7.feed()), BETA7.outputs)


@pytest.mark.filterwarnings("error::dl4j_import.ModelWarning")
def test_releases_that_compute_it_alike_are_not_asked_for():
    recorded = Recorded.named("lstm", "1.0.0-beta7")
    report = dl4j_import.describe(recorded.path)
    assert report.release_source == "assumed"
    model = dl4j_import.load(recorded.path, compile=False)
    assert_matches(model(recorded.feed()), recorded.outputs)


def test_a_zips_date_rules_out_the_releases_after_it():
    model = dl4j_import.load(dated(unzipped(BETA7.path), (2021, 5, 14)), compile=False)
    assert_matches(model(BETA7.feed()), BETA7.outputs)
    june = dated(unzipped(BETA7.path), (2021, 6, 14))
    assert asked(june) == {"dl4j_version": ["1.0.0-beta7", "1.0.0-M1"]}


def in_project(folder, version):
    (folder / ".git").mkdir()
    (folder / "pom.xml").write_text(POM.format(version))
    (folder / "models").mkdir()
    (path := folder / "models" / "net.zip").write_bytes(BETA7.path.read_bytes())
    return path


def test_the_build_around_a_model_settles_its_release(tmp_path, capsys):
    path = in_project(tmp_path, "1.0.0-beta7")
    assert_matches(dl4j_import.load(path, compile=False)(BETA7.feed()), BETA7.outputs)
    assert main(["inspect", str(path)]) == 0
    assert "read as 1.0.0-beta7, which the project's build names" in capsys.readouterr().out


def test_a_build_that_cannot_have_written_the_file_settles_nothing(tmp_path):
    assert "dl4j_version" in asked(in_project(tmp_path, "1.0.0-M2.1"))


def test_a_difference_in_masks_is_asked_for_only_with_masks():
    entries = unzipped(RECORDINGS / "0.7.2" / "mask_graves_bidirectional.zip")
    tree = json.loads(entries["configuration.json"])
    for conf in tree["confs"]:
        # This key is all that tells 0.7.2 from 0.8.0.
        next(iter(conf["layer"].values())).pop("biasL1")
    source = zipped(entries | {"configuration.json": json.dumps(tree)})
    report = dl4j_import.describe(source)
    assert report.choices == ()
    assert any("with masks, you must state the release" in each for each in report.warnings)
    assert asked(source, masks=True) == {"dl4j_version": ["0.7.2", "0.8.0"]}


@pytest.mark.parametrize(("outputs", "is_asked"), [(1, True), (3, False)])
def test_softmax_is_asked_about_only_over_one_output(outputs, is_asked):
    layers = [dense(2, outputs), layer("ActivationLayer", activationFn=activation("Softmax"))]
    tree = {"confs": [{"layer": each} for each in layers], "validateOutputLayerConfig": True}
    choices = dl4j_import.describe(model_zip(tree, random(3 * outputs))).choices
    assert ["softmax over one output" in each.question for each in choices] == [True] * is_asked


def test_releases_that_train_differently_leave_the_model_uncompiled():
    loss = {"@class": "org.nd4j.linalg.lossfunctions.impl.LossMSE"}
    last = layer("OutputLayer", nin=3, nout=2, lossFn=loss, iupdater=sgd(0.1))
    # Up to beta4 a batch is counted by its examples, and later by its labels' rows.
    tree = chain(last, preprocessors={"0": preprocessor("RnnToFeedForward")})
    source = model_zip(tree, random(8))
    with pytest.warns(ModelWarning, match=r"not compiled.*beta4 or 1\.0\.0-beta5.*--dl4j-version"):
        assert not dl4j_import.load(source, input_shapes=(3, 5)).compiled
    assert dl4j_import.load(source, input_shapes=(3, 5), dl4j_version="beta5").compiled


def test_a_stored_normalizer_is_asked_for():
    assert asked(TABLE) == {"normalize": [True, False]}


@pytest.mark.parametrize(
    "entry", [{"normalizer.bin": b"\0\x0aNORMALIZER\0"}, {"preprocessor.bin": b"\xac\xed\0\5"}]
)
def test_a_normalizer_that_cannot_be_read_is_not_left_out_unasked(entry):
    recorded = Recorded.named("lstm")
    source = zipped(unzipped(recorded.path) | entry)
    assert asked(source) == {"normalize": ["FILE", False]}
    with pytest.raises(dl4j_import.ModelError, match=next(iter(entry))):
        dl4j_import.load(source, normalize=True)
    model = dl4j_import.load(source, normalize=False, compile=False)
    assert_matches(model(recorded.feed()), recorded.outputs)


def test_calibrating_does_not_settle_the_normalizer(tmp_path, capsys):
    rows = next(TABLE.parent.glob("*.csv"))
    words = [
        "convert",
        TABLE,
        "-o",
        tmp_path / "m.onnx",
        "--quantize",
        "int8",
        "--calibration",
        rows,
    ]
    assert main(list(map(str, words))) == 1
    assert "--no-normalize" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


def test_a_constant_column_makes_the_release_matter(capsys, tmp_path):
    edges = unzipped(FIXTURES / "normalizer_edges" / "1.0.0-M2" / "float.zip")
    entries = unzipped(RECORDINGS / "1.0.0-M2" / "dense.zip")
    (path := tmp_path / "m.zip").write_bytes(
        zipped(entries | {"normalizer.bin": edges["standardize/normalizer.bin"]})
    )
    assert list(asked(path)) == ["dl4j_version", "normalize"]
    assert list(asked(path, normalize=True)) == ["dl4j_version"]
    assert main(["inspect", str(path)]) == 0
    assert "divided by 1e-5 or by 1" in " ".join(capsys.readouterr().out.split())
    assert dl4j_import.load(path, normalize=False, compile=False).outputs


def test_everything_is_asked_at_once_and_the_flags_can_be_pasted(tmp_path, capsys):
    (path := tmp_path / "a model.zip").write_bytes(with_normalizer(BETA7))
    command = ["convert", str(path), "-o", str(tmp_path / "out.keras")]
    assert main(command) == 1
    rows = [line for line in capsys.readouterr().err.splitlines() if line.startswith("    --")]
    flags = [line.strip().partition("  ")[0] for line in rows]
    assert (flags[0], flags[-1]) == ("--dl4j-version 1.0.0-beta7", "--no-normalize")
    assert not (tmp_path / "out.keras").exists()
    assert main([*command, *shlex.split(flags[0]), flags[-1]]) == 0
    assert_matches(keras.saving.load_model(tmp_path / "out.keras")(BETA7.feed()), BETA7.outputs)


def test_an_upgrade_does_not_bake_a_guess_in(tmp_path, capsys):
    assert main(["convert", str(BETA7.path), "-o", str(tmp_path / "up.zip")]) == 1
    assert "--dl4j-version 1.0.0-beta7" in capsys.readouterr().err


def test_verify_asks_too():
    with pytest.raises(ChoiceError, match="dl4j_version"):
        dl4j_import.verify(BETA7.path, inputs=BETA7.inputs, expected=BETA7.outputs)


def test_inspect_lists_the_choices_as_json_and_strict_counts_them(capsys):
    assert main(["inspect", str(TABLE), "--json", "--strict"]) == 1
    (choice,) = json.loads(capsys.readouterr().out)["choices"]
    flags = [(each["value"], each["flag"]) for each in choice["candidates"]]
    assert (choice["option"], flags) == (
        "normalize",
        [(True, "--normalize"), (False, "--no-normalize")],
    )


def test_the_error_crosses_a_process_boundary():
    with pytest.raises(ChoiceError) as caught:
        dl4j_import.load(TABLE)
    copy = pickle.loads(pickle.dumps(caught.value))
    assert (str(copy), copy.choices) == (str(caught.value), caught.value.choices)
