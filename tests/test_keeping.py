"""Writing loses nothing that the user did not give up."""

import os
import sys

import pytest

import dl4j_import
from dl4j_import import ExportError
from helpers import SHAPES

MODEL = (SHAPES / "model.zip").read_bytes()
on_posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX files")


@on_posix
def test_a_pipe_is_not_taken_for_an_empty_file(tmp_path):
    os.mkfifo(path := tmp_path / "pipe.json")
    with pytest.raises(ExportError, match="a device or a pipe"):
        dl4j_import.write(dl4j_import.read(MODEL), path, overwrite=True)
    assert path.is_fifo()


@on_posix
def test_a_replaced_file_keeps_its_permissions(tmp_path):
    (path := tmp_path / "model.zip").write_bytes(MODEL)
    path.chmod(0o600)
    dl4j_import.write(dl4j_import.read(path), path, overwrite=True)
    assert path.stat().st_mode & 0o777 == 0o600
