"""Java builder code at each door: the functions, the commands and `migrate`."""

import json
import shlex
import subprocess
import sys
import tomllib
import zipfile

import numpy as np
import pytest

import dl4j_import
from dl4j_import import ChoiceError, ModelError, describe
from dl4j_import.cli import main
from dl4j_import.migration.finding import find_models
from migrations import X, by_source, follow, run, saved, typed

M2 = "1.0.0-M2.1"
IMPORTS = """import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
"""


def method(name="create", inputs="3", outputs="2", saves_to=None, layer="OutputLayer"):
    """Six lines, of which the second makes the builder."""
    save = f'ModelSerializer.writeModel(net, "{saves_to}", true);' if saves_to else ""
    return f"""  public static void {name}(String[] args) throws Exception {{
    MultiLayerConfiguration conf = new NeuralNetConfiguration.Builder().list()
      .layer(0, new {layer}.Builder().nIn({inputs}).nOut({outputs})
      .activation(Activation.SOFTMAX).build()).build();
    MultiLayerNetwork net = new MultiLayerNetwork(conf); {save}
  }}
"""


def project(repo, *methods, release=M2, fields=""):
    """The first builder is at line 8, and the second at line 14."""
    if release:
        (repo / "build.gradle").write_text(
            f"api 'org.deeplearning4j:deeplearning4j-core:{release}'"
        )
    (repo / "Net.java").write_text(f"{IMPORTS}class Net {{\n{''.join(methods)}{fields}}}\n")
    return repo / "Net.java"


def with_open_sizes(repo, **options):
    fields = 'static int width = Integer.getInteger("w"), classes = Integer.getInteger("c");'
    return project(repo, method("main", "width", "classes", **options), fields=fields)


def test_the_release_comes_from_the_build_or_is_asked_for(repo):
    file = project(repo, method(), release=None)
    with pytest.raises(ChoiceError) as error:
        dl4j_import.read(file)
    assert [choice.option for choice in error.value.choices] == ["dl4j_version"]
    report = describe(project(repo, method(), release="0.9.1"))
    assert (report.read_as, report.release_source, report.choices) == ("0.9.1", "build", ())
    assert describe(file, dl4j_version=M2).read_as == M2


def test_values_are_asked_for_at_once_and_none_is_ignored(repo, capsys):
    file = with_open_sizes(repo)
    with pytest.raises(ChoiceError, match=r'(?s)(?=.*"width": N)(?=.*"classes": N)'):
        describe(file)
    assert describe(file, values={"width": np.int64(7), "classes": 3}).parameter_count == 24
    with pytest.raises(ModelError, match=r"given for widht.*what is open is width"):
        describe(file, values={"widht": 7, "classes": 3})
    with pytest.raises(ModelError, match="given for depth"):
        describe(file, values={"width": 7, "classes": 3, "depth": 2})
    assert main(["inspect", str(file), "--json", "--value", "width=5", "--value", "classes=4"]) == 0
    assert json.loads(capsys.readouterr().out)["parameter_count"] == 24


def test_a_line_chooses_among_networks(repo):
    file = project(repo, method(), method("other", outputs="5"))
    with pytest.raises(ChoiceError) as error:
        describe(file)
    assert [each.value for each in error.value.choices[0].candidates] == [8, 14]
    assert [describe(file, line=line).parameter_count for line in (8, 10, 15)] == [8, 8, 20]
    with pytest.raises(ModelError, match="at line 2"):
        describe(file, line=2)


@pytest.mark.parametrize("option", [{"line": 3}, {"values": {"n": 1}}])
def test_a_saved_file_takes_neither(repo, option):
    saved(repo / "m.zip", 1)
    with pytest.raises(ModelError, match=r"only to a \.java file"):
        describe(repo / "m.zip", **option)


@pytest.mark.long
def test_weights_count_only_when_they_are_named(repo):
    expected, file = saved(repo / "m.zip", 1), project(repo, method())
    weights = zipfile.ZipFile(repo / "m.zip").extract("coefficients.bin", repo)
    assert not describe(file).has_parameters
    model = dl4j_import.load(file, weights=weights)
    np.testing.assert_allclose(np.asarray(model(X)), expected, atol=1e-6)
    assert model.compiled


def test_source_becomes_a_zip(repo):
    assert main(["convert", str(project(repo, method(outputs="5"))), "-o", "net.zip"]) == 0
    assert describe("net.zip").parameter_count == 20


def test_no_source_outside_the_project_is_read(repo):
    (repo.parent / "Sizes.java").write_text("class Sizes { static final int N = 4; }")
    file = project(repo, method(inputs="Sizes.N"))
    (repo / "Sizes.java").symlink_to(repo.parent / "Sizes.java")
    with pytest.raises(ModelError):
        describe(file)
    (repo.parent / "Sizes.java").replace(repo / "Sizes.java")
    assert describe(file).parameter_count == 10


@pytest.mark.long
def test_reading_source_imports_no_keras(repo):
    code = "import sys, dl4j_import as d; d.describe(sys.argv[1]); sys.exit('keras' in sys.modules)"
    subprocess.run([sys.executable, "-c", code, project(repo, method())], check=True)


@pytest.mark.long
def test_an_undecided_network_has_lines_to_paste(repo):
    with_open_sizes(repo)
    (repo / "dl4j-import.toml").write_text('["Net.java"]\nvalues = { width = 7 }')
    (model,) = run(repo).models
    assert (model.source, model.source_format, model.status) == ("Net.java", "Java", "undecided")
    entry = '["Net.java"]\n' + typed(model)[0].replace("# values", "values").replace("= N", "= 3")
    assert tomllib.loads(entry) == {"Net.java": {"values": {"width": 7, "classes": 3}}}
    (repo / "dl4j-import.toml").write_text(entry)
    assert follow(model) == 0
    (model,) = run(repo).models
    assert (model.status, model.parameter_count, model.reused) == ("untrained", 24, True)


@pytest.mark.long
def test_the_next_steps_lead_from_source_to_training(repo):
    project(repo, method())
    [model] = run(repo).models
    assert '# loader = "table"' in typed(model)[0]
    assert typed(model)[1].endswith("--format keras --format project")
    (repo / "dl4j-import.toml").write_text('["Net.java"]\nlabel_column = 3\nnormalizer = false\n')
    [model] = run(repo, formats="project").models
    script = repo / "out/Net-untrained.project/train.py"
    assert list(map(shlex.split, typed(model))) == [["python", str(script), "DATA"]]


def test_each_network_has_an_entry_and_other_files_count(repo):
    project(repo, method(), method("other", outputs="Sizes.N"))
    for size, count in ((4, 16), (5, 20)):
        (repo / "Sizes.java").write_text(f"class Sizes {{ static final int N = {size}; }}")
        found = {name: m.parameter_count for name, m in by_source(run(repo)).items()}
        assert found == {"Net.java:8": 8, "Net.java:14": count}
    (repo / "dl4j-import.toml").write_text('["Net.java"]\nline = 15\n["Net.java:8"]\nskip = true')
    (model,) = run(repo).models
    assert (model.source, model.parameter_count) == ("Net.java", 20)


def test_each_call_of_a_helper_is_a_network(repo):
    helper = method(outputs="n").replace("String[] args", "int n")
    calls = "public static void main(String[] a) throws Exception {\ncreate(4);\ncreate(5);\n}"
    project(repo, helper, calls)
    assert [str(each.location) for each in find_models(repo).models] == [
        "Net.java:14",
        "Net.java:15",
    ]
    assert describe(repo / "Net.java", line=15).parameter_count == 20


@pytest.mark.parametrize(
    ("write", "has_entry"),
    [
        (lambda repo: project(repo, method()), False),
        (lambda repo: project(repo, method("main", outputs="9", saves_to="m.zip")), True),
        (lambda repo: with_open_sizes(repo, saves_to="m.zip"), False),
        (lambda repo: with_open_sizes(repo, saves_to="renamed.zip"), False),
        (lambda repo: project(repo, method("main", outputs="9", saves_to="other.zip")), True),
    ],
)
def test_a_saved_file_wins(repo, write, has_entry):
    saved(repo / "m.zip", 1)
    write(repo)
    (repo / "dl4j-import.toml").write_text('["m.zip"]\nskip = true')
    migration = run(repo)
    assert bool(migration.models) == has_entry
    assert any("Net.java" in note for note in migration.notes) != has_entry


@pytest.mark.parametrize("name", ["Net.scala", "Net.kt", "Net.groovy"])
def test_other_languages_point_to_record(repo, name):
    (repo / name).write_text("val conf = new NeuralNetConfiguration.Builder().list()")
    with pytest.raises(ModelError, match="dl4j-import record"):
        describe(repo / name)
    migration = run(repo)
    assert not migration.ok
    assert "dl4j-import record" in migration.models[0].errors[0]


def test_edited_proposals_are_kept(repo):
    run(repo)
    path = repo / "out/proposed.toml"
    assert not any("proposed.toml" in note for note in run(repo).notes)
    path.write_text(edited := path.read_text() + "# mine\n")
    assert any("proposed.toml" in note for note in run(repo).notes)
    assert path.read_text() == edited
