import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Random;
import org.deeplearning4j.util.ModelSerializer;

/** Saves float networks around the layers that have helpers, each as a job: {@code HelperCases FOLDER}. */
public final class HelperCases extends Family {
    private static final String NORM = "BatchNormalization";
    private static final String END = "OutputLayer(MSE) nOut=2 activation=IDENTITY";
    private static final String POOL = "GlobalPoolingLayer poolingType=AVG";
    private static final String LAST = " dataFormat=NHWC";
    private static final String FULL_AREA = " avgPoolIncludePadInDivisor=true";

    @Override
    void define() {
        Input sequence = Input.ncw(3, 6);
        String conv1d = "Convolution1DLayer nOut=4 kernelSize=2";
        String lstm = "LSTM nOut=4";
        stack("conv1d_norm", sequence, conv1d, NORM, lstm, POOL, END);
        stack("conv1d_norm_locked", sequence, conv1d, NORM + " lockGammaBeta=true", lstm, POOL, END);
        stack("conv1d_nwc_norm", Input.nwc(6, 3), conv1d + " rnnDataFormat=NWC", NORM, lstm + " dataFormat=NWC", POOL, END);
        stack("lstm_norm", sequence, lstm, NORM, lstm, POOL, END);
        stack("rnn_norm", sequence, "SimpleRnn nOut=4", NORM, lstm, POOL, END);
        stack("sequence_norm", sequence, NORM, lstm, POOL, END);
        stack("conv1d_pool", sequence, conv1d, "Subsampling1DLayer kernelSize=2 stride=1", POOL, END);
        stack("conv1d_global_norm", sequence, conv1d, POOL, NORM, END);
        stack("lstm_global_norm", sequence, lstm, POOL, NORM, END);
        stack("last_step_norm", sequence, "LastTimeStep(LSTM nOut=4)", NORM, END);
        graph("last_vertex_norm", sequence, "r: " + lstm + " <- a", "s: LastTimeStepVertex('a') <- r",
                "n: " + NORM + " <- s", "o: " + END + " <- n");
        graph("lstm_norm_graph", sequence, "r: " + lstm + " <- a", "n: " + NORM + " <- r", "s: " + lstm + " <- n",
                "p: " + POOL + " <- s", "o: " + END + " <- p");
        stack("lstm_dense_norm", sequence, lstm, "DenseLayer nOut=5", NORM, lstm, POOL, END);
        String steps = "RnnToFeedForwardPreProcessor";
        stack("steps_activation_norm", sequence, lstm, steps, "ActivationLayer activation=SIGMOID", NORM, lstm, POOL, END);
        stack("steps_dropout_norm", sequence, lstm, steps, "DropoutLayer dropOut=0.0", NORM, lstm, POOL, END);
        stack("lstm_norm_norm", sequence, lstm, NORM, NORM, lstm, POOL, END);
        stack("frozen_norm", sequence, lstm, "RnnToFeedForwardPreProcessor", "FrozenLayer(" + NORM + " nIn=4 nOut=4)", lstm, POOL, END);
        afterLastSteps(sequence);
        String avg1d = "Subsampling1DLayer poolingType=AVG kernelSize=3 stride=1";
        stack("avg1d_same", sequence, conv1d, avg1d + " convolutionMode=Same", POOL, END);
        stack("avg1d_padded", sequence, conv1d, avg1d + " padding=[1,0]", POOL, END);
        stack("avg1d_full_area", sequence, conv1d, avg1d + " padding=[1,0]" + FULL_AREA, POOL, END);

        Input row = Input.ff(5);
        String dense = "DenseLayer nOut=6";
        stack("input_norm", row, NORM, END);
        stack("dense_norm", row, dense, NORM, END);
        stack("dense_norm_norm", row, dense, NORM, NORM, END);
        stack("dense_activation_norm", row, dense, "ActivationLayer activation=SIGMOID", NORM, END);
        stack("dense_dropout_norm", row, dense, "DropoutLayer dropOut=0.0", NORM, END);
        stack("embedding_norm", Input.ff(1).indices(7), "EmbeddingLayer nIn=7 nOut=4", NORM, END);
        graph("dense_norm_graph", row, "d: " + dense + " <- a", "n: " + NORM + " <- d", "o: " + END + " <- n");
        graph("merge_norm", row, "d: " + dense + " <- a", "e: " + dense + " <- a", "m: MergeVertex <- d e",
                "n: " + NORM + " <- m", "o: " + END + " <- n");
        graph("sum_norm", row, "d: " + dense + " <- a", "e: " + dense + " <- a", "m: ElementWiseVertex(Add) <- d e",
                "n: " + NORM + " <- m", "o: " + END + " <- n");

        images("nchw", Input.nchw(3, 7, 6), "");
        Input image = Input.nhwc(7, 6, 3);
        images("nhwc", image, LAST);
        String conv = "ConvolutionLayer nOut=4 kernelSize=[3,2]" + LAST;
        for (String name : ("IDENTITY SIGMOID LEAKYRELU ELU SELU RELU6 SOFTPLUS SOFTSIGN SWISH GELU MISH CUBE "
                + "HARDTANH HARDSIGMOID RATIONALTANH RECTIFIEDTANH THRESHOLDEDRELU").split(" ")) {
            stack("nhwc_with_" + name.toLowerCase(), image, conv + " activation=" + name, END);
        }
        stack("nhwc_relu_layer", image, conv + " activation=IDENTITY", "ActivationLayer activation=RELU", END);
    }

    /** The order in memory that reaches a batch norm depends on everything before it. */
    private void afterLastSteps(Input sequence) {
        String last = "LastTimeStep(LSTM nOut=4)";
        String whole = "LastTimeStep(LSTM nIn=3 nOut=4 weightInit=XAVIER activation=TANH)";
        stack("last_rnn_norm", sequence, "LastTimeStep(SimpleRnn nOut=4)", NORM, END);
        stack("last_graves_norm", sequence, "LastTimeStep(GravesLSTM nOut=4)", NORM, END);
        stack("last_both_norm", sequence, "LastTimeStep(Bidirectional(CONCAT, LSTM nOut=4))", NORM, END);
        stack("last_sum_norm", sequence, "LastTimeStep(Bidirectional(ADD, LSTM nOut=4))", NORM, END);
        stack("both_last_norm", sequence, "Bidirectional(CONCAT, " + whole + ")", NORM, END);
        stack("sum_last_norm", sequence, "Bidirectional(ADD, " + whole + ")", NORM, END);
        stack("last_nwc_norm", Input.nwc(6, 3), "LastTimeStep(LSTM nOut=4 dataFormat=NWC)", NORM, END);
        stack("last_dense_norm", sequence, last, "DenseLayer nOut=5", NORM, END);
        stack("last_dropout_norm", sequence, last, "DropoutLayer dropOut=0.5", NORM, END);
        stack("last_activation_norm", sequence, last, "ActivationLayer activation=SIGMOID", NORM, END);
        stack("last_locked_norm", sequence, last, NORM + " lockGammaBeta=true", NORM, END);
        String[] end = {"n: " + NORM + " <- s", "o: " + END + " <- n"};
        graph("conv1d_vertex_norm", sequence, "r: Convolution1DLayer nOut=4 kernelSize=2 convolutionMode=Same <- a",
                "s: LastTimeStepVertex('a') <- r", end[0], end[1]);
        graph("rnn_vertex_norm", sequence, "r: SimpleRnn nOut=4 <- a", "s: LastTimeStepVertex('a') <- r", end[0], end[1]);
        String step = "s: LastTimeStepVertex('a') <- r";
        graph("both_vertex_norm", sequence, "r: Bidirectional(CONCAT, LSTM nOut=4) <- a", step, end[0], end[1]);
        graph("dense_vertex_norm", sequence, "d: DenseLayer nOut=5 <- a",
                "r: PreprocessorVertex(FeedForwardToRnnPreProcessor) <- d", step, end[0], end[1]);
        graph("merged_vertex_norm", sequence, "p: LSTM nOut=4 <- a", "q: LSTM nOut=2 <- a", "r: MergeVertex <- p q",
                step, end[0], end[1]);
        graph("added_vertex_norm", sequence, "p: LSTM nOut=4 <- a", "q: LSTM nOut=4 <- a",
                "r: ElementWiseVertex(Add) <- p q", step, end[0], end[1]);
        stack("last_mask_zero_norm", sequence, "LastTimeStep(MaskZeroLayer(LSTM nIn=3 nOut=4, 0.0))", NORM, END);
        for (String order : new String[] {"r q", "q r"}) {
            for (String vertex : new String[] {"MergeVertex", "ElementWiseVertex(Max)"}) {
                String name = (vertex.startsWith("M") ? "merge_" : "max_") + order.replace(" ", "") + "_norm";
                graph(name, sequence, "r: " + last + " <- a", "q: " + POOL + " <- l", "l: LSTM nOut=4 <- a",
                        "s: " + vertex + " <- " + order, end[0], end[1]);
            }
        }
        graph("prepared_norm", sequence, "r: LSTM nOut=4 <- a", "s: PreprocessorVertex(RnnToFeedForwardPreProcessor) <- r",
                end[0], "l: LSTM nOut=4 <- n", "p: " + POOL + " <- l", "o: " + END + " <- p");
        for (String vertex : new String[] {"MergeVertex <- r q", "ElementWiseVertex(Add) <- r q",
                "ElementWiseVertex(Product) <- r q", "ElementWiseVertex(Subtract) <- r q", "ElementWiseVertex(Average) <- r q",
                "ElementWiseVertex(Max) <- r q", "ScaleVertex(1.5) <- r", "ShiftVertex(0.5) <- r", "SubsetVertex(1, 3) <- r",
                "L2NormalizeVertex <- r"}) {
            String name = vertex.replaceAll("ElementWise|Vertex| <-.*|[^A-Za-z]", "").toLowerCase();
            String other = "q: " + last + " <- a";
            if (vertex.endsWith("q")) {
                graph("last_" + name + "_vertex_norm", sequence, "r: " + last + " <- a", other, "s: " + vertex, end[0], end[1]);
            } else {
                graph("last_" + name + "_vertex_norm", sequence, "r: " + last + " <- a", "s: " + vertex, end[0], end[1]);
            }
        }
    }

    private void images(String name, Input image, String format) {
        String conv = "ConvolutionLayer nOut=4 kernelSize=[3,2]" + format;
        String window = " kernelSize=[2,2] stride=[2,1]" + format;
        stack(name + "_conv", image, conv, END);
        stack(name + "_conv_conv", image, conv, conv, END);
        stack(name + "_conv_max", image, conv, "SubsamplingLayer poolingType=MAX" + window, END);
        stack(name + "_relu_max", image, conv + " activation=RELU", "SubsamplingLayer poolingType=MAX" + window, END);
        stack(name + "_relu", image, conv + " activation=RELU", END);
        stack(name + "_conv_max_even", image, "ConvolutionLayer nOut=4 kernelSize=[2,3]" + format,
                "SubsamplingLayer poolingType=MAX kernelSize=[2,2] stride=[2,2]" + format, END);
        stack(name + "_conv_avg", image, conv, "SubsamplingLayer poolingType=AVG" + window, END);
        stack(name + "_conv_avg_same", image, conv, "SubsamplingLayer poolingType=AVG convolutionMode=Same" + window, END);
        String avg = "SubsamplingLayer poolingType=AVG" + format;
        stack(name + "_avg_uneven", image, conv, avg + " kernelSize=[2,2] stride=[2,2] convolutionMode=Same", END);
        stack(name + "_avg_padded", image, conv, avg + " kernelSize=[3,2] stride=[2,1] padding=[1,1]", END);
        stack(name + "_avg_full_area", image, conv, avg + " kernelSize=[3,2] stride=[2,1] padding=[1,1]" + FULL_AREA, END);
        stack(name + "_avg_same_full_area", image, conv, avg + " kernelSize=[3,2] stride=[2,1] convolutionMode=Same" + FULL_AREA, END);
        stack(name + "_avg_dilated", image, conv, avg + " kernelSize=[2,2] stride=[1,1] dilation=[2,1] padding=[1,1]", END);
        stack(name + "_avg_dilated_within", image, conv, avg + " kernelSize=[2,2] stride=[1,1] dilation=[2,1]", END);
        stack(name + "_max_dilated", image, conv, "SubsamplingLayer poolingType=MAX dilation=[2,1] padding=[1,1]" + window, END);
        stack(name + "_conv_dilated", image, conv + " dilation=[2,2] convolutionMode=Same", END);
        stack(name + "_conv_dilated_within", image, conv + " dilation=[2,2]", END);
        stack(name + "_conv_lrn_even", image, conv, "LocalResponseNormalization k=1.5 n=4 alpha=0.4" + format, END);
        stack(name + "_conv_pnorm", image, conv, "SubsamplingLayer poolingType=PNORM pnorm=2" + window, END);
        stack(name + "_max_conv", image, "SubsamplingLayer poolingType=MAX" + window, conv, END);
        stack(name + "_conv_norm", image, conv, NORM + format, END);
        stack(name + "_conv_global_norm", image, conv, POOL, NORM, END);
        stack(name + "_conv_lrn", image, conv, "LocalResponseNormalization k=1.5 n=3 alpha=0.4" + format, END);
    }

    public static void main(String[] args) throws Exception {
        Backend.useType("FLOAT");
        HelperCases cases = new HelperCases();
        cases.define();
        for (Scenario scenario : cases.scenarios) {
            Random random = new Random(scenario.name.hashCode());
            org.deeplearning4j.nn.api.Model model;
            try {
                model = scenario.defaults("updater=Sgd(0.1)").build("FLOAT");
            } catch (RuntimeException absent) {
                System.out.println(scenario.name + " is left out: " + Recorder.rootCause(absent));
                continue;
            }
            Harness.randomize(model, random);
            Path job = Files.createDirectories(Paths.get(args[0], scenario.name));
            ModelSerializer.writeModel(model, job.resolve("model.zip").toFile(), false);
            Files.write(job.resolve("input_0.npy"), scenario.inputs[0].batch(5).values(random).toBytes(false));
        }
        // Some releases leave threads running.
        System.exit(0);
    }
}
