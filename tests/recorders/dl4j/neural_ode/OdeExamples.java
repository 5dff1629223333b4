import static org.nd4j.linalg.activations.Activation.*;

import examples.anode.LossHuber;
import examples.spiral.loss.NormKLDLoss;
import examples.spiral.loss.NormLogLikelihoodLoss;
import examples.spiral.vertex.conf.ConcatRnn;
import examples.spiral.vertex.conf.SampleGaussianVertex;
import java.lang.reflect.Constructor;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import ode.solve.api.FirstOrderSolverConf;
import ode.solve.conf.DormandPrince54Solver;
import ode.vertex.conf.ShapeMatchVertex;
import ode.vertex.conf.helper.FixedStep;
import ode.vertex.conf.helper.InputStep;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.graph.PreprocessorVertex;
import org.deeplearning4j.nn.conf.graph.ScaleVertex;
import org.deeplearning4j.nn.conf.graph.rnn.LastTimeStepVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.preprocessor.FeedForwardToRnnPreProcessor;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.schedule.*;
import util.preproc.ConcatZeros;

/** Small networks with the structure, solvers and tolerances of neuralODE4j's four examples. */
final class OdeExamples extends OdeParts {
    static List<OdeCase> all(boolean wide) throws ReflectiveOperationException {
        return Arrays.asList(mnist(), cifar10(wide), spiral(), anode("anode", new DormandPrince54Solver()).trained(3));
    }

    private static OdeCase mnist() {
        ISchedule rate = new MapSchedule.Builder(ScheduleType.EPOCH).add(0, 0.01).add(4, 0.002).build();
        GraphBuilder graph = settings(new Nesterovs(rate)).graphBuilder()
                .addInputs("x").setInputTypes(InputType.convolutional(9, 7, 1));
        graph.addLayer("stem", new ConvolutionLayer.Builder(3, 3).stride(2, 1).nOut(3).activation(RELU).build(), "x")
                .addVertex("ode", dynamics(graph, "norm1", norm())
                        .addLayer("conv1", convolution(3, 3, 3, IDENTITY), "norm1")
                        .addLayer("norm2", norm(), "conv1")
                        .addLayer("conv2", convolution(3, 3, 3, IDENTITY), "norm2")
                        .addLayer("norm3", norm(), "conv2")
                        .odeConf(new FixedStep(solver(1e-3, 1e-3), times(0, 1))).build(), "stem")
                .addLayer("norm", norm(), "ode")
                .addLayer("pool", new GlobalPoolingLayer.Builder(PoolingType.AVG).build(), "norm")
                .addLayer("classes", classifier(6), "pool").setOutputs("classes");
        return new OdeCase("mnist", graph).input(2, 1, 9, 7).trained(1);
    }

    private static OdeCase cifar10(boolean wide) throws ReflectiveOperationException {
        Constructor<?> halved = Class.forName("examples.cifar10.LayerUtil$EverySecondEpoch")
                .getDeclaredConstructor(ISchedule.class);
        halved.setAccessible(true);
        ISchedule rate = (ISchedule) halved.newInstance(new ExponentialSchedule(ScheduleType.EPOCH, 0.04, 0.7));
        GraphBuilder graph = settings(new RmsProp.Builder().learningRateSchedule(rate).epsilon(1).build())
                .graphBuilder().addInputs("x", "times")
                .setInputTypes(InputType.convolutional(5, 4, 3), InputType.feedForward(2));
        ShapeMatchVertex tenChannels = new ShapeMatchVertex(new MergeVertex(), Collections.singletonMap(1, 10L));
        graph.addLayer("resize", convolution(1, 1, 6, IDENTITY), "x")
                .addLayer("trainedTimes", dense(2, IDENTITY), "times")
                .addVertex("ode", timedDynamics(graph, tenChannels)
                        .addLayer("left.conv", convolution(1, 1, 2, IDENTITY), "timed")
                        .addLayer("left.norm", norm(), "left.conv")
                        .addLayer("right.conv", convolution(1, 1, 2, IDENTITY), "timed")
                        .addLayer("right.norm", norm(), "right.conv")
                        .addLayer("wide.conv", convolution(1, 3, 3, IDENTITY), "right.norm")
                        .addLayer("wide.norm", norm(), "wide.conv")
                        .addLayer("joined", convolution(1, 1, 6, IDENTITY), "left.norm", "wide.norm")
                        // In float, ND4J's CPU code mixes the examples up when it scales a convolution's result.
                        .addVertex("scaled", wide ? new ScaleVertex(0.3) : new MergeVertex(), "joined")
                        .addLayer("relu", new ActivationLayer(RELU), "scaled")
                        .odeConf(new InputStep(solver(1e-3, 1e-3), 1, false, true)).build(), "resize", "trainedTimes")
                .addLayer("pool", new GlobalPoolingLayer.Builder(PoolingType.AVG).build(), "ode")
                .addLayer("classes", classifier(7), "pool").setOutputs("classes");
        return new OdeCase("cifar10", graph).input(2, 3, 5, 4).row(0.5, 2);
    }

    private static OdeCase spiral() {
        GraphBuilder graph = settings(new Adam(0.01)).l2(0.002).l2Bias(0.004).graphBuilder()
                .addInputs("x", "times").setInputTypes(InputType.recurrent(2, 7), InputType.feedForward(7));
        graph.addLayer("encoder", new ConcatRnn.Builder().nOut(5).activation(TANH).build(), "x")
                .addVertex("last", new LastTimeStepVertex("x"), "encoder")
                .addLayer("moments", dense(8, IDENTITY), "last")
                .addVertex("sample", new SampleGaussianVertex(11), "moments")
                .addVertex("ode", dynamics(graph, "f1", dense(6, ELU))
                        .addLayer("f2", dense(5, ELU), "f1")
                        .addLayer("f3", dense(4, IDENTITY), "f2")
                        .odeConf(new InputStep(solver(1e-12, 1e-6), 1, true)).build(), "sample", "times")
                .addLayer("decoder1", dense(6, RELU), "ode")
                .addLayer("decoder2", dense(2, IDENTITY), "decoder1")
                .addVertex("decoded", new PreprocessorVertex(new FeedForwardToRnnPreProcessor()), "decoder2")
                .addLayer("likelihood", new RnnLossLayer.Builder(new NormLogLikelihoodLoss(0.3))
                        .activation(IDENTITY).build(), "decoded")
                .addLayer("divergence", new LossLayer.Builder(new NormKLDLoss()).activation(IDENTITY).build(), "moments")
                .setOutputs("likelihood", "divergence");
        return new OdeCase("spiral", graph).input(3, 2, 7).row(0, 0.01, 0.3, 0.55, 0.9, 1.2, 1.7).noise(11, 3, 4);
    }

    static OdeCase anode(String name, FirstOrderSolverConf solver) {
        GraphBuilder graph = settings(new Adam(0.01)).graphBuilder()
                .addInputs("x").setInputTypes(InputType.feedForward(2));
        graph.addVertex("augmented", new PreprocessorVertex(new ConcatZeros(1)), "x")
                .addVertex("ode", timedDynamics(graph)
                        .addLayer("f1", dense(7, RELU), "timed")
                        .addLayer("f2", dense(6, RELU), "f1")
                        .addLayer("f3", dense(3, IDENTITY), "f2")
                        .odeConf(new FixedStep(solver, times(0, 1), true)).build(), "augmented")
                .addLayer("out", new OutputLayer.Builder(new LossHuber()).nOut(2).activation(IDENTITY).build(), "ode")
                .setOutputs("out");
        return new OdeCase(name, graph).input(5, 2);
    }
}
