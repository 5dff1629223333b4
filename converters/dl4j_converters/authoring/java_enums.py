"""The constants of the Java enums that DL4J's builders take, and what each stands for.

Those of activations, pooling, modes and formats need no table: the codec reads them as they are.
"""

from __future__ import annotations

from collections.abc import Iterable

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.formats.dl4j.legacy.spellings import folded_key

# A constant's class, by the name that `node` takes.
LOSS_FUNCTION = {
    "MSE": "LossMSE",
    # A builder's meaning. In an old file, DL4J reads the same word as L2.
    "SQUARED_LOSS": "LossMSE",
    "L1": "LossL1",
    "L2": "LossL2",
    "XENT": "LossBinaryXENT",
    "MCXENT": "LossMCXENT",
    "SPARSE_MCXENT": "LossSparseMCXENT",
    "NEGATIVELOGLIKELIHOOD": "LossNegativeLogLikelihood",
    "KL_DIVERGENCE": "LossKLD",
    "RECONSTRUCTION_CROSSENTROPY": "LossKLD",
    "COSINE_PROXIMITY": "LossCosineProximity",
    "HINGE": "LossHinge",
    "SQUARED_HINGE": "LossSquaredHinge",
    "MEAN_ABSOLUTE_ERROR": "LossMAE",
    "MEAN_ABSOLUTE_PERCENTAGE_ERROR": "LossMAPE",
    "MEAN_SQUARED_LOGARITHMIC_ERROR": "LossMSLE",
    "POISSON": "LossPoisson",
    "WASSERSTEIN": "LossWasserstein",
    # Only older releases have it.
    "EXPLL": "LossPoisson",
}
# Up to 0.5.0, the weights followed the error's absolute value, and all else the error itself.
RMSE_XENT_REFUSAL = (
    "no loss trains as RMSE_XENT did: its gradient was faulty up to DL4J 0.5.0, and later releases "
    'refuse it. Give loss="L1" to score absolute errors as it did, or loss="MSE" for a usual '
    "regression"
)
UPDATER = {
    "SGD": "Sgd",
    "ADAM": "Adam",
    "ADAMAX": "AdaMax",
    "ADADELTA": "AdaDelta",
    "NESTEROVS": "Nesterovs",
    "NADAM": "Nadam",
    "ADAGRAD": "AdaGrad",
    "RMSPROP": "RmsProp",
    "NONE": "NoOp",
}
# A constant's class and that class's options. `retired_schemes` has the constants up to 0.6.0.
WEIGHT_INIT: dict[str, tuple[str, dict[str, float]]] = {
    "ZERO": ("WeightInitConstant", {"value": 0.0}),
    "ONES": ("WeightInitConstant", {"value": 1.0}),
    **{
        name: ("WeightInit" + name.title().replace("_", ""), {})
        for name in """
            DISTRIBUTION IDENTITY NORMAL UNIFORM SIGMOID_UNIFORM LECUN_UNIFORM RELU RELU_UNIFORM
            XAVIER XAVIER_UNIFORM XAVIER_LEGACY
            VAR_SCALING_NORMAL_FAN_IN VAR_SCALING_NORMAL_FAN_OUT VAR_SCALING_NORMAL_FAN_AVG
            VAR_SCALING_UNIFORM_FAN_IN VAR_SCALING_UNIFORM_FAN_OUT VAR_SCALING_UNIFORM_FAN_AVG
        """.split()  # noqa: SIM905
    },
    "LECUN_NORMAL": ("WeightInitNormal", {}),
    "XAVIER_FAN_IN": ("WeightInitNormal", {}),
}
# These two are written into the configuration, where Java reads only its own spelling.
GRADIENT_NORMALIZATION = (
    "None",
    "RenormalizeL2PerLayer",
    "RenormalizeL2PerParamType",
    "ClipElementWiseAbsoluteValue",
    "ClipL2PerLayer",
    "ClipL2PerParamType",
)
SCHEDULE_TYPE = ("ITERATION", "EPOCH")


def find_constant(name: str, constants: Iterable[str]) -> str | None:
    """The constant that `name` spells, whatever its case and underscores."""
    return next((each for each in constants if folded_key(each) == folded_key(name)), None)


def constant(name: str, constants: Iterable[str], what: str) -> str:
    if found := find_constant(name, constants):
        return found
    raise no_constant(name, constants, what)


def no_constant(name: str, constants: Iterable[str], what: str) -> UnsupportedError:
    return UnsupportedError(f"{name!r} is no {what} of DL4J; choose from {', '.join(constants)}")
