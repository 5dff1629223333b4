"""Every layer and output against what the real DL4J computed."""

import re

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.table import read_dl4j
from helpers import assert_matches, chain, layer
from recorded import (
    LATEST,
    RECORDINGS,
    Recorded,
    all_recordings,
    is_warned_about,
    matched_recordings,
    recording_id,
    refusal,
)

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
STEPWISE = [path for path in matched_recordings() if path.stem.startswith("steps_")]


def cases(paths):
    """JAX gets each class's main recording, and those with open sizes or masks."""
    for path in paths:
        on_jax = path.parent.name == LATEST and re.search("float|half|same|mask_", path.stem)
        yield pytest.param(path, id=recording_id(path), marks=pytest.mark.jax if on_jax else ())


@pytest.mark.parametrize("path", list(cases(p for p in matched_recordings() if p not in STEPWISE)))
def test_every_layer_matches(path):
    result = Recorded(path, path.parent.name).verify()
    assert result.outputs
    assert result.ok, [each for each in result.layers + result.outputs if not each.ok]


@pytest.mark.parametrize("path", list(cases(STEPWISE)))
def test_step_by_step_matches_rnn_time_step(path):
    recorded = Recorded(path, path.parent.name)
    step = dl4j_import.Stepper(recorded.load(carry_state=True))
    assert_matches(recorded.run_in_steps(step), recorded.outputs)
    step.reset()
    assert_matches(recorded.run_in_steps(step), recorded.outputs)


def test_a_stepper_takes_its_arrays_as_arguments_or_as_a_list():
    recorded = Recorded.named("steps_lstm")
    step = dl4j_import.Stepper(dl4j_import.load(recorded.path, carry_state=True, masks=True))
    (x,) = recorded.inputs
    mask = np.ones((len(x), x.shape[2]))
    assert_matches(step([x, mask]), recorded.outputs)
    step.reset()
    assert_matches(step(x, mask), recorded.outputs)
    with pytest.raises(ValueError, match="one array for each of"):
        step(x)


@pytest.mark.parametrize("path", list(cases(filter(refusal, all_recordings()))))
def test_what_cannot_be_reproduced_is_refused(path):
    recorded = Recorded(path, path.parent.name)
    # Only known sizes show that a mask does not fit. With open ones, the call fails.
    sizes = {"input_shapes": [x.shape[1:] for x in recorded.inputs]} if recorded.masks else {}
    with pytest.raises(dl4j_import.ModelError, match=refusal(path)):
        recorded.load(**sizes)


@pytest.mark.parametrize("path", list(filter(is_warned_about, all_recordings())), ids=recording_id)
def test_a_fault_that_is_not_copied_gets_a_warning(path):
    recorded = Recorded(path, path.parent.name)
    in_steps = "steps" in recorded.manifest
    with pytest.warns(dl4j_import.ModelWarning, match="that fault is not copied"):
        model = recorded.load(carry_state=in_steps)
    ours = recorded.run_in_steps(dl4j_import.Stepper(model)) if in_steps else model(recorded.feed())
    assert_matches(ours, Recorded.named(path.stem).outputs)


@pytest.mark.parametrize("folder", sorted(RECORDINGS.iterdir()), ids=lambda folder: folder.name)
def test_a_file_is_read_as_its_release_or_asks(folder):
    paths = sorted(folder.glob("*.zip"))
    assert paths
    for path in paths:
        report = dl4j_import.describe(path)
        assert folder.name in report.possible_releases, path.name
        guessed, told = read_dl4j(path), read_dl4j(path, dl4j_version=folder.name)
        # NaN fields are equal only as text.
        if repr(guessed.network) != repr(told.network):
            assert guessed.doubts, path.name
            is_open = any(doubt.use == "inference" for doubt in guessed.doubts)
            assert is_open == ("dl4j_version" in [each.option for each in report.choices])


@pytest.mark.parametrize(
    "name",
    [
        "conv1d",
        "conv3d",
        "cnn_loss",
        "yolo",
        "lstm",
        "lstm_nwc",
        "merge_nhwc_then_conv",
        "mask_simple_rnn",
    ],
)
def test_channels_last_moves_only_the_channel_axis(name):
    recorded = Recorded.named(name)
    report = dl4j_import.describe(
        recorded.path, input_shapes=[x.shape[1:] for x in recorded.inputs]
    )

    def moved(arrays, ports):
        firsts = [port.axes[0] in ("channels", "features") for port in ports]
        return [
            np.moveaxis(x, 1, -1) if first else x for x, first in zip(arrays, firsts, strict=True)
        ]

    model = recorded.load(data_format="channels_last")
    inputs = [*moved(recorded.inputs, report.inputs), *recorded.masks.values()]
    assert_matches(
        model(inputs if inputs[1:] else inputs[0]), moved(recorded.outputs, report.outputs)
    )
    assert "Permute" not in [type(layer).__name__ for layer in model.layers]


def test_a_window_in_the_padding_gets_a_warning_with_masks():
    convolution = layer("Convolution1DLayer", nin=3, nout=2, kernelSize=[1], padding=[1])
    with pytest.warns(dl4j_import.ModelWarning, match="wholly in the padding"):
        dl4j_import.load(chain(convolution), masks=True)


def test_a_bidirectional_layer_cannot_carry_state():
    with pytest.raises(dl4j_import.UnsupportedError, match="whole sequence"):
        dl4j_import.load(RECORDINGS / LATEST / "graves_bidirectional.zip", carry_state=True)
