import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Random;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.preprocessor.FeedForwardToRnnPreProcessor;
import org.deeplearning4j.nn.conf.preprocessor.RnnToFeedForwardPreProcessor;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Writes two networks as loose files: JSON, YAML, parameters, input, output. Usage: OUT_DIR. */
public final class ConfigFixtures {
    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        new File(args[0]).mkdirs();
        Random random = new Random(1);

        MultiLayerConfiguration layers = sequential();
        MultiLayerNetwork net = new MultiLayerNetwork(layers);
        net.init();
        Fixtures.randomize(net, random);
        INDArray images = Fixtures.uniform(random, -1, 1, 2, 3, 8, 10);
        write(args[0] + "/sequential", layers.toJson(), layers.toYaml(), net, images,
                net.output(images.dup(), false));

        ComputationGraphConfiguration vertices = graph();
        ComputationGraph graph = new ComputationGraph(vertices);
        graph.init();
        Fixtures.randomize(graph, random);
        INDArray sequences = Fixtures.uniform(random, -1, 1, 2, 3, 7);
        write(args[0] + "/graph", vertices.toJson(), vertices.toYaml(), graph, sequences,
                graph.output(false, sequences.dup())[0]);
    }

    private static MultiLayerConfiguration sequential() {
        return new NeuralNetConfiguration.Builder().seed(1).list()
                .layer(0, new ConvolutionLayer.Builder(3, 3).nOut(5)
                        .activation(Activation.IDENTITY).build())
                .layer(1, new BatchNormalization.Builder().build())
                .layer(2, new ActivationLayer.Builder().activation(Activation.RELU).build())
                .layer(3, new SubsamplingLayer.Builder(2, 2).stride(2, 2).build())
                .layer(4, new DenseLayer.Builder().nOut(6).activation(Activation.TANH).build())
                .layer(5, new OutputLayer.Builder(LossFunction.MCXENT).nOut(4)
                        .activation(Activation.SOFTMAX).build())
                .setInputType(InputType.convolutional(8, 10, 3))
                .build();
    }

    private static ComputationGraphConfiguration graph() {
        return new NeuralNetConfiguration.Builder().seed(1).activation(Activation.TANH)
                .graphBuilder()
                .addInputs("in")
                .addLayer("lstm", new LSTM.Builder().nIn(3).nOut(5).build(), "in")
                .addLayer("graves", new GravesLSTM.Builder().nIn(3).nOut(4).build(), "in")
                .addVertex("merge", new MergeVertex(), "lstm", "graves")
                .addLayer("dense", new DenseLayer.Builder().nIn(9).nOut(6).build(),
                        new RnnToFeedForwardPreProcessor(), "merge")
                .addLayer("out", new RnnOutputLayer.Builder(LossFunction.MCXENT).nIn(6).nOut(4)
                                .activation(Activation.SOFTMAX).build(),
                        new FeedForwardToRnnPreProcessor(), "dense")
                .setOutputs("out")
                .build();
    }

    private static void write(String stem, String json, String yaml, Model model, INDArray input,
            INDArray output) throws Exception {
        Files.write(new File(stem + ".json").toPath(), json.getBytes(StandardCharsets.UTF_8));
        Files.write(new File(stem + ".yaml").toPath(), yaml.getBytes(StandardCharsets.UTF_8));
        Nd4j.saveBinary(model.params(), new File(stem + ".bin"));
        Fixtures.writeNpy(new File(stem + "_input.npy"), input);
        Fixtures.writeNpy(new File(stem + "_output.npy"), output);
    }
}
