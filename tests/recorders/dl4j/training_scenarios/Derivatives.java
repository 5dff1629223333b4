/** What random networks showed: rare settings, and backward passes that are not the forward pass's derivative. */
final class Derivatives extends TrainingFamily {
    private static final String BETA7 = "1.0.0-beta7";

    @Override
    void define() {
        String centered = "CenterLoss" + SOFTMAX + " alpha=0.6 lambda=0.4";
        classifier("centers_clipped_per_layer", SGD + " gradientNormalization=ClipL2PerLayer"
                + " gradientNormalizationThreshold=0.1", Input.ff(3), HIDDEN, centered).also(LAST_0);
        classifier("centers_renormalized", SGD + " gradientNormalization=RenormalizeL2PerParamType", Input.ff(3),
                HIDDEN, centered);
        classifier("element_wise_norms", SGD + " constrainWeights=[MaxNormConstraint(0.4, [0])]", Input.ff(3),
                "ElementWiseMultiplicationLayer nIn=3 nOut=3", SOFTMAX);

        Input image = Input.nchw(2, 3, 4);
        String conv = "ConvolutionLayer nOut=3 kernelSize=[3,2]";
        classifier("derivative_elu", SGD, Input.ff(3), HIDDEN + " activation=ActivationELU(0.4)", SOFTMAX).also(BETA7);
        classifier("derivative_softmax", SGD, image, conv + " activation=SOFTMAX", SOFTMAX).also(BETA7);
        classifier("derivative_softmax_nhwc", SGD, Input.nhwc(4, 5, 2), conv + " activation=SOFTMAX dataFormat=NHWC",
                SOFTMAX);
        classifier("derivative_lrn", SGD, image, conv, "LocalResponseNormalization k=1 n=3 alpha=0.9", SOFTMAX);
        classifier("derivative_locked_gamma", SGD, Input.ff(3), HIDDEN,
                "BatchNormalization lockGammaBeta=true gamma=1.5", SOFTMAX);
        classifier("derivative_precise_gelu", SGD, Input.ff(3), HIDDEN + " activation=ActivationGELU(true)", SOFTMAX);

        classifier("derivative_frozen_activation", SGD, Input.ff(3), HIDDEN,
                "FrozenLayerWithBackprop(ActivationLayer activation=TANH)", SOFTMAX);
        classifier("conv1d_norms", SGD + " constrainWeights=[MaxNormConstraint(0.4, [1])]", Input.ncw(2, 5),
                "Convolution1DLayer nOut=4 kernelSize=3", "GlobalPoolingLayer poolingType=SUM", SOFTMAX).also(BETA7);
        classifier("strided_points", SGD, Input.nchw(3, 6, 5), "Deconvolution2D nOut=3 kernelSize=[1,1] stride=[2,2]",
                "ConvolutionLayer nOut=7 kernelSize=[1,1] stride=[2,1]", "GlobalPoolingLayer poolingType=AVG",
                SOFTMAX).alsoFloat();

        String table = "EmbeddingSequenceLayer nIn=7 nOut=3 inputLength=5 activation=SOFTMAX";
        String tags = RNN_SOFTMAX + " nIn=3 dataFormat=NCW";
        Labels classes = Labels.classes(2, 5);
        train("derivative_softmax_embedding", SGD, Input.untyped(4, 5).indices(7), classes, table, tags);
        train("derivative_softmax_gaps", SGD, Input.untyped(4, 5).indices(7).mask(GAPS), classes, table, tags);
    }
}
