"""Notes on what a comparison does not show."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np

from dl4j_converters.errors import Advice, Remedy
from dl4j_converters.formats.dl4j.legacy.doubts import network_doubts
from dl4j_converters.formats.dl4j.legacy.embeddings import pretrained_tables
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, likeliest_release
from dl4j_converters.formats.dl4j.normalizer_choice import chosen_normalizer, normalizer_doubts
from dl4j_import.checking.given_arrays import Array
from dl4j_import.verifying.case import Case
from dl4j_import.verifying.dl4j import Recording

GIVE_REAL_INPUTS = Remedy("set", "inputs")


def about_sameness(expected: Sequence[Array]) -> Iterator[str]:
    """Random input can saturate a classifier, and then a wrong file matches too."""
    if all(
        len(y) > 1 and np.allclose(y, y[:1], rtol=0, atol=1e-6 * abs(y).max()) for y in expected
    ):
        yield Advice(
            "every example has the same output, so this shows little; give real ones with --input",
            GIVE_REAL_INPUTS,
        )


def about_recording(recording: Recording) -> Iterator[str]:
    if recording.activation_error:
        yield f"only outputs were compared; DL4J's feedForward failed: {recording.activation_error}"
    if not all(np.isfinite(output).all() for output in recording.outputs):
        yield "the expected outputs hold NaN or infinite values, which say little about agreement"


def about_reading(case: Case, release: str | None, tables: str | None) -> Iterator[str]:
    """Where the running DL4J and `convert` read the file differently."""
    checkpoint = case.dl4j
    for vertex in pretrained_tables(checkpoint.network):
        if tables != "as_restored":
            yield (
                f"vertex {vertex!r}: its pretrained table was read as trained, but DL4J, given "
                "this file, computes with it as restored, so the two differ from here on. To "
                "compare with DL4J, pass --pretrained-embeddings as_restored; to check the reading "
                "as trained, use arrays that were recorded before the model was saved"
            )
    used = checkpoint.release
    if release is None or used is None or used in checkpoint.releases:
        return
    pair = [likeliest_release(checkpoint.releases, checkpoint.written), used]
    doubts = list(network_doubts(checkpoint.network, pair))
    if normalizer := chosen_normalizer(checkpoint, case.options.normalize)[0]:
        doubts += normalizer_doubts(normalizer, pair)
    for doubt in doubts:
        yield (
            f"the file was read as {RELEASES[used]} reads it, but that release did not write it. "
            f"`convert` follows {RELEASES[pair[0]]}, which differs in {doubt}, unless it is given "
            f"--dl4j-version {RELEASES[used]}"
        )
