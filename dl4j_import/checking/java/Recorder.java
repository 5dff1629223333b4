import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Runs saved models in whichever DL4J release is on the class path: {@code Recorder JOB_DIR...}.
 *
 * <p>A job holds model.zip, input_i.npy and optionally the feature masks mask_i.npy. It gains
 * output_i.npy, activation_k.npy and, last, manifest.json. The manifest has "activations", the
 * names in the order of k, or "error" if DL4J could not run the model. If only feedForward failed,
 * "activations" is empty and "activation_error" says why. The file java.txt names Java's version.
 *
 * <p>With normalizer.bin, the inputs are raw data and the outputs are reverted. A job with steps.txt,
 * label_i.npy and optionally label_mask_i.npy is trained instead; see {@link JobTraining}.
 * DL4J's helpers are off unless the property recorder.helpers is true.
 */
public final class Recorder {
    /** Printed once ND4J works, which tells a bad installation from a model that crashes it. */
    private static final String READY = "recorder ready";

    private Recorder() {}

    public static void main(String[] jobs) throws Exception {
        if (Boolean.getBoolean("recorder.helpers")) {
            Nd4j.factory();
        } else {
            Backend.disableHelpers();
        }
        System.out.println(READY);
        for (String job : jobs) {
            runJob(Paths.get(job));
        }
        // Some releases leave threads running.
        System.exit(0);
    }

    public static void runJob(Path job) throws IOException {
        Map<String, byte[]> files = new LinkedHashMap<>();
        try {
            Npy[] inputs = arrays(job, "input", "input");
            Npy[] masks = arrays(job, "mask", "input");
            if (Files.exists(job.resolve("steps.txt"))) {
                JobTraining.run(job, Integer.parseInt(Files.readAllLines(job.resolve("steps.txt")).get(0)), inputs, masks);
                files.put("manifest.json", manifest(""));
            } else {
                Network network = Network.load(job.resolve("model.zip"));
                Files.write(job.resolve("java.txt"), System.getProperty("java.version").getBytes(StandardCharsets.UTF_8));
                files = record(network, inputs, masks, JobNormalizer.of(job));
            }
        } catch (Exception | LinkageError | AssertionError | OutOfMemoryError error) {
            files.put("manifest.json", manifest("\"error\": " + quote(rootCause(error))));
        }
        for (Map.Entry<String, byte[]> file : files.entrySet()) {
            Files.write(job.resolve(file.getKey()), file.getValue());
        }
    }

    /** One array, or null, for each of the files that are named after {@code counted}. */
    static Npy[] arrays(Path job, String stem, String counted) throws IOException {
        List<Npy> found = new ArrayList<>();
        for (int i = 0; Files.exists(job.resolve(counted + "_" + i + ".npy")); i++) {
            Path file = job.resolve(stem + "_" + i + ".npy");
            found.add(Files.exists(file) ? Npy.read(file) : null);
        }
        return found.toArray(new Npy[0]);
    }

    /** The files of one recording, by name. Call {@link Backend#disableHelpers} before loading. */
    public static Map<String, byte[]> record(Network network, Npy[] inputs, Npy[] masks) {
        return record(network, inputs, masks, JobNormalizer.NONE);
    }

    private static Map<String, byte[]> record(Network network, Npy[] raw, Npy[] masks, JobNormalizer normalizer) {
        Npy[] inputs = normalizer.transformed(raw, masks);
        boolean wide = network.dtype.equals("DOUBLE");
        Map<String, byte[]> files = new LinkedHashMap<>();
        Npy[] outputs = normalizer.reverted(network.output(inputs, masks));
        for (int i = 0; i < outputs.length; i++) {
            files.put("output_" + i + ".npy", outputs[i].toBytes(wide));
        }
        List<String> names = new ArrayList<>();
        String failure = "";
        try {
            for (Map.Entry<String, Npy> layer : network.activations(inputs, masks).entrySet()) {
                files.put("activation_" + names.size() + ".npy", layer.getValue().toBytes(wide));
                names.add(quote(layer.getKey()));
            }
        } catch (RuntimeException error) {
            failure = ", \"activation_error\": " + quote(rootCause(error));
        }
        files.put("manifest.json", manifest("\"activations\": " + names + failure));
        return files;
    }

    public static String rootCause(Throwable error) {
        while (error.getCause() != null) {
            error = error.getCause();
        }
        String name = error.getClass().getSimpleName();
        return error.getMessage() == null ? name : name + ": " + error.getMessage().trim();
    }

    public static byte[] manifest(String members) {
        return ("{" + members + "}\n").getBytes(StandardCharsets.US_ASCII);
    }

    private static String quote(String text) {
        StringBuilder json = new StringBuilder("\"");
        for (char c : text.toCharArray()) {
            boolean plain = c >= ' ' && c <= '~' && c != '"' && c != '\\';
            json.append(plain ? String.valueOf(c) : String.format("\\u%04x", (int) c));
        }
        return json.append('"').toString();
    }
}
