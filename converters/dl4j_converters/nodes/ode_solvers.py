"""How neuralODE4j solves an OdeVertex: its solvers, and its forward and backward settings."""

from __future__ import annotations

import base64
import io
import math
from collections.abc import Mapping
from typing import Any

from dl4j_converters.containers.stream import DataStream
from dl4j_converters.errors import FileFormatError, located
from dl4j_converters.nd4j_arrays import read_array
from dl4j_converters.network.node import Node
from dl4j_converters.network.registry import in_package, simple_name

HELPERS = "ode.vertex.conf.helper"
solver = in_package("ode.solve.conf")
# Those of Commons Math that approach the true solution as closely as ours does.
_REPLACEABLE = """
    AdamsBashforth AdamsMoulton DormandPrince54 DormandPrince853 GraggBulirschStoer HighamHall54
"""
# Up to this tolerance, two such solvers agree as closely as float32 networks are compared.
_LOOSEST_REPLACEABLE = 1e-6


class Setting(Node):
    """A part of an OdeVertex that its result depends on."""

    _changes_output = True


class SolverConfig(Node):
    abs_tol: float | None = None
    rel_tol: float | None = None
    min_step: float = 1e-10
    max_step: float = 100.0
    # The constructor's names, which Java reads but does not write.
    absolute_tolerance: float | None = None
    relative_tolerance: float | None = None

    def limits(self) -> dict[str, float]:
        if self._extra:
            raise FileFormatError(f"a solver has no setting {self._spellings[min(self._extra)]}")
        absolute, relative = (
            next(value for value in (*given, 1e-3) if value is not None)
            for given in (
                (self.abs_tol, self.absolute_tolerance),
                (self.rel_tol, self.relative_tolerance),
            )
        )
        if min(absolute, relative) < 0 or not 0 < absolute + relative < math.inf:
            raise FileFormatError(f"the tolerances must be positive, not {absolute} and {relative}")
        if not 0 <= self.min_step < self.max_step:
            raise FileFormatError(
                f"minStep must lie between 0 and maxStep, {self.max_step}, not at {self.min_step}"
            )
        steps = {"min_step": self.min_step, "max_step": self.max_step}
        return {"abs_tol": absolute, "rel_tol": relative, **steps}


class Solver(Setting):
    _kind = "ODE solver"

    @property
    def unwrapped(self) -> Solver:
        return self

    def limits(self) -> dict[str, float]:
        """The tolerances and step sizes, as `dl4j_layers.OdeVertex` names them."""
        return {}

    def mismatch(self) -> str | None:
        """Why the solver that runs here would give other results than this one, if it would."""
        return None


@solver
class DormandPrince54Solver(Solver):
    config: SolverConfig = SolverConfig()

    def limits(self) -> dict[str, float]:
        return self.config.limits()


@solver
class NanWatchSolver(Solver):
    """Every solve of ours fails on NaN, so this adds nothing."""

    conf_to_watch: Solver

    @property
    def unwrapped(self) -> Solver:
        return self.conf_to_watch.unwrapped


@solver
class DummyIteration(Solver):
    nrof_iterations: int

    def limits(self) -> dict[str, float]:
        if not 0 < self.nrof_iterations < 2**31:
            raise FileFormatError(f"nrofIterations must be positive, not {self.nrof_iterations}")
        return {}


@solver
class FirstOrderIntegratorConf(Solver):
    integrator_name: str = "org.apache.commons.math3.ode.nonstiff.DormandPrince54Integrator"
    config: SolverConfig = SolverConfig(max_step=10.0)

    def limits(self) -> dict[str, float]:
        return self.config.limits()

    def mismatch(self) -> str | None:
        name = simple_name(self.integrator_name).removesuffix("Integrator")
        is_commons = self.integrator_name.startswith("org.apache.commons.math")
        if not is_commons or name not in _REPLACEABLE.split():
            return (
                f"the solver {self.integrator_name} is not built, and another would give other "
                "results. To accept that, put a DormandPrince54Solver in the configuration"
            )
        limits = self.limits()
        if (tolerance := max(limits["abs_tol"], limits["rel_tol"])) > _LOOSEST_REPLACEABLE:
            return (
                f"Commons Math's {name} is not built, and at the tolerance {tolerance:g} another "
                "solver would give other results. To accept that, set absTol and relTol to "
                f"{_LOOSEST_REPLACEABLE:g} or less in the configuration"
            )
        return None


class Pass(Setting):
    solver_conf: Solver = DormandPrince54Solver()


class FixedTimes(Node):
    # An ND4J array in base64, or a list.
    time: Any = (0.0, 1.0)

    @property
    def times(self) -> tuple[float, ...]:
        with located("time"):
            values = _array(self.time) if isinstance(self.time, Mapping) else self.time
            try:
                times = tuple(map(float, values if isinstance(values, list | tuple) else [values]))
            except (TypeError, ValueError, OverflowError):
                raise FileFormatError(f"must be numbers, not {repr(values)[:60]}") from None
            if len(times) < 2 or not all(map(math.isfinite, times)):
                raise FileFormatError(f"must be two or more finite numbers, not {list(times[:9])}")
        return times


def _array(tree: Mapping[str, Any]) -> Any:
    try:
        data = base64.b64decode(tree["array"])
    except (LookupError, TypeError, ValueError):
        raise FileFormatError("must hold an array in base64, under the key 'array'") from None
    return read_array(DataStream(io.BytesIO(data), len(data))).values.ravel().tolist()


class Forward(Pass):
    _kind = "ODE forward pass"
    interpolate_if_multi_step: bool = False


@in_package(f"{HELPERS}.forward")
class FixedStep(Forward, FixedTimes):
    pass


@in_package(f"{HELPERS}.forward")
class InputStep(Forward):
    time_input_index: int = 1


class Backward(Pass):
    _kind = "ODE backward pass"


@in_package(f"{HELPERS}.backward")
class FixedStepAdjoint(Backward, FixedTimes):
    pass


@in_package(f"{HELPERS}.backward")
class InputStepAdjoint(Backward):
    time_input_index: int = 1
    need_time_gradient: bool = False


class InputFactory(Setting):
    _kind = "ODE input"


@in_package(HELPERS)
class TimeInputFactory(InputFactory):
    pass


@in_package(HELPERS)
class NoTimeInputFactory(InputFactory):
    pass
