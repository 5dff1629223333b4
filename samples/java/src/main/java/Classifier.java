import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import com.google.gson.Gson;
import java.awt.image.BufferedImage;
import java.io.File;
import java.io.IOException;
import java.util.Collections;
import java.util.Locale;
import java.util.Map;
import javax.imageio.ImageIO;

/** Labels grey images with an exported model, through ONNX Runtime and without DL4J. */
public final class Classifier implements AutoCloseable {
    private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
    private final OrtSession session;
    private final String[] labels;

    /** Make one for the whole application. Several threads may use it at once. */
    public Classifier(String model) throws OrtException {
        session = environment.createSession(model);
        Map<String, String> metadata = session.getMetadata().getCustomMetadata();
        if (!metadata.containsKey("labels") || !"true".equals(metadata.get("normalizer_inside"))) {
            session.close();
            throw new IllegalArgumentException("export the model with --labels and its normalizer");
        }
        labels = new Gson().fromJson(metadata.get("labels"), String[].class);
    }

    /** The counterpart of DL4J's output(), for one flat image in each row. */
    public float[][] output(float[][] pixels) throws OrtException {
        String name = session.getInputNames().iterator().next();
        try (OnnxTensor input = OnnxTensor.createTensor(environment, pixels);
                OrtSession.Result result = session.run(Collections.singletonMap(name, input))) {
            return (float[][]) result.get(0).getValue();
        }
    }

    @Override
    public void close() throws OrtException {
        session.close();
    }

    /** Pixels from 0 to 255, row after row. The image must already have the model's size. */
    private static float[] greyPixels(File file) throws IOException {
        BufferedImage image = ImageIO.read(file);
        if (image == null || image.getType() != BufferedImage.TYPE_BYTE_GRAY) {
            throw new IOException(file + " is not an 8-bit grey image");
        }
        int width = image.getWidth(), height = image.getHeight();
        return image.getRaster().getSamples(0, 0, width, height, 0, new float[width * height]);
    }

    public static void main(String[] args) throws IOException, OrtException {
        if (args.length < 2) {
            throw new IllegalArgumentException("usage: Classifier MODEL.onnx IMAGE...");
        }
        try (Classifier classifier = new Classifier(args[0])) {
            for (int i = 1; i < args.length; i++) {
                float[][] batch = {greyPixels(new File(args[i]))};
                float[] scores = classifier.output(batch)[0];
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
