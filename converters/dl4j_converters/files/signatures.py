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


def refuse_foreign(head: bytes) -> None:
    """Raise if a file that is no zip, and begins with `head`, is no configuration either."""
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
