import java.io.File;
import java.lang.reflect.Field;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import org.deeplearning4j.datasets.fetchers.MnistDataFetcher;
import org.deeplearning4j.datasets.mnist.MnistManager;
import org.deeplearning4j.nn.layers.objdetect.DetectedObject;
import org.deeplearning4j.nn.layers.objdetect.YoloUtils;
import org.nd4j.evaluation.classification.Evaluation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import sun.misc.Unsafe;

/** Reads the inputs that record_boxes_and_digits.py puts in a folder, and writes answers.json. */
public class BoxesAndDigits {
    public static void main(String[] args) throws Exception {
        File folder = new File(args[0]);
        INDArray grid = Nd4j.createFromNpyFile(new File(folder, "grid.npy"));
        List<String> cases = new ArrayList<>();
        for (double[] each : new double[][] {{0.5, 0}, {0.5, 0.4}, {0.25, 0.1}, {0, 0.3}, {1, 0.5}}) {
            cases.add("[" + each[0] + "," + each[1] + "," + boxes(grid, each[0], each[1]) + "]");
        }
        MnistDataFetcher fetcher = fetcher(folder, 3);
        fetcher.fetch(3);
        String answers = "{\"boxes\":" + cases
                + ",\"features\":" + Arrays.deepToString(fetcher.next().getFeatures().toDoubleMatrix())
                + ",\"labels\":" + Arrays.deepToString(fetcher.next().getLabels().toDoubleMatrix())
                + ",\"chosen\":" + chosen(0.44f, 0.45f, 0.46f) + "}";
        Files.write(new File(folder, "answers.json").toPath(), answers.getBytes());
    }

    static List<String> boxes(INDArray grid, double threshold, double overlap) {
        List<String> rows = new ArrayList<>();
        for (DetectedObject box : YoloUtils.getPredictedObjects(Nd4j.ones(2, 2), grid, threshold, overlap)) {
            double[] first = box.getTopLeftXY(), last = box.getBottomRightXY();
            rows.add(Arrays.toString(
                    new double[] {box.getPredictedClass(), box.getConfidence(), first[0], first[1], last[0], last[1]}));
        }
        return rows;
    }

    /** The class of each score at two thresholds, from one column and from two. */
    static List<String> chosen(float... scores) {
        List<String> rows = new ArrayList<>();
        for (double threshold : new double[] {0.45, 0.46}) {
            for (float score : scores) {
                for (float[] row : new float[][] {{score}, {1 - score, score}}) {
                    Evaluation evaluation = new Evaluation(threshold);
                    float[] second = row.length == 1 ? new float[] {1} : new float[] {0, 1};
                    evaluation.eval(Nd4j.create(new float[][] {second}), Nd4j.create(new float[][] {row}));
                    rows.add("[" + threshold + "," + Arrays.toString(row) + "," + (int) evaluation.accuracy() + "]");
                }
            }
        }
        return rows;
    }

    /** Its constructors would download MNIST, so the fields are set as they set them. */
    static MnistDataFetcher fetcher(File folder, int count) throws Exception {
        Field unsafe = Unsafe.class.getDeclaredField("theUnsafe");
        unsafe.setAccessible(true);
        Object fetcher = ((Unsafe) unsafe.get(null)).allocateInstance(MnistDataFetcher.class);
        set(fetcher, "man", new MnistManager(folder + "/images", folder + "/labels", count));
        set(fetcher, "order", IntStream.range(0, count).toArray());
        set(fetcher, "totalExamples", count);
        set(fetcher, "numOutcomes", 10);
        return (MnistDataFetcher) fetcher;
    }

    static void set(Object target, String name, Object value) throws Exception {
        for (Class<?> type = target.getClass(); type != null; type = type.getSuperclass()) {
            for (Field field : type.getDeclaredFields()) {
                if (field.getName().equals(name)) {
                    field.setAccessible(true);
                    field.set(target, value);
                }
            }
        }
    }
}
