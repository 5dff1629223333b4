"""Which translator a module gets: one of ours, or the class that a user has registered."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

import dl4j_converters.formats.bigdl.translators  # noqa: F401  (registers the translators)
from dl4j_converters.errors import FileFormatError, UnsupportedError
from dl4j_converters.formats.bigdl.arrays import Activity, Array, as_arrays
from dl4j_converters.formats.bigdl.modules import KERAS_STYLE, ZOO_MODULES, Module, StoredTensor
from dl4j_converters.formats.bigdl.trace import TRANSLATORS, Trace, Translator
from dl4j_converters.formats.bigdl.translators.cells import CELLS, CONVOLUTIONAL_CELLS
from dl4j_converters.formats.bigdl.translators.containers import TIME_DISTRIBUTED, WRAPPERS
from dl4j_converters.formats.bigdl.translators.recurrent import RECURRENT
from dl4j_converters.formats.bigdl.wiring import GRAPHS
from dl4j_converters.formats.dl4j.codec import decode_node
from dl4j_converters.network import registry
from dl4j_converters.network.node import Activation, Layer, Operation, Vertex
from dl4j_converters.nodes.dense import ActivationLayer

_CELLS = (*CELLS, *CONVOLUTIONAL_CELLS)
_CONTAINERS = (
    *("Sequential", "Concat", "ConcatTable", "ParallelTable", "MapTable", "Bottle"),
    *(KERAS_STYLE, *GRAPHS, *WRAPPERS),
)
# The attribute that holds what a module runs, where its children do not.
_HELD_IN = {
    **dict.fromkeys((*TIME_DISTRIBUTED, KERAS_STYLE), "layer"),
    **dict.fromkeys(RECURRENT, "topology"),
    "BiRecurrent": "birnn",
    "MapTable": "module",
    "LambdaTorch": "graph",
}


def module_classes() -> list[str]:
    kinds = {*TRANSLATORS, *CELLS} - {KERAS_STYLE, *ZOO_MODULES}
    return sorted(kind for kind in kinds if "." not in kind and not kind.startswith("Internal"))


def _registered_kind(module: Module) -> type[Operation] | None:
    for kind in (Layer, Vertex, Activation):
        cls = registry.find(kind, module.class_name)
        if cls and not registry.is_built_in(cls):
            return kind
    return None


def registered_node(module: Module) -> Operation | None:
    if (kind := _registered_kind(module)) is None:
        return None
    fields = {
        name: value.values if isinstance(value, StoredTensor) else value
        for name, value in module.attributes.items()
        if not isinstance(value, Module)
    }
    node = decode_node(kind, {**fields, "@class": module.class_name})
    return ActivationLayer(activation_fn=node) if isinstance(node, Activation) else node


def _registered(trace: Trace, module: Module, x: Activity) -> Activity:
    node = registered_node(module)
    assert node is not None
    # A parameter takes the tensor attribute of its name, or else the module's next parameter.
    unused, weights = list(module.parameters), dict[str, Any]()
    for parameter in node.parameters():
        named = module.attributes.get(parameter.name)
        tensor = named if isinstance(named, StoredTensor) else unused[0] if unused else None
        if tensor is None or not tensor.has_shape(parameter.shape):
            raise FileFormatError(
                f"{type(node).__name__} declares the parameter {parameter.name} as "
                f"{list(parameter.shape)}, but the module has {tensor and list(tensor.shape)} there"
            )
        unused = [each for each in unused if each.place != tensor.place]
        weights[parameter.name] = tensor
    if unused:
        raise FileFormatError(
            f"{type(node).__name__} declares no parameter for the module's tensors of shapes "
            f"{[list(tensor.shape) for tensor in unused]}"
        )
    return trace.add(
        module, node, *([x] if isinstance(x, Array) else as_arrays(x)), weights=weights
    )


def translator(module: Module) -> Translator:
    if _registered_kind(module):
        return Translator(_registered, takes_table=True, keeps_shape=False)
    if not is_supported(module) or module.kind in _CELLS:
        raise UnsupportedError("it is not supported here")
    return TRANSLATORS[module.kind]


def is_supported(module: Module) -> bool:
    is_ours = module.kind in TRANSLATORS or module.kind in _CELLS
    return (is_ours and not module.is_quantized) or _registered_kind(module) is not None


def inner_modules(module: Module) -> list[Module]:
    """The modules that this one runs, as its user put them together."""
    if _registered_kind(module):
        return []
    if module.children and (module.kind in _CONTAINERS or not is_supported(module)):
        return module.children
    held = module.attributes.get(_HELD_IN.get(module.kind, ""))
    return [held] if isinstance(held, Module) else []


def unsupported_modules(root: Module) -> Iterator[str]:
    stack = [root]
    while stack:
        module = stack.pop()
        if not is_supported(module):
            how = ", with quantized weights" if module.is_quantized else ""
            yield f"module {module.path!r}: {module.class_name}{how}"
        stack += reversed(inner_modules(module))
