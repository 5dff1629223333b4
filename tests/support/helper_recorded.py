"""Runs of DL4J with its native helpers and without."""

import io
import zipfile

import numpy as np

from recorded import DATA

RECORDINGS = DATA / "helper_recordings"
BETA7 = "1.0.0-beta7"


def cases(release):
    with zipfile.ZipFile(RECORDINGS / f"{release}.zip") as archive:
        names = {name.partition("/")[0] for name in archive.namelist()}
        return {
            n: (
                archive.read(f"{n}/model.zip"),
                np.load(io.BytesIO(archive.read(f"{n}/arrays.npz"))),
            )
            for n in sorted(names)
        }
