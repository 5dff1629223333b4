import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.deeplearning4j.nn.conf.InputPreProcessor;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.graph.*;
import org.deeplearning4j.nn.conf.graph.rnn.*;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.RepeatVector;
import org.deeplearning4j.nn.conf.layers.recurrent.LastTimeStep;
import org.deeplearning4j.nn.conf.preprocessor.*;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;

/** The ways in which a graph grows. Each adds one or more vertices and returns the last. */
final class RandomGraphsMoves {
    private final RandomGraphsDice dice;
    private final RandomGraphsDraft draft;
    private final RandomGraphsLayers layers;

    RandomGraphsMoves(RandomGraphsDice dice, RandomGraphsDraft draft) {
        this.dice = dice;
        this.draft = draft;
        this.layers = new RandomGraphsLayers(dice);
    }

    RandomGraphsTensor layer(RandomGraphsTensor in) {
        if (in.axes() == 1 && dice.chance(0.15)) {
            return dice.chance(0.7) ? denseSteps(in) : imageSteps(in);
        }
        if (in.axes() == 2 && dice.chance(0.05)) {
            RandomGraphsTensor even = draft.layer(new ZeroPaddingLayer.Builder(in.extent()[0] % 2, 0,
                    0, in.extent()[1] % 2).dataFormat(in.imageFormat()).build(), in);
            return draft.layer(new SpaceToDepthLayer.Builder(2, in.imageFormat()).build(), even);
        }
        return draft.layer(layers.any(in), in);
    }

    RandomGraphsTensor output(RandomGraphsTensor in) {
        return draft.layer(layers.output(in), in);
    }

    RandomGraphsTensor classifier(RandomGraphsTensor in) {
        return draft.layer(new OutputLayer.Builder().nOut(dice.width())
                .activation(Activation.SOFTMAX).build(), toVector(in));
    }

    RandomGraphsTensor simpleVertex(RandomGraphsTensor in) {
        int size = (int) in.value.size(1);
        if (in.axes() == 1 && !in.channelsLast && dice.chance(0.35)) {
            return draft.vertex(new ReverseTimeSeriesVertex(maskSource(in)), in);
        }
        if (in.axes() == 2 && !in.channelsLast && dice.chance(0.2)) {
            return draft.vertex(new PoolHelperVertex(), in);
        }
        switch (dice.nextInt(in.channelsLast || size < 3 ? 3 : 4)) {
            case 0:
                return draft.vertex(new ScaleVertex(dice.pick(-1, 1) * dice.real(0.5, 1.8)), in);
            case 1:
                return draft.vertex(new ShiftVertex(dice.real(-1, 1)), in);
            case 2:
                // Given an axis of a sequence or image, DL4J divides by other examples' norms.
                return draft.vertex(dice.nextBoolean() || in.axes() > 0 ? new L2NormalizeVertex()
                        : new L2NormalizeVertex(new int[] {in.channelAxis()}, 1e-6), in);
            default:
                int from = dice.between(0, size - 2);
                return draft.vertex(new SubsetVertex(from, dice.between(from + 1, size - 1)), in);
        }
    }

    /** Parallel branches of one size: a wrong parameter order gives no error, only wrong numbers. */
    RandomGraphsTensor fork(RandomGraphsTensor in) {
        int size = in.channels() <= 8 && dice.nextBoolean() ? in.channels() : dice.width();
        long twin = dice.nextLong();
        boolean twins = dice.chance(0.6);
        List<RandomGraphsTensor> branches = new ArrayList<>();
        for (int count = dice.pick(2, 2, 3, 3, 4, 5); count > 0; count--) {
            RandomGraphsLayers source = twins ? new RandomGraphsLayers(new RandomGraphsDice(twin)) : layers;
            RandomGraphsTensor branch = in;
            for (int depth = dice.pick(1, 1, 2); depth > 0; depth--) {
                branch = draft.layer(source.weighted(branch, size, true), branch);
            }
            branches.add(branch);
        }
        if (size == in.channels() && dice.nextBoolean()) {
            branches.add(in);
        }
        Collections.shuffle(branches, dice);
        return combine(branches.toArray(new RandomGraphsTensor[0]));
    }

    RandomGraphsTensor join(RandomGraphsTensor first, RandomGraphsTensor second) {
        if (first.axes() == 1 && second.axes() == 1 && !first.channelsLast && !second.channelsLast
                && dice.chance(0.4)) {
            return attention(first, second, second);
        }
        if (first.axes() == 1 && second.axes() != 1) {
            second = draft.layer(repeat(first.extent()[0], first.timeFormat()), null,
                    first.channelsLast, toVector(second));
        } else if (!first.alignsWith(second)) {
            first = toVector(first);
            second = toVector(second);
        }
        if (first.channels() != second.channels() && dice.nextBoolean()) {
            second = draft.layer(layers.weighted(second, first.channels(), true), second);
        }
        return combine(first, second);
    }

    private RandomGraphsTensor combine(RandomGraphsTensor... parts) {
        RandomGraphsTensor first = parts[0];
        boolean pair = parts.length == 2;
        if (first.channels() != parts[1].channels() || dice.chance(0.3)) {
            MergeVertex merge = new MergeVertex();
            merge.setMergeAxis(first.channelAxis());
            return draft.vertex(merge, parts);
        }
        if (parts.length == 3 && first.axes() == 1 && !first.channelsLast && dice.chance(0.4)) {
            return attention(parts);
        }
        if (pair && dice.chance(0.08)) {
            return draft.vertex(new L2Vertex(), parts);
        }
        if (dice.chance(0.15)) {
            RandomGraphsTensor stack = draft.vertex(new StackVertex(), parts);
            RandomGraphsTensor shared = draft.layer(layers.weighted(stack, dice.width(), true), stack);
            return combine(draft.vertex(new UnstackVertex(parts.length - 1, parts.length), shared),
                    draft.vertex(new UnstackVertex(0, parts.length), shared));
        }
        ElementWiseVertex.Op op = dice.pick(ElementWiseVertex.Op.values());
        boolean allowed = pair || op != ElementWiseVertex.Op.Subtract;
        return draft.vertex(new ElementWiseVertex(allowed ? op : ElementWiseVertex.Op.Add), parts);
    }

    private RandomGraphsTensor attention(RandomGraphsTensor... parts) {
        return draft.vertex(new AttentionVertex.Builder().nInQueries(parts[0].channels())
                .nInKeys(parts[1].channels()).nInValues(parts[2].channels()).nOut(dice.width())
                .nHeads(dice.between(1, 3)).headSize(dice.between(2, 4)).projectInput(true)
                .weightInit(WeightInit.XAVIER).build(), parts);
    }

    /** Changes the kind of tensor. */
    RandomGraphsTensor convert(RandomGraphsTensor in) {
        if (in.axes() == 0) {
            return dice.chance(0.6) ? toSequence(in) : toSpace(in);
        }
        if (in.axes() == 2 && dice.chance(0.3)) {
            return imageToSequence(in);
        }
        return toVector(in);
    }

    private RandomGraphsTensor toVector(RandomGraphsTensor in) {
        if (in.axes() == 0) {
            return in;
        }
        if (dice.chance(0.45)) {
            return draft.layer(layers.globalPooling(in), in);
        }
        if (in.axes() > 1) {
            Layer dense = layers.dense(dice.width());
            if (draft.sequential || dice.chance(0.7)) {
                return draft.layer(dense, in);
            }
            InputPreProcessor flatten = dense.getPreProcessorForInputType(in.type());
            return draft.layer(dense, draft.vertex(new PreprocessorVertex(flatten), in));
        }
        if (in.channelsLast || draft.sequential || dice.nextBoolean()) {
            return draft.layer(new LastTimeStep(layers.recurrent(in, dice.width())), in);
        }
        return draft.vertex(new LastTimeStepVertex(maskSource(in)), in);
    }

    /** The name of a masked input as long as the sequence, else of an unmasked one, or null. */
    private String maskSource(RandomGraphsTensor in) {
        return draft.inputs.stream()
                .filter(input -> input.mask == null || input.mask.size(1) == in.extent()[0])
                .min(Comparator.comparing(input -> input.mask == null))
                .map(input -> input.name).orElse(null);
    }

    private RandomGraphsTensor toSequence(RandomGraphsTensor in) {
        for (RandomGraphsTensor input : draft.inputs) {
            if (input.axes() == 1 && !input.channelsLast && !draft.sequential && dice.chance(0.8)) {
                return draft.vertex(new DuplicateToTimeSeriesVertex(input.name), false, in);
            }
        }
        boolean last = dice.chance(0.35);
        return draft.layer(repeat(dice.between(3, 8), last ? RNNFormat.NWC : RNNFormat.NCW), null,
                last, in);
    }

    private static Layer repeat(int steps, RNNFormat format) {
        RepeatVector repeat = new RepeatVector.Builder<>(steps).build();
        repeat.setDataFormat(format);
        return repeat;
    }

    private RandomGraphsTensor toSpace(RandomGraphsTensor in) {
        int channels = dice.between(2, 3);
        int depth = dice.chance(0.25) ? 2 : 1;
        int height = dice.between(3, 4);
        int width = dice.between(5, 6);
        RandomGraphsTensor flat = draft.layer(layers.dense(channels * depth * height * width), in);
        boolean last = dice.chance(0.35);
        if (depth > 1) {
            return preprocess(new FeedForwardToCnn3DPreProcessor(depth, height, width, channels, !last),
                    last, flat);
        }
        if (!draft.sequential && dice.chance(0.3)) {
            return draft.vertex(last ? new ReshapeVertex(-1, height, width, channels)
                    : new ReshapeVertex(-1, channels, height, width), last, flat);
        }
        return preprocess(new FeedForwardToCnnPreProcessor(height, width, channels), false, flat);
    }

    private RandomGraphsTensor imageToSequence(RandomGraphsTensor in) {
        if (in.channelsLast || dice.chance(0.4)) {
            int steps = in.extent()[0] * in.extent()[1];
            if (steps > 30) {
                throw new RandomGraphsDraft.Unsuitable("a long sequence");
            }
            return draft.vertex(in.channelsLast ? new ReshapeVertex(-1, steps, in.channels())
                    : new ReshapeVertex(-1, in.channels(), steps), in);
        }
        RandomGraphsTensor primary = draft.layer(new PrimaryCapsules.Builder(dice.width(), 2)
                .kernelSize(2, 3).stride(2, 2).hasBias(dice.nextBoolean())
                .useReLU(dice.nextBoolean()).build(), in);
        RandomGraphsTensor routed = draft.layer(new CapsuleLayer.Builder(dice.width(), dice.width(),
                dice.between(1, 3)).hasBias(dice.nextBoolean()).build(), primary);
        return dice.nextBoolean() ? routed
                : draft.layer(new CapsuleStrengthLayer.Builder().build(), routed);
    }

    /** Vector layers applied to each time step. */
    private RandomGraphsTensor denseSteps(RandomGraphsTensor in) {
        RandomGraphsTensor rows = draft.layer(layers.dense(dice.width()),
                new RnnToFeedForwardPreProcessor(in.timeFormat()), false, in);
        if (dice.nextBoolean()) {
            rows = draft.layer(layers.batchNorm(), rows);
        }
        return resume(new FeedForwardToRnnPreProcessor(in.timeFormat()), in, rows);
    }

    /** A convolution applied to each time step. */
    private RandomGraphsTensor imageSteps(RandomGraphsTensor in) {
        RandomGraphsTensor wide = draft.layer(layers.recurrent(in, 2 * 3 * 4), in);
        RandomGraphsTensor frames = draft.layer(
                new ConvolutionLayer.Builder(2, 2).nOut(4).activation(dice.activation()).build(),
                new RnnToCnnPreProcessor(3, 4, 2, in.timeFormat()), false, wide);
        return resume(new CnnToRnnPreProcessor(2, 3, 4, in.timeFormat()), in, frames);
    }

    private RandomGraphsTensor resume(InputPreProcessor preprocessor, RandomGraphsTensor sequence,
            RandomGraphsTensor rows) {
        if (!draft.sequential && dice.chance(0.3)) {
            return draft.vertex(new PreprocessorVertex(preprocessor), sequence.channelsLast, rows);
        }
        return draft.layer(layers.recurrent(sequence, dice.width()), preprocessor,
                sequence.channelsLast, rows);
    }

    private RandomGraphsTensor preprocess(InputPreProcessor preprocessor, boolean channelsLast,
            RandomGraphsTensor in) {
        if (draft.sequential || dice.nextBoolean()) {
            return draft.layer(new ActivationLayer(dice.activation()), preprocessor, channelsLast, in);
        }
        return draft.vertex(new PreprocessorVertex(preprocessor), channelsLast, in);
    }
}
