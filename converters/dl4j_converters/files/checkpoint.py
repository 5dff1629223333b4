"""Reads a whole saved model: its network, parameters and normalizer."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import date
from typing import Any

import numpy as np
from numpy.typing import NDArray

from dl4j_converters.authoring.checks import Switches, find_problems, lesser_problems
from dl4j_converters.errors import FileFormatError, ModelError, UnsupportedError, located
from dl4j_converters.files import text
from dl4j_converters.files.arrays import StoredArray, read_array
from dl4j_converters.files.configuration import decode_network
from dl4j_converters.files.containers import (
    CONFIGURATION,
    Container,
    Entry,
    FileSource,
    loose_file,
    open_container,
    source_name,
)
from dl4j_converters.files.legacy.arithmetic import as_release, doubt, open_differences
from dl4j_converters.files.legacy.releases import possible_releases, release_index
from dl4j_converters.files.legacy.rewiring import rewired
from dl4j_converters.files.normalizers import Normalizer, read_normalizer
from dl4j_converters.network.graph import Network
from dl4j_converters.network.parameters import layout, parameter_count
from dl4j_converters.network.structure import link_faults, listed
from dl4j_converters.network.support import is_supported, unknown_classes

Source = FileSource | Mapping[str, Any] | Network
_LISTED_VERTICES = 20


@dataclass(frozen=True, eq=False)
class Checkpoint:
    """A saved model. `parameters` is DL4J's flat vector, or None for a configuration alone."""

    network: Network
    parameters: NDArray[Any] | None
    _name: str = ""
    # The releases that can have written the file, and the one that it is read as.
    _releases: tuple[int, ...] = ()
    _release: int | None = None
    # An error stands for a normalizer that is there but cannot be read.
    _normalizer: Normalizer | ModelError | None = None
    _warnings: tuple[str, ...] = ()
    _mask_warnings: tuple[str, ...] = ()
    # The configuration as it was parsed, and the header of its parameter array.
    _tree: Any = field(default=None, repr=False)
    _array_mode: str | None = None
    # DL4J's output() does something between two layers that its feedForward does not.
    _is_rewired: bool = False
    _other_entries: Mapping[str, bytes] = field(default_factory=dict, repr=False)
    _array_info: tuple[int, ...] = ()
    _written: date | None = None
    _updater_state: NDArray[Any] | ModelError | None = None


def read_checkpoint(
    source: Source,
    weights: FileSource | None = None,
    dl4j_version: str | None = None,
    with_state: bool = False,
    read_bigdl: Callable[[Entry, str], Checkpoint] | None = None,
) -> Checkpoint:
    """`read_bigdl` is given a BigDL file and its name; without it, such a file is refused."""
    stated = None if dl4j_version is None else release_index(dl4j_version)
    name = source_name(source)
    try:
        with located(name), opened(source) as container:
            if container.bigdl and read_bigdl:
                return read_bigdl(container.bigdl, name)
            _refuse_bigdl(container)
            return _read(source, container, weights, stated, name, with_state)
    except RecursionError:
        raise FileFormatError(f"{name}: the configuration is nested too deeply") from None


def read_network(source: Source) -> Network:
    """Only the configuration, whatever is wrong with its graph."""
    with opened(source) as container:
        _refuse_bigdl(container)
        tree = text.parse(container.entries[CONFIGURATION].read()) if container.entries else source
    return tree if isinstance(tree, Network) else decode_network(tree)


def _refuse_bigdl(container: Container) -> None:
    if container.bigdl:
        raise UnsupportedError(
            "it is a BigDL model, and this works only with DL4J's own files. A BigDL model can be "
            "inspected (describe), converted for Keras or serving (load, export), and verified "
            "against recorded arrays"
        )


def read_normalizer_file(source: FileSource) -> Normalizer:
    with located(source_name(source)):
        return read_normalizer(loose_file(source).read())


def opened(source: Source) -> AbstractContextManager[Container]:
    if isinstance(source, Mapping | Network):
        return nullcontext(Container())
    return open_container(source)


def _read(
    source: Source,
    container: Container,
    weights: FileSource | None,
    stated: int | None,
    name: str,
    with_state: bool,
) -> Checkpoint:
    entries = container.entries
    tree = text.parse(entries[CONFIGURATION].read()) if entries else source
    network = tree if isinstance(tree, Network) else decode_network(tree)
    switches = Switches(allow_no_output=isinstance(tree, Network))
    if not network.outputs or any(link_faults(network.inputs, network.outputs, network._links)):
        problems = [
            each.message for each in find_problems(network, None, switches) if each.is_fatal
        ]
        if problems:
            raise FileFormatError(listed(problems))
    array = _read_parameters(entries, weights)
    parameters = None if array is None else array.values.reshape(-1)
    releases: list[int] = []
    release, doubts, is_rewired = None, [], False
    if not isinstance(tree, Network):
        releases = _fitting(network, possible_releases(tree, array, container.written), parameters)
        release = releases[-1] if stated is None else stated
        doubts = [
            (difference.needs_masks, doubt(difference, vertex, releases, release))
            for difference, vertex in open_differences(network, releases)
            # Without parameters there is no trained result to stay true to.
            if stated is None and array is not None
        ]
        as_written = as_release(network, release)
        network, surprises = rewired(as_written, release)
        is_rewired = network != as_written
        doubts += [(False, message) for message in surprises]
    network.order  # noqa: B018  (a wrong stored order is refused here, with the file's name)
    if is_supported(network):
        _check_count(network, parameters)
    warnings = [message for needs_masks, message in doubts if not needs_masks]
    return Checkpoint(
        network,
        parameters,
        _name=name,
        _releases=tuple(releases),
        _release=release,
        _normalizer=_read_normalizer(entries.get("normalizer.bin")),
        _warnings=(
            *warnings,
            *_notes(network, parameters, entries),
            *(
                ()
                if isinstance(tree, Network)
                else lesser_problems(network, _own_switches(network))
            ),
        ),
        _mask_warnings=tuple(message for needs_masks, message in doubts if needs_masks),
        _tree=None if isinstance(tree, Network) else tree,
        _array_mode=array.mode if array else None,
        _array_info=array.info if array else (),
        _written=container.written,
        _is_rewired=is_rewired,
        _other_entries=_other_entries(entries) if with_state else {},
        _updater_state=_read_updater_state(entries) if with_state and weights is None else None,
    )


def _read_parameters(
    entries: Mapping[str, Entry], weights: FileSource | None
) -> StoredArray | None:
    if weights is not None:
        with located(source_name(weights) or "weights"):
            return _read_vector(loose_file(weights))
    entry = entries.get("coefficients.bin")
    if entry is None or "noParams.marker" in entries:
        return None
    return _read_vector(entry)


def _read_vector(entry: Entry) -> StoredArray:
    with entry.stream() as stream:
        array = read_array(stream)
        values = array.values
        if values.dtype.kind != "f" or values.size not in (0, 1, *values.shape):
            raise FileFormatError(
                f"parameters are one row of floating-point numbers, not {values.dtype} of shape "
                f"{list(values.shape)}"
            )
    return array


def _own_switches(network: Network) -> Switches:
    return Switches(
        check_output_layers=network._settings.get("validateoutputlayerconfig") is not False
    )


def _other_entries(entries: Mapping[str, Entry]) -> dict[str, bytes]:
    """The entries that DL4J reads besides the model itself. One that is damaged is left out."""
    found = {}
    for name, entry in entries.items():
        if name == "normalizer.bin" or name.startswith("objects/"):
            with suppress(ModelError):
                found[name] = entry.read()
    return found


def _read_updater_state(entries: Mapping[str, Entry]) -> NDArray[Any] | ModelError | None:
    if "updaterState.bin" not in entries:
        is_serialized = "updater.bin" in entries
        cause = "updater.bin is a Java-serialized object, which is never opened"
        return UnsupportedError(cause) if is_serialized else None
    try:
        entry = entries["updaterState.bin"]
        return _read_vector(entry).values.reshape(-1) if entry.size else None
    except ModelError as error:
        return error


def _read_normalizer(entry: Entry | None) -> Normalizer | ModelError | None:
    try:
        with located("normalizer.bin"):
            return read_normalizer(entry.read()) if entry else None
    except ModelError as error:
        return error


def _fitting(network: Network, releases: list[int], parameters: NDArray[Any] | None) -> list[int]:
    """The vector's length rules out releases that store other arrays."""
    if parameters is None or not is_supported(network) or not open_differences(network, releases):
        return releases
    fits = [r for r in releases if parameter_count(as_release(network, r)) == parameters.size]
    return fits or releases


def _check_count(network: Network, parameters: NDArray[Any] | None) -> None:
    counts = Counter[str]()
    for slot in layout(network):
        counts[slot.vertex] += slot.parameter.size
    if parameters is not None and parameters.size != counts.total():
        rows = [f"\n  {name!r}: {count}" for name, count in counts.items()]
        more = "\n  ..." if len(rows) > _LISTED_VERTICES else ""
        raise FileFormatError(
            f"the configuration needs {counts.total()} parameters, but the file holds "
            f"{parameters.size}. Check that both come from the same model. Needed by vertex:"
            f"{''.join(rows[:_LISTED_VERTICES])}{more}"
        )


def _notes(
    network: Network, parameters: NDArray[Any] | None, entries: Mapping[str, Entry]
) -> Iterator[str]:
    for unknown in unknown_classes(network):
        if not unknown.changes_output and unknown.kind != "weight initialiser":
            yield f"{unknown} is not registered; outputs do not depend on it, but training would"
    if "preprocessor.bin" in entries:
        yield "preprocessor.bin is a Java-serialized object; it is not opened and not applied"
    if not is_supported(network):
        return
    if parameters is None:
        if parameter_count(network):
            yield (
                "there are no parameters, so the model is untrained: its weights are drawn anew. "
                "If they are in a separate file, pass it as --weights (weights= in Python)"
            )
        return
    spoilt = {s.vertex: None for s in layout(network) if not np.isfinite(s.view(parameters)).all()}
    if spoilt:
        yield f"NaN or infinite parameters in {', '.join(map(repr, spoilt))}"
