"""What a program does with a network, and how to read the values of those calls."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from dl4j_converters.formats.java.proposals_data import Data, Stated, whole
from dl4j_converters.formats.java.proposals_paths import Named, named
from dl4j_converters.formats.java.values import Call, Instance, Place, Unknown

ANSWERING = ("output", "outputSingle", "predict", "rnnTimeStep", "feedForward")
# Stands for the program's own code that chooses a class. No Java class has this name.
DECISION = "own decision"


@dataclass(eq=False)
class Use:
    """One call that gives a network data, with what became of its answer."""

    method: str
    place: Place
    data: Data
    conditions: tuple[Any, ...]
    is_restored: bool
    is_evaluated: bool = False
    settings: list[tuple[str, Stated]] = field(default_factory=list)
    reverted: Place | None = None
    # Where the program computes with the answer.
    computed: Place | None = None
    # Whether it writes into the answer.
    is_rewritten: bool = False
    # Where it picks a class name by a rule that no setting states.
    chosen: Place | None = None


@dataclass(eq=False)
class Network:
    place: Place
    restored_from: Named | None = None
    builder: Instance | None = None
    saved_to: list[Named] = field(default_factory=list)
    uses: list[Use] = field(default_factory=list)
    clears_state: bool = False
    # Whether it may have uses that were not seen.
    is_lost: bool = False


@dataclass(frozen=True)
class Answer:
    use: Use
    is_class: bool = False
    # What the program's own code chose that class by.
    rule: tuple[tuple[str, Stated], ...] = ()


@dataclass(eq=False)
class Names:
    """The lines of a file or the entries of a folder, which may be the names of classes."""

    file: Named
    is_ordered: bool
    is_sorted: bool = False


def alternatives(value: Any) -> Iterator[Instance | None]:
    """The objects that a value may be, with None for anything else. An array is its elements."""
    seen, waiting = set(), [value]
    while waiting:
        each = waiting.pop()
        if each is None or id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, list):
            waiting += each
        elif isinstance(each, Unknown) and (each.is_choice or _is_held(each)):
            waiting += each.sources
        elif isinstance(each, Unknown) and _is_element_of_result(each):
            waiting.append(each.sources[0])
        else:
            yield each if isinstance(each, Instance) else None


def _is_held(value: Unknown) -> bool:
    """Whether it is a call's result in a variable of a plain type."""
    return [type(each) for each in value.sources] == [Instance]


def _is_element_of_result(value: Unknown) -> bool:
    """A graph's first output, or one of the classes that were predicted."""
    if len(value.sources) != 2:
        return False
    array, index = value.sources
    if isinstance(array, Unknown) and _is_held(array):
        array = array.sources[0]
    kind = array.kind if isinstance(array, Instance) else ""
    return kind in (".predict", ".toIntVector") or (kind == ".output" and whole(index) == 0)


def decided(answer: Any, call: Call) -> Answer | None:
    """The class that a call of `DECISION` gives, if it gets the network's very scores."""
    _, count, *limit = call.arguments
    if not isinstance(answer, Answer) or answer.is_class:
        return None
    rule = [("scores", Stated(count, call.place))] if count else []
    if limit:
        if answer.use.computed or not (isinstance(limit[0], float) and 0 <= limit[0] <= 1):
            return None
        rule.append(("limit", Stated(float(f"{limit[0]:.7g}"), call.place)))
    return Answer(answer.use, True, tuple(rule))


def is_searched(index: Any) -> bool:
    """Whether the program's own code chose the index, as a loop over the scores does."""
    if any(each.kind.startswith(DECISION) for each in instances_in(index)):
        return True
    while isinstance(index, Unknown) and len(index.sources) > 1:
        # A variable that was chosen is asked for anew. A sum keeps the variables of its parts.
        inherited = {v for each in index.sources for v in getattr(each, "variables", ())}
        if not index.is_choice and inherited.issuperset(index.variables):
            return False
        if any(whole(each) in (0, -1) for each in index.sources):
            return next(instances_in(index), None) is None
        index = max(index.sources, key=lambda each: len(getattr(each, "sources", ())))
    return False


def instances_in(value: Any) -> Iterator[Instance]:
    """The objects that a value holds, or was computed from."""
    seen, waiting = set(), [value]
    while waiting:
        each = waiting.pop()
        if id(each) in seen:
            continue
        seen.add(id(each))
        if isinstance(each, Instance):
            yield each
        elif isinstance(each, list | Unknown):
            waiting += each if isinstance(each, list) else each.sources


def class_names(holder: Any) -> Any:
    """The class names that an answer chooses from. None if unknown, False if they are no names."""
    if isinstance(holder, Names):
        return holder if holder.is_ordered else None
    if isinstance(holder, dict) and set(holder) == set(range(len(holder))):
        holder = [holder[number] for number in range(len(holder))]
    if not isinstance(holder, list):
        return None
    # An enum's constants go by their names.
    names = [getattr(each, "constant", each) for each in holder]
    return list(map(str, names)) if all(isinstance(each, str) for each in names) else False


def builder_of(configuration: Any) -> Instance | None:
    for _ in range(8):
        if not isinstance(configuration, Instance) or not configuration.origin:
            break
        if configuration.kind == "NeuralNetConfiguration.Builder":
            return configuration
        configuration = configuration.origin.target
    return None


def is_serializer(call: Call, method: str) -> bool:
    is_ours = isinstance(call.target, Instance) and "NormalizerSerializer" in call.target.kind
    return is_ours and call.name == method and len(call.arguments) == 1 + (method == "write")


def is_made_up(value: Any) -> bool:
    """A call on such numbers only warms the network up."""
    kinds = ("Nd4j.zeros", "Nd4j.ones", "Nd4j.rand", "Nd4j.randn")
    return (
        isinstance(value, Instance) and value.kind in kinds and not (value.calls or value.escaped)
    )


def keeps_layout(data: Data, given: list[Any]) -> bool:
    sizes = given[0] if len(given) == 1 and isinstance(given[0], list) else given
    if data.value("loader") == "table":
        return len(sizes) == 2 and sizes[0] == 1 and data.value("batch_size") == 1
    shape = data.value("image_shape")
    return bool(shape) and sizes in ([1, *shape], [1, shape[0] * shape[1] * shape[2]], [1, -1])


def split_files(split: Any) -> tuple[Named, ...]:
    if not isinstance(split, Instance) or not split.arguments:
        return ()
    file = named(split.arguments[0], split.place)
    if split.kind == "NumberedFileInputSplit" and len(split.arguments) == 3:
        first, last = map(whole, split.arguments[1:])
        if first is not None and last is not None:
            return (Named(file.text.rpartition("/")[0], split.place, last - first + 1),)
    return (file,) if split.kind == "FileSplit" else ()
