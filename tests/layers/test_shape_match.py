import keras
import numpy as np
import pytest
import tensorflow as tf

import dl4j_import
import dl4j_layers
from helpers import assert_matches, dense, graph, layer_vertex, model_zip, random, vertex
from worked_examples import matched, merged_images, shape_match


def test_one_number_per_example():
    model, inputs, outputs = merged_images()
    assert isinstance(model.get_layer("matched"), dl4j_layers.ShapeMatchVertex)
    assert_matches(model.predict(inputs, batch_size=1, verbose=0), outputs)


@pytest.mark.parametrize("fields", [{"overrideSizeDims": {"1": 1}}, {"maskDims": [1]}])
def test_one_number_for_the_batch_with_an_open_length(fields):
    model = dl4j_import.load(
        matched(vertex("MergeVertex"), **fields), input_shapes={"x": (4, None)}
    )
    x = random(3, 4, 6)
    expected = np.concatenate([x, np.full((3, 1, 6), 0.25)], axis=1)
    assert_matches(model.predict_on_batch([x, np.float32([[0.25]])]), expected)


def test_gradient_of_the_number_is_the_sum_over_the_fill():
    configuration = matched(vertex("ElementWiseVertex", op="Product"), "xyt")
    model = dl4j_import.load(configuration, input_shapes={"x": (4,)})
    x, y, t = random(3, 4), random(3, 4, seed=1), tf.Variable([[0.7]])
    with tf.GradientTape() as tape:
        total = tf.reduce_sum(model([tf.constant(x), tf.constant(y), t + 0]))
    assert_matches(tape.gradient(total, t), (x * y).sum(keepdims=True))


def test_around_a_vertex_with_parameters():
    sizes = {"ninQueries": 3, "ninKeys": 3, "ninValues": 3, "nout": 4, "nheads": 1, "headSize": 2}
    parameters = random(3 * 6 + 8)
    source = model_zip(
        matched(vertex("AttentionVertex", projectInput=True, **sizes), "qkt"), parameters
    )
    # Every value is the same, so the attention weights drop out.
    step = 0.5 * parameters[12:18].reshape(2, 3).sum(axis=1) @ parameters[18:].reshape(2, 4)
    result = dl4j_import.load(source)(
        [random(2, 3, 5), random(2, 3, 5, seed=1), np.float32([[0.5]])]
    )
    assert_matches(result, np.broadcast_to(step[:, None], (2, 4, 5)))


def test_shapes_are_inferred_through_it_and_it_trains():
    inner = shape_match(vertex("MergeVertex"), overrideSizeDims={"1": 2})
    vertices = {"matched": (inner, "x", "t"), "out": (layer_vertex(dense(5, 1)), "matched")}
    model = dl4j_import.load(model_zip(graph("xt", vertices), random(6)))
    assert [x.shape for x in model.inputs] == [(None, 3), (None, 1)]
    x, t = random(64, 3), random(64, 1, seed=1)
    model.compile(keras.optimizers.SGD(0.1), "mse")
    history = model.fit([x, t], 3 * t, batch_size=16, epochs=20, verbose=0)
    assert history.history["loss"][-1] < 1e-3


@pytest.mark.parametrize(
    ("configuration", "shapes", "words"),
    [
        (matched(vertex("ScaleVertex", scaleFactor=2)), [(4,), (1,)], "takes 1 inputs"),
        (matched(vertex("MergeVertex"), "x"), [(4,)], "2 or more inputs"),
        (matched(vertex("MergeVertex")), [(4,), (2,)], "one number"),
        (matched(vertex("MergeVertex"), overrideSizeDims={"3": 1}), [(4,), (1,)], "axis 3"),
    ],
)
def test_refusals(configuration, shapes, words):
    with pytest.raises(dl4j_import.ShapeError, match=f"vertex 'matched'.*{words}"):
        dl4j_import.load(configuration, input_shapes=shapes)
