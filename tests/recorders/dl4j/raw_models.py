"""Train the models in tests/data/raw_models, samples/table and samples/text from raw files again.

Needs a JDK and Maven.
"""

from run_programs import ROOT, run

ARTIFACTS = [
    "org.datavec:datavec-data-image",
    "org.deeplearning4j:deeplearning4j-datavec-iterators",
    "org.deeplearning4j:deeplearning4j-nlp",
]
SAMPLES = {
    "table": ["data.csv", "model.zip", "scores.npy"],
    "text": ["labels.txt", "model.zip", "scores.npy", "sentences.txt", "vectors.txt"],
}

if __name__ == "__main__":
    folder = ROOT / "tests" / "data" / "raw_models"
    run("RawModels", folder, artifacts=ARTIFACTS, options=["-Dfile.encoding=UTF-8"])
    for kind, names in SAMPLES.items():
        for name in names:
            (folder / kind / name).replace(ROOT / "samples" / kind / name)
