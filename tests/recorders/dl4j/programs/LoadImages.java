import java.io.File;
import org.datavec.image.loader.NativeImageLoader;
import org.nd4j.linalg.factory.Nd4j;

/** Takes a folder of images, a folder for the arrays, and settings as HEIGHT_WIDTH_CHANNELS_CROP. */
public class LoadImages {
    public static void main(String[] args) throws Exception {
        for (File image : new File(args[0]).listFiles()) {
            for (int i = 2; i < args.length; i++) {
                long[] n = java.util.Arrays.stream(args[i].split("_")).mapToLong(Long::parseLong).toArray();
                NativeImageLoader loader = new NativeImageLoader(n[0], n[1], n[2], n[3] == 1);
                File target = new File(args[1], image.getName() + "@" + args[i] + ".npy");
                try {
                    Nd4j.writeAsNumpy(loader.asMatrix(image), target);
                } catch (Exception error) {
                    System.out.println(target.getName() + ": " + error);
                }
            }
        }
    }
}
