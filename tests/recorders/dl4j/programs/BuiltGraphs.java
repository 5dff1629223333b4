import java.io.FileOutputStream;
import java.io.OutputStream;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.zip.GZIPOutputStream;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.CacheMode;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Convolution3D;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.memory.MemoryReport;
import org.deeplearning4j.nn.conf.memory.MemoryType;
import org.deeplearning4j.nn.conf.memory.MemoryUseMode;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.shade.jackson.databind.JsonNode;
import org.nd4j.shade.jackson.databind.ObjectMapper;
import org.nd4j.shade.jackson.databind.node.ArrayNode;
import org.nd4j.shade.jackson.databind.node.ObjectNode;

/** Writes what GraphBuilder makes of layers and input types, as gzipped JSON. Usage: OUT_FILE. */
public final class BuiltGraphs {
    private static final ObjectMapper MAPPER = new ObjectMapper();
    /** The JSON keys that a builder's option may have, where that is not its name. */
    private static final Map<String, String> KEYS = new LinkedHashMap<>();

    static {
        KEYS.put("nOut", "nout");
        KEYS.put("activation", "activationFn");
        KEYS.put("updater", "iupdater");
        KEYS.put("dropOut", "idropout");
        KEYS.put("lossFunction", "lossFn");
        KEYS.put("dataFormat", "cnn2dDataFormat cnn2DFormat rnnDataFormat dataFormat");
    }

    private final ObjectNode cases = MAPPER.createObjectNode();

    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        BuiltGraphs graphs = new BuiltGraphs();
        BuiltGraphsCases.addTo(graphs);
        try (OutputStream out = new GZIPOutputStream(new FileOutputStream(args[0]))) {
            MAPPER.writeValue(out, graphs.cases);
        }
    }

    /** A step is "name: spec <- inputs". Without inputs it follows the step before, or input a. */
    void add(String name, String updater, InputType[] types, String... lines) throws Exception {
        ObjectNode entry = cases.putObject(name);
        ArrayNode inputs = entry.putArray("inputs");
        for (int i = 0; i < types.length; i++) {
            inputs.addObject().put("name", inputName(i))
                    .put("flat", types[i] instanceof InputType.InputTypeConvolutionalFlat)
                    .put("channels_last", channelsLast(types[i]))
                    .set("shape", MAPPER.valueToTree(shape(types[i])));
        }
        entry.set("updater", json(Api.create(Spec.parse(updater))));
        List<Step> steps = new ArrayList<>();
        List<String> outputs = new ArrayList<>();
        ArrayNode described = entry.putArray("steps");
        for (String line : lines) {
            Step step = new Step(line, steps.isEmpty() ? "a" : steps.get(steps.size() - 1).name);
            steps.add(step);
            outputs.removeAll(Arrays.asList(step.inputs));
            outputs.add(step.name);
            described.add(describe(step.spec).put("name", step.name)
                    .<ObjectNode>set("inputs", MAPPER.valueToTree(step.inputs)));
        }
        entry.set("outputs", MAPPER.valueToTree(outputs));

        // Asking for activation types changes a configuration, so each question gets its own.
        ComputationGraphConfiguration conf = build(updater, types, steps, outputs);
        entry.set("configuration", MAPPER.readTree(conf.toJson()));
        Map<String, InputType> results = build(updater, types, steps, outputs).getLayerActivationTypes(types);
        ObjectNode shapes = entry.putObject("activation_shapes");
        results.forEach((vertex, type) -> shapes.set(vertex, MAPPER.valueToTree(shape(type))));
        memory(entry, build(updater, types, steps, outputs), types, results);

        ComputationGraph graph = new ComputationGraph(conf);
        graph.init();
        ArrayNode order = entry.putArray("order");
        for (int index : graph.topologicalSortOrder()) {
            order.add(graph.getVertices()[index].getVertexName());
        }
        entry.put("parameter_count", graph.numParams());
        INDArray state = graph.getUpdater().getStateViewArray();
        entry.put("updater_state_length", state == null ? 0 : state.length());
        forward(entry, graph, types);
    }

    private static ComputationGraphConfiguration build(
            String updater, InputType[] types, List<Step> steps, List<String> outputs) {
        ComputationGraphConfiguration.GraphBuilder builder = new NeuralNetConfiguration.Builder()
                .seed(1).updater((IUpdater) Api.create(Spec.parse(updater))).graphBuilder();
        for (int i = 0; i < types.length; i++) {
            builder.addInputs(inputName(i));
        }
        for (Step step : steps) {
            Object made = Api.create(step.spec);
            if (made instanceof Layer) {
                builder.addLayer(step.name, (Layer) made, step.inputs);
            } else {
                builder.addVertex(step.name, (GraphVertex) made, step.inputs);
            }
        }
        return builder.setOutputs(outputs.toArray(new String[0])).setInputTypes(types).build();
    }

    /** The class and the options that were set. A vertex has no defaults, so all of its fields count. */
    private static ObjectNode describe(Spec spec) throws Exception {
        Object made = Api.create(spec);
        ObjectNode all = (ObjectNode) json(made);
        ObjectNode result = MAPPER.createObjectNode().put("class", made.getClass().getSimpleName());
        ObjectNode fields = result.putObject("fields");
        if (made instanceof GraphVertex) {
            fields.setAll(all);
            fields.remove("@class");
        } else if (spec.name.equals("Bidirectional")) {
            fields.set("mode", all.get("mode"));
            fields.set("fwd", describe((Spec) spec.arguments.get(1)));
        } else if (spec.name.equals("LastTimeStep")) {
            fields.set("underlying", describe((Spec) spec.arguments.get(0)));
        } else if (spec.name.equals("ZeroPaddingLayer")) {
            fields.set("padding", all.get("padding"));
        }
        for (String option : spec.options.keySet()) {
            String key = Arrays.stream(KEYS.getOrDefault(option, option).split(" ")).filter(all::has)
                    .findFirst().orElseThrow(() -> new IllegalArgumentException(spec + " lacks " + option));
            fields.set(key, all.get(key));
        }
        return result;
    }

    /** If the whole report fails, the vertices are asked one by one. */
    private static void memory(ObjectNode entry, ComputationGraphConfiguration conf, InputType[] types,
            Map<String, InputType> results) {
        Map<String, MemoryReport> whole = null;
        try {
            whole = conf.getMemoryReport(types).getLayerAndVertexReports();
        } catch (RuntimeException error) {
            entry.put("memory_error", error.toString());
        }
        ObjectNode memory = entry.putObject("memory");
        for (String name : conf.getVertices().keySet()) {
            try {
                MemoryReport report = whole != null ? whole.get(name) : conf.getVertices().get(name).getMemoryReport(
                        conf.getVertexInputs().get(name).stream().map(results::get).toArray(InputType[]::new));
                memory.putObject(name).put("parameters", count(report, MemoryType.PARAMETERS))
                        .put("updater_state", count(report, MemoryType.UPDATER_STATE))
                        .put("activations_per_example", count(report, MemoryType.ACTIVATIONS));
            } catch (RuntimeException error) {
                memory.putNull(name);
            }
        }
    }

    private static long count(MemoryReport report, MemoryType type) {
        return report.getMemoryBytes(type, 1, MemoryUseMode.TRAINING, CacheMode.NONE, DataType.FLOAT) / 4;
    }

    /** DL4J builds some graphs that it cannot run, or whose arrays differ from the inferred types. */
    private static void forward(ObjectNode entry, ComputationGraph graph, InputType[] types) {
        INDArray[] inputs = new INDArray[types.length];
        for (int i = 0; i < types.length; i++) {
            long[] shape = types[i] instanceof InputType.InputTypeConvolutionalFlat
                    ? new long[] {types[i].arrayElementsPerExample()} : shape(types[i]);
            long[] batch = new long[shape.length + 1];
            Arrays.setAll(batch, axis -> axis == 0 ? 2 : shape[axis - 1]);
            inputs[i] = Nd4j.zeros(DataType.FLOAT, batch);
        }
        try {
            long[][] shapes = Arrays.stream(graph.output(inputs)).map(INDArray::shape).toArray(long[][]::new);
            entry.set("output_shapes_for_two_examples", MAPPER.valueToTree(shapes));
        } catch (RuntimeException error) {
            entry.put("output_error", error.toString());
        }
    }

    private static boolean channelsLast(InputType type) {
        if (type instanceof InputType.InputTypeRecurrent) {
            return ((InputType.InputTypeRecurrent) type).getFormat() == RNNFormat.NWC;
        }
        if (type instanceof InputType.InputTypeConvolutional3D) {
            return ((InputType.InputTypeConvolutional3D) type).getDataFormat() == Convolution3D.DataFormat.NDHWC;
        }
        return type instanceof InputType.InputTypeConvolutional
                && ((InputType.InputTypeConvolutional) type).getFormat() == CNN2DFormat.NHWC;
    }

    private static long[] shape(InputType type) {
        if (type instanceof InputType.InputTypeConvolutionalFlat) {
            InputType.InputTypeConvolutionalFlat image = (InputType.InputTypeConvolutionalFlat) type;
            return new long[] {image.getDepth(), image.getHeight(), image.getWidth()};
        }
        return type.getShape(false);
    }

    private static String inputName(int index) {
        return String.valueOf((char) ('a' + index));
    }

    private static JsonNode json(Object value) throws Exception {
        return MAPPER.readTree(NeuralNetConfiguration.mapper().writeValueAsString(value));
    }

    private static final class Step {
        final String name;
        final Spec spec;
        final String[] inputs;

        Step(String line, String previous) {
            String[] parts = line.split(": | <- ");
            name = parts[0];
            spec = Spec.parse(parts[1]);
            inputs = parts.length > 2 ? parts[2].split(" ") : new String[] {previous};
        }
    }
}
