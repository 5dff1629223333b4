import java.io.File;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.distribution.OrthogonalDistribution;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.recurrent.SimpleRnn;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.deeplearning4j.nn.weights.embeddings.ArrayEmbeddingInitializer;
import org.deeplearning4j.nn.weights.embeddings.WeightInitEmbedding;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * Records networks with a pretrained table, before saving (unsaved_output) and after restoring
 * (output). It fails if any other initializer leaves another order too. Usage: OUT_DIR.
 */
public final class PretrainedEmbeddings {
    private static final Random RANDOM = new Random(3);

    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        File folder = new File(args[0]);
        folder.mkdirs();
        Npy words = new Npy(new int[] {4, 1}, new double[] {6, 0, 3, 2});
        Npy sentences = new Npy(new int[] {2, 1, 4}, new double[] {1, 5, 5, 0, 6, 2, 4, 3});
        Npy vectors = Backend.fromNd4j(Fixtures.uniform(RANDOM, -1, 1, 2, 7));
        record(new File(folder, "words.zip"), words, output(),
                new EmbeddingLayer.Builder().weightInit(table()).nIn(7).nOut(3).build());
        record(new File(folder, "sentences.zip"), sentences,
                new RnnOutputLayer.Builder(LossFunction.MSE).nIn(3).nOut(2).build(),
                new EmbeddingSequenceLayer.Builder().weightInit(table()).nIn(7).nOut(3).build());
        record(new File(folder, "dense.zip"), vectors, output(), new DenseLayer.Builder().nIn(7).nOut(3)
                .weightInit(new WeightInitEmbedding(new ArrayEmbeddingInitializer(table()))).build());
        checkOtherInitializers();
        System.exit(0);
    }

    private static INDArray table() {
        return Fixtures.uniform(RANDOM, -1, 1, 7, 3);
    }

    private static Layer output() {
        return new OutputLayer.Builder(LossFunction.MSE).nIn(3).nOut(2).build();
    }

    private static void record(File file, Npy input, Layer last, Layer first) throws Exception {
        MultiLayerNetwork net = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1)
                .updater(new Sgd(0.5)).activation(Activation.TANH).list(first, last).build());
        net.init();
        ModelSerializer.writeModel(net, file, false);
        Map<String, byte[]> results = new LinkedHashMap<>();
        INDArray output = net.output(Backend.toNd4j(input)).dup();
        results.put("unsaved_output_0.npy", Backend.fromNd4j(output).toBytes(false));
        INDArray restored = ModelSerializer.restoreMultiLayerNetwork(file).output(Backend.toNd4j(input));
        results.put("output_0.npy", Backend.fromNd4j(restored).toBytes(false));
        if (input.shape.length > 2) {
            Fixtures.addRecording(file.toPath(), new Npy[] {input}, new Npy[1], false, results);
            return;
        }
        INDArray before = net.getParam("0_W").dup();
        net.fit(Backend.toNd4j(input), output.mul(0));
        results.put("step_0.npy", Backend.fromNd4j(net.getParam("0_W").sub(before)).toBytes(false));
        Fixtures.addRecording(file.toPath(), new Npy[] {input}, new Npy[1], false, results);
    }

    private static void checkOtherInitializers() {
        Map<String, Supplier<Layer>> layers = new LinkedHashMap<>();
        layers.put("dense", () -> new DenseLayer.Builder().nIn(3).nOut(3).build());
        layers.put("embedding", () -> new EmbeddingLayer.Builder().nIn(3).nOut(3).build());
        layers.put("lstm", () -> new LSTM.Builder().nIn(3).nOut(3).build());
        layers.put("rnn", () -> new SimpleRnn.Builder().nIn(3).nOut(3).build());
        layers.put("conv1d", () -> new Convolution1DLayer.Builder(3).nIn(3).nOut(3).build());
        layers.put("conv2d", () -> new ConvolutionLayer.Builder(3, 5).nIn(3).nOut(3).build());
        layers.put("conv3d", () -> new Convolution3D.Builder(3, 5, 1).nIn(3).nOut(3).build());
        layers.put("deconv", () -> new Deconvolution2D.Builder(3, 5).nIn(3).nOut(3).build());
        layers.put("separable", () -> new SeparableConvolution2D.Builder(3, 5).nIn(3).nOut(3).build());
        layers.put("depthwise", () -> new DepthwiseConvolution2D.Builder(3, 5).nIn(3).nOut(3).build());
        layers.put("prelu", () -> new PReLULayer.Builder().inputShape(3, 3).build());
        int compared = 0;
        for (WeightInit scheme : WeightInit.values()) {
            for (Map.Entry<String, Supplier<Layer>> layer : layers.entrySet()) {
                MultiLayerNetwork net;
                try {
                    net = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                            .weightInit(scheme.getWeightInitFunction(new OrthogonalDistribution(1)))
                            .convolutionMode(ConvolutionMode.Same).list(layer.getValue().get()).build());
                    net.init();
                } catch (RuntimeException doesNotSuitTheLayer) {
                    continue;
                }
                net.params().assign(Fixtures.uniform(RANDOM, -1, 1, Backend.shape(net.params())));
                MultiLayerNetwork restored = new MultiLayerNetwork(net.getLayerWiseConfigurations().clone());
                restored.init(net.params(), true);
                if (!net.paramTable().equals(restored.paramTable())) {
                    throw new IllegalStateException(scheme + " leaves another order in " + layer.getKey());
                }
                compared++;
            }
        }
        System.out.println(compared + " other pairs of initializer and layer keep their order");
    }
}
