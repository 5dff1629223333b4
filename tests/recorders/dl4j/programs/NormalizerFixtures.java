import java.io.File;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * Writes model zips that hold a normalizer, with raw inputs and the outputs that a caller gets
 * by transform, output and revertLabels. Usage: OUT_DIR.
 */
public final class NormalizerFixtures {
    static final int FITTED = 20;
    static final int BATCH = 2;
    private static final int STEPS = 6;

    final Random random = new Random(1);
    private final File folder;

    NormalizerFixtures(String folder) {
        this.folder = new File(folder);
        this.folder.mkdirs();
    }

    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        NormalizerFixtures fixtures = new NormalizerFixtures(args[0]);
        fixtures.singles("standardize", NormalizerStandardize::new);
        fixtures.singles("min_max", () -> new NormalizerMinMaxScaler(-0.5, 2));

        fixtures.multi("multi_standardize", new MultiNormalizerStandardize(), false);
        MultiNormalizerStandardize standardize = new MultiNormalizerStandardize();
        standardize.fitLabel(true);
        fixtures.multi("multi_standardize_labels", standardize, true);
        MultiNormalizerMinMaxScaler minMax = new MultiNormalizerMinMaxScaler(-1, 0.5);
        minMax.fitLabel(true);
        fixtures.multi("multi_min_max_labels", minMax, true);
        fixtures.multi("multi_hybrid_global", new MultiNormalizerHybrid()
                .standardizeAllInputs().minMaxScaleInput(1, -2, 1)
                .minMaxScaleAllOutputs(-1, 3).standardizeOutput(1), true);
        // A global strategy would cover every input, so leaving one out needs a second file.
        fixtures.multi("multi_hybrid_partial", new MultiNormalizerHybrid()
                .minMaxScaleInput(1, -1, 2).standardizeInput(2).minMaxScaleOutput(1, 1, 4), true);
    }

    private void singles(String kind, Supplier<DataNormalization> make)
            throws Exception {
        DataSet vectors = new DataSet(raw(FITTED, 5), raw(FITTED, 4));
        single(kind + "_vector", make.get(), dense(), vectors, raw(BATCH, 5), null);
        single(kind + "_labels", withLabels(make.get()), dense(), vectors, raw(BATCH, 5), null);

        DataSet constant = vectors.copy();
        constant.getFeatures().getColumn(2).assign(0.5);
        INDArray nearly = raw(BATCH, 5);
        // The second row is off by 2^-17, which shows the divisor that replaces a zero spread.
        nearly.putScalar(0, 2, 0.5);
        nearly.putScalar(1, 2, 0.5 + 0x1p-17);
        single(kind + "_constant_column", make.get(), dense(), constant, nearly, null);

        INDArray mask = mask(FITTED);
        DataSet sequences = new DataSet(raw(FITTED, 3, STEPS), raw(FITTED, 4, STEPS), mask, mask);
        single(kind + "_sequence_masked", make.get(), recurrent(), sequences,
                raw(BATCH, 3, STEPS), mask(BATCH));
        single(kind + "_sequence_labels", withLabels(make.get()), recurrent(), sequences,
                raw(BATCH, 3, STEPS), null);

        DataSet images = new DataSet(raw(FITTED, 3, 5, 7), raw(FITTED, 4));
        single(kind + "_image", make.get(), convolutional(InputType.convolutional(5, 7, 3)),
                images, raw(BATCH, 3, 5, 7), null);
    }

    private static DataNormalization withLabels(DataNormalization normalizer) {
        normalizer.fitLabel(true);
        return normalizer;
    }

    void single(String name, DataNormalization normalizer, MultiLayerNetwork net, DataSet fitted,
            INDArray input, INDArray mask) throws Exception {
        normalizer.fit(fitted);
        INDArray features = input.dup();
        normalizer.transform(features, mask);
        INDArray output = net.output(features, false, mask, null).dup();
        if (normalizer.isFitLabel()) {
            normalizer.revertLabels(output);
        }
        save(name, net, normalizer, new INDArray[] {input}, new INDArray[] {mask},
                new INDArray[] {output});
    }

    private void multi(String name, MultiDataNormalization normalizer, boolean labels)
            throws Exception {
        normalizer.fit(examples(FITTED));
        MultiDataSet batch = examples(BATCH);
        INDArray[] inputs =
                Arrays.stream(batch.getFeatures()).map(INDArray::dup).toArray(INDArray[]::new);
        normalizer.transform(batch);
        ComputationGraph graph = graph();
        INDArray[] outputs = graph.output(false, batch.getFeatures());
        if (labels) {
            normalizer.revertLabels(outputs);
        }
        save(name, graph, normalizer, inputs, new INDArray[inputs.length], outputs);
    }

    private MultiDataSet examples(int count) {
        return new MultiDataSet(
                new INDArray[] {raw(count, 5), raw(count, 3, STEPS), raw(count, 3, 5, 7)},
                new INDArray[] {raw(count, 4), raw(count, 5, STEPS)});
    }

    private void save(String name, Model model, Normalizer<?> normalizer, INDArray[] inputs,
            INDArray[] masks, INDArray[] outputs) throws Exception {
        File file = new File(folder, name + ".zip");
        ModelSerializer.writeModel(model, file, false);
        ModelSerializer.addNormalizerToModel(file, normalizer);
        Map<String, byte[]> results = new LinkedHashMap<>();
        for (int i = 0; i < outputs.length; i++) {
            results.put("output_" + i + ".npy", Backend.fromNd4j(outputs[i]).toBytes(false));
        }
        Fixtures.addRecording(file.toPath(), Fixtures.toNpy(inputs), Fixtures.toNpy(masks), false,
                results);
    }

    /** Data whose centre and spread differ along axis 1, so that a wrong axis shows. */
    INDArray raw(int... shape) {
        int inner = Arrays.stream(shape, 2, shape.length).reduce(1, (a, b) -> a * b);
        double[] values = new double[shape[0] * shape[1] * inner];
        for (int i = 0; i < values.length; i++) {
            int column = i / inner % shape[1];
            values[i] = 1.5 * column - 2 + (1 + column) * (random.nextDouble() - 0.5);
        }
        return Backend.toNd4j(new Npy(shape, values));
    }

    /** Rows alternate between padding at the end and at the start. */
    private static INDArray mask(int count) {
        INDArray mask = Nd4j.ones(count, STEPS);
        for (int row = 0; row < count; row++) {
            mask.putScalar(row, row % 2 == 0 ? STEPS - 1 : 0, 0);
            mask.putScalar(row, row % 2 == 0 ? STEPS - 2 : 0, 0);
        }
        return mask;
    }

    private static NeuralNetConfiguration.Builder base() {
        return new NeuralNetConfiguration.Builder().seed(1).activation(Activation.TANH);
    }

    private static Layer regression() {
        return new OutputLayer.Builder(LossFunction.MSE)
                .nOut(4).activation(Activation.IDENTITY).build();
    }

    private static Layer stepRegression(int size) {
        return new RnnOutputLayer.Builder(LossFunction.MSE)
                .nOut(size).activation(Activation.IDENTITY).build();
    }

    private MultiLayerNetwork dense() {
        return network(InputType.feedForward(5), new DenseLayer.Builder().nOut(6).build(),
                regression());
    }

    private MultiLayerNetwork recurrent() {
        return network(InputType.recurrent(3), new LSTM.Builder().nOut(5).build(),
                stepRegression(4));
    }

    MultiLayerNetwork convolutional(InputType type) {
        return network(type, new ConvolutionLayer.Builder(2, 3).nOut(2).build(), regression());
    }

    private MultiLayerNetwork network(InputType type, Layer hidden, Layer output) {
        MultiLayerNetwork net = new MultiLayerNetwork(
                base().list().layer(0, hidden).layer(1, output).setInputType(type).build());
        net.init();
        Fixtures.randomize(net, random);
        return net;
    }

    private ComputationGraph graph() {
        ComputationGraph graph = new ComputationGraph(base().graphBuilder()
                .addInputs("vector", "sequence", "image")
                .addLayer("dense", new DenseLayer.Builder().nOut(6).build(), "vector")
                .addLayer("lstm", new LSTM.Builder().nOut(4).build(), "sequence")
                .addLayer("conv", new ConvolutionLayer.Builder(2, 3).nOut(2).build(), "image")
                .addLayer("flat", new DenseLayer.Builder().nOut(3).build(), "conv")
                .addVertex("merge", new MergeVertex(), "dense", "flat")
                .addLayer("whole", regression(), "merge")
                .addLayer("steps", stepRegression(5), "lstm")
                .setOutputs("whole", "steps")
                .setInputTypes(InputType.feedForward(5), InputType.recurrent(3),
                        InputType.convolutional(5, 7, 3))
                .build());
        graph.init();
        Fixtures.randomize(graph, random);
        return graph;
    }
}
