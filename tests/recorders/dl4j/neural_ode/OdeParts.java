import ode.solve.api.FirstOrderSolverConf;
import ode.solve.conf.DormandPrince54Solver;
import ode.solve.conf.SolverConfig;
import ode.vertex.conf.OdeVertex;
import ode.vertex.conf.ShapeMatchVertex;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.BatchNormalization;
import org.deeplearning4j.nn.conf.layers.ConvolutionLayer;
import org.deeplearning4j.nn.conf.layers.DenseLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.deeplearning4j.nn.conf.layers.OutputLayer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.learning.config.IUpdater;
import org.nd4j.linalg.learning.config.Sgd;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Short forms of what the scenarios are made of. */
class OdeParts {
    static NeuralNetConfiguration.Builder settings(IUpdater updater) {
        return new NeuralNetConfiguration.Builder().seed(7).updater(updater);
    }

    static GraphBuilder graph(InputType type) {
        return settings(new Sgd(0.1)).graphBuilder().addInputs("x").setInputTypes(type);
    }

    static GraphBuilder graphWithTimes(InputType type, int count) {
        return settings(new Sgd(0.1)).graphBuilder().addInputs("x", "times")
                .setInputTypes(type, InputType.feedForward(count));
    }

    static FirstOrderSolverConf solver(double absolute, double relative) {
        return new DormandPrince54Solver(new SolverConfig(absolute, relative, 1e-20, 100));
    }

    static INDArray times(double... values) {
        return Backend.toNd4j(new Npy(new int[] {1, values.length}, values));
    }

    static OdeVertex.Builder dynamics(GraphBuilder outer, String name, Layer first) {
        return new OdeVertex.Builder(outer.getGlobalConfiguration(), name, first);
    }

    /** Starts with the vertex "timed", which appends the time to the state. */
    static OdeVertex.Builder timedDynamics(GraphBuilder outer) {
        return timedDynamics(outer, new ShapeMatchVertex(new MergeVertex()));
    }

    static OdeVertex.Builder timedDynamics(GraphBuilder outer, ShapeMatchVertex first) {
        return new OdeVertex.Builder(outer.getGlobalConfiguration(), "timed", first, true);
    }

    static Layer dense(int size, Activation activation) {
        return new DenseLayer.Builder().nOut(size).activation(activation).build();
    }

    static Layer convolution(int height, int width, int channels, Activation activation) {
        return new ConvolutionLayer.Builder(height, width).nOut(channels).activation(activation)
                .hasBias(false).convolutionMode(ConvolutionMode.Same).build();
    }

    /** DL4J saves this activation and never applies it. */
    static Layer norm() {
        return new BatchNormalization.Builder().activation(Activation.RELU).build();
    }

    static Layer regression(int size) {
        return new OutputLayer.Builder(LossFunction.L2).nOut(size).activation(Activation.IDENTITY).build();
    }

    static Layer classifier(int size) {
        return new OutputLayer.Builder(LossFunction.MCXENT).nOut(size).activation(Activation.SOFTMAX).build();
    }
}
