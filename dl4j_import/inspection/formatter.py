"""Lays out generated Python with ruff."""

from __future__ import annotations

import subprocess

from ruff import find_ruff_bin

# Ruff's default, which is the narrowest that a user's project is likely to have.
WIDTH = 88


def formatted(source: str) -> str:
    """Formats the source, and removes the imports that it does not use.

    What is spread over lines gets a last comma, so that ruff leaves it alone at any greater width.
    """
    data = source.encode()
    for step in (["format"], ["check", "--fix-only", "--select", "COM812,F401"], ["format"]):
        command = [find_ruff_bin(), *step, "--isolated", "--no-cache", "-"]
        data = subprocess.run(command, input=data, capture_output=True, check=True).stdout
    return data.decode()
