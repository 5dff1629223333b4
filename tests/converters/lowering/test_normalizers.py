import pytest

import dl4j_import
from dl4j_import import ModelError, ModelWarning
from helpers import SHAPES, assert_matches, unzipped, zipped
from recorded import FIXTURES, Recorded, recording_id

ALL = sorted(FIXTURES.glob("normalizers/*/*.zip"))
ONE = FIXTURES / "normalizers" / "1.0.0-M2.1" / "min_max_constant_column.zip"


@pytest.mark.parametrize("path", ALL, ids=recording_id)
def test_built_in_normalizer_matches_dl4js(path):
    recorded = Recorded(path, path.parent.name)
    assert_matches(recorded.load(normalize=True)(recorded.feed()), recorded.outputs)


@pytest.mark.parametrize("prefix", [b"", b"\xfe\xff"])
def test_a_normalizer_in_its_own_file(prefix, tmp_path):
    entries, recorded = unzipped(ONE), Recorded(ONE)
    (tmp_path / "scaler").write_bytes(prefix + entries.pop("normalizer.bin"))
    model = dl4j_import.load(zipped(entries), normalize=tmp_path / "scaler")
    assert_matches(model(recorded.feed()), recorded.outputs)


def test_leaving_it_out_must_be_asked_for(recwarn):
    bare = dl4j_import.load(ONE, normalize=False, compile=False)
    assert not [each for each in bare.layers if "normalize" in each.name]
    assert not [each for each in recwarn if each.category is ModelWarning]
    with pytest.raises(dl4j_import.ChoiceError, match="MIN_MAX normalizer"):
        dl4j_import.load(ONE)


@pytest.mark.parametrize(
    ("data", "words"),
    [(b"\xac\xed\0\5", "Java-serialized"), (unzipped(ONE)["normalizer.bin"][:-9], "cut short")],
)
def test_an_unreadable_one_is_refused_with_its_cause(data, words):
    source = zipped({**unzipped(ONE), "normalizer.bin": data})
    with pytest.raises(dl4j_import.ChoiceError, match=f"normalizer.bin.*{words}"):
        dl4j_import.load(source)
    with pytest.raises(ModelError, match=words):
        dl4j_import.load(source, normalize=True)


@pytest.mark.parametrize(
    ("choice", "words"),
    [
        (True, "holds no normalizer"),
        (unzipped(ONE)["normalizer.bin"], r"statistics for \d features"),
    ],
)
def test_a_missing_or_foreign_normalizer_is_refused(choice, words):
    with pytest.raises(ModelError, match=words):
        dl4j_import.load(SHAPES / "model.zip", normalize=choice)
