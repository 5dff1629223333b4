import org.deeplearning4j.nn.conf.CNN2DFormat;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.preprocessor.*;
import org.nd4j.linalg.ops.transforms.Transforms;

/** The normalizer fixtures that 0.9.1 cannot write: image scalers and NHWC. Usage: OUT_DIR. */
public final class ImageNormalizerFixtures {
    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        NormalizerFixtures fixtures = new NormalizerFixtures(args[0]);
        InputType first = InputType.convolutional(5, 7, 3);
        InputType last = InputType.convolutional(5, 7, 3, CNN2DFormat.NHWC);
        write(fixtures, "image_scaler", new ImagePreProcessingScaler(-0.5, 2, 10), first, 3, 5, 7);
        write(fixtures, "image_scaler_nhwc", new ImagePreProcessingScaler(-1, 0.5, 10), last,
                5, 7, 3);
        write(fixtures, "standardize_image_nhwc", new NormalizerStandardize(), last, 5, 7, 3);
    }

    private static void write(NormalizerFixtures fixtures, String name, DataNormalization scaler,
            InputType type, int... shape) throws Exception {
        int count = NormalizerFixtures.FITTED;
        DataSet fitted = new DataSet(pixels(fixtures, count, shape), fixtures.raw(count, 4));
        fixtures.single(name, scaler, fixtures.convolutional(type), fitted,
                pixels(fixtures, NormalizerFixtures.BATCH, shape), null);
    }

    private static INDArray pixels(NormalizerFixtures fixtures, int count, int[] shape) {
        INDArray raw = fixtures.raw(count, shape[0], shape[1], shape[2]);
        return Transforms.round(raw.addi(3).muli(100));
    }
}
