import java.io.File;
import java.util.Arrays;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.split.FileSplit;
import org.deeplearning4j.datasets.datavec.RecordReaderDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.learning.config.Adam;

/** Trains on one table, prints its scores for another, and saves nothing. */
public class Orchard {
    public static void main(String[] files) throws Exception {
        DataSetIterator training = rows(files[0]), fresh = rows(files[1]);
        NormalizerStandardize scaler = new NormalizerStandardize();
        scaler.fit(training);
        training.setPreProcessor(scaler);
        fresh.setPreProcessor(scaler);

        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(11).updater(new Adam(0.02)).list()
                .layer(new DenseLayer.Builder().nIn(4).nOut(7).activation(Activation.TANH).build())
                .layer(new OutputLayer.Builder().nIn(7).nOut(3).build())
                .build());
        network.init();
        network.fit(training, 5);
        double[][] scores = network.output(fresh.next().getFeatures()).toDoubleMatrix();
        System.out.println(Arrays.deepToString(scores));
    }

    private static DataSetIterator rows(String file) throws Exception {
        CSVRecordReader reader = new CSVRecordReader(1, ';');
        reader.initialize(new FileSplit(new File(file)));
        return new RecordReaderDataSetIterator(reader, 8, 4, 3);
    }
}
