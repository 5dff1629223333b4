"""What a model remembers of its source."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dl4j_converters.network.graph import Network
from dl4j_converters.network.scaling import Scaling
from dl4j_converters.network.types import Shape, TensorType

if TYPE_CHECKING:
    from dl4j_converters.lowering.bindings import Binding

# A stock model keeps nothing but its name through a .keras file, so the name records the layout.
CHANNELS_LAST_SUFFIX = "_channels_last"


@dataclass
class EpochCounter:
    """Stands in for `TrainingModel.epochs` on a plain model."""

    epochs: int


@dataclass(frozen=True, eq=False)
class Origin:
    bindings: tuple[Binding, ...]
    keras_names: Mapping[str, str]
    types: Mapping[str, TensorType]
    channels_last: bool
    # By layer name, the dropout whose size follows a schedule.
    scheduled_dropout: Mapping[str, Any]
    # By vertex, the index of the model input that is its input's mask.
    input_masks: Mapping[str, int]
    release: str | None
    # Its shape rules tell which values an open size can take.
    network: Network
    # By input, the shape of its mask, in DL4J's axis order.
    mask_shapes: Mapping[str, Shape] = field(default_factory=dict)
    # By output whose loss a feature mask reaches, the layer that gives that mask. It is None
    # where no output depends on the mask, so that the model does not compute it.
    loss_masks: Mapping[str, str | None] = field(default_factory=dict)
    epoch_counter: EpochCounter | None = None
    # By the index of an input, how the built-in normalizer scales it.
    input_scalings: Mapping[int, Scaling] = field(default_factory=dict)
    # By the index of an output, the scaling of labels that the built-in normalizer undoes.
    output_scalings: Mapping[int, Scaling] = field(default_factory=dict)
    # The inputs in which the model swaps red and blue.
    swapped_inputs: tuple[str, ...] = ()

    def edge_is_channels_last(self, name: str) -> bool:
        return self.channels_last or self.types[name].channels_last


def marked_name(name: str, channels_last: bool) -> str:
    if channels_last:
        return name + CHANNELS_LAST_SUFFIX
    # A file's own name must not pass for the mark.
    return f"{name}_source" if name.endswith(CHANNELS_LAST_SUFFIX) else name


def remember(model: Any, origin: Origin) -> None:
    model._dl4j_origin = origin


def epoch_counter(model: Any) -> Any:
    """What holds the model's `epochs`, if anything does."""
    origin = origin_of(model)
    return origin.epoch_counter if origin and origin.epoch_counter else model


def origin_of(model: Any) -> Origin | None:
    return getattr(model, "_dl4j_origin", None)


def layers_by_name(model: Any) -> dict[str, Any]:
    """Each call of `get_layer` goes through all layers."""
    return {layer.name: layer for layer in model.layers}


def variable_places(model: Any) -> dict[int, tuple[str, int]]:
    """For each variable's id, its layer's name and its index there. Both survive saving."""
    return {
        id(variable): (layer.name, index)
        for layer in model.layers
        for index, variable in enumerate(layer.weights)
    }
