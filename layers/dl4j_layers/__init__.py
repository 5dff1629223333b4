"""The Keras layers that converted models use where no stock layer is exact.

Importing this package is all that `keras.saving.load_model` needs. Arrays are channels-last,
and a mask is an ordinary input of shape [batch, time, 1].
"""

from dl4j_layers.activations import Formula
from dl4j_layers.algebra import Constant, Expand, MatMul
from dl4j_layers.attention import Attention, LearnedQueries, RecurrentAttention
from dl4j_layers.batch import FoldTime, ReshapeBatch, SpaceToBatch, Stack, UnfoldTime, Unstack
from dl4j_layers.capsules import Capsules
from dl4j_layers.convolution import DilatedConvTranspose, LocallyConnected
from dl4j_layers.detection import YoloActivation
from dl4j_layers.indices import IndexCheck
from dl4j_layers.inference import InferenceModel
from dl4j_layers.masks import BinaryMasks
from dl4j_layers.normalization import (
    Affine,
    L2Normalize,
    LocalResponseNorm,
    ScaleShift,
    Standardize,
)
from dl4j_layers.ode.parts import BatchStandardize, ConcatZeros, DuplicateScalar, SampleGaussian
from dl4j_layers.ode.vertex import OdeVertex
from dl4j_layers.pooling import PooledUnlessSquare, Reduce, WindowPooling
from dl4j_layers.recurrent import LSTMCell, SimpleRNNCell
from dl4j_layers.reference import ReferenceKernel
from dl4j_layers.sequences import LastStep, RepeatOverTime, ReverseTime, StepMask
from dl4j_layers.shape_match import ShapeMatchVertex
from dl4j_layers.slicing import Pad, SamePad, Slice, SpaceToDepth
from dl4j_layers.training import plain_model  # noqa: F401 - saved files name its class
from dl4j_layers.training.losses import Loss
from dl4j_layers.training.model import TrainingModel
from dl4j_layers.training.updaters import Updaters

__all__ = [
    "Affine",
    "Attention",
    "BatchStandardize",
    "BinaryMasks",
    "Capsules",
    "ConcatZeros",
    "Constant",
    "DilatedConvTranspose",
    "DuplicateScalar",
    "Expand",
    "FoldTime",
    "Formula",
    "IndexCheck",
    "InferenceModel",
    "L2Normalize",
    "LSTMCell",
    "LastStep",
    "LearnedQueries",
    "LocalResponseNorm",
    "LocallyConnected",
    "Loss",
    "MatMul",
    "OdeVertex",
    "Pad",
    "PooledUnlessSquare",
    "RecurrentAttention",
    "Reduce",
    "ReferenceKernel",
    "RepeatOverTime",
    "ReshapeBatch",
    "ReverseTime",
    "SamePad",
    "SampleGaussian",
    "ScaleShift",
    "ShapeMatchVertex",
    "SimpleRNNCell",
    "Slice",
    "SpaceToBatch",
    "SpaceToDepth",
    "Stack",
    "Standardize",
    "StepMask",
    "TrainingModel",
    "UnfoldTime",
    "Unstack",
    "Updaters",
    "WindowPooling",
    "YoloActivation",
]
