"""Measures the time and memory that loading word vectors takes.

    python benchmarks/word_vectors.py [--words 1000000] [FORMAT ...]

Each file is read in a fresh process. Memory is the peak resident size above the size after the
imports, as Linux reports it. The vectors repeat after 1,000 words, so that a file is quick to make.
"""

from __future__ import annotations

import argparse
import json
import multiprocessing
import re
import struct
import tempfile
import time
import zipfile
from pathlib import Path

import numpy as np
from isal import igzip

import dl4j_import

SIZE = 300
FORMATS = ("binary", "text", "binary.gz", "text.gz", "arrays.zip")


def write(path: Path, words: int) -> None:
    rows = np.random.default_rng(0).normal(size=(1000, SIZE)).astype("<f4")
    if path.suffix == ".zip":
        write_arrays(path, rows, words)
        return
    if path.stem == "binary":
        vectors = [row.tobytes() for row in rows]
    else:
        vectors = [" ".join(f"{number:.5f}" for number in row).encode() for row in rows]
    with igzip.open(path, "wb", compresslevel=1) if path.suffix else path.open("wb") as file:
        file.write(b"%d %d\n" % (words, SIZE))
        for index in range(words):
            file.write(b"word%d %b\n" % (index, vectors[index % len(vectors)]))


def write_arrays(path: Path, rows: np.ndarray, words: int) -> None:
    """The zip of writeWord2Vec, whose vocabulary takes about 440 bytes for each word."""
    with zipfile.ZipFile(path, "w") as archive:
        with archive.open("vocabulary.json", "w", force_zip64=True) as file:
            file.write(b'{"VocabList":[')
            for index in range(words):
                item = json.dumps({"index": index, "word": f"word{index}", "rest": "x" * 370})
                file.write(b"," * (index > 0) + json.dumps({"VocabItem": item}).encode())
            file.write(b"]}")
        with archive.open("syn0.bin", "w", force_zip64=True) as file:
            mode, info = b"\0\x10MIXED_DATA_TYPES", [2, words, SIZE, SIZE, 1, 8192, 1, ord("c")]
            file.write(mode + struct.pack(">q6s8q", len(info), b"\0\4LONG", *info))
            file.write(mode + struct.pack(">q7s", words * SIZE, b"\0\5FLOAT"))
            for start in range(0, words, len(rows)):
                file.write(rows[: words - start].astype(">f4").tobytes())


def resident_bytes(field: str) -> int:
    return 1024 * int(re.findall(rf"{field}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def measure(path: Path) -> str:
    before, start = resident_bytes("VmRSS"), time.perf_counter()
    own = dl4j_import.WordVectors(path).matrix.nbytes
    seconds, peak = time.perf_counter() - start, resident_bytes("VmHWM") - before
    return f"{seconds:.1f} s, {peak / 1e6:.0f} MB, {peak / own:.2f} times the matrix"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=", ".join(FORMATS))
    parser.add_argument("--words", type=int, default=1_000_000)
    options = parser.parse_args()
    for name in options.formats or FORMATS:
        with tempfile.TemporaryDirectory() as folder:
            write(path := Path(folder) / name, options.words)
            with multiprocessing.get_context("spawn").Pool(1) as pool:
                print(f"{name}, {options.words} words: {pool.apply(measure, [path])}", flush=True)


if __name__ == "__main__":
    main()
