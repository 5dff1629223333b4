import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import ai.onnxruntime.TensorInfo;
import com.google.gson.Gson;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.nio.FloatBuffer;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import javax.imageio.ImageIO;

/** Labels images with an exported model, through ONNX Runtime and without DL4J. */
public final class Classifier implements AutoCloseable {
    private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
    private final OrtSession session;
    private final String[] labels;
    private final boolean isFlat;
    private final boolean takesRedFirst;

    /** Make one for the whole application. Several threads may use it at once. */
    public Classifier(String model) throws OrtException {
        session = environment.createSession(model);
        Map<String, String> metadata = session.getMetadata().getCustomMetadata();
        if (!metadata.containsKey("labels") || !"true".equals(metadata.get("normalizer_inside"))) {
            session.close();
            throw new IllegalArgumentException("export the model with --labels and its normalizer");
        }
        labels = new Gson().fromJson(metadata.get("labels"), String[].class);
        TensorInfo input = (TensorInfo) session.getInputInfo().values().iterator().next().getInfo();
        isFlat = input.getShape().length == 2;
        takesRedFirst = "true".equals(metadata.get("swap_red_blue"));
    }

    /** The counterpart of DL4J's output(). The values are in the order of the array's ravel('c'). */
    public float[][] output(float[] values, long[] shape) throws OrtException {
        String name = session.getInputNames().iterator().next();
        try (OnnxTensor input = OnnxTensor.createTensor(environment, FloatBuffer.wrap(values), shape);
                OrtSession.Result result = session.run(Collections.singletonMap(name, input))) {
            return (float[][]) result.get(0).getValue();
        }
    }

    /** Scores one image, which must already have the model's size. */
    public float[] scores(File file) throws IOException, OrtException {
        BufferedImage image = ImageIO.read(file);
        int type = image == null ? BufferedImage.TYPE_CUSTOM : image.getType();
        if (type != BufferedImage.TYPE_BYTE_GRAY && type != BufferedImage.TYPE_3BYTE_BGR) {
            throw new IOException(file + " is not an 8-bit grey or colour image without transparency");
        }
        int channels = image.getRaster().getNumBands(), height = image.getHeight(), width = image.getWidth();
        FloatBuffer pixels = FloatBuffer.allocate(channels * height * width);
        for (int channel = 0; channel < channels; channel++) {
            // Java's bands are red, green, blue. DL4J's loader gave blue, green, red.
            int band = takesRedFirst ? channel : channels - 1 - channel;
            pixels.put(image.getRaster().getSamples(0, 0, width, height, band, (float[]) null));
        }
        long[] shape = isFlat ? new long[] {1, pixels.capacity()} : new long[] {1, channels, height, width};
        return output(pixels.array(), shape)[0];
    }

    @Override
    public void close() throws OrtException {
        session.close();
    }

    public static void main(String[] args) throws IOException, OrtException {
        if (args.length < 2) {
            throw new IllegalArgumentException("usage: Classifier MODEL.onnx IMAGE...");
        }
        try (Classifier classifier = new Classifier(args[0])) {
            for (int i = 1; i < args.length; i++) {
                float[] scores = classifier.scores(new File(args[i]));
                int best = 0;
                for (int k = 1; k < scores.length; k++) {
                    best = scores[k] > scores[best] ? k : best;
                }
                String label = classifier.labels[best];
                System.out.printf(Locale.ROOT, "%s\t%s\t%.6f%n", args[i], label, scores[best]);
            }
        }
    }
}
