"""DataVec's values, with Java's conversions and arithmetic. What Java throws is a ValueError."""

from __future__ import annotations

import math
import operator
import re
from collections.abc import Callable
from decimal import Decimal
from functools import partial
from typing import Any

import numpy as np

# Text is str, Int and Long are int, Double is float, Float is np.float32 and Null is None.
Value = Any

_WHOLE = re.compile(r"[-+]?\d{1,100}")
_HEXADECIMAL = re.compile(r"0x[0-9a-fA-F]{1,15}")
_REAL = re.compile(r"([-+]?(NaN|Infinity))|([-+]?(\d++\.?\d*+|\.\d+)([eE][-+]?\d+)?)[fFdD]?", re.A)
BLANKS = "".join(map(chr, range(33)))


def to_text(value: Value) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int):
        return str(value)
    if value is None:
        return "NullWritable"
    if not math.isfinite(value):
        return str(Decimal(float(value)))
    if value == 0 or 1e-3 <= abs(float(value)) < 1e7:
        return np.format_float_positional(value, trim="0")
    return np.format_float_scientific(value, trim="0", exp_digits=1).upper().replace("+", "")


def to_double(value: Value) -> float:
    if isinstance(value, str):
        if found := _REAL.fullmatch(value.strip(BLANKS)):
            return float(found[1] or found[3])
        if _HEXADECIMAL.fullmatch(value):
            return float(int(value, 16))
    elif value is not None:
        return float(value)
    raise _is_no("number", value)


def to_float(value: Value) -> np.float32:
    return np.float32(np.int64(value) if isinstance(value, int) else to_double(value))


def to_whole(bits: int, value: Value) -> int:
    limit = 1 << bits - 1
    if isinstance(value, int):
        return (value + limit) % (2 * limit) - limit
    if isinstance(value, float | np.float32):
        return 0 if math.isnan(value) else int(max(-limit, min(limit - 1, float(value))))
    if value is not None and (_WHOLE.fullmatch(value) or _HEXADECIMAL.fullmatch(value)):
        number = int(value, 16 if "x" in value else 10)
        if -limit <= number < limit:
            return number
    raise _is_no(f"whole number of {bits} bits", value)


def _is_no(kind: str, value: Value) -> ValueError:
    return ValueError(f"{to_text(value)[:40]!r} is no {kind}" if value else "the cell is empty")


to_int, to_long = partial(to_whole, 32), partial(to_whole, 64)
NUMBERS: dict[str, Callable[[Value], Any]] = {
    "Integer": to_int,
    "Long": to_long,
    "Time": to_long,
    "Float": to_float,
    "Double": to_double,
}


def divide(a: Value, b: Value) -> Value:
    if not isinstance(a, int):
        return np.divide(a, b)
    if b == 0:
        raise ValueError("a whole number is divided by zero")
    return abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def _signed(value: Value) -> tuple[Value, float]:
    """For Java's min and max, -0.0 is less than 0.0."""
    return value, math.copysign(1, value)


OPERATIONS: dict[str, Callable[[Value, Value], Value]] = {
    "Add": operator.add,
    "Subtract": operator.sub,
    "Multiply": operator.mul,
    "Divide": divide,
    "Modulus": lambda a, b: a - divide(a, b) * b if isinstance(a, int) else np.fmod(a, b),
    "ReverseSubtract": lambda a, b: b - a,
    "ReverseDivide": lambda a, b: divide(b, a),
    "ScalarMin": lambda a, b: b if math.isnan(b) else min(a, b, key=_signed),
    "ScalarMax": lambda a, b: b if math.isnan(b) else max(a, b, key=_signed),
}
FUNCTIONS: dict[str, Callable[[float], Any]] = {
    "ABS": abs,
    "ACOS": np.arccos,
    "ASIN": np.arcsin,
    "ATAN": np.arctan,
    "CEIL": np.ceil,
    "COS": np.cos,
    "COSH": np.cosh,
    "EXP": np.exp,
    "FLOOR": np.floor,
    "LOG": np.log,
    "LOG10": np.log10,
    "SIGNUM": lambda x: x and np.sign(x),
    "SIN": np.sin,
    "SINH": np.sinh,
    "SQRT": np.sqrt,
    "TAN": np.tan,
    "TANH": np.tanh,
}
