#!/usr/bin/env python3
"""Sets up a virtual environment in .venv, then runs one task in it.

python run.py demo          convert the sample model and show its predictions
python run.py test [ARGS]   run the tests; ARGS go to pytest
python run.py lint          run ruff, mypy and import-linter
"""

import hashlib
import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
ENVIRONMENT = ROOT / ".venv"
BIN = ENVIRONMENT / ("Scripts" if os.name == "nt" else "bin")


def run(program: str, *arguments: str) -> None:
    status = subprocess.call([str(BIN / program), *arguments], cwd=ROOT)
    if status:
        sys.exit(status)


def set_up() -> None:
    wanted = b"".join((ROOT / name).read_bytes() for name in ("pyproject.toml", "constraints.txt"))
    digest = hashlib.sha256(wanted + os.fsencode(ROOT)).hexdigest()
    stamp = ENVIRONMENT / "installed"
    if stamp.is_file() and stamp.read_text() == digest:
        return
    print("Installing into .venv; the first time takes a few minutes.", file=sys.stderr)
    try:
        venv.create(ENVIRONMENT, with_pip=True, symlinks=os.name != "nt")
    except subprocess.CalledProcessError:
        sys.exit("This Python cannot make a virtual environment. On Debian, install python3-venv.")
    run("python", "-m", "pip", "install", "--quiet", "-c", "constraints.txt", "-e", ".[dev]")
    stamp.write_text(digest)


def main(task: str = "", *arguments: str) -> None:
    if sys.version_info < (3, 11):  # noqa: UP036  (this file runs before anything is installed)
        sys.exit("dl4j-import needs Python 3.11 or later.")
    if task not in ("demo", "test", "lint"):
        sys.exit(__doc__)
    set_up()
    if task == "demo":
        run("python", "samples/convert_shapes.py", *arguments)
    elif task == "test":
        run("python", "-m", "pytest", "-q", "-n", "2", *arguments)
    else:
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
        run("lint-imports")


if __name__ == "__main__":
    main(*sys.argv[1:])
