"""Record NativeImageLoader's `asMatrix(ImageIO.read(file))`. Needs a JDK and Maven.

tests/data/buffered_images.zip is laid out as images.zip is. It holds only the images that
images.zip lacks, and the arrays of both. unsteady.txt names the images whose arrays differ
between runs from 1.0.0-beta4 on, because they hold memory that was never set. Those are not kept.
"""

from __future__ import annotations

import tempfile
import zipfile
from pathlib import Path

import record_images
from datavec_jars import classpaths
from PIL import Image, ImageCms
from record_images import noise, png, record, with_palette
from run_programs import LATEST, PROGRAMS

from dl4j_import.checking.java import jvm

TARGET = record_images.TARGET.with_name("buffered_images.zip")
SETTINGS = ["0_0_0_0_1", "5_7_3_0_1", "7_5_1_1_1", "6_7_4_0_1"]
RELEASES = [LATEST, *(f"1.0.0-{name}" for name in ("M1.1", "beta7", "beta4", "beta3")), "0.9.1"]


def write_images(folder: Path) -> None:
    for colours in (2, 4, 16, 17):
        for suffix in ("png", "gif"):
            with_palette(colours).save(folder / f"colours{colours}.{suffix}")
    with_palette(200).resize((21, 19)).save(folder / "interlaced200.gif", interlace=True)
    with_palette(200).save(folder / "transparent200.png", transparency=3)
    with_palette(13).save(folder / "byte-palette13.png", bits=8)
    noise("RGB").save(folder / "transparent-rgb.png", transparency=(1, 2, 3))
    noise("1").resize((64, 40)).save(folder / "wide-1.png")
    noise("RGB").resize((13, 17)).save(folder / "odd.bmp")
    noise("L").resize((13, 17)).save(folder / "odd-l.bmp")
    (folder / "l4.png").write_bytes(png(4, 0, 1))
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    for suffix in ("png", "jpg"):
        noise("RGB").save(folder / f"profile.{suffix}", icc_profile=profile)
    for sampling in ("4:2:0", "4:2:2"):
        photo = noise("RGB").resize((37, 29), Image.Resampling.BICUBIC)
        photo.save(folder / f"odd{sampling.replace(':', '')}.jpg", subsampling=sampling)


def main(scratch: Path, jars: dict[str, list[Path]]) -> None:
    images, classes = scratch / "images", scratch / "classes"
    (classes / "a").mkdir(parents=True)
    noise("RGB").save(classes / "a" / "a.png")
    images.mkdir()
    write_images(images)
    entries = {file.name: file.read_bytes() for file in images.iterdir()}
    with zipfile.ZipFile(record_images.TARGET) as archive:
        suffixes = (".png", ".jpg", ".bmp", ".gif")
        archive.extractall(images, [name for name in archive.namelist() if name.endswith(suffixes)])
    program = jvm.compile_java([PROGRAMS / "LoadImages.java"], jars["0.9.1"])
    recorded = {
        release: record([program, *jars[release]], classes, images, SETTINGS)[1]
        for release in RELEASES
    }
    unsteady = {
        file.name
        for file in images.iterdir()
        if len({arrays[f"{file.name}@{SETTINGS[0]}.npy"] for arrays in recorded.values()}) > 1
    }
    entries["unsteady.txt"] = "\n".join(sorted(unsteady)).encode()
    later = {}
    for release, every in recorded.items():
        dropped = () if release in RELEASES[-2:] else unsteady
        arrays = {name: x for name, x in every.items() if name.split("@")[0] not in dropped}
        folder = "" if release == LATEST else f"{release}/"
        entries |= {folder + name: x for name, x in arrays.items() if x != later.get(name, b"")}
        later = arrays
    with zipfile.ZipFile(TARGET, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in sorted(entries):
            archive.writestr(name, entries[name])


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        main(Path(scratch_folder), classpaths(Path(scratch_folder)))
