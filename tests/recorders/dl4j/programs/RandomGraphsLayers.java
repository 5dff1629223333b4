import java.util.Arrays;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.convolutional.Cropping1D;
import org.deeplearning4j.nn.conf.layers.misc.*;
import org.deeplearning4j.nn.conf.layers.recurrent.*;
import org.deeplearning4j.nn.conf.layers.util.*;
import org.deeplearning4j.nn.conf.layers.variational.VariationalAutoencoder;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Draws layers that keep the kind of their input. Images and volumes have a class of their own. */
final class RandomGraphsLayers {
    private final RandomGraphsDice dice;
    private final RandomGraphsSpatial spatial;

    RandomGraphsLayers(RandomGraphsDice dice) {
        this.dice = dice;
        this.spatial = new RandomGraphsSpatial(dice);
    }

    Layer any(RandomGraphsTensor in) {
        if (dice.chance(in.axes() == 0 ? 0.45 : 0.2)) {
            return pointwise(in);
        }
        if (in.axes() > 0 && dice.chance(0.4)) {
            return in.axes() == 1 ? overTime(in) : spatial.unweighted(in);
        }
        return weighted(in, dice.width(), false);
    }

    /** A layer with that many output channels; with sameExtent, no other size changes. */
    Layer weighted(RandomGraphsTensor in, int size, boolean sameExtent) {
        if (in.axes() > 1) {
            return spatial.weighted(in, size, sameExtent);
        }
        Layer layer = in.axes() == 0 ? vector(size) : sequence(in, size, sameExtent);
        if (in.axes() == 0 && dice.chance(0.1)) {
            return dice.pick(new FrozenLayer(layer), new FrozenLayerWithBackprop(layer));
        }
        return layer;
    }

    Layer dense(int size) {
        DenseLayer.Builder dense = new DenseLayer.Builder().nOut(size).activation(dice.activation())
                .hasBias(dice.chance(0.85)).hasLayerNorm(dice.chance(0.2));
        return (dice.chance(0.15) ? dense.dropOut(0.8) : dense).build();
    }

    private Layer vector(int size) {
        switch (dice.nextInt(8)) {
            case 0:
                return new AutoEncoder.Builder().nOut(size).activation(dice.activation()).build();
            case 1:
                return new VariationalAutoencoder.Builder().nOut(size).activation(dice.activation())
                        .encoderLayerSizes(dice.several(dice.between(1, 2), 3, 6))
                        .decoderLayerSizes(dice.width()).pzxActivationFn(dice.activation()).build();
            default:
                return dense(size);
        }
    }

    private Layer pointwise(RandomGraphsTensor in) {
        switch (dice.nextInt(7)) {
            case 0:
                return new DropoutLayer.Builder(0.7).build();
            case 1:
                PReLULayer.Builder prelu = new PReLULayer.Builder()
                        .inputShape(Arrays.copyOfRange(in.value.shape(), 1, in.value.rank()));
                boolean shared = in.axes() > 0 && dice.nextBoolean();
                return (shared ? prelu.sharedAxes(dice.between(1, in.axes() + 1)) : prelu).build();
            case 2:
            case 3:
                return in.axes() == 1 ? new MaskLayer() : batchNorm();
            case 4:
                if (in.axes() == 0) {
                    return new ElementWiseMultiplicationLayer.Builder().nOut(in.channels())
                            .activation(dice.activation()).build();
                }
                return new ActivationLayer(dice.activation());
            default:
                return new ActivationLayer(dice.activation());
        }
    }

    Layer batchNorm() {
        BatchNormalization.Builder norm = new BatchNormalization.Builder()
                .eps(dice.pick(1e-5, 1e-3, 0.1)).useLogStd(dice.nextBoolean());
        if (dice.chance(0.15)) {
            norm.lockGammaBeta(true).gamma(dice.pick(1.0, 1.4)).beta(dice.pick(0.0, 0.3));
        }
        return norm.build();
    }

    private Layer sequence(RandomGraphsTensor in, int size, boolean sameExtent) {
        int choice = dice.nextInt(in.channelsLast ? 12 : 16);
        if (choice < 3) {
            ConvolutionMode mode = sameExtent ? dice.pick(ConvolutionMode.Same, ConvolutionMode.Causal)
                    : dice.pick(ConvolutionMode.values());
            boolean padded = mode == ConvolutionMode.Truncate || mode == ConvolutionMode.Strict;
            int kernel = dice.between(1, 3);
            // DL4J gives a window that lies wholly in the padding a stray mask value.
            int mostPadding = in.mask != null && kernel == 1 ? 0 : 1;
            return new Convolution1DLayer.Builder(kernel, sameExtent ? 1 : dice.between(1, 2),
                    padded ? Math.min(dice.between(0, 1), mostPadding) : 0)
                    .rnnDataFormat(in.timeFormat()).convolutionMode(mode)
                    .dilation(dice.pick(1, 1, 2), 1).hasBias(dice.chance(0.85))
                    .nOut(size).activation(dice.activation()).build();
        }
        if (choice < 7) {
            return recurrent(in, size);
        }
        if (choice < 9) {
            Bidirectional.Mode mode = dice.pick(Bidirectional.Mode.values());
            if (mode == Bidirectional.Mode.CONCAT && sameExtent && size % 2 == 1) {
                mode = Bidirectional.Mode.ADD;
            }
            boolean halves = mode == Bidirectional.Mode.CONCAT;
            return new Bidirectional(mode, recurrent(in, halves ? (size + 1) / 2 : size));
        }
        switch (choice) {
            case 9:
                return new GravesBidirectionalLSTM.Builder().dataFormat(in.timeFormat()).nOut(size)
                        .activation(dice.recurrentActivation()).build();
            case 10:
                return new MaskZeroLayer(recurrent(in, size), 0);
            case 11:
                return new TimeDistributed(dense(size), in.timeFormat());
            default:
                return channelsFirstSequence(in, size, sameExtent);
        }
    }

    private Layer channelsFirstSequence(RandomGraphsTensor in, int size, boolean sameExtent) {
        boolean project = sameExtent || dice.chance(0.75);
        int heads = project ? dice.between(1, 3) : 1;
        int outputs = project ? size : in.channels();
        int headSize = project ? dice.between(2, 4) : 0;
        switch (dice.nextInt(sameExtent ? 2 : 4)) {
            case 0:
                return new SelfAttentionLayer.Builder().nIn(in.channels())
                        .nOut(outputs).nHeads(heads)
                        .headSize(headSize).projectInput(project).build();
            case 1:
                return new RecurrentAttentionLayer.Builder().nIn(in.channels())
                        .nOut(outputs).nHeads(heads)
                        .headSize(headSize).projectInput(project).hasBias(dice.chance(0.8))
                        .activation(dice.pick(Activation.TANH, Activation.SOFTSIGN)).build();
            case 2:
                return new LearnedSelfAttentionLayer.Builder().nIn(in.channels())
                        .nOut(outputs).nHeads(heads)
                        .headSize(headSize).projectInput(project).nQueries(dice.between(2, 6))
                        .build();
            default:
                return new LocallyConnected1D.Builder().nOut(size).kernelSize(dice.between(2, 3))
                        .stride(dice.between(1, 2)).hasBias(dice.chance(0.8))
                        .convolutionMode(dice.pick(ConvolutionMode.Truncate, ConvolutionMode.Same))
                        .activation(dice.sameDiffActivation()).build();
        }
    }

    Layer recurrent(RandomGraphsTensor in, int size) {
        Activation gate = dice.pick(Activation.SIGMOID, Activation.SIGMOID, Activation.HARDSIGMOID);
        Activation activation = dice.recurrentActivation();
        switch (dice.nextInt(3)) {
            case 0:
                return new LSTM.Builder().gateActivationFunction(gate).dataFormat(in.timeFormat())
                        .nOut(size).activation(activation).build();
            case 1:
                return new GravesLSTM.Builder().gateActivationFunction(gate)
                        .dataFormat(in.timeFormat()).nOut(size).activation(activation).build();
            default:
                return new SimpleRnn.Builder().hasLayerNorm(size > 2 && dice.chance(0.2))
                        .dataFormat(in.timeFormat()).nOut(size).activation(activation).build();
        }
    }

    /** These layers have no layout setting: they act on axis 2. */
    private Layer overTime(RandomGraphsTensor in) {
        if (in.channelsLast) {
            return recurrent(in, dice.width());
        }
        switch (dice.nextInt(6)) {
            case 0:
                return new ZeroPadding1DLayer(dice.between(0, 2), dice.between(0, 2));
            case 1:
                // Cropping leaves the mask too long, which the converted model refuses.
                return in.mask != null ? new Cropping1D(0, 0)
                        : new Cropping1D(dice.between(0, 1), dice.between(0, 2));
            case 2:
                return new Upsampling1D.Builder(2).build();
            default:
                ConvolutionMode mode = spatial.mode();
                int kernel = dice.between(2, 3);
                int padding = mode == ConvolutionMode.Same ? 0 : dice.between(0, 1);
                Subsampling1DLayer pool = new Subsampling1DLayer.Builder(kernel, dice.between(1, 2),
                        padding).poolingType(spatial.pooling()).pnorm(dice.between(1, 3))
                        .convolutionMode(mode).build();
                pool.setAvgPoolIncludePadInDivisor(dice.nextBoolean());
                return pool;
        }
    }

    Layer globalPooling(RandomGraphsTensor in) {
        int first = in.channelsLast ? 1 : 2;
        return new GlobalPoolingLayer.Builder(dice.pick(PoolingType.values()))
                .poolingDimensions(IntStream.range(first, first + in.axes()).toArray())
                .pnorm(dice.between(1, 3)).build();
    }

    Layer output(RandomGraphsTensor in) {
        Activation activation = dice.pick(Activation.SOFTMAX, Activation.SOFTMAX,
                Activation.IDENTITY, Activation.TANH, Activation.SIGMOID);
        LossFunction loss = activation == Activation.SOFTMAX ? LossFunction.MCXENT : LossFunction.MSE;
        boolean weighted = dice.chance(in.axes() < 2 ? 0.75 : 0.3);
        if (weighted && in.axes() == 1) {
            return new RnnOutputLayer.Builder(loss).dataFormat(in.timeFormat())
                    .nOut(dice.width()).activation(activation).build();
        }
        if (weighted && dice.chance(0.15)) {
            return new CenterLossOutputLayer.Builder(loss)
                    .nOut(dice.width()).activation(activation).build();
        }
        if (weighted) {
            return new OutputLayer.Builder(loss).nOut(dice.width()).activation(activation).build();
        }
        switch (in.axes()) {
            case 0:
                return new LossLayer.Builder(loss).activation(activation).build();
            case 1:
                return new RnnLossLayer.Builder(loss).dataFormat(in.timeFormat())
                        .activation(activation).build();
            case 2:
                return new CnnLossLayer.Builder(loss).format(in.imageFormat())
                        .activation(activation).build();
            default:
                return new Cnn3DLossLayer.Builder(in.volumeFormat()).lossFunction(loss)
                        .activation(activation).build();
        }
    }
}
