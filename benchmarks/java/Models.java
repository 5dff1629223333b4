import java.util.function.Supplier;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.FeedForwardLayer;
import org.deeplearning4j.nn.conf.layers.GravesLSTM;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInitXavier;
import org.deeplearning4j.zoo.model.LeNet;
import org.deeplearning4j.zoo.model.ResNet50;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.learning.config.Nesterovs;
import org.nd4j.linalg.learning.config.RmsProp;

/** The networks that are timed. twins.py writes them again in Keras, which has no GravesLSTM. */
public final class Models {
    private Models() {}

    public static Model create(String name) {
        switch (name) {
            case "mlp":
                return initialized(settings().updater(new Nesterovs(0.001, 0.9)).list()
                        .layer(new DenseLayer.Builder().nIn(784).nOut(500).activation(Activation.RELU).build())
                        .layer(new DenseLayer.Builder().nIn(500).nOut(100).activation(Activation.RELU).build())
                        .layer(new OutputLayer.Builder().nIn(100).nOut(10).build()));
            case "lenet":
                return LeNet.builder().inputShape(new int[] {1, 28, 28}).numClasses(10).build().init();
            case "resnet50":
                // The zoo's own initial weights and learning rate overflow, which distorts timings.
                return ResNet50.builder().numClasses(1000).weightInit(new WeightInitXavier())
                        .updater(new RmsProp(1e-5, 0.96, 0.001)).build().init();
            case "lstm":
                return recurrent(LSTM.Builder::new);
            case "graves":
                return recurrent(GravesLSTM.Builder::new);
            default:
                throw new IllegalArgumentException("no model is named " + name);
        }
    }

    private static Model recurrent(Supplier<FeedForwardLayer.Builder<?>> kind) {
        return initialized(settings().activation(Activation.TANH).updater(new Adam(0.001)).list()
                .layer(kind.get().nIn(77).nOut(200).build())
                .layer(kind.get().nIn(200).nOut(200).build())
                .layer(new RnnOutputLayer.Builder().nIn(200).nOut(77).activation(Activation.SOFTMAX).build())
                .backpropType(BackpropType.TruncatedBPTT).tBPTTLength(50));
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(1).l2(1e-4);
    }

    private static Model initialized(MultiLayerConfiguration.Builder layers) {
        MultiLayerNetwork network = new MultiLayerNetwork(layers.build());
        network.init();
        return network;
    }
}
