import java.io.File;
import java.io.FileOutputStream;
import java.io.OutputStream;
import java.util.Map;
import java.util.function.Supplier;
import java.util.zip.GZIPOutputStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.distribution.*;
import org.deeplearning4j.nn.conf.graph.AttentionVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.ElementWiseMultiplicationLayer;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.conf.layers.variational.VariationalAutoencoder;
import org.deeplearning4j.nn.conf.ocnn.OCNNOutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.*;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.shade.jackson.databind.ObjectMapper;
import org.nd4j.shade.jackson.databind.node.ArrayNode;
import org.nd4j.shade.jackson.databind.node.ObjectNode;

/** Writes statistics of freshly initialised parameters, as gzipped JSON. Usage: OUT_FILE. */
public final class InitialWeights {
    private static final InputType VECTOR = InputType.feedForward(60);
    private static final InputType SEQUENCE = InputType.recurrent(60, 9);
    private static final InputType IMAGE = InputType.convolutional(9, 11, 20);
    private static final InputType DEEP_IMAGE = InputType.convolutional(9, 11, 120);
    private static final InputType VOLUME =
            InputType.convolutional3D(Convolution3D.DataFormat.NCDHW, 7, 9, 11, 10);

    private final ObjectMapper mapper = new ObjectMapper();
    private final ObjectNode cases = mapper.createObjectNode();

    public static void main(String[] args) throws Exception {
        InitialWeights weights = new InitialWeights();
        weights.schemes();
        weights.variants();
        for (WeightInit scheme : new WeightInit[] {WeightInit.XAVIER, WeightInit.RELU}) {
            weights.denseLayers(scheme);
            weights.convolutions(scheme);
            weights.sequenceLayers(scheme);
        }
        try (OutputStream out = new GZIPOutputStream(new FileOutputStream(new File(args[0])))) {
            weights.mapper.writeValue(out, weights.cases);
        }
    }

    private void schemes() throws Exception {
        for (WeightInit scheme : WeightInit.values()) {
            if (scheme != WeightInit.DISTRIBUTION) {
                add(scheme, "dense", VECTOR, () -> new DenseLayer.Builder()
                        .nOut(scheme == WeightInit.IDENTITY ? 60 : 150).build());
            }
        }
        Distribution[] distributions = {
            new BinomialDistribution(5, 0.3), new ConstantDistribution(0.7),
            new GaussianDistribution(0.5, 2), new LogNormalDistribution(0.2, 0.4),
            new NormalDistribution(-0.3, 0.6),
            new TruncatedNormalDistribution(0.4, 0.5), new UniformDistribution(-0.2, 0.9),
        };
        for (Distribution distribution : distributions) {
            dense(distribution.getClass().getSimpleName(),
                    new WeightInitDistribution(distribution));
        }
        // Small, since DL4J's singular value decomposition takes minutes on the usual size.
        add("OrthogonalDistribution/dense", new WeightInitDistribution(new OrthogonalDistribution(1.5)),
                InputType.feedForward(10), () -> new DenseLayer.Builder().nOut(14).build());
        IWeightInit[] withOptions = {
            new WeightInitConstant(0.3), new WeightInitVarScalingNormalFanIn(3.0),
            new WeightInitVarScalingNormalFanOut(3.0), new WeightInitVarScalingNormalFanAvg(3.0),
            new WeightInitVarScalingUniformFanIn(3.0), new WeightInitVarScalingUniformFanOut(3.0),
            new WeightInitVarScalingUniformFanAvg(3.0),
        };
        for (IWeightInit init : withOptions) {
            dense(init.getClass().getSimpleName(), init);
        }
        add("WeightInitIdentity/dense", new WeightInitIdentity(3.0), VECTOR,
                () -> new DenseLayer.Builder().nOut(60).build());
        // IDENTITY on a convolution is missing because 1.0.0-M2.1 throws on it.
        add(WeightInit.XAVIER_LEGACY, "conv2d", IMAGE,
                () -> new ConvolutionLayer.Builder(3, 5).nOut(30).build());
    }

    private void variants() throws Exception {
        WeightInit scheme = WeightInit.XAVIER;
        add(scheme, "dense_bias_gain", VECTOR, () -> new DenseLayer.Builder()
                .nOut(90).hasLayerNorm(true).biasInit(0.3).gainInit(1.7).build());
        add(scheme, "conv2d_bias", IMAGE,
                () -> new ConvolutionLayer.Builder(3, 2).nOut(30).biasInit(0.3).build());
        add(scheme, "embedding_bias", VECTOR,
                () -> new EmbeddingLayer.Builder().nOut(90).hasBias(true).biasInit(0.3).build());
        add(scheme, "autoencoder_bias", VECTOR,
                () -> new AutoEncoder.Builder().nOut(90).biasInit(0.3).visibleBiasInit(0.6).build());
        add(scheme, "lstm_biases", SEQUENCE,
                () -> new LSTM.Builder().nOut(50).biasInit(0.3).forgetGateBiasInit(2.5).build());
        add(scheme, "graves_biases", SEQUENCE, () -> new GravesLSTM.Builder()
                .nOut(50).biasInit(0.3).forgetGateBiasInit(2.5).build());
        add(scheme, "lstm_recurrent_init", SEQUENCE, () -> new LSTM.Builder()
                .nOut(50).weightInitRecurrent(WeightInit.RELU_UNIFORM).build());
        add(scheme, "graves_bidirectional_recurrent_init", SEQUENCE,
                () -> new GravesBidirectionalLSTM.Builder().nOut(50).forgetGateBiasInit(2.5)
                        .weightInitRecurrent(WeightInit.RELU_UNIFORM).build());
        add(scheme, "simple_rnn_recurrent_init", SEQUENCE, () -> new SimpleRnn.Builder()
                .nOut(50).weightInitRecurrent(new UniformDistribution(0.1, 0.4)).build());
        add(scheme, "simple_rnn_bias_gain", SEQUENCE, () -> new SimpleRnn.Builder()
                .nOut(50).hasLayerNorm(true).biasInit(0.3).gainInit(1.7).build());
        add(scheme, "batch_norm_gamma_beta", IMAGE,
                () -> new BatchNormalization.Builder().gamma(1.5).beta(0.25).build());
        add(scheme, "batch_norm_variance", IMAGE,
                () -> new BatchNormalization.Builder().useLogStd(false).build());
        add(scheme, "prelu_default", IMAGE,
                () -> new PReLULayer.Builder().inputShape(20, 9, 11).build());
    }

    private void denseLayers(WeightInit scheme) throws Exception {
        add(scheme, "output", VECTOR, () -> new OutputLayer.Builder().nOut(90).build());
        add(scheme, "embedding", VECTOR, () -> new EmbeddingLayer.Builder().nOut(90).build());
        add(scheme, "batch_norm", IMAGE, () -> new BatchNormalization.Builder().build());
        add(scheme, "prelu", DEEP_IMAGE,
                () -> new PReLULayer.Builder().inputShape(120, 9, 11).weightInit(scheme).build());
        add(scheme, "element_wise_multiplication", InputType.feedForward(3000),
                () -> new ElementWiseMultiplicationLayer.Builder().nOut(3000).build());
        add(scheme, "autoencoder", VECTOR, () -> new AutoEncoder.Builder().nOut(90).build());
        add(scheme, "variational_autoencoder", VECTOR, () -> new VariationalAutoencoder.Builder()
                .encoderLayerSizes(90, 70).decoderLayerSizes(55, 80).nOut(40).build());
        add(scheme, "center_loss", VECTOR,
                () -> new CenterLossOutputLayer.Builder().nOut(90).build());
        add(scheme, "ocnn", VECTOR,
                () -> new OCNNOutputLayer.Builder().hiddenLayerSize(2000).build());
    }

    private void convolutions(WeightInit scheme) throws Exception {
        add(scheme, "conv1d", SEQUENCE, () -> new Convolution1DLayer.Builder(3, 2).nOut(30).build());
        add(scheme, "conv2d", IMAGE,
                () -> new ConvolutionLayer.Builder(3, 2).stride(2, 3).nOut(30).build());
        add(scheme, "conv3d", VOLUME, () -> new Convolution3D.Builder(2, 3, 4).stride(2, 1, 3)
                .dataFormat(Convolution3D.DataFormat.NCDHW).nOut(30).build());
        add(scheme, "deconv2d", IMAGE,
                () -> new Deconvolution2D.Builder(3, 2).stride(2, 3).nOut(30).build());
        add(scheme, "deconv3d", VOLUME, () -> new Deconvolution3D.Builder().kernelSize(2, 3, 4)
                .stride(2, 1, 3).dataFormat(Convolution3D.DataFormat.NCDHW).nOut(30).build());
        add(scheme, "depthwise", DEEP_IMAGE, () -> new DepthwiseConvolution2D.Builder(3, 2)
                .stride(2, 3).depthMultiplier(4).build());
        add(scheme, "separable", DEEP_IMAGE, () -> new SeparableConvolution2D.Builder(3, 2)
                .stride(2, 3).depthMultiplier(4).nOut(30).build());
        add(scheme, "locally_connected_1d", SEQUENCE,
                () -> new LocallyConnected1D.Builder().kernelSize(3).stride(2).nOut(30).build());
        add(scheme, "locally_connected_2d", IMAGE, () -> new LocallyConnected2D.Builder()
                .kernelSize(3, 2).stride(2, 3).nOut(30).build());
        add(scheme, "primary_capsules", IMAGE, () -> new PrimaryCapsules.Builder(4, 8)
                .kernelSize(3, 2).stride(2, 3).hasBias(true).build());
        add(scheme, "capsules", SEQUENCE, () -> new CapsuleLayer.Builder(5, 4).hasBias(true).build());
    }

    private void sequenceLayers(WeightInit scheme) throws Exception {
        add(scheme, "embedding_sequence", InputType.recurrent(1, 9),
                () -> new EmbeddingSequenceLayer.Builder().nIn(60).nOut(90).build());
        add(scheme, "lstm", SEQUENCE, () -> new LSTM.Builder().nOut(50).build());
        add(scheme, "graves", SEQUENCE, () -> new GravesLSTM.Builder().nOut(50).build());
        add(scheme, "graves_bidirectional", SEQUENCE,
                () -> new GravesBidirectionalLSTM.Builder().nOut(50).build());
        add(scheme, "bidirectional", SEQUENCE,
                () -> new Bidirectional(new LSTM.Builder().nOut(50).build()));
        add(scheme, "simple_rnn", SEQUENCE, () -> new SimpleRnn.Builder().nOut(90).build());
        add(scheme, "rnn_output", SEQUENCE, () -> new RnnOutputLayer.Builder().nOut(90).build());
        add(scheme, "self_attention", SEQUENCE, () -> new SelfAttentionLayer.Builder()
                .nOut(90).nHeads(3).headSize(16).projectInput(true).build());
        add(scheme, "learned_self_attention", SEQUENCE, () -> new LearnedSelfAttentionLayer.Builder()
                .nOut(90).nHeads(3).headSize(16).nQueries(40).projectInput(true).build());
        add(scheme, "recurrent_attention", SEQUENCE, () -> new RecurrentAttentionLayer.Builder()
                .nOut(90).nHeads(3).headSize(16).projectInput(true).build());

        ComputationGraph graph = new ComputationGraph(new NeuralNetConfiguration.Builder().seed(1)
                .graphBuilder()
                .addInputs("queries", "keys", "values")
                .addVertex("attention", new AttentionVertex.Builder().weightInit(scheme)
                        .nInQueries(50).nInKeys(60).nInValues(70).nOut(90).nHeads(3).headSize(16)
                        .projectInput(true).build(), "queries", "keys", "values")
                .setOutputs("attention")
                .build());
        graph.init();
        describe(scheme + "/attention_vertex", graph.getConfiguration().toJson(), graph,
                InputType.recurrent(50, 9), SEQUENCE, InputType.recurrent(70, 9));
    }

    private void dense(String name, IWeightInit init) throws Exception {
        add(name + "/dense", init, VECTOR, () -> new DenseLayer.Builder().nOut(150).build());
    }

    private void add(WeightInit scheme, String name, InputType input, Supplier<Layer> layer)
            throws Exception {
        add(scheme + "/" + name, scheme.getWeightInitFunction(), input, layer);
    }

    private void add(String name, IWeightInit init, InputType input, Supplier<Layer> layer)
            throws Exception {
        MultiLayerNetwork net = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(1).weightInit(init).activation(Activation.TANH)
                .list().layer(layer.get()).setInputType(input).validateOutputLayerConfig(false)
                .overrideNinUponBuild(!name.endsWith("embedding_sequence")).build());
        net.init();
        describe(name, net.getLayerWiseConfigurations().toJson(), net, input);
    }

    private void describe(String name, String json, Model model, InputType... inputs)
            throws Exception {
        ObjectNode entry = cases.putObject(name);
        entry.set("configuration", mapper.readTree(json));
        ArrayNode shapes = entry.putArray("input_shapes");
        for (InputType input : inputs) {
            shapes.add(mapper.valueToTree(input.getShape(false)));
        }
        ObjectNode parameters = entry.putObject("parameters");
        for (Map.Entry<String, INDArray> parameter : model.paramTable().entrySet()) {
            INDArray values = parameter.getValue().castTo(DataType.DOUBLE);
            ObjectNode statistics = parameters.putObject(parameter.getKey());
            statistics.set("shape", mapper.valueToTree(values.shape()));
            statistics.put("count", values.length())
                    .put("mean", values.meanNumber().doubleValue())
                    .put("std", values.stdNumber(false).doubleValue())
                    .put("min", values.minNumber().doubleValue())
                    .put("max", values.maxNumber().doubleValue());
        }
    }
}
