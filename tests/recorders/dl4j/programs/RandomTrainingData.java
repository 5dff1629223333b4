import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.DoubleSupplier;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.layers.BaseOutputLayer;
import org.deeplearning4j.nn.conf.layers.CenterLossOutputLayer;
import org.deeplearning4j.nn.conf.layers.Layer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.lossfunctions.ILossFunction;
import org.nd4j.linalg.lossfunctions.impl.*;

/** Gives each output a loss, and draws batches that suit it, with what is awkward in real data. */
final class RandomTrainingData {
    private enum Kind { CLASSES, INDICES, BITS, SIGNS, POSITIVE, REAL }

    private enum Mask { NONE, EXAMPLES, POSITIONS, VALUES }

    private static final class Target {
        RandomGraphsTensor output;
        Kind kind;
        Mask mask;
        boolean fractional;
        boolean hasEmptyRows;
    }

    final Normalizer<?> normalizer;
    final boolean hasConstantColumn;
    private final RandomGraphsDice dice;
    private final RandomGraphsDraft draft;
    private final RandomGraphsPlan plan;
    private final List<Target> targets = new ArrayList<>();
    private final int size;
    /** What the constant column holds. It may change once the normalizer has been fitted. */
    private double constant;

    RandomTrainingData(RandomGraphsDice dice, RandomGraphsDraft draft, RandomGraphsPlan plan,
            List<RandomGraphsTensor> outputs, boolean plain) {
        this.dice = dice;
        this.draft = draft;
        this.plan = plan;
        size = dice.between(3, 5);
        hasConstantColumn = dice.chance(0.35);
        constant = dice.pick(0.0, 0.5, -1.0);
        for (RandomGraphsTensor output : outputs) {
            RandomGraphsDraft.Step step = draft.steps.get(draft.results().indexOf(output));
            targets.add(target(output, RandomTrainingSettings.layer(step), plain));
        }
        boolean scalable = draft.inputs.stream().noneMatch(in -> in.channelsLast || in.axes() > 2 || isIndices(in));
        normalizer = scalable && dice.chance(0.6) ? fitted() : null;
    }

    boolean hasFractionalMaskPerOutput() {
        return targets.stream().anyMatch(target -> target.fractional && target.mask == Mask.VALUES);
    }

    boolean lacksLabelMask(RandomGraphsTensor output) {
        return targets.stream().anyMatch(target -> target.output == output && target.mask == Mask.NONE);
    }

    private Target target(RandomGraphsTensor output, Layer layer, boolean plain) {
        Target target = new Target();
        target.output = output;
        boolean centered = layer instanceof CenterLossOutputLayer;
        target.kind = plain || centered || dice.chance(0.25) ? Kind.CLASSES : dice.pick(Kind.values());
        INDArray weights = plain || dice.chance(0.75) ? null : Fixtures.uniform(dice, 0.2, 2, 1, output.channels());
        Activation activation = Activation.SOFTMAX;
        ILossFunction loss;
        switch (target.kind) {
            case CLASSES:
                loss = plain || dice.chance(0.7)
                        ? dice.pick(new LossMCXENT(weights), new LossNegativeLogLikelihood(weights))
                        : dice.pick(new LossKLD(), new LossMSE(weights));
                break;
            case INDICES:
                loss = new LossSparseMCXENT(weights);
                break;
            case BITS:
                activation = Activation.SIGMOID;
                loss = dice.pick(new LossBinaryXENT(weights), new LossBinaryXENT(weights), new LossMultiLabel());
                break;
            case SIGNS:
                activation = dice.pick(Activation.IDENTITY, Activation.TANH);
                loss = dice.pick(new LossHinge(), new LossSquaredHinge(), new LossWasserstein());
                break;
            case POSITIVE:
                activation = dice.pick(Activation.SIGMOID, Activation.SOFTPLUS);
                loss = dice.pick(new LossPoisson(), new LossMSLE(weights), new LossMAPE(weights), new LossKLD());
                break;
            default:
                activation = dice.pick(Activation.IDENTITY, Activation.IDENTITY, Activation.TANH);
                loss = dice.pick(new LossMSE(weights), new LossL2(weights), new LossMAE(weights),
                        new LossL1(weights), new LossCosineProximity());
        }
        Api.call(layer, "setLossFn", loss);
        Api.call(layer, "setActivationFn", activation.getActivationFunction());
        target.mask = dice.nextBoolean() ? Mask.NONE
                : activation != Activation.SOFTMAX && dice.chance(0.3) ? Mask.VALUES
                : output.axes() == 0 || output.axes() == 2 && dice.chance(0.3) ? Mask.EXAMPLES : Mask.POSITIONS;
        // DL4J trains an output layer with weights on other values than it predicts, given such a mask.
        target.fractional = !(layer instanceof BaseOutputLayer) && dice.nextBoolean();
        target.hasEmptyRows = target.kind != Kind.POSITIVE && dice.chance(0.3);
        return target;
    }

    private Normalizer<?> fitted() {
        boolean standardizes = dice.chance(0.6);
        boolean withLabels = dice.chance(0.7) && targets.stream()
                .allMatch(each -> each.kind == Kind.REAL && !each.output.channelsLast && each.output.axes() < 3);
        double low = dice.pick(0.0, -1.0);
        Batch sample = batch(false);
        if (standardizes && dice.nextBoolean()) {
            constant += 0.25;
        }
        if (draft.sequential) {
            DataNormalization single = standardizes ? new NormalizerStandardize() : new NormalizerMinMaxScaler(low, 1);
            single.fitLabel(withLabels);
            single.fit(single(sample));
            return single;
        }
        AbstractMultiDataSetNormalizer<?> multi = standardizes
                ? new MultiNormalizerStandardize() : new MultiNormalizerMinMaxScaler(low, 1);
        multi.fitLabel(withLabels);
        multi.fit(multi(sample));
        return multi;
    }

    Batch normalized(Batch raw) {
        if (normalizer == null) {
            return raw;
        }
        Batch batch = new Batch();
        batch.masks.addAll(raw.masks);
        batch.labelMasks.addAll(raw.labelMasks);
        if (draft.sequential) {
            DataSet data = single(raw);
            ((DataNormalization) normalizer).preProcess(data);
            batch.inputs.add(Backend.fromNd4j(data.getFeatures()));
            batch.labels.add(Backend.fromNd4j(data.getLabels()));
        } else {
            MultiDataSet data = multi(raw);
            ((MultiDataNormalization) normalizer).preProcess(data);
            batch.inputs.addAll(Arrays.asList(Fixtures.toNpy(data.getFeatures())));
            batch.labels.addAll(Arrays.asList(Fixtures.toNpy(data.getLabels())));
        }
        return batch;
    }

    Batch batch(boolean isShort) {
        int examples = isShort ? size - 1 : size;
        Batch batch = new Batch();
        for (RandomGraphsTensor input : draft.inputs) {
            batch.inputs.add(features(input, examples));
            int style = RandomTrainingAvoided.needsPaddingAtTheEnd(draft) ? 0 : dice.nextInt(3);
            batch.masks.add(input.mask == null ? null
                    : Backend.fromNd4j(plan.mask(examples, input.extent()[0], style)));
        }
        for (Target target : targets) {
            batch.labels.add(labels(target, examples));
            batch.labelMasks.add(labelMask(target, examples));
        }
        return batch;
    }

    private Npy features(RandomGraphsTensor input, int examples) {
        int[] shape = shape(input, examples, input.channels());
        if (isIndices(input)) {
            // As in text, a few indices make up most of a batch.
            return Harness.array(shape, () -> dice.nextInt(dice.chance(0.7) ? 2 : RandomGraphsPlan.VOCABULARY));
        }
        Npy features = Harness.array(shape, () -> (dice.nextInt(3 << 16) - (3 << 15)) / 65536.0);
        if (hasConstantColumn) {
            rows(features, input).forEach(row -> features.values[row[0]] = constant);
        }
        return features;
    }

    private Npy labels(Target target, int examples) {
        int channels = target.output.channels();
        Npy labels = Harness.array(shape(target.output, examples, target.kind == Kind.INDICES ? 1 : channels),
                values(target.kind, channels));
        for (int[] row : rows(labels, target.output)) {
            if (target.hasEmptyRows && dice.chance(0.3)) {
                Arrays.stream(row).forEach(place -> labels.values[place] = 0);
            } else if (target.kind == Kind.CLASSES) {
                labels.values[row[dice.nextInt(channels)]] = 1;
            }
        }
        return labels;
    }

    private DoubleSupplier values(Kind kind, int channels) {
        switch (kind) {
            case CLASSES:
                return () -> 0;
            case INDICES:
                return () -> dice.nextInt(channels);
            case BITS:
                return () -> dice.nextInt(2);
            case SIGNS:
                return () -> dice.pick(-1, 1);
            case POSITIVE:
                return () -> dice.between(16, 63) / 64.0;
            default:
                return () -> (dice.between(-64, 63) + 0.5) / 64;
        }
    }

    private Npy labelMask(Target target, int examples) {
        RandomGraphsTensor output = target.output;
        if (target.mask == Mask.NONE) {
            return null;
        }
        int[] shape = target.mask == Mask.EXAMPLES ? new int[] {examples, 1}
                : target.mask == Mask.VALUES ? shape(output, examples, output.channels())
                : output.axes() == 1 ? new int[] {examples, output.extent()[0]} : shape(output, examples, 1);
        return Harness.array(shape, () -> dice.chance(0.3) ? 0 : target.fractional ? dice.between(1, 8) / 4.0 : 1);
    }

    private static boolean isIndices(RandomGraphsTensor input) {
        return input.channels() == 1;
    }

    private static int[] shape(RandomGraphsTensor like, int examples, int channels) {
        int[] shape = Backend.shape(like.value);
        shape[0] = examples;
        shape[like.channelAxis()] = channels;
        return shape;
    }

    /** For each example and position, the places of its channels. */
    private static List<int[]> rows(Npy array, RandomGraphsTensor like) {
        int channels = array.shape[like.channelAxis()];
        int inner = Npy.size(Arrays.copyOfRange(array.shape, like.channelAxis() + 1, array.shape.length));
        List<int[]> rows = new ArrayList<>();
        for (int row = 0; row < array.values.length / channels; row++) {
            int first = row / inner * channels * inner + row % inner;
            rows.add(IntStream.range(0, channels).map(channel -> first + channel * inner).toArray());
        }
        return rows;
    }

    private static DataSet single(Batch batch) {
        return new DataSet(arrays(batch.inputs)[0], arrays(batch.labels)[0], arrays(batch.masks)[0],
                arrays(batch.labelMasks)[0]);
    }

    private static MultiDataSet multi(Batch batch) {
        return new MultiDataSet(arrays(batch.inputs), arrays(batch.labels), arrays(batch.masks),
                arrays(batch.labelMasks));
    }

    private static INDArray[] arrays(List<Npy> arrays) {
        return arrays.stream().map(each -> each == null ? null : Backend.toNd4j(each)).toArray(INDArray[]::new);
    }
}
