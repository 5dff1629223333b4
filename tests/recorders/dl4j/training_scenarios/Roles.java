/** Which parameters count as weights, and which as biases, for each setting that tells them apart. */
final class Roles extends TrainingFamily {
    private static final String BETA7 = "1.0.0-beta7";
    private static final String M1 = "1.0.0-M1.1";
    /** Constant noise makes the steps repeatable. */
    private static final String UNCONSTRAINED = ADAM + PENALIZED + " l1=0.02 l2=0.05 l2Bias=0.2"
            + era(" biasUpdater=Nesterovs(0.1, 0.7) weightNoise=WeightNoise(ConstantDistribution(0.125))", "");
    private static final String SETTINGS = UNCONSTRAINED + era(" constrainWeights=[NonNegativeConstraint]", "");

    @Override
    void define() {
        Input sequence = Input.ncw(2, 5);
        String pooling = "GlobalPoolingLayer poolingType=AVG";
        roles("layer_norm", Input.ff(3), HIDDEN + " hasLayerNorm=true", SOFTMAX);
        roles("rnn_layer_norm", sequence, "SimpleRnn nOut=3 hasLayerNorm=true", pooling, SOFTMAX);
        roles("prelu", Input.ff(3), HIDDEN, "PReLULayer inputShape=[4]", SOFTMAX).also(BETA3);
        roles("element_wise", Input.ff(3), "ElementWiseMultiplicationLayer nIn=3 nOut=3", SOFTMAX).also(BETA3);
        roles("center_loss", Input.ff(3), HIDDEN, "CenterLoss" + SOFTMAX).also(BETA3, LAST_0);
        roles("autoencoder", Input.ff(3), "AutoEncoder nOut=4 corruptionLevel=0", SOFTMAX).also(LAST_0);
        roles("vae", Input.ff(3), "VariationalAutoencoder nOut=3 encoderLayerSizes=[4] decoderLayerSizes=[2] "
                + "reconstructionDistribution=GaussianReconstructionDistribution", SOFTMAX).also(BETA3, LAST_0);
        roles("bidirectional", sequence, "Bidirectional(CONCAT, SimpleRnn nOut=3)", pooling, SOFTMAX).also(BETA3);
        roles("graves_bidirectional", sequence, "GravesBidirectionalLSTM nOut=3", pooling, SOFTMAX).also(LAST_0);
        roles("last_step", sequence, "LastTimeStep(" + LSTM + ")", SOFTMAX);
        roles("conv1d", sequence, "Convolution1DLayer nOut=3 kernelSize=2", pooling, SOFTMAX).also(BETA7, M1);
        roles("embedding", Input.untyped(4, 1).indices(3), "EmbeddingLayer nIn=3 nOut=4 hasBias=true",
                SOFTMAX + " nIn=4").also(BETA3);
        sameDiff("attention", sequence, "LearnedSelfAttentionLayer nOut=4 nHeads=2 nQueries=3 projectInput=true",
                pooling, SOFTMAX).only(BETA7);
        sameDiff("locally_connected", Input.nchw(2, 3, 4), "LocallyConnected2D nOut=3 kernelSize=[2,2] hasBias=true",
                SOFTMAX);
        sameDiff("capsules", Input.ncw(3, 2), "CapsuleLayer(2, 4, 2) hasBias=true", "CapsuleStrengthLayer", SOFTMAX)
                .also(BETA7);
        classifier("roles_batch_norm", SETTINGS + " constrainAllParameters=[MaxNormConstraint(0.5, [1])]", Input.ff(3),
                HIDDEN, "BatchNormalization", SOFTMAX).only(BETA7, BETA3);
        classifier("roles_batch_norm_non_negative", ADAM + " constrainAllParameters=[NonNegativeConstraint]",
                Input.ff(3), HIDDEN, "BatchNormalization", SOFTMAX);
    }

    /** A constraint would make these layers fix their shapes before they know their input's. */
    private Training sameDiff(String name, Input input, String... lines) {
        return classifier("roles_" + name, UNCONSTRAINED, input, lines);
    }

    private Training roles(String name, Input input, String... lines) {
        return classifier("roles_" + name, SETTINGS, input, lines);
    }
}
