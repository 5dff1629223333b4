/** Feature masks through layers and vertices. A final average over time shows which mask is left. */
final class Masks extends Family {
    private static final String AVERAGE = "GlobalPoolingLayer poolingType=AVG";
    private static final String OUTPUT = "RnnOutputLayer(MSE) nOut=2 activation=SIGMOID";

    @Override
    void define() {
        recurrent();
        windows();
        vertices();
    }

    private static Input mixed() {
        return Input.ncw(3, 7).mask(Input.MIXED);
    }

    private static Input mixedNwc() {
        return Input.nwc(7, 3).mask(Input.MIXED);
    }

    private void recurrent() {
        stack("mask_lstm", mixed(), "LSTM nOut=2").alsoFloat();
        stack("mask_graves_lstm", mixed(), "GravesLSTM nOut=2", OUTPUT).everyRelease();
        stack("mask_simple_rnn", mixed(), "SimpleRnn nOut=2").everyRelease();
        stack("mask_graves_bidirectional", mixed(), "GravesBidirectionalLSTM nOut=2", "GravesLSTM nOut=2").everyRelease();
        stack("mask_bidirectional", mixed(), "Bidirectional(CONCAT, LSTM nOut=2)", "SimpleRnn nOut=2");
        stack("mask_bidirectional_simple_rnn", mixed(), "Bidirectional(ADD, SimpleRnn nOut=2)", AVERAGE);
        stack("mask_nwc", mixedNwc(), "Bidirectional(CONCAT, LSTM nOut=2 dataFormat=NWC)",
                "SimpleRnn nOut=2 dataFormat=NWC");
        stack("mask_lstm_empty_row", Input.ncw(3, 7).mask(Input.EMPTY_ROW), "LSTM nOut=2", OUTPUT);
        stack("mask_last_step", mixed(), "LastTimeStep(LSTM nOut=5)", "OutputLayer(MSE) nOut=2 activation=IDENTITY").everyRelease();
        stack("mask_last_step_nwc", mixedNwc(), "LastTimeStep(LSTM nOut=5 dataFormat=NWC)");
        stack("mask_last_step_empty_row", Input.ncw(3, 7).mask(Input.EMPTY_ROW), "LastTimeStep(LSTM nOut=5)");
        stack("mask_last_step_of_bidirectional", mixed(), "LastTimeStep(Bidirectional(CONCAT, LSTM nOut=3))");
        stack("mask_bidirectional_of_last_step", mixed(),
                "Bidirectional(CONCAT, LastTimeStep(LSTM nIn=3 nOut=3 weightInit=XAVIER activation=TANH))");
        stack("mask_frozen", mixed(), "FrozenLayer(LSTM nIn=3 nOut=2 activation=TANH)", AVERAGE);
        stack("mask_time_distributed", mixed(), "TimeDistributed(DenseLayer nOut=2)", AVERAGE);
        stack("mask_dense_per_step", mixed(), "DenseLayer nOut=2", OUTPUT);
        stack("mask_dense_after_lstm", mixed(), "LSTM nOut=2", "DenseLayer nOut=2", OUTPUT);
        stack("mask_batch_norm_per_step", mixed(), "LSTM nOut=2", "RnnToFeedForwardPreProcessor", "BatchNormalization",
                OUTPUT);
        stack("mask_activation", mixed(), "LSTM nOut=2", "ActivationLayer activation=SIGMOID", OUTPUT);
        stack("mask_dropout", mixed(), "DropoutLayer(0.5)", OUTPUT);
        stack("mask_rnn_output", mixed(), OUTPUT);
        stack("mask_rnn_loss", mixed(), "LSTM nOut=2", "RnnLossLayer(MSE) activation=SIGMOID");
        stack("mask_layer", mixed(), "MaskLayer", OUTPUT).alsoFloat();
        stack("mask_layer_nwc", mixedNwc(), "MaskLayer");
        stack("mask_embedding_sequence", Input.untyped(4, 7).indices(9).mask(Input.MIXED),
                "EmbeddingSequenceLayer nIn=9 nOut=3 inputLength=7 hasBias=true", AVERAGE);
        stack("mask_embedding_per_step", Input.untyped(4, 1, 7).indices(9).mask(Input.MIXED),
                "RnnToFeedForwardPreProcessor",
                "EmbeddingLayer nIn=9 nOut=3", "FeedForwardToRnnPreProcessor", OUTPUT + " nIn=3");

        stack("mask_zero", Input.ncw(3, 7).padded(0, Input.MIXED), "MaskZeroLayer(LSTM nIn=3 nOut=2, 0.0)",
                "LSTM nOut=2").alsoFloat();
        stack("mask_zero_value", Input.ncw(3, 7).padded(-2, Input.MIXED),
                "MaskZeroLayer(SimpleRnn nIn=3 nOut=2, -2.0)");
        stack("mask_zero_nwc", Input.nwc(7, 3).padded(0, Input.MIXED),
                "MaskZeroLayer(LSTM nIn=3 nOut=2 dataFormat=NWC, 0.0)");
        stack("mask_zero_with_mask", mixed(), "MaskZeroLayer(LSTM nIn=3 nOut=2, 0.0)", AVERAGE);
        stack("mask_zero_of_last_step", Input.ncw(3, 7).padded(0, Input.MIXED),
                "MaskZeroLayer(LastTimeStep(LSTM nIn=3 nOut=2), 0.0)");
        stack("mask_zero_in_last_step", Input.ncw(3, 7).padded(0, Input.MIXED),
                "LastTimeStep(MaskZeroLayer(LSTM nIn=3 nOut=2, 0.0))");
        stack("mask_zero_of_bidirectional", Input.ncw(3, 7).padded(0, Input.MIXED),
                "MaskZeroLayer(Bidirectional(CONCAT, LSTM nIn=3 nOut=2), 0.0)");
    }

    private void windows() {
        String conv = "Convolution1DLayer nOut=2 kernelSize=2";
        stack("mask_conv1d_causal_even_stride", Input.ncw(3, 6).mask("111100", "111110", "001111"),
                "Convolution1DLayer nOut=2 kernelSize=2 stride=2 convolutionMode=Causal", AVERAGE);
        stack("mask_conv1d", mixed(), conv, AVERAGE).everyRelease();
        stack("mask_conv1d_padded_strided", mixed(), conv + " stride=2 padding=1", AVERAGE);
        stack("mask_conv1d_same", mixed(), conv + " convolutionMode=Same", AVERAGE);
        stack("mask_conv1d_same_strided", mixed(), conv + " stride=2 convolutionMode=Same", AVERAGE);
        stack("mask_conv1d_causal_dilated", mixed(), conv + " Dilation=[2,1] convolutionMode=Causal", AVERAGE);
        stack("mask_conv1d_nwc", mixedNwc(), conv + " convolutionMode=Same rnnDataFormat=NWC");
        String pool = "Subsampling1DLayer kernelSize=2 poolingType=";
        stack("mask_pool1d_strided", mixed(), pool + "MAX stride=2", AVERAGE);
        stack("mask_pool1d_same", mixed(), pool + "AVG stride=1 convolutionMode=Same", AVERAGE);
        stack("mask_zero_padding1d", mixed(), "ZeroPadding1DLayer(1, 2)");
        stack("mask_zero_padding1d_pooled", mixed(), "ZeroPadding1DLayer(1, 2)", AVERAGE);
        stack("mask_cropping1d", mixed(), "Cropping1D(1, 2)");
        stack("mask_cropping1d_pooled", mixed(), "Cropping1D(1, 2)", AVERAGE);
        stack("mask_upsampling1d", mixed(), "Upsampling1D(2)");
        stack("mask_upsampling1d_pooled", mixed(), "Upsampling1D(2)", AVERAGE);
        stack("mask_conv2d", Input.nchw(2, 3, 7).mask(Input.MIXED),
                "ConvolutionLayer nOut=2 kernelSize=[3,2] stride=[3,1] convolutionMode=Same", AVERAGE);
    }

    private void vertices() {
        String pool = "pool: " + AVERAGE + " <- vertex";
        graph("mask_merge", inputs(mixed(), Input.ncw(2, 7).mask(Input.OTHER)), "vertex: MergeVertex <- a b", pool);
        graph("mask_merge_one_unmasked", inputs(mixed(), Input.ncw(2, 7).batch(4)), "vertex: MergeVertex <- a b", pool);
        graph("mask_elementwise", inputs(mixed(), Input.ncw(3, 7).mask(Input.OTHER)),
                "vertex: ElementWiseVertex(Add) <- a b", pool);
        graph("mask_elementwise_one_unmasked", inputs(Input.ncw(3, 7).batch(4), mixed()),
                "vertex: ElementWiseVertex(Add) <- a b", pool);
        graph("mask_subset_scale_shift", mixed(), "subset: SubsetVertex(1, 2) <- a",
                "scale: ScaleVertex(0.7) <- subset",
                "vertex: ShiftVertex(0.4) <- scale", pool);
        graph("mask_l2_normalize", mixed(), "vertex: L2NormalizeVertex([1], 1e-8) <- a", pool);
        graph("mask_reshape", mixed(), "vertex: ReshapeVertex([-1,3,7]) <- a", pool);
        graph("mask_stack_unstack", inputs(mixed(), Input.ncw(3, 7).mask(Input.OTHER)), "stack: StackVertex <- a b",
                "lstm: LSTM nIn=3 nOut=2 <- stack", "vertex: UnstackVertex(1, 2) <- lstm", pool);
        graph("mask_last_step_vertex", mixed(), "lstm: GravesLSTM nOut=2 <- a", "last: LastTimeStepVertex('a') <- lstm",
                "out: OutputLayer(MSE) nOut=3 activation=IDENTITY <- last");
        graph("mask_last_step_vertex_other_input", inputs(mixed(), Input.ncw(2, 7).mask(Input.OTHER)),
                "first: LastTimeStepVertex('b') <- a", "second: LastTimeStepVertex('a') <- b");
        graph("mask_last_step_vertex_empty_row", Input.ncw(3, 7).mask(Input.EMPTY_ROW),
                "last: LastTimeStepVertex('a') <- a");
        graph("mask_reverse", mixed(), "vertex: ReverseTimeSeriesVertex('a') <- a", "lstm: LSTM nOut=2 <- vertex");
        graph("mask_reverse_unnamed", mixed(), "vertex: ReverseTimeSeriesVertex <- a", "lstm: LSTM nOut=2 <- vertex");
        graph("mask_duplicate", inputs(mixed(), Input.ff(2).batch(4)), "vertex: DuplicateToTimeSeriesVertex('a') <- b",
                "lstm: LSTM nOut=2 <- vertex", "other: LSTM nOut=2 <- a");
        graph("mask_preprocessor_vertex", mixed(), "rows: PreprocessorVertex(RnnToFeedForwardPreProcessor) <- a",
                "dense: DenseLayer nOut=2 <- rows", "vertex: PreprocessorVertex(FeedForwardToRnnPreProcessor) <- dense",
                pool);
    }
}
