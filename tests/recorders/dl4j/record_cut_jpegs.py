"""Record what each DataVec makes of JPEG files that are cut short. Needs a JDK and Maven.

tests/data/cut_jpegs.npz gets each file's bytes by its name, and its pixels as RELEASE/NAME where
they differ from the next release's. They are empty where DataVec throws.
"""

from __future__ import annotations

import io
import tempfile
from pathlib import Path

import jpeglib
import numpy as np
from datavec_jars import classpaths
from PIL import ExifTags, Image
from record_images import RANDOM, TARGET, record
from run_programs import PROGRAMS

from dl4j_import.checking.java import jvm

WIDTH, HEIGHT = 21, 53


def cut_files(scratch: Path) -> dict[str, bytes]:
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    files = {}
    for name, (mode, options) in {
        "colour": ("RGB", {}),
        "full-colour": ("RGB", {"subsampling": "4:4:4"}),
        "grey-turned": ("L", {"exif": exif}),
        "progressive": ("RGB", {"progressive": True}),
    }.items():
        buffer = io.BytesIO()
        image = Image.frombytes(mode, (WIDTH, HEIGHT), RANDOM.bytes(3 * WIDTH * HEIGHT))
        image.save(buffer, "JPEG", **options)
        whole = buffer.getvalue()
        start = whole.index(b"\xff\xda")
        files[f"{name}-half.jpg"] = whole[: (start + len(whole)) // 2]
        files[f"{name}-no-end.jpg"] = whole[:-2]
    files["progressive-scans-lost.jpg"] = whole[: whole.rindex(b"\xff\xc4")] + b"\xff\xd9"
    halved = jpeglib.from_spatial(np.array(image))
    halved.samp_factor = ((2, 1), (1, 1), (1, 1))
    halved.write_spatial(str(scratch / "halved.jpg"))
    files["halved-downwards.jpg"] = (scratch / "halved.jpg").read_bytes()[:-400]
    return files


def main(scratch: Path, jars: dict[str, list[Path]]) -> None:
    images, classes, files = scratch / "images", scratch / "classes", cut_files(scratch)
    for folder in (images, classes / "one"):
        folder.mkdir(parents=True)
        for name, contents in files.items():
            (folder / name).write_bytes(contents)
    entries = {name: np.frombuffer(contents, np.uint8) for name, contents in files.items()}
    program, later = jvm.compile_java([PROGRAMS / "LoadImages.java"], jars["0.9.1"]), {}
    for release in reversed(jars):
        _, arrays = record([program, *jars[release]], classes, images, ["0_0_0_0"])
        for name, npy in arrays.items():
            if npy != later.get(name):
                pixels = np.load(io.BytesIO(npy)) if npy else np.zeros(0)
                # Some releases give freed memory for a progressive file.
                with np.errstate(invalid="ignore"):
                    entries[f"{release}/{name.partition('@')[0]}"] = pixels.astype(np.uint8)
        later = arrays
    np.savez_compressed(TARGET.with_name("cut_jpegs.npz"), **entries)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch_folder:
        main(Path(scratch_folder), classpaths(Path(scratch_folder)))
