import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Random;
import java.util.Set;
import java.util.function.Predicate;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;

/**
 * A small network with its inputs. Layers that name no activation inherit tanh.
 *
 * <p>A line of a MultiLayerNetwork is a layer, or a preprocessor for the next layer. A line of a
 * graph is {@code name: vertex <- input input}. A graph's inputs are called a, b, c and so on, and
 * its outputs are the vertices that nothing consumes.
 */
class Scenario {
    static final boolean BEFORE_1_0 = !Api.has("SimpleRnn");

    final String name;
    final List<String> dtypes = new ArrayList<>(Arrays.asList("DOUBLE"));
    boolean everyRelease;
    Predicate<String> suits = release -> true;
    private final boolean graph;
    final Input[] inputs;
    private final String[] lines;
    private String defaults = "";
    private String[] outputs;
    private int[] steps;

    Scenario(String name, boolean graph, Input[] inputs, String[] lines) {
        this.name = name;
        this.graph = graph;
        this.inputs = inputs;
        this.lines = lines;
    }

    /** Adds a twin in single precision, for the newest release. */
    Scenario alsoFloat() {
        dtypes.add("FLOAT");
        return this;
    }

    /** Adds twins in single and half precision, for the newest release. */
    Scenario alsoHalf() {
        alsoFloat().dtypes.add("HALF");
        return this;
    }

    /** Records this in the minor releases too, because its arithmetic or its format changed. */
    Scenario everyRelease() {
        everyRelease = true;
        return this;
    }

    Scenario only(String... releases) {
        suits = Arrays.asList(releases)::contains;
        return everyRelease();
    }

    Scenario except(String release) {
        suits = other -> !other.equals(release);
        return this;
    }

    /** Options of the network's builder, which layers inherit. */
    Scenario defaults(String options) {
        defaults = options;
        return this;
    }

    Scenario outputs(String... names) {
        outputs = names;
        return this;
    }

    /** Records rnnTimeStep over chunks of these lengths. */
    Scenario steps(int... lengths) {
        steps = lengths;
        return this;
    }

    void record(Path target, String dtype) throws Exception {
        Backend.useType(dtype);
        Random random = new Random(name.hashCode());
        Model model;
        try {
            model = build(dtype);
        } catch (RuntimeException error) {
            // Before 1.0 a network without parameters cannot be initialized.
            if (error instanceof Api.Absent || !BEFORE_1_0 || hasAside()) {
                throw error;
            }
            model = null;
        }
        // DL4J takes the type of a saved network from its parameters.
        if (model == null || model.numParams() == 0 && !dtype.equals("FLOAT")) {
            withParameters().record(target, dtype);
            return;
        }
        Harness.randomize(model, random);
        Npy[] values = Arrays.stream(inputs).map(input -> input.values(random)).toArray(Npy[]::new);
        if (steps != null) {
            Harness.writeSteps(target, new Network(model, dtype), values, steps, inputs[0].timeAxis);
        } else {
            Npy[] masks = Arrays.stream(inputs).map(Input::maskValues).toArray(Npy[]::new);
            Harness.write(target, new Network(model, dtype), values, masks);
        }
    }

    /** This network as a graph, beside a tiny branch that has its own input and output. */
    private Scenario withParameters() {
        List<String> vertices = new ArrayList<>();
        String previous = "a";
        for (String line : lines) {
            if (graph || create(line) instanceof InputPreProcessor) {
                vertices.add(line);
            } else {
                String vertex = "layer" + vertices.size();
                vertices.add(vertex + ": " + line + " <- " + previous);
                previous = vertex;
            }
        }
        vertices.add("aside: OutputLayer(MSE) nIn=1 nOut=1 activation=IDENTITY <- " + inputName(inputs.length));
        Input[] all = Arrays.copyOf(inputs, inputs.length + 1);
        all[inputs.length] = inputs[0].companion();
        return new Scenario(name, true, all, vertices.toArray(new String[0])).defaults(defaults);
    }

    private boolean hasAside() {
        return lines[lines.length - 1].startsWith("aside: ");
    }

    Model build(String dtype) {
        NeuralNetConfiguration.Builder builder = new NeuralNetConfiguration.Builder().seed(1);
        Api.tryCall(builder, "dataType", Spec.parse(dtype));
        Spec.parse("defaults activation=TANH " + defaults).options
                .forEach((option, value) -> Api.call(builder, option, value));
        InputType[] types = Arrays.stream(inputs).map(Input::inputType).toArray(InputType[]::new);
        return graph ? buildGraph(builder.graphBuilder(), types) : buildStack(builder.list(), types[0]);
    }

    /** Lets a subclass set options on the builder of the list or the graph. */
    void configure(Object builder) {}

    private Model buildStack(NeuralNetConfiguration.ListBuilder list, InputType type) {
        int index = 0;
        for (String line : lines) {
            Object item = create(line);
            if (item instanceof InputPreProcessor) {
                list.inputPreProcessor(index, (InputPreProcessor) item);
            } else {
                list.layer(index++, (Layer) item);
            }
        }
        if (type != null) {
            list.setInputType(type);
        }
        configure(list);
        Api.tryCall(list, "validateOutputLayerConfig", false);
        MultiLayerNetwork network = new MultiLayerNetwork(list.build());
        network.init();
        return network;
    }

    private Model buildGraph(ComputationGraphConfiguration.GraphBuilder builder, InputType[] types) {
        for (int i = 0; i < inputs.length; i++) {
            builder.addInputs(inputName(i));
        }
        Set<String> ends = new LinkedHashSet<>();
        Set<String> consumed = new LinkedHashSet<>();
        Set<String> layers = new LinkedHashSet<>();
        InputPreProcessor preprocessor = null;
        for (String line : lines) {
            if (!line.contains(" <- ")) {
                preprocessor = (InputPreProcessor) create(line);
                continue;
            }
            String[] parts = line.split(": | <- ");
            String[] sources = parts[2].split(" ");
            Object item = create(parts[1]);
            if (item instanceof Layer) {
                builder.addLayer(parts[0], (Layer) item, preprocessor, sources);
                layers.add(parts[0]);
            } else {
                builder.addVertex(parts[0], (GraphVertex) item, sources);
            }
            preprocessor = null;
            ends.add(parts[0]);
            consumed.addAll(Arrays.asList(sources));
        }
        ends.removeAll(consumed);
        String[] names = outputs != null ? outputs.clone() : ends.toArray(new String[0]);
        for (int i = 0; i < names.length; i++) {
            // In 0.9.1 only a layer can be an output.
            if (BEFORE_1_0 && !layers.contains(names[i])) {
                builder.addLayer(names[i] + "_out", (Layer) create("ActivationLayer activation=IDENTITY"), names[i]);
                names[i] += "_out";
            }
        }
        builder.setOutputs(names);
        if (Arrays.stream(types).allMatch(Objects::nonNull)) {
            builder.setInputTypes(types);
        }
        configure(builder);
        Api.tryCall(builder, "validateOutputLayerConfig", false);
        ComputationGraph network = new ComputationGraph(builder.build());
        network.init();
        return network;
    }

    private static String inputName(int index) {
        return String.valueOf((char) ('a' + index));
    }

    private static Object create(String text) {
        return Api.create(Spec.parse(text));
    }
}
