"""Analytics Zoo's layers and autograd. test_bigdl_recordings.py compares each case's outputs."""

import re

import keras
import numpy as np
import pytest

import dl4j_import
from bigdl_recorded import NEWEST, ZOO, case, cases

# The classes of Zoo 0.11's `keras.layers`, but for the sparse ones, and of `keras2.layers`.
LAYERS = """
    Activation AddConstant AtrousConvolution1D AtrousConvolution2D AveragePooling1D
    AveragePooling2D AveragePooling3D BERT BatchNormalization Bidirectional BinaryThreshold CAdd
    CMul ConvLSTM2D ConvLSTM3D Convolution1D Convolution2D Convolution3D Cropping1D Cropping2D
    Cropping3D Deconvolution2D Dense Dropout ELU Embedding Exp Expand ExpandDim Flatten GRU
    GaussianDropout GaussianNoise GaussianSampler GetShape GlobalAveragePooling1D
    GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D GlobalMaxPooling2D
    GlobalMaxPooling3D HardShrink HardTanh Highway Identity Input KerasLayerWrapper LRN2D LSTM
    LayerNorm LeakyReLU LocallyConnected1D LocallyConnected2D Log Masking Max MaxPooling1D
    MaxPooling2D MaxPooling3D MaxoutDense Merge Mul MulConstant Narrow Negative PReLU Permute
    Power RReLU RepeatVector Reshape ResizeBilinear SReLU Scale Select SelectTable
    SeparableConvolution2D ShareConvolution2D SimpleRNN SoftMax SoftShrink SpatialDropout1D
    SpatialDropout2D SpatialDropout3D SplitTensor Sqrt Square Squeeze Threshold ThresholdedReLU
    TimeDistributed TransformerLayer UpSampling1D UpSampling2D UpSampling3D WithinChannelLRN2D
    WordEmbedding ZeroPadding1D ZeroPadding2D ZeroPadding3D
"""
SECOND_STYLE = """
    Activation Average AveragePooling1D Conv1D Conv2D Cropping1D Dense Dropout Flatten
    GlobalAveragePooling1D GlobalAveragePooling2D GlobalAveragePooling3D GlobalMaxPooling1D
    GlobalMaxPooling2D GlobalMaxPooling3D LocallyConnected1D MaxPooling1D Maximum Minimum
    SoftMax
"""
OWN_MODULES = """
    InternalCAddTable InternalCMulTable InternalConvLSTM2D InternalConvLSTM3D InternalERF
    InternalExpand InternalLayerNorm InternalMM InternalMax InternalRecurrent InternalSoftMax
    InternalSplitTensor InternalTimeDistributed InternalParameter InternalConstant LambdaTorch
    GraphNet
"""
COMPUTED = [name for name, each in cases(ZOO).items() if each.outputs]


def classes_in(release, package, computed=True):
    files = b"".join(
        each.file for each in cases(release).values() if bool(each.outputs) == computed
    )
    return {name.decode() for name in re.findall(rb"%b\.(\w+)B" % package, files)}


def test_every_class_is_recorded_or_refused():
    layers = rb"api\.keras\.layers"
    missing = set(LAYERS.split()) - classes_in(ZOO, layers)
    assert missing == {"GaussianSampler", "GetShape", "SReLU"}
    assert missing <= classes_in(ZOO, layers, computed=False)
    assert set(SECOND_STYLE.split()) <= classes_in(ZOO, rb"api\.keras2\.layers")
    assert set(OWN_MODULES.split()) <= classes_in(ZOO, rb"zoo[.\w]*")
    assert set(OWN_MODULES.split()) - classes_in(NEWEST, rb"dllib[.\w]*") == {"InternalSoftMax"}


@pytest.mark.parametrize("release", [ZOO, NEWEST])
def test_the_file_gives_the_input_shapes(release):
    for name in ("zoo_words", "zoo_parameters", "zoo_lambda_sequential", "zoo_bert_scala"):
        recorded = case(name, release)
        report = recorded.describe(input_shapes=None)
        assert not report.problems
        assert report.modules[0].output_shapes == tuple(y.shape[1:] for y in recorded.outputs)


@pytest.mark.parametrize("release", ["0.13.0", ZOO, NEWEST])
def test_merged_models_give_their_own_input_shapes(release):
    report = case("keras_merged", release).describe(input_shapes=None)
    assert not report.problems
    assert report.modules[0].output_shapes == ((3,),)


def test_merged_input_layers_give_their_shapes():
    report = case("zoo_merged_inputs", ZOO).describe(input_shapes=None)
    assert not report.problems
    assert report.modules[0].output_shapes == ((3,),)


def count(variables):
    return sum(np.prod(variable.shape) for variable in variables)


@pytest.mark.long
@pytest.mark.parametrize(
    ("name", "trained", "frozen"),
    [
        ("zoo_words", 2 * 50 * 2 + 2, 6 * 50),
        ("zoo_frozen_embedding", 3 * 2 + 2, 7 * 3),
        ("zoo_parameters", 4 + 20 + 4 + 12 + 16, 8 + 4 + 5),
        # Each of four gates has a kernel for the input, one for the state, and a bias.
        ("zoo_convolutional_lstm_3d", 4 * (2 * 3 * 8 + 3 * 3 * 8 + 3), 0),
    ],
)
def test_what_is_trained_in_a_keras_file(name, trained, frozen, tmp_path):
    recorded = case(name, ZOO)
    recorded.load().save(tmp_path / "model.keras")
    model = keras.saving.load_model(tmp_path / "model.keras")
    recorded.check(model)
    assert (count(model.trainable_weights), count(model.non_trainable_weights)) == (trained, frozen)
    before = [variable.numpy() for variable in model.trainable_weights]
    model.compile("sgd", "mse")
    targets = [y + 1 for y in recorded.outputs]
    model.train_on_batch(*(each if each[1:] else each[0] for each in (recorded.inputs, targets)))
    for old, new in zip(before, model.trainable_weights, strict=True):
        assert (old != new.numpy()).any(), new.path


@pytest.mark.long
@pytest.mark.parametrize("name", COMPUTED)
def test_saved_model(name, tmp_path):
    import tensorflow as tf

    recorded = case(name, ZOO)
    model = recorded.load(**{} if name == "zoo_pooled_frames" else {"input_shapes": None})
    dl4j_import.export(model, tmp_path / "served", check=False)
    served = tf.saved_model.load(str(tmp_path / "served"))
    inputs = [x.astype(model.compute_dtype) for x in recorded.inputs]
    recorded.compare(keras.tree.flatten(served.serve(inputs if inputs[1:] else inputs[0])))
