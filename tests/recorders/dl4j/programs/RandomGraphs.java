import java.io.File;
import java.nio.file.FileSystem;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.shade.jackson.databind.ObjectMapper;
import org.nd4j.shade.jackson.databind.node.ObjectNode;

/**
 * Records seeded random networks as random-SEED.zip. Usage: OUT_DIR FIRST_SEED COUNT STATE_FILE.
 *
 * <p>Some networks crash DL4J's native code. The state file is written before each draw, so that
 * the same command then goes on with the next one.
 */
public final class RandomGraphs {
    private static final int REDRAWS = 50;
    private static final ObjectMapper JSON = new ObjectMapper();

    private final RandomGraphsTally tally;
    private final RandomGraphsDice dice;
    // Drawn once per seed, so that redrawing cannot favour small or unmasked networks.
    private final boolean sequential;
    private final boolean wide;
    private final boolean masked;
    private final boolean storesOrder;
    private final int vertices;

    private RandomGraphs(RandomGraphsTally tally) {
        this.tally = tally;
        RandomGraphsDice kind = new RandomGraphsDice(tally.seed);
        sequential = kind.chance(0.12);
        wide = kind.chance(0.85);
        masked = kind.nextBoolean();
        storesOrder = kind.nextBoolean();
        vertices = sequential ? kind.between(3, 10)
                : kind.chance(0.65) ? kind.between(17, 40) : kind.between(5, 12);
        dice = new RandomGraphsDice(kind.nextLong() + tally.redraws);
    }

    /** Writes the network of the tally's seed, or throws a RuntimeException to have it redrawn. */
    interface Drawer {
        void draw(RandomGraphsTally tally, Path file) throws Exception;
    }

    public static void main(String[] args) throws Exception {
        drawAll(args, (tally, file) -> new RandomGraphs(tally).draw(file));
    }

    static void drawAll(String[] args, Drawer drawer) throws Exception {
        Backend.disableHelpers();
        Path folder = Files.createDirectories(Paths.get(args[0]));
        long first = Long.parseLong(args[1]);
        File state = new File(args[3]);
        RandomGraphsTally tally = new RandomGraphsTally();
        tally.seed = first;
        if (state.exists()) {
            tally = JSON.readValue(state, RandomGraphsTally.class);
            tally.redraw("a crash of the JVM");
        }
        while (tally.seed < first + Long.parseLong(args[2])) {
            if (tally.redraws > REDRAWS) {
                Files.delete(state.toPath());
                tally.print();
                throw new IllegalStateException("seed " + tally.seed + " gave no network that runs");
            }
            JSON.writeValue(state, tally);
            try {
                drawer.draw(tally, folder.resolve("random-" + tally.seed + ".zip"));
                tally.seed++;
                tally.redraws = 0;
            } catch (RuntimeException error) {
                tally.redraw(Recorder.rootCause(error));
            }
            Nd4j.getWorkspaceManager().destroyAllWorkspacesForCurrentThread();
        }
        tally.print();
    }

    private void draw(Path file) throws Exception {
        Backend.useType(wide ? "DOUBLE" : "FLOAT");
        RandomGraphsDraft draft = new RandomGraphsDraft(dice, tally, sequential);
        List<RandomGraphsTensor> outputs = new RandomGraphsPlan(dice, draft).grow(vertices, masked);
        Network network = new Network(draft.build(outputs), wide ? "DOUBLE" : "FLOAT");
        Npy[] inputs = Fixtures.toNpy(
                draft.inputs.stream().map(input -> input.value).toArray(INDArray[]::new));
        Npy[] masks = Fixtures.toNpy(RandomGraphsDraft.masks(draft.inputs));
        Npy[] results = network.output(inputs, masks);
        for (int i = 0; i < results.length; i++) {
            if (!agrees(results[i], outputs.get(i))) {
                // DL4J's PReLU overwrites its input, which another consumer may read afterwards.
                boolean prelu = draft.results().stream().anyMatch(t -> t.name.startsWith("prelu"));
                throw new IllegalStateException("output() differs from the vertices run one by one"
                        + (prelu ? ", with a PReLU" : ", with no PReLU"));
            }
        }
        boolean hashOrder = !sequential && !storesOrder;
        if (hashOrder) {
            ComputationGraph graph = (ComputationGraph) network.model;
            graph.getConfiguration().setTopologicalOrder(null);
            graph.getConfiguration().setTopologicalOrderStr(null);
        }
        Harness.write(file, network, inputs, masks);
        try (FileSystem zip = Fixtures.openZip(file)) {
            if (hashOrder) {
                removeOrder(zip);
            }
            restoreActivations(zip, draft.results(), network.activations(inputs, masks));
        }
        tally.count("networks written", (sequential ? "MultiLayerNetwork" : "ComputationGraph")
                + (draft.size() > 16 ? ", large" : "") + (draft.masked() ? ", masked" : ""));
    }

    /**
     * After feedForward, the input of a PReLU holds the PReLU's result. Each activation spoilt in
     * this way is replaced by what DL4J gave for that vertex alone.
     */
    private void restoreActivations(FileSystem zip, List<RandomGraphsTensor> alone,
            Map<String, Npy> together) throws Exception {
        byte[] manifest = Files.readAllBytes(zip.getPath("recording/manifest.json"));
        List<?> names = JSON.convertValue(JSON.readTree(manifest).get("activations"), List.class);
        for (int i = 0; i < alone.size(); i++) {
            RandomGraphsTensor tensor = alone.get(i);
            String name = sequential ? String.valueOf(i) : tensor.name;
            if (names.contains(name) && !agrees(together.get(name), tensor)) {
                Files.write(zip.getPath("recording/activation_" + names.indexOf(name) + ".npy"),
                        Backend.fromNd4j(tensor.value).toBytes(wide));
                tally.count("activations restored", "overwritten during feedForward");
            }
        }
    }

    private boolean agrees(Npy result, RandomGraphsTensor alone) {
        Npy expected = Backend.fromNd4j(alone.value);
        boolean same = Arrays.equals(result.shape, expected.shape);
        for (int i = 0; same && i < result.values.length; i++) {
            same = Math.abs(result.values[i] - expected.values[i]) < (wide ? 1e-10 : 1e-4);
        }
        return same;
    }

    /** Files from before 1.0.0-beta lack these keys; DL4J treats absent and null alike. */
    private static void removeOrder(FileSystem zip) throws Exception {
        Path entry = zip.getPath("configuration.json");
        ObjectNode configuration = (ObjectNode) JSON.readTree(Files.readAllBytes(entry));
        configuration.remove(Arrays.asList("topologicalOrder", "topologicalOrderStr"));
        Files.write(entry, JSON.writeValueAsBytes(configuration));
    }
}
