"""`verify --train`. By default, arithmetic by hand stands in for DL4J."""

import json

import numpy as np
import pytest

import dl4j_import
from dl4j_converters.formats.table import read_dl4j
from dl4j_converters.network.node import Parameter
from dl4j_converters.network.parameters import Slot, layout
from dl4j_converters.options import Options
from dl4j_import import ModelError
from dl4j_import.checking import drift
from dl4j_import.cli import main
from dl4j_import.cli.tables import print_verification
from dl4j_import.verifying import training
from dl4j_import.verifying.checks import run_checks
from dl4j_import.verifying.dl4j import Dl4jRunner, Recording
from dl4j_import.verifying.labels import _drawn
from dl4j_import.verifying.randomness import without_noise
from dl4j_import.verifying.request import Request
from helper_recorded import BETA7, cases
from helpers import SHAPES
from recorded import FIXTURES, LATEST, Recorded
from trained import Trained

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")


@pytest.fixture
def line(tmp_path):
    """A linear model with dropout, and a DL4J that can be told to take a wrong second step."""
    layer = {"@class": "org.deeplearning4j.nn.conf.layers.OutputLayer", "nin": 3, "nout": 2}
    layer |= {
        "activationFn": {"@class": "org.nd4j.linalg.activations.impl.ActivationIdentity"},
        "lossFn": {"@class": "org.nd4j.linalg.lossfunctions.impl.LossL2"},
        "iupdater": {"@class": "org.nd4j.linalg.learning.config.Sgd", "learningRate": 1e-3},
        "idropout": {"@class": "org.deeplearning4j.nn.conf.dropout.Dropout", "p": 0.5},
    }
    (tmp_path / "line.json").write_text(json.dumps({"confs": [{"layer": layer}]}))
    factors = {False: 1.0, True: 1.0}

    def parts(case):
        flat = case.checkpoint.parameters.copy()
        return flat, *(slot.view(flat) for slot in layout(case.checkpoint.network))

    class ByHand(Dl4jRunner):
        @property
        def recording(self):
            _, w, b = parts(self.case)
            return Recording([(self.case.data[0] @ w + b).astype(w.dtype)])

        def train(self, batch, job):
            assert "Dropout" not in json.dumps(self.case.checkpoint.tree)
            (flat, w, b), (x,), steps = parts(self.case), self.case.data, []
            for step in range(batch.steps):
                slope = 2 * (x @ w + b - batch.labels[0]) / len(x)
                w -= 1e-3 * x.T @ slope
                b -= 1e-3 * slope.sum(axis=0) * (factors[self.helpers] if step == 1 else 1)
                steps.append(flat.copy())
            return steps

    def verified(train=3, **arrays):
        request = Request(tmp_path / "line.json", Options(), dl4j=LATEST, train=train, **arrays)
        print_verification(result := run_checks(request, ByHand), None)
        return result

    return verified, factors


def test_equal_steps_match_and_dropout_is_named(line, capsys):
    assert line[0]().ok
    assert "Training without dropout and noise matches" in capsys.readouterr().out


def test_a_fractional_label_mask_is_refused(line):
    arrays = {"inputs": np.eye(3), "labels": np.ones((3, 2))}
    with pytest.raises(dl4j_import.ModelError, match="other values than 0 and 1"):
        line[0](train=1, label_masks=np.array([[1], [0.5], [1]]), **arrays)


def test_the_first_drift_is_named_with_its_step(line):
    verified, factors = line
    factors |= {False: 1.05, True: 1.05}
    result = json.loads(json.dumps(verified().to_dict()))
    assert result["training"]["first_drift"] == {"name": "layer0/b", "step": 2}
    assert (result["ok"], result["first_difference"]) == (False, "layer0/b")


def test_steps_that_only_the_helpers_change(line, capsys):
    verified, factors = line
    factors[True] = 1.05
    assert not verified().ok
    assert "takes other steps than without: layer0/b drifts at step 2" in capsys.readouterr().out


def test_a_step_that_is_only_rounding_is_told_from_a_fault():
    slots = [Slot("v", Parameter(name, (1,)), index) for index, name in enumerate("abc")]
    start = np.ones(3, np.float32)

    def apart(first, second):
        return drift.distances(
            slots, start, [start + np.float32(first)], [start + np.float32(second)]
        )

    # The second parameter's steps differ in DL4J itself between float and double.
    found = apart([0.01, 0.01, 0.012], [0.01, -0.01, 0.01])
    own, in_double = apart([0.01, -0.01, 0.01], [0.01, 0, 0.01]), apart(*[[0.01, 0, 0.01]] * 2)
    assert training.is_rounding(found, own, in_double, 1e-3).tolist() == [False, True, False]


def test_noise_is_turned_off_but_a_vertex_may_have_its_name():
    vertex = {"@class": "a.LayerVertex", "weightNoise": {"@class": "a.DropConnect"}, "dropOut": 0.5}
    quiet = without_noise({"vertices": {"weightNoise": vertex}})["vertices"]["weightNoise"]
    assert quiet == {"@class": "a.LayerVertex", "weightNoise": None, "dropOut": 0}


def test_labels_suit_the_loss():
    def drawn(kind, **constants):
        return _drawn({"kind": kind, **constants}, (3, 5, 4), np.random.default_rng(0))

    assert (np.sort(drawn("cross_entropy")) == [0, 0, 0, 1]).all()
    assert drawn("sparse_cross_entropy", softmax=True).shape == (3, 5, 1)
    assert set(drawn("hinge").flat) == {-1, 1}
    assert (drawn("msle") > 0).all()


@pytest.mark.parametrize(
    ("recorded", "words"),
    [(Recorded.named("activation_rrelu"), "draws random"), (Trained.named("loss_ocnn"), "OCNN")],
)
def test_what_cannot_be_compared_is_refused(recorded, words):
    with pytest.raises(ModelError, match=f"training cannot be compared.*{words}"):
        dl4j_import.verify(recorded.path, dl4j=LATEST, train=1)


@pytest.mark.parametrize(
    "flags",
    ["--compare-kernels --train 1", "--dl4j M2.1 --label y", "--dl4j M2.1 --train 1 --exported x"],
)
def test_wrong_usage(flags):
    with pytest.raises(SystemExit, match="2"):
        main(["verify", str(SHAPES / "model.zip"), *flags.split()])


@pytest.mark.java
@pytest.mark.parametrize("release", [LATEST, "1.0.0-beta3", "0.9.1", "0.8.0"])
def test_steps_against_the_real_dl4j(release):
    result = dl4j_import.verify(Trained.named("resume", release).path, dl4j=release, train=3)
    assert result.ok
    assert len(result.training.parameters) == len(
        list(layout(read_dl4j(Trained.named("resume", release).path).network))
    )


@pytest.mark.java
@pytest.mark.parametrize("name", ["standardize_labels", "multi_min_max_labels", "image_scaler"])
def test_normalizers_against_the_real_dl4j(name):
    path = FIXTURES / "normalizers" / LATEST / f"{name}.zip"
    assert dl4j_import.verify(path, dl4j=LATEST, normalize=True, helpers=False).ok


@pytest.mark.java
def test_beta7s_helpers_spoil_channels_last_training(monkeypatch):
    # The fault does not show with AVX-512.
    monkeypatch.setenv("DNNL_MAX_CPU_ISA", "AVX2")
    result = dl4j_import.verify(cases(BETA7)["nhwc_relu"][0], dl4j=BETA7, train=1)
    assert result.training.first_drift is None
    assert result.first_difference == "layer0/b"
