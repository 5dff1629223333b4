"""Writing loses nothing that the user did not give up."""

import os
import sys
from pathlib import Path

import keras
import pytest

import dl4j_import
from dl4j_converters.containers.atomic import staged
from dl4j_import import ExportError
from dl4j_import.cli import main
from dl4j_import.targets.saved_model.folder import record_assets, replaceable_files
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


USERS = {
    ".git/HEAD": "ref",
    "README.md": "mine",
    "variables/notes.txt": "mine too",
    "assets.extra/tf_serving_warmup_requests": "requests",
}


def put(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in found}


def write_folder(path, files):
    """As `export` writes a SavedModel."""
    with staged(path, True, outdated=replaceable_files) as fresh:
        put(fresh, files)
        record_assets(fresh)


@pytest.mark.long
def test_a_saved_model_is_replaced_among_the_users_files(model, tmp_path):
    dl4j_import.export(model, path := tmp_path / "served", labels=list("abcd"))
    put(path, USERS)
    x = keras.Input((3,))
    dl4j_import.export(keras.Model(x, keras.layers.Dense(2)(x)), path, overwrite=True)
    assert files_in(path).items() >= {name: text.encode() for name, text in USERS.items()}.items()
    assert not (path / "assets.extra/labels.txt").exists()
    assert keras.layers.TFSMLayer(path)(keras.ops.ones((1, 3))).shape == (1, 2)


def test_only_the_old_exports_files_go(tmp_path):
    shard = "variables/variables.data-00001-of-00002"
    write_folder(tmp_path, {"saved_model.pb": "1", shard: "1", "assets.extra/labels.txt": "a"})
    put(tmp_path, USERS)
    write_folder(tmp_path, {"saved_model.pb": "2"})
    assert files_in(tmp_path) == {
        n: t.encode() for n, t in {**USERS, "saved_model.pb": "2"}.items()
    }


@pytest.mark.parametrize("labels", [{}, {"assets.extra/labels.txt": "new"}])
def test_labels_that_the_user_wrote_are_neither_lost_nor_left(labels, tmp_path):
    write_folder(tmp_path, {"saved_model.pb": "1", "assets.extra/labels.txt": "ours"})
    put(tmp_path, {"assets.extra/labels.txt": "edited"})
    before = files_in(tmp_path)
    with pytest.raises(ExportError, match="may be your own work"):
        write_folder(tmp_path, {"saved_model.pb": "2", **labels})
    assert files_in(tmp_path) == before


def test_a_folder_is_restored_if_a_move_fails(tmp_path, monkeypatch):
    write_folder(tmp_path, {"saved_model.pb": "1", "variables/variables.index": "1"})
    put(tmp_path, USERS)
    before, rename = files_in(tmp_path), Path.rename

    def failing(self, target):
        if self.name == Path(target).name == "saved_model.pb":
            raise OSError(5, "Input/output error")
        return rename(self, target)

    monkeypatch.setattr(Path, "rename", failing)
    with pytest.raises(ExportError, match="Input/output error"):
        write_folder(tmp_path, {"saved_model.pb": "2", "variables/variables.index": "2"})
    assert files_in(tmp_path) == before


def test_no_file_replaces_a_folder(tmp_path):
    put(path := tmp_path / "model.json", {"saved_model.pb": "1", **USERS})
    with pytest.raises(ExportError, match="is a folder"):
        dl4j_import.write(dl4j_import.read(MODEL), path, overwrite=True)
    assert len(files_in(path)) == 1 + len(USERS)


def test_weights_that_keras_saved_are_no_companion(model, tmp_path):
    model.save_weights(weights := tmp_path / "net.by_name.weights.h5")
    before = weights.read_bytes()
    with pytest.raises(ExportError, match="no part of an earlier export"):
        dl4j_import.export(model, tmp_path / "net.py", overwrite=True)
    assert files_in(tmp_path) == {weights.name: before}
