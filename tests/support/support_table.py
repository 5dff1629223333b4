"""Writes the end of docs/accuracy.md from the registry and the recordings."""

import json
import textwrap
import zipfile
from collections import defaultdict
from itertools import groupby

from dl4j_converters.formats.dl4j.codec import decode_network
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES
from dl4j_converters.network import registry
from dl4j_converters.network.node import kind_of
from dl4j_converters.network.traversal import walk, walk_deep
from lifted_applications import results
from ode_recorded import NAMES as SOLVED
from ode_recorded import Solved
from recorded import TESTS, matched_recordings

PAGE = TESTS.parent / "docs" / "accuracy.md"
MARK = "<!-- tests/support/support_table.py writes the rest of this page. -->\n"
KINDS = {
    "layer": "Layers",
    "vertex": "Vertices",
    "preprocessor": "Preprocessors",
    "activation": "Activations",
}
INTRODUCTION = (
    "Each row names the releases whose results for those classes the tests match. There are "
    "{count:,} such results, from {releases} releases. A range includes every tested release "
    "between its ends, and beta7 is short for 1.0.0-beta7."
)
APPLICATIONS = (
    "These `keras.applications` can be [saved for Java](back-to-java.md): {matched}. With random "
    "weights, their logits in M2.1 have an error of at most {error:.1e}."
)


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
    written_by_hand = PAGE.read_text(encoding="utf-8").partition(MARK)[0]
    return written_by_hand + MARK + class_tables() + applications()


def class_tables():
    proved, names = proofs(), defaultdict(set)
    for name, cls in registry.registered():
        if registry.is_built_in(cls):
            names[cls].add(registry.simple_name(name))
    tested = [each for each in RELEASES if any(each in found for found in proved.values())]
    count = len(matched_recordings()) + len(SOLVED)
    text = paragraph(INTRODUCTION.format(count=count, releases=len(tested)))
    for kind, title in KINDS.items():
        rows = defaultdict(set)
        for cls in sorted(names, key=lambda cls: (-len(proved[cls]), min(names[cls]))):
            if kind_of(cls) == kind:
                rows[as_ranges(proved[cls], tested)] |= names[cls]
        text += f"\n| {title} | Compared with |\n|---|---|\n"
        for releases, classes in rows.items():
            text += f"| {', '.join(sorted(classes))} | {releases} |\n"
    return text


def as_ranges(releases, tested):
    parts = []
    for is_included, run in groupby(tested, releases.__contains__):
        short = [each.removeprefix("1.0.0-") for each in run]
        if is_included:
            parts += [f"{short[0]} to {short[-1]}"] if len(short) > 2 else short
    return ", ".join(parts) or "No release"


def applications():
    found = dict(sorted(results().items()))
    errors = {name: each["error"] for name, each in found.items() if each.get("ok")}
    text = APPLICATIONS.format(matched=", ".join(errors), error=max(errors.values()))
    for name, each in found.items():
        if "refused" in each:
            text += f" {name} is refused, because {each['refused'].partition(';')[0]}."
        elif not each["ok"]:
            text += f" {name} misses the tolerance, with an error of {each['error']:.1e}."
    return "\n## Keras applications in DL4J\n" + paragraph(text)


def paragraph(text):
    return f"\n{textwrap.fill(text, 120, break_on_hyphens=False)}\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
