"""Everything between the gradient and the new weights, in DL4J's order."""

from __future__ import annotations

import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from keras import ops

from dl4j_layers._base import Tensor
from dl4j_layers.drivers import driver
from dl4j_layers.training import adjustments
from dl4j_layers.training.schedules import Setting
from dl4j_layers.training.updaters import UPDATER_NAME, Updaters

# Runs the optimizer on the gradients of these variables.
Apply = Callable[[Sequence[Tensor], Sequence[Any]], None]


class Update:
    """One step. Make it before the forward pass, which moves batch norm's statistics."""

    def __init__(
        self,
        model: Any,
        plan: Mapping[str, Any],
        value_of: Callable[[Setting], Tensor],
        batch: Tensor,
        apply: Apply,
    ) -> None:
        self._apply = apply
        self._model, self._plan, self._value_of, self._batch = model, plan, value_of, batch
        layers = {layer.name: layer for layer in model.layers}
        self._entries = [(e, layers[e["layer"]].weights[e["index"]]) for e in plan["variables"]]
        self._is_dl4j = getattr(model.optimizer, "name", None) == UPDATER_NAME
        self._statistics = {
            id(variable): _stored(entry, variable)
            for entry, variable in self._entries
            if "statistic" in entry and layers[entry["layer"]].trainable
        }

    def penalty(self, rows: Tensor) -> Tensor:
        """What the penalties add to the score; their gradient is added by `apply`."""
        total = ops.zeros((), self._batch.dtype)
        for entry, variable in self._entries:
            is_scored = variable.trainable and not entry.get("unscored")
            for term in entry.get("penalties", ()) if is_scored else ():
                w = ops.cast(variable, total.dtype)
                size = ops.sum(ops.abs(w)) if term["kind"] == "l1" else ops.sum(w * w) / 2
                total = total + self._value_of(term["coefficient"]) * size
        return ops.stop_gradient(total / rows if self._plan["score_per_example"] else total)

    def apply(
        self,
        variables: Sequence[Any],
        gradients: Sequence[Tensor],
        results: Any,
        center_pulls: Sequence[tuple[Any, Tensor]] = (),
    ) -> Any:
        """Returns the step's `results`, which are known before any variable changes."""
        backend = driver()
        by_id = dict(zip(map(id, variables), backend.summed(list(gradients)), strict=True))
        entries = [(entry, variable) for entry, variable in self._entries if id(variable) in by_id]
        order = self._plan["order"] if self._is_dl4j else "modern"
        is_summed = self._is_dl4j and (order == "legacy" or not self._plan["mini_batch"])
        for entry, variable in entries:
            if entry.get("starved"):
                by_id[id(variable)] = by_id[id(variable)] * 0.0
            elif is_summed:
                by_id[id(variable)] = by_id[id(variable)] * ops.cast(self._batch, variable.dtype)
        divisor = self._batch if self._plan["mini_batch"] else 1.0
        before, after = (1.0, divisor) if is_summed else (divisor, 1.0)
        by_id.update({id(v): pull / _as(before, v.dtype) for v, pull in center_pulls})
        moved = self._normalize(by_id)
        for centers, _ in center_pulls:
            moved.append((centers, centers.value - by_id[id(centers)] / _as(after, centers.dtype)))

        later = {}
        for entry, variable in entries:
            early, late = self._penalty_terms(entry, variable, order)
            by_id[id(variable)] = sum(early, by_id[id(variable)])
            is_divided = order == "legacy" and self._plan["mini_batch"]
            later[id(variable)] = late, backend.snapshot(variable) if is_divided else None
        shares = [by_id[id(variable)] for variable in variables]
        if (replicas := backend.replica_count()) > 1:
            # The optimizer adds the replicas' gradients up once more.
            shares = [share / replicas for share in shares]
        optimizer = self._model.optimizer
        scaled = [optimizer.scale_loss(share) for share in shares]
        values = [value for _, value in moved]
        (results, later), (scaled, values) = backend.in_order((results, later), (scaled, values))
        for (variable, _), value in zip(moved, values, strict=True):
            variable.assign(value)
        self._apply(scaled, variables)
        for entry, variable in entries:
            self._finish(entry, variable, *later[id(variable)])
        return results

    def _penalty_terms(
        self, entry: Mapping[str, Any], variable: Any, order: str
    ) -> tuple[Any, Any]:
        """What joins the gradient before the updater, and what joins the update after it."""
        early: list[Tensor] = []
        late: Any = None
        for term in entry.get("penalties", ()):
            coefficient = _as(self._value_of(term["coefficient"]), variable.dtype)
            pull = coefficient * (ops.sign(variable) if term["kind"] == "l1" else variable.value)
            if term["kind"] == "scaled_decay":
                pull = pull * self._rate(variable)
            if order == "modern" and term["kind"] in ("l1", "l2"):
                early.append(pull)
            else:
                late = pull if late is None else late + pull
        return early, late

    def _rate(self, variable: Any) -> Tensor:
        optimizer = self._model.optimizer
        if isinstance(optimizer, Updaters):
            return optimizer.rate_of(variable, variable.dtype)
        return ops.cast(optimizer.learning_rate, variable.dtype)

    def _finish(
        self, entry: Mapping[str, Any], variable: Any, late: Tensor, before: Tensor
    ) -> None:
        if late is None and before is None and not entry.get("constraints"):
            return
        w = driver().snapshot(variable) if late is None else variable.value - late
        if before is not None:
            w = before + (w - before) / ops.cast(self._batch, variable.dtype)
        for constraint in entry.get("constraints", ()):
            w = adjustments.constrained(w, constraint)
        variable.assign(w)

    def _normalize(self, by_id: dict[int, Tensor]) -> list[tuple[Any, Tensor]]:
        """Returns batch norm's new statistics, whose change counts as a gradient here."""
        moved = [(e, v) for e, v in self._entries if id(v) in self._statistics]
        by_id.update({id(v): self._statistics[id(v)] - _stored(e, v) for e, v in moved})
        for group in self._plan["normalizations"]:
            keys = [key for i in group["variables"] if (key := id(self._entries[i][1])) in by_id]
            if "centers" in group:
                keys.append(id(self._model.centers[group["centers"]]))
            if keys:
                gradients = [by_id[key] for key in keys]
                results = adjustments.normalized(gradients, group["kind"], group["threshold"])
                by_id.update(zip(keys, results, strict=True))
        statistics = []
        for entry, variable in moved:
            stored = self._statistics[id(variable)] - by_id[id(variable)]
            for constraint in entry.get("constraints", ()):
                stored = adjustments.constrained(stored, constraint)
            is_log = entry["statistic"] == "log"
            statistics.append((variable, ops.exp(stored * math.log(100)) if is_log else stored))
        return statistics


def _stored(entry: Mapping[str, Any], variable: Any) -> Tensor:
    """A statistic as DL4J holds it: as it is, or as log10 of the standard deviation."""
    value = driver().snapshot(variable)
    return ops.log(value) / math.log(100) if entry["statistic"] == "log" else value


def _as(value: Any, dtype: str) -> Any:
    return value if isinstance(value, float | int) else ops.cast(value, dtype)
