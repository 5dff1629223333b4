import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** One network with random parameters, and what Java computes after saving and restoring it. */
final class OdeCase {
    private final String name;
    private final GraphBuilder builder;
    private final Random random;
    private final List<Npy> inputs = new ArrayList<>();
    private final Map<String, Npy> arrays = new LinkedHashMap<>();
    private double spread = 0.5;
    private int trainingSteps;
    private boolean hasGradient = true;
    private Npy mask;

    OdeCase(String name, GraphBuilder builder) {
        this.name = name;
        this.builder = builder;
        this.random = new Random(name.hashCode());
    }

    String name() {
        return name;
    }

    OdeCase input(int... shape) {
        inputs.add(draw(shape, 1));
        return this;
    }

    OdeCase row(double... values) {
        inputs.add(new Npy(new int[] {1, values.length}, values));
        return this;
    }

    OdeCase mask(int rows, double... values) {
        mask = new Npy(new int[] {rows, values.length / rows}, values);
        return this;
    }

    OdeCase spread(double deviation) {
        spread = deviation;
        return this;
    }

    OdeCase trained(int steps) {
        trainingSteps = steps;
        return this;
    }

    OdeCase outputOnly() {
        hasGradient = false;
        return this;
    }

    /** The first draw of a sampling vertex with this seed. */
    OdeCase noise(long seed, long... shape) {
        arrays.put("noise", Backend.fromNd4j(
                Nd4j.randn(shape, Nd4j.getRandomFactory().getNewRandomInstance(seed))));
        return this;
    }

    void record(Path file, boolean wide) throws IOException {
        byte[] model = saved(randomized());
        INDArray[] outputs = restored(model).output(false, fresh(inputs));
        List<Npy> labels = new ArrayList<>();
        for (int i = 0; i < inputs.size(); i++) {
            arrays.put("input" + i, inputs.get(i));
        }
        for (int i = 0; i < outputs.length; i++) {
            arrays.put("output" + i, Backend.fromNd4j(outputs[i]));
            labels.add(label(builder.getNetworkOutputs().get(i), Backend.shape(outputs[i])));
        }
        if (mask != null) {
            arrays.put("mask0", mask);
        }
        if (hasGradient) {
            recordGradient(restored(model), labels);
        }
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(file))) {
            put(zip, "model.zip", model);
            if (trainingSteps > 0) {
                ComputationGraph graph = restored(model);
                put(zip, "halfway.zip", saved(train(graph, labels)));
                put(zip, "trained.zip", saved(train(graph, labels)));
            }
            for (Map.Entry<String, Npy> array : arrays.entrySet()) {
                put(zip, array.getKey() + ".npy", array.getValue().toBytes(wide));
            }
        }
    }

    private void recordGradient(ComputationGraph graph, List<Npy> labels) {
        for (int i = 0; i < labels.size(); i++) {
            arrays.put("label" + i, labels.get(i));
        }
        graph.setInputs(fresh(inputs));
        graph.setLabels(fresh(labels));
        graph.computeGradientAndScore();
        arrays.put("gradient", Backend.fromNd4j(graph.getFlattenedGradients()));
        arrays.put("score", new Npy(new int[] {1}, new double[] {graph.score()}));
    }

    private ComputationGraph train(ComputationGraph graph, List<Npy> labels) {
        for (int step = 0; step < trainingSteps; step++) {
            graph.fit(fresh(inputs), fresh(labels));
            // The adjoint starts from whatever this buffer holds.
            graph.getFlattenedGradients().assign(0);
        }
        return graph;
    }

    private ComputationGraph randomized() {
        ComputationGraph graph = new ComputationGraph(builder.build());
        graph.init();
        graph.params().assign(Backend.toNd4j(draw(Backend.shape(graph.params()), spread)));
        graph.paramTable(false).forEach((key, values) -> {
            if (key.endsWith("var") || key.endsWith("gamma")) {
                values.muli(values).addi(0.5);
            }
        });
        return graph;
    }

    private Npy label(String output, int[] shape) {
        Npy label = draw(shape, output.equals("divergence") ? 0 : 1.5);
        if (output.equals("classes")) {
            label = draw(shape, 0);
            for (int row = 0; row < shape[0]; row++) {
                label.values[row * shape[1] + random.nextInt(shape[1])] = 1;
            }
        }
        return label;
    }

    private Npy draw(int[] shape, double deviation) {
        double[] values = new double[Npy.size(shape)];
        for (int i = 0; i < values.length; i++) {
            values[i] = (float) (random.nextGaussian() * deviation);
        }
        return new Npy(shape, values);
    }

    private ComputationGraph restored(byte[] model) throws IOException {
        ComputationGraph graph = ModelSerializer.restoreComputationGraph(new ByteArrayInputStream(model));
        if (mask != null) {
            graph.setLayerMaskArrays(new INDArray[] {Backend.toNd4j(mask)}, null);
        }
        return graph;
    }

    private byte[] saved(ComputationGraph graph) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        ModelSerializer.writeModel(graph, bytes, trainingSteps > 0);
        return bytes.toByteArray();
    }

    private static INDArray[] fresh(List<Npy> arrays) {
        return arrays.stream().map(Backend::toNd4j).toArray(INDArray[]::new);
    }

    private static void put(ZipOutputStream zip, String name, byte[] bytes) throws IOException {
        zip.putNextEntry(new ZipEntry(name));
        zip.write(bytes);
    }
}
