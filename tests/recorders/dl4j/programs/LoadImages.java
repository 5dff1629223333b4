import java.io.File;
import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.util.Arrays;
import javax.imageio.ImageIO;
import org.datavec.api.io.labels.ParentPathLabelGenerator;
import org.datavec.api.split.FileSplit;
import org.datavec.image.loader.NativeImageLoader;
import org.datavec.image.recordreader.ImageRecordReader;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Takes a folder of class folders, a folder of images, a folder for the results, and settings as
 * HEIGHT_WIDTH_CHANNELS_CROP. A result is the rank and the shape as ints, and then floats. It stays
 * empty if DataVec throws. A fifth number in a setting asks for the BufferedImage overload.
 *
 * <p>Sizes are ints in some releases and longs in others, so reflection lets one build serve all.
 */
public class LoadImages {
    public static void main(String[] args) throws Exception {
        ImageRecordReader reader = make(ImageRecordReader.class, "PathLabelGenerator", 5, 7, 3, new ParentPathLabelGenerator());
        reader.initialize(new FileSplit(new File(args[0])));
        Files.write(new File(args[2], "labels").toPath(), reader.getLabels());
        for (File image : new File(args[1]).listFiles()) {
            for (int i = 3; i < args.length; i++) {
                int[] n = Arrays.stream(args[i].split("_")).mapToInt(Integer::parseInt).toArray();
                File target = new File(args[2], image.getName() + "@" + args[i]);
                target.createNewFile();
                NativeImageLoader loader = make(NativeImageLoader.class, "boolean", n[0], n[1], n[2], n[3] == 1);
                try {
                    Files.write(target.toPath(), bytes(n.length > 4 ? loader.asMatrix(ImageIO.read(image)) : loader.asMatrix(image)));
                } catch (Exception | AssertionError | NoSuchMethodError error) {
                    System.out.println(target.getName() + ": " + error);
                }
            }
        }
    }

    static <T> T make(Class<T> type, String lastParameter, Object... values) throws Exception {
        for (Constructor<?> each : type.getConstructors()) {
            Class<?>[] parameters = each.getParameterTypes();
            if (parameters.length == 4 && parameters[3].getSimpleName().equals(lastParameter)) {
                return type.cast(each.newInstance(values));
            }
        }
        throw new NoSuchMethodException(type.getName());
    }

    static byte[] bytes(INDArray array) throws Exception {
        Object shape = INDArray.class.getMethod("shape").invoke(array);
        float[] values = array.dup('c').data().asFloat();
        int rank = Array.getLength(shape);
        ByteBuffer buffer = ByteBuffer.allocate(4 * (1 + rank + values.length)).putInt(rank);
        for (int axis = 0; axis < rank; axis++) buffer.putInt((int) Array.getLong(shape, axis));
        buffer.asFloatBuffer().put(values);
        return buffer.array();
    }
}
