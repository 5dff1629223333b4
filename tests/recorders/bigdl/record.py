"""Records the cases in the real BigDL; CONTRIBUTING.md says how to install that.

    BIGDL_PYTHON tests/recorders/bigdl/record.py RELEASE [CASE ...]

A CASE may hold wildcards. Each case's file, inputs and outputs go into
tests/data/bigdl_recordings/RELEASE.npz.
"""

import sys
import tempfile
import zlib
from fnmatch import fnmatchcase
from pathlib import Path

import cases_autograd  # noqa: F401
import cases_containers  # noqa: F401
import cases_corners  # noqa: F401
import cases_keras  # noqa: F401
import cases_modules  # noqa: F401
import cases_zoo_apps  # noqa: F401
import cases_zoo_layers  # noqa: F401
import engine
import numpy as np
from building import CASES, LATER, NEW, OLD

RECORDINGS = Path(__file__).resolve().parents[2] / "data" / "bigdl_recordings"
SAMPLES = RECORDINGS.parents[2] / "samples" / "bigdl"
BATCH = 3


def record(case, folder):
    seed = zlib.crc32(case.name.encode()) >> 1
    engine.common.RNG().set_seed(seed)
    random = np.random.RandomState(seed)
    model = case.build()
    for tensor in () if case.refused else engine.parameters(model.value):
        tensor.rand(-0.8, 0.8)
    model.value.training() if case.backward else model.value.evaluate()
    for inner in () if case.backward else case.cells:
        inner.evaluate()
    inputs = [case.draw(random, (BATCH, *shape)).astype(np.float32) for shape in case.shapes]
    if case.used:
        model.value.forward(engine.to_activity(inputs))
    # Before the first forward pass, which changes some modules' settings.
    files = {"model": folder / "model", **({"weights": folder / "weights"} if case.apart else {})}
    model.value.saveModule(str(files["model"]), str(files["weights"]) if case.apart else None, True)
    arrays = {name: np.frombuffer(path.read_bytes(), np.uint8) for name, path in files.items()}
    arrays.update({f"input_{index}": x for index, x in enumerate(inputs)})
    if case.refused:
        return {**arrays, "refused": np.array(case.refused)}
    given = engine.to_activity(inputs, case.dtype, case.sparse)
    outputs = [engine.to_numpy(tensor) for tensor in engine.flattened(model.value.forward(given))]
    dtype = np.float64 if case.dtype == "double" else np.float32
    arrays.update({f"output_{index}": y.astype(dtype) for index, y in enumerate(outputs)})
    if case.backward:
        arrays["output_gradient"] = random.normal(size=outputs[0].shape).astype(np.float32)
        model.value.zeroGradParameters()
        model.value.backward(given, engine.to_activity([arrays["output_gradient"]]))
        arrays["input_gradient"] = engine.to_numpy(model.value.gradInput())
        for name, side in (("parameters", 1), ("gradients", 2)):
            tensors = engine.parameters(model.value, side)
            arrays[name] = np.concatenate([engine.to_numpy(each).ravel() for each in tensors])
    return arrays


def write_samples(arrays):
    SAMPLES.mkdir(exist_ok=True)
    for name, file in (("image_network", "model"), ("registered", "cosine")):
        (SAMPLES / f"{file}.bigdl").write_bytes(arrays[f"{name}/model"].tobytes())
    for part in ("input", "output"):
        np.save(SAMPLES / f"{part}.npy", arrays[f"image_network/{part}_0"])


def main(release, *names):
    def is_wanted(name):
        return any(fnmatchcase(name, pattern) for pattern in names or ["*"])

    engine.start()
    path, kept = RECORDINGS / f"{release}.npz", {}
    if names and path.exists():
        kept = {k: value for k, value in np.load(path).items() if not is_wanted(k.split("/")[0])}
    for case in CASES.values():
        if is_wanted(case.name) and release in (case.only or (OLD, *LATER)):
            try:
                with tempfile.TemporaryDirectory() as folder:
                    arrays = record(case, Path(folder))
            except Exception as error:
                cause = " ".join(str(error).split("\tat ")[0].split())[-200:]
                print(f"BigDL {release} cannot run {case.name}: {cause}")
            else:
                kept.update({f"{case.name}/{key}": value for key, value in arrays.items()})
    RECORDINGS.mkdir(exist_ok=True)
    np.savez_compressed(path, **kept)
    if release == NEW and not names:
        write_samples(kept)


if __name__ == "__main__":
    main(*sys.argv[1:])
