"""The sizes, layouts and preprocessors that DL4J's builders work out from an input type."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from dl4j_converters.errors import ShapeError, UnsupportedError
from dl4j_converters.formats.dl4j.codec import decode_node
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.java.catalog import class_of, is_a
from dl4j_converters.formats.java.inheritance import Body, Json, wrapped
from dl4j_converters.formats.java.objects import made
from dl4j_converters.network.node import Layer, Operation, Preprocessor, Unknown, Vertex, label
from dl4j_converters.network.types import TensorType, with_rows
from dl4j_converters.network.window import Window

# What a layer's class wants in front of it. The first match counts.
_WANTS = {
    "": """ActivationLayer DropoutLayer PReLULayer TimeDistributed Convolution3D Deconvolution3D
        Cnn3DLossLayer""",
    "sequence": """BaseRecurrentLayer RnnOutputLayer RnnLossLayer Convolution1DLayer
        Subsampling1DLayer ZeroPadding1DLayer LocallyConnected1D SelfAttentionLayer
        LearnedSelfAttentionLayer RecurrentAttentionLayer""",
    "image": """ConvolutionLayer SubsamplingLayer BatchNormalization LocalResponseNormalization
        GlobalPoolingLayer ZeroPaddingLayer Cropping2D Upsampling2D SpaceToDepthLayer CnnLossLayer
        SpaceToBatchLayer LocallyConnected2D Yolo2OutputLayer""",
    "vector": "FeedForwardLayer",
}
_UNSIZED = """ActivationLayer DropoutLayer PReLULayer RnnLossLayer CnnLossLayer Cnn3DLossLayer
    MaskLayer Yolo2OutputLayer"""
_KEEP_TYPE = f"{_UNSIZED} BatchNormalization LossLayer"
_IMAGE_LAYOUTS = ("cnn2dDataFormat", "cnn2DFormat", "dataFormat", "format")


@dataclass(frozen=True)
class InputType:
    """DL4J's idea of an array, which at times is not the array's real shape."""

    tensor: TensorType
    # The image that a vector holds.
    flat: TensorType | None = None
    # The layout of the sequence that a vector is a step of.
    steps_format: str | None = None

    @property
    def axes(self) -> int:
        return len(self.tensor.shape) - 1

    @property
    def layout(self) -> str:
        return (("NCW", "NWC"), ("NCHW", "NHWC"))[self.axes > 1][self.tensor.channels_last]


def vector(size: int | None, steps_format: str | None = None) -> InputType:
    return InputType(TensorType((size,)), steps_format=steps_format)


def sequence(size: int | None, steps: int | None = None, layout: str | None = None) -> InputType:
    return InputType(TensorType.of(size, [steps if steps and steps > 0 else None], layout == "NWC"))


def flat_image(height: int, width: int, channels: int) -> InputType:
    image = TensorType((channels, height, width))
    return InputType(TensorType((image.size,)), flat=image)


@dataclass(frozen=True)
class Inference:
    release: int
    # Whether a size that is worked out replaces a stated one.
    overrides: bool

    def since(self, release: str) -> bool:
        return self.release >= release_index(release)

    def is_any(self, layer: Json, classes: str) -> bool:
        return any(is_a(layer, name, self.release) for name in classes.split())

    def wants(self, layer: Json) -> str:
        return next((kind for kind, names in _WANTS.items() if self.is_any(layer, names)), "")

    def implied_input(self, first: Json) -> InputType | None:
        """What a list builder assumes where no input type is stated."""
        body = Body(first)
        if body["nIn"] and self.is_any(first, "BaseRecurrentLayer"):
            return sequence(body["nIn"], layout=body["rnnDataFormat"])
        if body["nIn"] and self.is_any(first, "DenseLayer EmbeddingLayer OutputLayer"):
            return vector(body["nIn"])
        return None

    def through_layer(
        self, layer: Json, before: Json | None, given: InputType
    ) -> tuple[Json | None, InputType]:
        """Completes the layer, and gives its preprocessor and the type of its result."""
        before = before or self._preprocessor(layer, given)
        if before:
            given = self._preprocessed(before, given)
        self._set_sizes(layer, given)
        return before, self._result(layer, given)

    def through_vertex(self, vertex: Json, given: Sequence[InputType]) -> InputType:
        first, body = given[0], Body(vertex)
        if self.is_any(vertex, "PreprocessorVertex"):
            return self._preprocessed(body["preProcessor"], first)
        if self.is_any(vertex, "ElementWiseVertex StackVertex UnstackVertex"):
            return first
        if self.is_any(vertex, "MergeVertex") and len(given) > 1:
            if first.axes in (1, 2) and first.tensor.channels_last and body["mergeAxis"] == 1:
                body["mergeAxis"] = first.axes + 1
            if {each.axes for each in given} == {0, 1}:
                # A pooled sequence counts as a sequence from M1.1, but is a vector.
                given = [vector(each.tensor.channels) for each in given]
        result = _output(decode_node(Vertex, vertex), *(each.tensor for each in given))
        return first if len(given) == 1 and result == first.tensor else InputType(result)

    def _preprocessor(self, layer: Json, given: InputType) -> Json | None:
        if (inner := wrapped(layer)) and not self.is_any(layer, "TimeDistributed"):
            return self._preprocessor(inner[0], given)
        wants, tensor = self.wants(layer), given.flat or given.tensor
        keys = ("inputDepth", "inputHeight", "inputWidth")[::-1]
        fields: Json = dict(zip(keys, tensor.spatial[::-1], strict=False))
        fields |= {"numChannels": tensor.channels, "rnnDataFormat": given.layout}
        if wants == "sequence":
            name = {0: "FeedForwardToRnn", 2: "CnnToRnn"}.get(given.axes)
            fields["rnnDataFormat"] = given.steps_format or Body(layer)["rnnDataFormat"] or "NCW"
        elif wants == "vector":
            name = {1: "RnnToFeedForward", 2: "CnnToFeedForward", 3: "Cnn3DToFeedForward"}.get(
                given.axes
            )
            is_last = tensor.channels_last and self.since("beta7")
            fields |= {"format": given.layout, "ncdhw": not is_last}
            takes_steps = self.is_any(layer, "EmbeddingSequenceLayer") and self.since("beta4")
            name = None if takes_steps and given.axes == 1 else name
        elif wants == "image" and given.flat:
            name = "FeedForwardToCnn"
        elif given.axes == 1 and self.is_any(layer, "BatchNormalization"):
            name = "RnnToFeedForward" if self.since("beta2") and not self.since("M1.1") else None
            fields = {}
        elif given.axes == 0 and self.is_any(layer, "GlobalPoolingLayer") and self.since("M1.1"):
            name, fields = "FeedForwardToRnn", {"rnnDataFormat": given.steps_format or "NCW"}
        else:
            name = None
        if name is None:
            return None
        result: Json = made(f"{name}PreProcessor", self.release)
        for key, value in fields.items():
            Body(result)[key] = value
        return result

    def _preprocessed(self, before: Json, given: InputType) -> InputType:
        name = class_of(before, self.release)
        if name == "RnnToFeedForwardPreProcessor":
            return vector(given.tensor.channels, given.layout)
        if name in ("CnnToFeedForwardPreProcessor", "Cnn3DToFeedForwardPreProcessor"):
            return vector(given.tensor.size)
        return InputType(_output(decode_node(Preprocessor, before), with_rows(given.tensor, None)))

    def _set_sizes(self, layer: Json, given: InputType) -> None:
        body, tensor = Body(layer), given.tensor
        if self.is_any(layer, "TimeDistributed"):
            body["rnnDataFormat"], given = given.layout, vector(tensor.channels)
        for inner in wrapped(layer):
            self._set_sizes(inner, given)
        is_normalization = self.is_any(layer, "BatchNormalization")
        if wrapped(layer) or self.is_any(layer, _UNSIZED):
            if given.axes == 2 and "format" in body:
                body["format"] = given.layout
            return
        is_open = self.overrides or not body["nIn"]
        if self.since("M1") and given.axes == 2 and self.is_any(layer, "ConvolutionLayer"):
            is_open = True
        if is_open:
            body["nIn"] = tensor.channels
            if is_normalization:
                body["nOut"] = tensor.channels
            if self.since("M1") and given.axes == 0:
                body["inferInputLength"] = True
        if is_open or not is_normalization:
            self._set_layout(layer, given)
        is_depthwise = self.is_any(layer, "DepthwiseConvolution2D") and self.since("beta4")
        if is_depthwise and (self.overrides or not body["nOut"]):
            body["nOut"] = body["nIn"] * body["depthMultiplier"]
        if self.is_any(layer, "LocallyConnected1D LocallyConnected2D"):
            _set_positions(body, tensor)
        if self.is_any(layer, "CapsuleLayer") and not body["inputCapsules"]:
            body["inputCapsules"], body["inputCapsuleDimensions"] = tensor.shape
        if self.is_any(layer, "PrimaryCapsules"):
            body["inputChannels"] = tensor.channels
            if self.overrides or not body["capsules"]:
                node: Any = decode_node(Layer, layer)
                body["capsules"] = node.channels * math.prod(node.window.output(tensor.spatial))

    def _set_layout(self, layer: Json, given: InputType) -> None:
        """These fields exist from beta7."""
        body = Body(layer)
        if given.axes == 0 and self.wants(layer) == "vector":
            body["timeDistributedFormat"] = given.steps_format
        if given.axes == 1 and (self.overrides or not self.since("M1")):
            body["rnnDataFormat"] = given.layout
            if self.since("M1"):
                body["cnn2dDataFormat"] = "NHWC" if given.tensor.channels_last else "NCHW"
        if given.axes == 2 and self.since("beta7"):
            for key in _IMAGE_LAYOUTS:
                body[key] = given.layout
            body["poolingDimensions"] = [1, 2] if given.tensor.channels_last else [2, 3]

    def _result(self, layer: Json, given: InputType) -> InputType:
        body, tensor = Body(layer), given.tensor
        if self.is_any(layer, _KEEP_TYPE):
            return given
        if self.is_any(layer, "FrozenLayer FrozenLayerWithBackprop MaskZeroLayer"):
            return self._result(wrapped(layer)[0], given)
        if self.is_any(layer, "EmbeddingSequenceLayer"):
            steps = body["inputLength"] if body["inputLength"] > 1 else None
            return sequence(body["nOut"], steps, body["outputFormat"])
        if self.is_any(layer, "GlobalPoolingLayer") and given.axes == 1 and self.since("M1.1"):
            return sequence(tensor.channels, layout=given.layout)
        if self.wants(layer) == "vector" and not self.is_any(layer, "RepeatVector"):
            return vector(body["nOut"], given.steps_format)
        return InputType(_output(decode_node(Layer, layer), tensor))


def _output(node: Operation, *inputs: TensorType) -> TensorType:
    if isinstance(node, Unknown):
        raise UnsupportedError(f"the size of what {label(node)} gives is not known")
    return with_rows(node.output_type(inputs), 1)


def _set_positions(body: Body, given: TensorType) -> None:
    """A locally connected layer stores the sizes and padding for its input."""
    sizes = [size for size in given.spatial if size]
    if not sizes or len(sizes) < len(given.spatial):
        raise ShapeError(f"needs an input type that states every size, but is given {given}")
    kernel, stride, padding, dilation = (
        tuple(body[key]) if isinstance(body[key], list) else (body[key],)
        for key in ("kernel", "stride", "padding", "dilation")
    )
    window = Window.of(len(sizes), kernel, stride, padding, dilation, body["cm"])
    found: Json = {"inputSize": sizes, "outputSize": list(window.output(tuple(sizes)))}
    if body["cm"] == "Same":
        axes = zip(found["outputSize"], stride, kernel, dilation, sizes, strict=True)
        totals = [(out - 1) * step + (k - 1) * d + 1 - size for out, step, k, d, size in axes]
        found["padding"] = [int(total / 2) for total in totals]
        found["paddingBr"] = found["paddingR"] = [int((total + 1) / 2) for total in totals]
    for key, values in found.items():
        body[key] = values if len(sizes) > 1 else values[0]
    body["featureDim"] = math.prod(kernel) * body["nIn"]
