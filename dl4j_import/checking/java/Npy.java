import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An array in C order that does not depend on ND4J, and its form in a NumPy file. */
public final class Npy {
    private static final byte[] MAGIC = {(byte) 0x93, 'N', 'U', 'M', 'P', 'Y'};
    private static final Pattern HEADER = Pattern.compile(
            "'descr': '[<|](\\w+)', 'fortran_order': False, 'shape': \\(([\\d, ]*)\\)");

    public final int[] shape;
    public final double[] values;

    public Npy(int[] shape, double[] values) {
        if (size(shape) != values.length) {
            throw new IllegalArgumentException(
                    values.length + " values do not fill the shape " + Arrays.toString(shape));
        }
        this.shape = shape;
        this.values = values;
    }

    public static int size(int[] shape) {
        return Arrays.stream(shape).reduce(1, Math::multiplyExact);
    }

    /** Reads little-endian float32 or float64 in C order. */
    public static Npy read(Path file) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(Files.readAllBytes(file)).order(ByteOrder.LITTLE_ENDIAN);
        byte[] magic = new byte[MAGIC.length];
        bytes.get(magic);
        if (!Arrays.equals(magic, MAGIC)) {
            throw new IOException(file.getFileName() + " is not a .npy file");
        }
        boolean shortHeader = (bytes.getShort() & 0xff) == 1;
        byte[] text = new byte[shortHeader ? bytes.getShort() & 0xffff : bytes.getInt()];
        bytes.get(text);
        Matcher header = HEADER.matcher(new String(text, StandardCharsets.US_ASCII));
        if (!header.find() || !header.group(1).matches("f[48]")) {
            throw new IOException(file.getFileName() + " must hold float32 or float64 in C order");
        }
        int[] shape = Arrays.stream(header.group(2).split("[, ]+"))
                .filter(axis -> !axis.isEmpty()).mapToInt(Integer::parseInt).toArray();
        boolean wide = header.group(1).equals("f8");
        double[] values = new double[size(shape)];
        for (int i = 0; i < values.length; i++) {
            values[i] = wide ? bytes.getDouble() : bytes.getFloat();
        }
        return new Npy(shape, values);
    }

    /** The content of a .npy file: float64 if {@code wide}, else float32. */
    public byte[] toBytes(boolean wide) {
        StringBuilder text = new StringBuilder("{'descr': '").append(wide ? "<f8" : "<f4");
        text.append("', 'fortran_order': False, 'shape': (");
        for (int axis : shape) {
            text.append(axis).append(", ");
        }
        text.append(")}");
        int prefix = MAGIC.length + 4;
        while ((prefix + text.length() + 1) % 64 != 0) {
            text.append(' ');
        }
        byte[] header = text.append('\n').toString().getBytes(StandardCharsets.US_ASCII);
        ByteBuffer bytes = ByteBuffer
                .allocate(prefix + header.length + values.length * (wide ? 8 : 4))
                .order(ByteOrder.LITTLE_ENDIAN);
        bytes.put(MAGIC).put((byte) 1).put((byte) 0).putShort((short) header.length).put(header);
        for (double value : values) {
            if (wide) {
                bytes.putDouble(value);
            } else {
                bytes.putFloat((float) value);
            }
        }
        return bytes.array();
    }
}
