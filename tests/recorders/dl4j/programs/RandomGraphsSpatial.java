import java.util.Arrays;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.conf.layers.convolutional.*;

/** Draws layers from images to images, and from volumes to volumes. */
final class RandomGraphsSpatial {
    /** The geometry of a sliding window. */
    private final class Window {
        final ConvolutionMode mode;
        final int[] kernel;
        final int[] stride;
        final int[] padding;
        final int[] dilation;

        Window(RandomGraphsTensor in, boolean sameExtent) {
            int axes = in.axes();
            mode = sameExtent ? ConvolutionMode.Same : mode();
            kernel = dice.several(axes, 1, 3);
            stride = dice.several(axes, 1, sameExtent || mode == ConvolutionMode.Strict ? 1 : 2);
            padding = dice.several(axes, 0, mode == ConvolutionMode.Same ? 0 : 1);
            dilation = dice.several(axes, 1, dice.chance(0.25) ? 2 : 1);
            for (int i = 0; i < axes; i++) {
                if ((kernel[i] - 1) * dilation[i] >= in.extent()[i]) {
                    kernel[i] = Math.min(kernel[i], in.extent()[i]);
                    dilation[i] = 1;
                }
                // A window wholly inside the padding has no maximum and no mean.
                padding[i] = Math.min(padding[i], kernel[i] - 1);
            }
        }
    }

    private final RandomGraphsDice dice;

    RandomGraphsSpatial(RandomGraphsDice dice) {
        this.dice = dice;
    }

    ConvolutionMode mode() {
        return dice.pick(ConvolutionMode.Truncate, ConvolutionMode.Truncate, ConvolutionMode.Same,
                ConvolutionMode.Same, ConvolutionMode.Strict);
    }

    PoolingType pooling() {
        return dice.pick(PoolingType.MAX, PoolingType.MAX, PoolingType.AVG, PoolingType.AVG,
                PoolingType.PNORM);
    }

    Layer weighted(RandomGraphsTensor in, int size, boolean sameExtent) {
        Window window = new Window(in, sameExtent);
        ConvolutionLayer.BaseConvBuilder<?> builder;
        if (in.axes() == 3) {
            builder = dice.chance(0.7) ? new Convolution3D.Builder().dataFormat(in.volumeFormat())
                    : new Deconvolution3D.Builder().dataFormat(in.volumeFormat());
        } else if (!sameExtent && dice.chance(0.1)) {
            return new LocallyConnected2D.Builder().dataFormat(in.imageFormat()).nOut(size)
                    .kernelSize(window.kernel).stride(window.stride).convolutionMode(window.mode)
                    .hasBias(dice.chance(0.8)).activation(dice.sameDiffActivation()).build();
        } else {
            builder = imageConvolution(in, sameExtent);
        }
        builder.setKernelSize(window.kernel);
        builder.setStride(window.stride);
        builder.setPadding(window.padding);
        builder.setDilation(window.dilation);
        builder.convolutionMode(window.mode);
        builder.hasBias(dice.chance(0.8));
        builder.activation(dice.activation());
        if (!(builder instanceof DepthwiseConvolution2D.Builder)) {
            builder.nOut(size);
        }
        return builder.build();
    }

    private ConvolutionLayer.BaseConvBuilder<?> imageConvolution(RandomGraphsTensor in,
            boolean chosenSize) {
        switch (dice.nextInt(chosenSize ? 4 : 5)) {
            case 0:
                return new Deconvolution2D.Builder().dataFormat(in.imageFormat());
            case 1:
                return new SeparableConvolution2D.Builder().dataFormat(in.imageFormat())
                        .depthMultiplier(dice.between(1, 3));
            case 4:
                return new DepthwiseConvolution2D.Builder().dataFormat(in.imageFormat())
                        .depthMultiplier(dice.between(1, 2));
            default:
                return new ConvolutionLayer.Builder().dataFormat(in.imageFormat());
        }
    }

    Layer unweighted(RandomGraphsTensor in) {
        return in.axes() == 2 ? unweightedImage(in) : unweightedVolume(in);
    }

    private Layer unweightedImage(RandomGraphsTensor in) {
        switch (dice.nextInt(8)) {
            case 0:
                return new ZeroPaddingLayer.Builder(dice.several(4, 0, 2))
                        .dataFormat(in.imageFormat()).build();
            case 1:
                return new Cropping2D.Builder(margins(in))
                        .dataFormat(in.imageFormat()).build();
            case 2:
                return new Upsampling2D.Builder().size(dice.several(2, 1, 3))
                        .dataFormat(in.imageFormat()).build();
            case 3:
                return new LocalResponseNormalization.Builder().k(dice.real(1, 2))
                        .n(dice.between(2, 5)).alpha(dice.real(0.05, 0.5)).beta(dice.real(0.4, 0.9))
                        .dataFormat(in.imageFormat()).build();
            default:
                return imagePooling(in);
        }
    }

    /** Cropping that leaves something, since empty arrays can crash DL4J. */
    private int[] margins(RandomGraphsTensor in) {
        int[] margins = new int[2 * in.axes()];
        Arrays.setAll(margins, i -> in.extent()[i / 2] > 2 ? dice.between(0, 1) : 0);
        return margins;
    }

    private Layer imagePooling(RandomGraphsTensor in) {
        Window window = new Window(in, false);
        return new SubsamplingLayer.Builder(window.kernel, window.stride, window.padding)
                .dilation(window.dilation).poolingType(pooling()).pnorm(dice.between(1, 3))
                .convolutionMode(window.mode).avgPoolIncludePadInDivisor(dice.nextBoolean())
                .dataFormat(in.imageFormat()).build();
    }

    private Layer unweightedVolume(RandomGraphsTensor in) {
        // Padding and cropping of volumes are channels-first only.
        switch (dice.nextInt(in.channelsLast ? 3 : 5)) {
            case 0:
                return new Upsampling3D.Builder().size(dice.several(3, 1, 2))
                        .dataFormat(in.volumeFormat()).build();
            case 3:
                return new ZeroPadding3DLayer.Builder(dice.several(6, 0, 1)).build();
            case 4:
                return new Cropping3D.Builder(margins(in)).build();
            default:
                Window window = new Window(in, false);
                return new Subsampling3DLayer.Builder(window.kernel, window.stride, window.padding)
                        .dataFormat(in.volumeFormat()).convolutionMode(window.mode)
                        .poolingType(dice.pick(PoolingType.MAX, PoolingType.AVG)).build();
        }
    }
}
