"""Holds a loader to a model's number of features, where its settings tell that without a file."""

from __future__ import annotations

from typing import Any

from dl4j_converters.errors import ShapeError
from dl4j_converters.loaders.sequences import Sequences
from dl4j_converters.loaders.table import Table


def require_stated_width(loader: Any) -> None:
    """`loader` is one that was sized for the model."""
    table = loader._table if isinstance(loader, Sequences) else loader
    if not isinstance(table, Table) or table._features is None:
        return
    if table.columns is not None:
        count, giver = len(table.columns), "`columns` names"
    elif table._plan and not isinstance(table.label, tuple):
        count = len(table._plan.columns) - (table.label is not None)
        giver = "besides any `label_column`, the process gives"
    else:
        return
    if count != table._features:
        raise ShapeError(f"{giver} {count} columns, but the model takes {table._features} features")
