import java.util.ArrayList;
import java.util.List;

/** Every activation, in parallel branches grouped by the release that added them. */
final class Activations extends Family {
    @Override
    void define() {
        branches("activations_classic", "IDENTITY", "SIGMOID", "TANH", "RELU", "LEAKYRELU", "ELU", "SOFTMAX",
                "SOFTPLUS", "SOFTSIGN", "HARDTANH").alsoFloat().everyRelease();
        branches("activation_cube", "CUBE").alsoFloat();
        branches("activation_hard_sigmoid", "HARDSIGMOID").alsoFloat();
        branches("activation_rational_tanh", "RATIONALTANH").alsoFloat();
        branches("activation_rectified_tanh", "RECTIFIEDTANH").alsoFloat();
        branches("activation_selu", "SELU").alsoFloat();
        branches("activation_rrelu", "RRELU", "ActivationRReLU(0.4, 0.9)").alsoFloat().everyRelease();
        branches("activation_slopes", "ActivationLReLU(0.3)", "ActivationLReLU(1.7)", "ActivationELU(0.6)");
        branches("activation_swish_relu6", "SWISH", "RELU6").alsoFloat();
        branches("activation_thresholded_relu", "THRESHOLDEDRELU", "ActivationThresholdedReLU(2.5)").alsoFloat();
        branches("activation_gelu", "GELU", "ActivationGELU(true)").alsoFloat();
        branches("activation_mish", "MISH").alsoFloat();
        branches("activation_relu_options", "ActivationReLU(3.0, null, null)", "ActivationReLU(null, 1.5, null)",
                "ActivationReLU(null, null, 0.2)", "ActivationReLU(4.0, 1.5, 0.2)", "ActivationReLU(4.0, -2.0, 0.2)",
                "ActivationReLU(3.0, null, 0.2)", "ActivationReLU(4.0, 1.5, null)");
        branches("activation_transform_names", "'abs'", "'exp'", "'step'", "'sin'", "'sign'").only("0.7.1", "0.6.0");

        stack("activation_layer", Input.ff(5), "DenseLayer nOut=6", "ActivationLayer activation=RELU",
                "ActivationLayer activation=SIGMOID", "OutputLayer(MSE) nOut=4 activation=IDENTITY").alsoFloat();
        // In 0.9.1 the ActivationLayer overwrites the array that the sum reads too.
        graph("activation_layer_beside_skip", Input.ff(5), "dense: DenseLayer nOut=6 <- a",
                "relu: ActivationLayer activation=RELU <- dense", "sum: ElementWiseVertex(Add) <- relu dense")
                .everyRelease();
        for (String layer : new String[] {"ActivationLayer activation=RELU", "PReLULayer inputShape=[6]"}) {
            String name = layer.startsWith("P") ? "prelu" : "activation_layer";
            String[] lines = {"dense: DenseLayer nOut=6 <- a", "relu: " + layer + " <- dense"};
            graph(name + "_skipped_no_workspace", Input.ff(5), lines[0], lines[1], "sum: ElementWiseVertex(Add) <- relu dense")
                    .defaults("inferenceWorkspaceMode=NONE").everyRelease();
            graph(name + "_after_output", Input.ff(5), lines).outputs("dense", "relu").everyRelease();
        }
        String[] onInput = {"relu: ActivationLayer activation=RELU <- a", "sum: ElementWiseVertex(Add) <- relu a"};
        graph("activation_layer_on_input", Input.ff(5), onInput).everyRelease();
        graph("activation_layer_on_input_no_workspace", Input.ff(5), onInput)
                .defaults("inferenceWorkspaceMode=NONE").everyRelease();
        graph("prelu_on_input", Input.ff(5), "relu: PReLULayer inputShape=[5] <- a", onInput[1]).everyRelease();

        // Up to 0.7.1 the slope of "leakyrelu" depends on the layer's class.
        stack("leaky_relu_by_layer", Input.nchw(3, 4, 5), "ConvolutionLayer nOut=4 kernelSize=[3,2]",
                "DenseLayer nOut=6", "OutputLayer(MSE) nOut=5 activation=LEAKYRELU")
                .defaults("activation=LEAKYRELU").everyRelease();
        stack("leaky_relu_alpha", Input.ff(5), "DenseLayer nOut=6", "ActivationLayer activation=LEAKYRELU",
                "OutputLayer(MSE) nOut=5").defaults("activation=LEAKYRELU leakyreluAlpha=0.3").only("0.7.1", "0.6.0");
        stack("leaky_relu_recurrent", Input.ncw(3, 5), "GravesLSTM nOut=4", "RnnOutputLayer(MSE) nOut=6")
                .defaults("activation=LEAKYRELU").only("0.7.2", "0.7.1", "0.6.0");

        String softmax = "ActivationLayer activation=SOFTMAX";
        stack("softmax_sequence", Input.ncw(3, 5), softmax).everyRelease();
        stack("softmax_image", Input.nchw(3, 4, 5), softmax);
        stack("softmax_nwc", Input.nwc(5, 3), softmax);
        stack("softmax_conv2d", Input.nchw(3, 4, 6), "ConvolutionLayer nOut=4 kernelSize=[2,2] activation=SOFTMAX");
        stack("softmax_conv2d_nhwc", Input.nhwc(4, 6, 3),
                "ConvolutionLayer nOut=4 kernelSize=[2,2] activation=SOFTMAX dataFormat=NHWC");
        stack("softmax_conv1d", Input.ncw(3, 7), "Convolution1DLayer nOut=4 kernelSize=3 activation=SOFTMAX");
        stack("softmax_conv3d", Input.ncdhw(3, 2, 4, 5),
                "Convolution3D nOut=4 kernelSize=[2,2,1] activation=SOFTMAX dataFormat=NCDHW");
        stack("softmax_lstm", Input.ncw(3, 5), "LSTM nOut=4 activation=SOFTMAX");
        stack("softmax_simple_rnn", Input.ncw(3, 5), "SimpleRnn nOut=4 activation=SOFTMAX");
        stack("softmax_embedding_sequence", Input.untyped(3, 5).indices(9),
                "EmbeddingSequenceLayer nIn=9 nOut=4 inputLength=5 activation=SOFTMAX");
        oneOutput();
    }

    /** Up to beta4, softmax takes a single column for one vector. */
    private void oneOutput() {
        String one = " nOut=1 activation=SOFTMAX";
        String[] releases = {"0.9.1", "1.0.0-beta2", "1.0.0-beta4"};
        stack("softmax_one_output", Input.ff(2), "OutputLayer(MSE)" + one).everyRelease();
        stack("softmax_one_example", Input.ff(2).batch(1), "OutputLayer(MSE)" + one).only(releases);
        graph("softmax_one_feature", Input.ff(2), "dense: DenseLayer" + one + " <- a", "tanh: DenseLayer nOut=1 <- a",
                "loss: LossLayer(MSE) activation=SOFTMAX <- tanh", "own: DenseLayer nOut=1 <- a",
                "layer: ActivationLayer activation=SOFTMAX <- own").only(releases);
        stack("softmax_one_per_step", Input.ncw(3, 5), "RnnOutputLayer(MSE)" + one).only(releases);
        stack("softmax_one_dense_per_step", Input.ncw(3, 5).mask("11100", "11111"), "DenseLayer" + one,
                "RnnOutputLayer(MSE) nOut=2").only(releases);
        stack("softmax_one_lstm", Input.ncw(3, 5), "GravesLSTM" + one).only(releases);
        stack("softmax_one_sequence", Input.ncw(3, 5).batch(1), "GravesLSTM nOut=1",
                "ActivationLayer activation=SOFTMAX").only(releases);
        stack("softmax_one_rnn_loss", Input.ncw(3, 5), "GravesLSTM nOut=1",
                "RnnLossLayer(MSE) activation=SOFTMAX").only(releases);
        stack("softmax_one_channel", Input.nchw(2, 3, 4), "ConvolutionLayer nOut=1 kernelSize=[2,2]",
                "CnnLossLayer(MSE) activation=SOFTMAX").only(releases);
        stack("softmax_one_embedding", Input.untyped(4, 1).indices(9), "EmbeddingLayer nIn=9" + one).only(releases);
    }

    private Scenario branches(String name, String... activations) {
        List<String> lines = new ArrayList<>();
        for (String activation : activations) {
            String label = activation.replaceAll("Activation|\\(.*|'", "").toLowerCase() + "_" + lines.size();
            lines.add(label + ": DenseLayer nOut=7 activation=" + activation + " <- a");
        }
        return graph(name, Input.ff(2).batch(8).range(-10, 10), lines.toArray(new String[0]));
    }
}
