"""What `migrate` returns, and keeps in manifest.json for people, programs and its next run."""

from __future__ import annotations

import json
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Literal, get_args

Status = Literal["converted", "untrained", "refused", "mismatch"]
STATUSES: tuple[Status, ...] = get_args(Status)
GENERATOR = "dl4j-import migrate"
Row = Mapping[str, Any]


@dataclass(frozen=True, kw_only=True)
class MigratedModel:
    """One model of a `Migration`. Paths start at the migrated folder, or at the output folder."""

    source: str
    source_format: str = ""
    status: Status
    outputs: Sequence[str] = ()
    output_hashes: Mapping[str, str] = field(default_factory=dict)
    next_step: str = ""
    errors: Sequence[str] = ()
    warnings: Sequence[str] = ()
    files: Sequence[Row] = ()
    copies: Sequence[str] = ()
    nearby: Sequence[Row] = ()
    corrections: Row = field(default_factory=dict)
    release: str | None = None
    release_found: str | None = None
    kind: str | None = None
    dtype: str | None = None
    parameter_count: int | None = None
    model_inputs: Sequence[Row] = ()
    model_outputs: Sequence[Row] = ()
    comparisons: Sequence[Row] = ()
    not_compared: str | None = None
    graph: Sequence[Row] = field(default=(), repr=False)
    # Of all that the result depends on.
    fingerprint: str = ""
    reused: bool = False

    @property
    def largest_error(self) -> float | None:
        """Against DL4J; None if nothing was compared, and infinite where a shape differs."""
        errors = [row["largest_error"] for row in self.comparisons]
        return max((float("inf") if each is None else each for each in errors), default=None)


@dataclass(frozen=True, kw_only=True)
class Migration:
    """The result of `migrate`; true unless a model was refused or differs from DL4J."""

    folder: str
    formats: Sequence[str]
    version: str
    written: str
    complete: bool
    # Whether a comparison with DL4J was asked for.
    dl4j: bool = False
    models: Sequence[MigratedModel]
    notes: Sequence[str] = ()
    # By path, the hash of each earlier output that no model has now.
    leftovers: Mapping[str, str] = field(default_factory=dict)

    @property
    def ok(self) -> bool:
        return all(model.status in ("converted", "untrained") for model in self.models)

    def __bool__(self) -> bool:
        return self.ok

    @property
    def summary(self) -> str:
        if not (total := len(self.models)):
            return "No models were found."
        counts = Counter(model.status for model in self.models)
        parts = ", ".join(f"{counts[status]} {status}" for status in STATUSES if counts[status])
        compared = sum(bool(each.comparisons) and not each.not_compared for each in self.models)
        missed = len(unproved(self))
        return (
            f"Of {total} model{'s' * (total != 1)}: {parts}. {compared or 'None'} "
            f"{'were' if compared > 1 else 'was'} compared with the real DL4J."
        ) + f" {missed} could NOT be compared, although that was asked for." * bool(missed)

    def to_dict(self) -> dict[str, Any]:
        """As manifest.json holds it."""
        return {"generator": GENERATOR, "ok": self.ok, **asdict(self)}


def unproved(migration: Migration) -> list[MigratedModel]:
    """The models with a trained output that lacks the comparison that was asked for."""
    written = (each for each in migration.models if each.outputs and each.status != "untrained")
    return [each for each in written if migration.dl4j and each.not_compared]


def parse_manifest(data: bytes) -> Migration | None:
    """None for a file that `migrate` did not write. Keys of later releases are passed over."""

    def known(cls: type, tree: Any) -> dict[str, Any]:
        return {each.name: tree[each.name] for each in fields(cls) if each.name in tree}

    try:
        tree = json.loads(data)
        models = [MigratedModel(**known(MigratedModel, row)) for row in tree["models"]]
        migration = Migration(**known(Migration, {**tree, "models": models}))
        return migration if tree["generator"] == GENERATOR else None
    except (ValueError, TypeError, KeyError):
        return None
