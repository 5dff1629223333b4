"""Settings are proposed from the data that reaches a model, and only where that is certain."""

import shutil
import tomllib

import pytest

import dl4j_import
from dl4j_import.migration.corrections import read_corrections
from dl4j_import.migration.manifest import MigratedModel
from dl4j_import.migration.proposing import Proposer, proposed_text
from helpers import ROOT

RESTORE = 'MultiLayerNetwork net = ModelSerializer.restoreMultiLayerNetwork("m.zip");'
IMAGE = "INDArray x = new NativeImageLoader(5, 7, 3).asMatrix(new File(args[0]));"
SCALE = "new ImagePreProcessingScaler(-1, 2).transform(x);"
IMAGES = {"loader": "images", "image_shape": [3, 5, 7]}
SCALED = IMAGES | {"normalizer": "image:low=-1,high=2"}
NAMES = ["ant", "cow", "bee"]
MEMBERS = """
static final String[] NAMES = {"ant", "cow", "bee"};
enum Kind { ant, cow, bee }
static DataSetIterator rows(String path, int batch) {
    RecordReader reader = new CSVRecordReader(1, ',');
    reader.initialize(new FileSplit(new File(path)));
    return new RecordReaderDataSetIterator.Builder(reader, batch).classification(2, 3).build();
}
static int best(double[] scores) {
    int best = 0;
    for (int i = 1; i < scores.length; i++) { if (scores[i] > scores[best]) best = i; }
    return best;
}
static void unused(MultiLayerNetwork net) { net.output(Nd4j.create(new float[] {1})); }
"""


def write_java(folder, *bodies):
    files = [folder / f"App{number}.java" for number in range(len(bodies))]
    for file, body in zip(files, bodies, strict=True):
        main = f"public static void main(String[] args) {{\n{body.replace('; ', ';' + chr(10))}\n}}"
        file.write_text(f"class {file.stem} {{\n{MEMBERS}\n{main}\n}}")
    return files


def text_for(folder, *bodies, named=None, scores=3):
    (folder / "m.zip").touch()
    (folder / "train.csv").write_text("a,b,c\n" + "1,2,0\n" * 9)
    (folder / "vectors.txt").touch()
    (folder / "names.txt").write_text("\n".join(NAMES))
    for name in NAMES:
        (folder / "photos" / name).mkdir(parents=True)
    corrections = read_corrections(folder, named)
    proposer = Proposer(folder, write_java(folder, *bodies), {"m.zip": []})
    facts = {"source": "m.zip", "status": "converted", "model_outputs": [{"shape": [scores]}]}
    rows = proposer.rows(MigratedModel(**facts), corrections.by_source.get("m.zip", {}))
    return proposed_text([MigratedModel(**facts, proposals=rows)], corrections, folder)


def proposed(folder, *bodies, **options):
    (folder / "proposed.toml").write_text(text := text_for(folder, *bodies, **options))
    read_corrections(folder, folder / "proposed.toml")
    return tomllib.loads(text).get("m.zip", {})


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        (f"{IMAGE} {SCALE} net.output(x);", SCALED),
        (f"{IMAGE} net.output(x); {SCALE}", IMAGES | {"normalizer": False}),
        (f"{IMAGE} /* {SCALE} */ net.output(x);", IMAGES | {"normalizer": False}),
        (f"net.output(Nd4j.zeros(1, 3, 5, 7)); {IMAGE} {SCALE} net.output(x, false);", SCALED),
        (f"{IMAGE} {SCALE} {SCALE} net.output(x);", IMAGES),
        (
            "INDArray x = new NativeImageLoader(5, 7, 3, true).asMatrix(ImageIO.read(f)); "
            f"{SCALE} net.output(x);",
            SCALED | {"crop": True, "image_overload": "buffered_image"},
        ),
        (
            'NativeImageLoader loader = new NativeImageLoader(5, 7, 3); Files.list(Paths.get("a"))'
            f".forEach(path -> {{ INDArray x = loader.asMatrix(path.toFile()); {SCALE} "
            "net.output(x); });",
            SCALED,
        ),
        (
            "for (File file : list()) { try { "
            f"INDArray x = new NativeImageLoader(5, 7, 3).asMatrix(file); {SCALE} "
            "net.output(x); } catch (IOException e) { continue; } }",
            SCALED,
        ),
    ],
)
def test_the_way_of_an_image(tmp_path, body, expected):
    assert proposed(tmp_path, f"{RESTORE} {body}") == expected


@pytest.mark.parametrize(
    "change",
    [
        "x.divi(255);",
        "x = x.div(255);",
        "x.getRow(0).muli(2);",
        "x.reshape(1, 105).subi(1);",
        "x = x.reshape(1, 5, 7, 3);",
        "Transforms.abs(x, false);",
        "Elsewhere.prepare(x);",
        f"if (args.length > 1) {SCALE}",
        f"if (args.length > 1) {SCALE} x = x.dup();",
        "if (args.length > 1) net = new MultiLayerNetwork(c); x.divi(2);",
        "if (args.length > 1) x = x.add(1);",
        "INDArray[] all = {x}; all[args.length].negi();",
        "x = Nd4j.zeros(1, 3, 5, 7); Nd4j.copy(other, x);",
        "x = new NativeImageLoader(5, 7, 3, new FlipImageTransform(1)).asMatrix(args[0]);",
        "BufferedImage b = ImageIO.read(f); b.getGraphics().fillRect(0, 0, 1, 1); "
        "x = new NativeImageLoader(5, 7, 3).asMatrix(b);",
        "x = new NativeImageLoader(5, 7, 3).asMatrix(camera.grab());",
        "net.rnnTimeStep(x);",
    ],
)
def test_own_code_is_quoted_and_nothing_is_proposed(tmp_path, change):
    training = (
        f'{IMAGE} MultiLayerNetwork n = new MultiLayerNetwork(c); n.fit(x, y); n.save("m.zip");'
    )
    text = text_for(tmp_path, f"{RESTORE} {IMAGE} {change} net.output(x);", training)
    assert tomllib.loads(text) == {"m.zip": {}}
    assert "# Not proposed" in text
    assert "# App0.java, line " in text


def test_places_that_disagree_are_quoted(tmp_path):
    other = SCALE.replace("-1, 2", "0, 1")
    text = text_for(
        tmp_path, *(f"{RESTORE} {IMAGE} {each} net.output(x);" for each in (SCALE, other))
    )
    assert tomllib.loads(text) == {"m.zip": IMAGES}
    assert SCALE in text
    assert other in text


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("print(NAMES[net.predict(x)[0]]);", NAMES),
        ("int i = Nd4j.argMax(net.output(x), 1).getInt(0); print(Kind.values()[i]);", NAMES),
        ("print(NAMES[best(net.output(x).toDoubleVector())]);", NAMES),
        (
            "INDArray y = net.output(x); int best = 0; for (int i = 1; i < 3; i++) { "
            "if (y.getDouble(i) > y.getDouble(best)) best = i; } print(NAMES[best]);",
            NAMES,
        ),
        ('print(Map.of(1, "cow", 0, "ant", 2, "bee").get(net.predict(x)[0]));', NAMES),
        ('print(Files.readAllLines(Paths.get("names.txt")).get(net.predict(x)[0]));', "names.txt"),
        (
            'String[] n = new File("photos").list(); Arrays.sort(n); print(n[net.predict(x)[0]]);',
            "photos",
        ),
        ('String[] n = new File("photos").list(); print(n[net.predict(x)[0]]);', None),
        ("print(NAMES[2 - net.output(x).argMax(1).getInt(0)]);", None),
        ('print(List.of("a", "b").get(net.predict(x)[0]));', None),
        ("net.output(x); print(NAMES[args.length]);", None),
    ],
)
def test_class_names_are_those_that_the_answer_chooses_from(tmp_path, body, expected):
    assert proposed(tmp_path, f"{RESTORE} {IMAGE} {body}").get("labels") == expected


@pytest.mark.parametrize(
    ("fit", "expected"),
    [
        ('s.fit(rows("train.csv", 4));', "min-max:train.csv,skip_rows=1,label=2,low=-1"),
        (
            's.fit(rows("train.csv", 4).next());',
            "min-max:train.csv,skip_rows=1,label=2,rows=4,low=-1",
        ),
        ('s.fit(rows("train.csv", 50).next());', "min-max:train.csv,skip_rows=1,label=2,low=-1"),
        ('s.fit(rows("train.csv", 9).next().splitTestAndTrain(0.6).getTrain());', None),
        ('DataSetIterator i = rows("train.csv", 4); i.next(); s.fit(i.next());', None),
        ('s.fit(rows("gone.csv", 4));', None),
        ('s.fit(rows("train.csv", 4)); s.load(a, b);', None),
    ],
)
def test_a_scaler_is_fitted_on_the_same_rows(tmp_path, fit, expected):
    use = 'DataSetIterator data = rows("new.csv", 1); data.setPreProcessor(s); net.output(data);'
    found = proposed(
        tmp_path, f"{RESTORE} Scaler s = new NormalizerMinMaxScaler(-1, 1); {fit} {use}"
    )
    assert found.pop("normalizer", None) == expected
    assert found == {"loader": "table", "skip_rows": 1, "label_column": 2}


def test_a_detector_whose_boxes_are_thinned_out_apart(tmp_path):
    body = (
        "var boxes = net.getOutputLayer(0).getPredictedObjects(net.outputSingle(x), 0.3f); "
        "YoloUtils.nms(boxes, 0.45); for (var box : boxes) print(NAMES[box.getPredictedClass()]);"
    )
    found = proposed(tmp_path, f"{RESTORE} {IMAGE} {SCALE} {body}")
    assert found == SCALED | {"threshold": 0.3, "overlap": 0.45, "labels": NAMES}


@pytest.mark.parametrize(("ending", "expected"), [("", True), ("s.revertLabels(y);", None)])
def test_a_saved_normalizer_must_give_the_programs_units(tmp_path, ending, expected):
    shutil.copy(ROOT / "samples/sequences/model.zip", tmp_path / "m.zip")
    body = (
        'var both = ModelSerializer.restoreMultiLayerNetworkAndNormalizer("m.zip", true); '
        'var s = both.getSecond(); INDArray x = rows("a.csv", 1).next().getFeatures(); '
        f"s.transform(x); INDArray y = both.getFirst().output(x); {ending}"
    )
    assert proposed(tmp_path, body).get("normalizer") == expected


def test_sentences(tmp_path):
    body = (
        "TokenizerFactory t = new DefaultTokenizerFactory(); "
        "t.setTokenPreProcessor(new CommonPreprocessor()); "
        "var i = new CnnSentenceDataSetIterator.Builder().tokenizerFactory(t)"
        '.wordVectors(WordVectorSerializer.loadStaticModel(new File("vectors.txt")))'
        ".maxSentenceLength(12).useNormalizedWordVectors(false).build(); "
        "net.output(i.loadSingleSentence(args[0]));"
    )
    assert proposed(tmp_path, f"{RESTORE} {body}") == {
        "loader": "sentences",
        "word_vectors": "vectors.txt",
        "max_length": 12,
        "preprocessor": "common",
        "unit_vectors": False,
        "normalizer": False,
    }


def test_corrections_are_carried_over_without_gaining_trust(tmp_path):
    own = '["m.zip"]\nnormalizer = false\nplugin = "p.py"\nlabels = "../names.txt"'
    (tmp_path / "dl4j-import.toml").write_text(own)
    found = proposed(tmp_path, f"{RESTORE} {IMAGE} {SCALE} net.output(x);")
    assert found == IMAGES | {"normalizer": False}


def test_quoted_lines_hold_no_secret(tmp_path):
    line = 'x.fetch("/home/ann/keys/a.pem", "https://ann:pw@db.corp/x"); // hunter2\n'
    text = text_for(
        tmp_path, f'{RESTORE} {IMAGE} {line} x.setPassword("swordfish"); net.output(x);'
    )
    assert "x.fetch(" in text
    assert not [word for word in ("ann", "db.corp", "hunter2", "swordfish") if word in text]


@pytest.mark.long
def test_proposals_take_effect_only_when_they_are_passed(tmp_path):
    (repo := tmp_path / "repo").mkdir()
    shutil.copy(ROOT / "samples/shapes/model.zip", repo / "m.zip")
    write_java(repo, f"{RESTORE} {IMAGE.replace('5, 7, 3', '16, 16, 1')} {SCALE} net.output(x);")
    output = tmp_path / "out"
    assert not dl4j_import.migrate(repo, output, formats="keras").models[0].ready
    assert SCALE in (output / "report.html").read_text(encoding="utf-8")
    second = dl4j_import.migrate(
        repo, output, formats="keras", corrections=output / "proposed.toml"
    )
    assert second.models[0].ready
