import java.util.Arrays;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.function.ToDoubleFunction;

/**
 * The labels of one output. Sizes are given in the order of the array, without the batch. Values
 * are binary fractions, which compress well.
 */
final class Labels {
    private final int[] sizes;
    private final BiFunction<int[], Random, Npy> maker;
    private String[] maskRows;
    private int[] maskSizes;
    private boolean isFractional;
    private int rows = 1;

    private Labels(int[] sizes, BiFunction<int[], Random, Npy> maker) {
        this.sizes = sizes;
        this.maker = maker;
    }

    /** One-hot along the first axis after the batch. */
    static Labels classes(int... sizes) {
        return new Labels(sizes, (shape, random) -> oneHot(shape, 1, random));
    }

    static Labels classesLast(int... sizes) {
        return new Labels(sizes, (shape, random) -> oneHot(shape, sizes.length, random));
    }

    /** Rows that sum to 1 and hold no 1. */
    static Labels distribution(int size) {
        return new Labels(new int[] {size}, (shape, random) -> {
            Npy result = oneHot(shape, 1, random);
            Npy other = oneHot(shape, 1, random);
            Arrays.setAll(result.values,
                    i -> result.values[i] / 2 + other.values[i] / 4
                            + (i % size == 0 ? 0.1875 : i % size == 1 ? 0.0625 : 0));
            return result;
        });
    }

    static Labels real(int... sizes) {
        return each(sizes, random -> (random.nextInt(16) - 7.5) / 8);
    }

    /** Between 0 and 1, and never either. */
    static Labels positive(int... sizes) {
        return each(sizes, random -> (random.nextInt(8) + 0.5) / 8);
    }

    static Labels below(int bound, int... sizes) {
        return each(sizes, random -> random.nextInt(bound));
    }

    static Labels signs(int... sizes) {
        return each(sizes, random -> random.nextBoolean() ? 1 : -1);
    }

    /** For YOLO2: about a third of the cells hold the corners of a box centred there, and its class. */
    static Labels boxes(int classes, int height, int width) {
        return new Labels(new int[] {4 + classes, height, width}, (shape, random) -> {
            double[] values = new double[Npy.size(shape)];
            int cells = height * width;
            for (int i = 0; i < shape[0] * cells; i++) {
                if (random.nextInt(3) != 0) {
                    continue;
                }
                int first = i / cells * shape[1] * cells + i % cells;
                int[] cell = {i % width, i % cells / width};
                for (int axis = 0; axis < 2; axis++) {
                    double centre = cell[axis] + (random.nextInt(7) + 1) / 8.0;
                    double half = (random.nextInt(6) + 2) / 8.0;
                    values[first + axis * cells] = centre - half;
                    values[first + (axis + 2) * cells] = centre + half;
                }
                values[first + (4 + random.nextInt(classes)) * cells] = 1;
            }
            return new Npy(shape, values);
        });
    }

    /** A mask over time steps, whose rows rotate as those of an input's mask do. */
    Labels mask(String... rows) {
        maskRows = rows;
        return this;
    }

    /** A random mask of these sizes. */
    Labels randomMask(int... sizes) {
        maskSizes = sizes;
        return this;
    }

    /** A random mask of quarters, up to 2. */
    Labels fractionalMask(int... sizes) {
        isFractional = true;
        return randomMask(sizes);
    }

    /** For an output with several rows for each example. */
    Labels rows(int count) {
        rows = count;
        return this;
    }

    Npy values(int batch, Random random) {
        return maker.apply(withBatch(batch * rows, sizes), random);
    }

    Npy maskValues(int step, int batch, Random random) {
        if (maskRows != null) {
            String digits = String.join("", Input.rotated(maskRows, step, batch));
            return new Npy(new int[] {batch, maskRows[0].length()}, digits.chars().mapToDouble(d -> d - '0').toArray());
        }
        return maskSizes == null ? null : Harness.array(withBatch(batch * rows, maskSizes),
                () -> isFractional ? random.nextInt(9) / 4.0 : Math.min(1, random.nextInt(3)));
    }

    private static Labels each(int[] sizes, ToDoubleFunction<Random> value) {
        return new Labels(sizes, (shape, random) -> Harness.array(shape, () -> value.applyAsDouble(random)));
    }

    private static Npy oneHot(int[] shape, int axis, Random random) {
        double[] values = new double[Npy.size(shape)];
        int inner = Npy.size(Arrays.copyOfRange(shape, axis + 1, shape.length));
        for (int i = 0; i < values.length / shape[axis]; i++) {
            values[(i / inner * shape[axis] + random.nextInt(shape[axis])) * inner + i % inner] = 1;
        }
        return new Npy(shape, values);
    }

    private static int[] withBatch(int batch, int[] sizes) {
        int[] shape = new int[sizes.length + 1];
        Arrays.setAll(shape, i -> i == 0 ? batch : sizes[i - 1]);
        return shape;
    }
}
