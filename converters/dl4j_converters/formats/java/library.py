"""Calls that leave the project. Java's own simple ones are computed, and the rest are recorded."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from typing import Any

from dl4j_converters.formats.java.arithmetic import (
    UNBOXED,
    as_text,
    cast,
    default_of,
    kind_of,
    math_call,
)
from dl4j_converters.formats.java.paths import Items, Paths, Table, computed, same
from dl4j_converters.formats.java.values import Call, Char, Constant, Instance, Place, Unknown

LONGEST_LIST = 20_000
_LISTS = {"ArrayList", "LinkedList", "Vector"}
_MAPS = {"HashMap", "LinkedHashMap", "TreeMap", "ConcurrentHashMap", "Hashtable"}
_NEW_BUILDERS = {"list": "ListBuilder", "graphBuilder": "GraphBuilder"}
_READS = re.compile(
    r"get.*|contains.*|indexOf|size|isEmpty|stream|to[A-Z].*|forEach|equals|keySet|clone|values|entrySet"
)
_PRINTS = re.compile(r"print.*|info|debug")
_FILLS = re.compile(r"read.*|fill|next.*|get|.*[cC]opy|toArray|shuffle|sort|reverse|swap|\w+All")


def is_key(value: Any) -> bool:
    return bool(kind_of(value)) or isinstance(value, Constant)


def within(value: Any, depth: int = 0) -> Iterator[Any]:
    """The value, its elements, and whatever it may be."""
    yield value
    if isinstance(value, Unknown) and value.is_choice:
        value = list(value.sources)
    if isinstance(value, list | dict) and depth < 4:
        for each in value.values() if isinstance(value, dict) else value:
            yield from within(each, depth + 1)


def _lose_builders(value: Any, place: Place) -> None:
    for each in within(value):
        if isinstance(each, Instance) and each.is_builder:
            each.escaped = each.escaped or place


def _copied(value: Any, depth: int = 0) -> Any:
    """An argument as it is at the time of the call."""
    if not isinstance(value, Items | Table) or depth > 4:
        return value
    if value.spoiled:
        return value.spoiled
    if isinstance(value, Items):
        return [_copied(each, depth + 1) for each in value]
    return {key: _copied(each, depth + 1) for key, each in value.items()}


def _formatted(pattern: str, values: list[Any]) -> Any:
    fields = re.findall(r"%(?:\d?\d?d|s)", pattern)
    if not pattern.count("%") == len(fields) == len(values):
        return NotImplemented
    for field, value in zip(fields, values, strict=True):
        if kind_of(value) not in ("int", "long") and (field, kind_of(value)) != ("%s", "String"):
            return NotImplemented
    return pattern % tuple(values)


class Library(Paths):
    def __init__(self, values: Mapping[str, Any]) -> None:
        super().__init__(values)
        self.calls: list[Call] = []
        # When a builder last got a call.
        self.last_built = 0
        self.spoils: list[Items | Table] = []

    def record(self, target: Any, name: str, arguments: list[Any], place: Place) -> Any:
        """Notes a call. The target is an object, or a class's name for "new" and static calls."""
        copies = [_copied(each) for each in arguments]
        call = Call(name, copies, place, None, _copied(target), None, tuple(self.doubts()))
        call.order = self.tick()
        self.calls.append(call)
        kind = f".{name}"
        if type(target) is str:
            kind = target if name == "new" else target + kind
        builder = target if isinstance(target, Instance) and target.is_builder else None
        if isinstance(target, Instance):
            target.calls.append(call)
            if doubts := self.doubts(target.born):
                call.doubt = doubts[-1].condition
        if builder:
            self.last_built = call.order
            kind = _NEW_BUILDERS.get(name, kind)
        if builder and not re.fullmatch(r"build|clone|list|graphBuilder|toString|get.*", name):
            call.result = builder
        else:
            call.result = Instance(kind, copies, place, origin=call, born=self.birth())
        for each in within(arguments):
            if isinstance(each, Instance):
                each.uses.append(call)
            elif isinstance(each, Items | Table) and (builder or name == "new"):
                each.holders += (builder or call.result,)
            elif (
                isinstance(each, Items | Table) and each is not arguments and _FILLS.fullmatch(name)
            ):
                self.spoil(each, Unknown((), place, (call.result,)))
        if not (builder or kind == "ConvolutionLayerSetup" or _PRINTS.fullmatch(name)):
            _lose_builders(arguments, place)
        return call.result

    def escape(self, value: Any, place: Place) -> None:
        """Notes that code which is not followed may do anything to the value."""
        for each in within(value):
            if isinstance(each, Instance):
                each.escaped = each.escaped or place
            elif isinstance(each, Items | Table):
                self.spoil(each, Unknown((), place))

    def spoil(self, container: Items | Table, cause: Unknown) -> None:
        if not container.spoiled:
            container.spoiled = cause
            self.spoils.append(container)
        for holder in container.holders:
            holder.escaped = holder.escaped or cause.place
        _lose_builders(container, cause.place)

    def may_change(self, container: Items | Table, place: Place) -> bool:
        """Whether a change that is made now leaves the content known."""
        for holder in container.holders:
            holder.escaped = holder.escaped or place
        if doubts := self.doubts(container.born):
            self.spoil(container, doubts[-1].condition)
        elif len(container) > LONGEST_LIST:
            self.spoil(container, Unknown((), place))
        return not container.spoiled

    def element(self, target: Any, index: Any, place: Place) -> Any:
        index = cast(index, "int")
        is_known = isinstance(target, Items) and not target.spoiled
        if is_known and type(index) is int and 0 <= index < len(target):
            return target[index]
        if isinstance(target, Items) or (isinstance(target, Unknown) and type(index) is not int):
            self.record(target, "[]", [index], place)
            # Whatever is done to the result may be done to any of the elements.
            _lose_builders(target, place)
        return computed(place, _copied(target), index)

    def set_element(self, target: Any, index: Any, value: Any, place: Place) -> None:
        index = cast(index, "int")
        is_known = isinstance(target, Items) and type(index) is int and 0 <= index < len(target)
        if is_known and self.may_change(target, place):
            target[index] = cast(value, target.kind)
            return
        for each in within(target) if isinstance(target, Unknown) else [target]:
            if isinstance(each, Items):
                self.spoil(each, computed(place, index, target))
        self.record(target, "[]=", [index, value], place)

    def table(self, pairs: Any = ()) -> Table:
        made = Table(pairs)
        made.born = self.birth()
        return made

    def new_builtin(self, kind: str, arguments: list[Any], place: Place) -> Any:
        match arguments:
            case [] | [int()] if kind in _LISTS:
                return self.items(())
            case [] if kind == "LinkedHashSet":
                return self.items((), "set")
            case [] | [int()] if kind in _MAPS:
                return self.table()
            case [Items(spoiled=None) as content] if kind in _LISTS:
                return self.items(content)
            case [Table(spoiled=None) as pairs] if kind in _MAPS:
                return self.table(pairs)
            case [_] if kind in UNBOXED:
                return self.static_builtin(kind, "valueOf", arguments, place)
        return NotImplemented

    def static_builtin(self, owner: str, name: str, arguments: list[Any], place: Place) -> Any:
        if owner in ("Math", "StrictMath", "FastMath"):
            return math_call(name, arguments)
        match f"{owner}.{name}", arguments:
            case "System.exit", _:
                return self.stop()
            case "System.arraycopy", [
                Items(spoiled=None) as old,
                int(i),
                Items() as new,
                int(j),
                int(n),
            ]:
                for index, each in enumerate(old[i : i + n], j):
                    self.set_element(new, index, each, place)
                return None
            case "Arrays.fill", [Items() as array, value] if kind_of(value):
                for index in range(len(array)):
                    self.set_element(array, index, value, place)
                return None
            case "Arrays.copyOf", [Items(spoiled=None) as array, int(size)] if size < LONGEST_LIST:
                rest = [default_of(array.kind)] * (size - len(array))
                return self.items(array[:size] + rest, array.kind)
            case "Arrays.asList" | "List.of" | "ImmutableList.of" | "Lists.newArrayList", _:
                if len(arguments) == 1 and not is_key(arguments[0]):
                    return arguments[0] if isinstance(arguments[0], Items) else NotImplemented
                return self.items(arguments)
            case "Collections.singletonList" | "Collections.emptyList", _:
                return self.items(arguments)
            case "Collections.unmodifiableList" | "Collections.unmodifiableMap", [content]:
                return content
            case "Objects.requireNonNull", [content, *_]:
                return content
            case "Map.of" | "ImmutableMap.of" | "Collections.singletonMap", _:
                if all(map(is_key, arguments[::2])):
                    return self.table(zip(arguments[::2], arguments[1::2], strict=False))
            case "IntStream.range", [int(start), int(end)] if end - start < LONGEST_LIST:
                return self.items(range(start, end))
            case "String.valueOf" | "Integer.toString" | "Long.toString", [value]:
                return as_text(value)
            case "String.format", [str(pattern), *rest]:
                return _formatted(pattern, rest)
            case _, [value] if owner in UNBOXED and name.startswith(("valueOf", "parse")):
                if type(value) is not str:
                    return cast(value, owner)
                if owner in ("Double", "Float") and re.fullmatch(r"-?\d*\.?\d+([eE]-?\d+)?", value):
                    return cast(float(value), owner)
                if owner in ("Integer", "Long") and re.fullmatch(r"-?\d{1,9}", value):
                    return cast(int(value), owner)
        return NotImplemented

    def builtin(self, target: Any, name: str, arguments: list[Any], place: Place) -> Any:
        if isinstance(target, Items | Table):
            return self._of_container(target, name, arguments, place)
        match target, name, arguments:
            case _, "equals", [other] if kind_of(target) and (kind_of(other) or other is None):
                return same(target, other)
            case _, "toString", [] if kind_of(target):
                return as_text(target)
            case int() | float(), _, [] if name.endswith("Value"):
                return cast(target, name.removesuffix("Value"))
            case Instance(kind=".build", calls=[]), "getLayerName", []:
                builder = target.built_from()
                named = [call for call in builder.calls if call.name == "name"] if builder else []
                if named and not named[-1].doubt and not target.escaped:
                    return named[-1].arguments[0]
            case str(), "equalsIgnoreCase", [str(other)]:
                return target.lower() == other.lower()
            case str(), "length", []:
                return len(target.encode("utf-16-le", "surrogatepass")) // 2
            case str(), "isEmpty", []:
                return not target
            case str(), "toLowerCase" | "toUpperCase", []:
                return target.lower() if name == "toLowerCase" else target.upper()
            case str(), "trim", []:
                return target.strip("".join(map(chr, range(33))))
            case str(), "concat", [str(other)] if len(target) < LONGEST_LIST:
                return target + other
            case str(), "contains", [str(other)]:
                return other in target
            case str(), "startsWith" | "endsWith", [str(other)]:
                return getattr(target, name.lower())(other)
            case str(), "toCharArray", [] if max(target, default="") <= "\uffff":
                return self.items(map(Char, target), "char")
            case str(), "split", [str(mark)] if target and re.fullmatch(r"[,;: \t]+", mark):
                words = target.split(mark)
                while words and not words[-1]:
                    words.pop()
                return self.items(words, "String")
        return NotImplemented

    def _of_container(self, target: Any, name: str, arguments: list[Any], place: Place) -> Any:
        is_read = _READS.fullmatch(name)
        is_known = not target.spoiled if is_read else self.may_change(target, place)
        match target, name, arguments:
            case Items(), "get", [index]:
                return self.element(target, index, place)
            case _ if not is_known:
                return NotImplemented
            case _, "size", []:
                return len(target)
            case _, "isEmpty", []:
                return not target
            case Items(), "toArray" | "clone", _:
                return self.items(target, target.kind if name == "clone" else "")
            case Items(kind="set"), "add", [value] if is_key(value):
                is_new = not any(same(value, each) for each in target)
                target += [value] * is_new
                return is_new
            case Items(kind="set"), _, _ if not is_read:
                pass
            case Items(), "add", [value]:
                target.append(value)
                return True
            case Items(), "add", [int(index), value]:
                return target.insert(index, value)
            case Items(), "addAll", [Items(spoiled=None) as more]:
                target.extend(more)
                return bool(more)
            case Table(), "get", [key] if is_key(key):
                return target.get(key)
            case Table(), "getOrDefault", [key, otherwise] if is_key(key):
                return target.get(key, otherwise)
            case Table(), "containsKey", [key] if is_key(key):
                return key in target
            case Table(), "put", [key, value] if is_key(key):
                before, target[key] = target.get(key), value
                return before
        if not is_read:
            self.spoil(target, computed(place, *arguments))
        _lose_builders(target, place)
        return NotImplemented
