"""Every layer and output against what the real DL4J computed."""

import json
import re

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.table import read_dl4j
from helpers import assert_matches, chain, layer, unzipped, zipped
from recorded import (
    LATEST,
    RECORDINGS,
    Recorded,
    all_recordings,
    has_no_state,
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


@pytest.mark.parametrize("path", list(filter(has_no_state, all_recordings())), ids=recording_id)
def test_a_frozen_layer_of_an_old_release_carries_no_state(path):
    recorded = Recorded(path, path.parent.name)
    assert_matches(recorded.run_in_steps(recorded.load()), recorded.outputs)
    with pytest.raises(dl4j_import.UnsupportedError, match="no state to carry"):
        recorded.load(carry_state=True)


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
def test_a_batch_whose_masks_dl4j_mixes_up_gets_a_warning(path):
    recorded = Recorded(path, path.parent.name)
    with pytest.warns(dl4j_import.ModelWarning, match="column-major"):
        model = recorded.load()
    assert_matches(model(recorded.feed()), Recorded.named(path.stem).outputs)


@pytest.mark.parametrize("folder", sorted(RECORDINGS.iterdir()), ids=lambda folder: folder.name)
@pytest.mark.long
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


def test_a_window_in_the_padding_is_refused_with_masks():
    convolution = layer("Convolution1DLayer", nin=3, nout=2, kernelSize=[1], padding=[1])
    with pytest.raises(dl4j_import.UnsupportedError, match="wholly in the padding"):
        dl4j_import.load(chain(convolution), masks=True)


def test_a_volume_whose_first_window_depends_on_an_open_size_asks_for_it():
    sizes = {"kernelSize": [1, 1, 1], "stride": [3, 1, 1], "padding": [0] * 3, "dilation": [1] * 3}
    network = chain(layer("Convolution3D", nin=3, nout=2, convolutionMode="Same", **sizes))
    with pytest.raises(dl4j_import.ShapeError, match="input_shapes="):
        dl4j_import.load(network, compile=False)
    assert dl4j_import.load(network, compile=False, input_shapes=(3, 6, 4, 3)).built


@pytest.mark.parametrize(("axis", "stem"), [(3, "unsaved_output"), (1, "output")])
def test_a_merge_whose_axis_is_added_gives_either_result_of_beta7(axis, stem):
    recorded = Recorded.named("merge_nhwc", "1.0.0-beta7")
    entries = unzipped(recorded.path)
    tree = json.loads(entries["configuration.json"])
    for vertex in tree["vertices"].values():
        if vertex["@class"].endswith("MergeVertex"):
            vertex["mergeAxis"] = axis
    source = zipped(entries | {"configuration.json": json.dumps(tree)})
    model = dl4j_import.load(source, dl4j_version="1.0.0-beta7", compile=False)
    assert_matches(model(recorded.feed()), list(recorded.arrays(stem).values()))


def test_a_bidirectional_layer_cannot_carry_state():
    with pytest.raises(dl4j_import.UnsupportedError, match="whole sequence"):
        dl4j_import.load(RECORDINGS / LATEST / "graves_bidirectional.zip", carry_state=True)
