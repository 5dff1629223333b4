"""Whatever stops a conversion, the old output and the source stay whole, with no litter."""

import json
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dl4j_import.cli import main
from helpers import SHAPES, command_line, python, unzipped

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
MODEL = SHAPES / "model.zip"
OUTPUTS = ["m.keras", "m.zip", "m.npz", "m.json", "m.h5", "m.weights.h5", "served/saved_model.pb"]


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file() or not any(path.iterdir()))
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


@pytest.fixture
def old(tmp_path):
    for name in OUTPUTS:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(b"old")
    return contents(tmp_path)


@pytest.mark.long
def test_a_full_disk(old, tmp_path):
    code = """
        import contextlib, io, json, resource, sys, dl4j_converters.lowering.driver
        from dl4j_import.cli import main
        resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
        for output in sys.argv[2:]:
            with contextlib.redirect_stderr(io.StringIO()) as said:
                status = main(["convert", sys.argv[1], "-o", output, "--force"])
            print(json.dumps([status, said.getvalue()]))
    """
    outputs = [name.partition("/")[0] for name in OUTPUTS]
    lines = python(code, MODEL, *outputs, cwd=tmp_path).splitlines()
    for _, (status, said) in zip(outputs, map(json.loads, lines), strict=True):
        assert status == 1
        assert "error: " in said and "File too large" in said
    assert contents(tmp_path) == old


@pytest.mark.parametrize(("name", "status"), [("SIGINT", 130), ("SIGTERM", 143)])
def test_a_signal_while_writing(name, status, old, tmp_path):
    code = """
        import signal, sys
        from dl4j_converters.formats.dl4j.writing import model_zip
        from dl4j_import.cli import main
        signal.signal(signal.SIGINT, signal.default_int_handler)
        model_zip.write_vector = lambda *_: signal.raise_signal(getattr(signal, sys.argv[2]))
        try:
            print(main(["convert", sys.argv[1], "-o", "m.zip", "--force"]))
        except SystemExit as stop:
            print(stop.code)
    """
    assert int(python(code, MODEL, name, cwd=tmp_path)) == status
    assert contents(tmp_path) == old


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs a device that is always full")
@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_a_report_that_cannot_be_written(flags):
    command = [sys.executable, "-m", "dl4j_import", "inspect", MODEL, *flags]
    with Path("/dev/full").open("w") as full:
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 1
    assert done.stderr.endswith("No space left on device\n") and "Traceback" not in done.stderr


@pytest.mark.parametrize(("module", "status"), [("numpy", -signal.SIGINT), ("keras", 130)])
def test_ctrl_c_during_an_import(module, status, tmp_path):
    (tmp_path / f"{module}.py").write_text(
        "import signal\n"
        "try: signal.raise_signal(signal.SIGINT)\n"
        "except BaseException: raise ImportError('as compiled modules do')\n"
    )
    # A background job ignores Ctrl-C, and its children inherit that.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        done = command_line("convert", MODEL, "-o", "m.keras", cwd=tmp_path)
    finally:
        signal.signal(signal.SIGINT, before)
    assert done.returncode == status
    assert "Traceback" not in done.stderr


def test_no_part_of_an_unzipped_model_is_an_output(tmp_path, capsys):
    shutil.unpack_archive(MODEL, tmp_path)
    output = tmp_path / "configuration.json"
    assert main(["convert", str(tmp_path), "-o", str(output), "--force"]) == 1
    assert "would replace" in capsys.readouterr().err
    assert contents(tmp_path) == unzipped(MODEL)
