import java.util.*;
import java.util.function.BiConsumer;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.deeplearning4j.nn.api.MaskState;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.WorkspaceMode;
import org.deeplearning4j.nn.conf.graph.GraphVertex;
import org.deeplearning4j.nn.conf.graph.LayerVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.common.primitives.Pair;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * A network in the making. Each new vertex first runs alone in DL4J on its real inputs, so a
 * refusal costs one step and not the whole graph, which would favour small graphs.
 */
final class RandomGraphsDraft {
    /** A step that the generator itself does not want. */
    static final class Unsuitable extends RuntimeException {
        private static final long serialVersionUID = 1;

        Unsuitable(String reason) {
            super(reason);
        }
    }

    static final class Step {
        GraphVertex vertex;
        String[] sources;
        /** Those that are left out keep the values that their initializer gives them. */
        final Map<String, INDArray> parameters = new LinkedHashMap<>();
        RandomGraphsTensor result;
    }

    final List<RandomGraphsTensor> inputs = new ArrayList<>();
    final boolean sequential;
    final List<Step> steps = new ArrayList<>();
    /** Sees each new step with its sources, and may throw Unsuitable. */
    BiConsumer<Step, List<RandomGraphsTensor>> vetting = (step, sources) -> { };
    private final RandomGraphsDice dice;
    private final RandomGraphsTally tally;
    private String tried = "";

    RandomGraphsDraft(RandomGraphsDice dice, RandomGraphsTally tally, boolean sequential) {
        this.dice = dice;
        this.tally = tally;
        this.sequential = sequential;
    }

    int size() {
        return inputs.size() + steps.size();
    }

    boolean masked() {
        return inputs.stream().anyMatch(input -> input.mask != null);
    }

    List<RandomGraphsTensor> results() {
        return steps.stream().map(step -> step.result).collect(Collectors.toList());
    }

    boolean consumed(RandomGraphsTensor tensor) {
        return steps.stream().anyMatch(step -> Arrays.asList(step.sources).contains(tensor.name));
    }

    /** Adds all the vertices of a move, or none of them and returns null. */
    RandomGraphsTensor attempt(Supplier<RandomGraphsTensor> move) {
        int before = steps.size();
        try {
            return move.get();
        } catch (Unsuitable unsuitable) {
            tally.count("steps dropped as unsuitable", unsuitable.getMessage());
        } catch (RuntimeException refusal) {
            tally.count("steps that DL4J refused", tried + ": " + Recorder.rootCause(refusal));
        }
        steps.subList(before, steps.size()).clear();
        return null;
    }

    RandomGraphsTensor layer(Layer layer, RandomGraphsTensor source) {
        return layer(layer, null, source.channelsLast, source);
    }

    RandomGraphsTensor layer(Layer layer, InputPreProcessor preprocessor, boolean channelsLast,
            RandomGraphsTensor source) {
        String name = name(layer);
        GraphBuilder builder = probe(source).addLayer(name, layer, preprocessor, source.name);
        if (name.startsWith("embedding")) {
            // An input type would replace the size of the vocabulary.
            builder.getNetworkInputTypes().clear();
        }
        return add(name, builder, channelsLast, source);
    }

    RandomGraphsTensor vertex(GraphVertex vertex, RandomGraphsTensor... sources) {
        return vertex(vertex, sources[0].channelsLast, sources);
    }

    RandomGraphsTensor vertex(GraphVertex vertex, boolean channelsLast,
            RandomGraphsTensor... sources) {
        if (sequential) {
            throw new Unsuitable("a vertex in a MultiLayerNetwork");
        }
        String name = name(vertex);
        return add(name, probe(sources).addVertex(name, vertex, names(Arrays.asList(sources))),
                channelsLast, sources);
    }

    private String name(Object part) {
        tried = part.getClass().getSimpleName();
        return tried.replaceAll("Layer|Vertex", "").toLowerCase(Locale.ROOT) + "_" + steps.size();
    }

    /** The network's inputs come along, since they give the batch size and time vertices name them. */
    private List<RandomGraphsTensor> feeds(RandomGraphsTensor... sources) {
        Set<RandomGraphsTensor> feeds = new LinkedHashSet<>(inputs);
        feeds.addAll(Arrays.asList(sources));
        return new ArrayList<>(feeds);
    }

    private GraphBuilder probe(RandomGraphsTensor... sources) {
        List<RandomGraphsTensor> feeds = feeds(sources);
        return base().inferenceWorkspaceMode(WorkspaceMode.NONE).graphBuilder()
                .allowDisconnected(true)
                .addInputs(names(feeds))
                .setInputTypes(feeds.stream().map(RandomGraphsTensor::type).toArray(InputType[]::new));
    }

    private RandomGraphsTensor add(String name, GraphBuilder builder, boolean channelsLast,
            RandomGraphsTensor... sources) {
        ComputationGraph probe = new ComputationGraph(builder.setOutputs(name).build());
        probe.init();
        Step step = new Step();
        step.vertex = probe.getConfiguration().getVertices().get(name);
        step.sources = names(Arrays.asList(sources));
        double scale = name.startsWith("embedding") ? 0.3 : Fixtures.rootMeanSquare(sources[0].value);
        probe.getVertex(name).paramTable(false).forEach((key, array) -> {
            Fixtures.fill(key, array, bound(name, key, array, scale), dice);
            step.parameters.put(key, array.dup());
        });

        List<RandomGraphsTensor> feeds = feeds(sources);
        INDArray mask = null;
        if (masked()) {
            probe.setLayerMaskArrays(masks(feeds), null);
            Pair<INDArray, MaskState> passed = probe.getVertex(name).feedForwardMaskArrays(
                    masks(Arrays.asList(sources)), MaskState.Active, (int) inputs.get(0).value.size(0));
            mask = passed == null ? null : passed.getFirst();
        }
        INDArray[] values = feeds.stream().map(feed -> feed.value.dup()).toArray(INDArray[]::new);
        INDArray value = probe.output(false, values)[0].dup('c');
        check(value);
        step.result = new RandomGraphsTensor(name, value, mask, channelsLast && value.rank() > 2);
        vetting.accept(step, Arrays.asList(sources));
        steps.add(step);
        return step.result;
    }

    /** The weight range that keeps a result near 1, taking a layer to have about five outputs. */
    private static double bound(String name, String key, INDArray array, double inputScale) {
        if (name.matches("(prelu|elementwise).*")) {
            return 1.5;
        }
        if (key.contains("RW")) {
            return 0.5;
        }
        double fanIn = array.length() / (name.startsWith("locally") ? 5.0 * array.size(0) : 5.0);
        double bound = Math.sqrt(3 / Math.max(fanIn, 2));
        return key.matches("pW|Wo|pZX.*") ? bound : bound / Math.max(inputScale, 0.1);
    }

    private static void check(INDArray value) {
        if (value.rank() < 2 || value.length() == 0 || value.length() > 6000) {
            throw new Unsuitable("an empty or large result");
        }
        if (!Arrays.stream(Backend.fromNd4j(value).values).allMatch(x -> Math.abs(x) < 20)) {
            throw new Unsuitable("large or non-finite values");
        }
        if (value.std(false, 0).meanNumber().doubleValue() < 0.01) {
            throw new Unsuitable("a result that hardly depends on the example");
        }
    }

    /** The vertices are declared in random order, which decides the order of their parameters. */
    Model build(List<RandomGraphsTensor> outputs) {
        if (sequential) {
            return buildSequential();
        }
        List<Step> declared = new ArrayList<>(steps);
        if (dice.chance(0.6)) {
            Collections.shuffle(declared, dice);
        }
        GraphBuilder builder = base().graphBuilder().addInputs(names(inputs));
        declared.forEach(step -> builder.addVertex(step.result.name, step.vertex, step.sources));
        ComputationGraph graph = new ComputationGraph(builder.setOutputs(names(outputs)).build());
        graph.init();
        steps.forEach(step -> assign(step, graph.getVertex(step.result.name).paramTable(false)));
        return graph;
    }

    private Model buildSequential() {
        NeuralNetConfiguration.ListBuilder builder = base().list();
        for (int i = 0; i < steps.size(); i++) {
            LayerVertex vertex = (LayerVertex) steps.get(i).vertex;
            builder.layer(i, vertex.getLayerConf().getLayer());
            if (vertex.getPreProcessor() != null) {
                builder.inputPreProcessor(i, vertex.getPreProcessor());
            }
        }
        builder.setInputType(inputs.get(0).type()).overrideNinUponBuild(false);
        MultiLayerNetwork net = new MultiLayerNetwork(builder.build());
        net.init();
        for (int i = 0; i < steps.size(); i++) {
            assign(steps.get(i), net.getLayer(i).paramTable(false));
        }
        return net;
    }

    private static void assign(Step step, Map<String, INDArray> table) {
        step.parameters.forEach((key, array) -> table.get(key).assign(array));
    }

    private static NeuralNetConfiguration.Builder base() {
        DataType type = Nd4j.defaultFloatingPointType();
        return new NeuralNetConfiguration.Builder().seed(1).dataType(type);
    }

    static INDArray[] masks(List<RandomGraphsTensor> tensors) {
        return tensors.stream().map(t -> t.mask == null ? null : t.mask.dup()).toArray(INDArray[]::new);
    }

    private static String[] names(List<RandomGraphsTensor> tensors) {
        return tensors.stream().map(tensor -> tensor.name).toArray(String[]::new);
    }
}
