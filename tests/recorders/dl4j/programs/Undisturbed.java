import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.deeplearning4j.nn.conf.BackpropType;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.LSTM;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.deeplearning4j.nn.conf.layers.RnnOutputLayer;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.indexing.NDArrayIndex;
import org.nd4j.linalg.learning.config.Adam;

/**
 * Uses networks in many ways, in any release, and prints each result in full as "name: values".
 * With the argument "endless" it trains until it is stopped.
 */
public class Undisturbed {
    public static void main(String[] arguments) throws Exception {
        Nd4j.getRandom().setSeed(5);
        MultiLayerNetwork dense = dense();
        if (arguments.length > 0) {
            trainForever(dense);
        }
        trainAndAsk(dense);
        sequences();
        graph();
        threads();
        print("random", Nd4j.rand(1, 3));
    }

    static void trainForever(MultiLayerNetwork network) {
        for (int step = 0; ; step++) {
            network.fit(table());
            if (step == 50) {
                System.out.println("training");
            }
        }
    }

    static void trainAndAsk(MultiLayerNetwork network) {
        List<DataSet> batches = Arrays.asList(table(), table());
        print("first batch", batches.get(0).getFeatures());
        network.fit(batches.get(0));
        print("first parameters", network.params());
        System.out.println("first score: [" + network.score() + "]");
        for (int epoch = 0; epoch < 12; epoch++) {
            network.fit(new ExistingDataSetIterator(batches));
            network.evaluate(new ExistingDataSetIterator(batches));
        }
        print("last parameters", network.params());
        INDArray view = Nd4j.rand(9, 8).dup('f').get(NDArrayIndex.interval(2, 5), NDArrayIndex.interval(1, 5));
        print("in training mode", network.output(view.dup(), true));
        print("view", view);
        print("output", network.output(view));
        System.out.println("classes: " + Arrays.toString(network.predict(view)));
        try {
            network.output(Nd4j.rand(2, 11));
        } catch (RuntimeException wrongWidth) {
            System.out.println(wrongWidth.getClass());
        }
    }

    static void sequences() {
        MultiLayerNetwork network = new MultiLayerNetwork(settings().list()
                .layer(0, lstm()).layer(1, rnnOutput())
                .backpropType(BackpropType.TruncatedBPTT).tBPTTForwardLength(2).tBPTTBackwardLength(2).build());
        network.init();
        INDArray x = Nd4j.rand(new int[] {2, 3, 4});
        network.fit(new DataSet(x, Nd4j.rand(new int[] {2, 2, 4}), mask(), mask()));
        print("masked", network.output(x, false, mask(), null));
        network.output(x);
        network.rnnClearPreviousState();
        network.rnnTimeStep(Nd4j.rand(2, 3));
        print("state", network.rnnGetPreviousState(0).get("prevAct"));
        print("stepped", network.rnnTimeStep(Nd4j.rand(2, 3)));
    }

    static void graph() {
        ComputationGraph graph = new ComputationGraph(settings().graphBuilder().addInputs("in")
                .addLayer("memory", lstm(), "in").addLayer("out", rnnOutput(), "memory").setOutputs("out")
                .setInputTypes(InputType.recurrent(3)).build());
        graph.init();
        INDArray x = Nd4j.rand(new int[] {2, 3, 4});
        graph.setLayerMaskArrays(new INDArray[] {mask()}, null);
        print("graph", graph.output(x)[0]);
        graph.clearLayerMaskArrays();
        graph.rnnTimeStep(x);
        graph.rnnTimeStep(x);
        for (int step = 0; step < 5; step++) {
            graph.fit(new DataSet(x, Nd4j.rand(new int[] {2, 2, 4}), mask(), mask()));
        }
        print("graph parameters", graph.params());
    }

    static void threads() throws InterruptedException {
        List<Thread> threads = new ArrayList<>();
        INDArray[] results = new INDArray[3];
        for (int i = 0; i < results.length; i++) {
            int index = i;
            MultiLayerNetwork network = dense();
            INDArray x = Nd4j.rand(2, 4);
            threads.add(new Thread(() -> {
                for (int call = 0; call < 30; call++) {
                    results[index] = network.output(x);
                }
            }));
        }
        threads.forEach(Thread::start);
        for (int i = 0; i < results.length; i++) {
            threads.get(i).join();
            print("thread " + i, results[i]);
        }
    }

    static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder().seed(3).updater(new Adam(0.01, 0.9, 0.999, 1e-8));
    }

    static MultiLayerNetwork dense() {
        MultiLayerNetwork network = new MultiLayerNetwork(settings().list()
                .layer(0, new DenseLayer.Builder().nIn(4).nOut(7).activation(Activation.TANH).build())
                .layer(1, new OutputLayer.Builder().nIn(7).nOut(3).activation(Activation.SOFTMAX).dropOut(0.8).build())
                .build());
        network.init();
        return network;
    }

    static LSTM lstm() {
        return new LSTM.Builder().nIn(3).nOut(5).activation(Activation.TANH).build();
    }

    static RnnOutputLayer rnnOutput() {
        return new RnnOutputLayer.Builder().nIn(5).nOut(2).activation(Activation.SOFTMAX).build();
    }

    static DataSet table() {
        return new DataSet(Nd4j.rand(3, 4), Nd4j.eye(3));
    }

    static INDArray mask() {
        return Nd4j.create(new float[][] {{1, 1, 1, 0}, {1, 1, 1, 1}});
    }

    static void print(String name, INDArray array) {
        System.out.println(name + ": " + Arrays.toString(array.dup('c').data().asDouble()));
    }
}
