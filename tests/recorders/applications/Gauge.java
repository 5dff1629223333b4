import java.util.Arrays;
import java.util.Scanner;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.factory.Nd4j;

/** A server that answers each line of three readings with one step of a recurrent network. */
public class Gauge {
    public static void main(String[] arguments) {
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder()
                .seed(5).list()
                .layer(new LSTM.Builder().nIn(3).nOut(5).activation(Activation.TANH).build())
                .layer(new RnnOutputLayer.Builder().nIn(5).nOut(2).build())
                .build());
        network.init();
        Scanner lines = new Scanner(System.in);
        while (lines.hasNextLine()) {
            double[] readings = Arrays.stream(lines.nextLine().split(" "))
                    .mapToDouble(Double::parseDouble).toArray();
            double[][] batch = {readings};
            System.out.println(Arrays.toString(network.rnnTimeStep(Nd4j.create(batch)).toDoubleVector()));
        }
    }
}
