"""Finds a recurrent cell's weights and activations in the graph that BigDL builds it from."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field

from dl4j_converters.errors import FileFormatError
from dl4j_converters.formats.bigdl.modules import Module, StoredTensor
from dl4j_converters.formats.bigdl.translators.containers import unwrapped
from dl4j_converters.formats.bigdl.wiring import GRAPHS, Wiring

CELLS = ("LSTM", "LSTMPeephole", "GRU", "RnnCell")
CONVOLUTIONAL_CELLS = ("InternalConvLSTM2D", "InternalConvLSTM3D")


@dataclass
class Cell:
    """Its Linear modules are in BigDL's order of gates. Without dropout there are no `inputs`."""

    activation: Module
    gate_activation: Module | None = None
    inputs: list[Module] = field(default_factory=list)
    recurrent: list[Module] = field(default_factory=list)
    # Of the input, forget and output gate.
    peepholes: list[Module] = field(default_factory=list)


def _misbuilt() -> FileFormatError:
    return FileFormatError("its attribute cell is not the graph that BigDL builds for this class")


class _Graph:
    def __init__(self, cell: Module) -> None:
        tree = cell.module("cell")
        graph = next((each for each in (tree, *tree.children) if each.kind in GRAPHS), None)
        if graph is None:
            raise _misbuilt()
        self._wiring = Wiring(graph)
        self.outputs = self._wiring.outputs

    def back(self, module: Module, *steps: int, kind: str | None = None) -> Module:
        """Each step goes to the input with that index."""
        for step in steps:
            sources = self._wiring.sources(module)
            if step >= len(sources):
                raise _misbuilt()
            module = sources[step]
        if kind not in (None, module.kind):
            raise _misbuilt()
        return module

    def add_terms(self, cell: Cell, sums: Sequence[Module]) -> Cell:
        """Each of `sums` adds an input term and a recurrent term, for one or more gates."""
        for total in sums:
            self.back(total, kind="CAddTable")
            cell.inputs += self._linears(self.back(total, 0))
            cell.recurrent += self._linears(self.back(total, 1))
        return cell

    def _linears(self, term: Module) -> list[Module]:
        parts = self._wiring.sources(term) if term.kind == "JoinTable" else [term]
        return [part for part in parts if part.kind == "Linear"]


def read_cell(module: Module) -> Cell:
    graph = _Graph(module)
    output = graph.back(graph.outputs[0], 0)
    if module.kind == "RnnCell":
        return graph.add_terms(Cell(unwrapped(output)), [graph.back(output, 0)])
    if module.kind == "GRU":
        candidate, update = graph.back(output, 0, 0), graph.back(output, 1, 1)
        cell = Cell(unwrapped(candidate), unwrapped(update))
        return graph.add_terms(cell, [graph.back(update, 0, 0), graph.back(candidate, 0)])
    if module.kind == "LSTM":
        squashing, output_gate = graph.back(output, 0), graph.back(output, 1)
        cell = Cell(unwrapped(squashing), unwrapped(output_gate))
        return graph.add_terms(cell, [graph.back(output_gate, 0, 0, 0)])
    state = graph.back(output, 1, 0)
    gates = [*(graph.back(state, *way) for way in ((1, 0), (0, 0), (1, 1))), graph.back(output, 0)]
    sums = [graph.back(gate, 0) for gate in gates]
    peepholes = [graph.back(sums[gate], 2, kind="CMul") for gate in (0, 1, 3)]
    return graph.add_terms(Cell(gates[2], gates[0], peepholes=peepholes), sums)


def linear_tensors(
    linears: Sequence[Module], n_in: int, n_out: int
) -> tuple[tuple[StoredTensor, ...], tuple[StoredTensor, ...]]:
    """The kernels and biases of modules that together are one Linear of these sizes."""
    sizes = [linear.integer("outputSize", least=1) for linear in linears]
    biased = {linear.flag("withBias") for linear in linears}
    if sum(sizes) != n_out or len(biased) != 1:
        raise _misbuilt()
    pairs = [
        linear.kernel_and_bias((size, n_in), (size,), True in biased)
        for linear, size in zip(linears, sizes, strict=True)
    ]
    return tuple(pair[0] for pair in pairs), tuple(each for pair in pairs for each in pair[1:])
