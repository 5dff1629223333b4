import java.io.File;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.datavec.api.records.reader.SequenceRecordReader;
import org.datavec.api.records.reader.impl.collection.CollectionSequenceRecordReader;
import org.datavec.api.records.reader.impl.csv.CSVSequenceRecordReader;
import org.datavec.api.split.FileSplit;
import org.datavec.api.split.NumberedFileInputSplit;
import org.datavec.api.writable.Writable;
import org.deeplearning4j.datasets.datavec.SequenceRecordReaderDataSetIterator;
import org.deeplearning4j.datasets.datavec.SequenceRecordReaderDataSetIterator.AlignmentMode;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.GlobalPoolingLayer;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.LabelLastTimeStepPreProcessor;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerMinMaxScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Reads the files of record_sequences.py in each way, and trains one epoch on each reading. */
public class SequenceRecords {
    private static final int FILES = 12, BATCH = 5, CLASSES = 4, WINDOW = 4, HORIZON = 2, STRIDE = 3;
    private static File root;

    public static void main(String[] args) throws Exception {
        root = new File(args[0]);
        record("end", withLabelFiles("labels", false, AlignmentMode.ALIGN_END), false, false);
        record("start", withLabelFiles("labels", false, AlignmentMode.ALIGN_START), false, false);
        record("pooled", withLabelFiles("labels", false, AlignmentMode.ALIGN_END), false, true);
        record("uneven_end", withLabelFiles("uneven", true, AlignmentMode.ALIGN_END), true, false);
        record("uneven_start", withLabelFiles("uneven", true, AlignmentMode.ALIGN_START), true, false);
        record("class_column",
                new SequenceRecordReaderDataSetIterator(numbered("inline"), BATCH, CLASSES, 1), false, false);
        record("target_columns",
                new SequenceRecordReaderDataSetIterator(numbered("inline"), BATCH, 2, 2, true), true, false);
        record("windows_end", windows(1), true, false);
        record("windows_equal", windows(WINDOW), true, false);
    }

    private static SequenceRecordReader numbered(String folder) throws Exception {
        SequenceRecordReader reader = new CSVSequenceRecordReader();
        reader.initialize(new NumberedFileInputSplit(root + "/" + folder + "/%d.csv", 0, FILES - 1));
        return reader;
    }

    private static DataSetIterator withLabelFiles(String labels, boolean regression, AlignmentMode mode)
            throws Exception {
        return new SequenceRecordReaderDataSetIterator(numbered("files/features"),
                numbered("files/" + labels), BATCH, regression ? -1 : CLASSES, regression, mode);
    }

    /** DataVec has no reader of windows, so programs cut them. The last column is forecast. */
    private static DataSetIterator windows(int labelled) throws Exception {
        SequenceRecordReader reader = new CSVSequenceRecordReader(1);
        reader.initialize(new FileSplit(new File(root, "series.csv")));
        List<List<Writable>> rows = reader.sequenceRecord();
        List<List<List<Writable>>> features = new ArrayList<>(), labels = new ArrayList<>();
        for (int end = WINDOW; end + HORIZON <= rows.size(); end += STRIDE) {
            features.add(columns(rows.subList(end - WINDOW, end), 1));
            labels.add(columns(rows.subList(end - labelled + HORIZON, end + HORIZON), 2));
        }
        return new SequenceRecordReaderDataSetIterator(new CollectionSequenceRecordReader(features),
                new CollectionSequenceRecordReader(labels), BATCH, -1, true, AlignmentMode.ALIGN_END);
    }

    private static List<List<Writable>> columns(List<List<Writable>> rows, int first) {
        List<List<Writable>> kept = new ArrayList<>();
        rows.forEach(row -> kept.add(new ArrayList<>(row.subList(first, row.size()))));
        return kept;
    }

    private static void record(String name, DataSetIterator data, boolean regression, boolean pooled)
            throws Exception {
        File folder = Files.createDirectories(new File(root, "recorded/" + name).toPath()).toFile();
        List<DataSet> batches = new ArrayList<>();
        data.forEachRemaining(batches::add);
        for (int i = 0; i < batches.size(); i++) {
            DataSet batch = batches.get(i);
            write(folder, "features_" + i, batch.getFeatures());
            write(folder, "mask_" + i, batch.getFeaturesMaskArray());
            write(folder, "labels_" + i, batch.getLabels());
            write(folder, "label_mask_" + i, batch.getLabelsMaskArray());
        }
        DataNormalization scaler =
                name.equals("windows_equal") ? new NormalizerMinMaxScaler() : new NormalizerStandardize();
        scaler.fitLabel(regression);
        data.reset();
        scaler.fit(data);
        DataSet first = batches.get(0).copy();
        MultiLayerNetwork net =
                network(first.getFeatures().size(1), first.getLabels().size(1), regression, pooled);
        File zip = new File(folder, "model.zip");
        ModelSerializer.writeModel(net, zip, true);
        ModelSerializer.addNormalizerToModel(zip, scaler);
        scaler.transform(first);
        write(folder, "before", output(net, first, scaler));
        for (DataSet batch : batches) {
            scaler.transform(batch);
            if (pooled) {
                new LabelLastTimeStepPreProcessor().preProcess(batch);
            }
            net.fit(batch);
        }
        write(folder, "after", output(net, first, scaler));
    }

    private static INDArray output(MultiLayerNetwork net, DataSet batch, DataNormalization scaler) {
        INDArray output = net.output(batch.getFeatures(), false, batch.getFeaturesMaskArray(), null);
        net.clearLayerMaskArrays();
        scaler.revertLabels(output);
        return output;
    }

    private static MultiLayerNetwork network(long in, long out, boolean regression, boolean pooled) {
        LossFunction loss = regression ? LossFunction.MSE : LossFunction.MCXENT;
        Activation last = regression ? Activation.IDENTITY : Activation.SOFTMAX;
        NeuralNetConfiguration.ListBuilder layers = new NeuralNetConfiguration.Builder()
                .updater(new Nesterovs(0.05, 0.8)).list()
                .layer(new LSTM.Builder().nIn(in).nOut(5).activation(Activation.TANH).build());
        if (pooled) {
            layers.layer(new GlobalPoolingLayer.Builder(PoolingType.AVG).build())
                    .layer(new OutputLayer.Builder(loss).activation(last).nIn(5).nOut(out).build());
        } else {
            layers.layer(new RnnOutputLayer.Builder(loss).activation(last).nIn(5).nOut(out).build());
        }
        MultiLayerNetwork net = new MultiLayerNetwork(layers.build());
        net.init();
        Fixtures.randomize(net, new Random(7));
        return net;
    }

    private static void write(File folder, String name, INDArray array) throws Exception {
        if (array != null) {
            Fixtures.writeNpy(new File(folder, name + ".npy"), array);
        }
    }
}
