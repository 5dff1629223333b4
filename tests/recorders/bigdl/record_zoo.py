"""Saves and runs the networks that come with BigDL, with random weights.

BIGDL_PYTHON tests/recorders/bigdl/record_zoo.py FOLDER NAME ...
"""

import math
import sys
from pathlib import Path

import engine
import numpy as np


def resnet(form):
    options = engine.scala("utils.T").apply()
    options.update("depth", 50)
    images = getattr(engine.scala("models.resnet.ResNet$DatasetType$ImageNet$"), "MODULE$")
    options.update("dataSet" if form == "apply" else "dataset", images)
    return getattr(engine.scala("models.resnet.ResNet"), form)(1000, options)


def bundled(name, form, *arguments):
    return lambda: getattr(engine.scala(f"models.{name}"), form)(*arguments)


LARGE = (3, 224, 224)
NETWORKS = {
    "lenet": (bundled("lenet.LeNet5", "apply", 10), (28, 28)),
    "lenet_graph": (bundled("lenet.LeNet5", "graph", 10), (28, 28)),
    "vgg_cifar": (bundled("vgg.VggForCifar10", "apply", 10, True), (3, 32, 32)),
    "vgg16": (bundled("vgg.Vgg_16", "apply", 1000, True), LARGE),
    "inception_v1": (bundled("inception.Inception_v1", "apply", 1000, True), LARGE),
    "inception_v1_graph": (bundled("inception.Inception_v1", "graph", 1000, True), LARGE),
    "resnet50": (lambda: resnet("apply"), LARGE),
    "resnet50_graph": (lambda: resnet("graph"), LARGE),
}


def randomize(model, gain):
    """At a scale at which the input still shows in the output."""
    for tensor in engine.parameters(model):
        sizes = list(tensor.size())
        fan_in = int(np.prod(sizes[2:] if len(sizes) == 5 else sizes[1:]))
        bound = math.sqrt(6 / fan_in)
        tensor.rand(-bound, bound) if len(sizes) > 1 else tensor.rand(-gain, gain)
    statistics = list(model.getExtraParameter() or ())
    for index, tensor in enumerate(statistics):
        tensor.rand(0.7, 1.5) if index % 2 else tensor.rand(-0.2, 0.2)


def main(folder, *names):
    engine.start(memory="5g")
    engine.common.RNG().set_seed(1)
    for name in names:
        make, shape = NETWORKS[name]
        model, stem = make(), Path(folder) / name
        randomize(model, 1.8 if name == "vgg_cifar" else 1.2)
        model.evaluate()
        model.saveModule(f"{stem}.bigdl", f"{stem}.bin" if name == "vgg16" else None, True)
        x = np.random.RandomState(1).normal(size=(2, *shape)).astype(np.float32)
        y = engine.to_numpy(model.forward(engine.to_activity([x])))
        np.savez(f"{stem}.npz", input=x, output=y.astype(np.float32))


if __name__ == "__main__":
    main(*sys.argv[1:])
