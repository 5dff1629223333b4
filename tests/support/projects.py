"""Writes projects, and runs their scripts without a new process."""

import importlib
import sys
from unittest import mock

import numpy as np

import dl4j_import
from dl4j_converters.lowering.origin import epoch_counter
from dl4j_import.targets.project.writer import importing_from
from dl4j_import.targets.table import MIGRATION_TARGETS
from dl4j_import.targets.target import WriteOptions
from trained import assert_same_progress


def write_project(model, path, way=None):
    options = WriteOptions(labels=way.labels if way else None, way=way)
    MIGRATION_TARGETS["project"].write(model, path, options)
    return path


def run_script(project, name, *words):
    """Gives None, or the message with which the script has failed."""
    with importing_from(project), mock.patch.object(sys, "argv", [name, *map(str, words)]):
        try:
            script = importlib.import_module(name)
            sys.modules.pop("train", None)
            script.main()
        except SystemExit as stop:
            return stop.code
    return None


def run_its_test(project):
    with importing_from(project):
        tests = importlib.import_module("test_network")
        del sys.modules["test_network"]
        tests.test_there_are_cases()
        model = tests.network.load_model(tests.network.MIGRATED)
        for case in tests.CASES:
            tests.test_the_network_gives_the_stored_outputs(model, case)


def as_trained(project, model):
    """Gives the converted model the project's latest weights and training state."""
    with importing_from(project):
        network = importlib.import_module("network")
        stored = network.named_variables(network.load_model())
        for name, variables in network.named_variables(model).items():
            for variable, value in zip(variables, stored[name], strict=True):
                variable.assign(value)
    return model


def assert_takes_recorded_steps(recorded, folder):
    """Each recorded epoch is one run of train.py, so the state must outlive a run."""
    model = recorded.load()
    project = write_project(model, folder / "model.project")
    files = []
    for step in range(recorded.steps):
        inputs, masks, labels, label_masks = (
            recorded.arrays(f"step_{step}_{part}").values()
            for part in ("input", "mask", "label", "label_mask")
        )
        parts = {"input": [*inputs, *masks], "label": labels, "mask": label_masks}
        arrays = {f"{kind}_{i}": x for kind, part in parts.items() for i, x in enumerate(part)}
        files.append(folder / f"{step}.npz")
        np.savez(files[-1], **arrays)
        if step + 1 in (*recorded.manifest["epoch_ends"], recorded.steps):
            assert run_script(project, "train", *files, "--batch-size", 1000) is None
            files = []
    epoch_counter(model).epochs += len(recorded.manifest["epoch_ends"])
    path, release = folder / "trained.zip", recorded.release
    dl4j_import.save(as_trained(project, model), path, like=recorded.path, dl4j_version=release)
    assert_same_progress(path, recorded.model_zip("final"))
    return project
