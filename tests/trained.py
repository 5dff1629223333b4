"""Opens training recordings: a model that DL4J saved mid-way, and the steps that it took next."""

import io

import numpy as np

from dl4j_converters.files.checkpoint import read_checkpoint
from recorded import LATEST, TESTS, Recorded

TRAINING = TESTS / "training_recordings"


class Trained(Recorded):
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
                model.epochs += 1
        return np.array(scores)

    def expected_scores(self):
        """Keras reports the mean over a batch's segments, where DL4J keeps the last."""
        if "segment_scores.npy" not in self._files:
            return self.array("scores")
        return self.array("segment_scores").reshape(self.steps, -1).mean(axis=1)


def progress(source):
    """The parameters, the updater state and the counters of a DL4J zip."""
    checkpoint = read_checkpoint(source, with_state=True)
    counters = [checkpoint._tree.get(key) for key in ("iterationCount", "epochCount")]
    return checkpoint.parameters, checkpoint._updater_state, counters
