"""Record what DataVec's NativeImageLoader makes of random images. Needs a JDK and Maven.

tests/data/images.zip gets each image, and the last release's arrays as
NAME@HEIGHT_WIDTH_CHANNELS_CROP.npy, where 0 is a setting that was left open. A folder for each
earlier release holds the arrays that differ from the next release's, with an empty file where
DataVec gives none. labels.json has each release's labels for the same class folders.
"""

from __future__ import annotations

import io
import json
import struct
import tempfile
import zipfile
import zlib
from pathlib import Path

import jpeglib
import numpy as np
from datavec_jars import classpaths
from PIL import ExifTags, Image
from run_programs import LATEST, PROGRAMS

from dl4j_import.checking.java import jvm

TARGET = Path(__file__).resolve().parents[2] / "data" / "images.zip"
HEIGHT, WIDTH = 12, 18
# Among them is exactly half the size, on both axes and on one.
SETTINGS = ["0_0_0_0", "5_7_3_0", "17_23_1_0", "6_9_3_0", "6_7_4_0", "7_7_3_1", "0_0_1_1"]
CLASSES = ["St. Bernard", "St Johns", "cat", "Dog", "10", "2", "v1.5.x"]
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


def write_images_that_releases_differ_on(folder: Path) -> None:
    def exif(orientation: int) -> Image.Exif:
        tags = Image.Exif()
        tags[ExifTags.Base.Orientation] = orientation
        return tags

    def orientation_6(order: str, value: str) -> bytes:
        start, kind = (b"II*\0" if order == "<" else b"MM\0*"), {"H2x": 3, "I": 4}[value]
        entry = struct.pack(f"{order}IHHHI{value}4x", 8, 1, ExifTags.Base.Orientation, kind, 1, 6)
        return b"Exif\0\0" + start + entry

    plain = (folder / "rgb.jpg").read_bytes()
    for name, segments in {
        "xmp-before-exif": [b"http://ns.adobe.com/xap/1.0/\0<x/>", orientation_6("<", "H2x")],
        "long-exif-le": [orientation_6("<", "I")],
        "long-exif-be": [orientation_6(">", "I")],
        "many-segments": [b"padding"] * 60 + [b"", b"padding"],
    }.items():
        added = b"".join(b"\xff\xe1" + struct.pack(">H", len(s) + 2) + s for s in segments)
        (folder / f"{name}.jpg").write_bytes(plain[:2] + added + plain[2:])
    noise("L").save(folder / "l-exif6.jpg", exif=exif(6))
    # Large enough to hold one of the few colours that libjpeg 9b rounds differently.
    large = Image.frombytes("RGB", (48, 40), RANDOM.bytes(48 * 40 * 3))
    large.save(folder / "full-colour.jpg", subsampling="4:4:4", quality=100)
    halved = jpeglib.from_spatial(np.array(noise("RGB")))
    halved.samp_factor = ((2, 1), (1, 1), (1, 1))
    halved.write_spatial(str(folder / "halved-downwards.jpg"))
    noise("RGB").save(folder / "exif3.png", exif=exif(3))
    noise("I;16").save(folder / "i16-exif7.tif", exif=exif(7))
    strips = {"compression": "tiff_lzw", "strip_size": 5 * 3 * WIDTH}
    noise("RGB").save(folder / "strips-exif3.tif", exif=exif(3), **strips)
    noise("1").save(folder / "stated-1.tif", tiffinfo={ExifTags.Base.BitsPerSample: 1})
    noise("1").save(folder / "fax.tif", compression="group4")
    noise("RGBA").save(folder / "lossless-rgba.webp", lossless=True)
    with_palette(2).resize((WIDTH, WIDTH)).save(folder / "interlaced.gif", interlace=True)
    pixels = RANDOM.bytes(4 * WIDTH * HEIGHT)
    header = struct.pack("<I4xI", 122 + len(pixels), 122)
    header += struct.pack("<IiiHHII16x", 108, WIDTH, HEIGHT, 1, 32, 3, len(pixels))
    header += struct.pack("<4I52x", 0xFF000000, 0xFF0000, 0xFF00, 0)
    (folder / "masks.bmp").write_bytes(b"BM" + header + pixels)


def record(
    classpath: list[Path], classes: Path, images: Path, settings: list[str]
) -> tuple[list[str], dict[str, bytes]]:
    """One release's labels, and its .npy files by name."""
    with tempfile.TemporaryDirectory() as name:
        results = Path(name)
        jvm.run_java("LoadImages", [classes, images, results, *settings], classpath)
        arrays = {f"{file.name}.npy": as_npy(file.read_bytes()) for file in results.glob("*@*")}
        return (results / "labels").read_text().splitlines(), arrays


def as_npy(result: bytes) -> bytes:
    if not result:
        return b""
    numbers = np.frombuffer(result, ">i4")
    shape, values = np.split(numbers[1:], numbers[:1])
    buffer = io.BytesIO()
    np.save(buffer, values.view(">f4").astype(np.float32).reshape(shape))
    return buffer.getvalue()


def main(scratch: Path) -> None:
    images, classes = scratch / "images", scratch / "classes"
    images.mkdir()
    write_images(images)
    write_images_that_releases_differ_on(images)
    for name in CLASSES:
        (classes / name).mkdir(parents=True)
        noise("RGB").save(classes / name / "a.png")
    entries = {file.name: file.read_bytes() for file in images.iterdir()}
    jars = classpaths(scratch)
    program = jvm.compile_java([PROGRAMS / "LoadImages.java"], jars["0.9.1"])
    labels, later = {}, {}
    for release in reversed(jars):
        labels[release], arrays = record([program, *jars[release]], classes, images, SETTINGS)
        folder = "" if release == LATEST else f"{release}/"
        entries |= {folder + name: x for name, x in arrays.items() if x != later.get(name, b"")}
        later = arrays
    entries["labels.json"] = json.dumps({"folders": CLASSES, "labels": labels}).encode()
    with zipfile.ZipFile(TARGET, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in sorted(entries):
            archive.writestr(name, entries[name])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        main(Path(scratch_folder))
