"""What differs on Windows, tried by the nearest means that other systems have."""

import importlib
import os
import shutil
import stat
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

import dl4j_import
from dl4j_converters import shell
from dl4j_converters.containers import atomic, plain_paths
from dl4j_import.checking.java import jvm, maven
from dl4j_import.migration.naming import output_names

ECHO = """public class Echo {
    public static void main(String[] args) throws Exception {
        for (String arg : args) System.out.println(arg);
        System.out.println(Last.NAME);
    }
}"""


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A home folder that is not ASCII and holds the temporary one, under the rules of Windows."""
    home = tmp_path / "Jo Müller"
    for folder in (home / "Temp", tmp_path / "Temp"):
        folder.mkdir(parents=True)
    monkeypatch.setattr(plain_paths, "_IS_WINDOWS", True)
    monkeypatch.setattr(tempfile, "tempdir", str(home / "Temp"))
    monkeypatch.setenv("SYSTEMROOT", str(tmp_path))
    monkeypatch.setenv("DL4J_IMPORT_CACHE", str(home / "cache"))
    return home


def small_model():
    import keras

    return keras.Sequential([keras.Input((3,)), keras.layers.Dense(2, bias_initializer="normal")])


@pytest.mark.parametrize(("platform", "is_private"), [("win32", False), ("linux", True)])
def test_staging_avoids_the_mode_that_windows_turns_into_a_lasting_acl(
    tmp_path, monkeypatch, platform, is_private
):
    before = os.umask(0o002)
    try:
        with monkeypatch.context() as patch:
            patch.setattr(sys, "platform", platform)
            with atomic.staged(tmp_path / "out", False) as fresh:
                mode = stat.S_IMODE(fresh.parent.stat().st_mode)
                fresh.write_bytes(b"x")
    finally:
        os.umask(before)
    assert mode == (0o700 if is_private else 0o775)
    assert [(x.name, stat.S_IMODE(x.stat().st_mode)) for x in tmp_path.iterdir()] == [
        ("out", 0o664)
    ]


@pytest.mark.parametrize("name", ["/Müller", "/" + "x" * 150, "//server/share", "/run[1]"])
def test_paths_that_tensorflow_cannot_open(home, name):
    assert not plain_paths.is_plain(Path(name))
    assert plain_paths.is_plain(Path("/Program Files (x86)/models"))


def test_a_folder_is_copied_into_place_without_its_private_mode(home):
    with plain_paths.folder_to_write(home / "model") as folder:
        assert folder.isascii()
        Path(folder, "variables").mkdir(0o700)
        Path(folder, "variables", "data").write_bytes(b"weights")
    assert (home / "model/variables/data").read_bytes() == b"weights"
    assert {x.stat().st_mode for x in home.glob("model/**/")} == {home.stat().st_mode}
    assert not Path(folder).exists()


@pytest.mark.long
@pytest.mark.parametrize(("name", "kind"), [("猫", "saved_model"), ("猫.tflite", None)])
def test_tensorflow_sees_only_short_ascii_paths(home, monkeypatch, name, kind):
    import tensorflow as tf

    # Its first import replaces `tf.saved_model`.
    importlib.import_module("tensorflow.saved_model")
    seen = []

    def watch(owner, function, position):
        real = getattr(owner, function)

        def watched(*args, **keywords):
            seen.append(str(args[position]))
            return real(*args, **keywords)

        monkeypatch.setattr(owner, function, watched)

    watch(tf.saved_model, "save", 1)
    watch(tf.saved_model, "load", 0)
    watch(tf.lite.TFLiteConverter, "from_saved_model", 0)
    target = home / ("deep" * 40) / name
    dl4j_import.export(small_model(), target, format=kind)
    assert len(seen) == 2
    assert all(path.isascii() and len(path) < 160 for path in seen)
    assert list(target.parent.iterdir()) == [target]
    assert not list((home.parent / "Temp").iterdir())


@pytest.mark.long
def test_a_saved_model_in_a_folder_whose_name_reads_as_a_pattern(tmp_path):
    from dl4j_import.targets.saved_model.writer import open_saved_model

    model, target = small_model(), tmp_path / "run[1]" / "model"
    dl4j_import.export(model, target, format="saved_model")
    x = np.float32([[1, -2, 3]])
    kernel, bias = model.get_weights()
    np.testing.assert_allclose(open_saved_model(target).run([x])[0], x @ kernel + bias, atol=1e-5)


def test_libjpeg_sees_only_ascii_paths(home, monkeypatch):
    from jpeglib._bind import CJpegLib
    from PIL import Image

    from dl4j_converters.loaders.images_libjpeg import decoded_by

    seen, encode = [], CJpegLib.cstr
    monkeypatch.setattr(CJpegLib, "cstr", lambda text: seen.append(text) or encode(text))
    Image.new("L", (5, 3), 80).save(file := home / "grey.jpg")
    with Image.open(file) as image:
        assert decoded_by("9", file.read_bytes(), image).tobytes() == bytes([80] * 15)
    assert {text.isascii() for text in seen if text} == {True}
    assert tempfile.gettempdir() == str(home / "Temp")


def test_outputs_have_names_that_windows_allows():
    names = {
        "aux/NUL.zip": "aux_/NUL_",
        "com1.d/console.zip": "com1_.d/console",
        "a.jar!/v1./b /m.zip": "a_jar/v1_/b_/m",
        "con.zip": "con_",
    }
    assert output_names(list(names)) == names


@pytest.mark.parametrize(
    ("text", "word"),
    [
        (r"C:\Müller\m.zip", r"C:\Müller\m.zip"),
        ("R&D.zip", '"R&D.zip"'),
        ("a b,it's", '"a b,it\'s"'),
        ("it's $5", "'it''s $5'"),
    ],
)
def test_words_are_quoted_for_windows(monkeypatch, text, word):
    monkeypatch.setattr(shell, "_IS_WINDOWS", True)
    assert shell.shell_word(text) == word


def test_a_listing_in_a_code_page_is_fetched_again(home, monkeypatch):
    (jar := home / "dl4j.jar").touch()
    runs = []

    def fetch(command, cwd, **_):
        runs.append(command)
        (cwd / "classpath.txt").write_text(str(jar), "utf-8")
        return subprocess.CompletedProcess(command, 0)

    monkeypatch.setattr(shutil, "which", lambda name: name)
    monkeypatch.setattr(subprocess, "run", fetch)
    maven.resolve_classpath("0.9.1")
    (listing,) = home.glob("cache/classpaths/*")
    listing.write_text(str(jar), "cp1252")
    assert maven.resolve_classpath("0.9.1") == maven.resolve_classpath("0.9.1") == [jar]
    assert len(runs) == 2


@pytest.mark.java
def test_maven_in_a_code_page(home, monkeypatch):
    (repository := Path.home() / ".m2" / "repository").mkdir(parents=True, exist_ok=True)
    (link := home.with_name("Müller")).symlink_to(repository)
    options = f"-Dfile.encoding=windows-1252 -Dmaven.repo.local={link}"
    monkeypatch.setenv("MAVEN_OPTS", f"{os.environ.get('MAVEN_OPTS', '')} {options}")
    jars = maven.resolve_classpath("0.9.1")
    assert all(jar.is_relative_to(link) and jar.is_file() for jar in jars)


@pytest.mark.java
def test_java_with_many_jars_and_a_code_page(home, monkeypatch):
    monkeypatch.setenv("JAVA_TOOL_OPTIONS", "-Dfile.encoding=windows-1252")
    commands, run = [], subprocess.run
    monkeypatch.setattr(subprocess, "run", lambda c, **k: commands.append(c) or run(c, **k))
    (last := home / "Last.java").write_text('class Last { static String NAME = "猫"; }', "utf-8")
    (echo := home / "Echo.java").write_text(ECHO)
    # Together they pass Linux's limit for one argument too.
    jars = [home / f"{'library' * 30}-{index}.jar" for index in range(700)]
    jars.append(jvm.compile_java([last], []))
    args = ["Müller", "", 'a "b" c\\', "*"]
    done = jvm.run_java("Echo", args, [jvm.compile_java([echo], jars), *jars])
    assert maven.without_notices(done.stdout).splitlines() == [*args, "猫"]
    lines = [" ".join(map(str, command)) for command in commands]
    assert all(line.isascii() and len(line) < 2000 for line in lines)
