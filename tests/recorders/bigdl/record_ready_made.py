"""Records what only Analytics Zoo has: its ready-made models, and the folders of Spark ML.

    ZOO_PYTHON tests/recorders/bigdl/record_ready_made.py RELEASE

RELEASE is zoo-0.4.0 or zoo-0.11.2. All goes into tests/data/bigdl_recordings/RELEASE-models.npz.
"""

import shutil
import sys
import tempfile
from pathlib import Path

import engine
import numpy as np
from building import CASES, ZOO, chain
from engine import nn
from record import RECORDINGS, SAMPLES, record


def content(path):
    return np.frombuffer(Path(path).read_bytes(), np.uint8)


def spark_folder(context, class_name, outputs, folder):
    """The folder as a zip, the network's scores, and Spark's predictions."""
    from pyspark.sql import SparkSession
    from zoo.pipeline import nnframes

    network = chain(nn.Linear(4, 5), nn.Tanh(), nn.Linear(5, outputs), nn.Sigmoid())
    for tensor in engine.parameters(network.value):
        tensor.rand(-0.8, 0.8)
    x = (3 * np.random.RandomState(outputs).normal(size=(8, 4))).astype(np.float32)
    model = getattr(nnframes, class_name)(network, [4])
    model.save(str(folder / "saved"))
    frame = SparkSession(context).createDataFrame([(row,) for row in x.tolist()], ["features"])
    return {
        "folder": content(shutil.make_archive(folder / "saved", "zip", folder / "saved")),
        "input_0": x,
        "output_0": network.forward(x),
        "prediction": np.array([row.prediction for row in model.transform(frame).collect()]),
    }


def java_objects(folder):
    from bigdl.nn.criterion import ClassNLLCriterion
    from bigdl.optim.optimizer import SGD, Top1Accuracy
    from zoo.feature.common import SeqToTensor
    from zoo.pipeline.api.keras import objectives, optimizers

    layers, models = engine.keras_style()
    objects = {
        "optimizer": SGD().value,
        "zoo_optimizer": optimizers.Adam().value,
        "criterion": ClassNLLCriterion().value,
        "objective": objectives.MeanSquaredError().value,
        "metric": Top1Accuracy().value,
        "preprocessing": SeqToTensor([4]).value,
        "table": engine.to_activity([np.ones(2), np.ones(3)]),
        "tensor": engine.to_activity([np.ones(2)]),
        "module": nn.Linear(2, 3).value,
        "keras_model": models.Sequential().add(layers.Dense(2, input_shape=(3,))).value,
    }
    for name, value in objects.items():
        engine.scala("utils.File").save(value, str(folder / name), True)
    return {name: content(folder / name) for name in objects}


def write_sample(file):
    """The example of docs/bigdl.md, with a wide tensor that is sparse from the start."""
    from zoo.models.recommendation import WideAndDeep

    path = SAMPLES / "wide_and_deep.bigdl"
    path.write_bytes(file.tobytes())
    places = np.array([[0, 0, 0, 1, 1, 1], [1, 2, 9, 0, 4, 10]])
    wide = engine.common.JTensor.sparse(np.ones(6), places, np.array([2, 11]))
    deep = (np.eye(4)[[3, 0]], [[2, 5], [4, 1]], [[0.5, -1.0, 2.0], [1.5, 0.0, -0.5]])
    model = WideAndDeep.load_model(str(path))
    model.value.evaluate()
    np.save(SAMPLES / "wide_and_deep.npy", model.forward([wide, *map(np.array, deep)]))


def main(release):
    context = engine.start()
    CASES.clear()
    import cases_ready_made  # noqa: F401

    made = {n: (record, case) for n, case in CASES.items() if release in (case.only or [release])}
    if release == ZOO:
        made["nn_model"] = (spark_folder, context, "NNModel", 3)
        made["nn_classifier"] = (spark_folder, context, "NNClassifierModel", 3)
        made["nn_binary_classifier"] = (spark_folder, context, "NNClassifierModel", 1)
        made["java_objects"] = (java_objects,)
    arrays = {}
    for name, (make, *arguments) in made.items():
        with tempfile.TemporaryDirectory() as folder:
            try:
                for part, value in make(*arguments, Path(folder)).items():
                    arrays[f"{name}/{part}"] = value
            except Exception as error:
                print(f"{release} cannot run {name}: {str(error)[:400]}")
    np.savez_compressed(RECORDINGS / f"{release}-models.npz", **arrays)
    if release == ZOO:
        write_sample(arrays["wide_n_deep/model"])


if __name__ == "__main__":
    main(*sys.argv[1:])
