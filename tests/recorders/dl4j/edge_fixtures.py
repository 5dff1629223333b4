"""Record normalizers at their edges, and pretrained embeddings. Needs a JDK and Maven."""

from run_programs import LATEST, ROOT, run

FIXTURES = ROOT / "tests" / "data" / "fixtures"
# NormalizerSerializer came with 0.8.0. The others stand on both sides of a change in ND4J.
NORMALIZER_RELEASES = (
    *("0.8.0", "0.9.1"),
    *(f"1.0.0-{name}" for name in ("beta3", "beta4", "beta7", "M1.1", "M2", "M2.1")),
)

if __name__ == "__main__":
    for release in NORMALIZER_RELEASES:
        for dtype in ("FLOAT", "DOUBLE"):
            target = FIXTURES / "normalizer_edges" / release / f"{dtype.lower()}.zip"
            run("NormalizerEdges", target, dtype, release=release)
    for release in ("1.0.0-beta4", "1.0.0-beta7", LATEST):
        run("PretrainedEmbeddings", FIXTURES / "pretrained_embeddings" / release, release=release)
