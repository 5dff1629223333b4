"""The part of BigDL's protobuf schema that a forward pass depends on.

A nested module is declared as bytes and parsed on its own, because protobuf stops at 100 levels.
Packed numbers are declared as bytes too, so that NumPy reads them without a Python loop.
"""

from __future__ import annotations

from functools import cache
from typing import Any

from dl4j_converters.errors import FileFormatError

# Each field is "number type name", and `*` repeats it.
_MESSAGES = {
    "Module": (
        "1 bytes name, 2 *bytes children, 3 Tensor weight, 4 Tensor bias, 5 *bytes sources, "
        "7 bytes class_name, 8 *Entry attributes, 9 bytes version, 11 bytes name_postfix, "
        "12 int32 id, 13 Shape input_shape, 16 *Tensor parameters"
    ),
    "Tensor": (
        "2 *int32 sizes, 3 *int32 strides, 4 int32 offset, 7 bool is_scalar, 8 Storage storage, "
        "10 int32 kind"
    ),
    "Storage": "2 *bytes floats, 3 *bytes doubles, 9 int32 id",
    "Entry": "1 bytes key, 2 Value value",
    "Value": (
        "3 int32 int32, 4 int64 int64, 5 float float, 6 double double, 7 bytes text, "
        "8 bool flag, 10 Tensor tensor, 13 bytes module, 14 Table table, 15 Array array, "
        "16 int32 data_format"
    ),
    "Array": (
        "3 *int32 int32, 4 *int64 int64, 5 *float float, 6 *double double, 7 *bytes text, "
        "8 *bool flag, 10 *Tensor tensor"
    ),
    "Table": "2 *Entry entries",
    "Shape": "3 *int32 sizes, 4 *Shape parts",
}


@cache
def _module_class() -> Any:
    from google.protobuf import descriptor_pb2, descriptor_pool, message_factory

    kinds = descriptor_pb2.FieldDescriptorProto
    file = descriptor_pb2.FileDescriptorProto(name="bigdl.proto", syntax="proto2")
    for message_name, fields in _MESSAGES.items():
        message = file.message_type.add(name=message_name)
        for number, kind, name in map(str.split, fields.split(", ")):
            label = kinds.LABEL_REPEATED if kind.startswith("*") else kinds.LABEL_OPTIONAL
            field = message.field.add(name=name, number=int(number), label=label)
            kind = kind.lstrip("*")
            if kind in _MESSAGES:
                field.type, field.type_name = kinds.TYPE_MESSAGE, f".{kind}"
            else:
                field.type = getattr(kinds, f"TYPE_{kind.upper()}")
    pool = descriptor_pool.DescriptorPool()
    pool.Add(file)
    return message_factory.GetMessageClass(pool.FindMessageTypeByName("Module"))


def parse_module(data: bytes) -> Any:
    from google.protobuf.message import DecodeError

    try:
        return _module_class().FromString(data)
    except DecodeError:
        raise FileFormatError(
            "the BigDL model is cut short or damaged: its protobuf messages do not fit its bytes; "
            "copy or save it again"
        ) from None
