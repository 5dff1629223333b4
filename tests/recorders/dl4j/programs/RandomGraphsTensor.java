import java.util.Arrays;
import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.RNNFormat;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.Convolution3D.DataFormat;
import org.nd4j.linalg.api.ndarray.INDArray;

/** What an input or a vertex of a graph in the making gave in DL4J. */
final class RandomGraphsTensor {
    final String name;
    final INDArray value;
    final INDArray mask;
    final boolean channelsLast;

    RandomGraphsTensor(String name, INDArray value, INDArray mask, boolean channelsLast) {
        this.name = name;
        this.value = value;
        this.mask = mask;
        this.channelsLast = channelsLast;
    }

    /** 0 for vectors, 1 for sequences, 2 for images, 3 for volumes. */
    int axes() {
        return value.rank() - 2;
    }

    int channelAxis() {
        return channelsLast ? value.rank() - 1 : 1;
    }

    int channels() {
        return (int) value.size(channelAxis());
    }

    /** The sizes of the time or space axes. */
    int[] extent() {
        int first = channelsLast ? 1 : 2;
        return Arrays.copyOfRange(Backend.shape(value), first, first + axes());
    }

    /** Whether the two differ in their channels at most. */
    boolean alignsWith(RandomGraphsTensor other) {
        return Arrays.equals(extent(), other.extent())
                && (axes() == 0 || channelsLast == other.channelsLast);
    }

    RNNFormat timeFormat() {
        return channelsLast ? RNNFormat.NWC : RNNFormat.NCW;
    }

    CNN2DFormat imageFormat() {
        return channelsLast ? CNN2DFormat.NHWC : CNN2DFormat.NCHW;
    }

    DataFormat volumeFormat() {
        return channelsLast ? DataFormat.NDHWC : DataFormat.NCDHW;
    }

    InputType type() {
        int[] size = extent();
        switch (axes()) {
            case 0:
                return InputType.feedForward(channels());
            case 1:
                return InputType.recurrent(channels(), size[0], timeFormat());
            case 2:
                return InputType.convolutional(size[0], size[1], channels(), imageFormat());
            default:
                return InputType.convolutional3D(
                        volumeFormat(), size[0], size[1], size[2], channels());
        }
    }
}
