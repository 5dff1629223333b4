"""Follows BigDL's in-place modules, which change what other branches read afterwards."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Array, Gaps
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.formats.bigdl.wiring import GRAPHS, Wiring


@dataclass(frozen=True)
class _Write:
    module: Module
    before: Array
    after: Array


class Buffers:
    def __init__(self) -> None:
        self._writes: dict[str, list[_Write]] = defaultdict(list)
        self._readers: dict[str, list[Module]] = defaultdict(list)
        self.surprises: dict[str, None] = {}
        self._wirings: dict[Module, Wiring] = {}

    def read(self, module: Module, x: Array) -> Array:
        """What `module` finds in the memory of `x`."""
        for write in self._writes[x.buffer][x.version :]:
            if write.before.name != x.name:
                raise _unclear(write.module, module, "in another shape")
            self._require_order(write.module, module)
            x = write.after
            surprise = f"{write.module.path!r} overwrites a tensor that {module.path!r} reads later"
            self.surprises[f"{surprise}; as in BigDL, the new values are read"] = None
        self._readers[x.buffer].append(module)
        return x

    def write(self, module: Module, result: Array, target: Array) -> Array:
        if target.is_fixed:
            raise UnsupportedError(
                "it works in place on a parameter or a constant, which BigDL may then change in "
                "each pass; turn the in-place option off and save the model again"
            )
        target.require_contiguous(but_for=Gaps.WITHIN_EXAMPLES)
        writes = self._writes[target.buffer]
        target = writes[-1].after if target.version < len(writes) else target
        for reader in self._readers.pop(target.buffer, ()):
            self._require_order(module, reader)
        after = replace(result, buffer=target.buffer, version=target.version + 1, gaps=target.gaps)
        writes.append(_Write(module, target, after))
        return after

    def view(self, result: Array, base: Array, gaps: Gaps = Gaps.NONE) -> Array:
        version = len(self._writes[base.buffer])
        return replace(result, buffer=base.buffer, version=version, gaps=max(gaps, base.gaps))

    def _require_order(self, writer: Module, reader: Module) -> None:
        """Containers run their children in turn, but a graph its branches in any order."""
        if writer is reader:
            return
        pairs = zip(writer.lineage, reader.lineage, strict=False)
        first, second = next((pair for pair in pairs if pair[0] is not pair[1]), (None, None))
        if first and second and (graph := first.parent) and graph.kind in GRAPHS:
            wiring = self._wirings[graph] = self._wirings.get(graph) or Wiring(graph)
            if not (wiring.feeds(second, first) or wiring.feeds(first, second)):
                raise _unclear(writer, reader, "on another branch of the graph, before or after")


def _unclear(writer: Module, reader: Module, how: str) -> UnsupportedError:
    return UnsupportedError(
        f"{writer.path!r} works in place on a tensor that {reader.path!r} reads {how}, so BigDL's "
        "result cannot be reproduced; turn the in-place option off and save the model again"
    )
