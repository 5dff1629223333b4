import java.util.*;
import org.deeplearning4j.nn.api.layers.LayerConstraint;
import org.deeplearning4j.nn.conf.GradientNormalization;
import org.deeplearning4j.nn.conf.constraint.*;
import org.deeplearning4j.nn.conf.distribution.*;
import org.deeplearning4j.nn.conf.graph.LayerVertex;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.conf.layers.samediff.AbstractSameDiffLayer;
import org.deeplearning4j.nn.conf.layers.wrapper.BaseWrapperLayer;
import org.deeplearning4j.nn.weights.*;
import org.nd4j.linalg.learning.config.*;
import org.nd4j.linalg.learning.regularization.*;
import org.nd4j.linalg.schedule.*;

/** Gives the layers of a finished draft their training settings, and freezes some. */
final class RandomTrainingSettings {
    /** What a builder sets for the whole network, and a layer may replace. */
    private final class Choice {
        final IUpdater updater = updater();
        final IUpdater biasUpdater = !plain && dice.chance(0.25) ? updater() : null;
        final List<Regularization> penalties = penalties(0.6);
        final List<Regularization> biasPenalties = penalties(0.25);
        final GradientNormalization normalization =
                plain || dice.chance(0.6) ? GradientNormalization.None : dice.pick(GradientNormalization.values());
        final double threshold = dice.real(0.05, 1);
    }

    private final RandomGraphsDice dice;
    private final boolean plain;

    RandomTrainingSettings(RandomGraphsDice dice, boolean plain) {
        this.dice = dice;
        this.plain = plain;
    }

    /** Null for a vertex that is no layer. */
    static Layer layer(RandomGraphsDraft.Step step) {
        return step.vertex instanceof LayerVertex ? ((LayerVertex) step.vertex).getLayerConf().getLayer() : null;
    }

    /** The layer itself, or those that it wraps. */
    static List<Layer> inner(Layer layer) {
        if (layer instanceof Bidirectional) {
            return Arrays.asList(((Bidirectional) layer).getFwd(), ((Bidirectional) layer).getBwd());
        }
        return layer instanceof BaseWrapperLayer ? inner(((BaseWrapperLayer) layer).getUnderlying())
                : Collections.singletonList(layer);
    }

    void apply(RandomGraphsDraft draft, List<RandomGraphsTensor> outputs) {
        Choice common = new Choice();
        // As in transfer learning, the frozen part is the start of the network.
        int frozen = dice.chance(0.2) ? dice.between(1, draft.steps.size() - outputs.size()) : 0;
        boolean learns = false;
        for (RandomGraphsDraft.Step step : draft.steps) {
            Layer layer = layer(step);
            if (layer == null) {
                continue;
            }
            boolean isFrozen = !outputs.contains(step.result) && draft.steps.indexOf(step) < frozen;
            boolean isPassed = !isFrozen && !outputs.contains(step.result) && dice.chance(0.07);
            learns |= !isFrozen && !isPassed && step.parameters.keySet().stream()
                    .anyMatch(key -> !key.matches("mean|var|log10stdev"));
            if (!step.parameters.isEmpty()) {
                Choice choice = plain || dice.chance(0.75) ? common : new Choice();
                IWeightInit initializer = initializer(step);
                inner(layer).forEach(each -> set(each, choice, initializer, isPassed));
                if (!plain && dice.chance(0.12)) {
                    constrain(layer, step);
                }
            }
            if (isFrozen || isPassed) {
                Layer wrapper = isFrozen ? new FrozenLayer(layer) : new FrozenLayerWithBackprop(layer);
                wrapper.setLayerName(layer.getLayerName());
                ((LayerVertex) step.vertex).getLayerConf().setLayer(wrapper);
            }
        }
        if (!learns) {
            throw new RandomGraphsDraft.Unsuitable("nothing to train");
        }
    }

    private void set(Layer layer, Choice choice, IWeightInit initializer, boolean isPassed) {
        boolean isSameDiff = layer instanceof AbstractSameDiffLayer;
        Api.call(layer, isSameDiff ? "setUpdater" : "setIUpdater", choice.updater.clone());
        Api.call(layer, "setGradientNormalization", choice.normalization);
        Api.call(layer, "setGradientNormalizationThreshold", choice.threshold);
        if (!isSameDiff && !(layer instanceof PReLULayer)) {
            ((BaseLayer) layer).setWeightInitFn(initializer);
        }
        if (RandomTrainingAvoided.shiftsRanges(layer)) {
            return;
        }
        if (choice.biasUpdater != null) {
            Api.call(layer, "setBiasUpdater", choice.biasUpdater.clone());
        }
        // In DL4J, penalties go on changing the weights of a FrozenLayerWithBackprop.
        if (!isPassed) {
            Api.call(layer, "setRegularization", new ArrayList<>(choice.penalties));
            Api.call(layer, "setRegularizationBias", new ArrayList<>(choice.biasPenalties));
        }
    }

    /** An initializer also decides how the layer views its memory, whichever values it then holds. */
    private IWeightInit initializer(RandomGraphsDraft.Step step) {
        WeightInit scheme = dice.pick(WeightInit.values());
        long[] shape = step.parameters.containsKey("W") ? step.parameters.get("W").shape() : new long[0];
        boolean isSquare = shape.length == 2 && shape[0] == shape[1] && step.parameters.size() < 3;
        if (isSquare && dice.chance(0.3)) {
            return new WeightInitIdentity();
        }
        if (scheme == WeightInit.DISTRIBUTION || scheme == WeightInit.IDENTITY) {
            return new WeightInitDistribution(dice.pick(new NormalDistribution(0, 0.4),
                    new UniformDistribution(-0.5, 0.5), new TruncatedNormalDistribution(0, 0.4),
                    new OrthogonalDistribution(1)));
        }
        if (scheme != WeightInit.ZERO && scheme != WeightInit.ONES && dice.chance(0.4)) {
            step.parameters.keySet().removeIf(key -> key.matches("[fb]?R?W") && !step.result.name.startsWith("prelu"));
        }
        return scheme.getWeightInitFunction();
    }

    private void constrain(Layer layer, RandomGraphsDraft.Step step) {
        if (step.parameters.containsKey("W")) {
            int[] axes = step.parameters.get("W").rank() == 4 ? new int[] {1, 2, 3} : new int[] {dice.nextInt(2)};
            LayerConstraint constraint = dice.pick(new MaxNormConstraint(dice.real(0.3, 1), axes),
                    new MinMaxNormConstraint(0.6, 0.9, dice.pick(1.0, 0.7), axes),
                    new UnitNormConstraint(axes), new NonNegativeConstraint());
            constraint.setParams(Collections.singleton("W"));
            layer.setConstraints(new ArrayList<>(Collections.singleton(constraint)));
        }
    }

    private IUpdater updater() {
        double first = dice.pick(0.9, 0.8);
        double second = dice.pick(0.999, 0.95);
        double epsilon = dice.pick(1e-8, 1e-6, 1e-3);
        IUpdater updater;
        switch (dice.nextInt(plain ? 6 : 10)) {
            case 0:
                updater = new Sgd(dice.real(0.02, 0.1));
                break;
            case 1:
                updater = new Nesterovs(dice.real(0.02, 0.1), first);
                break;
            case 2:
            case 3:
                updater = new Adam(dice.real(0.01, 0.05), first, second, epsilon);
                break;
            case 4:
                updater = new AMSGrad(dice.real(0.01, 0.05), first, second, epsilon);
                break;
            case 5:
                return new AdaDelta(first, dice.pick(1e-6, 1e-4));
            case 6:
                updater = new AdaMax(dice.real(0.01, 0.05), first, second, epsilon);
                break;
            case 7:
                updater = new Nadam(0.002, first, second, epsilon);
                break;
            case 8:
                updater = new AdaGrad(dice.real(0.02, 0.1), epsilon);
                break;
            default:
                if (dice.chance(0.15)) {
                    return new NoOp();
                }
                updater = new RmsProp(dice.real(0.01, 0.03), first, epsilon);
        }
        if (!plain && dice.chance(0.3)) {
            updater.setLrAndSchedule(Double.NaN, schedule(updater.getLearningRate(0, 0)));
        }
        if (!plain && updater instanceof Nesterovs && dice.chance(0.3)) {
            ((Nesterovs) updater).setMomentumISchedule(schedule(0.5));
        }
        return updater;
    }

    private ISchedule schedule(double start) {
        ScheduleType type = dice.pick(ScheduleType.values());
        return dice.pick(new ExponentialSchedule(type, start, 0.8), new InverseSchedule(type, start, 0.3, 1.5),
                new StepSchedule(type, start, 0.5, 2), new SigmoidSchedule(type, start, 0.7, 2),
                new PolySchedule(type, start, 0.5, dice.pick(4, 9)),
                new MapSchedule.Builder(type).add(0, start).add(2, start / 2).add(4, start / 5).build(),
                new CycleSchedule(type, start / 4, start, 6, 2, 0.5));
    }

    private List<Regularization> penalties(double chance) {
        List<Regularization> penalties = new ArrayList<>();
        if (dice.chance(chance)) {
            ISchedule size = coefficient();
            penalties.add(plain || dice.nextBoolean() ? new L2Regularization(size)
                    : new WeightDecay(size, dice.nextBoolean()));
        }
        if (dice.chance(chance / 2)) {
            penalties.add(new L1Regularization(coefficient()));
        }
        return penalties;
    }

    private ISchedule coefficient() {
        double size = dice.real(0.01, 0.08);
        return !plain && dice.chance(0.15) ? schedule(size) : new FixedSchedule(size);
    }
}
