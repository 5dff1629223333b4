"""Steps that DL4J's own graph builder took, with what it made of them."""

import gzip
import json
import re

from dl4j_import import GraphBuilder, node
from recorded import FIXTURES

CASES = json.loads(gzip.decompress((FIXTURES / "builder.json.gz").read_bytes()))


def made(step):
    options = {
        re.sub("[A-Z]", r"_\g<0>", key).lower(): (
            made(value) if isinstance(value, dict) and "fields" in value else value
        )
        for key, value in step["fields"].items()
        if (step["class"], key) != ("Convolution3D", "cnn2dDataFormat")
    }
    return node(step["class"], **options)


def builder_of(case):
    builder = GraphBuilder(updater=case["updater"])
    for each in case["inputs"]:
        builder.add_inputs(each["name"]).set_input_type(
            each["name"], each["shape"], channels_last=each["channels_last"], flat=each["flat"]
        )
    for step in case["steps"]:
        add = builder.add_vertex if step["class"].endswith("Vertex") else builder.add_layer
        add(step["name"], made(step), *step["inputs"])
    return builder.set_outputs(*case["outputs"])
