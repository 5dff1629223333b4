"""Keeps one `.keras` file per registered class in tests/saved, with DL4J's numbers for it.

Running this adds the missing ones. A file that is there is never rewritten: it
stands for what users have saved.
"""

import warnings

import keras
import numpy as np

import bigdl_recorded
import dl4j_import
import dl4j_layers
from dl4j_layers.indices import with_checks_as_layers
from ode_recorded import Solved
from recorded import TESTS, Recorded, matched_recordings
from trained import Trained
from worked_examples import merged_images, without_variance

SAVED = TESTS / "saved"
# These files go on with the steps of a training recording.
TRAINED = {"TrainingModel": "tbptt_masks", "Updaters": "resume", "Loss": "loss_center"}
SOLVED = {
    "OdeVertex": "time_gradient_timed",
    "BatchStandardize": "cifar10_float",
    "ConcatZeros": "zeros_images",
    "DuplicateScalar": "duplicate_scalar",
}
FROM_ZOO = {"Constant": "zoo_parameters", "Expand": "zoo_broadcasts", "MatMul": "zoo_products"}
LAYERS = sorted(set(dl4j_layers.__all__) - TRAINED.keys())


def classes_in(model):
    compiled = [model.optimizer, *keras.tree.flatten(model.loss)] if model.compiled else []
    classes = {type(part) for part in [model, *model._flatten_layers(), *compiled]}
    return {cls.__name__ for cls in classes if cls.__module__.startswith("dl4j_layers")}


def keep(name, model, inputs, outputs):
    dl4j_import.export(model, SAVED / f"{name}.keras")
    arrays = {f"input_{i}": x for i, x in enumerate(inputs)}
    np.savez(SAVED / f"{name}.npz", **arrays, **{f"output_{i}": y for i, y in enumerate(outputs)})


def main():
    missing = set(dl4j_layers.__all__) - {path.stem for path in SAVED.glob("*.keras")}
    for name in missing & TRAINED.keys():
        dl4j_import.export(Trained.named(TRAINED[name]).load(), SAVED / f"{name}.keras")
        missing.remove(name)
    if "ShapeMatchVertex" in missing:
        keep("ShapeMatchVertex", *merged_images())
        missing.remove("ShapeMatchVertex")
    for name in missing & SOLVED.keys():
        case = Solved(SOLVED[name])
        keep(name, case.load(compile=False), case.inputs, case.outputs)
        missing.remove(name)
    for name in missing & FROM_ZOO.keys():
        case = bigdl_recorded.case(FROM_ZOO[name], bigdl_recorded.ZOO)
        keep(name, case.load(), case.inputs, case.outputs)
        missing.remove(name)
    if "SampleGaussian" in missing:
        keep("SampleGaussian", *without_variance())
        missing.remove("SampleGaussian")
    if "InferenceModel" in missing:
        recorded = Recorded.named("dense")
        keep("InferenceModel", recorded.load(), recorded.inputs, recorded.outputs)
        missing.remove("InferenceModel")
    if "IndexCheck" in missing:
        recorded = Recorded.named("embedding")
        model = keras.Model(*with_checks_as_layers(recorded.load()))
        keep("IndexCheck", model, recorded.inputs, recorded.outputs)
        missing.remove("IndexCheck")
    if "ReferenceKernel" in missing:
        recorded = Recorded.named("frozen_conv_batch_norm")
        model = recorded.load(kernels="reference")
        keep("ReferenceKernel", model, recorded.inputs, recorded.outputs)
        missing.remove("ReferenceKernel")
    for path in sorted(matched_recordings(), key=lambda path: path.stat().st_size):
        if missing and not path.stem.startswith("steps_"):
            recorded = Recorded(path, path.parent.name)
            model = recorded.load()
            for name in classes_in(model) & missing:
                keep(name, model, [*recorded.inputs, *recorded.masks.values()], recorded.outputs)
                missing.remove(name)
    if missing:
        raise SystemExit(f"no recording uses {sorted(missing)}")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main()
