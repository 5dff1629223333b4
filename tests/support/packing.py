"""The wrappers that people keep a model zip in. Nothing here imports Keras."""

import gzip
import io
import struct
import zipfile


def packed(entries, method=zipfile.ZIP_DEFLATED, zip64=False):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for name, data in entries.items():
            info = zipfile.ZipInfo(name, (2024, 1, 1, 0, 0, 0))
            info.compress_type = method
            with archive.open(info, "w", force_zip64=zip64) as entry:
                entry.write(data)
    return with_zip64_end(file.getvalue()) if zip64 else file.getvalue()


def with_zip64_end(data):
    """Moves the directory's place into the Zip64 end record, as for a file over 4 GiB."""
    end = len(data) - 22
    count, size, offset = struct.unpack("<H2L", data[end + 10 : end + 20])
    record = struct.pack("<4sQ2H2L4Q", b"PK\6\6", 44, 45, 45, 0, 0, count, count, size, offset)
    locator = struct.pack("<4sLQL", b"PK\6\7", 0, end, 1)
    return data[:end] + record + locator + b"PK\5\6" + bytes(4) + b"\xff" * 12 + bytes(2)


def unpacked(source):
    with zipfile.ZipFile(io.BytesIO(source) if isinstance(source, bytes) else source) as archive:
        return {name: archive.read(name) for name in archive.namelist()}


def gzipped(data):
    return gzip.compress(data, 1, mtime=0)


def java_blocks(data, size=1024):
    """Raw bytes, as ObjectOutputStream frames them."""
    parts = (data[start : start + size] for start in range(0, len(data), size))
    return b"".join(
        (b"\x77" + bytes([len(p)]) if len(p) < 256 else b"\x7a" + len(p).to_bytes(4)) + p
        for p in parts
    )


def java_object(*runs, name=b"weka.classifiers.functions.Dl4jMlpClassifier"):
    """An object with no fields, whose writeObject wrote these runs of blocks."""
    description = b"\x72" + len(name).to_bytes(2) + name + bytes(8) + b"\x03\0\0\x78\x70"
    return b"\xac\xed\0\5\x73" + description + b"\x70".join(runs) + b"\x78"
