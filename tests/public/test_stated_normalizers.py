"""Normalizers that were never saved, against what the real DL4J made of the same data."""

import io
from dataclasses import replace

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.building import open_choices
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.dl4j.normalizer_choice import chosen_normalizer
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.options import Options
from dl4j_import import FileFormatError, JavaError, ModelError, Normalizer, ShapeError
from dl4j_import.cli import main
from dl4j_import.cli.arguments import parse_arguments
from helpers import assert_matches, chain, dense, layer, model_zip, unzipped, vector
from recorded import FIXTURES, Recorded

LATEST = "1.0.0-M2.1"
RELEASES = ["0.7.0", "0.7.1", "0.7.2", "1.0.0-beta2", "1.0.0-beta3", "1.0.0-M1.1", LATEST]
IDENTITY = model_zip(chain(layer("ActivationLayer")), np.zeros(0, "float32"))
TABLE = FIXTURES / "tables" / "table.csv"


def cases(release):
    found = {}
    for entry, data in unzipped(FIXTURES / "stated_normalizers" / f"{release}.zip").items():
        name, _, part = entry.partition("/")
        if part:
            value = np.load(io.BytesIO(data)) if part.endswith(".npy") else data
            found.setdefault(name, {})[part[:-4]] = value
    return found


def fitted(name, case):
    if name in ("vgg16", "image"):
        return Normalizer.vgg16() if name == "vgg16" else Normalizer.image_scaler(-1, 2, 10)
    data = [case["features"]]
    if "labels" in case:
        data = [iter(np.split(case[part], [5, 6])) for part in ("features", "labels")]
    if name.startswith("standardize"):
        return Normalizer.standardize(*data, mask=case.get("mask"))
    return Normalizer.min_max(*data, low=-1, high=3, mask=case.get("mask"))


def from_files(name, case):
    files = [case[part] for part in sorted(case) if part.startswith("statistics")]
    if name.startswith("standardize"):
        return Normalizer.standardize_from_files(*files)
    return Normalizer.min_max_from_files(*files, low=-1, high=3)


def chosen(stated, release):
    return chosen_normalizer(read_dl4j(IDENTITY, dl4j_version=release), stated)


def assert_scales_as_recorded(stated, release, case):
    normalizer, _ = chosen(stated, release)
    sides = [(normalizer.inputs[0], case["raw"], case["transformed"])]
    if "labels" in case:
        sides.append((normalizer.outputs[0], case["labels"], case["transformed_labels"]))
    for scaling, raw, expected in sides:
        ours = (np.moveaxis(raw, 1, -1) - scaling.center) / scaling.spread + scaling.floor
        np.testing.assert_allclose(np.moveaxis(ours, -1, 1), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("release", RELEASES)
def test_fits_and_scales_as_the_release_does(release):
    recorded = cases(release)
    assert len(recorded) == {"0.7.0": 2, "0.7.1": 2, "0.7.2": 8}.get(release, 10)
    for name, case in recorded.items():
        assert_scales_as_recorded(fitted(name, case), release, case)


@pytest.mark.parametrize("release", ["0.6.0", *RELEASES])
def test_reads_the_old_files_of_statistics(release):
    recorded = {name: case for name, case in cases(release).items() if "statistics_0" in case}
    assert len(recorded) >= 2
    for name, case in recorded.items():
        assert_scales_as_recorded(from_files(name, case), release, case)


def test_the_oldest_releases_fit_another_deviation_and_are_refused():
    case = cases("0.6.0")["standardize_rows"]
    with pytest.raises(AssertionError):
        assert_scales_as_recorded(fitted("standardize", case), "0.7.0", case)
    with pytest.raises(dl4j_import.UnsupportedError, match="MEAN_FILE,DEVIATION_FILE"):
        chosen(fitted("standardize", case), "0.6.0")


def test_asks_where_the_release_leaves_the_order_of_the_means_open():
    both = replace(read_dl4j(IDENTITY), candidates=tuple(map(release_index, ("beta2", "beta3"))))
    (choice,) = open_choices(both, Options(normalize=Normalizer.vgg16()))
    assert "order of VGG16's means" in choice.question


@pytest.mark.parametrize("name", ["vgg16", "image", "standardize_images"])
def test_is_built_into_the_model_and_verified(name):
    case = cases(LATEST)[name]
    options = {"input_shapes": case["raw"].shape[1:], "dl4j_version": LATEST}
    model = dl4j_import.load(IDENTITY, normalize=fitted(name, case), compile=False, **options)
    assert_matches(model(case["raw"]), case["transformed"])
    arrays = {"inputs": case["raw"], "expected": case["transformed"]}
    assert dl4j_import.verify(IDENTITY, normalize=fitted(name, case), **arrays, **options).ok


@pytest.mark.parametrize(
    ("make", "error", "message"),
    [
        (lambda: Normalizer.standardize([]), ModelError, "no training data"),
        (lambda: Normalizer.standardize("a.csv"), TypeError, "Table"),
        (lambda: Normalizer.min_max(np.array([[1, np.nan]])), ModelError, "column 1"),
        (lambda: Normalizer.min_max([np.ones((2, 3)), np.ones((2, 4))]), ShapeError, "same"),
        (lambda: Normalizer.standardize([[1, 2], [3, 4]]), ShapeError, "each batch"),
        (lambda: Normalizer.image_scaler(1, 1), ValueError, "different"),
        (lambda: Normalizer.standardize_from_files(TABLE, TABLE), FileFormatError, "ND4J"),
        (
            lambda: Normalizer.min_max_from_files(vector(np.ones(2)), vector(np.zeros(2))),
            FileFormatError,
            "minimum's file first",
        ),
    ],
)
def test_refuses(make, error, message):
    with pytest.raises(error, match=message):
        make()


def on_the_command_line(text):
    stated = parse_arguments(["convert", "m.zip", "-o", "m.keras", "--normalizer", text]).normalize
    return chosen(stated, LATEST)[0]


def test_is_stated_on_the_command_line(tmp_path, capsys):
    image = on_the_command_line("image:low=-1,high=1").inputs[0]
    assert (image.spread, image.floor) == (127.5, -1)
    assert on_the_command_line("vgg16").inputs[0].center[0] == 103.939
    found = on_the_command_line(f"standardize:{TABLE},label=depth:price,fit_labels=true")
    for scaling, part in ((found.inputs[0], "features"), (found.outputs[0], "labels")):
        data = np.load(TABLE.with_name(f"regression_{part}.npy"))
        np.testing.assert_allclose(scaling.spread, data.std(0), rtol=1e-6)
    for name, values in (("min", [1.0, 2]), ("max", [3.0, 8])):
        (tmp_path / name).write_bytes(vector(np.array(values)))
    files = f"min-max:{tmp_path / 'min'},{tmp_path / 'max'},high=2"
    assert on_the_command_line(files).inputs[0].spread.tolist() == [1, 3]
    assert main(["convert", "m.zip", "-o", str(tmp_path), "--force", "--normalizer", files]) == 1
    assert "would replace" in capsys.readouterr().err
    with pytest.raises(SystemExit):
        on_the_command_line("image:-1,1")
    assert "takes low=, high=, bits=" in capsys.readouterr().err


@pytest.mark.parametrize("name", ["bad.csv", "bad.npy", "missing.csv", "missing.npy"])
def test_a_bad_file_of_training_data_is_no_wrong_usage(name, tmp_path, capsys):
    if name.startswith("bad"):
        (tmp_path / name).write_text("1,2\n3,x\n")
    assert main(["predict", "m.zip", "x", "--normalizer", f"standardize:{tmp_path / name}"]) == 1
    assert name in capsys.readouterr().err


def test_verify_refuses_a_release_that_cannot_be_handed_a_normalizer():
    source = model_zip(chain(dense(2, 3)), np.ones(9, "float32"))
    with pytest.raises(JavaError, match="Compare with a later release"):
        dl4j_import.verify(source, dl4j="0.7.2", normalize=Normalizer.image_scaler())


@pytest.mark.java
@pytest.mark.parametrize(
    ("name", "release"),
    [("vgg16", "1.0.0-beta2"), ("image", LATEST), ("min_max", LATEST)],
)
def test_the_real_dl4j_is_handed_it(name, release):
    stated = Normalizer.min_max(np.random.default_rng(0).normal(5, 9, (4, 3, 2, 2)))
    stated = fitted(name, {}) if name in ("vgg16", "image") else stated
    source = Recorded.named("conv1d", release).path
    assert dl4j_import.verify(source, dl4j=release, normalize=stated, helpers=False).ok


@pytest.mark.java
@pytest.mark.parametrize("release", ["0.8.0", "0.9.1"])
def test_a_release_that_cannot_restore_an_image_scaler_is_handed_one(release):
    source, scaler = Recorded.named("conv1d", release).path, Normalizer.image_scaler(-1, 2, bits=6)
    assert dl4j_import.verify(source, dl4j=release, normalize=scaler).ok
