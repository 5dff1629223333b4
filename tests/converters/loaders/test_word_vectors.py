import gzip
import io
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import dl4j_import
from dl4j_import import FileFormatError, ModelError, ModelWarning, Sentences, WordVectors
from sentences_recorded import FOLDER, RECORDED

FILES = sorted(RECORDED["vectors"])
TEXT = "2 3\ntea 0.5 -1.0E-2 3\ncafé 4 5.25 -6\n"
ROWS = np.array([[0.5, -0.01, 3], [4, 5.25, -6]], np.float32)


def binary(words, rows, end=b"\n"):
    records = (f"{w} ".encode() + row.tobytes() + end for w, row in zip(words, rows, strict=True))
    return b"%d %d\n" % rows.shape + b"".join(records)


def zipped(name, data):
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        archive.writestr(name, data)
    return file.getvalue()


@pytest.mark.parametrize("packed", [bytes, gzip.compress])
@pytest.mark.parametrize("name", FILES)
def test_each_format_gives_dl4js_words_and_vectors(name, packed):
    vectors, expected = WordVectors(packed((FOLDER / name).read_bytes())), RECORDED["vectors"][name]
    assert list(vectors.words) == list(expected)
    assert list(vectors.indices.items()) == [(word, row) for row, word in enumerate(expected)]
    np.testing.assert_array_equal(vectors.matrix, np.float32(list(expected.values())), strict=True)


@pytest.mark.parametrize(
    "text",
    [
        TEXT[4:],
        TEXT.strip(),
        "\ufeff" + TEXT,
        "\n" + TEXT.replace("\n", "\n \n"),
        *(TEXT.replace("\n", end) for end in ("\r\n", "\r", " \n")),
        *(TEXT.replace(" ", space) for space in ("\t", "  ")),
        TEXT.replace(".", ","),
    ],
)
def test_text_as_people_save_it(text):
    vectors = WordVectors(text.encode())
    assert vectors.words == ("tea", "café")
    np.testing.assert_array_equal(vectors.matrix, ROWS)


@pytest.mark.parametrize("word", ["<unk>", "</s>", ",", "#", '"', "7", "PK", "a\u00a0b"])
def test_any_word_may_come_first(word):
    assert WordVectors(f"{word} 0.5 2.5\ntea 1 2".encode()).words == (word, "tea")


@pytest.mark.parametrize("kind", ["text", "binary", "binary without line breaks"])
def test_a_file_of_several_pieces(kind):
    rows = np.random.default_rng(0).normal(size=(4500, 61)).astype("<f4")
    words = [f"wörd{index}" for index in range(len(rows))]
    if kind == "text":
        pairs = zip(words, rows.tolist(), strict=True)
        data = "\n".join(" ".join(map(str, [word, *row])) for word, row in pairs).encode()
    else:
        data = binary(words, rows, b"\n" * (kind == "binary"))
    vectors = WordVectors(data)
    assert list(vectors.words) == words
    np.testing.assert_array_equal(vectors.matrix, rows)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"", "empty"),
        (b"0 3\n", "no word vectors"),
        (b"<html><body>", "a web page"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (TEXT.encode("utf-16"), "save it as UTF-8"),
        (TEXT.replace("2 3", "5 3").encode(), "promises 5 words, but it holds 2"),
        (TEXT.replace(" -6", "").encode(), "line 3 is not one word and 3 numbers"),
        (TEXT.replace("5.25", "five").encode(), "line 3"),
        (TEXT.replace("café", "iced tea").encode(), "line 3"),
        (TEXT.replace("tea", "iced tea").encode(), "line 2"),
        (TEXT.replace("café", "B64:?").encode(), "line 3"),
        (("My vectors\n" + TEXT).encode(), "line 1"),
        (binary(["a", "b"], ROWS)[:-3], "follows word 1 of 2"),
        (gzip.compress(TEXT.encode())[:-9], "cannot be read"),
        (zipped("glove.txt", TEXT), "holds glove.txt.*unpack it"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(data, cause, tmp_path):
    (path := tmp_path / "given").write_bytes(data)
    with pytest.raises(FileFormatError, match=f"given: .*{cause}"):
        WordVectors(path)


@pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(FILES), st.integers(0, 5000), st.integers(0, 9), st.binary(max_size=4))
def test_damage_gives_vectors_or_a_refusal(name, place, removed, added):
    data = (FOLDER / name).read_bytes()
    place %= len(data)
    try:
        vectors = WordVectors(data[:place] + added + data[place + removed :])
    except ModelError:
        return
    assert vectors.matrix.shape == (len(vectors.words), 5)


def test_the_limit_on_parameters_holds():
    data = binary(map(str, range(5000)), np.ones((5000, 100), "<f4"))
    with dl4j_import.limits(parameters=1000), pytest.raises(FileFormatError, match="limit is"):
        WordVectors(gzip.compress(data))


REPEATING = ["hot", "cold", "soup", "hot", "tea"]
REPEATING_TEXT = "5 1\n" + "".join(f"{word} {row}.5\n" for row, word in enumerate(REPEATING))


@pytest.mark.parametrize(
    "data",
    [REPEATING_TEXT.encode(), binary(REPEATING, np.float32([[0.5], [1.5], [2.5], [3.5], [4.5]]))],
    ids=["text", "binary"],
)
def test_a_repeated_word_shifts_the_words_after_it_as_in_dl4j(data):
    """The indices are those of readWord2VecModel in 0.9.1 and, for text, in 1.0.0-M2.1."""
    with pytest.warns(ModelWarning, match="more than once.*'hot'"):
        assert WordVectors(data).indices == {"hot": 3, "cold": 1, "soup": 2, "tea": 3}


def test_a_repeated_word_in_a_zip_takes_its_last_vector_as_in_dl4j():
    vectors = WordVectors(zipped("syn0.txt", REPEATING_TEXT))
    assert vectors.indices == {"hot": 3, "cold": 1, "soup": 2, "tea": 4}


def test_words_that_are_not_utf8_need_their_charset():
    with pytest.raises(FileFormatError, match="--encoding"):
        WordVectors(TEXT.encode("cp1252"))
    for charset in ("cp1252", "utf-8"):
        assert WordVectors(TEXT.encode(charset), encoding="cp1252").words == ("tea", "café")


def test_a_word_that_was_cut_short_spoils_no_other():
    data = "\ufeffa 0.5\ncafé 1\n".encode() + "thé".encode()[:-1] + b" 2"
    vectors = WordVectors(b"a 3.5\n" + data, encoding="utf-8")
    assert vectors.words[:3] == ("a", "\ufeffa", "café")


def test_the_embedding_holds_the_vectors():
    vectors = Sentences(TEXT.encode(), max_length=3).vectors
    frozen = vectors.embedding()
    np.testing.assert_array_equal(frozen(np.array([[1, 0]])), ROWS[None, ::-1])
    assert not frozen.trainable_weights
    assert vectors.embedding(trainable=True).trainable_weights


@pytest.mark.parametrize("name", FILES)
def test_vectors_given_as_a_model_point_to_sentences(name):
    with pytest.raises(FileFormatError, match=r"--word-vectors.*Sentences"):
        dl4j_import.describe(FOLDER / name)
