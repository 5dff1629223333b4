"""Recognises files that people mistake for a DL4J model."""

from __future__ import annotations

import json
import re
from collections.abc import Collection

from dl4j_converters.errors import FileFormatError

# A deeply nested BigDL model names its first class only after a few bytes for each level.
HEAD_BYTES = 1 << 16
_SIGNATURE_BYTES = 1024
BIGDL_WEIGHTS_MAGIC = (3721).to_bytes(4)
_BIGDL_PACKAGE = b"com.intel.analytics."
_KERAS = "a Keras model; open that with keras.saving.load_model"
_SAMEDIFF = (
    "a SameDiff graph, which holds operations and no layers; only a MultiLayerNetwork or a "
    "ComputationGraph from ModelSerializer can be converted"
)
_WORD_VECTORS = (
    "a set of word vectors, not a network; read them as text or with gensim, and put them into "
    "a keras.layers.Embedding"
)
_PYTORCH = "a PyTorch model or a Python pickle, which is never opened; use PyTorch for it"
_NUMPY = "NumPy data, not a model; open it with numpy.load"
_NUMBER = rb"-?\d+[.,]\d+([eE][-+]?\d+)?"

# Each pattern is matched at the start of the file.
_PLACEHOLDERS = {
    rb"version https://(git-lfs|hawser)": "a Git LFS pointer; fetch the file with `git lfs pull`",
    rb"(/annex|[./]*\.git/annex)/objects/": "a git-annex pointer; fetch it with `git annex get`",
    rb"\s*<[!?a-zA-Z]": "a web page or XML; download the raw model file instead",
    rb"\0{64}": "filled with zeros at its start, as after a failed copy; copy or save it again",
}
_BULKY = {
    rb"\d+ \d+( \d+)? *\r?\n\S+ |\S+( " + _NUMBER + rb"){2}\s": _WORD_VECTORS,
    rb".{257}ustar": "a tar archive; unpack it and pass the model inside",
}
_OTHER_KINDS = {
    re.escape(BIGDL_WEIGHTS_MAGIC): (
        "a BigDL weight file; pass the model file that saveModule wrote with it as the model, and "
        "this file as --weights (weights=)"
    ),
    rb"(\xfe\xff)?\0\x0aNORMALIZER": (
        "a normalizer; pass the model, and this file as --normalizer (normalize=)"
    ),
    rb"\0.(JAVACPP|HEAP|DIRECT|LONG_SHAPE|MIXED_DATA_TYPES)|\0\0\0.*\0\x04real": (
        "a bare ND4J array; pass the JSON configuration as the model, and this file as "
        "--weights (weights=)"
    ),
    rb"\x89HDF": "an HDF5 file, such as a Keras model; open that with keras.saving.load_model",
    rb"\x08[\x01-\x20][\x12\x1a\x22\x28\x32\x3a\x42]": (
        "an ONNX model, or a TensorFlow saved_model.pb; open it with ONNX Runtime or TensorFlow"
    ),
    rb"....TFL3": "a TensorFlow Lite model; open it with LiteRT",
    rb"SDNB": _SAMEDIFF,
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
    r"samediff\.fb|.*\.sdnb": _SAMEDIFF,
    r"syn0\.txt": _WORD_VECTORS,
    r"data\.pkl": _PYTORCH,
    r".*\.npy": _NUMPY,
}


def is_bigdl(head: bytes) -> bool:
    """A protobuf has no magic number, but starts with a module's field and holds these words."""
    is_module = head[:1] in (b"\x0a", b"\x12", b"\x1a", b"\x22", b"\x3a") and b"\x12" in head
    return is_module and (_BIGDL_PACKAGE in head or b"module_numerics" in head)


def java_object(head: bytes) -> str:
    """Why a Java object stream is refused."""
    if _BIGDL_PACKAGE in head:
        return (
            "it is a Java-serialized BigDL model, which is never opened because that can run "
            "code; load it in the BigDL that wrote it and save it again with saveModule"
        )
    return (
        "it is a Java-serialized object, which is never opened because that can run code; load it "
        "in the DL4J that wrote it and save it with ModelSerializer.writeModel"
    )


def refuse_placeholder(head: bytes) -> None:
    """Raise for what a failed download or checkout leaves in place of any file."""
    if not head or (not head.strip() and len(head) < HEAD_BYTES):
        raise FileFormatError("the file is empty; copy or save the model again")
    _refuse(head, _PLACEHOLDERS)
    _refuse(_as_text(head).encode(), _PLACEHOLDERS)


def refuse_bulky(head: bytes) -> None:
    """Raise for the kinds that are too large to unpack only to find out."""
    if not head.lstrip().startswith(b"{"):
        _refuse(head, _BULKY)


def refuse_foreign(head: bytes) -> None:
    """Raise if a file that is no zip, and begins with `head`, is of another known kind."""
    refuse_placeholder(head)
    refuse_bulky(head)
    _refuse(head, _OTHER_KINDS)
    if _is_flat_buffer(head):
        raise FileFormatError(f"it is a FlatBuffers file, such as {_SAMEDIFF}")


def refuse_binary(head: bytes) -> None:
    if re.search(r"[\0-\x08]", _as_text(head)) and not _as_text(head).lstrip().startswith("{"):
        raise FileFormatError(
            f"it is not a DL4J model, but binary data that begins with {head[:8].hex(' ')}; "
            "expected a zip from ModelSerializer, or a JSON or YAML configuration"
        )


def archive_kind(names: Collection[str]) -> str | None:
    """What a zip or folder with these files is, if it is no DL4J model."""
    for pattern, description in _OTHER_ARCHIVES.items():
        if any(map(re.compile(pattern).fullmatch, names)):
            return description
    return None


def _refuse(head: bytes, kinds: dict[bytes, str]) -> None:
    for pattern, description in kinds.items():
        if re.match(pattern, head[:_SIGNATURE_BYTES], re.DOTALL):
            raise FileFormatError(f"it is {description}")


def _as_text(head: bytes) -> str:
    return head[:_SIGNATURE_BYTES].decode(json.detect_encoding(head), "ignore")


def _is_flat_buffer(head: bytes) -> bool:
    """It has no magic number, but begins with the offset of a table that points to its index."""
    table = int.from_bytes(head[:4], "little")
    if not 8 <= table <= min(len(head), _SIGNATURE_BYTES) - 4 or table % 4:
        return False
    index = table - int.from_bytes(head[table : table + 4], "little", signed=True)
    size = int.from_bytes(head[index : index + 2], "little")
    return index >= 4 and 4 <= size <= 256 and size % 2 == 0
