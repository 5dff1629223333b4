"""Record CSV tables, and normalizers that are made in code. Needs a JDK and Maven."""

import shutil
import tempfile

from run_programs import LATEST, ROOT, run

FIXTURES = ROOT / "tests" / "data" / "fixtures"
# These stand on both sides of a change: in the fit, in VGG16's means, and for constant columns.
RELEASES = ("0.6.0", "0.7.0", "0.7.1", "0.7.2", "1.0.0-beta2", "1.0.0-beta3", "1.0.0-M1.1", LATEST)

if __name__ == "__main__":
    iterators = "org.deeplearning4j:deeplearning4j-datavec-iterators"
    run("TableRecords", FIXTURES / "tables", artifacts=[iterators])
    for release in RELEASES:
        with tempfile.TemporaryDirectory() as folder:
            run("StatedNormalizers", folder, release=release)
            shutil.make_archive(str(FIXTURES / "stated_normalizers" / release), "zip", folder)
