"""The classes that neuralODE4j's models hold beside their OdeVertex."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import field

from dl4j_converters.errors import ShapeError
from dl4j_converters.network.node import Hint, Parameter, Preprocessor, Vertex
from dl4j_converters.network.registry import in_package, register
from dl4j_converters.network.types import TensorType
from dl4j_converters.nodes.losses import BuiltInLoss
from dl4j_converters.nodes.recurrent import Recurrent


@in_package("util.preproc")
class ConcatZeros(Preprocessor):
    _is_replaceable = True
    _mask_fault: str | None = field(
        default="ConcatZeros takes no mask in Java either; convert the model without masks",
        repr=False,
    )
    nrof_zeros: int

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        first, *rest = inputs[0].shape
        if self.nrof_zeros < 0:
            raise ShapeError(f"cannot append {self.nrof_zeros} zeros")
        return inputs[0].with_shape([first and first + self.nrof_zeros, *rest])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        if output is None:
            return [None]
        first, *rest = output.shape
        return [output.with_shape([max((first or 0) - self.nrof_zeros, 0) or None, *rest])]


@in_package("util.preproc")
class DuplicateScalarToShape(Preprocessor):
    _is_replaceable = True
    # A leading -1 is the batch size.
    shape: tuple[int, ...] = (-1, 1)

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        if inputs[0].size != 1:
            raise ShapeError(f"takes one number, [N, 1], but is given {inputs[0]}")
        if (
            len(self.shape) < 2
            or min(self.shape[1:]) < 1
            or self.shape[0] < -1
            or not self.shape[0]
        ):
            raise ShapeError(f"cannot fill the shape {list(self.shape)}")
        return TensorType(self.shape[1:])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType((1,))]


@in_package("examples.spiral.vertex.conf")
class SampleGaussianVertex(Vertex):
    _is_replaceable = True
    seed: int = 0

    def output_type(self, inputs: Sequence[TensorType]) -> TensorType:
        (value,) = inputs
        if len(value.shape) != 1 or not value.size or value.size % 2:
            raise ShapeError(f"takes means and as many log variances, but is given {value}")
        return value.with_shape([value.size // 2])

    def input_types(self, inputs: Sequence[Hint], output: Hint) -> Sequence[Hint]:
        return [TensorType((output.size * 2 if output and output.size else None,))]

    def _cautions(self) -> Iterator[str]:
        yield "it draws random numbers at inference too, as in Java, but not the same ones"


@in_package("examples.spiral.vertex.conf")
class ConcatRnn(Recurrent):
    """A simple RNN whose W holds the input's rows, then the state's."""

    _is_replaceable = True

    def parameters(self) -> Sequence[Parameter]:
        return [self.weight("W", (self.n_in + self.n_out, self.n_out)), self.bias("b", self.n_out)]


@register(
    "examples.anode.LossHuber",
    "examples.spiral.loss.NormKLDLoss",
    "examples.spiral.loss.NormLogLikelihoodLoss",
)
class ExampleLoss(BuiltInLoss):
    _is_replaceable = True
