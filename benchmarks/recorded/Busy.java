import java.lang.management.ManagementFactory;
import java.util.Scanner;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Does the work that each line of its input names, and prints the seconds of CPU that it took. */
public class Busy {
    public static void main(String[] arguments) {
        // The smaller the network, the larger the agent's share.
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
                .layer(0, new DenseLayer.Builder().nIn(20).nOut(30).activation(Activation.TANH).build())
                .layer(1, new OutputLayer.Builder().nIn(30).nOut(8).activation(Activation.SOFTMAX).build())
                .build());
        network.init();
        INDArray x = Nd4j.rand(8, 20);
        INDArray y = Nd4j.eye(8);
        for (Scanner lines = new Scanner(System.in); lines.hasNextLine(); ) {
            String work = lines.nextLine();
            long start = ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime();
            for (int i = 0; i < 50; i++) {
                if (work.contains("fit")) {
                    network.fit(x, y);
                }
                if (work.contains("output")) {
                    network.output(x);
                }
            }
            System.out.println((ManagementFactory.getThreadMXBean().getCurrentThreadCpuTime() - start) / 1e9);
        }
    }
}
