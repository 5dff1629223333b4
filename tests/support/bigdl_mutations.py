"""Damages BigDL files, byte by byte and field by field. These are targets as in mutations.py."""

import hashlib
from functools import cache, partial

from hypothesis import strategies as st

import dl4j_import
from bigdl_recorded import RELEASES, cases
from dl4j_converters.formats.bigdl.schema import parse_module
from dl4j_converters.formats.table import read_model
from dl4j_converters.options import Options
from mutations import damaged_bytes, pick

NUMBERS = [0, 1, 2, 3, 4, 5, -1, -2, 7, 255, 2**16, 2**31 - 1, -(2**31)]
FRACTIONS = [0.0, 1.0, -1.0, 0.5, 1e-300, 1e308, float("inf"), float("nan")]


@cache
def _seeds():
    every = (case for release in RELEASES for case in cases(release).values())
    return [case for case in every if len(case.file) < 20_000]


def _in_ten(draw, count):
    """True about so many times in ten."""
    return draw(st.integers(0, 9)) < count


def _fields(message):
    """Each field that is set, at any depth short of a nested module, with its message."""
    for field, value in message.ListFields():
        yield message, field
        for part in (value if field.is_repeated else [value]) if field.message_type else ():
            if getattr(part, "key", None) != b"global_storage":
                yield from _fields(part)


def _any_module(draw, data):
    while (children := parse_module(data).children) and _in_ten(draw, 8):
        data = pick(draw, children)
    return data


def _other(draw, field, value, donor):
    if field.name in ("children", "module"):
        return _any_module(draw, donor)
    if isinstance(value, bytes):
        other = parse_module(_any_module(draw, donor))
        return other.class_name if field.name == "class_name" else pick(draw, [b"", other.name])
    if isinstance(value, bool):
        return not value
    return pick(draw, FRACTIONS if isinstance(value, float) else NUMBERS)


def _damaged_module(draw, data, donor):
    message = parse_module(data)
    found = list(_fields(message))
    inner = [pair for pair in found if pair[1].name in ("children", "module")]
    numbers = [pair for pair in found if pair[1].name in ("int32", "double", "flag")]
    descends = bool(inner) and _in_ten(draw, 8)
    owner, field = pick(draw, inner if descends else pick(draw, [found, numbers or found]))
    value = getattr(owner, field.name)
    change = (
        partial(_damaged_module, draw, donor=donor)
        if descends
        else partial(_other, draw, field, donor=donor)
    )
    if not field.is_repeated:
        if field.message_type or (not descends and _in_ten(draw, 1)):
            owner.ClearField(field.name)
        else:
            setattr(owner, field.name, change(value))
    elif descends or not (field.message_type or _in_ten(draw, 3)):
        index = pick(draw, range(len(value)))
        value[index] = change(value[index])
    elif _in_ten(draw, 5):
        del value[pick(draw, range(len(value)))]
    else:
        value.append(pick(draw, value))
    return message.SerializeToString()


def _damaged(draw):
    case, donor = pick(draw, _seeds()), pick(draw, _seeds())
    data, weights = case.file, case.weights
    if weights and _in_ten(draw, 7):
        body = draw(damaged_bytes(weights[:-20]))
        weights = body + weights[-20:-16] + hashlib.md5(body).digest()
    elif _in_ten(draw, 2):
        data = draw(damaged_bytes(data, order="little"))
    else:
        for _ in range(pick(draw, [1, 1, 2, 3])):
            data = _damaged_module(draw, data, donor.file)
    shapes = pick(draw, [case.shapes] * 4 + [None, None, donor.shapes])
    return data, {"weights": weights, "input_shapes": shapes}


@st.composite
def bigdl_target(draw):
    data, options = _damaged(draw)

    def read(data):
        dl4j_import.describe(data, **options).to_dict()
        read_model(data, Options(**options)).buildable(Options())

    return data, read


@st.composite
def bigdl_load_target(draw):
    data, options = _damaged(draw)
    return data, partial(dl4j_import.load, **options)
