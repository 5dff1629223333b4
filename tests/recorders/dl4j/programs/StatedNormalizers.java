import java.io.File;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.ViewIterator;
import org.nd4j.linalg.dataset.api.preprocessor.*;

/**
 * Records normalizers that are made in code and never go through NormalizerSerializer.
 * Usage: FOLDER. A fitted case has its training data, and what it made of other data, raw.npy.
 */
public final class StatedNormalizers {
    private static final Random RANDOM = new Random(7);
    private static Path folder;

    public static void main(String[] args) throws Exception {
        Backend.useType("FLOAT");
        folder = new File(args[0]).toPath();
        boolean isOldest = !has("stats.DistributionStats");
        for (String kind : new String[] {"standardize", "min_max"}) {
            fitted(kind, "rows", 11, 5);
            if (!isOldest) {
                // Old releases repeat rows to fill the last batch, so the batches are whole.
                fitted(kind, "batches", 12, 5);
                fitted(kind, "masked", 4, 5, 3);
                fitted(kind, "images", 3, 5, 2, 4);
            }
        }
        if (has("VGG16ImagePreProcessor")) {
            pixels("vgg16", (DataNormalization) type("VGG16ImagePreProcessor").newInstance());
            pixels("image", new ImagePreProcessingScaler(-1, 2, 10));
        }
        System.exit(0);
    }

    private static void fitted(String kind, String form, int... shape) throws Exception {
        String name = kind + "_" + form;
        DataNormalization normalizer =
                kind.equals("standardize") ? new NormalizerStandardize() : new NormalizerMinMaxScaler(-1, 3);
        INDArray features = withConstantColumn(shape);
        INDArray labels = Fixtures.uniform(RANDOM, -40, 90, shape[0], 2);
        write(name, "features", features);
        DataSet training = new DataSet(features, labels);
        if (form.equals("masked")) {
            double[] steps = {1, 1, 1, 1, 0, 0, 1, 1, 0, 1, 1, 1};
            training.setFeaturesMaskArray(Backend.toNd4j(new Npy(new int[] {4, 3}, steps)));
            write(name, "mask", training.getFeaturesMaskArray());
        }
        if (form.equals("batches")) {
            write(name, "labels", labels);
            DataNormalization.class.getMethod("fitLabel", boolean.class).invoke(normalizer, true);
            normalizer.fit(new ViewIterator(training, 4));
        } else {
            normalizer.fit(training);
        }
        if (shape.length == 2) {
            File[] files = new File[form.equals("batches") ? 4 : 2];
            for (int i = 0; i < files.length; i++) {
                files[i] = folder.resolve(name).resolve("statistics_" + i + ".bin").toFile();
            }
            if (normalizer instanceof NormalizerStandardize) {
                ((NormalizerStandardize) normalizer).save(files);
            } else {
                ((NormalizerMinMaxScaler) normalizer).save(files);
            }
        }
        DataSet other = new DataSet(Fixtures.uniform(RANDOM, -3, 9, shape), labels.dup());
        write(name, "raw", other.getFeatures());
        normalizer.transform(other);
        write(name, "transformed", other.getFeatures());
        if (form.equals("batches")) {
            write(name, "transformed_labels", other.getLabels());
        }
    }

    private static INDArray withConstantColumn(int[] shape) {
        double[] values = new double[Npy.size(shape)];
        int inner = values.length / shape[0] / shape[1];
        for (int i = 0; i < values.length; i++) {
            int column = i / inner % shape[1];
            values[i] = column == 2 ? 0.5 : column + (column + 1) * RANDOM.nextGaussian();
        }
        return Backend.toNd4j(new Npy(shape, values));
    }

    private static void pixels(String name, DataNormalization normalizer) throws Exception {
        DataSet images = new DataSet(Fixtures.uniform(RANDOM, 0, 255, 2, 3, 4, 5), Fixtures.uniform(RANDOM, 0, 1, 2, 2));
        write(name, "raw", images.getFeatures());
        normalizer.transform(images);
        write(name, "transformed", images.getFeatures());
    }

    private static void write(String name, String file, INDArray array) throws Exception {
        Fixtures.writeNpy(Files.createDirectories(folder.resolve(name)).resolve(file + ".npy").toFile(), array);
    }

    private static Class<?> type(String name) throws ClassNotFoundException {
        return Class.forName(DataNormalization.class.getPackage().getName() + "." + name);
    }

    private static boolean has(String name) {
        try {
            return type(name) != null;
        } catch (ClassNotFoundException tooOld) {
            return false;
        }
    }
}
