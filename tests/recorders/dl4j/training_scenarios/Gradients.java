/** The backward pass of each kind of layer, frozen layers, and truncated BPTT. */
final class Gradients extends TrainingFamily {
    private static final String NORM = "BatchNormalization decay=0.7 eps=0.01";

    @Override
    void define() {
        convolutions();
        recurrent();
        others();
        frozen();
        truncated();
    }

    private void convolutions() {
        layer("conv_pool", Input.nchw(1, 4, 5), "ConvolutionLayer nOut=2 kernelSize=[2,2]",
                "SubsamplingLayer poolingType=MAX kernelSize=[2,2] stride=[1,2]", "DenseLayer nOut=3", SOFTMAX);
        Input image = Input.nchw(2, 3, 4);
        layer("depthwise", image, "DepthwiseConvolution2D nIn=2 kernelSize=[3,2] depthMultiplier=2", SOFTMAX);
        layer("separable", image, "SeparableConvolution2D nOut=3 kernelSize=[3,2] depthMultiplier=2", SOFTMAX);
        layer("deconv", Input.nchw(3, 1, 2), "Deconvolution2D nOut=2 kernelSize=[2,3] stride=[1,2]", SOFTMAX);
        layer("conv1d", Input.ncw(2, 5), "Convolution1DLayer nOut=3 kernelSize=2", "GlobalPoolingLayer poolingType=AVG",
                SOFTMAX);
        String conv = "ConvolutionLayer nOut=3 kernelSize=[3,2]";
        layer("batch_norm_conv", image, conv, NORM, SOFTMAX);
        layer("batch_norm_conv_variance", image, conv, NORM + " useLogStd=false", SOFTMAX);
    }

    private void recurrent() {
        tagger("layer_lstm", ADAM, LSTM, RNN_SOFTMAX);
        tagger("layer_graves_lstm", ADAM, "GravesLSTM nOut=3", RNN_SOFTMAX);
        tagger("layer_simple_rnn", ADAM, "SimpleRnn nOut=3", RNN_SOFTMAX);
        tagger("layer_bidirectional", ADAM, "Bidirectional(CONCAT, " + LSTM + ")", RNN_SOFTMAX);
        layer("last_step_masked", Input.ncw(2, 5).mask(RAGGED), "LastTimeStep(" + LSTM + ")", SOFTMAX);
        layer("lstm_pooling_masked", Input.ncw(2, 5).mask(RAGGED), LSTM, "GlobalPoolingLayer poolingType=AVG", SOFTMAX);
        layer("lstm_pooling_gaps", Input.ncw(2, 5).mask(GAPS), LSTM, "GlobalPoolingLayer poolingType=MAX", SOFTMAX);
        tagger("layer_self_attention", ADAM, "SelfAttentionLayer nOut=6 nHeads=2 headSize=3 projectInput=true",
                RNN_SOFTMAX).also("1.0.0-beta7");
    }

    private void others() {
        layer("embedding", Input.untyped(4, 1).indices(7), "EmbeddingLayer nIn=7 nOut=3 hasBias=true",
                SOFTMAX + " nIn=3");
        train("layer_embedding_sequence", ADAM, Input.untyped(4, 5).indices(7), Labels.classes(2, 5),
                "EmbeddingSequenceLayer nIn=7 nOut=3 inputLength=5", RNN_SOFTMAX + " nIn=3 dataFormat=NCW");
        layer("batch_norm", Input.ff(3), HIDDEN, NORM, SOFTMAX).also(OLDER);
        layer("batch_norm_variance", Input.ff(3), HIDDEN, NORM + " useLogStd=false", SOFTMAX);
        layer("autoencoder", Input.ff(3), "AutoEncoder nOut=4 corruptionLevel=0", SOFTMAX);
        layer("vae", Input.ff(3), "VariationalAutoencoder nOut=3 encoderLayerSizes=[4] decoderLayerSizes=[2] "
                + "pzxActivationFunction=SIGMOID reconstructionDistribution=GaussianReconstructionDistribution",
                        SOFTMAX);
        train("layer_branched_graph", ADAM, inputs(Input.ff(3), Input.ff(2)), labels(Labels.classes(2)),
                "left: " + HIDDEN + " <- a", "right: " + HIDDEN + " <- b", "sum: ElementWiseVertex(Add) <- left right",
                "top: DenseLayer nOut=3 <- sum", "merge: MergeVertex <- top left", "out: " + SOFTMAX + " <- merge");
    }

    /** The penalty shows whether a layer that gets no gradient is still updated. */
    private void frozen() {
        String options = ADAM + " l2=0.05";
        String inner = "(DenseLayer nIn=4 nOut=3 activation=TANH)";
        classifier("layer_frozen_first", options, Input.ff(4), "FrozenLayer" + inner, HIDDEN, SOFTMAX);
        classifier("layer_frozen_middle", options, Input.ff(3), HIDDEN, "FrozenLayer" + inner, SOFTMAX)
                .also("1.0.0-beta7", BETA3);
        classifier("layer_frozen_with_backprop", options, Input.ff(3), HIDDEN, "FrozenLayerWithBackprop" + inner,
                SOFTMAX);
        classifier("layer_frozen_with_backprop_plain", ADAM, Input.ff(3), HIDDEN, "FrozenLayerWithBackprop" + inner,
                SOFTMAX);
        classifier("layer_frozen_batch_norm", options, Input.ff(3), "FrozenLayer(" + NORM + ")", HIDDEN, SOFTMAX);
        classifier("layer_frozen_branch", options, Input.ff(4), "before: DenseLayer nOut=2 <- a",
                "frozen: FrozenLayer" + inner + " <- a", "after: DenseLayer nOut=2 <- a",
                "merge: MergeVertex <- before frozen after", "out: " + SOFTMAX + " <- merge");
    }

    private void truncated() {
        segments("lstm", 6, LSTM, RNN_SOFTMAX).also(OLDER);
        segments("stacked_lstm", 6, LSTM, "LSTM nOut=2", RNN_SOFTMAX);
        segments("graves_lstm", 6, "GravesLSTM nOut=3", RNN_SOFTMAX);
        segments("simple_rnn", 6, "SimpleRnn nOut=3", RNN_SOFTMAX);
        segments("graph", 6, "lstm: " + LSTM + " <- a", "out: " + RNN_SOFTMAX + " <- lstm");
        segments("short_last_segment", 7, LSTM, RNN_SOFTMAX);
        segments("short_back_length", 8, LSTM, RNN_SOFTMAX).truncated(4, 2).also(LAST_0);
        segments("short_back_length_graph", 8, "lstm: " + LSTM + " <- a", "out: " + RNN_SOFTMAX + " <- lstm")
                .truncated(4, 2);
        train("tbptt_masks", NESTEROVS, Input.ncw(2, 5).mask(RAGGED), Labels.classes(2, 5).mask(RAGGED), LSTM,
                RNN_SOFTMAX)
                .truncated(3, 3);
    }

    private Training layer(String name, Input input, String... lines) {
        return classifier("layer_" + name, ADAM, input, lines);
    }

    private Training segments(String name, int length, String... lines) {
        return train("tbptt_" + name, NESTEROVS, Input.ncw(2, length), Labels.classes(2, length), lines).truncated(3,
                3);
    }
}
