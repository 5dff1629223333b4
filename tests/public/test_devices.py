"""The note about an unused GPU, with a stand-in for the driver's `nvidia-smi`."""

import os

import pytest
import tensorflow as tf

import dl4j_import
from dl4j_import.cli import main
from dl4j_import.models.devices import mention_unused_gpu, unused_gpu_note
from helpers import SHAPES

pytestmark = pytest.mark.skipif(os.name == "nt", reason="the stand-in is a shell script")


@pytest.fixture
def driver(tmp_path, monkeypatch):
    program = tmp_path / "nvidia-smi"
    program.write_text("#!/bin/sh\necho NVIDIA T4\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda *_: [])
    mention_unused_gpu.cache_clear()
    return program


@pytest.mark.filterwarnings("error::dl4j_import.ModelWarning")
def test_load_says_it_once(driver, caplog):
    for _ in range(2):
        dl4j_import.load(SHAPES / "model.zip", compile=False)
    (note,) = [each.message for each in caplog.records if each.name == "dl4j_import"]
    assert "NVIDIA T4" in note
    assert "tensorflow[and-cuda]" in note


def test_predict_says_it_and_strict_goes_on(driver, capsys):
    paths = [str(SHAPES / name) for name in ("model.zip", "pictures/circle")]
    assert main(["predict", *paths, "--normalizer", "image", "--strict"]) == 0
    assert capsys.readouterr().err.count("note: this machine has a GPU (NVIDIA T4)") == 1


def test_a_gpu_in_use_gets_no_note(driver, monkeypatch):
    monkeypatch.setattr(tf.config, "list_physical_devices", lambda *_: ["GPU:0"])
    assert unused_gpu_note() is None


@pytest.mark.parametrize("value", ["", "-1"])
def test_a_hidden_gpu_gets_no_note(driver, monkeypatch, value):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", value)
    assert unused_gpu_note() is None


def test_a_failing_or_missing_driver_gets_no_note(driver):
    driver.write_text("#!/bin/sh\necho No devices were found\nexit 6\n")
    assert unused_gpu_note() is None
    driver.unlink()
    assert unused_gpu_note() is None
