"""Record YoloUtils, a binary threshold and the fetcher of MNIST. Needs a JDK and Maven.

tests/data/boxes_and_digits.zip gets the inputs, and answers.json.
"""

from __future__ import annotations

import struct
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from run_programs import PROGRAMS, ROOT

from dl4j_import.checking.java import jvm

# In 1.0.0-M2.1, some boxes lose their classes.
RELEASE = "1.0.0-beta7"


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    grid = random.random((1, 2, 5 + 3, 4, 7), np.float32)
    grid[:, :, 2:4] = 1 + 3 * grid[:, :, 2:4]
    # So that confidences tie with each other and with the thresholds.
    grid[:, :, 4] = np.round(16 * grid[:, :, 4]) / 16
    np.save(folder / "grid.npy", grid.reshape(1, -1, 4, 7))
    (folder / "images").write_bytes(struct.pack(">4I", 2051, 3, 28, 28) + random.bytes(3 * 28 * 28))
    (folder / "labels").write_bytes(struct.pack(">2I", 2049, 3) + bytes([7, 0, 9]))
    jars = jvm.resolve_classpath(RELEASE, ["org.deeplearning4j:deeplearning4j-datasets"])
    program = jvm.compile_java([PROGRAMS / "BoxesAndDigits.java"], jars)
    jvm.run_java("BoxesAndDigits", [folder], [program, *jars])
    target = ROOT / "tests" / "data" / "boxes_and_digits.zip"
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for file in sorted(folder.iterdir()):
            archive.writestr(file.name, file.read_bytes())


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
