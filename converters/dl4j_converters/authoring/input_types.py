"""What DL4J works out for a layer from its input's type: the preprocessor, layout and nIn."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any

from dl4j_converters.authoring.factory import node
from dl4j_converters.errors import ModelError, ShapeError, located
from dl4j_converters.network.graph import Network
from dl4j_converters.network.node import Layer, Preprocessor, Vertex, checked_output_type
from dl4j_converters.network.structure import listed
from dl4j_converters.network.support import is_opaque
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes import dense, normalization, outputs, pooling, wrappers
from dl4j_converters.nodes.base import FixedRank
from dl4j_converters.nodes.convolution import DepthwiseConvolution2D
from dl4j_converters.nodes.ode import OdeVertex
from dl4j_converters.nodes.vertices import LayerVertex, MergeVertex
from dl4j_converters.validation import sound_part

_LAYOUTS = {2: ("NCW", "NWC"), 3: ("NCHW", "NHWC"), 4: ("NCDHW", "NDHWC")}
_LAYOUT_FIELDS = ("cnn2d_data_format", "cnn2d_format", "data_format", "format", "rnn_data_format")


@dataclass(frozen=True)
class _Origin:
    """What DL4J remembers about a vector, beside its size."""

    flat_image: TensorType | None = None
    pooled_sequence: TensorType | None = None
    was_time_first: bool = False

    def after(self, layer: Layer | None, given: TensorType) -> _Origin:
        is_sequence = len(given.shape) == 2
        keeps_type = type(layer).__name__ in ("ActivationLayer", "DropoutLayer")
        return _Origin(
            self.flat_image if keeps_type else None,
            given if is_sequence and isinstance(layer, pooling.GlobalPoolingLayer) else None,
            given.channels_last if is_sequence else self.was_time_first,
        )


def fit_network(
    network: Network, input_types: Mapping[str, TensorType], flat_images: Mapping[str, TensorType]
) -> tuple[Network, dict[str, TensorType], list[str]]:
    """The completed network, the types that follow from the inputs', and what does not fit."""
    vertices, types, faults = dict(network.vertices), dict(input_types), []
    origins = {name: _Origin(flat_image=image) for name, image in flat_images.items()}
    for name in sound_part(network).order if network.inputs else ():
        sources, layer = network.links[name], _layer_of(vertices[name])
        if is_opaque(vertices[name]) or not all(source in types for source in sources):
            continue
        first, inputs = sources[0], [types[source] for source in sources]
        origin = origins.get(first, _Origin())
        try:
            with located(f"vertex {name!r}"):
                vertex = vertices[name] = _fit(vertices[name], inputs, origin)
                if type(layer) is dense.EmbeddingLayer and first in network.inputs:
                    # DL4J takes the input type for the vocabulary; an example is one index.
                    inputs = [TensorType((1,))]
                types[name] = checked_output_type(vertex, inputs)
        except ModelError as error:
            faults.append(str(error))
            continue
        origins[name] = origin.after(layer, inputs[0])
    for name, vertex in vertices.items():
        if type(_layer_of(vertex)) is dense.EmbeddingLayer:
            types |= {s: TensorType((1,)) for s in network.links[name] if s in input_types}
    shapes = {name: types[name].shape for name in network.input_shapes}
    return replace(network, vertices=vertices, input_shapes=shapes), types, faults


def _layer_of(vertex: Vertex) -> Layer | None:
    return vertex.layer_conf.layer if isinstance(vertex, LayerVertex) else None


def _fit(vertex: Vertex, inputs: Sequence[TensorType], origin: _Origin) -> Vertex:
    if isinstance(vertex, MergeVertex) and vertex.merge_axis is None:
        return replace(vertex, merge_axis=vertex.axis(vertex.leader(inputs)) + 1)
    if isinstance(vertex, OdeVertex):
        conf, _, faults = fit_network(vertex.conf, vertex.inner_inputs(inputs), {})
        if faults:
            raise ShapeError(listed(faults))
        return replace(vertex, conf=conf)
    if not isinstance(vertex, LayerVertex):
        return vertex
    layer = vertex.layer_conf.layer
    # DL4J still takes a pooled sequence for a sequence, and adds a preprocessor that does nothing.
    nominal = (_taken_axes(layer) == 0 and origin.pooled_sequence) or inputs[0]
    step = vertex.pre_processor or _preprocessor_for(layer, nominal, origin)
    given = step.output_type(inputs) if step else inputs[0]
    layer_conf = replace(vertex.layer_conf, layer=sized_for_input(layer, given))
    return replace(vertex, pre_processor=step, layer_conf=layer_conf)


def _wrapped(layer: Any) -> list[str]:
    return [slot.name for slot in fields(layer) if isinstance(getattr(layer, slot.name), Layer)]


def _taken_axes(layer: Any) -> int | None:
    """How many time or space axes the layer wants; None if it takes what comes."""
    if isinstance(layer, wrappers.TimeDistributed | dense.EmbeddingSequenceLayer):
        return None
    if names := _wrapped(layer):
        return _taken_axes(getattr(layer, names[0]))
    if isinstance(layer, outputs.LossLayer):
        return 0
    return layer.spatial_axes if isinstance(layer, FixedRank) else None


def _preprocessor_for(layer: Layer, given: TensorType, origin: _Origin) -> Preprocessor | None:
    wanted, has, flat_image = _taken_axes(layer), len(given.shape) - 1, origin.flat_image
    if flat_image and (
        wanted == 2
        or isinstance(layer, normalization.BatchNormalization | pooling.GlobalPoolingLayer)
    ):
        return _made("FeedForwardToCnn", **_image_sizes(flat_image))
    if wanted is None or wanted == has:
        return None
    if (has, wanted) == (1, 0):
        return _made("RnnToFeedForward", rnn_data_format=_LAYOUTS[2][given.channels_last])
    if (has, wanted) == (2, 0):
        return _made(
            "CnnToFeedForward", format=_LAYOUTS[3][given.channels_last], **_image_sizes(given)
        )
    if (has, wanted) == (3, 0):
        sizes = {"input_depth": given.spatial[0], **_image_sizes(given)}
        return _made("Cnn3DToFeedForward", ncdhw=not given.channels_last, **sizes)
    if wanted == 1 and has in (0, 2):
        layout = _LAYOUTS[2][origin.was_time_first or wrappers.is_time_first(layer)]
        sizes = _image_sizes(given) if has else {}
        return _made("CnnToRnn" if has else "FeedForwardToRnn", rnn_data_format=layout, **sizes)
    raise ShapeError(f"no preprocessor follows from {given}; set one with set_preprocessor")


def _made(name: str, **options: Any) -> Preprocessor:
    made: Preprocessor = node(f"{name}PreProcessor", **options)
    return made


def _image_sizes(image: TensorType) -> dict[str, Any]:
    if None in image.shape:
        raise ShapeError(f"flattening {image} needs all of its sizes")
    height, width = image.spatial[-2:]
    return {"input_height": height, "input_width": width, "num_channels": image.channels}


def sized_for_input(layer: Any, given: TensorType) -> Any:
    """The layer with the layout of `given`, and with the sizes that were left out."""
    changes: dict[str, Any] = {}
    if len(given.shape) in _LAYOUTS and given.channels_last:
        for name in filter(lambda name: hasattr(layer, name), _LAYOUT_FIELDS):
            changes[name] = next(
                last for first, last in _LAYOUTS.values() if getattr(layer, name) in (first, last)
            )
    inner = given.with_spatial(()) if isinstance(layer, wrappers.TimeDistributed) else given
    changes |= {name: sized_for_input(getattr(layer, name), inner) for name in _wrapped(layer)}
    if getattr(layer, "n_in", None) == 0:
        changes["n_in"] = given.channels or 0
    if isinstance(layer, normalization.BatchNormalization | dense.ElementWiseMultiplicationLayer):
        changes["n_out"] = layer.n_out or given.channels or 0
    if isinstance(layer, DepthwiseConvolution2D):
        changes["n_out"] = changes.get("n_in", layer.n_in) * layer.depth_multiplier
    return replace(layer, **changes)
