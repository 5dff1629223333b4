"""Opens training recordings: a model that DL4J saved mid-way, and the steps that it took next."""

import io
import re

import numpy as np

import dl4j_import
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.lowering.origin import epoch_counter
from recorded import DATA, LATEST, Recorded, recording_id

TRAINING = DATA / "training_recordings"
TOLERANCE = 1e-4
# Where `fit` would not follow DL4J, with words that say why the model is not compiled.
NOT_COPIED = {
    "layer_frozen_middle": "feeds it its last update",
    "layer_frozen_with_backprop": "penalties go on changing",
    "penalty_separable": "shifted ranges",
    "derivative_elu": "as if its alpha were 1",
    "derivative_frozen_activation": "frozen activation at its output",
    "derivative_softmax_nhwc": "softmax over the width",
    "derivative_lrn": "only approximates the gradient",
    "derivative_locked_gamma": "by a locked gamma",
    "1.0.0-M2.1/layer_self_attention": "trains attention",
    "1.0.0-M2.1/roles_capsules": "capsules and locally connected layers differently",
    "roles_locally_connected": "capsules and locally connected layers differently",
    "derivative_softmax_gaps": "wrong side of its softmax",
    "0.8.0/tbptt_lstm": "leaves the state that a segment starts from",
    "1.0.0-beta3/roles_prelu": "overwrites a PReLULayer's slopes",
    "loss_ocnn": "OCNN's loss",
    "schedule_ramp": "RampSchedule does not record",
}
# test_image_masks.py trains this one with the label mask that it asks for.
NEEDS_LABEL_MASK = TRAINING / "1.0.0-M2.1" / "image_mask_loss_unused.zip"


def fault(path):
    return NOT_COPIED.get(path.stem) or NOT_COPIED.get(recording_id(path))


class Trained(Recorded):
    compiles = True

    def __init__(self, path, release=None):
        super().__init__(path, release)
        self.inputs = list(self.arrays("step_0_input").values())
        self.masks = self.arrays("step_0_mask")
        self.steps = self.manifest["steps"]

    @classmethod
    def named(cls, name, release=LATEST):
        return cls(TRAINING / release / f"{name}.zip", release)

    def array(self, name):
        return np.load(io.BytesIO(self._files[f"{name}.npy"]))

    def model_zip(self, name):
        return self._files[f"{name}.zip"]

    def batch(self, step):
        inputs, masks, labels, label_masks = (
            self.arrays(f"step_{step}_{part}") for part in ("input", "mask", "label", "label_mask")
        )
        x, y = [*inputs.values(), *masks.values()], list(labels.values())
        weights = [label_masks.get(index) for index in labels]
        parts = (x, y, weights) if label_masks else (x, y)
        return tuple(part if part[1:] else part[0] for part in parts)

    def train(self, model, steps=None):
        """Take the recorded steps, and return each one's score."""
        scores = []
        for step in steps or range(self.steps):
            model.reset_metrics()
            scores.append(model.train_on_batch(*self.batch(step), return_dict=True)["loss"])
            if step + 1 in self.manifest["epoch_ends"]:
                epoch_counter(model).epochs += 1
        return np.array(scores)

    def assert_reproduced(self, model, folder):
        """Train, write back, and compare with what DL4J had after the same steps."""
        scores = self.train(model)
        dl4j_import.save(model, folder / "trained.zip", like=self.path, dl4j_version=self.release)
        # 0.8.0 saves a stale velocity, so only its reloaded run can be followed.
        is_stale = self.release == "0.8.0" and self.manifest["differs_after_loading"]
        suffix = "_after_loading" if is_stale else ""
        assert_same_progress(folder / "trained.zip", self.model_zip(f"final{suffix}"), not is_stale)
        # With several iterations on a batch, DL4J reports the last score and Keras their mean.
        if not is_stale and not re.search("two_iterations|policy_poly", self.path.stem):
            np.testing.assert_allclose(scores, self.expected_scores(), rtol=0, atol=TOLERANCE)

    def expected_scores(self):
        """Keras reports the mean over a batch's segments, where DL4J keeps the last."""
        if "segment_scores.npy" not in self._files:
            return self.array("scores")
        return self.array("segment_scores").reshape(self.steps, -1).mean(axis=1)


def progress(source):
    """The parameters, the updater state and the counters of a DL4J zip."""
    checkpoint = read_dl4j(source, with_state=True)
    counters = [checkpoint.tree.get(key) for key in ("iterationCount", "epochCount")]
    return checkpoint.parameters, checkpoint.updater_state, counters


def assert_same_progress(ours, theirs, with_state=True):
    (parameters, state, counters), expected = progress(ours), progress(theirs)
    np.testing.assert_allclose(parameters, expected[0], rtol=0, atol=TOLERANCE)
    assert counters == expected[2]
    if with_state and expected[1] is not None:
        np.testing.assert_allclose(state, expected[1], rtol=TOLERANCE, atol=TOLERANCE)
