"""Times the search for models against reading the first kilobyte of every file.

    python benchmarks/finding.py [--files 100000]

The tree has sources, JSON, XML, YAML, CSV and images, 100 to a folder, with 20 models, a jar and a
pom.xml. The two are timed in turns, with the files in the system's cache.
"""

from __future__ import annotations

import argparse
import json
import os
import random
import shutil
import statistics
import tempfile
import time
import zipfile
from pathlib import Path

from dl4j_import.migration.finding import find_models

MODEL = Path(__file__).parents[1] / "samples" / "shapes" / "model.zip"
MODELS, ROUNDS = 20, 5
CONTENTS = {
    "java": b"package app;\n\n" + b"    int count = items.size() + 1;\n" * 60,
    "class": b"\xca\xfe\xba\xbe" + random.Random(0).randbytes(2000),
    "json": json.dumps({f"key{n}": {"name": "value", "size": n} for n in range(60)}).encode(),
    "xml": b"<?xml version='1.0'?>\n" + b"<item name='a'>text</item>\n" * 70,
    "yml": b"server:\n" + b"  port: 8080\n" * 150,
    "csv": b"5.1,3.5,1.4,0.2,0\n" * 110,
    "png": b"\x89PNG\r\n\x1a\n" + random.Random(1).randbytes(2000),
    "txt": b"Some words of a review, as a data set holds them.\n" * 40,
}
POM = """<project><dependencies><dependency><groupId>org.deeplearning4j</groupId>
<artifactId>deeplearning4j-core</artifactId><version>1.0.0-M2.1</version>
</dependency></dependencies></project>"""


def write_tree(root: Path, count: int) -> None:
    kinds = list(CONTENTS.items())
    for index in range(count):
        folder = root / f"module{index // 10_000}" / f"package{index // 100}"
        if index % 100 == 0:
            folder.mkdir(parents=True)
        suffix, content = kinds[index % len(kinds)]
        (folder / f"File{index}.{suffix}").write_bytes(content)
    for index in range(MODELS):
        with zipfile.ZipFile(shutil.copy(MODEL, root / f"model{index}.zip"), "a") as archive:
            archive.comment = b"%d" % index
    with zipfile.ZipFile(root / "app.jar", "w", zipfile.ZIP_DEFLATED) as jar:
        for index in range(1000):
            jar.writestr(f"app/File{index}.class", CONTENTS["class"])
        jar.write(root / "model0.zip", "model.zip")
    (root / "pom.xml").write_text(POM)


def read_heads(root: Path) -> None:
    for folder, _, names in os.walk(root):
        for name in names:
            with open(os.path.join(folder, name), "rb") as file:  # noqa: PTH118, PTH123
                file.read(1024)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    count = parser.parse_args().files
    with tempfile.TemporaryDirectory() as folder:
        write_tree(root := Path(folder), count)
        assert len(find_models(root).models) == MODELS
        seconds: dict[str, list[float]] = {"reading": [], "finding": []}
        for _ in range(ROUNDS):
            for name, run in (("reading", read_heads), ("finding", find_models)):
                start = time.perf_counter()
                run(root)
                seconds[name].append(time.perf_counter() - start)
    reading, finding = map(statistics.median, seconds.values())
    print(f"reading {reading:.2f} s, finding {finding:.2f} s, ratio {finding / reading:.2f}")


if __name__ == "__main__":
    main()
