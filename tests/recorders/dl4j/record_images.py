"""Record what DataVec's NativeImageLoader makes of random images. Needs a JDK and Maven.

tests/data/images.zip gets each image, and its arrays as NAME@HEIGHT_WIDTH_CHANNELS_CROP.npy,
where 0 is a setting that was left open.
"""

from __future__ import annotations

import struct
import tempfile
import zipfile
import zlib
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image
from run_programs import LATEST, PROGRAMS

from dl4j_import.verify import jvm, maven

TARGET = Path(__file__).resolve().parents[2] / "data" / "images.zip"
HEIGHT, WIDTH = 12, 18
# Among them is exactly half the size, on both axes and on one.
SETTINGS = ["0_0_0_0", "5_7_3_0", "17_23_1_0", "6_9_3_0", "6_7_4_0", "7_7_3_1", "0_0_1_1"]
RANDOM = np.random.default_rng(0)


def noise(mode: str) -> Image.Image:
    return Image.frombytes(mode, (WIDTH, HEIGHT), RANDOM.bytes(4 * WIDTH * HEIGHT))


def with_palette(colours: int, is_grey: bool = False) -> Image.Image:
    image = noise("L").point(lambda value: value % colours)
    image.putpalette(
        RANDOM.integers(256, size=colours if is_grey else 3 * colours)
        .repeat(3 if is_grey else 1)
        .tolist()
    )
    return image


def png(depth: int, colour_type: int, samples: int) -> bytes:
    """Pillow does not write every depth."""

    def chunk(body: bytes) -> bytes:
        return struct.pack(">I", len(body) - 4) + body + struct.pack(">I", zlib.crc32(body))

    rows = b"".join(b"\0" + RANDOM.bytes(-(-WIDTH * samples * depth // 8)) for _ in range(HEIGHT))
    header = struct.pack(">IIBBBBB", WIDTH, HEIGHT, depth, colour_type, 0, 0, 0)
    chunks = (b"IHDR" + header, b"IDAT" + zlib.compress(rows), b"IEND")
    return b"\x89PNG\r\n\x1a\n" + b"".join(map(chunk, chunks))


def write_images(folder: Path) -> None:
    modes = {
        "png": "1 L LA RGB RGBA I;16",
        "jpg": "L RGB CMYK",
        "bmp": "1 L RGB RGBA",
        "tif": "1 L LA RGB RGBA CMYK I;16 F",
        "pnm": "1 L RGB",
        "webp": "RGB RGBA",
        "gif": "L",
    }
    for suffix, names in modes.items():
        for mode in names.split():
            noise(mode).save(folder / f"{mode.replace(';', '').lower()}.{suffix}")
    for suffix in ("png", "bmp", "gif", "tif"):
        with_palette(200).save(folder / f"palette.{suffix}")
        with_palette(13, is_grey=True).save(folder / f"grey-palette.{suffix}")
    for suffix in ("png", "gif"):
        with_palette(13).save(folder / f"transparent-palette.{suffix}", transparency=3)
    noise("L").save(folder / "transparent-l.png", transparency=3)
    noise("RGB").save(folder / "progressive.jpg", progressive=True, subsampling="4:2:2")
    noise("RGB").save(folder / "lzw.tif", compression="tiff_lzw")
    noise("RGB").save(folder / "jpeg.tif", compression="jpeg")
    noise("RGB").save(folder / "lossless.webp", lossless=True)
    noise("RGBA").convert("RGB").convert("RGBA").save(folder / "opaque.tif")
    noise("RGB").save(folder / "xmp.jpg", xmp=b'<rdf:Description tiff:Orientation="6"/>')
    for name, form in {
        "rgba16": (16, 6, 4),
        "l2": (2, 0, 1),
        "la16": (16, 4, 2),
        "rgb16": (16, 2, 3),
    }.items():
        (folder / f"{name}.png").write_bytes(png(*form))
    turned = [(n, suffix) for n in range(1, 9) for suffix in ("jpg", "tif")] + [
        (6, "png"),
        (6, "webp"),
    ]
    for orientation, suffix in turned:
        exif = Image.Exif()
        exif[ExifTags.Base.Orientation] = orientation
        noise("RGB").save(folder / f"exif{orientation}.{suffix}", exif=exif)


if __name__ == "__main__":
    natives = [
        f"org.bytedeco:{library}:{maven._classifier()}"
        for library in ("opencv:4.5.5-1.5.7", "leptonica:1.82.0-1.5.7")
    ]
    jars = jvm.resolve_classpath(LATEST, ["org.datavec:datavec-data-image", *natives])
    classpath = [jvm.compile_java([PROGRAMS / "LoadImages.java"], jars), *jars]
    with tempfile.TemporaryDirectory() as images, tempfile.TemporaryDirectory() as arrays:
        write_images(Path(images))
        jvm.run_java("LoadImages", [images, arrays, *SETTINGS], classpath, capture=False)
        with zipfile.ZipFile(TARGET, "w", zipfile.ZIP_DEFLATED) as archive:
            for file in sorted([*Path(images).iterdir(), *Path(arrays).iterdir()]):
                archive.write(file, file.name)
