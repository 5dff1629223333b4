package dl4jimport.agent;

import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.function.LongToDoubleFunction;

/** A copy of an array, and its form in a NumPy file. */
public final class Tensor {
    private final long[] shape;
    private final boolean wide;
    private final ByteBuffer bytes;

    private Tensor(long[] shape, long size, boolean wide, LongToDoubleFunction values) {
        this.shape = shape;
        this.wide = wide;
        bytes = buffer(size, wide);
        fill(bytes, wide, values, 0, size);
    }

    public static Tensor of(Values values) throws ReflectiveOperationException {
        return new Tensor(values.shape, values.size, values.isWide(), values::get);
    }

    static Tensor of(int[] classes) {
        return new Tensor(new long[] {classes.length}, classes.length, true, i -> classes[(int) i]);
    }

    /** Gives the file's name. */
    public String write(String stem) throws IOException {
        File file = Journal.newFile(stem, ".npy");
        try (DataOutputStream out = open(file, shape, wide)) {
            out.write(bytes.array());
        }
        return Journal.keep(file);
    }

    /** Writes an array as a vector, a block at a time, since parameters may not fit the heap. */
    static String writeFlat(Values values, String stem) throws IOException, ReflectiveOperationException {
        File file = Journal.newFile(stem, ".npy");
        boolean wide = values.isWide();
        int blockSize = 8192;
        ByteBuffer block = buffer(blockSize, wide);
        try (DataOutputStream out = open(file, new long[] {values.size}, wide)) {
            for (long start = 0; start < values.size; start += blockSize) {
                int length = fill(block, wide, values::get, start, Math.min(start + blockSize, values.size));
                out.write(block.array(), 0, length);
            }
        }
        return Journal.keep(file);
    }

    private static ByteBuffer buffer(long size, boolean wide) {
        return ByteBuffer.allocate(Math.toIntExact(size * (wide ? 8 : 4))).order(ByteOrder.LITTLE_ENDIAN);
    }

    private static int fill(ByteBuffer into, boolean wide, LongToDoubleFunction values, long start, long end) {
        int at = 0;
        for (long i = start; i < end; i++, at += wide ? 8 : 4) {
            if (wide) {
                into.putDouble(at, values.applyAsDouble(i));
            } else {
                into.putFloat(at, (float) values.applyAsDouble(i));
            }
        }
        return at;
    }

    private static DataOutputStream open(File file, long[] shape, boolean wide) throws IOException {
        StringBuilder header = new StringBuilder("{'descr': '").append(wide ? "<f8" : "<f4");
        header.append("', 'fortran_order': False, 'shape': (");
        for (long axis : shape) {
            header.append(axis).append(", ");
        }
        header.append(")}");
        String magic = "\u0093NUMPY\1\0";
        while ((magic.length() + 2 + header.length() + 1) % 64 != 0) {
            header.append(' ');
        }
        header.append('\n');
        DataOutputStream out = new DataOutputStream(new BufferedOutputStream(new FileOutputStream(file)));
        out.writeBytes(magic);
        out.writeShort(Short.reverseBytes((short) header.length()));
        out.writeBytes(header.toString());
        return out;
    }
}
