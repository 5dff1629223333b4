"""Record what DataVec's TransformProcess makes of rows, in both dialects. Needs a JDK and Maven."""

import gzip
import tempfile
from pathlib import Path

from run_programs import LATEST, ROOT, run

FIXTURES = ROOT / "tests" / "data" / "fixtures" / "processes"

if __name__ == "__main__":
    FIXTURES.mkdir(exist_ok=True)
    for release in (LATEST, "1.0.0-alpha"):
        with tempfile.TemporaryDirectory() as folder:
            cases = Path(folder) / "cases.json"
            run("ProcessRecords", cases, release=release, artifacts=["org.datavec:datavec-api"])
            packed = gzip.compress(cases.read_bytes(), mtime=0)
            (FIXTURES / f"{release}.json.gz").write_bytes(packed)
