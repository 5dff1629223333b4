"""The tree of containers, as rows for a report."""

from __future__ import annotations

from contextlib import suppress

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.bigdl.arrays import leaves
from dl4j_converters.formats.bigdl.model import BigDLModel
from dl4j_converters.formats.bigdl.modules import KERAS_STYLE, Module
from dl4j_converters.formats.bigdl.support import inner_modules, is_supported
from dl4j_converters.formats.bigdl.translators.containers import is_keras_layer
from dl4j_converters.formats.bigdl.weights import Place, stored_sizes
from dl4j_converters.formats.bigdl.wiring import GRAPHS, Wiring
from dl4j_converters.formats.description import ModuleReport

_NAMES = {"StaticGraph": "Graph", "InternalRecurrent": "Recurrent"}


def type_name(module: Module) -> str:
    if not is_supported(module):
        return module.class_name
    name = _NAMES.get(module.simple_name, module.simple_name)
    return f"keras.{name}" if module.kind == KERAS_STYLE else name


def _shown_within(module: Module) -> list[Module]:
    """A Keras-style model shows its layers, and not the plain modules that they are made of."""
    inner = inner_modules(module)
    if module.kind == KERAS_STYLE:
        plain = [] if is_keras_layer(module) else inner
        return [each for container in plain for each in _shown_within(container)]
    if module.kind in GRAPHS and inner:
        with suppress(ModelError):
            return list(dict.fromkeys([*Wiring(module).order(), *inner]))
    return inner


def module_rows(checkpoint: BigDLModel) -> tuple[ModuleReport, ...]:
    order, stack = [], [(checkpoint.model.root, 0)]
    while stack:
        module, depth = stack.pop()
        order.append((module, depth))
        stack += [(inner, depth + 1) for inner in reversed(_shown_within(module))]
    rows, sizes = [], dict[Module, dict[Place, int]]()
    for module, depth in reversed(order):
        sizes[module] = stored_sizes(module, known=sizes)
        result = checkpoint.results.get(module)
        shapes = None if result is None else tuple(array.shape for array in leaves(result))
        count = sum(sizes[module].values())
        rows.append(
            ModuleReport(module.name, type_name(module), depth, module.sources, shapes, count)
        )
    return tuple(reversed(rows))
