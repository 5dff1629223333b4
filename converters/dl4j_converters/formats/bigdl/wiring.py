"""How the modules of a Graph are linked."""

from __future__ import annotations

from collections import deque

from dl4j_converters.errors import FileFormatError, UnsupportedError
from dl4j_converters.formats.bigdl.modules import Module
from dl4j_converters.network.structure import link_faults, listed

GRAPHS = ("StaticGraph", "DynamicGraph", "Graph")
WHOLE = -1
# Autograd's nodes that take no input.
_SELF_FED = ("KerasParameter", "KerasConstant")


class Wiring:
    def __init__(self, graph: Module) -> None:
        self._graph = graph
        self._modules = {child.name: child for child in graph.children}
        if len(self._modules) < len(graph.children):
            raise FileFormatError("two of its modules have the same name; name them apart")
        inputs, outputs = (self._names(key) for key in ("inputNames", "outputNames"))
        links = {name: m.sources for name, m in self._modules.items() if name not in inputs}
        fed = [name for name in links if self[name].simple_name in _SELF_FED and not links[name]]
        links.update(dict.fromkeys(fed, inputs[:1]))
        faults = [f"the input {n!r} is not one of its modules" for n in inputs if n not in self]
        faults += [f"the input {n!r} has inputs" for n in inputs if n in self and self[n].sources]
        if faults := faults or list(link_faults(inputs, outputs, links)):
            raise FileFormatError(listed(faults))
        self.inputs = [self[name] for name in inputs]
        self.outputs = [self[name] for name in outputs]

    def __contains__(self, name: str) -> bool:
        return name in self._modules

    def __getitem__(self, name: str) -> Module:
        return self._modules[name]

    def _names(self, key: str) -> tuple[str, ...]:
        names: tuple[str, ...] = self._graph.get(key, tuple)
        if not names or not all(isinstance(name, str) for name in names):
            raise FileFormatError(f"attribute {key} cannot be {repr(list(names))[:60]}")
        return names

    def sources(self, module: Module) -> list[Module]:
        return [self[name] for name in module.sources]

    def edges(self, module: Module) -> list[tuple[Module, int]]:
        """Each source, with WHOLE or the position of the item that is taken from its table."""
        picks = self._graph.get(f"{module.name}_edges", dict, {})
        edges = [(source, picks.get(source.name, WHOLE)) for source in self.sources(module)]
        for source, pick in edges:
            if type(pick) is not int or (pick < 1 and pick != WHOLE):
                raise FileFormatError(f"{module.name!r} takes item {pick!r} of {source.name!r}")
            if pick != WHOLE and module.sources.count(source.name) > 1:
                raise UnsupportedError(
                    f"{module.name!r} takes several items of {source.name!r}, and BigDL saves the "
                    "position of only one; pick each with a SelectTable and save the model again"
                )
        return edges

    def order(self) -> list[Module]:
        """What the outputs need, each module after its sources. The file's order is not that."""
        done = dict.fromkeys(self.inputs)
        stack = self.outputs[::-1]
        while stack:
            waiting = [source for source in self.sources(stack[-1]) if source not in done]
            if waiting:
                stack.extend(reversed(waiting))
            else:
                done[stack.pop()] = None
        return list(done)

    def feeds(self, earlier: Module, later: Module) -> bool:
        queue, seen = deque([later]), {later}
        while queue and earlier not in seen:
            fresh = set(self.sources(queue.popleft())) - seen
            queue.extend(fresh)
            seen |= fresh
        return earlier in seen
