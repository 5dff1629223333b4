import java.io.ByteArrayOutputStream;
import java.lang.ref.WeakReference;
import java.util.Arrays;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** Changes and uses a network in turn, and has a ByteBuddy of its own. */
public class TakingTurns {
    public static void main(String[] arguments) throws Exception {
        Class<?> buddy = Class.forName("net.bytebuddy.ByteBuddy");
        buddy.getConstructor().newInstance();
        System.out.println(buddy.getProtectionDomain().getCodeSource().getLocation());
        MultiLayerNetwork network = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
                .layer(0, new OutputLayer.Builder().nIn(5).nOut(3).activation(Activation.SOFTMAX).build())
                .build());
        network.init();
        INDArray usual = Nd4j.rand(3, 5);
        INDArray[] parameters = {Nd4j.rand(1, 18), Nd4j.rand(1, 18)};
        for (int i = 0; i < 4300; i++) {
            network.setParams(parameters[i % 2]);
            network.output(usual);
        }
        network.fit(usual, Nd4j.eye(3));
        network.output(usual);
        System.out.println(Arrays.toString(network.output(Nd4j.rand(1, 5)).toDoubleVector()));
        MultiLayerNetwork dropped = network.clone();
        dropped.output(usual);
        dropped.params().assign(0.25);
        ModelSerializer.writeModel(dropped, new ByteArrayOutputStream(), false);
        dropped = null;
        MultiLayerNetwork unsaved = network.clone();
        for (int i = 0; i < 20; i++) {
            if (i == 12) {
                unsaved.params().muli(2);
            }
            unsaved.output(usual);
        }
        MultiLayerNetwork large = new MultiLayerNetwork(new NeuralNetConfiguration.Builder().seed(1).list()
                .layer(0, new OutputLayer.Builder().nIn(5).nOut(700_000).activation(Activation.SOFTMAX).build())
                .build());
        large.init();
        for (int i = 0; i < 11; i++) {
            if (i == 9) {
                large.params().assign(0.5);
            }
            large.output(usual.getRows(0));
        }
        large = null;
        WeakReference<Object> gone = new WeakReference<>(unsaved);
        unsaved = null;
        for (int i = 0; i < 20 && gone.get() != null; i++) {
            System.gc();
        }
    }
}
