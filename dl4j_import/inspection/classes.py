"""The list of supported classes."""

from __future__ import annotations

from dl4j_converters.formats.table import FORMATS
from dl4j_converters.network import registry
from dl4j_converters.network.node import kind_of


def supported_classes() -> list[dict[str, str]]:
    rows = [
        {"kind": kind_of(cls), "name": registry.simple_name(name), "class": name}
        for name, cls in registry.registered()
    ]
    rows += [
        {"kind": kind, "name": name, "class": full_name}
        for each in FORMATS
        for kind, name, full_name in each.classes()
    ]
    kinds = ["layer", "vertex", "preprocessor", "activation"]
    kinds += sorted({row["kind"] for row in rows} - set(kinds), key=lambda k: (k[0].isupper(), k))
    return sorted(rows, key=lambda row: (kinds.index(row["kind"]), row["name"], row["class"]))
