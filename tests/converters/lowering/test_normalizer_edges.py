"""Each release's transform and revert, on columns that are constant or nearly so."""

import io
import warnings

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.options import Options
from dl4j_import import ModelWarning
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.notes import about_reading
from helpers import chain, layer, model_zip, unzipped
from recorded import FIXTURES, recording_id

FOLDER = FIXTURES / "normalizer_edges"
COLUMNS = 13


def cases(path):
    found = {}
    for entry, data in unzipped(path).items():
        name, _, part = entry.partition("/")
        is_array = part.endswith(".npy")
        found.setdefault(name, {})[part[:-4]] = np.load(io.BytesIO(data)) if is_array else data
    return found


def around_identity(case, release):
    """The layers before and after a network that changes nothing, and the warnings."""
    raw = case["raw"]
    source = model_zip(chain(layer("ActivationLayer")), np.zeros(0, raw.dtype))
    options = {"input_shapes": raw.shape[1:], "dl4j_version": release, "compile": False}
    with warnings.catch_warnings(record=True) as said:
        warnings.simplefilter("always")
        model = dl4j_import.load(source, normalize=case["normalizer"], **options)
    halves = [[], []]
    for each in model.layers[1:]:
        if "normalize" in each.name:
            halves["denormalize" in each.name].append(each)
    return halves, [str(each.message) for each in said if each.category is ModelWarning]


def applied(layers, x):
    for each in layers:
        x = each(x)
    return np.asarray(x)


def assert_columns_match(ours, theirs, tolerance):
    """Column by column, since their scales differ by nine orders of magnitude."""
    for column in range(COLUMNS):
        expected = theirs[:, column]
        if np.isfinite(expected).all():
            limit = tolerance * np.abs(expected).max()
            np.testing.assert_allclose(ours[:, column], expected, 0, limit, err_msg=str(column))


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/*.zip")), ids=recording_id)
def test_transform_and_revert_match_the_releases(path):
    tolerance = 1e-5 if path.stem == "float" else 1e-9
    for name, case in cases(path).items():
        (before, after), said = around_identity(case, path.parent.name)
        assert_columns_match(applied(before, case["raw"]), case["transformed"], tolerance)
        if "reverted" in case:
            assert_columns_match(applied(after, case["raw"]), case["reverted"], tolerance)
        gives_nan = not np.isfinite(case["transformed"]).all()
        assert any("range of 0" in each for each in said) == gives_nan, name


def test_doubt_about_a_constant_column_is_asked_about():
    normalizer = cases(FOLDER / "1.0.0-M2" / "float.zip")["standardize"]["normalizer"]
    # Nothing in so plain a configuration tells its release.
    source = chain(layer("ActivationLayer"))
    with pytest.raises(dl4j_import.ChoiceError, match=r"divided by 1e-5 or by 1.*column 0"):
        dl4j_import.load(source, input_shapes=(COLUMNS,), normalize=normalizer, compile=False)


@pytest.mark.parametrize(("release", "count"), [("1.0.0-M2.1", 1), ("1.0.0-beta7", 0)])
def test_verify_says_when_convert_would_scale_a_constant_column_otherwise(release, count):
    normalizer = cases(FOLDER / "1.0.0-M2" / "float.zip")["standardize"]["normalizer"]
    old = FIXTURES / "normalizers" / "0.9.1" / "standardize_vector.zip"
    case = Case(read_dl4j(old, dl4j_version=release), [], {}, Options(normalize=normalizer))
    said = list(about_reading(case, release, None))
    assert ["divided by 1e-5 or by 1" in each for each in said] == [True] * count
