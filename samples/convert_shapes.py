"""Converts the sample model, which DL4J trained to tell four shapes apart, and runs the result.

python samples/convert_shapes.py [OUTPUT_FOLDER]
"""

import os
import sys
from pathlib import Path

import numpy as np

import dl4j_import

SAMPLE = Path(__file__).resolve().parent / "shapes"
SHADES = " .:*#"

# TensorFlow reads these when it starts, which is at the first `load`. The first turns off its log,
# which reports a missing GPU as an error. Exceptions and Python's warnings still show.
os.environ.setdefault("TF_CPP_MIN_LOG_LEVEL", "3")
# Its notice about oneDNN ignores the log level, and a model this small gains nothing from oneDNN.
os.environ.setdefault("TF_ENABLE_ONEDNN_OPTS", "0")


def convert(folder: Path) -> Path:
    # Without DL4J's loss and optimizer, the file needs nothing but Keras.
    model = dl4j_import.load(SAMPLE / "model.zip", compile=False)
    # The name chooses the format. One with no ending is a SavedModel.
    for name in ("shapes", "shapes.keras"):
        dl4j_import.export(model, folder / name, overwrite=True)
        print(f"Wrote {folder / name}")
    return folder / "shapes.keras"


def show_predictions(path: Path) -> None:
    import keras

    # The written file, on arrays for which DL4J's own output was recorded.
    images, theirs = np.load(SAMPLE / "images.npy"), np.load(SAMPLE / "dl4j_output.npy")
    ours = keras.saving.load_model(path).predict_on_batch(images)

    # The same pictures as image files, which a pipeline reads and scales as Java did.
    pipeline = dl4j_import.Pipeline(
        SAMPLE / "model.zip",
        labels=SAMPLE / "classes.txt",
        normalize=dl4j_import.Normalizer.image_scaler(),
    )
    files = sorted(SAMPLE.glob("pictures/*/*.png"), key=lambda file: file.name)
    results = pipeline.predict(files)

    print()
    pictures = images[:4].reshape(4, 16, 16)
    for row in range(0, 16, 2):
        cells = pictures[:, row : row + 2].max(axis=1) * (len(SHADES) - 0.01)
        print("   ".join("".join(SHADES[int(cell)] for cell in line) for line in cells))
    print("   ".join(f"{each.label} {each.scores.max():.0%}".center(16) for each in results[:4]))
    right = sum(each.label == file.parent.name for each, file in zip(results, files, strict=True))
    print(f"\n{right} of {len(files)} held-out images right.")
    print(f"Largest difference from DL4J's own output: {np.abs(ours - theirs).max():.1e}")


if __name__ == "__main__":
    show_predictions(convert(Path(sys.argv[1] if sys.argv[1:] else "build")))
