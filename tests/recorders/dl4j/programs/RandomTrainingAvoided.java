import java.util.Arrays;
import java.util.List;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.samediff.*;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.*;

/** What the training generator does not draw. docs/training.md lists DL4J's faults behind it. */
final class RandomTrainingAvoided {
    private RandomTrainingAvoided() {}

    static void vet(RandomGraphsDraft.Step step, List<RandomGraphsTensor> sources) {
        Layer outer = RandomTrainingSettings.layer(step);
        avoid(step.vertex instanceof SameDiffVertex || outer instanceof SameDiffLayer, "SameDiff's gradient");
        avoid(outer instanceof LocalResponseNormalization, "LRN's gradient");
        if (outer instanceof BatchNormalization) {
            BatchNormalization norm = (BatchNormalization) outer;
            avoid(norm.isLockGammaBeta() && norm.getGamma() != 1 && norm.getBeta() == 0, "a locked gamma");
        }
        if (outer == null) {
            return;
        }
        // RandomTrainingSettings freezes layers, where DL4J can train around them.
        avoid(outer instanceof FrozenLayer || outer instanceof FrozenLayerWithBackprop, "a frozen layer");
        Layer layer = RandomTrainingSettings.inner(outer).get(0);
        IActivation activation = layer instanceof ActivationLayer ? ((ActivationLayer) layer).getActivationFn()
                : layer instanceof BaseLayer ? ((BaseLayer) layer).getActivationFn() : null;
        avoid(layer.getIDropout() != null || activation instanceof ActivationRReLU, "random numbers");
        avoid(activation instanceof ActivationELU && ((ActivationELU) activation).getAlpha() != 1, "ELU's alpha");
        avoid(activation instanceof ActivationGELU && ((ActivationGELU) activation).isPrecise(), "precise GELU");
    }

    /** The same for what shows only once the network and its data are drawn. */
    static void vet(RandomGraphsDraft draft, RandomTrainingData data) {
        avoid(data.hasFractionalMaskPerOutput(), "a fractional mask per output");
        for (RandomGraphsDraft.Step step : draft.steps) {
            Layer layer = RandomTrainingSettings.layer(step);
            boolean isMasked = step.result.mask != null;
            avoid(isMasked && layer instanceof GravesBidirectionalLSTM, "a masked GravesBidirectionalLSTM");
            avoid(isMasked && layer instanceof EmbeddingSequenceLayer
                    && ((BaseLayer) layer).getActivationFn() instanceof ActivationSoftmax, "a masked softmax");
            // Gamma's gradient is then only rounding, which an adaptive updater turns into a step.
            avoid(layer instanceof BatchNormalization && data.hasConstantColumn && readsRawData(draft, step),
                    "batch norm of a constant column");
        }
    }

    private static boolean readsRawData(RandomGraphsDraft draft, RandomGraphsDraft.Step step) {
        return Arrays.stream(step.sources).anyMatch(source -> draft.steps.stream()
                .filter(each -> each.result.name.equals(source))
                .allMatch(each -> each.parameters.isEmpty() && readsRawData(draft, each)));
    }

    /** Whether DL4J's score after `fit` is not the loss whose gradient it took. */
    static boolean spoilsScore(RandomGraphsDraft draft) {
        return draft.steps.stream().anyMatch(step -> {
            Layer layer = RandomTrainingSettings.layer(step);
            return layer instanceof LossLayer || layer instanceof CnnLossLayer && step.result.channelsLast
                    || layer instanceof RnnLossLayer
                    && (step.result.channelsLast || !draft.sequential && draft.masked());
        });
    }

    /** An LSTM inside LastTimeStep leaves the mask out of its backward pass. */
    static boolean needsPaddingAtTheEnd(RandomGraphsDraft draft) {
        return draft.steps.stream().anyMatch(step -> step.result.name.startsWith("lasttimestep")
                && RandomTrainingSettings.inner(RandomTrainingSettings.layer(step)).get(0) instanceof AbstractLSTM);
    }

    /** DL4J applies these layers' penalties and bias updater to the wrong parameters. */
    static boolean shiftsRanges(Layer layer) {
        return layer instanceof DepthwiseConvolution2D || layer instanceof SeparableConvolution2D;
    }

    private static void avoid(boolean applies, String reason) {
        if (applies) {
            throw new RandomGraphsDraft.Unsuitable(reason);
        }
    }
}
