"""The arguments of `verify` as one value, once they are known to go together."""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from dl4j_converters.errors import JavaError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_converters.options import Options
from dl4j_import.checking.given_arrays import Arrays

Classpath = str | os.PathLike[str] | Sequence[str | os.PathLike[str]]


@dataclass(frozen=True)
class Request:
    """`verify` describes the fields. `options` holds the arguments that it shares with `load`."""

    source: Any
    options: Options
    inputs: Arrays | None = None
    expected: Arrays | None = None
    masks: Arrays | bool = False
    dl4j: str | None = None
    classpath: Classpath | None = None
    compare_kernels: bool = False
    tolerance: float | None = None
    seed: int = 0
    exported: str | os.PathLike[str] | None = None
    train: int = 0
    labels: Arrays | None = None
    label_masks: Arrays | None = None
    channels_first: bool = False

    def __post_init__(self) -> None:
        is_fast, is_recorded = self.options.kernels == "fast", self.expected is not None
        if [is_recorded, self.runs_dl4j, bool(self.compare_kernels)].count(True) != 1:
            raise ValueError(
                "give either --input and --expected (inputs=, expected=), or --dl4j or --classpath "
                "(dl4j=, classpath=), or --compare-kernels (compare_kernels=)"
            )
        if self.compare_kernels and not is_fast:
            raise ValueError("--compare-kernels runs both kinds; leave --kernels (kernels=) out")
        if is_recorded and (self.inputs is None or self.masks is True):
            raise ValueError(
                "--expected needs the --input (inputs=), and any --mask (masks=), that gave it"
            )
        if self.exported is not None and (self.compare_kernels or self.train or not is_fast):
            raise ValueError(
                "--exported runs the file as it is; leave --train and the kernel flags out "
                "(train=, kernels=, compare_kernels=)"
            )
        if self.train < 0 or (self.train and not self.runs_dl4j):
            raise ValueError(
                "--train (train=) is a number of steps, 0 or more, and needs --dl4j or --classpath "
                "(dl4j=, classpath=)"
            )
        has_labels = self.labels is not None or self.label_masks is not None
        if has_labels and not (self.train and self.inputs is not None):
            raise ValueError(
                "--label and --label-mask (labels=, label_masks=) need --train, and the --input "
                "that they belong to"
            )

    @property
    def runs_dl4j(self) -> bool:
        return self.dl4j is not None or self.classpath is not None

    @cached_property
    def release(self) -> str | None:
        """The release that was named, or else the one that a jar's name gives."""
        if self.dl4j is not None:
            return RELEASES[release_index(self.dl4j)]
        matches = (re.fullmatch(r"deeplearning4j-nn-(.+)\.jar", jar.name) for jar in self.jars)
        return next((match[1] for match in matches if match and match[1] in RELEASES), None)

    @cached_property
    def jars(self) -> list[Path]:
        """The class path as Java reads it; besides, a folder stands for the jars in it too."""
        given, jars = self.classpath or (), []
        parts = [given] if isinstance(given, str | os.PathLike) else given
        for entry in filter(None, os.pathsep.join(os.fspath(x) for x in parts).split(os.pathsep)):
            place = Path(entry).parent if Path(entry).name == "*" else Path(entry)
            if not place.exists():
                raise JavaError(f"the class path names {entry}, which does not exist")
            jars += [place, *sorted(place.glob("*.jar"))] if place.is_dir() else [place]
        return jars
