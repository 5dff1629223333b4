import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.util.function.Supplier;
import java.util.zip.ZipEntry;
import java.util.zip.ZipOutputStream;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.dataset.api.preprocessor.serializer.NormalizerSerializer;

/**
 * Records what each kind of restored normalizer does to columns that are constant or nearly so.
 * Usage: OUT.zip FLOAT|DOUBLE. Each case is a folder of normalizer.bin, raw.npy, its transformed.npy
 * as features, and its reverted.npy as labels.
 */
public final class NormalizerEdges {
    /** Each column's centre, and how far its values lie from that. */
    private static final double[][] COLUMNS = {
        {0, 0}, {0.5, 0}, {-3, 0}, {10, 0}, {100, 0}, {4096, 0}, {0, 2e-6}, {0, 9e-6}, {0, 1.1e-5},
        {0, 1.9e-5}, {0, 1e-4}, {2, 3}, {-5e4, 2e4},
    };
    private static final int ROWS = 4;

    private final ZipOutputStream zip;
    private final boolean wide;

    private NormalizerEdges(ZipOutputStream zip, boolean wide) {
        this.zip = zip;
        this.wide = wide;
    }

    public static void main(String[] args) throws Exception {
        Backend.useType(args[1]);
        new File(args[0]).getParentFile().mkdirs();
        try (ZipOutputStream zip = new ZipOutputStream(new FileOutputStream(args[0]))) {
            NormalizerEdges edges = new NormalizerEdges(zip, args[1].equals("DOUBLE"));
            for (int steps : new int[] {0, 2}) {
                edges.single("standardize", NormalizerStandardize::new, steps);
                edges.single("min_max", () -> new NormalizerMinMaxScaler(-0.5, 2), steps);
            }
            MultiNormalizerStandardize standardize = new MultiNormalizerStandardize();
            standardize.fitLabel(true);
            edges.multi("multi_standardize", standardize);
            MultiNormalizerMinMaxScaler minMax = new MultiNormalizerMinMaxScaler(1, 4);
            minMax.fitLabel(true);
            edges.multi("multi_min_max", minMax);
            edges.multi("multi_hybrid",
                    new MultiNormalizerHybrid().standardizeAllInputs().minMaxScaleAllOutputs(-1, 3));
            edges.image();
        }
        System.exit(0);
    }

    private void single(String kind, Supplier<DataNormalization> make, int steps) throws Exception {
        for (boolean used : new boolean[] {false, true}) {
            DataNormalization fitted = make.get();
            fitted.fitLabel(true);
            fitted.fit(new DataSet(data(steps, 0), data(steps, 0)));
            if (used) {
                // Some releases change their statistics when they first use them.
                fitted.transform(new DataSet(data(steps, 0), data(steps, 0)));
            }
            String name = kind + (steps > 0 ? "_sequence" : "") + (used ? "_used" : "");
            DataNormalization restored = roundTrip(name, fitted);
            INDArray features = data(steps, 0.3);
            INDArray labels = data(steps, 0.3);
            restored.transform(features);
            restored.revertLabels(labels);
            add(name, data(steps, 0.3), features, labels);
        }
    }

    private void multi(String name, MultiDataNormalization fitted) throws Exception {
        fitted.fit(new MultiDataSet(data(0, 0), data(0, 0)));
        MultiDataNormalization restored = roundTrip(name, fitted);
        MultiDataSet batch = new MultiDataSet(data(0, 0.3), data(0, 0.3));
        restored.transform(batch);
        INDArray[] labels = {data(0, 0.3)};
        restored.revertLabels(labels);
        add(name, data(0, 0.3), batch.getFeatures(0), labels[0]);
    }

    private void image() throws Exception {
        try {
            Class.forName(NormalizerSerializer.class.getPackage().getName()
                    + ".ImagePreProcessingSerializerStrategy");
        } catch (ClassNotFoundException cannotBeSaved) {
            return;
        }
        DataNormalization restored = roundTrip("image", new ImagePreProcessingScaler(2, -0.5, 4));
        INDArray features = data(0, 0.3);
        restored.transform(features);
        add("image", data(0, 0.3), features, null);
    }

    private <T extends Normalizer<?>> T roundTrip(String name, T fitted) throws Exception {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        NormalizerSerializer.getDefault().write(fitted, bytes);
        add(name + "/normalizer.bin", bytes.toByteArray());
        return NormalizerSerializer.getDefault().restore(new ByteArrayInputStream(bytes.toByteArray()));
    }

    /** A matrix, or sequences of that many steps. With a shift, no column is constant. */
    private static INDArray data(int steps, double shift) {
        int inner = Math.max(steps, 1);
        double[] values = new double[ROWS * COLUMNS.length * inner];
        for (int i = 0; i < values.length; i++) {
            int row = i / inner / COLUMNS.length;
            double[] column = COLUMNS[i / inner % COLUMNS.length];
            values[i] = column[0] + (row % 2 == 0 ? column[1] : -column[1]) + shift * (row + i % inner);
        }
        int[] shape = steps > 0 ? new int[] {ROWS, COLUMNS.length, steps} : new int[] {ROWS, COLUMNS.length};
        return Backend.toNd4j(new Npy(shape, values));
    }

    private void add(String name, INDArray raw, INDArray transformed, INDArray reverted)
            throws IOException {
        add(name + "/raw.npy", Backend.fromNd4j(raw).toBytes(wide));
        add(name + "/transformed.npy", Backend.fromNd4j(transformed).toBytes(wide));
        if (reverted != null) {
            add(name + "/reverted.npy", Backend.fromNd4j(reverted).toBytes(wide));
        }
    }

    private void add(String name, byte[] content) throws IOException {
        ZipEntry entry = new ZipEntry(name);
        entry.setTime(0);
        zip.putNextEntry(entry);
        zip.write(content);
    }
}
