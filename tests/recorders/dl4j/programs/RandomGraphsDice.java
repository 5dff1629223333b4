import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.*;

/** The random draws of the graph generator. */
final class RandomGraphsDice extends Random {
    private static final long serialVersionUID = 1;

    RandomGraphsDice(long seed) {
        // The first draws of java.util.Random are alike for neighbouring seeds.
        super(new SplittableRandom(seed).nextLong());
    }

    boolean chance(double probability) {
        return nextDouble() < probability;
    }

    /** Both ends are included. */
    int between(int low, int high) {
        return low + nextInt(high - low + 1);
    }

    int[] several(int count, int low, int high) {
        return ints(count, low, high + 1).toArray();
    }

    double real(double low, double high) {
        return Math.round(100 * (low + (high - low) * nextDouble())) / 100.0;
    }

    @SafeVarargs
    final <T> T pick(T... choices) {
        return pickFrom(Arrays.asList(choices));
    }

    <T> T pickFrom(List<T> choices) {
        return choices.get(nextInt(choices.size()));
    }

    /** A number of features or channels. */
    int width() {
        return between(3, 7);
    }

    IActivation activation() {
        if (chance(0.25)) {
            return pick(Activation.TANH, Activation.IDENTITY).getActivationFunction();
        }
        if (chance(0.75)) {
            return pick(Activation.values()).getActivationFunction();
        }
        return pick(new ActivationLReLU(real(0.05, 0.5)), new ActivationELU(real(0.3, 2)),
                new ActivationThresholdedReLU(real(0.05, 0.5)), new ActivationGELU(true),
                new ActivationRReLU(real(0.05, 0.2), real(0.25, 0.4)),
                new ActivationReLU(real(0.8, 2), real(0, 0.3), real(0, 0.4)));
    }

    Activation sameDiffActivation() {
        return pick(Activation.TANH, Activation.IDENTITY, Activation.RELU, Activation.LEAKYRELU,
                Activation.ELU, Activation.SOFTSIGN, Activation.SWISH, Activation.GELU);
    }

    /** Activations under which a recurrence stays bounded. */
    Activation recurrentActivation() {
        return pick(Activation.TANH, Activation.TANH, Activation.SOFTSIGN, Activation.HARDTANH,
                Activation.RATIONALTANH, Activation.ELU, Activation.RELU, Activation.SWISH);
    }
}
