import com.example.BlendVertex;
import java.io.File;
import java.util.Random;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Writes samples/blend, a graph with a vertex that only Java knows. Usage: OUT_DIR. */
public final class BlendSample {
    public static void main(String[] args) throws Exception {
        BlendVertex blend = new BlendVertex();
        blend.firstShare = 0.75;
        ComputationGraph net = new ComputationGraph(new NeuralNetConfiguration.Builder()
                .graphBuilder()
                .addInputs("features")
                .addLayer("left", dense(Activation.TANH), "features")
                .addLayer("right", dense(Activation.RELU), "features")
                .addVertex("blend", blend, "left", "right")
                .addLayer("scores", new OutputLayer.Builder()
                        .nIn(4).nOut(3).activation(Activation.SOFTMAX).build(), "blend")
                .setOutputs("scores")
                .build());
        net.init();
        Random random = new Random(1);
        Fixtures.randomize(net, random);
        INDArray input = Fixtures.uniform(random, -2, 2, 6, 5);

        File folder = new File(args[0]);
        ModelSerializer.writeModel(net, new File(folder, "model.zip"), false);
        Fixtures.writeNpy(new File(folder, "input.npy"), input);
        Fixtures.writeNpy(new File(folder, "dl4j_output.npy"), net.outputSingle(input));
    }

    private static DenseLayer dense(Activation activation) {
        return new DenseLayer.Builder().nIn(5).nOut(4).activation(activation).build();
    }
}
