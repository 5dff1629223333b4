"""Small models to migrate, and ways to run and follow a migration."""

import shlex
import textwrap
from pathlib import Path

import numpy as np

import dl4j_import
from dl4j_import import GraphBuilder, migrate, node
from dl4j_import.cli import main
from dl4j_import.migration.corrections import read_corrections
from dl4j_import.migration.job import Settings
from dl4j_import.migration.running import run_migration
from packing import packed, unpacked
from recorded import Recorded

X = np.array([[0.5, -1.0, 2.0]], "float32")


def network(outputs=2, name="out"):
    builder = GraphBuilder(updater=node("Sgd", learning_rate=0.1)).add_inputs("x")
    layer = node("OutputLayer", n_in=3, n_out=outputs, activation="softmax")
    return builder.append_layer(name, layer).set_outputs(name).build()


def saved(path, seed, **options):
    """Writes a model, and returns its result for X."""
    flat = np.random.default_rng(seed).normal(size=8).astype("float32")
    dl4j_import.write(dl4j_import.Checkpoint(network(**options), flat), path, overwrite=True)
    scores = np.exp(X @ flat[:6].reshape((3, 2), order="F") + flat[6:])
    return scores / scores.sum()


def redated(name, path):
    """Writes beta7's recording with a late date, and returns DL4J's input and output."""
    recorded = Recorded.named(name, "1.0.0-beta7")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(packed(unpacked(recorded.path.read_bytes())))
    return recorded.inputs[0], recorded.outputs[0]


def by_source(migration):
    return {model.source: model for model in migration.models}


def typed(model):
    """The parts of its next step that are to be typed."""
    return [textwrap.dedent(p) for p in model.next_step.split("\n\n") if p.startswith("    ")]


def follow(model):
    return main(shlex.split(typed(model)[-1])[1:])


def run(repo, **options):
    return migrate(repo, repo / "out", **{"formats": "keras", **options})


def run_with(worker, repo, output=None, formats=("keras",), dl4j=False):
    """Migrates with a stand-in for the other process."""
    repo, output = Path(repo), Path(output or repo / "out")
    settings = Settings(repo, output, formats, dl4j, read_corrections(repo, None), ())
    return run_migration(settings, worker)


class InProcess:
    """Saves each test the import of TensorFlow."""

    def call(self, function, listener, group=None):
        return function()

    def close(self):
        pass
