"""Writes a model's graph as statements of the functional API."""

from __future__ import annotations

import ast
import inspect
from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

import keras
import numpy as np

from dl4j_converters.errors import ExportError, located
from dl4j_import.models.refusals import refusing
from dl4j_import.targets.source.constructors import arguments_of, is_same, required, snake_case
from dl4j_import.targets.source.namespace import Namespace
from dl4j_import.targets.source.syntax import call, statement
from dl4j_layers.inference import InferenceModel, class_for
from dl4j_layers.keras_internals import calls_last_to_first, functional, records_defaults

_MOST_NUMBERS_IN_A_CALL = 8


class GraphWriter:
    def __init__(self, namespace: Namespace, changes: Mapping[int, Mapping[str, Any]]) -> None:
        """`changes` has further arguments for a layer, by its id."""
        self.namespace, self._changes = namespace, changes
        self._arguments: dict[int, dict[str, Any]] = {}
        self._uses = Counter[int]()
        # By id: the variable that holds a tensor, a shared layer or an inner model.
        self._variables: dict[int, ast.Name] = {}
        self._declarations: list[str] = []
        self.relies_on_channels_last = False

    def body(self, model: keras.Model) -> tuple[list[str], ast.Call]:
        """The statements, and the call that then makes the model."""
        self._count(model)
        lines, made = self._graph(model, is_inner=False)
        return [*self._declarations, *lines], made

    def expression(self, value: Any, kind: str = "values") -> Any:
        if isinstance(value, np.ndarray | np.generic):
            value = value.tolist()
        if isinstance(value, Mapping):
            return {key: self.expression(each) for key, each in value.items()}
        if isinstance(value, list | tuple):
            items = [self.expression(each, kind) for each in value]
            if len(items) > _MOST_NUMBERS_IN_A_CALL and all(isinstance(x, float) for x in items):
                return self.namespace.table(kind, items)
            return items if isinstance(value, list) else tuple(items)
        if id(value) in self._variables:
            return self._variables[id(value)]
        if inspect.isfunction(value):
            return self.namespace.of(value)
        if isinstance(value, keras.Model) or self._uses[id(value)] > 1:
            return self._declared(value)
        return self._constructor(value) if hasattr(value, "get_config") else value

    def _count(self, thing: Any) -> None:
        """Finds the layers that are used more than once, by a call or inside another layer."""
        self._uses[id(thing)] += 1
        if self._uses[id(thing)] > 1:
            return
        if isinstance(thing, keras.Model):
            parts = [node.operation for node in _calls_in_order(thing)]
        else:
            with refusing(f"layer {thing.name!r}"):
                self._arguments[id(thing)] = arguments_of(thing, self._changes.get(id(thing)))
            parts = keras.tree.flatten(self._arguments[id(thing)])
        for part in parts:
            if isinstance(part, keras.layers.Layer):
                self._count(part)

    def _declared(self, layer: Any) -> ast.Name:
        if isinstance(layer, keras.Model):
            variable = self.namespace.fresh("InnerModel")
            lines, made = self._graph(layer, is_inner=True)
        else:
            variable = self.namespace.fresh(f"Shared{type(layer).__name__}")
            lines, made = [], self._constructor(layer)
        self._declarations += [*lines, statement(f"{variable.id} = ", made), ""]
        self._variables[id(layer)] = variable
        return variable

    def _constructor(self, thing: Any) -> ast.Call:
        function = self.namespace.of(type(thing))
        arguments = self._arguments.get(id(thing)) or arguments_of(thing)
        if isinstance(thing, keras.layers.Layer) and "data_format" not in arguments:
            self.relies_on_channels_last |= "data_format" in thing.get_config()
        keywords = {key: self.expression(value, key) for key, value in arguments.items()}
        # Keras's own first arguments are known by heart; other classes' need their names.
        leading = required(type(thing)) if function.id.startswith("layers.") else []
        return call(function, [keywords.pop(key) for key in leading], keywords)

    def _graph(self, model: keras.Model, is_inner: bool) -> tuple[list[str], ast.Call]:
        calls, graph, lines = _calls_in_order(model), functional(model), []
        for x in graph.inputs:
            name = self._variables[id(x)] = self._port("Input", len(graph.inputs), is_inner)
            lines.append(statement(f"{name.id} = ", _input(x)))
        readers: dict[int, set[int]] = {}
        for index, node in enumerate(calls):
            for x in node.input_tensors:
                readers.setdefault(id(x), set()).add(index)
        outputs = set(map(id, graph.outputs))
        for index, node in enumerate(calls):
            with located(f"layer {node.operation.name!r}"):
                result = self._call(node)
            for y in node.outputs:
                if id(y) in outputs:
                    name = self._port("Output", len(graph.outputs), is_inner)
                elif id(y) not in readers:
                    name = ast.Name("_")
                elif y is node.outputs[0] and readers[id(y)] == {index + 1}:
                    name = ast.Name("x")
                else:
                    name = self.namespace.fresh(type(node.operation).__name__)
                self._variables[id(y)] = name
            targets = ", ".join(self._variables[id(y)].id for y in node.outputs)
            lines.append(statement(f"{targets} = ", result))
        ports = self.expression([graph.input, graph.output])
        is_special = isinstance(model, InferenceModel) and class_for(model) is InferenceModel
        cls = self.namespace.of(InferenceModel) if is_special else ast.Name("keras.Model")
        return lines, call(cls, ports, {"name": model.name})

    def _port(self, kind: str, count: int, is_inner: bool) -> ast.Name:
        """Makes the variable for one of a model's `count` inputs or outputs."""
        if count == 1 and not is_inner:
            return ast.Name(f"{kind.lower()}s")
        return self.namespace.fresh(f"Inner{kind}" if is_inner else kind)

    def _call(self, node: Any) -> ast.Call:
        operation = node.operation
        parameters = inspect.signature(operation.call).parameters
        keywords = {
            key: value
            for key, value in node.arguments.kwargs.items()
            if not (key in parameters and is_same(value, parameters[key].default))
            # Keras hands masks on by itself.
            and not (key.endswith("mask") and all(x is None for x in keras.tree.flatten(value)))
        }
        training = node.arguments.kwargs.get("training")
        if training is not None and not records_defaults():
            # Even where it is the default, it overrides what `fit` passes.
            keywords["training"] = training
        if isinstance(operation, keras.layers.Layer):
            function = self.expression(operation)
        elif hasattr(keras.ops, name := snake_case(type(operation).__name__)):
            function = ast.Name(f"keras.ops.{name}")
            keywords |= {k: v for k, v in operation.get_config().items() if k != "name"}
        else:
            raise ExportError("this operation has no function in keras.ops; put it in a layer")
        return call(function, self.expression(node.arguments.args), self.expression(keywords))


def _input(x: Any) -> ast.Call:
    keywords = {} if x.shape[0] is None else {"batch_size": x.shape[0]}
    if {x.dtype, keras.config.floatx()} != {"float32"}:
        keywords["dtype"] = x.dtype
    return call(ast.Name("keras.Input"), [tuple(x.shape[1:])], keywords | {"name": x.name})


def _calls_in_order(model: keras.Model) -> list[Any]:
    """Lists the calls of layers branch by branch, so that a chain reads from top to bottom."""
    if not (getattr(model, "inputs", None) and type(model).call.__module__.startswith("keras.")):
        raise ExportError(
            f"the model {model.name!r} is not a graph of layers with known inputs, so there is no "
            "source to write for it; export a .keras file"
        )
    makers = {id(y): node for node in calls_last_to_first(model) for y in node.outputs}
    seen, order = {id(makers.get(id(x))) for x in model.inputs}, []
    # A stack in place of recursion, for chains of any length.
    stack: list[tuple[Any, Iterator[Any]]] = [(None, iter(model.outputs))]
    while stack:
        tensors = stack[-1][1]
        source = next((makers[id(x)] for x in tensors if id(makers[id(x)]) not in seen), None)
        if source is None:
            order.append(stack.pop()[0])
        else:
            seen.add(id(source))
            stack.append((source, iter(source.input_tensors)))
    return order[:-1]
