"""Recognises files that people mistake for a DL4J model."""

from __future__ import annotations

from dl4j_converters.errors import FileFormatError
from dl4j_converters.files.arrays import looks_like_array
from dl4j_converters.files.normalizers import NORMALIZER_MAGIC
from dl4j_converters.files.stream import JAVA_OBJECT_MAGIC

_BY_PREFIX = {
    JAVA_OBJECT_MAGIC: (
        "a Java-serialized object, which is never opened because that can run code; load it in "
        "the DL4J that wrote it and save it with ModelSerializer.writeModel"
    ),
    NORMALIZER_MAGIC: "a normalizer; pass the model, and this file as --normalizer (normalize=)",
    b"version https://git-lfs": "a Git LFS pointer; fetch the model with `git lfs pull`",
    b"\x89HDF": "an HDF5 file, such as a Keras model; open that with keras.saving.load_model",
    b"\x1f\x8b": "compressed with gzip; unpack it first",
}
# A deeply nested BigDL model names its first class only after a few bytes for each level.
HEAD_BYTES = 1 << 16
BIGDL_WEIGHTS_MAGIC = (3721).to_bytes(4)
_BIGDL_PACKAGE = b"com.intel.analytics."


def is_bigdl(head: bytes) -> bool:
    """A protobuf has no magic number, but starts with a module's field and holds these words."""
    is_module = head[:1] in (b"\x0a", b"\x12", b"\x1a", b"\x22", b"\x3a") and b"\x12" in head
    return is_module and (_BIGDL_PACKAGE in head or b"module_numerics" in head)


def refuse_foreign(head: bytes) -> None:
    """Raise if a file that is no zip, and begins with `head`, is no configuration either."""
    if head.startswith(JAVA_OBJECT_MAGIC) and _BIGDL_PACKAGE in head:
        raise FileFormatError(
            "it is a Java-serialized BigDL model, which is never opened because that can run "
            "code; load it in the BigDL that wrote it and save it again with saveModule"
        )
    if head.startswith(BIGDL_WEIGHTS_MAGIC):
        raise FileFormatError(
            "it is a BigDL weight file; pass the model file that saveModule wrote with it as the "
            "model, and this file as --weights (weights=)"
        )
    if not head.strip():
        raise FileFormatError("the file is empty; copy or save the model again")
    for prefix, description in _BY_PREFIX.items():
        if head.startswith(prefix):
            raise FileFormatError(f"it is {description}")
    if looks_like_array(head):
        raise FileFormatError(
            "it is a bare ND4J array; pass the JSON configuration as the model, and this file as "
            "--weights (weights=)"
        )
    if head.lstrip().startswith(b"<"):
        raise FileFormatError("it is a web page or XML; download the raw model file instead")
