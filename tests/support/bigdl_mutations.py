"""Damages BigDL files, byte by byte and field by field. These are targets as in mutations.py."""

import hashlib
from functools import cache, partial

import dl4j_import
from bigdl_recorded import RELEASES, cases
from dl4j_converters.formats.bigdl.schema import parse_module
from dl4j_converters.formats.table import read_model
from dl4j_converters.options import Options
from mutations import mutated_bytes

NUMBERS = [0, 1, 2, 3, 4, 5, -1, -2, 7, 255, 2**16, 2**31 - 1, -(2**31)]
FRACTIONS = [0.0, 1.0, -1.0, 0.5, 1e-300, 1e308, float("inf"), float("nan")]


@cache
def _seeds():
    every = (case for release in RELEASES for case in cases(release).values())
    return [case for case in every if len(case.file) < 20_000]


def _fields(message):
    """Each field that is set, at any depth short of a nested module, with its message."""
    for field, value in message.ListFields():
        yield message, field
        for part in (value if field.is_repeated else [value]) if field.message_type else ():
            if getattr(part, "key", None) != b"global_storage":
                yield from _fields(part)


def _any_module(random, data):
    while (children := parse_module(data).children) and random.random() < 0.8:
        data = random.choice(children)
    return data


def _other(random, field, value, donor):
    if field.name in ("children", "module"):
        return _any_module(random, donor)
    if isinstance(value, bytes):
        other = parse_module(_any_module(random, donor))
        return other.class_name if field.name == "class_name" else random.choice([b"", other.name])
    if isinstance(value, bool):
        return not value
    return random.choice(FRACTIONS if isinstance(value, float) else NUMBERS)


def mutated_module(random, data, donor):
    message = parse_module(data)
    found = list(_fields(message))
    inner = [pair for pair in found if pair[1].name in ("children", "module")]
    numbers = [pair for pair in found if pair[1].name in ("int32", "double", "flag")]
    descends = bool(inner) and random.random() < 0.8
    owner, field = random.choice(inner if descends else random.choice([found, numbers or found]))
    value = getattr(owner, field.name)
    change = (
        partial(mutated_module, random, donor=donor)
        if descends
        else partial(_other, random, field, donor=donor)
    )
    if not field.is_repeated:
        if field.message_type or (not descends and random.random() < 0.1):
            owner.ClearField(field.name)
        else:
            setattr(owner, field.name, change(value))
    elif descends or not (field.message_type or random.random() < 0.3):
        index = random.randrange(len(value))
        value[index] = change(value[index])
    elif random.random() < 0.5:
        del value[random.randrange(len(value))]
    else:
        value.append(random.choice(value))
    return message.SerializeToString()


def _damaged(random):
    case, donor = random.choice(_seeds()), random.choice(_seeds())
    data, weights = case.file, case.weights
    if weights and random.random() < 0.7:
        body = mutated_bytes(random, weights[:-20])
        weights = body + weights[-20:-16] + hashlib.md5(body).digest()
    elif random.random() < 0.25:
        data = mutated_bytes(random, data, order="little")
    else:
        for _ in range(random.choice([1, 1, 2, 3])):
            data = mutated_module(random, data, donor.file)
    shapes = random.choice([case.shapes] * 4 + [None, None, donor.shapes])
    return data, {"weights": weights, "input_shapes": shapes}


def bigdl_target(random):
    data, options = _damaged(random)

    def read(data):
        dl4j_import.describe(data, **options).to_dict()
        read_model(data, Options(**options)).buildable(Options())

    return data, read


def bigdl_load_target(random):
    data, options = _damaged(random)
    return data, partial(dl4j_import.load, **options)
