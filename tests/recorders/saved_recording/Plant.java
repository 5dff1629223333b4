import java.io.File;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.split.FileSplit;
import org.deeplearning4j.datasets.datavec.RecordReaderDataSetIterator;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** The program behind tests/saved/first_recording. Run it on 1.0.0-M2.1, beside plant.csv. */
public class Plant {
    public static void main(String[] arguments) throws Exception {
        CSVRecordReader reader = new CSVRecordReader();
        reader.initialize(new FileSplit(new File("plant.csv")));
        DataSet rows = new RecordReaderDataSetIterator(reader, 6, 3, 2).next();
        NormalizerStandardize scaler = new NormalizerStandardize();
        scaler.fit(rows);
        scaler.transform(rows);

        // Batch norm cancels the bias before it, so Adam scales up what is only rounding.
        MultiLayerNetwork trained = network(InputType.feedForward(3),
                new DenseLayer.Builder().nOut(4).activation(Activation.IDENTITY).build(),
                new BatchNormalization.Builder().build(),
                new OutputLayer.Builder().nOut(2).activation(Activation.SOFTMAX).build());
        trained.output(rows.getFeatures());
        trained.fit(rows);
        trained.fit(rows);
        trained.output(rows.getFeatures());
        trained.predict(rows.getFeatures());

        MultiLayerNetwork stepped = network(InputType.recurrent(3),
                new LSTM.Builder().nOut(4).build(),
                new LSTM.Builder().nOut(5).build(),
                new RnnOutputLayer.Builder(LossFunction.MSE).nOut(2).activation(Activation.IDENTITY).build());
        Nd4j.getRandom().setSeed(3);
        for (int step = 0; step < 3; step++) {
            stepped.rnnTimeStep(Nd4j.randn(2, 3));
        }

        MultiLayerNetwork noisy = network(InputType.feedForward(3),
                new OutputLayer.Builder().nOut(2).dropOut(0.7).activation(Activation.SOFTMAX).build());
        noisy.fit(rows);
        noisy.output(rows.getFeatures());
    }

    static MultiLayerNetwork network(InputType input, Layer... layers) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(7).biasInit(0.1).updater(new Adam(0.05)).activation(Activation.TANH)
                .list(layers).setInputType(input).build());
        network.init();
        return network;
    }
}
