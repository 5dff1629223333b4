import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Inference with a MultiLayerNetwork or a ComputationGraph. Masks, or any one mask, may be null. */
public final class Network {
    public final Model model;
    /** DOUBLE, FLOAT or HALF. */
    public final String dtype;

    public Network(Model model, String dtype) {
        this.model = model;
        this.dtype = dtype;
    }

    /**
     * Loads a model zip and makes its type ND4J's default. DL4J gets a copy with only the
     * configuration and the parameters, since it would Java-deserialize some other entries.
     */
    public static Network load(Path file) throws IOException, ReflectiveOperationException {
        return load(file, false);
    }

    /** With {@code withState} the copy also has updaterState.bin, which is a plain array. */
    static Network load(Path file, boolean withState) throws IOException, ReflectiveOperationException {
        byte[] configuration;
        byte[] coefficients;
        byte[] state;
        try (ZipFile zip = new ZipFile(file.toFile())) {
            configuration = entry(zip, "configuration.json");
            coefficients = entry(zip, "coefficients.bin");
            state = withState ? entry(zip, "updaterState.bin") : new byte[0];
        }
        String json = new String(configuration, StandardCharsets.UTF_8);
        String dtype = coefficients.length > 0 ? storedType(coefficients) : declaredType(json);
        Backend.useType(dtype);
        Path copy = Files.createTempFile("dl4j-model", ".zip");
        try {
            try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(copy))) {
                zip.setLevel(0);
                zip.putNextEntry(new ZipEntry("configuration.json"));
                zip.write(configuration);
                zip.putNextEntry(new ZipEntry("coefficients.bin"));
                zip.write(coefficients);
                if (state.length > 0) {
                    zip.putNextEntry(new ZipEntry("updaterState.bin"));
                    zip.write(state);
                }
                if (coefficients.length == 0) {
                    zip.putNextEntry(new ZipEntry("noParams.marker"));
                }
            }
            // A quote inside a JSON string is escaped, so this can only match a key.
            boolean graph = json.matches("(?s).*[{,]\\s*\"networkInputs\"\\s*:.*");
            return new Network(graph
                    ? ModelSerializer.restoreComputationGraph(copy.toFile())
                    : ModelSerializer.restoreMultiLayerNetwork(copy.toFile()), dtype);
        } finally {
            if (!copy.toFile().delete()) {
                copy.toFile().deleteOnExit();
            }
        }
    }

    public Npy[] output(Npy[] inputs, Npy[] masks) {
        if (model instanceof MultiLayerNetwork) {
            MultiLayerNetwork stack = (MultiLayerNetwork) model;
            stack.clearLayerMaskArrays();
            INDArray input = Backend.toNd4j(inputs[0]);
            return fromNd4j(masked(masks)
                    ? stack.output(input, false, Backend.toNd4j(masks[0]), null)
                    : stack.output(input, false));
        }
        return fromNd4j(graph(masks).output(false, toNd4j(inputs)));
    }

    /** The result of each vertex by its name, or of each layer by its index. */
    public Map<String, Npy> activations(Npy[] inputs, Npy[] masks) {
        Layer[] layers = model instanceof MultiLayerNetwork
                ? ((MultiLayerNetwork) model).getLayers()
                : ((ComputationGraph) model).getLayers();
        try (CopyingActivations copying = new CopyingActivations(layers)) {
            return feedForward(inputs, masks);
        }
    }

    private Map<String, Npy> feedForward(Npy[] inputs, Npy[] masks) {
        Map<String, Npy> result = new LinkedHashMap<>();
        if (model instanceof MultiLayerNetwork) {
            MultiLayerNetwork stack = (MultiLayerNetwork) model;
            stack.clearLayerMaskArrays();
            if (masked(masks)) {
                stack.setLayerMaskArrays(Backend.toNd4j(masks[0]), null);
            }
            List<INDArray> all = stack.feedForward(Backend.toNd4j(inputs[0]), false);
            for (int i = 1; i < all.size(); i++) {
                result.put(String.valueOf(i - 1), Backend.fromNd4j(all.get(i)));
            }
            return result;
        }
        ComputationGraph graph = graph(masks);
        Map<String, INDArray> all = everyVertex(graph, toNd4j(inputs));
        for (int index : graph.topologicalSortOrder()) {
            String name = graph.getVertices()[index].getVertexName();
            if (!graph.getVertices()[index].isInputVertex() && all.get(name) != null) {
                result.put(name, Backend.fromNd4j(all.get(name)));
            }
        }
        return result;
    }

    /** One call of rnnTimeStep, which carries the state over from the call before. */
    public Npy[] step(Npy[] inputs) {
        if (model instanceof MultiLayerNetwork) {
            return fromNd4j(((MultiLayerNetwork) model).rnnTimeStep(Backend.toNd4j(inputs[0])));
        }
        return fromNd4j(((ComputationGraph) model).rnnTimeStep(toNd4j(inputs)));
    }

    private ComputationGraph graph(Npy[] masks) {
        ComputationGraph graph = (ComputationGraph) model;
        graph.clearLayerMaskArrays();
        if (masked(masks)) {
            graph.setLayerMaskArrays(toNd4j(masks), null);
        }
        return graph;
    }

    /** In 0.9.x the plain feedForward leaves out the vertices that are not layers. */
    @SuppressWarnings("unchecked")
    private static Map<String, INDArray> everyVertex(ComputationGraph graph, INDArray[] inputs) {
        graph.setInputs(inputs);
        try {
            return (Map<String, INDArray>) ComputationGraph.class
                    .getMethod("feedForward", boolean.class, boolean.class, boolean.class)
                    .invoke(graph, false, false, true);
        } catch (NoSuchMethodException olderRelease) {
            return graph.feedForward(inputs, false);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }

    private static boolean masked(Npy[] masks) {
        return masks != null && Arrays.stream(masks).anyMatch(Objects::nonNull);
    }

    /** Always new arrays, because some layers overwrite their input. */
    static INDArray[] toNd4j(Npy[] arrays) {
        return Arrays.stream(arrays).map(a -> a == null ? null : Backend.toNd4j(a)).toArray(INDArray[]::new);
    }

    static INDArray[] orNull(INDArray[] masks) {
        return Arrays.stream(masks).anyMatch(Objects::nonNull) ? masks : null;
    }

    static Npy[] fromNd4j(INDArray... arrays) {
        return Arrays.stream(arrays).map(Backend::fromNd4j).toArray(Npy[]::new);
    }

    /** The type named by the second buffer of an array record; the first holds the shape. */
    private static String storedType(byte[] record) throws IOException {
        DataInputStream in = new DataInputStream(new ByteArrayInputStream(record));
        long count = bufferLength(in);
        in.skip(count * (in.readUTF().equals("LONG") ? 8 : 4));
        bufferLength(in);
        String type = in.readUTF();
        return type.equals("COMPRESSED") ? "FLOAT" : type;
    }

    private static long bufferLength(DataInputStream in) throws IOException {
        return in.readUTF().matches("LONG_SHAPE|MIXED_DATA_TYPES") ? in.readLong() : in.readInt();
    }

    private static String declaredType(String json) {
        for (String type : new String[] {"DOUBLE", "HALF"}) {
            if (json.matches("(?s).*\"dataType\"\\s*:\\s*\"" + type + "\".*")) {
                return type;
            }
        }
        return "FLOAT";
    }

    /** The bytes of a zip entry; none if it is absent. */
    public static byte[] entry(ZipFile zip, String name) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        if (zip.getEntry(name) != null) {
            try (InputStream in = zip.getInputStream(zip.getEntry(name))) {
                copy(in, bytes);
            }
        }
        return bytes.toByteArray();
    }

    private static void copy(InputStream in, OutputStream out) throws IOException {
        byte[] block = new byte[1 << 16];
        for (int count = in.read(block); count >= 0; count = in.read(block)) {
            out.write(block, 0, count);
        }
    }
}
