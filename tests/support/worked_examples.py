"""Models that no recording covers, with outputs worked out by hand."""

import numpy as np

import dl4j_import
from dl4j_import import GraphBuilder, node
from helpers import graph, random, vertex


def shape_match(inner, **fields):
    return {"@class": "ode.vertex.conf.ShapeMatchVertex", "graphVertex": inner, **fields}


def matched(inner, names="xt", **fields):
    return graph(names, {"matched": (shape_match(inner, **fields), *names)})


def merged_images():
    configuration = matched(vertex("MergeVertex"), overrideSizeDims={"1": 2})
    model = dl4j_import.load(configuration, input_shapes={"x": (3, 4, 5)})
    x, t = random(2, 3, 4, 5), np.float32([[0.5], [-2]])
    return model, [x, t], [np.concatenate([x, np.ones((2, 2, 4, 5), "f4") * t[..., None, None]], 1)]


def sampler():
    builder = GraphBuilder().add_inputs("x").set_input_type("x", [4])
    builder.append_vertex("z", node("SampleGaussianVertex", seed=-(2**62)))
    return dl4j_import.load(builder.set_outputs("z").build(), compile=False)


def without_variance():
    mean = random(3, 2)
    return sampler(), [np.hstack([mean, np.full((3, 2), -200, "float32")])], [mean]
