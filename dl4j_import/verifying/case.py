"""A model with the arrays that both sides are given, and the options that it is built with."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from dl4j_converters.building import build
from dl4j_converters.errors import warn
from dl4j_converters.formats.dl4j.model import Dl4jModel, as_dl4j
from dl4j_converters.formats.dl4j.normalizer_choice import chosen_normalizer
from dl4j_converters.formats.stored import StoredModel
from dl4j_converters.masks import maskable_inputs, masked_inputs, with_mask_shapes
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import InputShapes, Types, infer_types
from dl4j_converters.network.types import TensorType, common_shape
from dl4j_converters.options import Options
from dl4j_import.checking.examples import BATCH, examples
from dl4j_import.checking.given_arrays import Array, Arrays, count_arrays, gather
from dl4j_import.models.signature import signature_of_network


@dataclass(frozen=True)
class Case:
    checkpoint: StoredModel
    data: Sequence[Array]
    # By the position of their input.
    masks: dict[int, Array]
    options: Options = Options(normalize=False)  # noqa: RUF009  (it is frozen)
    # For a model that carries state. Without them, it starts at zero.
    states: Sequence[Array] = ()

    @property
    def arrays(self) -> list[Array]:
        """In the order of the model's inputs."""
        return [*self.data, *self.masks.values()]

    @property
    def types(self) -> dict[str, TensorType]:
        return dict(infer_types(self.checkpoint.network, [x.shape[1:] for x in self.data]).known)

    @property
    def dl4j(self) -> Dl4jModel:
        return as_dl4j(self.checkpoint)

    def model(self, quiet: bool = False, **changes: Any) -> Any:
        """As `convert` would build it."""
        shapes = self.options.input_shapes or self._needed_shapes()
        options = replace(
            self.options,
            input_shapes=with_mask_shapes(self.checkpoint.network, shapes, self.masks),
            masks=[self.checkpoint.network.inputs[index] for index in self.masks],
        )
        model, warnings = build(self.checkpoint, replace(options, **changes))
        warn(() if quiet else warnings)
        return model

    def in_double(self) -> Case:
        parameters = np.asarray(self.checkpoint.parameters, np.float64)
        return replace(self, checkpoint=replace(self.checkpoint, parameters=parameters))

    def _needed_shapes(self) -> InputShapes | None:
        """None, which leaves open sizes open, if the arrays fit the inferred shapes."""
        network, shapes = self.checkpoint.network, [x.shape[1:] for x in self.data]
        types = infer_types(network)
        pairs = zip(network.inputs, shapes, strict=True)
        fits = not types.errors and all(common_shape(types.known[n].shape, s) for n, s in pairs)
        return None if fits else shapes


def with_inputs(
    stored: StoredModel, inputs: Arrays | None, options: Options, seed: int
) -> tuple[StoredModel, Arrays | None]:
    """The model made for these inputs, or with its own examples in place of missing ones."""
    if inputs is None or not stored.is_traced:
        stored, _ = stored.buildable(options)
        if inputs is None and (shapes := stored.example_shapes()):
            signature = signature_of_network(stored.network, infer_types(stored.network).known, {})
            inputs = examples(signature, seed=seed, shapes=[(BATCH, *shape) for shape in shapes])
        return stored, inputs
    arrays = gather(inputs, stored.input_names(partial(count_arrays, inputs)), "input")
    if options.input_shapes is None:
        stored = stored.fitted_to([array.shape[1:] for array in arrays])
    return stored.buildable(options)[0], arrays


def make_case(
    checkpoint: StoredModel,
    inputs: Arrays | None,
    masks: Arrays | bool,
    options: Options,
    seed: int,
) -> Case:
    """Gathers the inputs and masks that are given, and draws the others."""
    network = checkpoint.network
    normalizer, _ = chosen_normalizer(as_dl4j(checkpoint), options.normalize)
    if inputs is None:
        scalings = normalizer.inputs if normalizer else None
        known = _valid_types(network, options.input_shapes).known
        signature = signature_of_network(network, known, {}, scalings=scalings)
        pairs = zip(signature.inputs, examples(signature, seed=seed), strict=True)
        data = [x[:1] if port.is_batch_wide else x for port, x in pairs]
    else:
        data = gather(inputs, network.inputs, "input")
    return Case(checkpoint, data, _masks(network, data, masks, options.input_shapes, seed), options)


def _valid_types(network: Network, shapes: InputShapes | None) -> Types:
    types = infer_types(network, shapes)
    if types.errors:
        raise types.errors[0]
    return types


def _masks(
    network: Network,
    data: Sequence[Array],
    masks: Arrays | bool,
    input_shapes: InputShapes | None,
    seed: int,
) -> dict[int, Array]:
    stated = infer_types(network, input_shapes).mask_shapes if input_shapes else {}
    types = replace(_valid_types(network, [x.shape[1:] for x in data]), mask_shapes=stated)
    if masks is False:
        return {}
    shapes = masked_inputs(network, types, True)
    names = list(shapes)
    if masks is True:
        signature = signature_of_network(network, types.known, shapes)
        arrays = examples(signature, len(data[0]), seed=seed)[len(data) :]
    else:
        maskable = list(maskable_inputs(network, types))
        names = (
            [n for n in maskable if n in masks] if isinstance(masks, Mapping) else names or maskable
        )
        arrays = gather(masks, names, "mask")
    return dict(zip(map(network.inputs.index, names), arrays, strict=True))
