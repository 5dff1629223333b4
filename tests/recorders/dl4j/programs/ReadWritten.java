import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Scanner;
import java.util.zip.ZipFile;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.buffer.DataType;

/**
 * Reads configurations and model zips, and runs them. Usage: FOLDER JOB_COUNT.
 *
 * <p>FOLDER/i holds path.txt, input_k.npy and perhaps parameters.npy. It gets output_k.npy or error.txt.
 */
public final class ReadWritten {
    private ReadWritten() {}

    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        for (int i = 0; i < Integer.parseInt(args[1]); i++) {
            Path job = Paths.get(args[0], String.valueOf(i));
            try {
                run(job);
            } catch (Exception error) {
                Throwable root = error;
                while (root.getCause() != null) {
                    root = root.getCause();
                }
                String message = root.getMessage() == null ? root.toString() : root.getMessage();
                Files.write(job.resolve("error.txt"), message.getBytes(StandardCharsets.UTF_8));
            }
        }
    }

    private static void run(Path job) throws Exception {
        Backend.useType("FLOAT");
        Model model = read(Paths.get(text(job.resolve("path.txt"))));
        model.init();
        DataType type = model instanceof ComputationGraph
                ? ((ComputationGraph) model).getConfiguration().getDataType()
                : ((MultiLayerNetwork) model).getLayerWiseConfigurations().getDataType();
        Backend.useType(type.name());
        if (Files.exists(job.resolve("parameters.npy"))) {
            Npy flat = Npy.read(job.resolve("parameters.npy"));
            if (flat.values.length != model.params().length()) {
                throw new IllegalArgumentException(
                        "DL4J expects " + model.params().length() + " parameters, not " + flat.values.length);
            }
            if (flat.values.length > 0) {
                model.setParams(Backend.toNd4j(flat).reshape(model.params().shape()));
            }
        }
        int count = 0;
        while (Files.exists(job.resolve("input_" + count + ".npy"))) {
            count++;
        }
        Npy[] inputs = new Npy[count];
        for (int i = 0; i < count; i++) {
            inputs[i] = Npy.read(job.resolve("input_" + i + ".npy"));
        }
        Npy[] outputs = new Network(model, type.name()).output(inputs, null);
        for (int i = 0; i < outputs.length; i++) {
            Files.write(job.resolve("output_" + i + ".npy"), outputs[i].toBytes(type == DataType.DOUBLE));
        }
    }

    private static Model read(Path file) throws Exception {
        if (file.toString().endsWith(".zip")) {
            String json;
            try (ZipFile zip = new ZipFile(file.toFile())) {
                json = new Scanner(zip.getInputStream(zip.getEntry("configuration.json")), "UTF-8")
                        .useDelimiter("\\A").next();
            }
            return isGraph(json)
                    ? ModelSerializer.restoreComputationGraph(file.toFile(), true)
                    : ModelSerializer.restoreMultiLayerNetwork(file.toFile(), true);
        }
        String text = text(file);
        boolean json = file.toString().endsWith(".json");
        if (isGraph(text)) {
            return new ComputationGraph(json
                    ? ComputationGraphConfiguration.fromJson(text)
                    : ComputationGraphConfiguration.fromYaml(text));
        }
        return new MultiLayerNetwork(json
                ? MultiLayerConfiguration.fromJson(text)
                : MultiLayerConfiguration.fromYaml(text));
    }

    private static boolean isGraph(String configuration) {
        return configuration.matches("(?s).*\\bnetworkInputs[\"']?\\s*:.*");
    }

    private static String text(Path file) throws Exception {
        return new String(Files.readAllBytes(file), StandardCharsets.UTF_8);
    }
}
