"""What a model's first modules imply about its input."""

from __future__ import annotations

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeAlias

from dl4j_converters.formats.bigdl.modules import KERAS_STYLE, Module, inside
from dl4j_converters.formats.bigdl.ready_made import implied_shapes
from dl4j_converters.formats.bigdl.support import registered_node
from dl4j_converters.formats.bigdl.trace import TRANSLATORS
from dl4j_converters.formats.bigdl.translators.cells import CONVOLUTIONAL_CELLS
from dl4j_converters.formats.bigdl.translators.containers import (
    TIME_DISTRIBUTED,
    WRAPPERS,
    is_keras_layer,
    wrapped,
)
from dl4j_converters.formats.bigdl.translators.products import MATRIX_PRODUCTS
from dl4j_converters.formats.bigdl.translators.recurrent import RECURRENT
from dl4j_converters.formats.bigdl.translators.tables import ANY_COUNT, PAIRS
from dl4j_converters.formats.bigdl.wiring import GRAPHS, WHOLE, Wiring
from dl4j_converters.network.types import Shape, TensorType, common_shape


@dataclass(frozen=True)
class Tensor:
    """One tensor, or with no type, anything at all."""

    type: TensorType | None = None
    name: str | None = None


@dataclass(frozen=True)
class Table:
    items: Mapping[int, Need] = field(default_factory=dict)
    # None where any number of items will do.
    length: int | None = None
    each: Tensor = Tensor()

    def item(self, index: int) -> Need:
        return _merged([self.items.get(index, _ANYTHING), self.each])


Need: TypeAlias = Tensor | Table
_ANYTHING = Tensor()
# The attribute that holds the input's channels, and the one that holds its format.
_IMAGES = {
    "SpatialConvolution": ("nInputPlane", "format"),
    "SpatialShareConvolution": ("nInputPlane", "format"),
    "SpatialDilatedConvolution": ("nInputPlane", "format"),
    "SpatialSeparableConvolution": ("nInputChannel", "dataFormat"),
    "SpatialBatchNormalization": ("nOutput", "dataFormat"),
}
_ANY_CHANNELS = (
    *("SpatialMaxPooling", "SpatialAveragePooling", "SpatialZeroPadding", "SpatialCrossMapLRN"),
    *("SpatialWithinChannelLRN", "UpSampling2D", "Cropping2D"),
)


def _merged(needs: Iterable[Need]) -> Need:
    result: Need = _ANYTHING
    for need in needs:
        if isinstance(result, Table) and isinstance(need, Table):
            keys = {*result.items, *need.items}
            items = {key: _merged([result.item(key), need.item(key)]) for key in keys}
            each = result.each if result.each.type else need.each
            result = Table(items, result.length or need.length, each)
        elif isinstance(result, Tensor) and isinstance(need, Tensor):
            kind = result.type or need.type
            if result.type and need.type:
                shape = common_shape(result.type.shape, need.type.shape)
                kind = replace(result.type, shape=shape or result.type.shape)
            result = Tensor(kind, result.name or need.name)
        elif isinstance(need, Table):
            result = need
    return result


def _of(*shape: int | None, channels_last: bool = False) -> Tensor:
    return Tensor(TensorType(shape, channels_last))


def _image(channels: int | None, is_last: bool) -> Tensor:
    return Tensor(TensorType.of(channels, (None, None), is_last))


def _item(need: Need, index: int) -> Need:
    return need.item(index) if isinstance(need, Table) else _ANYTHING


def table_of(needs: Sequence[Need]) -> Table:
    return Table(dict(enumerate(needs)), len(needs))


def need_of(module: Module, after: Need = _ANYTHING) -> Need:
    """What `module` implies about its input, given what is implied about its output."""
    stack = [module]
    while stack:
        current = stack.pop()
        if current.kind == "Sequential":
            stack += current.children
        else:
            with inside(current):
                after = _own_need(current, after)
    return after


def _own_need(module: Module, after: Need) -> Need:
    kind, children = module.kind, module.children
    if node := registered_node(module):
        if node.max_inputs != 1:
            return Table(length=node.max_inputs if node.max_inputs == node.min_inputs else None)
        return Tensor(
            node.input_types([None], after.type if isinstance(after, Tensor) else None)[0]
        )
    if kind == KERAS_STYLE:
        return _recorded(module, need_of(wrapped(module), after))
    if kind in WRAPPERS:
        return _stated(implied_shapes(module), need_of(wrapped(module), after))
    if kind in MATRIX_PRODUCTS:
        return Table(length=2)
    if kind in GRAPHS:
        return _graph_need(Wiring(module), after)
    if kind in ("Concat", "ConcatTable"):
        return _merged(need_of(child, _item(after, i)) for i, child in enumerate(children))
    if kind == "ParallelTable":
        return table_of([need_of(child, _item(after, i)) for i, child in enumerate(children)])
    if kind == "MapTable":
        each = need_of(wrapped(module), _item(after, 0))
        length = after.length if isinstance(after, Table) else None
        return Table({}, length, Tensor(each.type) if isinstance(each, Tensor) else _ANYTHING)
    if kind in ANY_COUNT or kind in PAIRS:
        is_alike = isinstance(after, Tensor) and kind.endswith("Table")
        each = Tensor(after.type) if isinstance(after, Tensor) and is_alike else _ANYTHING
        return Table({}, 2 if kind in PAIRS else None, each)
    if kind == "SelectTable":
        return Table({module.integer("index") - 1: after})
    if kind in ("JoinTable", "SparseJoinTable", "NarrowTable", "FlattenTable", "Pack"):
        return Table()
    if kind in TIME_DISTRIBUTED:
        step = need_of(wrapped(module))
        if isinstance(step, Tensor) and step.type:
            return _of(None, *step.type.shape, channels_last=True)
        return after if _keeps_shape(wrapped(module)) else _ANYTHING
    return _leaf_need(module, after)


def _keeps_shape(module: Module) -> bool:
    return module.kind in TRANSLATORS and TRANSLATORS[module.kind].keeps_shape


def _leaf_need(module: Module, after: Need) -> Need:
    kind, later = module.kind, after.type if isinstance(after, Tensor) else None
    if kind in _IMAGES:
        channels, form = _IMAGES[kind]
        return _image(module.integer(channels, least=1), module.is_channels_last(form))
    if kind in _ANY_CHANNELS:
        is_last = module.is_channels_last() or module.is_channels_last("dataFormat")
        is_image = later and len(later.shape) == 3 and later.channels_last == is_last
        return _image(later.channels if later and is_image else None, is_last)
    match kind:
        case "SpatialFullConvolution":
            return _image(module.integers("intParams")[0], is_last=False)
        case "VolumetricConvolution":
            return _of(module.integer("nInputPlane", least=1), None, None, None)
        case "Linear" | "SparseLinear" | "BatchNormalization":
            return _of(*module.sizes("inputSize" if kind.endswith("Linear") else "nOutput"))
        case "TemporalConvolution":
            return _of(None, *module.sizes("inputFrameSize"))
        case "TemporalMaxPooling" | "UpSampling1D":
            return _of(None, later.shape[1] if later and len(later.shape) == 2 else None)
        case "LocallyConnected2D":
            planes, *area = module.sizes("nInputPlane", "inputHeight", "inputWidth")
            return Tensor(TensorType.of(planes, tuple(area), module.is_channels_last()))
        case "WordEmbedding":
            return _recorded(module, Tensor(TensorType((None,), indices="sequence")))
        case "LookupTable":
            is_single = later and len(later.shape) == 1
            return _of() if is_single else Tensor(TensorType((None,), indices="sequence"))
        case "Reshape" | "View":
            sizes = module.integers("size" if kind == "Reshape" else "sizes")
            return _of(math.prod(sizes)) if min(sizes) > 0 else _ANYTHING
        case "BiRecurrent":
            return (
                _ANYTHING if module.flag("isSplitInput", False) else need_of(module.module("birnn"))
            )
        case _ if kind in RECURRENT and module.module("topology").kind in CONVOLUTIONAL_CELLS:
            return _ANYTHING
        case _ if kind in RECURRENT:
            return _of(None, *module.module("topology").sizes("inputSize"))
    return after if _keeps_shape(module) else _ANYTHING


def _merged_models(module: Module) -> list[Module]:
    """Such a Merge, and a model that starts with it, records what its models give as its input."""
    first = wrapped(module).children[:1] if module.simple_name == "Merge" else []
    return first[0].children if first and first[0].kind == "ParallelTable" else []


def _recorded(module: Module, inferred: Need) -> Need:
    """A Keras-style module records its shapes; its modules still tell where the channels are."""
    shapes = module.input_shapes
    if len(shapes) > 1 and not is_keras_layer(module):
        return inferred
    if len(shapes) > 1 and (models := _merged_models(module)):
        # An InputLayer among them gives what it takes.
        given = [
            [shape] if model.kind == "Input" else []
            for model, shape in zip(models, shapes, strict=False)
        ]
        return table_of([_stated(each, _item(inferred, i)) for i, each in enumerate(given)])
    return _stated(shapes, inferred)


def _stated(shapes: Sequence[Shape], inferred: Need) -> Need:
    def stated(shape: Any, need: Need) -> Need:
        return (
            Tensor(type_with_shape(shape, need.type), need.name)
            if isinstance(need, Tensor)
            else need
        )

    if len(shapes) > 1:
        return table_of([stated(shape, _item(inferred, i)) for i, shape in enumerate(shapes)])
    return stated(shapes[0], inferred) if shapes else inferred


def _graph_need(wiring: Wiring, after: Need) -> Need:
    wanted: dict[Module, list[Need]] = {module: [] for module in wiring.order()}
    for index, output in enumerate(wiring.outputs):
        wanted[output].append(after if len(wiring.outputs) == 1 else _item(after, index))
    needs = {}
    for module in reversed(wanted):
        need = needs[module] = need_of(module, _merged(wanted[module]))
        edges = wiring.edges(module)
        for index, (source, pick) in enumerate(edges):
            part = need if len(edges) == 1 else _item(need, index)
            wanted[source].append(part if pick == WHOLE else Table({pick - 1: part}))
    inputs = []
    for module in wiring.inputs:
        need, name = needs[module], module.name
        name = name if module.simple_name == "Input" else f"{name}_input"
        inputs.append(replace(need, name=name) if isinstance(need, Tensor) else need)
    return inputs[0] if len(inputs) == 1 else table_of(inputs)


def type_with_shape(shape: Any, hint: TensorType | None) -> TensorType:
    if hint is None or len(hint.shape) != len(shape):
        return TensorType(shape, channels_last=len(shape) > 3)
    return replace(hint, shape=common_shape(shape, hint.shape) or shape)
