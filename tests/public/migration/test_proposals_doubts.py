"""Programs that look as if a setting states them, though none does."""

import re
import tomllib

import pytest
from test_proposals import IMAGE, IMAGES, NAMES, RESTORE, SCALE, SCALED, proposed, text_for

LOAD = "INDArray x = new NativeImageLoader(5, 7, 3).asMatrix"
FIT = 'var s = new NormalizerStandardize(); var it = rows("train.csv", 50); DataSet d = it.next();'
BEST = (
    "INDArray y = net.output(x); int best = 0; for (int i = 1; i < 3; i++) { "
    "if (y.getDouble(i) > y.getDouble(best)) best = i; }"
)


@pytest.mark.parametrize(
    "body",
    [
        f"{IMAGE} new ImagePreProcessingScaler().transform(x.castTo(DataType.FLOAT));",
        f'ImageIO.write(small, "png", new File("t.png")); {LOAD}(new File("t.png"));',
        f'File t = Files.createTempFile(a, b).toFile(); ImageIO.write(b, "png", t); {LOAD}(t);',
        'var o = new ByteArrayOutputStream(); ImageIO.write(small, "png", o); '
        f"InputStream in = new ByteArrayInputStream(o.toByteArray()); {LOAD}(in);",
        f"{FIT} s.fit(it); s.transform(it); var x = it;",
        f"{FIT} s.fit(d); var x = d.getFeatures(); s.transform(x.getRow(0));",
        f"{FIT} s.fit(d.getFeatures().getRow(0)); s.transform(d); var x = d.getFeatures();",
        f"{FIT} var x = d.splitTestAndTrain(0.6).getTest().getFeatures(); s.transform(d);",
        "var x = new RecordReaderDataSetIterator(new CSVRecordReader(1, ':'), 4, 2, 3);",
    ],
)
def test_no_normalizer_is_proposed(tmp_path, body):
    assert "normalizer" not in proposed(tmp_path, f"{RESTORE} {body} net.output(x);")


@pytest.mark.parametrize("index", ["2 - best", "(best + 1) % 3", "next"])
def test_a_computed_index_proposes_no_names(tmp_path, index):
    ending = f"int next = best + 1; print(NAMES[{index}]);"
    found = proposed(tmp_path, f"{RESTORE} {IMAGE} {SCALE} {BEST} {ending}")
    assert found == SCALED


def test_a_missing_model_of_the_same_name_is_another(tmp_path):
    other = 'print(NAMES[MultiLayerNetwork.load(new File("old/m.zip"), false).predict(x)[0]]);'
    found = proposed(tmp_path, f"{RESTORE} {IMAGE} net.output(x); {other}")
    assert found == IMAGES | {"normalizer": False}


@pytest.mark.parametrize(
    "load",
    [
        f"{LOAD}(new ByteArrayInputStream(Files.readAllBytes(Paths.get(args[0]))));",
        'INDArray x = new NativeImageLoader(5, 7, 3).asImageMatrix(new File("a")).getImage();',
    ],
)
def test_other_ways_to_load_a_file(tmp_path, load):
    assert proposed(tmp_path, f"{RESTORE} {load} {SCALE} net.output(x);") == SCALED


@pytest.mark.parametrize(
    "turn",
    [
        f"{SCALE} net.output(x);",
        f"net.output(x); {SCALE}",
        "net.output(x); x.divi(2);",
        "net.output(x); x = x.add(1);",
    ],
)
@pytest.mark.parametrize("loop", ["while (more()) {{ {} }}", "list().forEach(each -> {{ {} }});"])
def test_an_array_that_each_turn_changes_has_no_normalizer(tmp_path, loop, turn):
    assert "normalizer" not in proposed(tmp_path, f"{RESTORE} {IMAGE} {loop.format(turn)}")


def searching(start="", head="int i = 0; i < s.length; i++", body="if (s[i] > s[at]) at = i;"):
    scores = "INDArray y = net.output(x); double[] s = y.toDoubleVector();"
    search = f"int at = 0; {start} for ({head}) {{ {body} }} print(NAMES[at]);"
    return f"{RESTORE} {IMAGE} {scores} {search}"


KEEPING = "if (s[i] > top) { top = s[i]; at = i; }"
FROM_ONE = "int i = 1; i < 3; ++i"


@pytest.mark.parametrize(
    "program",
    [
        searching(),
        searching(body="at = s[at] < s[i] ? i : at;"),
        searching("double top = -1;", body=KEEPING),
        searching("double top = s[0];", FROM_ONE, KEEPING),
        searching(
            "float top = Float.NEGATIVE_INFINITY;",
            "int i = 0; i < y.columns(); i++",
            "float p = y.getFloat(0, i); print(p); if (p >= top) { at = i; top = p; }",
        ),
    ],
)
def test_a_search_for_the_highest_score_proposes_names(tmp_path, program):
    assert proposed(tmp_path, program)["labels"] == NAMES


@pytest.mark.parametrize(
    "program",
    [
        searching(body="if (s[i] < s[at]) at = i;"),
        searching(body="if (s[i] > 0.3) at = i;"),
        searching(body="if (s[i] * (i + 1) > s[at]) at = i;"),
        searching(body="if (s[i] > s[at]) { at = i; break; }"),
        searching(body="if (i == 1) continue; if (s[i] > s[at]) at = i;"),
        searching(head="int i = 0; i < 2; i++"),
        searching(head="int i = 0; i < s.length - 1; i++"),
        searching("s[1] *= 2;"),
        searching("double top = 0.6;", body=KEEPING),
        searching("double top = 0;", FROM_ONE, KEEPING),
        searching("double top = 0;", body="if (s[i] > top) at = i;"),
        searching(body="at = s[1] > 0.3 ? 1 : 0;"),
    ],
)
def test_another_search_is_an_open_question(tmp_path, program):
    text = text_for(tmp_path, program)
    assert "labels" not in tomllib.loads(text)["m.zip"]
    assert "its own code" in text


@pytest.mark.parametrize(
    ("index", "expected"),
    [
        ("y.getDouble(0) > 0.7 ? 1 : 0", {"labels": ["no", "yes"], "threshold": 0.7}),
        ("y.getDouble(0) > 0.7 ? 0 : 1", {}),
        ("y.getDouble(0) > limit() ? 1 : 0", {}),
        ("y.argMax(1).getInt(0)", {}),
    ],
)
def test_a_single_score_has_names_only_with_its_threshold(tmp_path, index, expected):
    body = f'INDArray y = net.output(x); int at = {index}; print(List.of("no", "yes").get(at));'
    found = proposed(tmp_path, f"{RESTORE} {IMAGE} {SCALE} {body}", scores=1)
    assert found == SCALED | expected


def test_boxes_that_dl4j_does_not_thin_out_leave_the_overlap_open(tmp_path):
    body = "var boxes = YoloUtils.getPredictedObjects(anchors, net.output(x), 0.3, 0);"
    assert proposed(tmp_path, f"{RESTORE} {IMAGE} {SCALE} {body}") == SCALED | {"threshold": 0.3}


ANY_MODEL = RESTORE.replace('"m.zip"', "args[1]") + f" {IMAGE} {SCALE} net.output(x);"


def test_a_path_from_run_time_gives_lines_to_confirm(tmp_path):
    text = text_for(tmp_path, ANY_MODEL)
    assert tomllib.loads(text) == {"m.zip": {}}
    assert tomllib.loads(re.sub(r"(?m)^# (\w+ = )", r"\1", text)) == {"m.zip": SCALED}


def test_a_path_from_run_time_is_no_question_if_it_changes_nothing(tmp_path):
    assert proposed(tmp_path, ANY_MODEL, f"{RESTORE} {IMAGE} {SCALE} net.output(x);") == SCALED
