"""A table with a process: files as people save them, refusals, limits and scalers."""

import json
from pathlib import Path

import numpy as np
import pytest

from dl4j_converters.loaders.base import sized_for
from dl4j_converters.loaders.normalizer_text import normalizer_files, parse_normalizer
from dl4j_converters.loaders.table import examples
from dl4j_import import FileFormatError, ModelError, ModelWarning, Table, UnsupportedError
from table_rows import numbered_rows

pytestmark = pytest.mark.filterwarnings("ignore:.*the process filters out")

SCHEMA = [
    {"String": {"name": "id"}},
    {"Categorical": {"name": "plan", "stateNames": ["basic", "café"]}},
    {"Integer": {"name": "months"}},
    {"Double": {"name": "fee"}},
    {"Categorical": {"name": "left", "stateNames": ["no", "yes"]}},
]
HEADER = "id,plan,months,fee,left\n"
DATA = "A,café,7,1250.5,yes\nB,basic,1,3,no\nC,basic,30,0.25,no\nD,basic,2,8,yes\n"
CLEAN = [[0, 1, 7, 625.25], [1, 0, 30, 0.125], [1, 0, 2, 4]]


def step(name, **fields):
    return {"transform": {name: fields}}


def where(name, **fields):
    return {"filter": {"ConditionFilter": {"condition": {name: fields}}}}


STEPS = [
    step("RemoveColumnsTransform", columnsToRemove=["id"]),
    where("IntegerColumnCondition", columnName="months", op="LessThan", value=2),
    step("CategoricalToOneHotTransform", columnName="plan"),
    step("CategoricalToIntegerTransform", columnName="left"),
    step("DoubleMathOpTransform", columnName="fee", mathOp="Divide", scalar=2.0),
]
VALID = {"filter": {"FilterInvalidValues": {"filterAnyInvalid": True}}}


@pytest.fixture(autouse=True)
def in_scratch(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def table(steps=STEPS, schema=SCHEMA, label="left", **options):
    tree = {"initialSchema": {"Schema": {"columns": schema}}, "actionList": steps}
    Path("process.json").write_text(json.dumps(tree))
    return Table(label, process="process.json", **options)


def features(text, *steps, **options):
    return table(*steps, **options).arrays(text.encode())[0].tolist()


def test_a_filtered_row_is_reported_and_the_others_keep_their_numbers():
    text = HEADER + DATA + "E,gold,5,1,no\nF,basic,5\n"
    with pytest.warns(ModelWarning, match="filters out 1 of 6 rows: 3$"):
        found = dict(numbered_rows(table(), text.encode()))
    assert list(found) == [2, 4, 5, 6, 7]
    assert [found[number].tolist() for number in (2, 4, 5)] == CLEAN
    assert "row 6, step 3 (CategoricalToOneHotTransform) on 'plan': 'gold' is" in str(found[6])
    assert "row 7, it has 3 cells, not 5" in str(found[7])


@pytest.mark.parametrize("steps", [STEPS, [VALID, *STEPS]])
@pytest.mark.parametrize(
    "text",
    [
        DATA,
        "Customers\n\n" + HEADER.upper() + DATA,
        "Key,Tariff,Age,Price,Gone\n" + DATA,
        (HEADER + DATA).replace(",", ";").replace("1250.5", "1.250,5").replace("0.25", "0,25"),
        (HEADER + DATA).replace(",", ", "),
        (HEADER + DATA).replace("\n", ",\n").replace(",", "\t"),
        "\n".join(",".join(["x", *row.split(",")[::-1]]) for row in (HEADER + DATA).split()),
    ],
)
def test_files_as_people_save_them(text, steps):
    assert features(text, steps) == CLEAN


def test_what_datavec_would_stop_at_is_tidied():
    assert features(DATA.replace(",30,", ",30.0,")) == CLEAN
    assert features(DATA.replace("basic", "Basic ").replace("1250.5", '"1,250.5"')) == CLEAN


def test_what_datavec_filters_stays_filtered():
    text = DATA + "E,Basic,5,1,no\nF,basic, 5,1,no\nG,basic,5\n"
    assert features(text, [VALID, *STEPS]) == CLEAN


def test_spaces_that_the_process_names_are_kept():
    steps = [where("StringColumnCondition", columnName="plan", op="Equal", value=" basic")]
    assert features(DATA.replace(",", ", "), steps, columns=["fee"]) == [[1250.5]]


def test_a_table_of_words_alone_is_read():
    schema, steps = [SCHEMA[1], SCHEMA[4]], STEPS[2:4]
    assert features("plan,left\ncafé,no\nbasic,yes", steps, schema) == [[0, 1], [1, 0]]


def test_the_label_is_needed_only_for_training():
    for text in ("fee,months,plan\n3,4,basic\n", HEADER + "A,basic,4,3,\n"):
        assert features(text) == [[1, 0, 4, 1.5]]
        with pytest.raises(FileFormatError, match="'left'"):
            examples(table(), text.encode(), 2)
    found, targets = examples(table(), DATA.encode(), 2)
    assert (found.tolist(), targets.tolist()) == (CLEAN, [[0, 1], [1, 0], [0, 1]])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (b"id,plan,months,left\nA,basic,3,no", "needs one column 'fee'"),
        (b"A,basic,3,no", "row 1 has 4 cells, not 5"),
        (HEADER.encode(), "no row of data"),
        (b"A;basic;3;1.250;no", "can be a fraction or thousands"),
        (b"A,basic,3,NaN,no", "'NaN' is no number"),
        (b"A,basic,1,2,no", "filters out every row"),
        (b"A,th\xe9,3,2,no", "charset"),
    ],
)
def test_a_file_that_does_not_fit_gives_the_cause(text, cause):
    with pytest.raises(FileFormatError, match=cause):
        examples(table(), text, 2)


def regex(pattern):
    return where("StringRegexColumnCondition", columnName="id", regex=pattern)


def time(pattern, zone="UTC"):
    return step("StringToTimeTransform", columnName="id", timeFormat=pattern, timeZone=zone)


@pytest.mark.parametrize(
    ("action", "name"),
    [
        ({"reducer": {"Reducer": {}}}, "reducer"),
        (step("NDArrayScalarOpTransform"), "NDArrayScalarOpTransform"),
        ({"transform": {"@class": "com.example.RemoveColumnsTransform"}}, "com.example"),
        (where("SequenceLengthCondition"), "SequenceLengthCondition"),
        *[
            (regex(pattern), "regular expression")
            for pattern in (r"\p{L}", "[a&&b]", "[[a]]", r"\bx", "a{,2}", "(a{999}){999}", "(a")
        ],
        (step("ReplaceStringTransform", columnName="id", map={"a": "${x}"}), "replacement"),
        *[(time(pattern), "time pattern") for pattern in ("dd.MM.yy", "MM-dd", "hh:mm", "EEE")],
        (time("yyyy", "../Mars"), "time zone"),
    ],
)
def test_other_steps_are_refused_by_name_before_any_row(action, name):
    with pytest.raises(UnsupportedError, match=f"process.json: step 1: .*{name}"):
        table([action])


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ([step("RemoveColumnsTransform")], "lacks 'columnsToRemove'"),
        ([STEPS[0], STEPS[0]], "step 2: there is no column 'id'"),
        ([step("CategoricalToOneHotTransform", columnName="fee")], "no categories"),
        ([step("IntegerToOneHotTransform", columnName="months", minValue=0, maxValue=2**30)],
         "vertices"),
        ([step("ConcatenateStringColumns", newColumnName="x", delimiter="," * 10**5,
               columnsToConcatenate=["id"] * 100)], "line_length"),
        pytest.param([regex("(A|A|AA)+B")], "takes too long", marks=pytest.mark.long),
    ],
)  # fmt: skip
def test_a_damaged_or_costly_process_is_refused(steps, cause):
    with pytest.raises(ModelError, match=cause):
        features("A" * 60 + "BC" + DATA, steps)


@pytest.mark.parametrize(("chosen", "kept"), [("", CLEAN), ("2", CLEAN[:2]), ("2:3", CLEAN[1:])])
def test_a_scaler_is_fitted_on_the_stated_rows_and_columns(chosen, kept, tmp_path):
    table()
    Path("train.csv").write_text(HEADER + DATA, encoding="utf-8")
    text = "standardize:train.csv,process=process.json,columns=fee+months"
    normalizer = parse_normalizer(text + (chosen and f",rows={chosen}"), folder=tmp_path)
    expected = np.array(kept)[:, [3, 2]]
    np.testing.assert_allclose(normalizer._statistics[0], [expected.mean(0), expected.std(0)], 1e-6)
    assert str(tmp_path / "process.json") in normalizer_files(normalizer)


def test_one_column_without_commas_is_not_in_doubt():
    assert Table().arrays(b"sold\n1\n2\n")[0].tolist() == [[1], [2]]


@pytest.mark.parametrize("label", [2, (2, 3), "kind"])
def test_a_pipelines_file_may_lack_its_labels(label):
    loader = sized_for(Table(label), (2,), ("features",))
    assert loader.arrays(b"a,b\n1.5,2\n")[0].tolist() == [[1.5, 2]]
    with pytest.raises(FileFormatError):
        examples(loader, b"a,b\n1.5,2\n", 2)


@pytest.mark.parametrize("label", [0, -1, "kind"])
def test_a_label_never_stands_in_for_a_lost_feature(label):
    with pytest.raises(ModelError, match="takes 2 features"):
        sized_for(Table(label), (2,), ("features",)).arrays(b"a,kind\n1.5,2\n")


def test_rows_that_are_not_there_are_refused():
    Path("train.csv").write_text("1,2\n3,5\n")
    with pytest.raises(FileFormatError, match="asks for 3 rows of data, but it has 2"):
        parse_normalizer("min-max:train.csv,rows=3")
    with pytest.raises(ValueError, match="FIRST:LAST"):
        parse_normalizer("min-max:train.csv,rows=0:2")
