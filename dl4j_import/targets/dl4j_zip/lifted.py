"""`save` without `like`: any Keras model as a new DL4J zip."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import keras

from dl4j_converters.building import build
from dl4j_converters.containers.atomic import staged
from dl4j_converters.errors import ExportError, UnsupportedError, located, warn
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.formats.dl4j.writing.beta7 import BETA7, for_beta7
from dl4j_converters.formats.dl4j.writing.model_zip import UNTRAINED_ENTRY, write_upgraded
from dl4j_converters.formats.dl4j.writing.upgrade import Upgraded
from dl4j_converters.formats.table import open_model
from dl4j_converters.lifting.driver import Lifted, NetworkClass, lift
from dl4j_converters.lifting.placing import bindings_of, parameters_of
from dl4j_converters.lifting.training import with_training
from dl4j_converters.lifting.training_state import with_state
from dl4j_converters.options import Options
from dl4j_import.checking import read_back
from dl4j_import.checking.examples import probe
from dl4j_import.checking.runners import Batch, KerasRunner, Runner, TransposedRunner
from dl4j_import.models.lineage import is_untrained
from dl4j_import.models.refusals import CannotCheckError
from dl4j_import.models.signature import signature_of
from dl4j_import.targets.dl4j_zip.normalizer import normalizer_entry
from dl4j_layers.keras_internals import all_layers

_MOST_REASONS = 10


def write_lifted(
    model: keras.Model,
    target: Path,
    *,
    channels_first: bool,
    restore_as: NetworkClass | None,
    dl4j_version: str | None,
    overwrite: bool,
) -> str:
    """Writes and checks the zip, and returns the Java class that restores the file."""
    if not isinstance(model, keras.Model):
        if hasattr(model, "save") and "keras" in type(model).__module__:
            raise TypeError(
                'save takes no model of Keras 2. Call its save("model.h5"), and then run '
                "`dl4j-import convert model.h5 -o model.zip`"
            )
        raise TypeError(f"save takes a Keras model, not a {type(model).__name__}")
    release = target_release(dl4j_version)
    with staged(target, overwrite) as fresh, located(f"model {model.name!r}"):
        lifted = lift(model, channels_first=channels_first, restore_as=restore_as)
        warnings = write_unchecked(model, lifted, fresh, release)
        _compare(model, lifted, fresh, release)
        # Before the file is put in place, so that a warning made into an error leaves none.
        warn(warnings)
    return "MultiLayerNetwork" if lifted.network.is_sequential else "ComputationGraph"


def target_release(dl4j_version: str | None) -> str:
    release = RELEASES[release_index(dl4j_version) if dl4j_version else -1]
    if release not in (BETA7, RELEASES[-1]):
        raise ExportError(
            f"without `like`, the zip is for DL4J {RELEASES[-1]} or {BETA7}, not for {release}. "
            "An older release can only get new weights for the layers that it saved; for a changed "
            "model, upgrade DL4J or export to ONNX"
        )
    return release


def write_unchecked(model: keras.Model, lifted: Lifted, path: Path, release: str) -> list[str]:
    """Writes the zip, and returns the warnings."""
    if release == BETA7:
        lifted = replace(lifted, network=for_beta7(lifted.network))
    index, sample = release_index(release), cache(partial(_sample, model))
    network, differences = with_training(model, lifted, index, sample)
    bindings, state = bindings_of(network, lifted.steps), None
    if model.compiled and not differences:
        network, state = with_state(model, network, index, lifted.steps, bindings)
    flat = parameters_of(network, bindings)
    others = normalizer_entry(model, lifted, release)
    others |= UNTRAINED_ENTRY if is_untrained(model) else {}
    write_upgraded(path, Upgraded(network, flat, state, (), False, False), others)
    return [*lifted.warnings, *([left_out(differences)] if differences else [])]


def left_out(reasons: Sequence[str]) -> str:
    """The warning for a zip that lacks the training settings of its compiled model."""
    lines = list(reasons[:_MOST_REASONS])
    if len(reasons) > _MOST_REASONS:
        lines.append(f"and {len(reasons) - _MOST_REASONS} more")
    return (
        "its training settings are left out, so `fit` in Java fails until you give the network a "
        "loss there. Its outputs are not affected. The reason:"
    ) + "".join(f"\n  {line}" for line in lines)


def _sample(model: keras.Model) -> Batch:
    """Gives the outputs for numbers between 0 and 1, which suit nearly every way of scaling."""
    try:
        return probe(KerasRunner(model), deviations=())[1]
    except CannotCheckError as error:
        raise UnsupportedError(f"its loss cannot be checked: {error.args[0]}") from error


def _compare(model: keras.Model, lifted: Lifted, path: Path, release: str) -> None:
    """Loads the file as DL4J would compute it, and runs it beside the model."""
    shapes = [lifted.network.input_shapes[name] for name in lifted.network.inputs]
    options = Options(input_shapes=shapes, dl4j_version=release, normalize=False)

    def reopen() -> Runner:
        with open_model(path, options) as stored:
            twin = KerasRunner(build(stored, options)[0])
        orders = lifted.input_orders, lifted.output_orders
        return TransposedRunner(signature_of(model), twin, *orders)

    # The zip is in float32 or float64, but a layer of the model may compute with fewer digits.
    dtypes = [layer.compute_dtype for layer in all_layers(model)[1:]]
    advice = "Save parts of the model to find the layer at which the two differ"
    read_back.check(model, reopen, "a DL4J zip", required=False, advice=advice, dtypes=dtypes)
