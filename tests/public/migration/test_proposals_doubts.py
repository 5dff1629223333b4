"""Programs that look as if a setting states them, though none does."""

import pytest
from test_proposals import IMAGE, IMAGES, RESTORE, SCALE, SCALED, proposed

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
