import static org.nd4j.linalg.activations.Activation.*;

import examples.spiral.vertex.conf.ConcatRnn;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import ode.solve.conf.*;
import ode.vertex.conf.OdeVertex;
import ode.vertex.conf.ShapeMatchVertex;
import ode.vertex.conf.helper.FixedStep;
import ode.vertex.conf.helper.InputStep;
import ode.vertex.conf.helper.OdeHelper;
import ode.vertex.conf.helper.backward.FixedStepAdjoint;
import org.apache.commons.math3.ode.nonstiff.ClassicalRungeKuttaIntegrator;
import org.apache.commons.math3.ode.nonstiff.DormandPrince853Integrator;
import org.deeplearning4j.nn.conf.ComputationGraphConfiguration.GraphBuilder;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.graph.PreprocessorVertex;
import org.deeplearning4j.nn.conf.graph.ScaleVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.FrozenLayerWithBackprop;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping2D;
import org.deeplearning4j.nn.conf.layers.misc.ElementWiseMultiplicationLayer;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import util.preproc.ConcatZeros;
import util.preproc.DuplicateScalarToShape;

/** Each way to set up an OdeVertex, and the library's other classes on their own. */
final class OdeVariants extends OdeParts {
    private static final double[] RISING = {0.2, 0.21, 0.5, 0.9, 1.6};
    private static final double[] FALLING = {1, 0.99, 0.4, -0.3};
    private static final InputType IMAGE = InputType.convolutional(4, 5, 2);

    static List<OdeCase> all() {
        List<OdeCase> cases = new ArrayList<>();
        for (boolean timed : new boolean[] {false, true}) {
            String kind = timed ? "_timed" : "";
            cases.add(fixed("backwards" + kind, timed, new FixedStep(solver(1e-4, 1e-3), times(1.5, -0.5)), 2));
            cases.add(fixed("intervals" + kind, timed, new FixedStep(solver(1e-3, 1e-4), times(RISING), false), 5));
            cases.add(fixed("interpolated" + kind, timed, new FixedStep(solver(1e-4, 1e-4), times(RISING), true), 5));
            cases.add(trainedTimes("time_gradient" + kind, timed, 2, 1));
            cases.add(trainedTimes("time_gradients" + kind, timed, 3, 0));
        }
        cases.add(fixed("interpolated_backwards", true, new FixedStep(solver(1e-4, 1e-4), times(FALLING), true), 4));
        SolverConfig narrow = new SolverConfig(1e-2, 1e-2, 0.1, 0.15);
        cases.add(fixed("step_limits", true, new FixedStep(new DormandPrince54Solver(narrow), times(0, 1)), 2));
        cases.add(fixed("nan_watch", true, new FixedStep(new NanWatchSolver(solver(1e-5, 1e-2)), times(0, 2)), 2));
        cases.add(fixed("iteration", true, new FixedStep(new DummyIteration(3), times(0.3, 1)), 2).outputOnly());
        cases.add(fixed("iteration_intervals", true, new FixedStep(new DummyIteration(2), times(FALLING)), 4).outputOnly());
        cases.addAll(commonsMath());
        cases.addAll(innerGraphs());
        cases.addAll(images());
        cases.addAll(innerLayers());
        cases.addAll(alone());
        return cases;
    }

    private static OdeVertex.Builder smooth(GraphBuilder graph, boolean timed) {
        OdeVertex.Builder start = timed
                ? timedDynamics(graph).addLayer("f1", dense(5, TANH), "timed")
                : dynamics(graph, "f1", dense(5, TANH));
        return start.addLayer("f2", dense(3, IDENTITY), "f1");
    }

    private static GraphBuilder vectors() {
        return graph(InputType.feedForward(2)).addLayer("start", dense(3, TANH), "x");
    }

    private static GraphBuilder ended(GraphBuilder graph, int timeCount) {
        Layer out = timeCount == 2 ? regression(2)
                : new RnnOutputLayer.Builder(LossFunction.L2).nOut(2).activation(IDENTITY).build();
        return graph.addLayer("out", out, "ode").setOutputs("out");
    }

    private static OdeCase fixed(String name, boolean timed, OdeHelper how, int timeCount) {
        GraphBuilder graph = vectors();
        graph.addVertex("ode", smooth(graph, timed).odeConf(how).build(), "start");
        return new OdeCase(name, ended(graph, timeCount)).input(6, 2).spread(0.8);
    }

    private static OdeCase trainedTimes(String name, boolean timed, int count, int index) {
        GraphBuilder graph = graphWithTimes(InputType.feedForward(2), 2)
                .addLayer("start", dense(3, TANH), "x").addLayer("when", dense(count, IDENTITY), "times");
        String[] inputs = index == 0 ? new String[] {"when", "start"} : new String[] {"start", "when"};
        graph.addVertex("ode", smooth(graph, timed)
                .odeConf(new InputStep(solver(1e-4, 1e-4), index, false, true)).build(), inputs);
        // Java's adjoint needs sorted times, which these rows and the drawn weights give.
        return new OdeCase(name, ended(graph, count)).input(4, 2).row(timed ? 1.5 : -2, timed ? 0.7 : 2).spread(0.8);
    }

    private static List<OdeCase> commonsMath() {
        String rk4 = ClassicalRungeKuttaIntegrator.class.getName();
        FirstOrderIntegratorConf.addIntegrator(rk4, config -> new ClassicalRungeKuttaIntegrator(0.2));
        SolverConfig tight = new SolverConfig(1e-9, 1e-9, 1e-10, 10);
        FirstOrderIntegratorConf eighthOrder =
                new FirstOrderIntegratorConf(DormandPrince853Integrator.class.getName(), tight);
        return Arrays.asList(
                fixed("commons_853", true, new FixedStep(eighthOrder, times(0, 1)), 2),
                OdeExamples.anode("commons_rk4", new FirstOrderIntegratorConf(rk4, new SolverConfig(1e-3, 1e-3, 1e-10, 100))));
    }

    private interface Inner {
        OdeVertex.Builder of(GraphBuilder outer);
    }

    private static OdeCase inner(String name, Inner inner) {
        GraphBuilder graph = vectors();
        graph.addVertex("ode", inner.of(graph).build(), "start");
        return new OdeCase(name, ended(graph, 2)).input(6, 2);
    }

    private static List<OdeCase> innerGraphs() {
        Layer dropping = new DenseLayer.Builder().nOut(3).activation(TANH).dropOut(0.6).build();
        Layer locked = new BatchNormalization.Builder().lockGammaBeta(true).gamma(1.5).beta(0.2).build();
        Layer frozen = new FrozenLayerWithBackprop(new BatchNormalization.Builder().nIn(5).nOut(5).build());
        return Arrays.asList(
                inner("own_backward_solver", g -> smooth(g, true)
                        .odeBackward(new FixedStepAdjoint(solver(1e-7, 1e-6), times(0, 1)))),
                inner("time_layer", g -> dynamics(g, "f1", dense(4, TANH))
                        .addTimeLayer("clock", new DenseLayer.Builder().nIn(1).nOut(2).activation(TANH).build())
                        .addLayer("f2", dense(3, IDENTITY), "f1", "clock")),
                inner("residual", g -> timedDynamics(g).addLayer("f1", dense(3, TANH), "timed")
                        .addLayer("f2", dense(3, TANH), "f1")
                        .addVertex("sum", new ElementWiseVertex(ElementWiseVertex.Op.Add), "f1", "f2")),
                inner("activation_first", g -> dynamics(g, "f1", new ActivationLayer(TANH))
                        .addLayer("f2", dense(3, IDENTITY), "f1")),
                inner("vector_norm", g -> dynamics(g, "f1", dense(5, TANH))
                        .addLayer("norm", norm(), "f1").addLayer("f2", dense(3, IDENTITY), "norm")),
                inner("locked_norm", g -> dynamics(g, "f1", dense(5, TANH))
                        .addLayer("norm", locked, "f1").addLayer("f2", dense(3, IDENTITY), "norm")).outputOnly(),
                inner("frozen_norm", g -> dynamics(g, "f1", dense(5, TANH))
                        .addLayer("norm", frozen, "f1").addLayer("f2", dense(3, IDENTITY), "norm")).outputOnly(),
                inner("dropout", g -> dynamics(g, "f1", dense(5, TANH)).addLayer("f2", dropping, "f1")).outputOnly());
    }

    /** Java fails where an OdeVertex is itself an output. */
    private static GraphBuilder passedOn(GraphBuilder graph) {
        return graph.addVertex("out", new ScaleVertex(2), "ode").setOutputs("out");
    }

    private static List<OdeCase> images() {
        List<OdeCase> cases = new ArrayList<>();
        for (boolean interpolates : new boolean[] {false, true}) {
            GraphBuilder graph = graphWithTimes(IMAGE, 3);
            graph.addVertex("ode", timedDynamics(graph).addLayer("f", convolution(3, 2, 2, TANH), "timed")
                    .odeConf(new InputStep(solver(1e-4, 1e-4), 1, interpolates)).build(), "x", "times");
            cases.add(new OdeCase(interpolates ? "images_interpolated" : "images_intervals", passedOn(graph))
                    .input(6, 2, 4, 5).row(0, 0.6, 1.1).outputOnly());
        }
        return cases;
    }

    /** Java hands an inner layer its input once and then overwrites it, which some might miss. */
    private static List<OdeCase> innerLayers() {
        InputType sequence = InputType.recurrent(3, 5);
        Layer pool = new SubsamplingLayer.Builder(3, 2).stride(1, 1).convolutionMode(ConvolutionMode.Same).build();
        Layer conv1d = new Convolution1DLayer.Builder(3).nOut(3).convolutionMode(ConvolutionMode.Same).build();
        return Arrays.asList(
                stack("inner_pooling", IMAGE, convolution(2, 3, 6, TANH), new LocalResponseNormalization.Builder().build(),
                        pool, convolution(1, 1, 2, TANH)),
                stack("inner_resizing", IMAGE, new Upsampling2D.Builder(2).build(), new ZeroPaddingLayer(1, 0, 0, 2),
                        new Cropping2D(2, 1, 3, 2), new ConvolutionLayer.Builder(3, 3).nOut(2).activation(TANH).build()),
                stack("inner_convolutions", IMAGE, new Deconvolution2D.Builder(2, 3).nOut(3).activation(TANH).build(),
                        new SeparableConvolution2D.Builder(2, 3).nOut(2).activation(TANH).build()),
                stack("inner_scaling", InputType.feedForward(3), dense(3, TANH),
                        new ElementWiseMultiplicationLayer.Builder().nIn(3).nOut(3).activation(TANH).build()),
                stack("inner_prelu", InputType.feedForward(3), new PReLULayer.Builder().inputShape(3).build(), dense(3, TANH)),
                stack("inner_conv1d", sequence, conv1d, conv1d.clone()));
    }

    private static OdeCase stack(String name, InputType type, Layer... layers) {
        GraphBuilder graph = graph(type);
        OdeVertex.Builder inner = dynamics(graph, "f0", layers[0]);
        for (int i = 1; i < layers.length; i++) {
            inner.addLayer("f" + i, layers[i], "f" + (i - 1));
        }
        int[] shape = Arrays.stream(type.getShape(true)).mapToInt(size -> size < 0 ? 6 : (int) size).toArray();
        return new OdeCase(name, passedOn(graph.addVertex("ode", inner.build(), "x"))).input(shape).outputOnly();
    }

    private static List<OdeCase> alone() {
        ShapeMatchVertex merge = new ShapeMatchVertex(new MergeVertex(), Collections.singletonMap(1, 3L));
        ShapeMatchVertex product = new ShapeMatchVertex(new ElementWiseVertex(ElementWiseVertex.Op.Product));
        Layer rnn = new ConcatRnn.Builder().nOut(4).activation(SOFTSIGN).build();
        return Arrays.asList(
                spread("shape_match_merge", merge),
                spread("shape_match_product", product),
                new OdeCase("duplicate_scalar", graphWithTimes(IMAGE, 1)
                        .addVertex("filled", new PreprocessorVertex(new DuplicateScalarToShape(new long[] {-1, 1, 4, 5})), "times")
                        .addLayer("out", convolution(2, 3, 3, TANH), "x", "filled").setOutputs("out"))
                        .input(6, 2, 4, 5).row(0.7).outputOnly(),
                new OdeCase("zeros_images", graph(IMAGE)
                        .addVertex("padded", new PreprocessorVertex(new ConcatZeros(3)), "x")
                        .addLayer("unused", convolution(1, 1, 3, TANH), "padded").setOutputs("padded", "unused"))
                        .input(6, 2, 4, 5).outputOnly(),
                new OdeCase("zeros_sequences", graph(InputType.recurrent(3, 5)).addLayer("rnn", rnn.clone(), "x")
                        .addVertex("padded", new PreprocessorVertex(new ConcatZeros(2)), "rnn").setOutputs("padded"))
                        .input(2, 3, 5).outputOnly(),
                new OdeCase("masked_rnn", graph(InputType.recurrent(3, 5)).addLayer("rnn", rnn.clone(), "x").setOutputs("rnn"))
                        .input(2, 3, 5).mask(2, 1, 0, 1, 1, 0, 0, 1, 1, 1, 1).outputOnly());
    }

    private static OdeCase spread(String name, ShapeMatchVertex vertex) {
        GraphBuilder graph = graphWithTimes(IMAGE, 1).addLayer("image", convolution(2, 3, 3, TANH), "x")
                .addLayer("number", dense(1, TANH), "times").addVertex("match", vertex, "image", "number")
                .addLayer("out", regression(2), "match").setOutputs("out");
        return new OdeCase(name, graph).input(6, 2, 4, 5).row(0.7).spread(0.3);
    }
}
