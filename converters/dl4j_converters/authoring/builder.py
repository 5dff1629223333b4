"""`GraphBuilder`."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

from dl4j_converters.authoring.factory import InnerGraph, json_options, node, takes, with_defaults
from dl4j_converters.authoring.input_types import fit_network
from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.codec import decode_network
from dl4j_converters.formats.dl4j.legacy.retired_schemes import with_schemes_settled
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key
from dl4j_converters.formats.dl4j.writing.encoding import encode, encode_network
from dl4j_converters.formats.dl4j.writing.training_fields import PLAIN_CONF, upgraded_settings
from dl4j_converters.network import registry
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import (
    Layer,
    Parameter,
    Preprocessor,
    Vertex,
    inner_graph,
    release_fields,
)
from dl4j_converters.network.shapes import infer_types
from dl4j_converters.network.structure import link_faults, listed
from dl4j_converters.network.support import is_opaque
from dl4j_converters.network.traversal import rewrite, walk_deep
from dl4j_converters.network.types import Size, TensorType
from dl4j_converters.nodes.vertices import LayerConf, LayerVertex
from dl4j_converters.validation import Problem, Switches, find_problems, sound_part

_DTYPES = ("float16", "float32", "float64")


class GraphBuilder(InnerGraph):
    """Builds the configuration of a DL4J ComputationGraph, without Keras or Java.

    The methods that change the graph return the builder, so calls can be chained. The links between
    vertices are checked only by `validate` and `build`.

    Args:
        network: A `Network` to start from, such as `read(source).network`. Its parameters do not
            come along. By default the graph starts empty.
        seed: The seed of the initial weights. By default it is that of `network`, or 0.
        dtype: "float16", "float32" or "float64". By default it is that of `network`, or "float32".
        **defaults: Options of `node` for every layer that you add, unless it has its own.

    Raises:
        TypeError: `network` is not a `Network`, or no layer has one of the `defaults`.
        ValueError: `dtype` is not among its choices.

    Examples:
        >>> from dl4j_import import GraphBuilder, node
        >>> network = (
        ...     GraphBuilder(seed=1, activation="relu")
        ...     .add_inputs("x")
        ...     .set_input_type("x", [4])
        ...     .append_layer("hidden", node("DenseLayer", n_out=10))
        ...     .append_layer("out", node("OutputLayer", n_out=3, activation="softmax"))
        ...     .set_outputs("out")
        ...     .build()
        ... )
        >>> dl4j_import.describe(network).parameter_count
        83
    """

    def __init__(
        self,
        network: Network | None = None,
        /,
        *,
        seed: int | None = None,
        dtype: str | None = None,
        **defaults: Any,
    ) -> None:
        if dtype not in (None, *_DTYPES):
            raise ValueError(f"dtype must be one of {', '.join(_DTYPES)}, not {dtype!r}")
        base = network or Network((), (), {}, {})
        _require(base, Network, "GraphBuilder starts from a network, such as read(source).network")
        self._base = replace(
            base, dtype=dtype or base.dtype, seed=base.seed if seed is None else seed
        )
        self._inputs, self._outputs = list(base.inputs), list(base.outputs)
        self._vertices, self._links = dict(base.vertices), dict(base.links)
        if seed is not None:
            self._vertices = {n: _seeded(v, seed) for n, v in self._vertices.items()}
        self._settings: dict[str, Any] = {}
        self._types = {name: TensorType(shape) for name, shape in base.input_shapes.items()}
        self._flat_images: dict[str, TensorType] = {}
        self._preprocessors: dict[str, Preprocessor | None] = {}
        self._last = next(reversed([*self._inputs, *self._vertices]), None)
        self._defaults = json_options(defaults)
        for key in self._defaults:
            if not any(
                takes(cls, key) for _, cls in registry.registered() if issubclass(cls, Layer)
            ):
                raise TypeError(f"no layer has the option {key}")

    def add_inputs(self, *names: str) -> Self:
        """Add inputs to the graph.

        Args:
            *names: Their names, in order.
        """
        self._inputs += _names(names)
        self._last = names[-1] if names else self._last
        return self

    def set_input_type(
        self, name: str, shape: Sequence[Size], *, channels_last: bool = False, flat: bool = False
    ) -> Self:
        """State an input's shape, so that the builder can add preprocessors and each `n_in`.

        Args:
            name: The input's name.
            shape: Its sizes in DL4J's axis order, without the batch axis. A size of None may vary.
            channels_last: Whether the channels are on the last axis of `shape`.
            flat: Whether an image of this shape arrives as one vector.

        Raises:
            ModelError: No input has this name.
        """
        if name not in self._inputs:
            raise ModelError(f"{name!r} is not an input; the inputs are {self._inputs}")
        sizes = tuple(None if size is None else int(size) for size in shape)
        kind = TensorType(sizes, channels_last and len(shape) > 1)
        self._flat_images.pop(name, None)
        self._flat_images |= {name: kind} if flat else {}
        self._types[name] = kind.with_shape([kind.size]) if flat else kind
        return self

    def add_layer(self, name: str, layer: Layer, *inputs: str) -> Self:
        """Add a layer.

        Args:
            name: The layer's name.
            layer: A layer from `node`.
            *inputs: The names of the inputs or vertices that it reads. Several are joined by a
                MergeVertex named `<name>-merge`.

        Raises:
            ModelError: The name is taken.
            TypeError: `layer` is not a layer.
        """
        _require(layer, Layer, "add_layer takes a layer from dl4j_import.node")
        self._require_free(name)
        if len(inputs) > 1:
            merge = f"{name}-merge"
            # One that nothing reads is left from a removed layer of this name.
            if any(merge in links for links in self._links.values()):
                self._require_free(merge)
            self._add(merge, node("MergeVertex"), inputs)
            inputs = (merge,)
        layer = _named(with_defaults(layer, self._defaults), name)
        conf = {"layer": encode(layer), "seed": self._base.seed, **PLAIN_CONF}
        return self._add(name, node("LayerVertex", layer_conf=conf), inputs)

    def add_vertex(self, name: str, vertex: Vertex, *inputs: str) -> Self:
        """Add a vertex that is not a layer, such as an ElementWiseVertex.

        Args:
            name: The vertex's name.
            vertex: A vertex from `node`.
            *inputs: The names of the inputs or vertices that it reads.

        Raises:
            ModelError: The name is taken.
            TypeError: `vertex` is not a vertex.
        """
        _require(vertex, Vertex, "add_vertex takes a vertex from dl4j_import.node")
        self._require_free(name)
        return self._add(name, with_defaults(vertex, self._defaults), inputs)

    def append_layer(self, name: str, layer: Layer) -> Self:
        """Call `add_layer` for a layer that reads whatever was added last.

        Args:
            name: The layer's name.
            layer: A layer from `node`.
        """
        return self.add_layer(name, layer, *self._previous())

    def append_vertex(self, name: str, vertex: Vertex) -> Self:
        """Call `add_vertex` for a vertex that reads whatever was added last.

        Args:
            name: The vertex's name.
            vertex: A vertex from `node`.
        """
        return self.add_vertex(name, vertex, *self._previous())

    def set_preprocessor(self, layer_name: str, preprocessor: Preprocessor | None) -> Self:
        """Set the preprocessor of a layer's input, in place of the automatic one.

        Args:
            layer_name: The layer's name.
            preprocessor: A preprocessor from `node`. None clears it, so that the input types choose
                it again.

        Raises:
            TypeError: `preprocessor` is something else.
        """
        _require(
            preprocessor, Preprocessor | None, "set_preprocessor takes one from dl4j_import.node"
        )
        self._preprocessors[layer_name] = preprocessor
        return self

    def set_outputs(self, *names: str) -> Self:
        """Choose the graph's outputs, in place of any earlier choice.

        Args:
            *names: The names of the vertices, in order.
        """
        self._outputs = list(_names(names))
        return self

    def set_tbptt(self, forward: int, back: int | None = None) -> Self:
        """Train by truncated back-propagation through time.

        Args:
            forward: The number of steps in each segment of a sequence.
            back: DL4J's `tbpttBackLength`. By default it equals `forward`.

        Raises:
            ValueError: A length is not positive.
        """
        if min(forward, back or forward) < 1:
            raise ValueError(f"the lengths must be positive, not {forward} and {back}")
        self._settings = {
            "backpropType": "TruncatedBPTT",
            "tbpttFwdLength": forward,
            "tbpttBackLength": back or forward,
        }
        return self

    def remove_vertex(self, name: str, *, remove_connections: bool = True) -> Self:
        """Remove a layer, another vertex or an input.

        Args:
            name: Its name.
            remove_connections: Also removes it from the outputs and from the inputs of other
                vertices. With False, a new vertex of the same name takes its place.

        Raises:
            ModelError: Nothing has this name.
        """
        if name not in self._vertices and name not in self._inputs:
            raise ModelError(f"there is no vertex {name!r} to remove")
        for table in (
            self._vertices,
            self._links,
            self._preprocessors,
            self._types,
            self._flat_images,
        ):
            table.pop(name, None)
        self._inputs = [each for each in self._inputs if each != name]
        if remove_connections:
            self._outputs = [each for each in self._outputs if each != name]
            self._links = {
                v: tuple(s for s in links if s != name) for v, links in self._links.items()
            }
        self._last = (
            next(reversed([*self._inputs, *self._vertices]), None)
            if self._last == name
            else self._last
        )
        return self

    def order(self) -> tuple[str, ...]:
        """Find the order in which DL4J runs the vertices. The graph may be unfinished.

        Returns:
            The names of the vertices whose inputs are all there so far.
        """
        return sound_part(self._network()).order if self._inputs else ()

    def activation_types(self) -> dict[str, TensorType]:
        """Work out the shape of each input and vertex. The graph may be unfinished.

        Returns:
            A dict from names to `TensorType`, as far as the input types settle them.
        """
        return self._sized_network()[1]

    def validate(self, **switches: bool) -> list[Problem]:
        """Find all the problems of the graph at once.

        Args:
            **switches: The four switches of `dl4j_import.validate`.

        Returns:
            A list with one `Problem` for each finding.
        """
        network, _, faults = self._sized_network()
        layers = (
            name for name, vertex in self._vertices.items() if isinstance(vertex, LayerVertex)
        )
        strays = sorted(self._preprocessors.keys() - set(layers))
        faults += [f"a preprocessor is set for {name!r}, which is not a layer" for name in strays]
        faults += [
            f"vertex {name!r}: it needs n_out, and n_in or an input type"
            for name in self.order()
            if _lacks_sizes(network.vertices[name]) and not any(repr(name) in f for f in faults)
        ]
        found = find_problems(network, None, Switches(**switches))
        places = {fault.partition(": ")[0] for fault in faults}
        return [
            *map(Problem, faults),
            *(p for p in found if not p.is_fatal or p.message.partition(": ")[0] not in places),
        ]

    def build(self, **switches: bool) -> Network:
        """Check the graph and finish it.

        Args:
            **switches: The four switches of `dl4j_import.validate`.

        Returns:
            A `Network`, which `load`, `describe` and `write` take.

        Raises:
            ModelError: The graph has problems, fatal or not. The message lists them.
        """
        if problems := self.validate(**switches):
            raise ModelError(listed([problem.message for problem in problems]))
        network = upgraded_settings(with_schemes_settled(self._sized_network()[0]))
        # Through the file's form, so that the result equals what reading it back would give.
        plain = decode_network(encode_network(network))
        vertices = {
            n: v if _follows_a_release(v) else plain.vertices[n]
            for n, v in network.vertices.items()
        }
        return replace(plain, vertices=vertices, input_shapes=network.input_shapes)

    def _as_inner_graph(self) -> Network:
        """The outer graph settles the sizes left open."""
        if faults := list(link_faults(self._inputs, self._outputs, self._links)):
            raise ModelError(listed(faults))
        return upgraded_settings(self._sized_network()[0])

    def _require_free(self, name: str) -> None:
        if name in self._vertices:
            raise ModelError(f"the name {name!r} is used twice")

    def _previous(self) -> tuple[str, ...]:
        return () if self._last is None else (self._last,)

    def _add(self, name: str, vertex: Vertex, inputs: Sequence[str]) -> Self:
        self._vertices[name], self._links[name], self._last = vertex, _names(inputs), name
        return self

    def _network(self) -> Network:
        vertices = {
            name: replace(vertex, pre_processor=self._preprocessors[name])
            if name in self._preprocessors and isinstance(vertex, LayerVertex)
            else vertex
            for name, vertex in self._vertices.items()
        }
        is_same = (tuple(self._inputs), self._links) == (self._base.inputs, self._base.links)
        return replace(
            self._base,
            inputs=tuple(self._inputs),
            outputs=tuple(self._outputs),
            vertices=vertices,
            vertex_inputs=dict(self._links),
            stored_order=self._base.stored_order if is_same else None,
            is_sequential=False,
            settings={
                **self._base.settings,
                **{folded_key(k): v for k, v in self._settings.items()},
            },
            spellings={**self._base.spellings, **{folded_key(k): k for k in self._settings}},
            input_shapes={name: kind.shape for name, kind in self._types.items()},
        )

    def _sized_network(self) -> tuple[Network, dict[str, TensorType], list[str]]:
        return fit_network(self._network(), self._input_types(), self._flat_images)

    def _input_types(self) -> dict[str, TensorType]:
        """Those that were set, and those that the network we started from implies."""
        inferred = infer_types(self._base).known if self._base.vertices else {}
        known = {name: inferred[name] for name in self._inputs if name in inferred}
        return known | {
            n: t
            for n, t in self._types.items()
            if n not in known or known[n].shape != t.shape or t.channels_last
        }


def _require(value: Any, kind: Any, rule: str) -> None:
    if not isinstance(value, kind):
        raise TypeError(f"{rule}, not a {type(value).__name__}")


def _names(names: Sequence[str]) -> tuple[str, ...]:
    for name in names:
        _require(name, str, "each name is a string and an argument of its own")
    return tuple(names)


def _named(layer: Layer, name: str) -> Any:
    """DL4J looks a wrapper's inputs up under the name of the layer inside it."""
    return rewrite(layer, lambda n: replace(n, layer_name=name) if isinstance(n, Layer) else n)


def _seeded(vertex: Vertex, seed: int) -> Any:
    return rewrite(vertex, lambda n: replace(n, seed=seed) if isinstance(n, LayerConf) else n)


def _lacks_sizes(vertex: Vertex) -> bool:
    return not is_opaque(vertex) and any(0 in each.shape for each in _parameters(vertex))


def _parameters(vertex: Vertex) -> list[Parameter]:
    inner = graph.vertices.values() if (graph := inner_graph(vertex)) else None
    return [p for each in inner for p in _parameters(each)] if inner else list(vertex.parameters())


def _follows_a_release(vertex: Vertex) -> bool:
    return any(release_fields(each) for each in walk_deep(vertex))
