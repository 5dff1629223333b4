"""What is read a block at a time is, bit for bit, what is read a cell at a time."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dl4j_converters.loaders import rows, table_parsing
from dl4j_converters.loaders.numerals import Notation
from dl4j_converters.loaders.table_text import Text
from dl4j_import import FileFormatError, Sequences, Table
from table_rows import numbered_rows

ODD = [
    *("", " ", "1f", "1d", "0x1F", "0x1p3", "NaN", "nan", "-inf", "Infinity", "1_000", "#", "1#2"),
    *("\u0661\u0662", "\uff11.5", "\u22121", "\u00b2", "1\u00a0234", "\u00a01", " 2 ", "1 2", "1j"),
    *("1e999", "1e39", "1e-46", "-0", "+.5", "5.", ".", "-", "1e", "1.234", "1,234", "1.234,5"),
    *("3.4028235e38", "3.4028234e38", "1.00000005960464477539062500001", "16777217", "1\n2", "Sum"),
]
PLAIN = st.integers(-999, 999).map(str) | st.floats(allow_nan=False).map(repr)
CELLS = st.one_of(PLAIN, PLAIN, st.sampled_from(ODD), st.text("0123456789+-.,eE_xf ", max_size=6))


@pytest.mark.parametrize("mark", [".", ",", None])
def test_a_cell_is_read_as_on_its_own_or_is_left(mark):
    notation = Notation(mark, has_groups=False)

    def check(cell):
        if (values := notation.values([cell.strip()], [0])) is not None:
            assert values.tobytes() == np.float64(notation.value(cell.strip())).tobytes()

    for cell in ODD:
        check(cell)
    settings(max_examples=60, deadline=None)(given(CELLS)(check))()
    assert notation.values(["12", f"-3{mark or ''}5"], [0]).tolist() == [
        [12],
        [-3.5 if mark else -35],
    ]


def outcome(loader, data):
    try:
        found = list(numbered_rows(loader, data))
    except FileFormatError as error:
        return str(error)
    return [(at, row.tobytes() if isinstance(row, np.ndarray) else str(row)) for at, row in found]


@pytest.mark.long
@settings(max_examples=200, deadline=None)
@given(
    st.lists(st.lists(PLAIN, min_size=3, max_size=3) | st.lists(CELLS, max_size=4), max_size=12),
    st.sampled_from([",", ";", "\t", " "]),
    st.sampled_from(["{}", '"{}"']),
    st.sampled_from([".", ","]),
    st.sampled_from([None, 0, -1]),
    st.sampled_from(["float32", "float64"]),
)
def test_a_table_has_the_same_numbers_and_messages(grid, separator, quoted, mark, label, dtype):
    lines = (separator.join(quoted.format(cell.replace(".", mark)) for cell in row) for row in grid)
    loader, data = Table(label, dtype=dtype), "\n".join(lines).encode("utf-8-sig")
    with mock.patch.object(Notation, "values", return_value=None):
        expected = outcome(loader, data)
    with mock.patch.object(table_parsing, "_FEW_ROWS", 1):
        assert outcome(loader, data) == expected


@settings(max_examples=150, deadline=None)
@given(st.text("1a,,;\n\n\r \t\x0b\x85\u2028", max_size=20), st.sampled_from(",;\t "))
def test_lines_are_split_as_the_csv_module_splits_them(piece, separator):
    text = Text()
    text.append(piece)
    with mock.patch.object(rows, "_BLOCK_BYTES", 4):
        assert list(rows.all_rows(text, separator)) == list(rows.rows_of([piece], separator))


@pytest.mark.parametrize(("window", "stride"), [(1, 1), (4, 1), (3, 2), (2, 7)])
def test_windows_run_across_blocks(monkeypatch, window, stride):
    monkeypatch.setattr(rows, "_BLOCK_BYTES", 25)
    values = np.random.default_rng(0).integers(100, size=(40, 2)).tolist()
    data = "".join(f"{a},{b}\n" for a, b in values).encode()
    found = Sequences(window=window, stride=stride).arrays(data)[0].transpose(0, 2, 1)
    assert found.tolist() == [values[at : at + window] for at in range(0, 41 - window, stride)]
