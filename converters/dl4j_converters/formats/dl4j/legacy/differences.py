"""Where releases compute different things from the same file, as explicit fields on nodes."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Literal

from dl4j_converters.errors import Advice, Remedy
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.network.node import unread_fields
from dl4j_converters.nodes.activations import (
    ActivationIdentity,
    ActivationLReLU,
    ActivationReLU,
    ActivationRReLU,
    ActivationSoftmax,
)
from dl4j_converters.nodes.autoencoders import Pretrained
from dl4j_converters.nodes.base import FeedForward, Windowed
from dl4j_converters.nodes.capsules import CapsuleLayer
from dl4j_converters.nodes.convolution import (
    Convolution,
    Convolution1DLayer,
    ConvolutionLayer,
    Deconvolution2D,
    DepthwiseConvolution2D,
)
from dl4j_converters.nodes.dense import (
    ActivationLayer,
    DenseLayer,
    EmbeddingSequenceLayer,
    PReLULayer,
)
from dl4j_converters.nodes.local import LocallyConnected, LocallyConnected2D
from dl4j_converters.nodes.normalization import BatchNormalization
from dl4j_converters.nodes.outputs import (
    CnnLossLayer,
    LossLayer,
    OutputLayer,
    RnnLossLayer,
    RnnOutputLayer,
)
from dl4j_converters.nodes.pooling import GlobalPoolingLayer, Subsampling, Subsampling1DLayer
from dl4j_converters.nodes.recurrent import GravesBidirectionalLSTM, SimpleRnn
from dl4j_converters.nodes.resizing import SpaceToBatchLayer
from dl4j_converters.nodes.vertices import (
    ElementWiseVertex,
    LayerConf,
    ReshapeVertex,
    ReverseTimeSeriesVertex,
)
from dl4j_converters.nodes.wrappers import LastTimeStep, Wrapper

# What a difference changes: every result, results with masks, or only training.
Use = Literal["inference", "masks", "training"]


@dataclass(frozen=True)
class Difference:
    """The releases up to `last` compute `change(node)` where M2.1 computes `node`."""

    subject: str
    classes: type | tuple[type, ...]
    last: str
    change: Callable[[Any], Any]
    matters: Callable[[Any], bool] = lambda _: True
    use: Use = "inference"
    # It matters only where the vertex has one output, which the node alone does not show.
    needs_one_output: bool = False
    # It changes no result, but brings a refusal of its own where it matters.
    is_reported_in_use: bool = False

    @property
    def needs_masks(self) -> bool:
        return self.use == "masks"

    def applies(self, release: int) -> bool:
        return release <= release_index(self.last)

    def touches(self, node: Any) -> bool:
        return isinstance(node, self.classes) and self.matters(node)


def _with(**fields: Any) -> Callable[[Any], Any]:
    return lambda node: replace(node, **fields)


def _takes_slope_from_conf(conf: LayerConf) -> bool:
    is_dense = type(conf.layer) in (DenseLayer, OutputLayer, RnnOutputLayer)
    return is_dense and isinstance(getattr(conf.layer, "activation_fn", None), ActivationLReLU)


def _slope_from_conf(conf: Any) -> Any:
    activation = ActivationLReLU(alpha=conf.leakyrelu_alpha)
    return replace(conf, layer=replace(conf.layer, activation_fn=activation))


def _has_dropout(node: Any) -> bool:
    return node.i_dropout is not None


def _without_dropout(conf: Any) -> Any:
    return replace(conf, layer=replace(conf.layer, i_dropout=None))


def _has_softmax(node: Any) -> bool:
    return isinstance(node.activation_fn, ActivationSoftmax)


def _spanning_batch(node: Any) -> Any:
    return replace(node, activation_fn=replace(node.activation_fn, column_spans_batch=True))


def _pads_maximum(node: Subsampling) -> bool:
    return node.pooling_type == "MAX" and (any(node.padding) or node.convolution_mode == "Same")


def _pools_same_mask(node: Windowed) -> bool:
    return (
        node.spatial_axes == 2
        and node.convolution_mode == "Same"
        and max(node.stride, default=1) > 1
    )


def _changes_length(node: Convolution1DLayer | Subsampling1DLayer) -> bool:
    return not node.window.keeps_length


_NO_STATISTICS = (
    "DL4J up to 0.5.0 did not save batch norm's mean and variance, so what this model computed "
    "cannot be recovered from the file"
)
_MEMORY_ORDER = (
    "DL4J up to 0.9.1 reshapes in whichever order its input lies in memory, which the file does "
    'not record. Add "reshapeOrder" to this vertex: "f" after a dense layer, "c" for an input'
)
_SHIFTED_DECONVOLUTION = Advice(
    "in Same mode with a stride, this DL4J release shifts most of a deconvolution's result out of "
    "the image. To get the intended result instead, pass --dl4j-version 1.0.0-beta6",
    Remedy("set", "dl4j_version", "1.0.0-beta6"),
)
_SCRAMBLED_BLOCKS = Advice(
    "DL4J 1.0.0-alpha scrambles the result of space-to-batch. To get the intended result instead, "
    "pass --dl4j-version 1.0.0-beta",
    Remedy("set", "dl4j_version", "1.0.0-beta"),
)
_MASKED_REVERSAL = (
    "DL4J 1.0.0-alpha reverses a masked sequence in a way that is not reproduced; convert the "
    "model without masks"
)
_UNREDUCED_MASK = (
    "DL4J up to 1.0.0-beta does not shorten the mask along with the sequence, and then reads the "
    "wrong steps; convert the model without masks"
)

DIFFERENCES = (
    Difference(
        "dropout before pooling",
        Subsampling,
        "0.9.1",
        _with(applies_dropout=True),
        _has_dropout,
        "training",
    ),
    Difference(
        "dropout before an activation",
        ActivationLayer,
        "beta3",
        _with(applies_dropout=True),
        _has_dropout,
        use="training",
    ),
    Difference(
        "whether dropout means DropConnect",
        LayerConf,
        "0.9.1",
        _without_dropout,
        lambda conf: bool(unread_fields(conf).get("usedropconnect")),
        use="training",
    ),
    Difference("the order of kernels", ConvolutionLayer, "0.4-rc3.8", _with(kernel_order="F")),
    Difference(
        "whether batch norm's statistics are saved",
        BatchNormalization,
        "0.5.0",
        _with(stores_statistics=False, _fault=_NO_STATISTICS),
    ),
    Difference(
        "whether the visible bias is saved", Pretrained, "0.7.0", _with(stores_visible_bias=False)
    ),
    Difference("leaky ReLU's slope", LayerConf, "0.7.1", _slope_from_conf, _takes_slope_from_conf),
    Difference("RReLU's floor", ActivationRReLU, "0.7.2", lambda _: ActivationReLU()),
    Difference(
        "whether a bidirectional LSTM applies a mask",
        GravesBidirectionalLSTM,
        "0.7.2",
        _with(knows_masks=False),
        use="masks",
    ),
    Difference(
        "whether padding joins a maximum",
        Subsampling,
        "0.9.1",
        _with(padding_joins_maximum=True),
        _pads_maximum,
    ),
    Difference(
        "the order of a reshape",
        ReshapeVertex,
        "0.9.1",
        _with(_fault=_MEMORY_ORDER),
        lambda node: node.reshape_order is None,
    ),
    Difference(
        "the order of space-to-batch", SpaceToBatchLayer, "alpha", _with(_fault=_SCRAMBLED_BLOCKS)
    ),
    Difference(
        "how a mask is reversed",
        ReverseTimeSeriesVertex,
        "alpha",
        _with(_mask_fault=_MASKED_REVERSAL),
        lambda node: bool(node.mask_array_input_name),
        use="masks",
    ),
    Difference(
        "whether batch norm adds eps", BatchNormalization, "beta", _with(variance_includes_eps=True)
    ),
    Difference(
        "whether a mask follows a stride",
        (Convolution1DLayer, Subsampling1DLayer),
        "beta",
        _with(_mask_fault=_UNREDUCED_MASK),
        _changes_length,
        use="masks",
    ),
    Difference(
        "the shape of an image's mask",
        GlobalPoolingLayer,
        "beta",
        _with(takes_flat_mask=True),
        use="masks",
        is_reported_in_use=True,
    ),
    Difference(
        "whether RnnLossLayer applies softmax",
        RnnLossLayer,
        "beta2",
        _with(activation_fn=ActivationIdentity()),
        _has_softmax,
    ),
    Difference(
        "the order of depthwise kernels",
        DepthwiseConvolution2D,
        "beta2",
        _with(multiplier_first=True),
    ),
    Difference(
        "whether softmax acts on images and sequences",
        (Convolution, EmbeddingSequenceLayer),
        "beta2",
        _with(activation_fn=ActivationIdentity()),
        _has_softmax,
    ),
    Difference(
        "whether softmax acts on images and sequences",
        ActivationLayer,
        "beta2",
        _with(softmax_needs_vectors=True),
        _has_softmax,
    ),
    Difference(
        "whether softmax over one output runs over the batch",
        FeedForward,
        "beta4",
        _spanning_batch,
        lambda node: node.n_out == 1 and _has_softmax(node),
    ),
    Difference(
        "whether softmax over one output runs over the batch",
        (ActivationLayer, LossLayer, RnnLossLayer, CnnLossLayer),
        "beta4",
        _spanning_batch,
        _has_softmax,
        needs_one_output=True,
    ),
    Difference(
        "the order of PReLU's slopes",
        PReLULayer,
        "beta3",
        _with(reorders_twice=True),
        lambda node: len(node.input_shape) > 1,
    ),
    Difference(
        "whether LastTimeStep masks its layer",
        LastTimeStep,
        "beta3",
        _with(imposes_mask=False),
        use="masks",
    ),
    Difference(
        "how pooling reads a mask",
        GlobalPoolingLayer,
        "beta3",
        _with(misreads_some_masks=True),
        use="masks",
    ),
    Difference(
        "broadcasting", ElementWiseVertex, "beta3", _with(broadcasts=False), is_reported_in_use=True
    ),
    Difference("carried state", Wrapper, "beta3", _with(hides_state=True), is_reported_in_use=True),
    Difference(
        "broadcasting",
        ElementWiseVertex,
        "beta4",
        _with(broadcasts=False),
        lambda node: node.op == "Max",
        is_reported_in_use=True,
    ),
    Difference(
        "how an image's mask is pooled",
        Windowed,
        "beta4",
        _with(pads_mask_at_end=True),
        _pools_same_mask,
        use="masks",
    ),
    Difference(
        "a strided deconvolution's padding",
        Deconvolution2D,
        "beta5",
        _with(_fault=_SHIFTED_DECONVOLUTION),
        lambda node: node.window.keeps_size and max(node.window.stride) > 1,
    ),
    Difference(
        "how a locally connected layer adds its bias",
        LocallyConnected,
        "beta5",
        _with(bias_cycles=True),
        lambda node: node.has_bias,
    ),
    Difference(
        "a SimpleRnn's state at a masked step",
        SimpleRnn,
        "beta6",
        _with(mask_clears_state=False),
        use="masks",
    ),
    Difference("whether capsules are routed", CapsuleLayer, "beta6", _with(routings=0)),
    Difference("the order of 1D kernels", Convolution1DLayer, "beta7", _with(filters_first=True)),
    Difference(
        "the order of locally connected patches",
        LocallyConnected2D,
        "beta7",
        _with(patches_by_column=False),
    ),
    Difference(
        "which axes 1D pooling pools",
        Subsampling1DLayer,
        "M1.1",
        _with(pools_features=True),
        lambda node: node.channels_last,
    ),
)
