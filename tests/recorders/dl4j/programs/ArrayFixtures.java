import java.io.File;
import java.lang.reflect.Method;
import java.util.Arrays;
import java.util.Locale;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Writes known arrays with Nd4j.write, named SHAPE_ORDER_DTYPE.bin. Usage: OUT_DIR DTYPE...
 *
 * <p>Element i in C order is 0.25 * i - 1, or i - 4 in the integer types.
 */
public final class ArrayFixtures {
    public static void main(String[] args) throws Exception {
        File folder = new File(args[0]);
        folder.mkdirs();
        for (String type : Arrays.copyOfRange(args, 1, args.length)) {
            writeAll(folder, type);
        }
    }

    private static void writeAll(File folder, String type) throws Exception {
        INDArray block = known(type, 2, 3, 4);
        // The same values, held in memory with the axes in the order 1, 2, 0.
        INDArray permuted = block.permute(1, 2, 0).dup('c').permute(2, 0, 1);
        write(folder, "2x3x4_c_" + type, block);
        write(folder, "2x3x4_f_" + type, block.dup('f'));
        write(folder, "2x3x4_permuted_" + type, permuted);
        write(folder, "1x5_c_" + type, known(type, 1, 5));
        INDArray scalar = cast(Nd4j.scalar(value(type, 0)), type);
        write(folder, (scalar.rank() == 0 ? "scalar" : "1x1") + "_c_" + type, scalar);
        if (type.equals("float") || type.equals("double")) {
            for (String codec : new String[] {"GZIP", "FLOAT16", "NOOP"}) {
                if (Nd4j.getCompressor().getAvailableCompressors().contains(codec)) {
                    String name = "2x3x4_c_" + type + "_" + codec.toLowerCase(Locale.ROOT);
                    write(folder, name, Nd4j.getCompressor().compress(block.dup(), codec));
                }
            }
        }
    }

    private static double value(String type, int index) {
        return type.equals("int") || type.equals("long") ? index - 4 : 0.25 * index - 1;
    }

    private static INDArray known(String type, int... shape) throws Exception {
        if (castMethod() == null) {
            Backend.useType(type.toUpperCase(Locale.ROOT));
        }
        double[] values = new double[Arrays.stream(shape).reduce(1, (a, b) -> a * b)];
        Arrays.setAll(values, i -> value(type, i));
        return cast(Nd4j.create(values, shape, 'c'), type);
    }

    /** Null before 1.0.0-beta4, when one global setting chose the type of every array. */
    private static Method castMethod() {
        return Arrays.stream(INDArray.class.getMethods())
                .filter(method -> method.getName().equals("castTo"))
                .findFirst()
                .orElse(null);
    }

    private static INDArray cast(INDArray array, String type) throws Exception {
        Method castTo = castMethod();
        if (castTo == null) {
            return array;
        }
        Object dataType =
                castTo.getParameterTypes()[0].getField(type.toUpperCase(Locale.ROOT)).get(null);
        return (INDArray) castTo.invoke(array, dataType);
    }

    private static void write(File folder, String name, INDArray array) throws Exception {
        Nd4j.saveBinary(array, new File(folder, name + ".bin"));
    }
}
