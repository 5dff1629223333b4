"""The folders that Spark ML's NNModel saves, and Java objects that are no models."""

import hashlib
import io
import zipfile

import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import MODELS, case
from dl4j_import import FileFormatError, ModelWarning
from dl4j_import.cli import main
from dl4j_import.migration.finding import find_models
from dl4j_import.models.lineage import lineage_of

JAVA_FILES = {name: data.tobytes() for name, data in case("java_objects", MODELS).arrays.items()}
NO_MODELS = {
    "optimizer": r"optimizer \(com.intel.analytics.bigdl.optim.SGD",
    "zoo_optimizer": r"optimizer \(.*keras.optimizers.Adam",
    "criterion": r"loss function \(.*ClassNLLCriterion",
    "objective": r"loss function \(.*MeanSquaredError",
    "metric": r"metric \(.*Top1Accuracy",
    "preprocessing": r"preprocessing step \(.*SeqToTensor",
    "table": r"table, such as an optimizer's state \(.*Table",
    "tensor": r"tensor \(.*DenseTensor",
}


def unpacked(name, folder):
    zipfile.ZipFile(io.BytesIO(case(name, MODELS).arrays["folder"].tobytes())).extractall(folder)
    return folder


@pytest.mark.parametrize(
    ("name", "predict"),
    [
        ("nn_model", lambda scores: scores),
        ("nn_classifier", lambda scores: scores.argmax(axis=1) + 1),
        ("nn_binary_classifier", lambda scores: scores[:, 0] > 0.5),
    ],
)
def test_a_folder_gives_the_network_and_says_what_spark_adds(name, predict, tmp_path):
    recorded = case(name, MODELS)
    with pytest.warns(ModelWarning) as caught:
        model = dl4j_import.load(unpacked(name, tmp_path))
    recorded.check(model)
    said = " ".join(str(each.message) for each in caught)
    assert "preprocessing (samplePreprocessing" in said
    assert ("argmax + 1" in said) == (name != "nn_model")
    expected = recorded.arrays["prediction"]
    assert len(np.unique(expected)) > 1
    np.testing.assert_allclose(predict(np.array(model(recorded.inputs[0]))), expected, atol=1e-6)
    assert lineage_of(model).hashes() == {
        role: hashlib.sha256((tmp_path / file).read_bytes()).hexdigest()
        for role, file in (("source", "module"), ("weights", "weight"))
    }


def test_the_commands_take_a_folder(tmp_path, capsys):
    folder, recorded = (
        str(unpacked("nn_classifier", tmp_path / "nn")),
        case("nn_classifier", MODELS),
    )
    np.save(x := str(tmp_path / "x.npy"), recorded.inputs[0])
    np.save(y := str(tmp_path / "y.npy"), recorded.outputs[0])
    assert main(["inspect", folder]) == 0
    assert "argmax + 1" in "".join(capsys.readouterr())
    assert main(["verify", folder, "--input", x, "--expected", y]) == 0
    assert main(["convert", folder, "-o", str(tmp_path / "nn.keras")]) == 0


def test_a_folder_whose_weights_are_elsewhere(tmp_path):
    folder = unpacked("nn_model", tmp_path / "nn")
    weights = (folder / "weight").rename(tmp_path / "moved")
    assert not dl4j_import.describe(folder).has_parameters
    assert dl4j_import.describe(folder, weights=weights).has_parameters
    with pytest.raises(FileFormatError, match="--weights"):
        dl4j_import.load(folder)


def test_the_module_file_by_itself_gives_the_warnings_of_its_folder(tmp_path):
    folder = unpacked("nn_classifier", tmp_path)
    expected = dl4j_import.describe(folder).warnings
    assert len(expected) == 2
    assert dl4j_import.describe(folder / "module", weights=folder / "weight").warnings == expected


def test_a_pipeline_names_the_folder_of_its_network(tmp_path):
    (tmp_path / "stages" / "0_scaler").mkdir(parents=True)
    unpacked("nn_model", tmp_path / "stages" / "1_nn")
    with pytest.raises(FileFormatError, match=r"Spark ML pipeline.*network \(stages/1_nn\)"):
        dl4j_import.describe(tmp_path)


def test_migrate_finds_each_folder_as_one_model(tmp_path):
    unpacked("nn_model", tmp_path / "pipeline" / "stages" / "0_nn")
    (tmp_path / "packed.zip").write_bytes(case("nn_classifier", MODELS).arrays["folder"].tobytes())
    (tmp_path / "plain.bigdl").write_bytes(case("linear").file)
    for name, data in JAVA_FILES.items():
        (tmp_path / name).write_bytes(data)
    findings = find_models(tmp_path)
    assert not findings.warnings
    assert {
        str(model.location): (model.weights and str(model.weights.location), len(model.warnings))
        for model in findings.models
    } == {
        "pipeline/stages/0_nn/module": ("pipeline/stages/0_nn/weight", 1),
        "packed.zip!/module": ("packed.zip!/weight", 2),
        **dict.fromkeys(("plain.bigdl", "module", "keras_model"), (None, 0)),
    }


@pytest.mark.long
def test_migrate_converts_a_folder_with_its_warnings(tmp_path):
    unpacked("nn_classifier", tmp_path / "app" / "nn")
    (model,) = dl4j_import.migrate(tmp_path / "app", tmp_path / "out").models
    assert model.status == "converted"
    for word in ("samplePreprocessing", "argmax"):
        assert " ".join(model.warnings).count(word) == 1


@pytest.mark.parametrize("read", [dl4j_import.describe, dl4j_import.read])
@pytest.mark.parametrize("name", JAVA_FILES)
def test_a_java_object_is_called_what_it_is(name, read):
    words = rf"{NO_MODELS[name]}.*not a model" if name in NO_MODELS else "BigDL model"
    with pytest.raises(FileFormatError, match=f"it is a Java-serialized {words}"):
        read(JAVA_FILES[name])


def test_an_optimizer_in_a_folder_is_not_offered_as_the_model(tmp_path):
    (tmp_path / "optimMethod.10").write_bytes(JAVA_FILES["optimizer"])
    with pytest.raises(FileFormatError) as caught:
        dl4j_import.describe(tmp_path)
    assert "BigDL model" not in str(caught.value)
