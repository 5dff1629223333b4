"""Writes docs/supported.md from the registry and the recordings."""

import json
import zipfile
from collections import defaultdict

from dl4j_converters.formats.dl4j.codec import decode_network
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.network import registry
from dl4j_converters.network.node import kind_of
from dl4j_converters.network.traversal import walk, walk_deep
from lifted_applications import SIZES, results
from ode_recorded import NAMES as SOLVED
from ode_recorded import Solved
from recorded import TESTS, matched_recordings

PAGE = TESTS.parent / "docs" / "supported.md"
KINDS = {
    "layer": "Layers",
    "vertex": "Vertices",
    "preprocessor": "Preprocessors",
    "activation": "Activations",
}
INTRODUCTION = """# Supported classes

This page lists each DL4J class that can be converted, and the releases that it was compared with.
`dl4j-import classes` prints the full Java names, and [Limits](limits.md) lists what is refused.

A release is listed for a class if that release ran a network which holds the class, and the tests
get the same results. There are {count:,} such recordings, from {releases} releases.
[Accuracy](accuracy.md) gives the method. Releases of 1.0.0 are shortened to their suffix, so beta7
stands for 1.0.0-beta7.

<!-- tests/support/support_table.py writes this page. -->
"""
APPLICATIONS = """
## Keras applications in DL4J

The smallest member of each family of `keras.applications` was given random weights and
[saved for Java](back-to-java.md). The real DL4J 1.0.0-M2.1 then ran one small image through it. The
error is the largest difference from Keras's logits, divided by the largest logit.

| Model | Image | In DL4J |
|---|---|---|
"""


def proofs():
    releases = defaultdict(set)
    for path in matched_recordings():
        with zipfile.ZipFile(path) as archive:
            network = decode_network(json.loads(archive.read("configuration.json")))
        for vertex in network.vertices.values():
            for node in walk(vertex):
                releases[type(node)].add(path.parent.name)
    for name in SOLVED:
        for vertex in decode_network(Solved(name).configuration).vertices.values():
            for node in walk_deep(vertex):
                releases[type(node)].add("1.0.0-beta3")
    return releases


def page():
    proved, names = proofs(), defaultdict(dict)
    for name, cls in registry.registered():
        if registry.is_built_in(cls):
            names[cls][registry.simple_name(name)] = None
    count = len(set().union(*proved.values()))
    text = INTRODUCTION.format(count=len(matched_recordings()) + len(SOLVED), releases=count)
    for kind, title in KINDS.items():
        text += f"\n## {title}\n\n| Class | Compared with |\n|---|---|\n"
        rows = {", ".join(names[cls]): proved[cls] for cls in names if kind_of(cls) == kind}
        for name, releases in sorted(rows.items()):
            short = [each.removeprefix("1.0.0-") for each in RELEASES if each in releases]
            text += f"| {name} | {', '.join(short) or 'no recording'} |\n"
    return text + APPLICATIONS + "".join(map(application_row, sorted(results().items())))


def application_row(item):
    name, found = item
    if "refused" in found:
        return f"| {name} | | Refused: {found['refused']}. |\n"
    verdict = "Matches" if found["ok"] else "Misses the tolerance"
    size = f"{SIZES[name]} x {SIZES[name] + 3}"
    return f"| {name} | {size} | {verdict}, with an error of {found['error']:.1e}. |\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
