import java.io.DataInputStream;
import java.io.File;
import java.io.IOException;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.nio.file.Files;
import java.nio.file.Path;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.DataSetPreProcessor;
import org.nd4j.linalg.dataset.api.MultiDataSetPreProcessor;

/** DL4J's own normalizer, from a job's normalizer.bin. Without that file it changes nothing. */
final class JobNormalizer {
    static final JobNormalizer NONE = new JobNormalizer(null);
    private static final String PACKAGE = "org.nd4j.linalg.dataset.api.preprocessor.";

    private final Object normalizer;

    private JobNormalizer(Object normalizer) {
        this.normalizer = normalizer;
    }

    /** NormalizerSerializer, unlike ModelSerializer, never falls back on Java's deserialization. */
    static JobNormalizer of(Path job) throws IOException, ReflectiveOperationException {
        Path file = job.resolve("normalizer.bin");
        if (!Files.exists(file)) {
            return NONE;
        }
        try (DataInputStream in = new DataInputStream(Files.newInputStream(file))) {
            in.readUTF(); // The magic word.
            in.readInt(); // The format's version.
            if (in.readUTF().equals("IMAGE_MIN_MAX")) {
                return new JobNormalizer(imageScaler(in.readDouble(), in.readDouble(), in.readDouble()));
            }
        }
        Class<?> type = Class.forName(PACKAGE + "serializer.NormalizerSerializer");
        Object serializer = type.getMethod("getDefault").invoke(null);
        return new JobNormalizer(type.getMethod("restore", File.class).invoke(serializer, file.toFile()));
    }

    /** Releases before 1.0.0-beta2 have this scaler, but cannot restore it from a file. */
    private static Object imageScaler(double low, double high, double largestPixel) throws ReflectiveOperationException {
        Class<?> type = Class.forName(PACKAGE + "ImagePreProcessingScaler");
        Object scaler = type.getConstructor(double.class, double.class).newInstance(low, high);
        Field largest = type.getDeclaredField("maxPixelVal");
        largest.setAccessible(true);
        largest.setDouble(scaler, largestPixel);
        return scaler;
    }

    Npy[] transformed(Npy[] inputs, Npy[] masks) {
        if (normalizer == null) {
            return inputs;
        }
        INDArray[] arrays = Network.toNd4j(inputs);
        transform(arrays, new INDArray[0], Network.toNd4j(masks), new INDArray[0]);
        return Network.fromNd4j(arrays);
    }

    /** In place, as an iterator with this preprocessor does it. There may be no labels. */
    void transform(INDArray[] inputs, INDArray[] labels, INDArray[] masks, INDArray[] labelMasks) {
        if (normalizer instanceof MultiDataSetPreProcessor) {
            ((MultiDataSetPreProcessor) normalizer).preProcess(
                    new MultiDataSet(inputs, labels, Network.orNull(masks), Network.orNull(labelMasks)));
        } else if (normalizer != null && labels.length > 0) {
            ((DataSetPreProcessor) normalizer).preProcess(new DataSet(inputs[0], labels[0], masks[0], labelMasks[0]));
        } else if (normalizer != null) {
            call("transform", new Class<?>[] {INDArray.class, INDArray.class}, inputs[0], masks[0]);
        }
    }

    /** The outputs in the labels' own units, if the normalizer was fitted to labels. */
    Npy[] reverted(Npy[] outputs) {
        if (normalizer == null || !fitsLabels()) {
            return outputs;
        }
        INDArray[] arrays = Network.toNd4j(outputs);
        if (normalizer instanceof MultiDataSetPreProcessor) {
            call("revertLabels", new Class<?>[] {INDArray[].class}, (Object) arrays);
        } else {
            call("revertLabels", new Class<?>[] {INDArray.class}, arrays[0]);
        }
        return Network.fromNd4j(arrays);
    }

    /** The hybrid normalizer decides for each output by itself. */
    private boolean fitsLabels() {
        return normalizer.getClass().getSimpleName().equals("MultiNormalizerHybrid")
                || (Boolean) call("isFitLabel", new Class<?>[0]);
    }

    private Object call(String name, Class<?>[] types, Object... args) {
        try {
            Method method = normalizer.getClass().getMethod(name, types);
            method.setAccessible(true);
            return method.invoke(normalizer, args);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }
}
