/** Preprocessors: those that setInputType adds, those set by the user, and the Keras import's. */
final class Preprocessors extends Family {
    private static final String OUTPUT = "OutputLayer(MSE) nOut=3 activation=IDENTITY";
    private static final String RNN_OUTPUT = "RnnOutputLayer(MSE) nOut=3 activation=IDENTITY";
    private static final String IDENTITY = "ActivationLayer activation=IDENTITY";

    @Override
    void define() {
        String conv = "ConvolutionLayer nOut=2 kernelSize=[3,2]";
        stack("flatten", Input.nchw(3, 5, 6), conv, OUTPUT).alsoFloat();
        stack("flatten_nhwc", Input.nhwc(5, 6, 3), conv + " dataFormat=NHWC", OUTPUT);
        stack("flat_image", Input.flat(3, 5, 6), conv, OUTPUT).alsoFloat();
        stack("dense_to_image", Input.ff(3), "DenseLayer nOut=24", "FeedForwardToCnnPreProcessor(4, 3, 2)", conv);
        String conv3d = "Convolution3D nOut=2 kernelSize=[2,1,2] dataFormat=";
        stack("flatten_volume", Input.ncdhw(3, 4, 2, 5), conv3d + "NCDHW", OUTPUT);
        stack("flatten_volume_explicit", Input.untyped(2, 3, 4, 2, 5), conv3d + "NCDHW nIn=3",
                "Cnn3DToFeedForwardPreProcessor(3, 2, 4, 2, true)", OUTPUT + " nIn=48").alsoFloat();
        stack("flatten_ndhwc", Input.ndhwc(4, 2, 5, 3), conv3d + "NDHWC", OUTPUT);
        stack("flat_volume", Input.untyped(2, 120), "FeedForwardToCnn3DPreProcessor(4, 2, 5, 3, true)",
                conv3d + "NCDHW nIn=3").alsoFloat();
        stack("flat_volume_ndhwc", Input.untyped(2, 120), "FeedForwardToCnn3DPreProcessor(4, 2, 5, 3, false)",
                conv3d + "NDHWC nIn=3");
        stack("dense_per_step", Input.ncw(3, 5), "GravesLSTM nOut=4", "DenseLayer nOut=6", "GravesLSTM nOut=3")
                .alsoFloat();
        stack("dense_per_step_nwc", Input.nwc(5, 3), "LSTM nOut=4 dataFormat=NWC", "DenseLayer nOut=6",
                "LSTM nOut=3 dataFormat=NWC");
        stack("sequence_to_rows", Input.ncw(3, 5), "GravesLSTM nOut=4", OUTPUT);
        stack("dense_to_sequence", Input.ff(5), "DenseLayer nOut=4", "GravesLSTM nOut=2", RNN_OUTPUT);
        stack("conv_per_step", Input.untyped(2, 24, 5), "RnnToCnnPreProcessor(4, 3, 2)",
                "ConvolutionLayer nIn=2 nOut=4 kernelSize=[2,2]",
                "CnnToRnnPreProcessor(3, 2, 4)", RNN_OUTPUT + " nIn=24").alsoFloat();
        stack("conv_per_step_nwc", Input.untyped(2, 5, 24), "RnnToCnnPreProcessor(4, 3, 2, NWC)",
                "ConvolutionLayer nIn=2 nOut=4 kernelSize=[2,2]", "CnnToRnnPreProcessor(3, 2, 4, NWC)",
                RNN_OUTPUT + " nIn=24 dataFormat=NWC");
        stack("conv_dense_per_step", Input.untyped(2, 24, 5), "RnnToCnnPreProcessor(4, 3, 2)", conv + " nIn=2",
                "CnnToFeedForwardPreProcessor(2, 2, 2)", "DenseLayer nIn=8 nOut=4", "FeedForwardToRnnPreProcessor",
                RNN_OUTPUT + " nIn=4");
        stack("image_to_sequence", Input.nchw(3, 5, 3), conv, "GravesLSTM nOut=4", RNN_OUTPUT);
        stack("composable", Input.untyped(2, 24, 5),
                "ComposableInputPreProcessor([RnnToFeedForwardPreProcessor, FeedForwardToCnnPreProcessor(4, 3, 2)])",
                conv + " nIn=2").alsoFloat();
        graph("graph_preprocessors", Input.nchw(3, 5, 4), "conv: " + conv + " <- a", "out: " + OUTPUT + " <- conv");
        for (String name : new String[] {"ZeroMeanPrePreProcessor", "UnitVarianceProcessor",
                "ZeroMeanAndUnitVariancePreProcessor"}) {
            String label = name.replaceAll("(Pre)*Processor", "").replaceAll("(?=[A-Z])", "_").toLowerCase();
            stack("batch" + label, Input.untyped(4, 5), name, OUTPUT + " nIn=5").only("0.9.1");
        }

        stack("keras_flatten_tensorflow", Input.untyped(2, 3, 4, 5), "TensorFlowCnnToFeedForwardPreProcessor(4, 5, 3)",
                OUTPUT + " nIn=60").alsoFloat();
        stack("keras_flatten_rnn", Input.untyped(2, 3, 5), "KerasFlattenRnnPreprocessor(3, 5)", OUTPUT + " nIn=15")
                .alsoFloat();
        stack("keras_reshape", Input.untyped(2, 12), "ReshapePreprocessor([12], [3,4], false)", RNN_OUTPUT + " nIn=3")
                .alsoFloat();
        stack("keras_reshape_with_batch", Input.untyped(2, 3, 4, 5), "ReshapePreprocessor([2,3,4,5], [2,6,10], true)",
                IDENTITY);
        stack("keras_reshape_after_dense", Input.untyped(2, 5), "DenseLayer nIn=5 nOut=24",
                "ReshapePreprocessor([24], [4,3,2], false, null)", IDENTITY);
        stack("keras_reshape_early", Input.untyped(2, 12), "ReshapePreprocessor([12], [3,4])", RNN_OUTPUT + " nIn=3")
                .only("1.0.0-beta3");
        stack("keras_permute", Input.untyped(2, 3, 5), "PermutePreprocessor([2,1])", RNN_OUTPUT + " nIn=5").alsoFloat();
        stack("keras_permute_image", Input.untyped(2, 3, 4, 5), "PermutePreprocessor([0,3,1,2])", conv + " nIn=5");
    }
}
