"""Notes on what a comparison does not show."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from dl4j_converters.files.checkpoint import Checkpoint
from dl4j_converters.files.legacy.arithmetic import open_differences
from dl4j_converters.files.legacy.embeddings import pretrained_tables
from dl4j_converters.files.legacy.releases import RELEASES, likeliest_release
from dl4j_import.verify.dl4j import Recording


def about_recording(recording: Recording) -> Iterator[str]:
    if recording.activation_error:
        yield f"only outputs were compared; DL4J's feedForward failed: {recording.activation_error}"
    if not all(np.isfinite(output).all() for output in recording.outputs):
        yield "the expected outputs hold NaN or infinite values, which say little about agreement"


def about_reading(checkpoint: Checkpoint, release: str | None, tables: str | None) -> Iterator[str]:
    """Where the running DL4J and `convert` read the file differently."""
    for vertex in pretrained_tables(checkpoint.network):
        if tables != "as_restored":
            yield (
                f"vertex {vertex!r}: its pretrained table was read as trained, but DL4J, given "
                "this file, computes with it as restored, so the two differ from here on. To "
                "compare with DL4J, pass --pretrained-embeddings as_restored; to check the reading "
                "as trained, use arrays that were recorded before the model was saved"
            )
        else:
            yield (
                f"vertex {vertex!r}: its pretrained table was read as DL4J restores it. `convert` "
                "does so only if it is given --pretrained-embeddings as_restored too"
            )
    if release is None or checkpoint._release is None:
        return
    usual, used = likeliest_release(checkpoint._releases, checkpoint._written), checkpoint._release
    for difference, vertex in open_differences(checkpoint.network, [usual, used]):
        yield (
            f"vertex {vertex!r}: the file was read as {RELEASES[used]} reads it. `convert` reads "
            f"it as {RELEASES[usual]}, which differs in {difference.subject}, unless it is given "
            f"--dl4j-version {RELEASES[used]}"
        )
