"""Starts the real BigDL or Analytics Zoo, and smooths over their releases. Runs in Python 3.7."""

import importlib
import importlib.util
import json
import os
import sys

import numpy as np

os.environ.update(
    SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable
)
os.environ.pop("SPARK_HOME", None)
IS_ZOO = importlib.util.find_spec("zoo") is not None
if IS_ZOO:
    # This puts its jar on the class path.
    importlib.import_module("zoo")
try:
    common = importlib.import_module("bigdl.dllib.utils.common")
    nn = importlib.import_module("bigdl.dllib.nn.layer")
    PACKAGE = "com.intel.analytics.bigdl.dllib"
except ImportError:
    common = importlib.import_module("bigdl.util.common")
    nn = importlib.import_module("bigdl.nn.layer")
    PACKAGE = "com.intel.analytics.bigdl"


def start(memory="1g"):
    from pyspark import SparkContext

    settings = common.create_spark_conf().setMaster("local[1]").set("spark.ui.enabled", "false")
    for key in ("host", "bindAddress"):
        settings.set(f"spark.driver.{key}", "127.0.0.1")
    context = SparkContext(conf=settings.set("spark.driver.memory", memory))
    context.setLogLevel("OFF")
    common.init_engine()
    return context


def use_dtype(dtype):
    """BigDL's Python side keeps the first number type that it is asked for."""
    common.JavaCreator._instance = None
    nn.Identity(bigdl_type=dtype)


def scala(name, package=PACKAGE):
    """A class or object in BigDL's package, such as `models.lenet.LeNet5`."""
    from pyspark import SparkContext

    found = SparkContext._jvm
    for part in f"{package}.{name}".split("."):
        found = getattr(found, part)
    return found


def keras_style():
    """The modules that hold the Keras-style layers and models."""
    names = ("bigdl.nn.keras.layer", "bigdl.nn.keras.topology")
    if IS_ZOO or PACKAGE.endswith("dllib"):
        return [zoo_api("keras.layers"), zoo_api("keras.models")]
    return [importlib.import_module(name) for name in names]


def zoo_api(name):
    """A Python module of Analytics Zoo, such as `autograd`, or its heir in BigDL 2."""
    if IS_ZOO:
        return importlib.import_module(f"zoo.pipeline.api.{name}")
    return importlib.import_module("bigdl.dllib." + name.replace("autograd", "keras.autograd"))


def float_evidence():
    """The implicit arguments of a Scala class."""
    numeric = scala("tensor.TensorNumericMath$TensorNumeric$NumericFloat$.MODULE$")
    return scala("reflect.ClassTag$.MODULE$", "scala").Float(), numeric


def java_integers(*values):
    from pyspark import SparkContext

    array = SparkContext._gateway.new_array(SparkContext._jvm.int, len(values))
    for index, value in enumerate(values):
        array[index] = value
    return array


def zoo_layer(name, *arguments, style="keras"):
    """A layer that only Scala has. Every argument must be given."""
    package = "com.intel.analytics.zoo.pipeline.api" if IS_ZOO else PACKAGE
    value = scala(f"{style}.layers.{name}", package)(*arguments, *float_evidence())
    return zoo_api("keras.base").ZooKerasLayer(value)


def parameters(module, side=1):
    """The JVM's tensors: the weights, or with `side=2` their gradients."""
    pair = module.parameters()
    return [] if pair is None else list(getattr(pair, f"_{side}")())


def to_numpy(tensor):
    """By way of text, because BigDL's own conversion rounds doubles to float."""
    from pyspark import SparkContext

    whole = tensor.contiguous()
    values = json.loads(SparkContext._jvm.java.util.Arrays.toString(whole.storage().array()))
    start = whole.storageOffset() - 1
    return np.array(values[start : start + whole.nElement()]).reshape(list(whole.size()))


def to_activity(arrays, dtype="float", sparse=()):
    """The JVM's tensor for one array, or its table for several. `sparse` holds positions."""
    arrays = [
        common.JTensor.sparse(x[x != 0], np.array(x.nonzero()), np.array(x.shape))
        if index in sparse
        else x
        for index, x in enumerate(arrays)
    ]
    passage = nn.Identity(bigdl_type=dtype)
    passage.forward(arrays[0] if len(arrays) == 1 else arrays)
    return passage.value.output()


def flattened(activity):
    if activity.isTensor():
        return [activity]
    return [part for i in range(activity.length()) for part in flattened(activity.apply(i + 1))]
