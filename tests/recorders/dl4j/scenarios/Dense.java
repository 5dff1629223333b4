/** Layers on flat features, with the output, embedding and pretraining layers. */
final class Dense extends Family {
    @Override
    void define() {
        stack("dense", Input.ff(5), "DenseLayer nOut=6", "OutputLayer(MCXENT) nOut=4 activation=SOFTMAX")
                .alsoHalf().everyRelease();
        stack("dense_no_bias", Input.ff(5), "DenseLayer nOut=6 hasBias=false",
                "OutputLayer(MSE) nOut=4 activation=IDENTITY hasBias=false");
        stack("dense_layer_norm", Input.ff(5), "DenseLayer nOut=6 hasLayerNorm=true").alsoFloat().everyRelease();
        stack("dense_layer_norm_no_bias", Input.ff(5), "DenseLayer nOut=6 hasLayerNorm=true hasBias=false");
        stack("dense_layer_norm_small_spread", Input.ff(5).range(-0.03, 0.03),
                "DenseLayer nOut=6 hasLayerNorm=true hasBias=false activation=IDENTITY");
        stack("dense_layer_norm_one_unit", Input.ff(5), "DenseLayer nOut=1 hasLayerNorm=true");
        stack("dropout", Input.ff(5), "DenseLayer nOut=6 dropOut=0.6", "DropoutLayer(0.7)",
                "OutputLayer(MSE) nOut=4 activation=IDENTITY dropOut=0.8").alsoFloat();
        stack("dropout_kinds", Input.ff(5), "DenseLayer nOut=6 dropOut=GaussianNoise(0.5) weightNoise=DropConnect(0.5)",
                "DropoutLayer dropOut=AlphaDropout(0.6)", "DenseLayer nOut=4 dropOut=GaussianDropout(0.3)");
        stack("loss", Input.ff(5), "DenseLayer nOut=4", "LossLayer(MCXENT) activation=SOFTMAX").alsoFloat();
        stack("center_loss", Input.ff(5), "CenterLossOutputLayer(MCXENT) nOut=4 activation=SOFTMAX").alsoFloat();
        stack("ocnn", Input.ff(5), "DenseLayer nOut=6",
                "OCNNOutputLayer hiddenLayerSize=4 activation=ActivationSigmoid").alsoFloat();
        stack("elementwise_multiplication", Input.ff(5), "ElementWiseMultiplicationLayer nIn=5 nOut=5").alsoFloat();
        stack("frozen", Input.ff(5), "FrozenLayer(DenseLayer nIn=5 nOut=6 activation=SIGMOID)",
                "OutputLayer(MSE) nOut=4 activation=IDENTITY").alsoFloat();
        stack("frozen_with_backprop", Input.ff(5), "FrozenLayerWithBackprop(DenseLayer nIn=5 nOut=6)",
                "FrozenLayerWithBackprop(OutputLayer(MSE) nIn=6 nOut=4 activation=SIGMOID)").alsoFloat();
        stack("frozen_conv_batch_norm", Input.nchw(3, 5, 4), "FrozenLayer(ConvolutionLayer nOut=4 kernelSize=[3,2])",
                "FrozenLayer(BatchNormalization)", "OutputLayer(MSE) nOut=3 activation=IDENTITY");
        stack("repeat_vector", Input.ff(5), "DenseLayer nOut=4", "RepeatVector repetitionFactor=6")
                .defaults("inferenceWorkspaceMode=NONE").alsoFloat();
        stack("repeat_vector_nwc", Input.ff(5), "DenseLayer nOut=4", "RepeatVector repetitionFactor=6 dataFormat=NWC");

        stack("prelu", Input.ff(5), "PReLULayer inputShape=[5]").alsoFloat();
        stack("prelu_after_stride", Input.ncw(3, 9), "Convolution1DLayer nOut=2 kernelSize=2 stride=2",
                "PReLULayer inputShape=[2,4]");
        stack("prelu_image", Input.nchw(3, 5, 4), "PReLULayer inputShape=[3,5,4]").everyRelease();
        stack("prelu_shared_space", Input.nchw(3, 5, 4), "PReLULayer inputShape=[3,5,4] sharedAxes=[2,3]");
        stack("prelu_shared_channels", Input.nchw(3, 5, 4), "PReLULayer inputShape=[3,5,4] sharedAxes=[1]");
        stack("prelu_sequence", Input.ncw(3, 5), "PReLULayer inputShape=[3,5] sharedAxes=[2]");
        stack("prelu_nhwc", Input.nhwc(5, 4, 3), "PReLULayer inputShape=[5,4,3] sharedAxes=[1,2]");

        embeddings();
        pretraining();
    }

    private void embeddings() {
        stack("embedding", Input.untyped(6, 1).indices(9), "EmbeddingLayer nIn=9 nOut=4").alsoFloat();
        stack("embedding_bias", Input.untyped(6, 1).indices(9),
                "EmbeddingLayer nIn=9 nOut=4 hasBias=true activation=SIGMOID");
        stack("embedding_per_step", Input.untyped(2, 1, 5).indices(9), "RnnToFeedForwardPreProcessor",
                "EmbeddingLayer nIn=9 nOut=4", "FeedForwardToRnnPreProcessor", "GravesLSTM nIn=4 nOut=3");
        String sequence = "EmbeddingSequenceLayer nIn=9 nOut=4 inputLength=5";
        stack("embedding_sequence", Input.untyped(3, 5).indices(9), sequence).alsoFloat();
        stack("embedding_sequence_bias", Input.untyped(3, 5).indices(9),
                sequence + " hasBias=true activation=SIGMOID inferInputLength=false");
        stack("embedding_sequence_rank3", Input.untyped(2, 1, 5).indices(9), sequence, "LSTM nIn=4 nOut=3");
        stack("embedding_sequence_any_length", Input.untyped(3, 7).indices(9),
                "EmbeddingSequenceLayer nIn=9 nOut=4 inferInputLength=true");
        stack("embedding_sequence_nwc", Input.untyped(2, 5).indices(9), sequence + " outputDataFormat=NWC",
                "LSTM nIn=4 nOut=3 dataFormat=NWC");
    }

    private void pretraining() {
        String output = "OutputLayer(MSE) nOut=2 activation=IDENTITY";
        stack("autoencoder", Input.ff(5), "AutoEncoder nOut=4 corruptionLevel=0.3", output).alsoFloat().everyRelease();
        for (String unit : new String[] {"BINARY", "RECTIFIED", "IDENTITY", "SOFTMAX"}) {
            stack("rbm_" + unit.toLowerCase(), Input.ff(5), "RBM nOut=4 hiddenUnit=" + unit, output);
        }
        String vae = "VariationalAutoencoder nOut=4 encoderLayerSizes=[6,3] decoderLayerSizes=[2,7] "
                + "pzxActivationFunction=SIGMOID reconstructionDistribution=";
        stack("vae_gaussian", Input.ff(5), vae + "GaussianReconstructionDistribution", output).alsoFloat();
        stack("vae_bernoulli", Input.ff(5), vae + "BernoulliReconstructionDistribution", output);
        stack("vae_exponential", Input.ff(5), vae + "ExponentialReconstructionDistribution", output);
        stack("vae_loss_wrapper", Input.ff(5), vae + "LossFunctionWrapper(TANH, LossMSE)", output);
        stack("vae_composite", Input.ff(5), vae + "CompositeReconstructionDistribution([2,3], "
                + "[GaussianReconstructionDistribution, BernoulliReconstructionDistribution], 5)", output);
    }
}
