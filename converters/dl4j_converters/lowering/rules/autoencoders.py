"""The encoders of layers that DL4J can pretrain."""

from __future__ import annotations

from dl4j_converters.errors import UnsupportedError
from dl4j_converters.lowering.builder import Builder, rule
from dl4j_converters.lowering.rules.dense import dense
from dl4j_converters.lowering.rules.dropout import dropped
from dl4j_converters.network.tensors import Value
from dl4j_converters.nodes import activations
from dl4j_converters.nodes import autoencoders as nodes

_HIDDEN_UNITS = {
    "BINARY": activations.ActivationSigmoid(),
    "RECTIFIED": activations.ActivationReLU(),
    "IDENTITY": activations.ActivationIdentity(),
    "SOFTMAX": activations.ActivationSoftmax(),
}


@rule(nodes.AutoEncoder)
def lower_autoencoder(node: nodes.AutoEncoder, build: Builder, x: Value) -> Value:
    return dense(build, dropped(build, node, x), node.n_out, node.activation_fn)


@rule(nodes.RBM)
def lower_rbm(node: nodes.RBM, build: Builder, x: Value) -> Value:
    if node.hidden_unit not in _HIDDEN_UNITS:
        raise UnsupportedError(
            "an RBM with GAUSSIAN hidden units adds random noise to every output; to get the mean, "
            "set its hiddenUnit to IDENTITY in the configuration"
        )
    return dense(build, dropped(build, node, x), node.n_out, _HIDDEN_UNITS[node.hidden_unit])


@rule(nodes.VariationalAutoencoder)
def lower_variational(node: nodes.VariationalAutoencoder, build: Builder, x: Value) -> Value:
    for index, units in enumerate(node.encoder_layer_sizes):
        x = dense(build, x, units, node.activation_fn, prefix=f"e{index}", role="encoder")
    return dense(build, x, node.n_out, node.pzx_activation_fn, prefix="pZXMean")
