"""Train the models in tests/data/raw_models from raw files again. Needs a JDK and Maven."""

from run_programs import ROOT, run

ARTIFACTS = [
    "org.datavec:datavec-data-image",
    "org.deeplearning4j:deeplearning4j-datavec-iterators",
    "org.deeplearning4j:deeplearning4j-nlp",
]

if __name__ == "__main__":
    folder = ROOT / "tests" / "data" / "raw_models"
    run("RawModels", folder, artifacts=ARTIFACTS, options=["-Dfile.encoding=UTF-8"])
