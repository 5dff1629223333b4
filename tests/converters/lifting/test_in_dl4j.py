"""What the real DL4J computed with the zips that `save` writes, against Keras."""

import warnings

import pytest
import tensorflow as tf

import dl4j_import
import lifted_applications
import lifted_recorded as lifted
from lifted_training import TRAINING

STALE = "the zip has changed; run tests/recorders/dl4j/record_lifted.py"


def sampled(names, default, long):
    """Every `default`th case is in the default run, and every `long`th in the long one."""
    for index, name in enumerate(names):
        mark = pytest.mark.long if index % long == 1 else pytest.mark.exhaustive
        yield pytest.param(name, marks=[mark] if index % default else [])


def recordings_of(case, folder):
    """For each release: its name, the zip, and the arrays that DL4J gave for that very zip."""
    for release, names in lifted.NAMES.items():
        if case.name in names:
            recording, path = lifted.recordings(release)[case.name], folder / f"{release}.zip"
            case.write(path, release)
            assert recording.fingerprint.matches(lifted.Fingerprint.of(path)), STALE
            yield release, path, recording.arrays


def test_every_case_is_recorded():
    assert {release: list(lifted.recordings(release)) for release in lifted.NAMES} == lifted.NAMES


@pytest.mark.parametrize("name", [*sampled(lifted.CASES, 5, 5), *sampled(lifted.GRAPHS, 12, 6)])
def test_dl4j_gives_the_outputs_of_keras(name, tmp_path):
    case = lifted.Case(name)
    try:
        expected = case.outputs()
    except tf.errors.InvalidArgumentError as error:
        if "do not yet support dilation" not in error.message:
            raise
        pytest.skip("TensorFlow needs oneDNN for this layer, and has it off on this processor")
    for _, _, in_java in recordings_of(case, tmp_path):
        assert lifted.output_error(in_java, expected) <= lifted.OUTPUT_TOLERANCE


@pytest.mark.parametrize("name", list(sampled(TRAINING, 8, 4)))
def test_dl4j_takes_the_steps_of_keras(name, tmp_path):
    case = lifted.Case(name)
    recorded = list(recordings_of(case, tmp_path))
    case.go_on_training()
    for release, before, (in_java,) in recorded:
        assert case.write(after := tmp_path / "after.zip", release) == []
        assert lifted.training_error(in_java, before, after) <= lifted.TRAINING_TOLERANCE


@pytest.mark.parametrize("release", lifted.NAMES)
def test_save_writes_the_recorded_zip(release, tmp_path):
    case = lifted.Case("training_two_outputs")
    with warnings.catch_warnings(action="error", category=dl4j_import.ModelWarning):
        dl4j_import.save(case.model, tmp_path / "model.zip", dl4j_version=release)
    recorded = lifted.recordings(release)[case.name].fingerprint
    assert recorded.matches(lifted.Fingerprint.of(tmp_path / "model.zip")), STALE


@pytest.mark.parametrize("name", lifted.REFUSED_FOR_BETA7)
def test_what_beta7_cannot_run_is_refused(name, tmp_path):
    with pytest.raises(dl4j_import.UnsupportedError, match="dilated 3D convolution"):
        dl4j_import.save(lifted.CASES[name](), tmp_path / "model.zip", dl4j_version="beta7")


def test_other_releases_are_refused(tmp_path):
    with pytest.raises(dl4j_import.ExportError, match=r"M2\.1 or 1\.0\.0-beta7, not for 0\.9\.1"):
        dl4j_import.save(lifted.CASES["dense_0d"](), tmp_path / "model.zip", dl4j_version="0.9.1")


@pytest.mark.java
@pytest.mark.parametrize(
    "name", [name for name, found in lifted_applications.results().items() if found.get("ok")]
)
def test_keras_applications(name, tmp_path):
    result, spread = lifted_applications.compared(name, tmp_path)
    assert result.ok, result
    # The image still reaches the output, through all the layers.
    assert spread > 100 * result.largest_error
