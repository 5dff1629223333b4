"""A model as Python source in Keras's functional API, with its weights in a file beside it."""

from __future__ import annotations

import runpy
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path

import keras

from dl4j_converters.errors import ExportError
from dl4j_converters.formats.dl4j.writing.model_zip import UNTRAINED_NOTE
from dl4j_converters.lowering.driver import deep_recursion
from dl4j_import.checking.runners import KerasRunner, Runner
from dl4j_import.inspection.formatter import formatted
from dl4j_import.models.facts import stated_facts
from dl4j_import.models.lineage import is_untrained
from dl4j_import.models.signature import signature_of
from dl4j_import.targets.companions import WEIGHTS_SUFFIX, weights_beside
from dl4j_import.targets.source.builder import builder, compiling, needs_deeper_stack
from dl4j_import.targets.source.contract import contract
from dl4j_import.targets.source.graph import GraphWriter
from dl4j_import.targets.source.namespace import Namespace
from dl4j_import.targets.source.syntax import INDENT, statement, wrapped
from dl4j_import.targets.source.training import Training, stock_training
from dl4j_import.targets.source.weights import loader, named_layers, write_weights

_ABOUT_FACTS = "# What the inputs and outputs mean. Only dl4j-import's Pipeline reads this."


def write(model: keras.Model, path: Path) -> None:
    training = stock_training(model)
    with deep_recursion(len(model.layers)):
        path.write_bytes(_module(model, training).encode())
    write_weights(model, training.state, weights_beside(path))


def notes(model: keras.Model) -> list[str]:
    training = stock_training(model)
    return [f"the source is not compiled: {training.why_uncompiled}"] if training.obstacles else []


def running_source_of(model: keras.Model) -> AbstractContextManager[None]:
    return running_source(len(model.layers))


@contextmanager
def running_source(layer_count: int) -> Iterator[None]:
    registered = dict(keras.saving.get_custom_objects())
    try:
        with deep_recursion(layer_count):
            yield
    finally:
        # A copied class has registered itself in its original's place.
        keras.saving.get_custom_objects().update(registered)


def reopen(model: keras.Model, path: Path) -> Runner:
    """Runs the source, which has just been written from this model."""
    with running_source_of(model):
        loaded = runpy.run_path(str(path))["load_model"]()
    # Outputs would not show that a frozen weight has thawed, or that tied ones have parted.
    if len(loaded.weights) != len(_layers_weights(model)) or _flags(loaded) != _flags(model):
        raise ExportError(
            "the source would not freeze or tie the same weights; freeze whole layers, or export "
            "a .keras file"
        )
    return KerasRunner(loaded)


def _layers_weights(model: keras.Model) -> set[int]:
    return {id(weight) for layer in model.layers for weight in layer.weights}


def _flags(model: keras.Model) -> dict[str, list[bool]]:
    pairs = named_layers(model)
    return {name: [w.trainable for w in layer.weights] for name, layer in pairs if layer.weights}


def _module(model: keras.Model, training: Training) -> str:
    writer = GraphWriter(Namespace(), training.regularizers)
    body, made = writer.body(model)
    settings = []
    if training.obstacles:
        why = f"It is not compiled: {training.why_uncompiled}."
        body = [*wrapped(why, f"{INDENT}# ", f"{INDENT}# "), *body]
    elif training.arguments:
        settings = compiling(model, training, writer)
    constants = []
    if facts := stated_facts(model):
        constants = ["", _ABOUT_FACTS, formatted(statement("FACTS = ", facts).strip()).rstrip()]
        settings = [f"{INDENT}model.dl4j_facts = json.dumps(FACTS)", *settings]
    definitions = builder(model, writer, body, made, settings)
    optional = ["import json"] if facts else []
    optional += ["import sys"] if needs_deeper_stack(model) else []
    lines = [
        '"""A Keras model, written by dl4j-import. `load_model()` gives it with its weights.',
        *(["", *wrapped(UNTRAINED_NOTE, "", "")] if is_untrained(model) else []),
        *contract(signature_of(model)),
        '"""',
        "",
        *writer.namespace.imports(["import contextlib", *optional, "from pathlib import Path"]),
        "",
        f'WEIGHTS = Path(__file__).with_suffix("{WEIGHTS_SUFFIX}")',
        *constants,
        *definitions,
        "",
        loader(model, bool(training.state)),
    ]
    return "\n".join(lines)
