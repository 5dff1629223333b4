"""What the real DL4J made of word vectors and sentences."""

import gzip
import json

import numpy as np

from dl4j_import import Sentences
from helpers import ROOT

FOLDER = ROOT / "tests" / "data" / "sentences"
RECORDED = json.loads(gzip.decompress((FOLDER / "recorded.json.gz").read_bytes()))
SENTENCES, BATCHES = RECORDED["sentences"], RECORDED["batches"]
# Words with a sigma, and what Java 17's toLowerCase makes of them.
SIGMAS = "Σ_Α Α_Σ Α’Σ ΑΣ’Α ΑΣ--Α ΑΣ—Α Α·Σ ΑΣ^Α Σ-Σ-Σ ΑΣ%Α ΑΣאΑ ΑΣΣ"  # noqa: RUF001
JAVAS_SIGMAS = "σ_α α_ς α’σ ας’α ας--α ασ—α α·σ ας^α σ-σ-ς ας%α ασאα ασς"  # noqa: RUF001


def batch_name(batch):
    return "-".join(map(str, [batch["file"], *batch["settings"].values()]))


def loader_of(batch):
    return Sentences(FOLDER / batch["file"], **batch["settings"])


def assert_recorded(arrays, batch):
    for actual, (shape, values) in zip(arrays, batch["arrays"], strict=True):
        expected = np.array(values, np.float32).reshape(shape)
        actual = np.asarray(actual)
        assert (actual.shape, actual.dtype) == (expected.shape, expected.dtype)
        np.testing.assert_allclose(actual, expected, rtol=1e-6)
