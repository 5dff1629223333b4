"""Asks TensorFlow, with no GPU, whether it has a GPU kernel for each operation of a graph."""

import functools

import keras
import tensorflow as tf
from tensorflow.python.framework import kernels

# The text of a failed check, in a neural ODE.
EXCEPTIONS = {("Const", "string")}


@functools.cache
def _gpu_kernels(operation):
    registered = kernels.get_registered_kernels_for_op(operation).kernel
    return [
        each for each in registered if each.device_type in ("GPU", "DEFAULT") and not each.label
    ]


def _allows(kernel, node):
    for constraint in kernel.constraint:
        value = node.attr[constraint.name]
        wanted = [value.type] if value.type else value.list.type
        if not set(wanted) <= set(constraint.allowed_values.list.type):
            return False
    return True


def _nodes(model, with_gradients):
    def run(inputs):
        if not with_gradients:
            return model(inputs, training=False)
        with tf.GradientTape() as tape:
            tape.watch(inputs)
            outputs = model(inputs, training=True)
        return outputs, tape.gradient(outputs, [inputs, [v.value for v in model.trainable_weights]])

    specs = keras.tree.map_structure(lambda x: tf.TensorSpec(x.shape, x.dtype), model.input)
    graph = tf.function(run, autograph=False).get_concrete_function(specs).graph.as_graph_def()
    return [*graph.node, *(node for each in graph.library.function for node in each.node_def)]


def without_gpu_kernel(model, with_gradients=False):
    """Each such operation, as (its name, its dtypes)."""
    return {
        (node.op, *(tf.as_dtype(v.type).name for _, v in sorted(node.attr.items()) if v.type))
        for node in _nodes(model, with_gradients)
        if not any(_allows(kernel, node) for kernel in _gpu_kernels(node.op))
    } - EXCEPTIONS
