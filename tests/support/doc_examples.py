"""Runs one page's examples from top to bottom, in the current folder.

A `python` block runs in a namespace that the page shares, and so does each `dl4j-import` line of an
`sh` block. A block with `title="NAME"` is saved as that file instead. A `text` block shows what the
block before it prints, with `...` for any text.
"""

import doctest
import io
import re
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from pathlib import Path

from markdown_it import MarkdownIt

# These need Java, or a model or a recording of the reader's own.
NOT_RUN = re.compile(r"--dl4j(\s|$)|--classpath|MODEL|^dl4j-import (record|migrate recording) ")
# Errors this small are rounding, which differs between processors.
ROUNDING = re.compile(r"\b\d(\.\d+)?e-(0[6-9]|[1-9]\d)\b|\b0\.0e\+00")
LOOSELY = doctest.ELLIPSIS | doctest.NORMALIZE_WHITESPACE


def blocks(page):
    tokens = MarkdownIt().parse(Path(page).read_text(encoding="utf-8"))
    return [token for token in tokens if token.type == "fence"]


def commands(block):
    lines = block.content.replace("\\\n", " ").splitlines() if block.info == "sh" else []
    return [line for line in lines if line.startswith("dl4j-import ") and not NOT_RUN.search(line)]


def is_run(block):
    return block.info == "python" or bool(commands(block))


def printed_by(block, namespace):
    from dl4j_import.cli import main

    with redirect_stdout(io.StringIO()) as printed:
        if block.info == "python":
            exec(compile("\n" * (block.map[0] + 1) + block.content, "the page", "exec"), namespace)
        for line in commands(block):
            with redirect_stderr(printed):
                status = main(shlex.split(line, comments=True)[1:])
            wanted = int(line.endswith("# exits with 1"))
            assert status == wanted, f"{line}\n{printed.getvalue()}"
    return printed.getvalue()


def run(page):
    namespace, printed = {"__name__": "__main__"}, None
    for block in blocks(page):
        if title := re.search(r'title="(.+)"', block.info):
            Path(title[1]).parent.mkdir(parents=True, exist_ok=True)
            Path(title[1]).write_text(block.content, encoding="utf-8")
        elif block.info == "text" and printed is not None:
            shown, got = (ROUNDING.sub("rounding", text) for text in (block.content, printed))
            same = doctest.OutputChecker().check_output(shown, got, LOOSELY)
            assert same, f"line {block.map[0] + 1} shows another output than this:\n{printed}"
        printed = printed_by(block, namespace) if is_run(block) else None


if __name__ == "__main__":
    sys.path.insert(0, "")
    run(sys.argv[1])
