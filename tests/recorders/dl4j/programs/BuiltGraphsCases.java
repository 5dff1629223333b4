import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Convolution3D;

/** The graphs of {@link BuiltGraphs}. None sets nIn or a preprocessor. */
final class BuiltGraphsCases {
    private static final String SGD = "Sgd(0.1)";
    private static final String ADAM = "Adam(0.01)";
    private static final String NESTEROVS = "Nesterovs(0.05, 0.8)";
    private static final String AMSGRAD = "AMSGrad(0.002)";
    private static final String OUT = "out: OutputLayer nOut=3 activation=SOFTMAX lossFunction=LossMCXENT";
    private static final String RNN_OUT = "out: RnnOutputLayer nOut=2 activation=IDENTITY lossFunction=LossMSE";
    private static final String DENSE = "dense: DenseLayer nOut=6 activation=TANH";
    private static final String CONV = "conv: ConvolutionLayer nOut=4 kernelSize=[3,2] activation=RELU";
    private static final String POOL = "pool: SubsamplingLayer kernelSize=[2,3] stride=[2,1]";
    private static final String LSTM = "lstm: LSTM nOut=4 activation=TANH";
    private static final String NORM = "norm: BatchNormalization";
    private static final String DROP = "drop: DropoutLayer dropOut=0.8";
    private static final InputType VECTOR = InputType.feedForward(5);
    private static final InputType FLAT = InputType.convolutionalFlat(8, 7, 2);
    private static final InputType NCHW = InputType.convolutional(8, 7, 2);
    private static final InputType NHWC = InputType.convolutional(8, 7, 2, CNN2DFormat.NHWC);
    private static final InputType NCW = InputType.recurrent(3, 9);
    private static final InputType NWC = InputType.recurrent(3, 9, RNNFormat.NWC);

    private BuiltGraphsCases() {}

    static void addTo(BuiltGraphs graphs) throws Exception {
        images(graphs);
        sequences(graphs);
        branches(graphs);
    }

    private static void images(BuiltGraphs graphs) throws Exception {
        graphs.add("flat_conv", ADAM, of(FLAT), CONV, POOL, DENSE, OUT);
        graphs.add("nchw_conv", NESTEROVS, of(NCHW), CONV, NORM, POOL, DENSE, OUT);
        graphs.add("nhwc_conv", ADAM, of(NHWC), CONV, NORM, POOL, DENSE, OUT);
        graphs.add("image_lstm", SGD, of(NCHW), CONV, LSTM, RNN_OUT);
        graphs.add("volume", ADAM, of(InputType.convolutional3D(Convolution3D.DataFormat.NCDHW, 5, 6, 7, 2)),
                "conv: Convolution3D nOut=3 kernelSize=[2,3,2] dataFormat=NCDHW", DENSE, OUT);
        graphs.add("flat_batch_norm", ADAM, of(FLAT), NORM, OUT);
        graphs.add("flat_activation", SGD, of(FLAT), "act: ActivationLayer activation=RELU", OUT);
        graphs.add("flat_dropout", SGD, of(FLAT), DROP, OUT);
        graphs.add("flat_dense", AMSGRAD, of(FLAT), DENSE, OUT);
        graphs.add("flat_zero_padding", SGD, of(FLAT), "pad: ZeroPaddingLayer(1, 2, 0, 3)", CONV, OUT);
        graphs.add("image_dropout", SGD, of(NCHW), CONV, DROP, OUT);
        graphs.add("image_loss", SGD, of(NCHW), CONV, "out: LossLayer activation=IDENTITY lossFunction=LossMSE");
    }

    private static void sequences(BuiltGraphs graphs) throws Exception {
        graphs.add("vector_lstm", ADAM, of(VECTOR), LSTM, RNN_OUT);
        graphs.add("ncw_lstm_dense", ADAM, of(NCW), LSTM, DENSE, RNN_OUT);
        graphs.add("nwc_lstm_dense", NESTEROVS, of(NWC), LSTM, DENSE, RNN_OUT);
        graphs.add("conv1d", ADAM, of(NCW), "conv: Convolution1DLayer nOut=4 kernelSize=3",
                "pool: Subsampling1DLayer kernelSize=2 stride=2", "global: GlobalPoolingLayer poolingType=AVG", OUT);
        graphs.add("embedding", ADAM, of(InputType.feedForward(11)), "embed: EmbeddingLayer nOut=4", OUT);
        graphs.add("embedding_sequence", ADAM, of(InputType.feedForward(7)),
                "embed: EmbeddingSequenceLayer nOut=5 inputLength=7", LSTM, RNN_OUT);
        graphs.add("bidirectional", ADAM, of(NCW), "both: Bidirectional(CONCAT, LSTM nOut=4 activation=TANH)", RNN_OUT);
        graphs.add("last_time_step", ADAM, of(NCW), "last: LastTimeStep(LSTM nOut=4 activation=TANH)", OUT);
        graphs.add("last_time_step_vertex", SGD, of(NCW), LSTM, "last: LastTimeStepVertex('a')", OUT);
    }

    private static void branches(BuiltGraphs graphs) throws Exception {
        graphs.add("merge_vectors", SGD, of(VECTOR, InputType.feedForward(2), InputType.feedForward(4)),
                DENSE + " <- c a b", OUT);
        graphs.add("merge_images", ADAM, of(NCHW, InputType.convolutional(8, 7, 3)), CONV + " <- a b", OUT);
        graphs.add("merge_nhwc_images", ADAM, of(NHWC, InputType.convolutional(8, 7, 3, CNN2DFormat.NHWC)),
                CONV + " <- a b", OUT);
        graphs.add("element_wise_subset", NESTEROVS, of(VECTOR), DENSE, "part: SubsetVertex(1, 5)",
                "sum: ElementWiseVertex(Add) <- part a", OUT);
        graphs.add("several_inputs_outputs", ADAM, of(NCHW, NCW, VECTOR), CONV, "image: DenseLayer nOut=7",
                LSTM + " <- b", "last: LastTimeStepVertex('b')", OUT + " <- image last c",
                RNN_OUT.replace("out:", "steps:") + " <- lstm");
        graphs.add("layer_updaters", SGD, of(VECTOR), "first: DenseLayer nOut=7 updater=" + ADAM,
                "second: DenseLayer nOut=4 updater=" + AMSGRAD, NORM + " updater=" + ADAM,
                "third: DenseLayer nOut=2 updater=" + NESTEROVS, OUT);
        graphs.add("layer_without_state", AMSGRAD, of(VECTOR), DENSE + " updater=" + SGD, OUT);
        graphs.add("branched", ADAM, of(VECTOR, InputType.feedForward(3)),
                "stem: DenseLayer nOut=8", "zeta: DenseLayer nOut=2 <- stem", "alpha: DenseLayer nOut=3 <- stem",
                "mid: DenseLayer nOut=4 <- stem", "side: DenseLayer nOut=4 <- b", "kappa: DenseLayer nOut=5 <- b",
                "sum: ElementWiseVertex(Add) <- side mid", "z2: DenseLayer nOut=6 <- zeta",
                "a2: DenseLayer nOut=7 <- alpha kappa", "part: SubsetVertex(2, 5) <- stem",
                "product: ElementWiseVertex(Product) <- part sum", NORM, "wide: DenseLayer nOut=9 <- a2 z2 norm",
                "left: DenseLayer nOut=2", "right: DenseLayer nOut=5 <- wide", "skip: DenseLayer nOut=3 <- a",
                "act: ActivationLayer activation=RELU", OUT + " <- right act",
                "extra: OutputLayer nOut=2 activation=IDENTITY lossFunction=LossMSE <- left");
    }

    private static InputType[] of(InputType... types) {
        return types;
    }
}
