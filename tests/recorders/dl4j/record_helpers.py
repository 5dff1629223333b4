"""Record what DL4J computes with its default helpers and without. Needs a JDK and Maven.

Each release gets one zip in tests/data/helper_recordings. For each network of
helpers/HelperCases.java that it can run, that holds NAME/model.zip and NAME/arrays.npz: the input,
the labels, and from both runs the output and the parameters after three training steps. A
batch norm behind a sequence also has its outputs under a mask.
"""

from __future__ import annotations

import io
import shutil
import sys
import tempfile
import zipfile
from pathlib import Path

import numpy as np
from regenerate import build

from dl4j_import.checking.java import jvm
from dl4j_import.verifying.dl4j import Steps

TARGET = Path(__file__).resolve().parents[2] / "data" / "helper_recordings"
RELEASES = [f"1.0.0-{name}" for name in ("beta4", "beta5", "beta6", "beta7", "M1", "M1.1")]
STEPS = 3
MASK = (np.arange(6) < np.array([6, 4, 5, 6, 3])[:, None]).astype(float)


def run(release: str, root: Path) -> None:
    """Jobs lie under f for the forward pass, m for that with a mask and t for training, then 0
    or 1 for the helpers."""
    classpath = build(release, "helpers")
    jvm.run_java("HelperCases", [root / "f0"], classpath)
    for job in shutil.copytree(root / "f0", root / "t0").iterdir():
        np.save(job / "label_0.npy", np.random.default_rng(0).normal(size=(5, 2)))
        (job / "steps.txt").write_text(str(STEPS))
    for job in (root / "f0").glob("*_norm*"):
        if np.load(job / "input_0.npy").ndim == 3:
            np.save(shutil.copytree(job, root / "m0" / job.name) / "mask_0.npy", MASK)
    for kind in "fmt":
        shutil.copytree(root / f"{kind}0", root / f"{kind}1")
    for helpers in (0, 1):
        jvm.record(sorted(root.glob(f"?{helpers}/*")), classpath[1:], bool(helpers))


def pack(release: str, root: Path) -> None:
    TARGET.mkdir(exist_ok=True)
    with zipfile.ZipFile(TARGET / f"{release}.zip", "w") as archive:
        for name in sorted(job.name for job in (root / "f0").iterdir()):
            if any("error" in f.read_text() for f in root.glob(f"*/{name}/manifest.json")):
                continue
            arrays = {
                key: np.load(root / "t0" / name / f"{key}_0.npy") for key in ("input", "label")
            }
            for helpers, suffix in enumerate(("", "_with_helpers")):
                arrays[f"output{suffix}"] = np.load(root / f"f{helpers}" / name / "output_0.npy")
                if (masked := root / f"m{helpers}" / name / "output_0.npy").exists():
                    arrays |= {"mask": MASK, f"masked_output{suffix}": np.load(masked)}
                *_, arrays[f"parameters{suffix}"] = Steps(root / f"t{helpers}" / name, STEPS)
            np.savez_compressed(packed := io.BytesIO(), **arrays)
            archive.writestr(f"{name}/arrays.npz", packed.getvalue())
            archive.write(root / "f0" / name / "model.zip", f"{name}/model.zip")


if __name__ == "__main__":
    for each in sys.argv[1:] or RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            run(each, Path(folder))
            pack(each, Path(folder))
