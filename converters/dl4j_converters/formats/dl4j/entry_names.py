"""The files that ModelSerializer puts in a zip."""

from __future__ import annotations

import re

from dl4j_converters.containers.search import Files, Layout
from dl4j_converters.formats.dl4j.other_kinds import archive_kind

CONFIGURATION = "configuration.json"
PARAMETERS = "coefficients.bin"
UPDATER_STATE = "updaterState.bin"
# Marks a zip of ours whose parameters were drawn. DL4J drops it when it saves the model again.
UNTRAINED = "untrained.txt"


def _why_not(files: Files) -> str:
    kind = archive_kind({path.name for path in files})
    listed = ", ".join(str(path) for path in list(files)[:8]) or "nothing"
    return (
        f"it has no {CONFIGURATION}, so it is not a model that DL4J's ModelSerializer wrote; "
        + (f"it looks like {kind}" if kind else f"it holds {listed}")
    )


LAYOUT = Layout(
    main=CONFIGURATION,
    parameters=PARAMETERS,
    optional=(UPDATER_STATE, "normalizer.bin"),
    subfolder="objects",
    # As KNIME's first port objects name them.
    aliases={"mln_config": CONFIGURATION, "mln_params": PARAMETERS, "mln_updater": "updater.bin"},
    main_words=re.compile(rb"confs|vertices|vertexinputs|networkinputs", re.IGNORECASE),
    java_package=b"org.deeplearning4j.nn.",
    why_not=_why_not,
    why_not_java=(
        "it is a Java-serialized object, which is never opened because that can run code; load it "
        "in the DL4J that wrote it and save it with ModelSerializer.writeModel"
    ),
)
# The key of a written configuration that says why it has no training settings. DL4J ignores it.
LEFT_OUT_KEY = "trainingLeftOut"
