"""Java's literals, conversions and operators. `NotImplemented` stands for no known result."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from dl4j_converters.formats.java.values import Char, Long, Single

_BITS = {"byte": 8, "short": 16, "int": 32, "long": 64}
PRIMITIVES = {*_BITS, "char", "float", "double", "boolean"}
UNBOXED = {name.title(): name for name in PRIMITIVES - {"int", "char"}}
UNBOXED |= {"Integer": "int", "Character": "char"}
_KINDS = {int: "int", Long: "long", Single: "float", float: "double", Char: "char"}
_KINDS |= {bool: "boolean", str: "String"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "b": "\b", "f": "\f", "s": " "}
_COMPARISONS = {"<": operator.lt, "<=": operator.le, ">": operator.gt, ">=": operator.ge}
_COMPARISONS |= {"==": operator.eq, "!=": operator.ne}
_SUMS = {"+": operator.add, "-": operator.sub, "*": operator.mul}
_BITWISE = {"&": operator.and_, "|": operator.or_, "^": operator.xor}
_OF_DOUBLES: dict[str, Callable[..., Any]] = {
    name: getattr(np, name)
    for name in ("sqrt", "cbrt", "exp", "log", "log10", "log1p", "floor", "ceil", "rint")
}
_OF_DOUBLES |= {"pow": np.power, "sin": np.sin, "cos": np.cos, "tan": np.tan, "tanh": np.tanh}
CONSTANTS = {
    "Math.PI": math.pi,
    "Math.E": math.e,
    "Integer.MAX_VALUE": 2**31 - 1,
    "Integer.MIN_VALUE": -(2**31),
    "Long.MAX_VALUE": Long(2**63 - 1),
    "Long.MIN_VALUE": Long(-(2**63)),
    "Double.MAX_VALUE": float(np.finfo(float).max),
    "Double.NaN": math.nan,
    "Double.POSITIVE_INFINITY": math.inf,
    "Double.NEGATIVE_INFINITY": -math.inf,
    "Boolean.TRUE": True,
    "Boolean.FALSE": False,
    "File.separator": "/",
}


def kind_of(value: Any) -> str:
    """The Java type of a number, a truth value or a string, and "" for anything else."""
    return _KINDS.get(type(value), "")


def is_number(value: Any) -> bool:
    return kind_of(value) not in ("", "boolean", "String")


def number_literal(written: str, is_whole: bool) -> Any:
    digits = written.replace("_", "").lower()
    if is_whole:
        bare = digits.rstrip("l")
        if len(bare) > 70:
            return NotImplemented
        value = int(
            bare, 0 if bare[1:2] in ("x", "b") else 8 if re.fullmatch("0[0-7]+", bare) else 10
        )
        return _wrapped(value, "long" if digits.endswith("l") else "int")
    read = float.fromhex if digits.startswith("0x") else float
    return cast(read(digits.rstrip("fd")), "float" if digits.endswith("f") else "double")


def unescaped(written: str) -> str:
    def letter(match: re.Match[str]) -> str:
        if match[1] or match[2]:
            return chr(int(match[1], 16) if match[1] else int(match[2], 8))
        return _ESCAPES.get(match[3], match[3])

    letters = re.sub(r"\\(?:u+([0-9a-fA-F]{4})|([0-3]?[0-7]{1,2})|(.))", letter, written)
    return letters.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def _wrapped(value: int, kind: str) -> Any:
    if kind == "char":
        return Char(chr(value % 65536))
    half = 1 << _BITS[kind] - 1
    value = (value + half) % (2 * half) - half
    return Long(value) if kind == "long" else value


def cast(value: Any, kind: str) -> Any:
    kind = UNBOXED.get(kind, kind)
    if not is_number(value) or kind not in PRIMITIVES or kind == "boolean":
        return value
    number = ord(value) if isinstance(value, Char) else value
    if kind == "double":
        return float(number)
    if kind == "float":
        with np.errstate(over="ignore"):
            return Single(np.float32(np.int64(number) if isinstance(number, int) else number))
    if isinstance(number, float):
        half = 2**63 if kind == "long" else 2**31
        number = 0 if math.isnan(number) else max(-half, min(half - 1, number))
    return _wrapped(int(number), kind)


def default_of(kind: str) -> Any:
    if kind not in PRIMITIVES:
        return None
    return False if kind == "boolean" else cast(0, kind)


def promoted(*values: Any) -> str:
    kinds = [kind_of(each) for each in values]
    return next((kind for kind in ("double", "float", "long") if kind in kinds), "int")


def as_text(value: Any) -> Any:
    if value is None or isinstance(value, bool):
        return {None: "null", True: "true", False: "false"}[value]
    if not isinstance(value, float):
        return str(value) if kind_of(value) else NotImplemented
    if not math.isfinite(value):
        return {"inf": "Infinity", "-inf": "-Infinity", "nan": "NaN"}[str(value)]
    number = np.float32(value) if isinstance(value, Single) else value
    if value == 0 or 1e-3 <= abs(value) < 1e7:
        return np.format_float_positional(number, trim="0")
    digits, exponent = np.format_float_scientific(number, trim="0").split("e")
    return f"{digits}E{int(exponent)}"


def unary(sign: str, value: Any) -> Any:
    if sign == "!":
        return not value if isinstance(value, bool) else NotImplemented
    if not is_number(value):
        return NotImplemented
    value = cast(value, kind := promoted(value))
    if sign == "~":
        return binary("^", value, -1)
    if isinstance(value, int):
        return _wrapped(-value if sign == "-" else value, kind)
    return cast(-value if sign == "-" else value, kind)


def binary(sign: str, left: Any, right: Any) -> Any:
    if sign == "+" and "String" in (kind_of(left), kind_of(right)):
        left, right = as_text(left), as_text(right)
        if NotImplemented in (left, right) or len(left) + len(right) > 100_000:
            return NotImplemented
        return left + right
    if isinstance(left, bool) and isinstance(right, bool) and sign in _BITWISE:
        return _BITWISE[sign](left, right)
    if not (is_number(left) and is_number(right)):
        return NotImplemented
    kind = promoted(left, right)
    if sign in ("<<", ">>", ">>>") and kind in _BITS:
        kind = promoted(left)
        left, count = cast(left, kind), cast(right, "int") % _BITS[kind]
        if sign == ">>>":
            left %= 1 << _BITS[kind]
        return _wrapped(left << count if sign == "<<" else left >> count, kind)
    left, right = cast(left, kind), cast(right, kind)
    if sign in _COMPARISONS:
        return _COMPARISONS[sign](left, right)
    if kind not in _BITS:
        operation = (_SUMS | {"/": np.divide, "%": np.fmod}).get(sign)
        with np.errstate(all="ignore"):
            return cast(float(operation(left, right)), kind) if operation else NotImplemented
    if sign not in ("/", "%"):
        return _wrapped((_SUMS | _BITWISE)[sign](left, right), kind)
    if right == 0:
        return NotImplemented
    quotient = abs(left) // abs(right) * (1 if (left < 0) == (right < 0) else -1)
    return _wrapped(quotient if sign == "/" else left - quotient * right, kind)


def math_call(name: str, arguments: list[Any]) -> Any:
    if not arguments or not all(map(is_number, arguments)):
        return NotImplemented
    kind = promoted(*arguments)
    numbers = [cast(each, kind) for each in arguments]
    if name in _OF_DOUBLES and len(numbers) == 1 + (name == "pow"):
        with np.errstate(all="ignore"):
            return float(_OF_DOUBLES[name](*(cast(each, "double") for each in arguments)))
    match name, numbers:
        case "abs", [value]:
            return unary("-", value) if math.copysign(1, value) < 0 else value
        case "min" | "max", [_, _]:
            if any(map(math.isnan, numbers)):
                return cast(math.nan, kind)
            ordered = sorted(numbers, key=lambda each: (each, math.copysign(1, each)))
            return ordered[name == "max"]
        case "round", [value]:
            value = cast(value, "double" if kind == "double" else "float")
            if math.isfinite(value):
                value = float(math.floor(value) + (value - math.floor(value) >= 0.5))
            return cast(value, "long" if kind == "double" else "int")
        case "floorDiv" | "floorMod", [int(left), int(right)] if right:
            return _wrapped(left // right if name == "floorDiv" else left % right, kind)
        case "toIntExact", [int(value)] if cast(value, "int") == value:
            return int(value)
    return NotImplemented
