import java.io.File;
import java.io.FileInputStream;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import javax.imageio.ImageIO;
import org.datavec.api.io.labels.ParentPathLabelGenerator;
import org.datavec.api.records.reader.impl.collection.CollectionRecordReader;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.records.reader.impl.csv.CSVSequenceRecordReader;
import org.datavec.api.split.FileSplit;
import org.datavec.api.split.NumberedFileInputSplit;
import org.datavec.api.transform.MathOp;
import org.datavec.api.transform.TransformProcess;
import org.datavec.api.transform.schema.Schema;
import org.datavec.api.writable.Writable;
import org.datavec.image.loader.NativeImageLoader;
import org.datavec.image.recordreader.ImageRecordReader;
import org.deeplearning4j.datasets.datavec.RecordReaderDataSetIterator;
import org.deeplearning4j.datasets.datavec.SequenceRecordReaderDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Gives each of its networks another way of the data. It compiles with 0.9.1 and with 1.0.0-M2.1. */
public class DataWays {
    public static void main(String[] args) throws Exception {
        shuffledTable();
        regression();
        imageFolders();
        bufferedImages();
        streamOfImage();
        sequences();
        processedRows();
        ownNumbers();
    }

    static void shuffledTable() throws Exception {
        DataSetIterator rows = new RecordReaderDataSetIterator(table("classes.csv", 2), 100, 3, 2);
        DataSet all = rows.next();
        all.shuffle(5);
        NormalizerStandardize normalizer = new NormalizerStandardize();
        normalizer.fit(all);
        normalizer.transform(all);
        print(classifier(InputType.feedForward(3), 2).output(all.splitTestAndTrain(4).getTest().getFeatures()));
    }

    static void regression() throws Exception {
        DataSetIterator train = new RecordReaderDataSetIterator(table("classes.csv", 2), 4, 2, 3, true);
        NormalizerMinMaxScaler normalizer = new NormalizerMinMaxScaler(-1, 1);
        normalizer.fitLabel(true);
        normalizer.fit(train);
        train.setPreProcessor(normalizer);
        Layer layer = new OutputLayer.Builder(LossFunction.MSE).activation(Activation.IDENTITY).nOut(2).build();
        MultiLayerNetwork network = network(InputType.feedForward(2), layer);
        network.fit(train);
        INDArray features = new RecordReaderDataSetIterator(table("new.csv", 2), 10).next().getFeatures();
        normalizer.transform(features);
        INDArray result = network.output(features);
        normalizer.revertLabels(result);
        print(result);
    }

    static void imageFolders() throws Exception {
        ImageRecordReader reader = new ImageRecordReader(5, 7, 3, new ParentPathLabelGenerator());
        reader.initialize(new FileSplit(new File("images"), new Random(3)));
        DataSetIterator train = new RecordReaderDataSetIterator(reader, 3, 1, 2);
        ImagePreProcessingScaler scaler = new ImagePreProcessingScaler(-1, 1);
        train.setPreProcessor(scaler);
        MultiLayerNetwork network = classifier(InputType.convolutional(5, 7, 3), 2);
        network.fit(train);
        INDArray image = new NativeImageLoader(5, 7, 3).asMatrix(new File("images/ash/0.png"));
        scaler.transform(image);
        print(network.output(image));
    }

    static void bufferedImages() throws Exception {
        Object first = ImageIO.read(new File("images/ash/1.png"));
        Object second = ImageIO.read(new File("images/oak/0.png"));
        NativeImageLoader loader = new NativeImageLoader(4, 6, 3);
        INDArray both = Nd4j.concat(0, loader.asMatrix(second), loader.asMatrix(first));
        new VGG16ImagePreProcessor().transform(both);
        print(classifier(InputType.convolutional(4, 6, 3), 3).output(both));
    }

    static void streamOfImage() throws Exception {
        try (InputStream stream = new FileInputStream("images/oak/1.png")) {
            INDArray row = new NativeImageLoader(3, 4, 1, true).asRowVector(stream).reshape(1, 12);
            print(classifier(InputType.feedForward(12), 4).output(row));
        }
    }

    static void sequences() throws Exception {
        DataSetIterator batches = new SequenceRecordReaderDataSetIterator(files("features"), files("labels"), 3, 2, false,
                SequenceRecordReaderDataSetIterator.AlignmentMode.ALIGN_END);
        Layer layer = new RnnOutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).nOut(2).build();
        DataSet batch = batches.next();
        print(network(InputType.recurrent(3), layer)
                .output(batch.getFeatures(), false, batch.getFeaturesMaskArray(), batch.getLabelsMaskArray()));
    }

    static void processedRows() throws Exception {
        Schema schema = new Schema.Builder().addColumnsDouble("a", "b").build();
        TransformProcess process = new TransformProcess.Builder(schema).doubleMathOp("b", MathOp.Divide, 8).build();
        List<List<Writable>> rows = new ArrayList<>();
        for (CSVRecordReader reader = table("new.csv", 2); reader.hasNext(); ) {
            rows.add(process.execute(reader.next()));
        }
        DataSetIterator batches = new RecordReaderDataSetIterator(new CollectionRecordReader(rows), 2);
        print(classifier(InputType.feedForward(2), 6).output(batches.next().getFeatures()));
    }

    static void ownNumbers() throws Exception {
        Files.readAllLines(Paths.get("password.txt"));
        String[] cells = Files.readAllLines(Paths.get("new.csv")).get(2).split(",");
        float[][] numbers = {{Float.parseFloat(cells[1]) * 3, Float.parseFloat(cells[0])}};
        print(classifier(InputType.feedForward(2), 5).output(Nd4j.create(numbers)));
    }

    static CSVRecordReader table(String name, int skipped) throws Exception {
        CSVRecordReader reader = new CSVRecordReader(skipped);
        reader.initialize(new FileSplit(new File(name)));
        return reader;
    }

    static CSVSequenceRecordReader files(String folder) throws Exception {
        CSVSequenceRecordReader reader = new CSVSequenceRecordReader();
        reader.initialize(new NumberedFileInputSplit(new File(folder).getAbsolutePath() + "/%d.csv", 0, 2));
        return reader;
    }

    static MultiLayerNetwork classifier(InputType input, int classes) {
        return network(input, new OutputLayer.Builder(LossFunction.MCXENT).activation(Activation.SOFTMAX).nOut(classes).build());
    }

    static MultiLayerNetwork network(InputType input, Layer layer) {
        MultiLayerNetwork network = new MultiLayerNetwork(
                new NeuralNetConfiguration.Builder().seed(7).list().layer(0, layer).setInputType(input).build());
        network.init();
        return network;
    }

    static void print(INDArray result) {
        System.out.println(java.util.Arrays.toString(result.dup('c').data().asFloat()));
    }
}
