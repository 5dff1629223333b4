"""Which network a saved file holds, whose an output folder is, and what the terminal says."""

import shutil

import pytest

from dl4j_import import ExportError
from dl4j_import.cli import main
from dl4j_import.migration import running
from dl4j_import.migration.converting import JobResult
from dl4j_import.migration.finding import find_models
from migrations import InProcess, run_with, saved


class WritesAName(InProcess):
    def call(self, function, listener, group=None):
        job, drafts = function.args
        (drafts / f"{job.name}.keras").write_text(job.files["model"].sha256)
        return JobResult(outputs=[[f"{job.name}.keras"]])


def network(outputs="2", activation="SOFTMAX", seed=1, hidden=False, then=""):
    """With the defaults, it is the network of `saved`."""
    first = ".layer(new OutputLayer.Builder().nIn(3).nOut(3).build())" if hidden else ""
    return f"""MultiLayerNetwork net = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
      .seed({seed}).list(){first}.layer(new OutputLayer.Builder().nIn(3).nOut({outputs})
      .activation(Activation.{activation}).build()).build()); {then}"""


def write_classes(repo, **bodies):
    (repo / "build.gradle").write_text("api 'org.deeplearning4j:deeplearning4j-core:1.0.0-M2.1'")
    for name, body in bodies.items():
        (repo / f"{name}.java").write_text(
            "import org.deeplearning4j.nn.conf.*; import org.deeplearning4j.nn.conf.layers.*;\n"
            "import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;\n"
            "import org.deeplearning4j.util.ModelSerializer;\n"
            "import org.nd4j.linalg.activations.Activation;\n"
            f'class {name} {{ static int n = Integer.getInteger("n");\n'
            f"public static void main(String[] args) throws Exception {{ {body} }} }}"
        )


SAVES = 'ModelSerializer.writeModel(net, "m.zip", true);'


@pytest.mark.parametrize(
    ("bodies", "listed"),
    [
        ({"A": network("4"), "B": network("5")}, "AB"),
        ({"A": network(), "B": network("5"), "C": network("n")}, "BC"),
        ({"A": network(), "B": network(activation="SIGMOID")}, "B"),
        ({"A": network(), "B": network()}, ""),
        ({"A": network(), "B": network(seed=2)}, "AB"),
        ({"A": network(then=SAVES), "B": network(seed=2)}, "B"),
        ({"A": network(then=SAVES), "B": network("5", then=SAVES)}, "B"),
        ({"A": network("n"), "B": network("n", "SIGMOID")}, "AB"),
        ({"A": network("n"), "B": network("n", hidden=True)}, "B"),
        ({"A": network("n").replace("nIn(3)", "nIn(8)")}, "A"),
        ({"A": network("n", then=SAVES), "B": network("n")}, "B"),
    ],
)
def test_a_saved_file_hides_only_its_own_network(repo, bodies, listed):
    saved(repo / "m.zip", 1)
    write_classes(repo, **bodies)
    found = {str(each.location) for each in find_models(repo).models}
    assert found == {"m.zip", *(f"{name}.java" for name in listed)}


@pytest.mark.parametrize("output", ["killed", "interrupted"])
def test_a_first_run_that_recorded_no_model_keeps_its_folder(repo, output):
    class Stopped(InProcess):
        def call(self, *arguments, **options):
            shutil.copytree("interrupted", "killed")
            raise KeyboardInterrupt

    saved(repo / "m.zip", 0)
    saved(repo.parent / "other/m.zip", 1)
    with pytest.raises(KeyboardInterrupt):
        run_with(Stopped(), repo, "interrupted")
    with pytest.raises(ExportError, match="another project"):
        run_with(WritesAName(), "other", output)
    assert run_with(WritesAName(), repo, output)


def test_a_run_that_found_nothing_leaves_the_folder_free(repo):
    run_with(WritesAName(), repo, "out")
    saved(repo.parent / "other/m.zip", 1)
    assert run_with(WritesAName(), "other", "out")


def migrate(repo, capsys, *flags):
    status = main(["migrate", str(repo), "-o", "out", "--format", "keras", *flags])
    return status, "".join(capsys.readouterr())


def test_an_edited_output_is_said_to_be_kept(repo, capsys, monkeypatch):
    monkeypatch.setattr(running, "Worker", WritesAName)
    saved(repo / "m.zip", 0)
    migrate(repo, capsys)
    (output := repo.parent / "out/m.keras").write_text("mine")
    status, said = migrate(repo, capsys)
    assert status == 1 and "[1/1] kept: m.zip" in said and "1 kept" in said
    assert "refused" not in said and "move it away" in said and "skip = true" in said
    assert "your files are as you left them" in (repo.parent / "out/report.html").read_text("utf-8")
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nskip = true')
    assert migrate(repo, capsys)[0] == 0
    assert output.read_text() == "mine"


def test_the_terminal_names_the_proposals_until_they_are_passed(repo, capsys, monkeypatch):
    monkeypatch.setattr(running, "Worker", WritesAName)
    saved(repo / "m.zip", 0)
    assert "proposed.toml" not in migrate(repo, capsys)[1]
    use = """var reader = new org.datavec.api.records.reader.impl.csv.CSVRecordReader(1, ',');
      var rows = new RecordReaderDataSetIterator(reader, 8, 3, 2);
      ModelSerializer.restoreMultiLayerNetwork("m.zip").output(rows.next().getFeatures());"""
    write_classes(repo, Use=use)
    said = migrate(repo, capsys)[1]
    flags = said.partition("run this command again with ")[2].splitlines()[0].split()
    assert flags[0] == "--corrections" and flags[1].endswith("proposed.toml")
    assert "--corrections" not in migrate(repo, capsys, *flags)[1]
