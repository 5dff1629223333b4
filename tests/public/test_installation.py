import os
import subprocess
import sys

import pytest

from helpers import ROOT, SHAPES

pytestmark = pytest.mark.index


def run(*command, **options):
    return subprocess.run(command, check=True, capture_output=True, text=True, **options).stdout


@pytest.mark.parametrize("way", ["wheel", "git"])
def test_installs_and_converts_outside_the_checkout(way, tmp_path):
    target = f"git+{ROOT.as_uri()}"
    if way == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, ROOT)
        (target,) = tmp_path.glob("*.whl")
    run(sys.executable, "-m", "venv", tmp_path / "env")
    programs = tmp_path / "env" / ("Scripts" if os.name == "nt" else "bin")
    run(programs / "pip", "install", "-c", ROOT / "constraints.txt", target)
    run(programs / "dl4j-import", "convert", SHAPES / "model.zip", "-o", "served", cwd=tmp_path)
    assert (tmp_path / "served" / "saved_model.pb").is_file()
    assert list(tmp_path.glob("env/**/dl4j_import/checking/java/Recorder.java"))
    assert list(tmp_path.glob("env/**/dl4j_import/recording/agent/Agent.java"))
