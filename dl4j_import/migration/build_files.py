"""Learns the DL4J release from the build file that is nearest to a model."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from dl4j_converters.errors import ModelError
from dl4j_converters.formats.dl4j.legacy.releases import RELEASES, release_index
from dl4j_import.migration import build_scripts, poms
from dl4j_import.migration.build_tree import BuildTree, Dependency
from dl4j_import.migration.found import FoundModel

_READERS = (
    poms.dependencies,
    build_scripts.gradle,
    build_scripts.sbt,
    build_scripts.leiningen,
)
# The first of these that a build names decides: the others' versions may lag, or be its own.
_ARTIFACTS = (r"deeplearning4j-(core|nn)", r"deeplearning4j-.*|dl4j-spark.*", r"nd4j-.*")


@dataclass(frozen=True)
class Stated:
    """What builds say: a release, or else why they settle nothing."""

    file: str
    release: str | None = None
    doubt: str | None = None

    def applied(self, model: FoundModel, possible: Sequence[str], latest: str) -> FoundModel:
        if self.release in possible[possible.index(latest) + 1 :]:
            # Most often, the project was upgraded after the model had been trained.
            warning = (
                f"{self.file} names DL4J {self.release}, but the model's zip is dated before that "
                "release came out, so the build is not followed"
            )
            return replace(model, warnings=(*model.warnings, warning))
        if self.release in possible:
            return replace(model, release=self.release, build_file=self.file)
        if self.release is None and len(possible) == 1:
            return model
        span = possible[0] if len(possible) == 1 else f"{possible[0]} to {possible[-1]}"
        cause = self.doubt or (
            f"{self.file} names DL4J {self.release}, but the model's file was written by {span}"
        )
        return replace(model, warnings=(*model.warnings, f"{cause}, so the build is not followed"))


class BuildFiles:
    def __init__(self, root: Path) -> None:
        self._tree = BuildTree(root)
        self._in_folder = cache(self._read)

    def stated(self, copies: Iterable[str]) -> Stated | None:
        """For one model, which lies at each of these paths below the root."""
        nearest = [each for each in map(self._nearest, copies) if each]
        named = {each.release: each for each in reversed(nearest) if each.release}
        if len(named) > 1:
            both = " and ".join(f"{named[r].file} names {r}" for r in sorted(named))
            return Stated(nearest[0].file, doubt=f"its copies lie in different builds: {both}")
        return next(iter([*named.values(), *nearest]), None)

    def _nearest(self, path: str) -> Stated | None:
        folders = self._tree.upwards((self._tree.root / path).parent)
        return next(filter(None, map(self._in_folder, folders)), None)

    def _read(self, folder: Path) -> Stated | None:
        found: list[Dependency] = []
        for reader in _READERS:
            try:
                found += _deciding(list(reader(self._tree, folder)))
            except ModelError as error:
                return Stated("", doubt=str(error))
        if not found:
            return None
        # A version that cannot be worked out counts only where no other is given.
        found = [each for each in found if "$" not in each.version] or found
        file = self._tree.name(found[0].file)
        # Spark's artifacts have versions such as 0.9.1_spark_2.
        versions = {re.sub(r"_spark_\d$", "", each.version): each.file for each in found}
        if len(versions) > 1:
            both = " and ".join(f"{v} in {self._tree.name(versions[v])}" for v in sorted(versions))
            return Stated(file, doubt=f"the build names several DL4J releases: {both}")
        [version] = versions
        try:
            return Stated(file, RELEASES[release_index(version)])
        except ModelError:
            return Stated(file, doubt=f"{file} names DL4J {version!r}, which is no known release")


def _deciding(dependencies: list[Dependency]) -> list[Dependency]:
    groups = ([d for d in dependencies if re.fullmatch(each, d.artifact)] for each in _ARTIFACTS)
    return next(filter(None, groups), [])
