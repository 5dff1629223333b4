import java.io.File;
import java.io.IOException;
import java.nio.file.FileSystem;
import java.nio.file.FileSystems;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Random;
import org.deeplearning4j.nn.api.Model;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Random arrays and files, in terms that every DL4J release understands. */
final class Fixtures {
    private Fixtures() {}

    static INDArray uniform(Random random, double low, double high, int... shape) {
        double[] values = new double[Npy.size(shape)];
        Arrays.setAll(values, i -> low + (high - low) * random.nextDouble());
        return Backend.toNd4j(new Npy(shape, values));
    }

    static void randomize(Model model, Random random) {
        model.paramTable().forEach((key, array) -> fill(key, array, 0.5, random));
    }

    /** Gives weights values within the bound, and other parameters values that suit their role. */
    static void fill(String key, INDArray array, double bound, Random random) {
        String role = key.substring(key.lastIndexOf('_') + 1);
        int[] shape = Backend.shape(array);
        if (role.matches("gamma|var|g")) {
            array.assign(uniform(random, 0.5, 1.5, shape));
        } else if (role.matches("[fb]?b[FB]?|bias|beta|mean|log10stdev")) {
            array.assign(uniform(random, -0.3, 0.3, shape));
        } else {
            array.assign(uniform(random, -bound, bound, shape));
        }
    }

    static double rootMeanSquare(INDArray array) {
        return array.norm2Number().doubleValue() / Math.sqrt(array.length());
    }

    static void writeNpy(File file, INDArray array) throws IOException {
        Files.write(file.toPath(), Backend.fromNd4j(array).toBytes(false));
    }

    /** Adds recording/input_i.npy and the like to a model zip. Masks may be null. */
    static void addRecording(Path zip, Npy[] inputs, Npy[] masks, boolean wide,
            Map<String, byte[]> results) throws IOException {
        Map<String, byte[]> files = new LinkedHashMap<>();
        for (int i = 0; i < inputs.length; i++) {
            files.put("input_" + i + ".npy", inputs[i].toBytes(wide));
            if (masks[i] != null) {
                files.put("mask_" + i + ".npy", masks[i].toBytes(wide));
            }
        }
        files.putAll(results);
        try (FileSystem entries = openZip(zip)) {
            Path folder = Files.createDirectories(entries.getPath("recording"));
            for (Map.Entry<String, byte[]> file : files.entrySet()) {
                Files.write(folder.resolve(file.getKey()), file.getValue());
            }
        }
    }

    static FileSystem openZip(Path zip) throws IOException {
        return FileSystems.newFileSystem(zip, (ClassLoader) null);
    }

    static Npy[] toNpy(INDArray... arrays) {
        return Arrays.stream(arrays)
                .map(array -> array == null ? null : Backend.fromNd4j(array))
                .toArray(Npy[]::new);
    }
}
