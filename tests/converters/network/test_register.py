import runpy

import keras
import numpy as np
import pytest

import dl4j_import
from dl4j_import import Memory, ModelWarning, Parameter, TensorType, register
from helpers import (
    ROOT,
    activation,
    assert_matches,
    chain,
    dense,
    graph,
    layer,
    layer_vertex,
    model_zip,
    random,
)

NEW_NAME = "org.deeplearning4j.regressiontest.customlayer100a.CustomLayer"


@register("com.acme.WeightedSum")
class WeightedSum(dl4j_import.Vertex):
    min_inputs = 2
    max_inputs = 3
    terms: int

    def parameters(self):
        return [Parameter("w", (self.terms,))]

    def memory(self, inputs):
        return Memory(fixed=1, per_example=self.terms * inputs[0].size)

    def keras_layer(self, context):
        inputs = [keras.Input(each.shape) for each in context.inputs]
        return keras.Model(
            inputs, keras.layers.Dense(1, use_bias=False)(keras.ops.stack(inputs, -1))[..., 0]
        )


@register("com.acme.SwapAxes")
class SwapAxes(dl4j_import.Preprocessor):
    def output_type(self, inputs):
        return TensorType(inputs[0].shape[::-1])

    def keras_layer(self, context):
        return keras.layers.Permute((2, 1))


@register("com.acme.Scaled")
class Scaled(dl4j_import.Activation):
    scale_factor: float = 1.0

    def keras_layer(self, context):
        return keras.layers.Rescaling(self.scale_factor)


@register("com.acme.KnownLoss")
class KnownLoss(dl4j_import.Loss):
    pass


def weighted(names, terms):
    return graph(names, {"sum": ({"@class": "com.acme.WeightedSum", "terms": terms}, *names)})


@pytest.mark.parametrize("legacy", [False, True])
def test_the_sample_layer_under_both_names(legacy, tmp_path):
    runpy.run_path(str(ROOT / "samples" / "custom_layer.py"))
    first, second = (
        ({"TanH": {}}, {"ReLU": {}}) if legacy else (activation("TanH"), activation("ReLU"))
    )
    fields = {"nin": 3, "nout": 5, "activationFn": first, "secondActivationFunction": second}
    custom = {"CustomLayer": fields} if legacy else {"@class": NEW_NAME, **fields}
    parameters, x = random(20).astype(float), random(4, 3).astype(float)
    sums = x @ parameters[:15].reshape((3, 5), order="F") + parameters[15:]
    dl4j_import.export(dl4j_import.load(model_zip(chain(custom), parameters)), tmp_path / "m.keras")
    result = keras.saving.load_model(tmp_path / "m.keras")(x)
    assert_matches(result, np.hstack([np.tanh(sums[:, :2]), np.maximum(sums[:, 2:], 0)]))


def test_a_vertex_with_parameters_and_memory():
    source, shapes = model_zip(weighted("ab", 2), np.float32([2, -3])), [(3, 4), (3, 4)]
    a, b = random(2, 3, 4), random(2, 3, 4, seed=1)
    assert_matches(dl4j_import.load(source, input_shapes=shapes)([a, b]), 2 * a - 3 * b)
    assert dl4j_import.describe(source, input_shapes=shapes).layers[0].scratch_memory == Memory(
        1, 24
    )


@pytest.mark.parametrize(
    ("names", "terms", "words"), [("abcd", 4, "takes 2 to 3 inputs"), ("ab", 3, "must agree")]
)
def test_a_vertex_that_does_not_fit(names, terms, words):
    source = model_zip(weighted(names, terms), random(terms))
    with pytest.raises(dl4j_import.ModelError, match=f"vertex 'sum'.*{words}"):
        dl4j_import.load(source, input_shapes=[(3,)] * len(names))


def test_a_class_that_forgot_max_inputs_is_told_so():
    @register("com.acme.Pair")
    class Pair(dl4j_import.Vertex):
        min_inputs = 2

        def keras_layer(self, context):
            return keras.layers.Add()

    configuration = graph("ab", {"sum": ({"@class": "com.acme.Pair"}, "a", "b")})
    with pytest.raises(dl4j_import.ModelError, match="min_inputs = 2 but max_inputs = 1; set both"):
        dl4j_import.load(configuration, input_shapes=[(3,), (3,)])


def test_a_preprocessor_and_an_activation():
    scaled = layer("ActivationLayer", activationFn={"@class": "com.acme.Scaled", "scaleFactor": 3})
    configuration = chain(scaled, preprocessors={"0": {"@class": "com.acme.SwapAxes"}})
    x = random(2, 3, 4)
    assert_matches(
        dl4j_import.load(configuration, input_shapes=(3, 4))(x), 3 * x.transpose(0, 2, 1)
    )


def test_an_unknown_loss_costs_only_a_warning():
    def source(name):
        return model_zip(
            chain(layer("OutputLayer", nin=2, nout=1, lossFn={"@class": name})),
            np.float32([1, 2, 3]),
        )

    assert dl4j_import.describe(source("com.acme.KnownLoss")).warnings == ()
    with pytest.warns(ModelWarning, match=r"loss com\.acme\.Other"):
        assert_matches(
            dl4j_import.load(source("com.acme.Other"))(np.float32([[1, 10]])), np.float32([[24]])
        )


def test_all_unknown_classes_are_listed_in_one_error():
    names = [
        "com.acme.DenseLayer",
        "com.acme.Foo$1",
        "org.deeplearning4j.nn.modelimport.keras.layers.TFOpLayer",
    ]
    vertices = {f"v{i}": (layer_vertex({"@class": name}), "x") for i, name in enumerate(names)}
    vertices["v3"] = (layer_vertex(dense(2, 2, activationFn={"@class": "com.acme.Act"})), "x")
    vertices["v4"] = (layer_vertex({"nin": 2, "nout": 2}), "x")
    with pytest.raises(dl4j_import.UnsupportedError) as caught:
        dl4j_import.load(graph("x", vertices))
    listed = [f"vertex 'v{i}': layer {name}" for i, name in enumerate(names)]
    listed += [
        "vertex 'v3': activation com.acme.Act",
        "vertex 'v4': layer (an object with no @class)",
    ]
    assert all(line in str(caught.value) for line in [*listed, "dl4j_import.register"])
    assert list(dl4j_import.describe(graph("x", vertices)).unsupported) == listed


def test_a_name_is_registered_once():
    with pytest.raises(ValueError, match="already registered"):

        @register("org.deeplearning4j.nn.conf.layers.DenseLayer")
        class DenseLayer(dl4j_import.Layer):
            pass


@register("com.acme.UnitRows")
class UnitRows(dl4j_import.Activation):
    def keras_layer(self, context):
        return keras.layers.UnitNormalization(axis=1)


def test_an_activation_gets_rows_from_a_layer_that_runs_per_step():
    per_step = layer("RnnLossLayer", activationFn={"@class": "com.acme.UnitRows"})
    x = random(2, 3, 5)
    result = dl4j_import.load(chain(per_step), input_shapes=(3, None))(x)
    assert_matches(result, x / np.linalg.norm(x, axis=1, keepdims=True))
