import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardCopyOption;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.Supplier;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.layers.SeparableConvolution2D;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.graph.vertex.GraphVertex;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.workspace.LayerWorkspaceMgr;
import org.deeplearning4j.util.ModelSerializer;
import org.deeplearning4j.zoo.ZooModel;
import org.deeplearning4j.zoo.model.*;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Records DL4J's zoo architectures with random parameters. Usage: OUT_DIR [NAME...]. */
public final class Zoo {
    private static final int CLASSES = 10;
    private static final LayerWorkspaceMgr NO_WORKSPACES = LayerWorkspaceMgr.noWorkspaces();

    private final Random random = new Random(1);

    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        Path folder = Files.createDirectories(Paths.get(args[0]));
        Map<String, Supplier<ZooModel<?>>> zoo = architectures();
        List<String> chosen = Arrays.asList(args).subList(1, args.length);
        if (!zoo.keySet().containsAll(chosen)) {
            System.err.println("The architectures are " + zoo.keySet());
            System.exit(2);
        }
        for (String name : chosen.isEmpty() ? zoo.keySet() : chosen) {
            try {
                new Zoo().record(name, zoo.get(name).get(), folder);
            } catch (RuntimeException error) {
                System.out.println(name + " does not run: " + Recorder.rootCause(error));
            }
            Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
            System.gc();
        }
    }

    private static Map<String, Supplier<ZooModel<?>>> architectures() {
        Map<String, Supplier<ZooModel<?>>> zoo = new LinkedHashMap<>();
        zoo.put("LeNet", () -> LeNet.builder().numClasses(CLASSES).build());
        zoo.put("SimpleCNN", () -> SimpleCNN.builder().numClasses(CLASSES).build());
        // This builder has no default input shape.
        zoo.put("TextGenerationLSTM",
                () -> TextGenerationLSTM.builder().inputShape(new int[] {40, 47}).build());
        zoo.put("NASNet", () -> NASNet.builder().numClasses(CLASSES).build());
        zoo.put("SqueezeNet", () -> SqueezeNet.builder().numClasses(CLASSES).build());
        zoo.put("FaceNetNN4Small2", () -> FaceNetNN4Small2.builder().numClasses(CLASSES).build());
        zoo.put("AlexNet", () -> AlexNet.builder().numClasses(CLASSES).build());
        zoo.put("Darknet19", () -> Darknet19.builder().numClasses(CLASSES).build());
        zoo.put("InceptionResNetV1", () -> InceptionResNetV1.builder().numClasses(CLASSES).build());
        zoo.put("ResNet50", () -> ResNet50.builder().numClasses(CLASSES).build());
        zoo.put("TinyYOLO", () -> TinyYOLO.builder().numClasses(CLASSES).build());
        zoo.put("Xception", () -> Xception.builder().numClasses(CLASSES).build());
        zoo.put("YOLO2", () -> YOLO2.builder().numClasses(CLASSES).build());
        zoo.put("VGG16", () -> VGG16.builder().numClasses(CLASSES).build());
        zoo.put("VGG19", () -> VGG19.builder().numClasses(CLASSES).build());
        zoo.put("UNet", () -> UNet.builder().build());
        return zoo;
    }

    private void record(String name, ZooModel<?> architecture, Path folder) throws Exception {
        int[] size = architecture.metaData().getInputShape()[0];
        // The text model states its shape as steps, then features.
        INDArray input = size.length == 2
                ? Fixtures.uniform(random, -1, 1, 2, size[1], size[0])
                : Fixtures.uniform(random, -1, 1, size[1] > 100 ? 1 : 2, size[0], size[1], size[2]);
        Path partial = folder.resolve(name + ".partial");
        save(architecture.init(), input, partial);

        Npy[] inputs = Fixtures.toNpy(input);
        Npy[] masks = {null};
        Map<String, byte[]> results = Recorder.record(Network.load(partial), inputs, masks);
        Fixtures.addRecording(partial, inputs, masks, false, results);
        Files.move(partial, folder.resolve(name + ".zip"), StandardCopyOption.REPLACE_EXISTING);
        System.out.println(name + " recorded on " + Arrays.toString(input.shape()));
    }

    private void save(Model model, INDArray input, Path file) throws Exception {
        if (model instanceof MultiLayerNetwork) {
            calibrate((MultiLayerNetwork) model, input.dup());
        } else {
            calibrate((ComputationGraph) model, input.dup());
        }
        ModelSerializer.writeModel(model, file.toFile(), false);
    }

    private void calibrate(MultiLayerNetwork net, INDArray input) {
        int batch = (int) input.size(0);
        net.setInput(input);
        INDArray value = input;
        for (int i = 0; i < net.getnLayers(); i++) {
            InputPreProcessor step = net.getLayerWiseConfigurations().getInputPreProcess(i);
            if (step != null) {
                value = step.preProcess(value, batch, NO_WORKSPACES);
            }
            randomize(net.getLayer(i), value);
            value = net.getLayer(i).activate(value, false, NO_WORKSPACES);
        }
    }

    private void calibrate(ComputationGraph graph, INDArray input) {
        graph.setInputs(input);
        Map<String, INDArray> values = new HashMap<>();
        for (int index : graph.topologicalSortOrder()) {
            GraphVertex vertex = graph.getVertices()[index];
            String name = vertex.getVertexName();
            if (vertex.isInputVertex()) {
                values.put(name, input);
                continue;
            }
            List<String> sources = graph.getConfiguration().getVertexInputs().get(name);
            for (int i = 0; i < sources.size(); i++) {
                vertex.setInput(i, values.get(sources.get(i)).dup(), NO_WORKSPACES);
            }
            if (vertex.hasLayer()) {
                randomize(vertex.getLayer(), values.get(sources.get(0)));
            }
            values.put(name, vertex.doForward(false, NO_WORKSPACES));
            vertex.clear();
        }
    }

    /** Scales by what the layer really receives, so that no depth makes values fade or blow up. */
    private void randomize(Layer layer, INDArray input) {
        if (layer.numParams() == 0) {
            return;
        }
        double scale = Fixtures.rootMeanSquare(input);
        boolean separable = layer.conf().getLayer() instanceof SeparableConvolution2D;
        Map<String, INDArray> table = layer.paramTable();
        table.forEach((key, array) -> {
            long fanIn = array.rank() == 4 ? array.length() / array.size(0) : array.size(0);
            if (separable && key.equals("W")) {
                fanIn = array.size(2) * array.size(3);
            }
            double bound = Math.sqrt(3.0 / fanIn) / (key.equals("W") ? scale : 1);
            Fixtures.fill(key, array, bound, random);
        });
        if (table.containsKey("mean")) {
            setStatistics(table, input, scale);
        }
    }

    /** Batch-norm statistics near those of the input, as training would leave them. */
    private void setStatistics(Map<String, INDArray> table, INDArray input, double scale) {
        int[] others = input.rank() == 4 ? new int[] {0, 2, 3} : new int[] {0};
        INDArray mean = table.get("mean");
        mean.muli(scale).addi(input.mean(others).reshape(mean.shape()).mul(0.7));
        INDArray variance = Fixtures.uniform(random, 0.2, 0.6, Backend.shape(mean))
                .muli(scale * scale)
                .addi(input.var(false, others).reshape(mean.shape()));
        if (table.containsKey("var")) {
            table.get("var").assign(variance);
        } else {
            table.get("log10stdev").assign(Transforms.log(variance).divi(2 * Math.log(10)));
        }
    }
}
