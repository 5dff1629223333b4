"""What a generated project's scripts print beside their answers."""

import subprocess
import sys

import pytest

import dl4j_import
from helpers import ROOT
from projects import write_project

# Stops the script where it would start TensorFlow, and prints the level that it would read.
PROBE = """
import os, runpy, sys

class Probe:
    def find_spec(self, name, *_):
        if name == "network":
            sys.exit(os.environ.get("TF_CPP_MIN_LOG_LEVEL", "unset"))

sys.meta_path.insert(0, Probe())
runpy.run_path(sys.argv[1])
"""


@pytest.mark.long
def test_the_scripts_hide_tensorflows_log(tmp_path, monkeypatch):
    model = dl4j_import.load(ROOT / "samples/shapes/model.zip")
    project = write_project(model, tmp_path / "m.project")
    monkeypatch.delenv("TF_CPP_MIN_LOG_LEVEL")
    for name in ("predict.py", "train.py"):
        command = [sys.executable, "-c", PROBE, project / name]
        assert subprocess.run(command, capture_output=True, text=True).stderr == "3\n"
