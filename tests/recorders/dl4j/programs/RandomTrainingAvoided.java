import java.util.Arrays;
import java.util.List;
import java.util.function.Supplier;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.samediff.*;
import org.nd4j.linalg.activations.IActivation;
import org.nd4j.linalg.activations.impl.*;
import org.nd4j.linalg.learning.config.RmsProp;

/** What the training generator does not draw. docs/dl4j-faults.md lists DL4J's faults behind it. */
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
            avoid(layer != null && layer.getClass() == ConvolutionLayer.class && step.result.channelsLast
                    && ((BaseLayer) layer).getActivationFn() instanceof ActivationSoftmax, "a channels-last softmax");
            // Here `fit` asks for a label mask.
            avoid(layer instanceof RnnLossLayer && data.lacksLabelMask(step.result) && readsNewMask(draft, step),
                    "a pooled feature mask in place of a label mask");
            // Gamma's gradient is then only rounding, which an adaptive updater turns into a step.
            avoid(layer instanceof BatchNormalization && data.hasConstantColumn && readsRawData(draft, step),
                    "batch norm of a constant column");
        }
    }

    /** A frozen activation runs as at inference, where it overwrites its input. */
    static void vetFrozen(RandomGraphsDraft draft) {
        for (RandomGraphsDraft.Step step : draft.steps) {
            Layer outer = RandomTrainingSettings.layer(step);
            Layer layer = outer instanceof FrozenLayer ? ((FrozenLayer) outer).getLayer()
                    : outer instanceof FrozenLayerWithBackprop ? RandomTrainingSettings.inner(outer).get(0) : null;
            long readers = draft.steps.stream()
                    .filter(each -> Arrays.asList(each.sources).contains(step.sources[0])).count();
            avoid((layer instanceof ActivationLayer || layer instanceof PReLULayer)
                    && (outer instanceof FrozenLayerWithBackprop || readers > 1), "a frozen activation");
            // Only this updater starts from a state that a gradient of zero changes.
            avoid(outer instanceof FrozenLayerWithBackprop && RandomTrainingSettings.inner(outer).stream()
                    .anyMatch(each -> each instanceof BaseLayer && (((BaseLayer) each).getIUpdater() instanceof RmsProp
                            || ((BaseLayer) each).getBiasUpdater() instanceof RmsProp)), "a frozen RmsProp");
        }
    }

    /** The gradient of a saturated output is only rounding, which renormalization turns into a step. */
    static void vetOutputs(RandomGraphsDraft draft, Supplier<Npy[]> outputs) {
        boolean renormalizes = draft.steps.stream().map(RandomTrainingSettings::layer).anyMatch(layer ->
                layer instanceof BaseLayer && layer.getGradientNormalization().name().startsWith("Renormalize"));
        avoid(renormalizes && Arrays.stream(outputs.get()).anyMatch(output -> Arrays.stream(output.values)
                .allMatch(x -> Math.abs(Math.abs(x) - 1) < 1e-9)), "a saturated output");
    }

    private static boolean readsNewMask(RandomGraphsDraft draft, RandomGraphsDraft.Step step) {
        return draft.results().stream().anyMatch(source -> source.name.equals(step.sources[0]) && source.mask != null
                && draft.inputs.stream().noneMatch(input -> source.mask.equals(input.mask)));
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
