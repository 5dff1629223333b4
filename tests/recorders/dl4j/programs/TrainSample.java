import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.Arrays;
import java.util.Random;
import org.deeplearning4j.nn.conf.MultiLayerConfiguration;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.nn.weights.WeightInit;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/** Trains the shape classifier in samples/shapes on images drawn here. Usage: OUT_DIR. */
public final class TrainSample {
    private static final String[] CLASSES = {"circle", "square", "triangle", "cross"};
    private static final int SIDE = 16;
    private static final int BATCH = 64;
    private static final int STEPS = 2000;
    private static final int HELD_OUT = 4000;
    private static final int SHOWN = 16;

    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        MultiLayerNetwork net = new MultiLayerNetwork(configuration());
        net.init();
        Random training = new Random(1);
        for (int step = 0; step < STEPS; step++) {
            net.fit(draw(BATCH, training));
        }

        DataSet heldOut = draw(HELD_OUT, new Random(2));
        int[] truth = heldOut.getLabels().argMax(1).toIntVector();
        int[] predicted = net.predict(heldOut.getFeatures());
        int right = 0;
        for (int i = 0; i < HELD_OUT; i++) {
            right += truth[i] == predicted[i] ? 1 : 0;
        }
        System.out.printf("held-out accuracy: %d of %d%n", right, HELD_OUT);
        if (right <= 0.95 * HELD_OUT) {
            throw new IllegalStateException("the sample must get over 95% right");
        }

        File folder = new File(args[0]);
        folder.mkdirs();
        INDArray images = ((DataSet) heldOut.getRange(0, SHOWN)).getFeatures().dup('c');
        ModelSerializer.writeModel(net, new File(folder, "model.zip"), true);
        Fixtures.writeNpy(new File(folder, "images.npy"), images);
        Fixtures.writeNpy(new File(folder, "dl4j_output.npy"), net.output(images));
        String[] labels = new String[SHOWN];
        Arrays.setAll(labels, i -> CLASSES[truth[i]]);
        writeLines(new File(folder, "labels.txt"), labels);
        writeLines(new File(folder, "classes.txt"), CLASSES);
    }

    private static MultiLayerConfiguration configuration() {
        return new NeuralNetConfiguration.Builder()
                .seed(7)
                .updater(new Adam(2e-3))
                .weightInit(WeightInit.RELU)
                .activation(Activation.RELU)
                .list()
                .layer(new ConvolutionLayer.Builder(5, 5).name("conv1").nOut(8).build())
                .layer(maxPool("pool1"))
                .layer(new ConvolutionLayer.Builder(3, 3).name("conv2").nOut(24).build())
                .layer(maxPool("pool2"))
                .layer(new DenseLayer.Builder().name("hidden").nOut(48).dropOut(0.9).build())
                .layer(new OutputLayer.Builder(LossFunction.MCXENT)
                        .name("shape").nOut(CLASSES.length).activation(Activation.SOFTMAX).build())
                .setInputType(InputType.convolutionalFlat(SIDE, SIDE, 1))
                .build();
    }

    private static Layer maxPool(String name) {
        return new SubsamplingLayer.Builder(PoolingType.MAX)
                .name(name).kernelSize(2, 2).stride(2, 2).build();
    }

    private static DataSet draw(int count, Random random) {
        float[][] images = new float[count][];
        float[][] labels = new float[count][CLASSES.length];
        for (int i = 0; i < count; i++) {
            int shape = random.nextInt(CLASSES.length);
            images[i] = image(CLASSES[shape], random);
            labels[i][shape] = 1;
        }
        return new DataSet(Nd4j.create(images), Nd4j.create(labels));
    }

    private static float[] image(String shape, Random random) {
        double radius = 3 + 3 * random.nextDouble();
        double room = SIDE - 2 - 2 * radius;
        double centreX = 0.5 + radius + room * random.nextDouble();
        double centreY = 0.5 + radius + room * random.nextDouble();
        double ink = 0.7 + 0.3 * random.nextDouble();
        float[] pixels = new float[SIDE * SIDE];
        for (int i = 0; i < pixels.length; i++) {
            double distance = distance(shape, i % SIDE - centreX, i / SIDE - centreY, radius);
            double value = ink * clip(1.2 - distance) + 0.1 * random.nextGaussian();
            pixels[i] = (float) clip(value);
        }
        return pixels;
    }

    /** Roughly how many pixels the point lies from the shape's outline. */
    private static double distance(String shape, double x, double y, double radius) {
        double across = Math.abs(x);
        double down = Math.abs(y);
        switch (shape) {
            case "circle":
                return Math.abs(Math.hypot(x, y) - radius);
            case "square":
                return Math.abs(Math.max(across, down) - radius);
            case "triangle":
                return Math.abs(Math.max(y - radius, (2 * across - y - radius) / Math.sqrt(5)));
            default:
                return Math.max(Math.min(across, down), Math.max(across, down) - radius);
        }
    }

    private static double clip(double value) {
        return Math.max(0, Math.min(1, value));
    }

    private static void writeLines(File file, String[] lines) throws Exception {
        String text = String.join("\n", lines) + "\n";
        Files.write(file.toPath(), text.getBytes(StandardCharsets.UTF_8));
    }
}
