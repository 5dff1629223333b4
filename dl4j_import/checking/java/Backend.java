import java.lang.reflect.Array;
import java.lang.reflect.Method;
import org.nd4j.linalg.api.buffer.DataBuffer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/** The parts of ND4J whose signatures differ between releases. */
public final class Backend {
    private Backend() {}

    /** Makes DOUBLE, FLOAT or HALF the type of new arrays. Up to beta3 networks have no other. */
    public static void useType(String name) throws ReflectiveOperationException {
        Class<?> type = DataBuffer.class.getMethod("dataType").getReturnType();
        Object value = type.getField(name).get(null);
        try {
            Nd4j.class.getMethod("setDefaultDataTypes", type, type).invoke(null, value, value);
        } catch (NoSuchMethodException upToBeta3) {
            // Starting ND4J resets the type, so it has to come first.
            Nd4j.factory();
            Class.forName("org.nd4j.linalg.api.buffer.util.DataTypeUtil")
                    .getMethod("setDTypeForContext", type).invoke(null, value);
        }
    }

    /** Turns off MKL-DNN and oneDNN, whose results differ from DL4J's own code. */
    public static void disableHelpers() throws ReflectiveOperationException {
        System.setProperty("org.eclipse.deeplearning4j.helpers.disable", "true");
        Nd4j.factory();
        for (String owner : new String[] {"org.nd4j.nativeblas", "org.nd4j.linalg.cpu.nativecpu.bindings"}) {
            Class<?> environment;
            try {
                environment = Class.forName(owner + ".Nd4jCpu$Environment");
            } catch (ClassNotFoundException otherRelease) {
                continue;
            }
            Object instance = environment.getMethod("getInstance").invoke(null);
            for (Method method : environment.getMethods()) {
                if (method.getName().matches("setUseMKLDNN|setUseONEDNN|allowHelpers")) {
                    method.invoke(instance, false);
                }
            }
        }
    }

    /** A new array of the current type. */
    public static INDArray toNd4j(Npy array) {
        INDArray result = Nd4j.create(array.shape, 'c');
        DataBuffer data = result.data();
        for (int i = 0; i < array.values.length; i++) {
            data.put(i, array.values[i]);
        }
        return result;
    }

    public static Npy fromNd4j(INDArray array) {
        int[] shape = shape(array);
        DataBuffer data = array.dup('c').data();
        double[] values = new double[Npy.size(shape)];
        for (int i = 0; i < values.length; i++) {
            values[i] = data.getDouble(i);
        }
        return new Npy(shape, values);
    }

    public static int[] shape(INDArray array) {
        Object axes = array.shape(); // int[] up to alpha, then long[]
        int[] shape = new int[Array.getLength(axes)];
        for (int i = 0; i < shape.length; i++) {
            shape[i] = Math.toIntExact(Array.getLong(axes, i));
        }
        return shape;
    }
}
