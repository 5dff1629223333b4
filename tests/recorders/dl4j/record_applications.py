"""Runs keras.applications in the real DL4J, for the support table. Needs a JDK and Maven.

python tests/recorders/dl4j/record_applications.py [NAME...]
"""

import json
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "support"))

import dl4j_import
from lifted_applications import RESULTS, SIZES, compared, results


def outcome(name):
    with tempfile.TemporaryDirectory() as folder:
        try:
            result, spread = compared(name, Path(folder))
        except dl4j_import.UnsupportedError as error:
            return {"refused": str(error).splitlines()[:2][-1].split(": ", 1)[-1]}
    errors = {"error": result.largest_error, "helpers": result.helpers[-1].error, "spread": spread}
    return {"ok": result.ok} | {key: float(f"{value:.1e}") for key, value in errors.items()}


if __name__ == "__main__":
    for chosen in sys.argv[1:] or SIZES:
        found = {chosen: outcome(chosen)}
        print(found, flush=True)
        RESULTS.parent.mkdir(exist_ok=True)
        text = json.dumps(results() | found, indent=1, sort_keys=True)
        RESULTS.write_text(text + "\n", encoding="utf-8")
