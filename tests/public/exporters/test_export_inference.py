"""What an export for inference folds, drops and avoids, while the model stays as it was."""

import inspect
import warnings
from collections import Counter

import keras
import numpy as np
import onnx
import pytest
import tensorflow as tf
from keras import layers
from tensorflow.core.protobuf.saved_model_pb2 import SavedModel

import dl4j_import
from dl4j_import import ExportError
from dl4j_import.targets.tracing.inference import nodes_of
from helpers import assert_matches, random
from recorded import Recorded


def saved_nodes(path):
    (meta,) = SavedModel.FromString((path / "saved_model.pb").read_bytes()).meta_graphs
    return list(nodes_of(meta.graph_def))


def randomized(inputs, outputs):
    model = keras.Model(inputs, outputs)
    for seed, weight in enumerate(model.weights):
        values = random(*weight.shape, seed=seed)
        weight.assign(values**2 + 0.1 if "variance" in weight.name else values)
    return model


def norms_left(model, path):
    """Exports, compares with the unfolded model, and counts the batch norms that remain."""
    dl4j_import.export(model, path, check=False)
    x, served = random(3, *model.input_shape[1:]), tf.saved_model.load(path)
    assert_matches(served.serve(x), model(x))
    return sum("moving_mean" in variable.name for variable in served.variables)


def test_batch_norm_is_folded_into_each_kind_of_kernel(tmp_path):
    x = keras.Input((5, 4, 3))
    line, volume = layers.Reshape((20, 3))(x), layers.Reshape((5, 2, 2, 3))(x)
    results = [
        layers.Dense(2)(x),
        layers.Conv1D(4, 3, use_bias=False)(line),
        layers.Dropout(0.5)(layers.Conv2D(2, (3, 2), strides=2)(x)),
        layers.Conv3D(4, 2)(volume),
        layers.DepthwiseConv2D(2, depth_multiplier=2)(x),
        layers.SeparableConv2D(5, 2, depth_multiplier=2)(x),
        layers.Conv2DTranspose(2, (2, 3), strides=2)(x),
    ]
    outputs = [
        layers.BatchNormalization(epsilon=0.1, scale=i != 1, center=i != 2)(y)
        for i, y in enumerate(results)
    ]
    assert norms_left(randomized(x, outputs), tmp_path / "served") == 0
    assert "Rsqrt" not in {node.op for node in saved_nodes(tmp_path / "served")}


def test_batch_norm_stays_where_folding_would_change_a_value(tmp_path):
    x, shared = keras.Input((3, 3)), layers.Dense(3)
    read_twice, also_output = layers.Dense(3)(x), layers.Dense(3)(x)
    outputs = [
        layers.BatchNormalization()(layers.Dense(3, "relu")(x)),
        layers.BatchNormalization()(read_twice) + read_twice,
        layers.BatchNormalization()(also_output),
        also_output,
        layers.BatchNormalization()(shared(shared(x))),
        layers.BatchNormalization(axis=1)(layers.Dense(3)(x)),
    ]
    assert norms_left(randomized(x, outputs), tmp_path / "served") == 5


def test_a_folded_export_gives_what_dl4j_did_and_leaves_the_model_alone(tmp_path):
    recorded = Recorded.named("frozen_conv_batch_norm")
    model = recorded.load(compile=True)
    config, variables = model.get_config(), [v.numpy() for v in model.variables]
    attributes = [set(vars(layer)) for layer in model.layers]
    dl4j_import.export(model, tmp_path / "served")
    dl4j_import.export(model, tmp_path / "model.onnx", dtype="float32")
    served = tf.saved_model.load(tmp_path / "served")
    assert_matches(served.serve(recorded.feed()), recorded.outputs)
    assert model.get_config() == config
    assert all(map(np.array_equal, variables, model.variables))
    assert all(len(layer._inbound_nodes) == 1 for layer in model.layers)
    for layer, before in zip(model.layers, attributes, strict=True):
        assert not any(callable(vars(layer)[name]) for name in vars(layer).keys() - before)


def test_what_only_training_needs_is_dropped(tmp_path):
    x = keras.Input((5, 4, 3))
    y = layers.BatchNormalization()(layers.Conv2D(2, 2)(layers.GaussianNoise(0.3)(x)))
    model = randomized(x, layers.Dropout(0.5)(y))
    model.compile("adam", "mse")
    model.optimizer.build(model.trainable_variables)
    dl4j_import.export(model, tmp_path / "served")
    stored = tf.train.list_variables(str(tmp_path / "served" / "variables" / "variables"))
    assert sorted(shape for name, shape in stored if "VARIABLE" in name) == [[2], [2, 2, 3, 2]]
    dl4j_import.export(model, tmp_path / "model.onnx")
    kinds = Counter(node.op_type for node in onnx.load(tmp_path / "model.onnx").graph.node)
    assert kinds["Conv"] == 1
    assert kinds.keys() <= {"Conv", "Transpose", "Add"}


def test_an_export_holds_no_cudnn_where_keras_sees_a_gpu(tmp_path, monkeypatch):
    recorded = Recorded.named("bidirectional_concat_float")
    model = recorded.load()
    backend = inspect.getmodule(keras.src.backend.rnn.lstm)
    monkeypatch.setattr(backend, "_is_gpu_available", lambda: True)
    own = tf.function(model).get_concrete_function(tf.TensorSpec(model.input_shape))
    assert any(node.op.startswith("Cudnn") for node in nodes_of(own.graph.as_graph_def()))
    for name in ("served", "model.onnx", "model.tflite"):
        dl4j_import.export(model, tmp_path / name)
    nodes = saved_nodes(tmp_path / "served")
    assert not [node for node in nodes if node.op.startswith("Cudnn") or "GPU" in node.device]
    served = tf.saved_model.load(tmp_path / "served")
    assert_matches(served.serve(recorded.feed()), recorded.outputs)


def test_a_layer_that_is_pinned_to_a_gpu_is_refused(tmp_path):
    class Pinned(layers.Layer):
        def call(self, inputs):
            with tf.device("/GPU:0"):
                return inputs * 2

    x = keras.Input((3,))
    with pytest.raises(ExportError, match="tied to GPU"):
        dl4j_import.export(keras.Model(x, Pinned()(x)), tmp_path / "served")


def test_a_model_built_round_a_converted_one_exports(tmp_path):
    recorded = Recorded.named("batch_norm_float")
    inner = recorded.load()
    model = keras.Sequential([keras.Input(inner.input_shape[1:]), inner, layers.Rescaling(2)])
    for name in ("served", "model.onnx", "model.tflite", "model.keras"):
        dl4j_import.export(model, tmp_path / name)
    served = tf.saved_model.load(tmp_path / "served")
    assert_matches(served.serve(recorded.feed()), 2 * recorded.outputs[0])


@pytest.mark.parametrize("name", ["served", "model.keras"])
def test_a_model_that_is_random_on_purpose_stays_so(name, tmp_path):
    x = keras.Input((400,))
    model = keras.Model(x, layers.Dropout(0.5)(x, training=True))
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*cannot be compared.*is random")
        dl4j_import.export(model, tmp_path / name)
    loaded = (tf.saved_model.load if name == "served" else keras.saving.load_model)(tmp_path / name)
    kept = np.asarray(getattr(loaded, "serve", loaded)(np.ones((1, 400), "float32")))
    assert set(kept.ravel()) == {0, 2}


def test_a_models_own_call_is_what_is_exported(tmp_path):
    class Doubling(keras.Model):
        def call(self, inputs, training=None):
            return 2 * self.layers[-1](inputs)

    x = keras.Input((3,))
    dl4j_import.export(Doubling(x, layers.ReLU()(x)), tmp_path / "served")
    served = tf.saved_model.load(tmp_path / "served")
    assert_matches(served.serve(random(2, 3)), 2 * np.maximum(random(2, 3), 0))


def test_a_file_that_needs_the_users_own_code_is_kept(tmp_path):
    def tripled(x):
        return 3 * x

    x = keras.Input((3,))
    with pytest.warns(dl4j_import.ModelWarning, match="opens only with your own code"):
        dl4j_import.export(keras.Model(x, layers.Activation(tripled)(x)), tmp_path / "a.keras")
    loaded = keras.saving.load_model(tmp_path / "a.keras", {"tripled": tripled})
    assert_matches(loaded(random(2, 3)), 3 * random(2, 3))


def test_a_layer_that_keras_cannot_rebuild_is_told_what_it_lacks(tmp_path):
    class Holder(layers.Layer):
        def __init__(self, inner, **kwargs):
            super().__init__(**kwargs)
            self.inner = inner

        def call(self, x):
            return self.inner(x)

        def get_config(self):
            return {**super().get_config(), "inner": self.inner}

    x = keras.Input((3,))
    with pytest.warns(dl4j_import.ModelWarning, match="cannot open it again.*from_config.*Holder"):
        dl4j_import.export(keras.Model(x, Holder(layers.ReLU())(x)), tmp_path / "a.keras")


def test_a_saved_model_that_folding_would_move_is_written_unfolded(tmp_path):
    x, dense, norm = keras.Input((8,)), layers.Dense(4), layers.BatchNormalization()
    model = randomized(x, norm(dense(x)))
    dense.bias.assign(np.full(4, 1e5))
    norm.moving_mean.assign(np.full(4, 1e5))
    dl4j_import.export(model, tmp_path / "served")
    served = tf.saved_model.load(tmp_path / "served")
    assert any("moving_mean" in variable.name for variable in served.variables)
    assert_matches(served.serve(random(3, 8)), model(random(3, 8)))
