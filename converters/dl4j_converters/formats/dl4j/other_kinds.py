"""Recognises files that people mistake for a DL4J model."""

from __future__ import annotations

import re
from collections.abc import Collection, Iterable

from dl4j_converters.containers.signatures import (
    SIGNATURE_BYTES,
    WORD_VECTORS,
    refuse_bulky,
    refuse_kinds,
    refuse_placeholder,
)
from dl4j_converters.containers.text import decoded
from dl4j_converters.errors import FileFormatError, UnsupportedError

_KERAS = "a Keras model; open that with keras.saving.load_model, or convert it to a .zip for DL4J"
_SAMEDIFF = (
    "a SameDiff graph, which holds operations and no layers; only a MultiLayerNetwork or a "
    "ComputationGraph from ModelSerializer can be converted"
)
# FlatBuffers have no magic number, so a graph is told by which fields its root table has.
SAMEDIFF_START = rb"SDNB|.\0{3,11}.\0.\0\0\0\x04\0\x08\0\x0c\0\x10\0\x14\0\x18\0"
SAMEDIFF_ENTRY = r"samediff\.fb|.*\.sdnb"
_PYTORCH = "a PyTorch model or a Python pickle, which is never opened; use PyTorch for it"
_NUMPY = "NumPy data, not a model; open it with numpy.load"

_OTHER_KINDS = {
    rb"(\xfe\xff)?\0\x0aNORMALIZER": (
        "a normalizer; pass the model, and this file as --normalizer (normalize=)"
    ),
    rb"\0.(JAVACPP|HEAP|DIRECT|LONG_SHAPE|MIXED_DATA_TYPES)|\0\0\0.*\0\x04real": (
        "a bare ND4J array; pass the JSON configuration as the model, and this file as "
        "--weights (weights=)"
    ),
    rb"\x89HDF": (
        "an HDF5 file, such as a Keras model, which can only be made into a DL4J zip: "
        "`dl4j-import convert model.h5 -o model.zip`"
    ),
    rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]": (
        "an ONNX model, or a TensorFlow saved_model.pb; open it with ONNX Runtime or TensorFlow"
    ),
    rb"....TFL3": "a TensorFlow Lite model; open it with LiteRT",
    SAMEDIFF_START: _SAMEDIFF,
    rb"\x93NUMPY": _NUMPY,
    rb"\x80[\x02-\x05]": _PYTORCH,
    rb"7z\xbc\xaf|Rar!\x1a|\xfd7zXZ|BZh[1-9]1AY|\x28\xb5\x2f\xfd": (
        "an archive of a kind that is not opened (7z, RAR, xz, bzip2 or zstd); unpack it first"
    ),
}
# By the name of one of its entries.
_OTHER_ARCHIVES = {
    r"model\.weights\.(h5|npz)": _KERAS,
    r"saved_model\.pb": "a TensorFlow SavedModel; open that with tf.saved_model.load",
    SAMEDIFF_ENTRY: _SAMEDIFF,
    r"syn0\.(txt|bin)": WORD_VECTORS,
    r"data\.pkl": _PYTORCH,
    r".*\.npy": _NUMPY,
}


def refuse_foreign(head: bytes) -> None:
    """Raise if a file that is no zip, and begins with `head`, is of another known kind."""
    refuse_placeholder(head)
    refuse_bulky(head)
    refuse_kinds(head, _OTHER_KINDS)
    if _is_flat_buffer(head):
        raise FileFormatError(f"it is a FlatBuffers file, such as {_SAMEDIFF}")


def refuse_binary(head: bytes) -> None:
    """Raise if a configuration is no text, or is a placeholder in another charset."""
    if text := decoded(head[:SIGNATURE_BYTES]).lstrip():
        refuse_placeholder(text.encode())
    if re.search(r"[\0-\x08]", text) and not text.startswith("{"):
        raise FileFormatError(
            f"it is not a DL4J model, but binary data that begins with {head[:8].hex(' ')}; "
            "expected a zip from ModelSerializer, or a JSON or YAML configuration"
        )


def refuse_transform_process(keys: Iterable[str]) -> None:
    """Raise if JSON or YAML with these keys is DataVec's TransformProcess, or its Schema."""
    found = {key.lower() for key in keys}
    if "actionlist" in found or (found & {"@class", "schema"} and "columns" in found):
        kind = "TransformProcess" if "actionlist" in found else "Schema"
        raise UnsupportedError(
            f"it is a DataVec {kind}, which is neither a model nor its data; pass a "
            "TransformProcess as --process, or as Table(process=)"
        )


def archive_kind(names: Collection[str]) -> str | None:
    """What a zip or folder with these files is, if it is no DL4J model."""
    for pattern, description in _OTHER_ARCHIVES.items():
        if any(map(re.compile(pattern).fullmatch, names)):
            return description
    return None


def _is_flat_buffer(head: bytes) -> bool:
    """It has no magic number, but begins with the offset of a table that points to its index."""
    table = int.from_bytes(head[:4], "little")
    if not 8 <= table <= min(len(head), SIGNATURE_BYTES) - 4 or table % 4:
        return False
    index = table - int.from_bytes(head[table : table + 4], "little", signed=True)
    size = int.from_bytes(head[index : index + 2], "little")
    return index >= 4 and 4 <= size <= 256 and size % 2 == 0
