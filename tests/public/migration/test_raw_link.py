"""A recorded model is ready only if its way gives the arrays that the network got."""

import importlib
import sys
from dataclasses import replace

import numpy as np
import pytest

import dl4j_import
from dl4j_import import Checkpoint, GraphBuilder, Normalizer, Pipeline, node
from dl4j_import.migration.raw_link import checked
from dl4j_import.migration.readiness import Readiness
from dl4j_import.migration.recorded import Recorded
from dl4j_import.pipeline.evidence import Evidence, Example
from dl4j_import.pipeline.items import Item
from dl4j_import.pipeline.matching import compared
from dl4j_import.pipeline.way import DataWay
from dl4j_import.recording.stored import Call, Origin, RecordedNetwork
from dl4j_import.targets.project.writer import importing_from
from projects import run_its_test, run_script, write_project

RANDOM = np.random.default_rng(0)
ROWS = (RANDOM.normal(size=(5, 3)) * [1e5, 1, 0.01]).astype("float32")
SEQUENCES = [RANDOM.normal(size=(3, steps)).astype("float32") for steps in (4, 2)]
PIXELS = RANDOM.integers(0, 256, (3, 4, 5)).astype("float32")
WEIGHTS = RANDOM.normal(size=8).astype("float32")


class Program:
    """Stands for a recorded program with one network."""

    def __init__(self, folder, source, loader, normalize=False):
        self.folder, self.source, self.count = folder, source, 0
        self.pipeline = Pipeline(source, loader=loader, normalize=normalize, compile=False)

    def array(self, values):
        self.count += 1
        np.save(self.folder / f"{self.count}.npy", np.asarray(values, "float32"))
        return f"{self.count}.npy"

    def call(self, batch, result=((0,),), method="output", **facts):
        inputs, results = (self.array(batch),), (self.array(result),)
        return Call(method=method, model="m.zip", inputs=inputs, results=results, **facts)

    def checked(self, *calls, stated=None, **facts):
        way = DataWay(self.pipeline.loader, not_ready=None, **stated or {})
        found = Readiness(way, model=self.pipeline.model, pipeline=self.pipeline)
        network = RecordedNetwork(model="m.zip", calls=calls, **facts)
        found, link = checked(
            Recorded(self.folder, network), found, dl4j_import.describe(self.source)
        )
        assert (found.way.loader is None) == (found.way.not_ready is not None)
        assert link.state == "proven" or found.way.not_ready
        return found.way, link


def saved(folder, flat, *layers):
    builder = GraphBuilder().add_inputs("x")
    for number, layer in enumerate(layers):
        builder = builder.append_layer(f"l{number}", layer)
    network = builder.set_outputs(f"l{number}").build()
    dl4j_import.write(Checkpoint(network, flat), folder / "m.zip")
    return folder / "m.zip"


def table_program(folder, normalize=False):
    np.savetxt(folder / "rows.csv", ROWS, delimiter=",")
    layer = node("OutputLayer", n_in=3, n_out=2, activation="identity", loss_fn="mse")
    return Program(folder, saved(folder, WEIGHTS, layer), dl4j_import.Table(), normalize)


@pytest.fixture(scope="module")
def table(tmp_path_factory):
    return table_program(tmp_path_factory.mktemp("table"))


@pytest.fixture(scope="module")
def series(tmp_path_factory):
    folder = tmp_path_factory.mktemp("series")
    for number, sequence in enumerate(SEQUENCES):
        np.savetxt(folder / f"{number}.csv", sequence.T, delimiter=",")
    layer = node("SimpleRnn", n_in=3, n_out=2, activation="tanh")
    source = saved(folder, RANDOM.normal(size=12).astype("float32"), layer)
    return Program(folder, source, dl4j_import.Sequences())


def of_rows(program, batch, **facts):
    return program.call(batch, candidates=("rows.csv",), **facts)


def test_shuffled_rows_after_a_warm_up_are_proven(table):
    way, link = table.checked(table.call(np.zeros((1, 3))), of_rows(table, ROWS[[3, 0, 4]]))
    assert (link.state, way.not_ready) == ("proven", None)


@pytest.mark.parametrize(
    "last", [ROWS[4] / 2, ROWS[4, ::-1], ROWS[4] + [0, 0, 1e-5], np.zeros(3), ROWS[4] * np.nan]
)
def test_one_changed_example_fails(table, last):
    _, link = table.checked(of_rows(table, ROWS[:4]), of_rows(table, [last]))
    assert link.state == "failed"
    assert "rows.csv" not in link.reason


def test_no_evidence_proves_nothing(table):
    for calls in ([], [table.call(ROWS)], [of_rows(table, np.zeros((2, 3)))]):
        assert table.checked(*calls)[1].state == "not recorded"


def test_an_array_from_nowhere_fails(table):
    known = table.call(ROWS[:1], origins=((Origin(file="rows.csv", row=0),),))
    assert table.checked(known, table.call(ROWS[1:] + 1))[1].state == "failed"


def test_answers_in_other_units_are_not_ready(table):
    way, link = table.checked(of_rows(table, ROWS), reverts_labels=True)
    assert link.state == "proven"
    assert "revertLabels" in way.not_ready


def test_an_earlier_state_is_not_ready(table):
    way, _ = table.checked(of_rows(table, ROWS), notes=("so this is an earlier state",))
    assert "earlier state" in way.not_ready


def test_a_single_score_names_a_class_only_with_a_stated_threshold(tmp_path, table):
    np.savetxt(tmp_path / "rows.csv", ROWS, delimiter=",")
    layer = node("OutputLayer", n_in=3, n_out=1, activation="sigmoid", loss_fn="xent")
    single = Program(tmp_path, saved(tmp_path, WEIGHTS[:4], layer), dl4j_import.Table())
    call, labels = of_rows(single, ROWS), {"labels": ("no", "yes")}
    way, link = single.checked(call, stated=labels)
    assert (link.state, "threshold" in way.not_ready) == ("proven", True)
    assert single.checked(call, stated=labels | {"threshold": 0.3})[0].not_ready is None
    assert single.checked(call)[0].not_ready is None
    assert table.checked(of_rows(table, ROWS), stated=labels)[0].not_ready is None


@pytest.mark.parametrize("steps", [slice(0, 2), slice(2, 4)])
def test_padding_counts_only_without_a_mask(series, steps):
    batch, mask = np.stack([SEQUENCES[0], np.zeros((3, 4))]), np.array([[1] * 4, [0] * 4])
    batch[1, :, steps], mask[1, steps] = SEQUENCES[1], 1
    call = series.call(batch, candidates=("0.csv", "1.csv"))
    assert series.checked(call)[1].state == "failed"
    assert series.checked(replace(call, masks=(series.array(mask),)))[1].state == "proven"


def test_steps_are_proven_only_if_each_sequence_starts_afresh(series):
    state = {"l0": {"prevAct": series.array([[0.5, 0.1]])}}
    steps = [
        series.call(
            [step], method="rnnTimeStep", candidates=(f"{n}.csv",), state=state if t else {}
        )
        for n, sequence in enumerate(SEQUENCES)
        for t, step in enumerate(sequence.T)
    ]
    assert series.checked(*steps[:5])[1].state == "proven"
    assert series.checked(*steps[:3])[1].state == "not recorded"
    assert series.checked(*steps[1:])[1].state == "not provable"
    assert series.checked(*steps[:4], replace(steps[4], state=state))[1].state == "failed"


def with_one_change():
    changed = PIXELS.copy()
    changed[1, 2, 3] = 300
    return changed


@pytest.mark.parametrize(
    ("java", "words"),
    [
        (PIXELS / 255, "Java's is yours / 255."),
        (PIXELS[::-1], "Java's has red and blue swapped."),
        (PIXELS[::-1] / 127.5 - 1, "Java's is yours / 127.5 - 1, and has red and blue swapped."),
        (PIXELS[:, 1:], "the shape (3, 4, 5), but the network got (3, 3, 5)"),
        (
            with_one_change(),
            f"a.png, example 0, index [1, 2, 3]: the loader gives {PIXELS[1, 2, 3]:.0f}, but the "
            "network got 300.",
        ),
    ],
)
def test_a_difference_is_named(java, words):
    evidence = Evidence((Example(java, ("a.png",)),), {"a.png": None})
    outcome = compared(lambda _: [Item("", lambda: [PIXELS[None]])], evidence)
    assert words in outcome.difference.details


def check_prepare(project):
    with importing_from(project):
        tests = importlib.import_module("test_network")
        del sys.modules["test_network"]
        tests.test_prepare_gives_the_arrays_that_java_made()


def test_a_project_holds_prepare_and_the_network_to_java(tmp_path):
    fitted_on = np.array([[0, 0, 0], [1e5, 2, 0.5]], "float32")
    program = table_program(tmp_path, Normalizer.min_max(fitted_on))
    got = ROWS * 2 / fitted_on[1]
    result = got @ WEIGHTS[:6].reshape((3, 2), order="F") + WEIGHTS[6:]
    way, _ = program.checked(of_rows(program, got, result=result))
    project = write_project(program.pipeline.model, tmp_path / "m.project", way)
    assert (project / "cases/java_0.npz").exists()
    assert "real data" in (project / "README.md").read_text()
    assert "not ready" in run_script(project, "predict", tmp_path / "rows.csv")
    run_its_test(project)
    script = (project / "predict.py").read_text()
    for factor in (1, 2):
        own = f"return lambda path: {factor} * __import__('numpy').loadtxt(path, delimiter=',')"
        (project / "predict.py").write_text(script.replace("    reason = ", f"    {own}\n    _ = "))
        if factor == 1:
            with pytest.raises(AssertionError, match=r"rows.csv, example 0, .*yours \* 2"):
                check_prepare(project)
    check_prepare(project)


def test_a_function_is_not_trained_on_one_file(table):
    pipeline = Pipeline(table.pipeline.model, loader=lambda path: ROWS)
    with pytest.raises(dl4j_import.ModelError, match="gives no labels"):
        pipeline.batches(table.folder / "rows.csv")


def test_what_a_loader_raises_stays_out_of_the_report(table):
    program = Program(table.folder, table.source, lambda path: int(path.read_text()))
    _, link = program.checked(of_rows(table, ROWS))
    assert link.state == "failed"
    assert link.reason.startswith("its loader raised ValueError on a recorded raw file;")
