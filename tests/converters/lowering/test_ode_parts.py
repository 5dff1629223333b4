"""neuralODE4j's smaller classes, and its configurations: building, reporting and refusing."""

import json

import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
import dl4j_layers
from dl4j_import import GraphBuilder, node
from dl4j_import.cli import main
from helpers import assert_matches, python
from ode_recorded import Solved
from worked_examples import sampler

pytestmark = pytest.mark.filterwarnings("ignore::dl4j_import.ModelWarning")
NOISE = {"@class": "org.deeplearning4j.nn.conf.weightnoise.DropConnect", "weightRetainProb": 0.5}
DROPOUT = {"@class": "org.deeplearning4j.nn.conf.dropout.Dropout", "p": 0.5}
UNSORTED = {
    "@class": "ode.vertex.conf.helper.forward.FixedStep",
    "time": [0, 2, 1],
    "interpolateIfMultiStep": True,
}
COMMONS = "org.apache.commons.math3.ode.nonstiff."


def test_samples_have_the_given_mean_and_variance():
    model, x = sampler(), np.tile([1.0, -2.0, np.log(4), np.log(0.25)], (20_000, 1))
    first, second = (model(x, training=False).numpy() for _ in range(2))
    assert first.mean(axis=0) == pytest.approx([1, -2], abs=0.06)
    assert first.std(axis=0) == pytest.approx([2, 0.5], rel=0.03)
    assert not np.array_equal(first, second)


def test_the_divergence_refuses_labels_that_it_would_ignore():
    with pytest.raises(tf.errors.InvalidArgumentError, match="must be zeros"):
        dl4j_layers.Loss("gaussian_divergence")(np.ones((2, 4)), np.ones((2, 4)))


def test_the_rate_falls_every_second_epoch():
    model = Solved("cifar10").compiled_despite_faults()
    variable = model.get_layer("classes").bias
    (cache,) = model.optimizer.states[model.optimizer._get_variable_index(variable)]
    for epoch, rate in ((1, 0.04), (2, 0.04 * 0.7), (5, 0.04 * 0.7**2)):
        model.epochs = epoch
        for each in (variable, cache):
            each.assign(np.zeros(7))
        model.optimizer.apply([np.ones(7)], [variable])
        # RmsProp's first step from an empty cache, with a decay of 0.95 and an epsilon of 1.
        assert_matches(variable.value, np.full(7, -rate / (np.sqrt(0.05) + 1)), 1e-7)


def built_anode():
    inner = GraphBuilder(activation="relu").add_inputs("y", "t")
    merge = node("ShapeMatchVertex", graph_vertex=node("MergeVertex"), override_size_dims={1: 1})
    inner.add_vertex("timed", merge, "y", "t")
    inner.append_layer("f1", node("DenseLayer", n_out=7))
    inner.append_layer("f2", node("DenseLayer", n_out=6))
    inner.append_layer("f3", node("DenseLayer", n_out=3, activation="identity"))
    forward = node("FixedStep", time=[0, 1], solver_conf=node("DormandPrince54Solver"))
    builder = GraphBuilder(dtype="float64").add_inputs("x").set_input_type("x", [2])
    zeros = node("PreprocessorVertex", pre_processor=node("ConcatZeros", nrof_zeros=1))
    builder.append_vertex("augmented", zeros)
    builder.append_vertex("ode", node("OdeVertex", conf=inner, ode_forward_conf=forward))
    builder.append_layer("out", node("OutputLayer", n_out=2, loss="Huber", activation="identity"))
    return builder.set_outputs("out").build()


@pytest.mark.parametrize("suffix", [".json", ".yaml"])
def test_a_built_network_computes_what_javas_does(suffix, tmp_path):
    case, network, path = Solved("anode"), built_anode(), tmp_path / f"anode{suffix}"
    with pytest.warns(dl4j_import.ModelWarning, match="beta3, which cannot read"):
        dl4j_import.write(network, path)
    assert dl4j_import.read(path).network == network
    model = dl4j_import.load(path)
    assert model.loss.kind == "huber"
    model.set_weights(case.load().get_weights())
    assert_matches(model(case.x, training=False), case.outputs)


@pytest.mark.parametrize("name", ["mnist", "time_gradients"])
def test_an_upgraded_file_computes_the_same(name, tmp_path):
    case = Solved(name)
    dl4j_import.write(dl4j_import.read(case.source), tmp_path / "new.zip")
    assert_matches(dl4j_import.load(tmp_path / "new.zip")(case.x, training=False), case.outputs)


def test_the_builder_names_an_inner_fault():
    inner = GraphBuilder().add_inputs("y").append_layer("f", node("DenseLayer", n_out=4))
    builder = GraphBuilder().add_inputs("x").set_input_type("x", [3])
    builder.append_vertex("ode", node("OdeVertex", conf=inner)).set_outputs("ode")
    (problem,) = builder.validate()
    assert "must keep the shape [N, 3], but gives [N, 4]" in problem.message


def test_inspect_shows_the_inner_graph_and_the_oddities(tmp_path, capsys):
    path = tmp_path / "model.zip"
    path.write_bytes(Solved("cifar10").source)
    assert main(["inspect", str(path), "--input-shape", "x=3,5,4"]) == 0
    text = capsys.readouterr().out
    rows = [line.split() for line in text.splitlines() if line.startswith("  timed")]
    assert rows == [
        ["timed", "ShapeMatchVertex", "[N,", "16,", "5,", "4]", "0", "(state),", "(time)"]
    ]
    for phrase in ("the time of the step's end", "current batch's statistics", "mixes up the"):
        assert phrase in text
    assert main(["inspect", str(path), "--json"]) == 0
    (ode,) = (each for each in json.loads(capsys.readouterr().out)["layers"] if each["inner"])
    assert sum(each["parameter_count"] for each in ode["inner"]) == ode["parameter_count"] == 140


def test_inspecting_needs_no_keras(tmp_path):
    (tmp_path / "model.zip").write_bytes(Solved("spiral").source)
    code = """
        import sys, dl4j_import
        report = dl4j_import.describe("model.zip")
        print([each.shape for each in report.inputs], "keras" in sys.modules)
    """
    assert python(code, cwd=tmp_path).strip() == "[(2, None), (None,)] False"


def changed(name, path, value):
    tree = parent = Solved(name).configuration
    *parents, key = ["vertices", "ode", *path.replace("~", "/layerConf/layer").split("/")]
    for each in parents:
        parent = parent[each]
    parent[key] = value
    return tree


@pytest.mark.parametrize(
    ("path", "value", "message"),
    [
        ("odeForwardConf/solverConf", {"@class": "my.Solver"}, "ODE solver my.Solver"),
        ("conf/vertices/f2~/@class", "my.Layer", "vertex 'ode': layer my.Layer"),
        ("odeForwardConf/solverConf/config/minStep", 200, "minStep must lie between"),
        ("odeForwardConf/solverConf/config/absTol", -1, "must be positive"),
        ("odeForwardConf/solverConf/config/tolerance", 1, "no setting tolerance"),
        ("odeForwardConf", UNSORTED, "needs sorted times"),
        ("odeForwardConf/time", [1], "two or more finite numbers"),
        ("odeForwardConf/time", {"array": "AApMT05HX1NIQVBF"}, "time: it is cut short"),
        ("conf/vertices/f2~/weightNoise", NOISE, "vertex 'f2': Java applies this"),
        ("conf/vertices/f1~/idropout", DROPOUT, "vertex 'f1': Java applies this"),
        (
            "conf/vertices/f2/preProcessor",
            {"@class": "util.preproc.ConcatZeros", "nrofZeros": 0},
            "only once in a solve",
        ),
        ("conf/vertexInputs/f2", ["f2"], "cycle"),
        ("graphInputOutputFactory/@class", "ode.vertex.conf.helper.TimeInputFactory", "the time"),
        (
            "odeForwardConf/solverConf",
            {
                "@class": "ode.solve.conf.FirstOrderIntegratorConf",
                "integratorName": f"{COMMONS}EulerIntegrator",
            },
            "EulerIntegrator is not built",
        ),
        (
            "odeForwardConf/solverConf",
            {"@class": "ode.solve.conf.FirstOrderIntegratorConf"},
            "at the tolerance 0.001 another solver",
        ),
    ],
)
def test_what_cannot_be_followed_is_refused(path, value, message):
    with pytest.raises(dl4j_import.ModelError, match=message):
        dl4j_import.load(changed("backwards", path, value))


def test_a_replaced_solver_is_named():
    (warning,) = dl4j_import.describe(Solved("commons_853").source).warnings
    assert "DormandPrince853Integrator is replaced" in warning


def test_a_solver_whose_step_is_not_saved_is_refused():
    with pytest.raises(dl4j_import.UnsupportedError, match="RungeKuttaIntegrator is not built"):
        Solved("commons_rk4").load()


def test_older_spellings_are_read():
    tree = changed("backwards", "graphInputOutputFactory", None)
    config = {"absoluteTolerance": 0.25, "relativeTolerance": 0.5, "minStep": 0.1, "maxStep": 2}
    tree["vertices"]["ode"]["odeForwardConf"]["solverConf"]["config"] = config
    layer = dl4j_import.load(tree).get_layer("ode")
    assert (layer.abs_tol, layer.rel_tol, layer.takes_time) == (0.25, 0.5, False)
    assert layer.backward == {"abs_tol": 1e-4, "rel_tol": 1e-3, "min_step": 1e-20, "max_step": 100}


@pytest.mark.parametrize(
    ("name", "phrase"),
    [
        ("spiral", "ignores the recurrence"),
        ("spiral", "wrong parameters"),
        ("time_gradients_timed", "first ignores"),
    ],
)
def test_javas_training_faults_are_named(name, phrase):
    assert any(phrase in note for note in dl4j_import.describe(Solved(name).source).training.notes)


def test_a_users_own_registration_of_these_classes_still_holds():
    code = """
        import dl4j_import

        @dl4j_import.register("util.preproc.ConcatZeros")
        class Mine(dl4j_import.Preprocessor):
            nrof_zeros: int

        print(type(dl4j_import.node("ConcatZeros", nrof_zeros=1)).__name__)
    """
    assert python(code).strip() == "Mine"


def test_two_times_are_assumed_where_nothing_tells():
    report = dl4j_import.describe(Solved("images_intervals").source)
    assert (report.inputs[1].shape, report.problems) == ((2,), ())


def test_replicas_are_warned_of_their_own_statistics(monkeypatch):
    monkeypatch.setattr("dl4j_converters.lowering.rules.ode_parts.replica_count", lambda: 2)
    with pytest.warns(dl4j_import.ModelWarning, match="each replica normalizes its own share"):
        dl4j_import.load(Solved("vector_norm").source, compile=False)
