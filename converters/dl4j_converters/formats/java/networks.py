"""The JSON that a NeuralNetConfiguration.Builder and its list or graph builder would write."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from dl4j_converters.errors import Choice, ChoiceError, require_settled
from dl4j_converters.formats.dl4j.legacy.releases import release_index
from dl4j_converters.formats.java.drafts import Draft
from dl4j_converters.formats.java.graph_builder import GraphDraft
from dl4j_converters.formats.java.inheritance import (
    Json,
)
from dl4j_converters.formats.java.list_builder import ListDraft
from dl4j_converters.formats.java.network_calls import Chain
from dl4j_converters.formats.java.questions import ask
from dl4j_converters.formats.java.values import Instance
from dl4j_converters.network.graph import Network
from dl4j_converters.network.shapes import infer_types


def configuration(builder: Instance, release: str) -> Json:
    """Raises a ChoiceError for all unknown values at once, or refuses with the line at fault."""
    return _draft(builder, release).finished()


def with_input_types(network: Network, builder: Instance, release: str) -> Network:
    """Adds the stated input sizes, which the JSON lacks. A sequence may still have any length."""
    inferred = infer_types(network).known
    shapes = {
        name: (given.tensor.with_spatial([None]) if given.axes == 1 else given.tensor).shape
        for name, given in zip(network.inputs, _draft(builder, release).types, strict=False)
        # For an embedding, the type states the size of the vocabulary.
        if name not in inferred or not inferred[name].indices
    }
    stated = replace(network, input_shapes=shapes)
    # DL4J never checks the data against the type, so a program may work with a false one.
    return network if infer_types(stated).errors else stated


def _draft(builder: Instance, release: str) -> Draft:
    chain, index = Chain.of(builder), release_index(release)
    draft = (GraphDraft if chain.is_graph else ListDraft)(chain, index)
    choices: dict[str, Choice] = {}
    with _gathering(choices):
        if chain.doubts:
            raise ask(chain.doubts)
    with _gathering(choices):
        draft.settings(chain.end)
    for call in chain.calls:
        with _gathering(choices):
            draft.take(call)
    require_settled(choices.values())
    return draft


@contextmanager
def _gathering(choices: dict[str, Choice]) -> Iterator[None]:
    try:
        yield
    except ChoiceError as error:
        for choice in error.choices:
            choices.setdefault(choice.keyword(choice.candidates[0]), choice)
