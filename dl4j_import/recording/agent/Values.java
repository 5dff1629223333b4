package dl4jimport.agent;

import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.reflect.Array;
import java.lang.reflect.Method;

/** Reads an INDArray in place. ND4J's own ways to copy would allocate in the program's workspace. */
public final class Values {
    private static final ClassValue<MethodHandle> GET_DOUBLE = new ClassValue<MethodHandle>() {
        @Override
        protected MethodHandle computeValue(Class<?> buffer) {
            try {
                Method method = buffer.getMethod("getDouble", long.class);
                method.setAccessible(true);
                return MethodHandles.lookup().unreflect(method)
                        .asType(MethodType.methodType(double.class, Object.class, long.class));
            } catch (ReflectiveOperationException error) {
                throw new IllegalStateException(error);
            }
        }
    };

    public final long[] shape;
    public final long size;
    private final long[] strides;
    private final Object buffer;
    private final MethodHandle getDouble;

    public Values(Object array) throws ReflectiveOperationException {
        shape = longs(Reflect.call(array, "shape"));
        strides = longs(Reflect.call(array, "stride"));
        buffer = Reflect.call(array, "data");
        getDouble = buffer == null ? null : GET_DOUBLE.get(buffer.getClass());
        long product = buffer == null ? 0 : 1;
        for (long axis : shape) {
            product *= axis;
        }
        size = product;
    }

    /** The value at an index in C order. A view's buffer starts at the view's first value. */
    public double get(long index) {
        long offset = 0;
        for (int axis = shape.length - 1; axis >= 0 && index > 0; axis--) {
            offset += index % shape[axis] * strides[axis];
            index /= shape[axis];
        }
        try {
            return (double) getDouble.invokeExact(buffer, offset);
        } catch (Throwable error) {
            throw new IllegalStateException("cannot read an array: " + error, error);
        }
    }

    /** Whether float32 would lose digits. */
    boolean isWide() throws ReflectiveOperationException {
        return buffer != null && !Reflect.call(buffer, "dataType").toString().matches("FLOAT|HALF|BFLOAT16");
    }

    /** A hash of about so many values, evenly spread, or of all if there are no more. */
    long fingerprint(long samples) {
        long hash = size;
        long step = Math.max(1, size / samples);
        for (long i = 0; i < size; i += step) {
            hash = (Long.rotateLeft(hash, 31) ^ Double.doubleToLongBits(get(i))) * 0x9E3779B97F4A7C15L;
        }
        return hash;
    }

    /** Shapes are int[] up to 1.0.0-alpha, and long[] after it. */
    private static long[] longs(Object numbers) {
        long[] result = new long[Array.getLength(numbers)];
        for (int i = 0; i < result.length; i++) {
            result[i] = Array.getLong(numbers, i);
        }
        return result;
    }
}
