"""One Word2Vec as DL4J 1.0.0-M2.1 saves it in four ways. The full model's expTable is cut short."""

import numpy as np
import pytest

from dl4j_import import FileFormatError, WordVectors
from helpers import ROOT

FOLDER = ROOT / "tests" / "data" / "vector_records"
FULL, ENCODED = ((FOLDER / f"{n}.txt").read_bytes() for n in ("full_model", "sequence_vectors"))


@pytest.mark.parametrize(
    "source",
    [FULL, FULL.replace(b"\n\n", b"\n0.0 1.0\n"), ENCODED, FOLDER / "sequence_vectors.zip"],
    ids=["full", "negative sampling", "with a factory", "without"],
)
def test_words_have_the_indices_and_vectors_that_java_restores(source):
    vectors = WordVectors(source)
    assert vectors.indices == {"tea": 0, "soup": 1, "hot": 2, "café": 3}
    expected = np.loadtxt(FOLDER / "word_vectors.txt", "f4", skiprows=1, usecols=range(1, 6))
    np.testing.assert_array_equal(vectors.matrix, expected, strict=True)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (FULL[:-30], "writeFullModel.*line 7 .*cut short"),
        (ENCODED[:-30], "writeSequenceVectors.*line 8 .*cut short"),
        (b"\n".join(FULL.splitlines()[:-1]), "promises 4 words, but it holds 3"),
        (FULL.replace(b'"idx":2', b'"idx":1'), "a gap or a repeat"),
        (FULL.replace(b",0.04191935062408447", b""), "line 7"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_damage_is_named(data, cause):
    with pytest.raises(FileFormatError, match=cause):
        WordVectors(data)
