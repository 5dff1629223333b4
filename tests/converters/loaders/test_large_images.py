import struct
import sys
import zlib

import numpy as np
import pytest
from PIL import Image

from dl4j_converters.loaders import images_pixels
from dl4j_import import FileFormatError, Images, limits
from helpers import python
from image_recordings import FILES, recordings


def png(width, height, rows=0):
    """A colour PNG of one grey, which holds only `rows` of the rows that it claims."""

    def chunk(body):
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    packer = zlib.compressobj(1)
    data = b"".join(packer.compress(b"\0" + b"\x50" * 3 * width) for _ in range(rows))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + data + packer.flush(), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


@pytest.mark.parametrize(
    ("size", "cause"),
    [
        ((13_000, 13_000), "169,000,000 pixels, but the limit is 128,000,000.*--limit pixels=N"),
        ((170_000_000, 1), "--limit pixels=N"),
        ((1, 100_000_000), "limit for a side is 1,048,576"),
    ],
)
def test_a_large_image_is_refused_by_its_header(size, cause, tmp_path):
    (tmp_path / "large.png").write_bytes(png(*size))
    with pytest.raises(FileFormatError, match=rf"large\.png: .*{cause}"):
        Images(5, 7, 3).arrays(tmp_path / "large.png")


def test_the_size_to_stretch_to_is_limited_too():
    with pytest.raises(FileFormatError, match=r"stretched to 50,000 x 40,000.*pixels=N"):
        Images(50_000, 40_000, 3).arrays(FILES["rgb.png"])


@pytest.mark.parametrize("name", ["rgb.png", "rgb.jpg", "rgb.bmp", "exif6.tif", "lzw.tif"])
def test_only_our_limit_counts(name, monkeypatch):
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 20)
    monkeypatch.setattr(images_pixels, "_BAND_PIXELS", 1)
    loader, expected = next(recordings(name))
    with limits(pixels=12 * 18):
        np.testing.assert_array_equal(loader.arrays(FILES[name])[0], expected)
    with limits(pixels=12 * 18 - 1), pytest.raises(FileFormatError, match="pixels=N"):
        loader.arrays(FILES[name])
    assert Image.MAX_IMAGE_PIXELS == 20


@pytest.mark.parametrize("name", ["rgb.png", "rgb16.png", "palette.tif", "cmyk.jpg"])
def test_bands_of_rows_join_up(name, monkeypatch):
    monkeypatch.setattr(images_pixels, "_BAND_PIXELS", 95)
    for loader, expected in recordings(name):
        np.testing.assert_array_equal(loader.arrays(FILES[name])[0], expected)


@pytest.mark.long
@pytest.mark.skipif(sys.platform != "linux", reason="the memory cap is Linux's")
def test_a_phones_photo_is_read_in_a_gigabyte(tmp_path):
    (tmp_path / "photo.png").write_bytes(png(12_000, 9_000, rows=9_000))
    program = """
        import re, resource, sys
        from dl4j_import import Images
        used = int(re.search(r"VmData:\\s*(\\d+)", open("/proc/self/status").read())[1]) * 1024
        resource.setrlimit(resource.RLIMIT_DATA, (used + 1_000_000_000,) * 2)
        print(Images(28, 20, 1).arrays(sys.argv[1])[0].mean())
    """
    assert float(python(program, tmp_path / "photo.png")) == 0x50
