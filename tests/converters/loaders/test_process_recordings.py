"""Saved processes against the rows of the real DataVec."""

import gzip
import json
from functools import cache

import numpy as np
import pytest

from dl4j_converters.loaders.process.plan import Failure
from dl4j_converters.loaders.process.reading import STEPS, read_process
from dl4j_converters.loaders.process.values import to_text
from recorded import FIXTURES


@cache
def cases(release):
    return json.loads(gzip.decompress((FIXTURES / "processes" / f"{release}.json.gz").read_bytes()))


def outcome(plan, row):
    with np.errstate(all="ignore"):
        values = plan.run(row.split(";"))
    if values is None:
        return "filtered"
    if isinstance(values, Failure) or any(isinstance(value, Failure) for value in values):
        return "throws"
    return [to_text(value) for value in values]


@pytest.mark.parametrize("form", ["json", pytest.param("yaml", marks=pytest.mark.long)])
@pytest.mark.parametrize("release", ["1.0.0-M2.1", "1.0.0-alpha"])
def test_rows_are_datavecs_to_the_digit(release, form):
    wrong = []
    for name, case in cases(release).items():
        plan = read_process(case[form].encode())
        assert [column.name for column in plan.columns] == case["names"], name
        for row, expected in zip(case["rows"], case["results"], strict=True):
            # That release stops at hexadecimal numbers, which the later ones read.
            if release == "1.0.0-alpha" and row.startswith("0x"):
                continue
            found = outcome(plan, row)
            if name == "float Modulus" and "throws" not in (found, expected):
                # Before Java 19, a power of two can be written with a needless last digit.
                found, expected = np.float32(found[0]), np.float32(expected[0])
                np.testing.assert_equal(found, expected)
            # Java itself promises such functions only to the last bit.
            elif name.startswith("function") and "throws" not in (found, expected):
                np.testing.assert_allclose(np.double(found[0]), np.double(expected[0]), rtol=1e-15)
            elif found != expected:
                wrong.append((name, row, found, expected))
    assert not wrong, "\n".join(map(str, wrong))


def test_every_step_is_recorded():
    saved = "".join(case["json"] for case in cases("1.0.0-M2.1").values()).replace("Transform", "")
    assert [name for name in STEPS if f'.{name}"' not in saved] == []
