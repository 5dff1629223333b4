import java.util.Arrays;
import java.util.Random;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.conf.inputs.InputType;

/** One input of a scenario. Sizes are given in the order of the array, without the batch. */
final class Input {
    /** One row each: no padding, right padding, left padding, gaps. */
    static final String[] MIXED = {"1111111", "1111000", "0011111", "1011010"};
    static final String[] OTHER = {"1100000", "0111110", "1010001", "1111100"};
    static final String[] RIGHT = {"1111111", "1111000", "1100000", "1111110"};
    static final String[] EMPTY_ROW = {"1111100", "0000000", "1101111", "0000001"};

    private final String type;
    private final int[] shape;
    private double low = -1.5;
    private double high = 1.5;
    private int vocabulary;
    private String[] mask;
    private int[] maskShape;
    private Double padding;
    int timeAxis = 2;

    private Input(String type, int... shape) {
        this.type = type;
        this.shape = shape;
    }

    static Input ff(int features) {
        return new Input("feedForward(" + features + ")", 3, features);
    }

    static Input ncw(int features, int time) {
        return new Input(call("recurrent", features, time), 2, features, time);
    }

    static Input nwc(int time, int features) {
        Input input = new Input(call("recurrent", features, time, "NWC"), 2, time, features);
        input.timeAxis = 1;
        return input;
    }

    static Input nchw(int c, int h, int w) {
        return new Input(call("convolutional", h, w, c), 2, c, h, w);
    }

    static Input nhwc(int h, int w, int c) {
        return new Input(call("convolutional", h, w, c, "NHWC"), 2, h, w, c);
    }

    static Input flat(int c, int h, int w) {
        return new Input(call("convolutionalFlat", h, w, c), 2, c * h * w);
    }

    static Input ncdhw(int c, int d, int h, int w) {
        return new Input(call("convolutional3D", "NCDHW", d, h, w, c), 2, c, d, h, w);
    }

    static Input ndhwc(int d, int h, int w, int c) {
        return new Input(call("convolutional3D", "NDHWC", d, h, w, c), 2, d, h, w, c);
    }

    /** An array for which the network gets no InputType. The shape includes the batch. */
    static Input untyped(int... shape) {
        return new Input(null, shape);
    }

    Input batch(int size) {
        shape[0] = size;
        return this;
    }

    Input range(double low, double high) {
        this.low = low;
        this.high = high;
        return this;
    }

    Input indices(int vocabulary) {
        this.vocabulary = vocabulary;
        return this;
    }

    /** Passes a feature mask. Masked steps hold large values, so that any leak shows. */
    Input mask(String... rows) {
        mask = rows;
        return batch(rows.length);
    }

    /** The shape of each row of the mask. An image's mask otherwise lies along its width. */
    Input maskShape(int... sizes) {
        maskShape = sizes;
        return this;
    }

    /** Fills the steps marked 0 with one value and passes no mask. */
    Input padded(double value, String... rows) {
        padding = value;
        return mask(rows);
    }

    /** One feature for each row of this input. */
    Input companion() {
        return (type == null ? untyped(1, 1) : ff(1)).batch(shape[0]);
    }

    /** This input for one training step: another batch size, and the mask's rows rotated. */
    Input forStep(int step, int size) {
        Input copy = new Input(type, shape.clone()).batch(size).range(low, high).indices(vocabulary);
        copy.timeAxis = timeAxis;
        copy.padding = padding;
        copy.maskShape = maskShape;
        copy.mask = mask == null ? null : rotated(mask, step, size);
        return copy;
    }

    static String[] rotated(String[] rows, int shift, int size) {
        String[] result = new String[size];
        Arrays.setAll(result, i -> rows[(i + shift) % rows.length]);
        return result;
    }

    InputType inputType() {
        if (type == null) {
            return null;
        }
        Spec spec = Spec.parse(type);
        try {
            return (InputType) Api.call(InputType.class, spec.name, spec.arguments.toArray());
        } catch (Api.Absent absent) {
            // Early releases take no sequence length.
            if (spec.name.equals("recurrent") && spec.arguments.size() == 2) {
                return InputType.recurrent(shape[1]);
            }
            throw absent;
        }
    }

    Npy values(Random random) {
        if (vocabulary > 0) {
            return Harness.array(shape, () -> random.nextInt(vocabulary));
        }
        Npy array = Harness.array(shape, () -> Math.round(Harness.between(random, low, high) * 50) / 50.0 + 0.01);
        for (int i = 0; mask != null && shape.length == 3 && i < array.values.length; i++) {
            int step = timeAxis == 2 ? i % shape[2] : i / shape[2] % shape[1];
            if (mask[i / (shape[1] * shape[2])].charAt(step) == '0') {
                array.values[i] = padding != null ? padding : array.values[i] * 5;
            }
        }
        return array;
    }

    Npy maskValues() {
        if (mask == null || padding != null) {
            return null;
        }
        double[] values = String.join("", mask).chars().mapToDouble(digit -> digit - '0').toArray();
        int steps = mask[0].length();
        int[] row = maskShape != null ? maskShape : shape.length == 4 ? new int[] {1, 1, steps} : new int[] {steps};
        return new Npy(IntStream.concat(IntStream.of(mask.length), IntStream.of(row)).toArray(), values);
    }

    private static String call(String method, Object... arguments) {
        return method + Arrays.toString(arguments).replace('[', '(').replace(']', ')');
    }
}
