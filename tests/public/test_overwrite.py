"""Writing loses nothing that the user did not give up."""

import os
import sys

import pytest

import dl4j_import
from dl4j_import import ExportError
from dl4j_import.cli import main
from helpers import SHAPES
from packing import java_blocks, java_object, packed, unpacked

MODEL = (SHAPES / "model.zip").read_bytes()
ENTRIES = unpacked(MODEL)
MORE_THAN_A_MODEL = {
    "app": packed({"classes.dex": b"dex", "assets/net": MODEL}),
    "weka": java_object(java_blocks(MODEL)),
    "project": packed({"notes.txt": b"mine", **{f"net/{n}": x for n, x in ENTRIES.items()}}),
}
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


@pytest.fixture(scope="module")
def model():
    return dl4j_import.load(MODEL, compile=False)


@pytest.mark.parametrize("name", MORE_THAN_A_MODEL)
def test_save_replaces_a_wrapper_only_if_asked(name, model, tmp_path):
    (path := tmp_path / name).write_bytes(MORE_THAN_A_MODEL[name])
    with pytest.raises(ExportError, match="the rest would be lost"):
        dl4j_import.save(model, path, like=path)
    assert path.read_bytes() == MORE_THAN_A_MODEL[name]
    dl4j_import.save(model, path, like=path, overwrite=True)
    assert unpacked(path) == ENTRIES


def test_saving_over_the_source_keeps_its_folders(model, tmp_path):
    entries = {**ENTRIES, "docs/notes.txt": b"mine"}
    (path := tmp_path / "model.zip").write_bytes(packed(entries))
    dl4j_import.save(model, path, like=path)
    assert unpacked(path) == entries


@pytest.mark.parametrize("name", ["model.zip", "MODEL.ZIP", "model", "model.h5"])
def test_a_folders_model_is_no_output(name, tmp_path, capsys):
    (path := tmp_path / name).write_bytes(MODEL)
    assert main(["convert", str(tmp_path), "-o", str(path), "--force"]) == 1
    assert "would replace" in capsys.readouterr().err
    assert path.read_bytes() == MODEL


@on_posix
def test_a_pipe_is_not_taken_for_an_empty_file(tmp_path):
    os.mkfifo(path := tmp_path / "pipe.json")
    with pytest.raises(ExportError, match="a device or a pipe"):
        dl4j_import.write(dl4j_import.read(MODEL), path, overwrite=True)
    assert path.is_fifo()


@on_posix
def test_a_replaced_file_keeps_its_permissions(model, tmp_path):
    (path := tmp_path / "model.zip").write_bytes(MODEL)
    path.chmod(0o600)
    dl4j_import.save(model, path, like=path)
    assert path.stat().st_mode & 0o777 == 0o600
