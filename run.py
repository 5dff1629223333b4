#!/usr/bin/env python3
"""Sets up a virtual environment in .venv, then runs one task in it.

python run.py demo            convert the sample model and show its predictions
python run.py test [ARGS]     run the tests; ARGS go to pytest
python run.py oldest [ARGS]   run the main tests, or ARGS, on the oldest supported versions
python run.py lint            run ruff, mypy and import-linter
python run.py docs            build the manual as a site, in build/site
"""

from __future__ import annotations

import hashlib
import os
import re
import shutil
import subprocess
import sys
import venv
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).resolve().parent


class Environment(NamedTuple):
    folder: str
    constraints: str
    packages: tuple[str, ...]
    # The last Python 3.x for which all the pinned versions have wheels.
    last_python: int

    def run(self, program: str, *arguments: str) -> None:
        programs = ROOT / self.folder / ("Scripts" if os.name == "nt" else "bin")
        status = subprocess.call([str(programs / program), *arguments], cwd=ROOT)
        if status:
            sys.exit(status)

    def set_up(self) -> None:
        if not (3, 11) <= sys.version_info[:2] <= (3, self.last_python):
            sys.exit(
                f"The versions in {self.constraints} need Python 3.11 to 3.{self.last_python}, "
                f"and this is {sys.version.split()[0]}."
            )
        wanted = b"".join((ROOT / n).read_bytes() for n in ("pyproject.toml", self.constraints))
        digest = hashlib.sha256(wanted + os.fsencode(ROOT)).hexdigest()
        stamp = ROOT / self.folder / "installed"
        if stamp.is_file() and stamp.read_text() == digest:
            return
        print(f"Installing into {self.folder}; that takes a few minutes.", file=sys.stderr)
        try:
            venv.create(stamp.parent, with_pip=True, symlinks=os.name != "nt")
        except subprocess.CalledProcessError:
            sys.exit("This Python cannot make a virtual environment. On Debian, add python3-venv.")
        self.run("python", "-m", "pip", "install", "-q", "-c", self.constraints, *self.packages)
        stamp.write_text(digest)


CURRENT = Environment(".venv", "constraints.txt", ("-e", ".[dev]"), 14)
OLDEST = Environment(
    ".venv/oldest",
    "constraints-oldest.txt",
    ("-e", ".[litert,onnx]", "hypothesis", "pytest"),
    12,
)


def gather_pages() -> None:
    """Copies docs/ to where the site is built from, with the README as its first page."""
    pages = ROOT / "build" / "pages"
    shutil.rmtree(pages, ignore_errors=True)
    shutil.copytree(ROOT / "docs", pages, ignore=shutil.ignore_patterns("*.py", "__pycache__"))
    readme = (ROOT / "README.md").read_text(encoding="utf-8")
    # The site holds no file from outside docs/, so a link to one becomes plain text.
    readme = re.sub(r"\[([^][]+)\]\((?!docs/|https?:|#)[^)]+\)", r"\1", readme)
    (pages / "index.md").write_text(readme.replace("](docs/", "]("), encoding="utf-8")


def main(task: str = "", *arguments: str) -> None:
    if task not in ("demo", "test", "oldest", "lint", "docs"):
        sys.exit(__doc__)
    environment = OLDEST if task == "oldest" else CURRENT
    environment.set_up()
    run = environment.run
    if task == "demo":
        run("python", "samples/convert_shapes.py", *arguments)
    elif task == "test":
        # The slow tests lie together, so a process that has finished must take some over.
        run("python", "-m", "pytest", "-q", "-n", "2", "--dist", "worksteal", *arguments)
    elif task == "oldest":
        run("python", "-m", "pytest", "-q", *(arguments or ["@tests/oldest.txt"]))
    elif task == "docs":
        gather_pages()
        run("zensical", "build", "--clean", *arguments)
    else:
        run("ruff", "check", ".")
        run("ruff", "format", "--check", ".")
        run("mypy")
        run("lint-imports")


if __name__ == "__main__":
    main(*sys.argv[1:])
