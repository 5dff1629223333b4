import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Calendar;
import java.util.GregorianCalendar;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import java.util.TreeMap;
import java.util.function.DoubleSupplier;
import java.util.zip.ZipEntry;
import java.util.zip.ZipFile;
import java.util.zip.ZipOutputStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Turns a built network into a recording: its ModelSerializer zip with the recorder's files under
 * recording/. Call Backend.disableHelpers and Backend.useType before building the network.
 */
public final class Harness {
    private static final long ENTRY_TIME = new GregorianCalendar(2024, Calendar.JANUARY, 1).getTimeInMillis();

    private Harness() {}

    /** Gives every parameter a non-zero value. The scales suit small layers, and no release changes them. */
    public static void randomize(Model model, Random random) {
        if (model.numParams() == 0) {
            return;
        }
        // The table leaves out the parameters of some vertices.
        fill(model.params(), () -> signed(random, 0.7));
        new TreeMap<>(model.paramTable()).forEach((name, view) -> {
            if (name.endsWith("_var")) {
                fill(view, () -> random.nextBoolean() ? between(random, 0.2, 0.6) : between(random, 1.6, 3));
            } else if (name.endsWith("_gamma") || name.endsWith("_g")) {
                fill(view, () -> between(random, 0.5, 1.5) * (random.nextInt(4) == 0 ? -1 : 1));
            } else if (name.endsWith("_log10stdev")) {
                fill(view, () -> signed(random, 0.4));
            } else if (!name.matches(".*_(mean|[fb]?b[FB]?)")) {
                double limit = Math.min(1, 1.7 / Math.sqrt(Math.sqrt(Npy.size(Backend.shape(view)))));
                fill(view, () -> signed(random, limit));
            }
        });
    }

    /** Few digits compress well, and decimal fractions still tell float from double. */
    public static double between(Random random, double low, double high) {
        double value = Math.round((low + (high - low) * random.nextDouble()) * 1000) / 1000.0;
        return value == 0 ? 0.001 : value;
    }

    public static Npy array(int[] shape, DoubleSupplier values) {
        double[] data = new double[Npy.size(shape)];
        Arrays.setAll(data, i -> values.getAsDouble());
        return new Npy(shape, data);
    }

    /** Saves the network, loads it again and records that copy. Masks may be null. */
    public static void write(Path target, Network built, Npy[] inputs, Npy[] masks) throws Exception {
        Map<String, byte[]> files = new LinkedHashMap<>();
        inputs = addInputs(files, built, inputs, masks);
        Npy[] unsaved = null;
        Path saved = save(built);
        try {
            unsaved = built.output(inputs, masks);
        } catch (RuntimeException error) {
            // What counts is the network as loaded from the file.
        }
        try {
            Recorder.record(Network.load(saved), inputs, masks).forEach((name, bytes) -> add(files, name, bytes));
            for (int i = 0; unsaved != null && i < unsaved.length; i++) {
                byte[] bytes = unsaved[i].toBytes(built.dtype.equals("DOUBLE"));
                if (!Arrays.equals(bytes, files.get("recording/output_" + i + ".npy"))) {
                    add(files, "unsaved_output_" + i + ".npy", bytes);
                }
            }
            writeZip(target, saved, files);
        } catch (RuntimeException error) {
            throw unsaved == null ? error : new ReloadFailure(error);
        } finally {
            Files.delete(saved);
        }
    }

    /**
     * Records rnnTimeStep over chunks of these lengths. Inputs and outputs that are sequences have
     * time on {@code timeAxis}; the outputs are joined on it.
     */
    public static void writeSteps(Path target, Network built, Npy[] inputs, int[] steps, int timeAxis)
            throws Exception {
        Map<String, byte[]> files = new LinkedHashMap<>();
        inputs = addInputs(files, built, inputs, null);
        Path saved = save(built);
        try {
            Network network = Network.load(saved);
            Npy[] outputs = null;
            int start = 0;
            for (int length : steps) {
                Npy[] chunk = inputs.clone();
                for (int i = 0; i < chunk.length; i++) {
                    chunk[i] = chunk[i].shape.length == 3 ? slice(chunk[i], timeAxis, start, length) : chunk[i];
                }
                Npy[] results = network.step(chunk);
                for (int i = 0; outputs != null && i < results.length; i++) {
                    results[i] = join(outputs[i], results[i], timeAxis);
                }
                outputs = results;
                start += length;
            }
            for (int i = 0; i < outputs.length; i++) {
                add(files, "output_" + i + ".npy", outputs[i].toBytes(built.dtype.equals("DOUBLE")));
            }
            add(files, "manifest.json", Recorder.manifest("\"activations\": [], \"steps\": " + Arrays.toString(steps)));
            writeZip(target, saved, files);
        } finally {
            Files.delete(saved);
        }
    }

    /** The network ran as built, but not after saving and loading. */
    public static final class ReloadFailure extends RuntimeException {
        ReloadFailure(Throwable cause) {
            super("only after saving and loading, " + Recorder.rootCause(cause));
        }
    }

    /** Returns the inputs rounded to the network's type, which is how they are stored. */
    private static Npy[] addInputs(Map<String, byte[]> files, Network network, Npy[] inputs, Npy[] masks) {
        boolean wide = network.dtype.equals("DOUBLE");
        Npy[] rounded = new Npy[inputs.length];
        for (int i = 0; i < inputs.length; i++) {
            rounded[i] = Backend.fromNd4j(Backend.toNd4j(inputs[i]));
            add(files, "input_" + i + ".npy", rounded[i].toBytes(wide));
            if (masks != null && masks[i] != null) {
                add(files, "mask_" + i + ".npy", masks[i].toBytes(wide));
            }
        }
        return rounded;
    }

    private static void add(Map<String, byte[]> files, String name, byte[] bytes) {
        files.put("recording/" + name, bytes);
    }

    private static Path save(Network network) throws IOException {
        Path file = Files.createTempFile("scenario", ".zip");
        file.toFile().deleteOnExit();
        ModelSerializer.writeModel(network.model, file.toFile(), false);
        return file;
    }

    static void writeZip(Path target, Path saved, Map<String, byte[]> files) throws IOException {
        Map<String, byte[]> entries = new LinkedHashMap<>();
        try (ZipFile model = new ZipFile(saved.toFile())) {
            for (ZipEntry entry : model.stream().toArray(ZipEntry[]::new)) {
                entries.put(entry.getName(), Network.entry(model, entry.getName()));
            }
        }
        entries.putAll(files);
        try (ZipOutputStream zip = new ZipOutputStream(Files.newOutputStream(target))) {
            zip.setLevel(9);
            for (Map.Entry<String, byte[]> file : entries.entrySet()) {
                ZipEntry entry = new ZipEntry(file.getKey());
                entry.setTime(ENTRY_TIME);
                zip.putNextEntry(entry);
                zip.write(file.getValue());
            }
        }
    }

    private static double signed(Random random, double limit) {
        return between(random, -limit, limit);
    }

    private static void fill(INDArray view, DoubleSupplier values) {
        view.assign(Backend.toNd4j(array(Backend.shape(view), values)));
    }

    private static Npy slice(Npy array, int axis, int start, int length) {
        int[] shape = array.shape.clone();
        shape[axis] = length;
        int inner = Npy.size(Arrays.copyOfRange(shape, axis + 1, shape.length));
        int block = length * inner;
        double[] values = new double[Npy.size(shape)];
        Arrays.setAll(values, i -> array.values[(i / block * array.shape[axis] + start) * inner + i % block]);
        return new Npy(shape, values);
    }

    private static Npy join(Npy first, Npy second, int axis) {
        if (first.shape.length != 3 || second.shape.length != 3) {
            throw new IllegalStateException("rnnTimeStep did not return a sequence");
        }
        int[] shape = first.shape.clone();
        shape[axis] += second.shape[axis];
        int rows = Npy.size(Arrays.copyOf(shape, axis));
        int a = first.values.length / rows;
        int b = second.values.length / rows;
        double[] values = new double[Npy.size(shape)];
        for (int row = 0; row < rows; row++) {
            System.arraycopy(first.values, row * a, values, row * (a + b), a);
            System.arraycopy(second.values, row * b, values, row * (a + b) + a, b);
        }
        return new Npy(shape, values);
    }
}
