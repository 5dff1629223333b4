import java.awt.image.BufferedImage;
import java.io.File;
import java.net.URI;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import javax.imageio.ImageIO;
import org.datavec.api.io.labels.ParentPathLabelGenerator;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.split.CollectionInputSplit;
import org.datavec.api.split.FileSplit;
import org.datavec.image.loader.NativeImageLoader;
import org.datavec.image.recordreader.ImageRecordReader;
import org.deeplearning4j.datasets.datavec.RecordReaderDataSetIterator;
import org.deeplearning4j.iterator.CnnSentenceDataSetIterator;
import org.deeplearning4j.iterator.provider.CollectionLabeledSentenceProvider;
import org.deeplearning4j.models.embeddings.loader.WordVectorSerializer;
import org.deeplearning4j.nn.conf.ConvolutionMode;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;
import org.deeplearning4j.nn.conf.graph.MergeVertex;
import org.deeplearning4j.nn.conf.inputs.InputType;
import org.deeplearning4j.nn.conf.layers.*;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.text.tokenization.tokenizer.preprocessor.CommonPreprocessor;
import org.deeplearning4j.text.tokenization.tokenizerfactory.DefaultTokenizerFactory;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.dataset.api.preprocessor.DataNormalization;
import org.nd4j.linalg.dataset.api.preprocessor.ImagePreProcessingScaler;
import org.nd4j.linalg.dataset.api.preprocessor.NormalizerStandardize;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.learning.config.Adam;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;

/**
 * Trains an image, a text and a table model from raw files. Each gets model.zip and its scores, and
 * then, after three more steps, its parameters and scores again. Usage: OUT_DIR.
 */
public final class RawModels {
    private static final int BATCH = 4;
    private static final int EXAMPLES = 3 * BATCH;
    private static final int EPOCHS = 10;
    private static final int HEIGHT = 9;
    private static final int WIDTH = 11;
    private static final int VECTOR = 6;
    private static final String[] WORDS = {
        "the", "film", "was", "good", "bad", "dull", "great", "not", "very", "plot", "dont", "café"
    };
    private static final String[] SENTENCES = {
        "The film was GOOD!", "bad", "Not good, not bad (1999).", "very very dull plot",
        "Great café", "Don't... the plot was not very good, the film was very dull",
        "good plot, zzz dull film", "great", "=the film was \"bad\"", "very good\tfilm",
        "was the plot good?", "Dull; very bad."
    };
    private static final String[] MOODS = {
        "pos", "neg", "Mixed", "neg", "pos", "neg", "Mixed", "pos", "neg", "pos", "Mixed", "neg"
    };

    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        images(folder(new File(args[0]), "images"));
        text(folder(new File(args[0]), "text"));
        table(folder(new File(args[0]), "table"));
    }

    private static void images(File folder) throws Exception {
        Random random = new Random(1);
        String[] classes = {"10", "2", "Dog", "ant"};
        List<URI> files = new ArrayList<>();
        for (int i = 0; i < EXAMPLES; i++) {
            String format = i % 3 == 2 ? "jpg" : "png";
            File parent = folder(folder, "data/" + classes[i / 3]);
            File file = new File(parent, i % 3 + "." + format);
            ImageIO.write(picture(i / 3, random), format, file);
            files.add(file.toURI());
        }
        ImageRecordReader reader =
                new ImageRecordReader(HEIGHT, WIDTH, 3, new ParentPathLabelGenerator());
        reader.initialize(new CollectionInputSplit(files));
        Files.write(new File(folder, "labels.txt").toPath(), reader.getLabels());
        DataSetIterator data = new RecordReaderDataSetIterator(reader, BATCH, 1, classes.length);
        MultiLayerNetwork net = new MultiLayerNetwork(settings().list()
                .layer(new ConvolutionLayer.Builder(3, 2).nOut(5).build())
                .layer(new SubsamplingLayer.Builder(PoolingType.AVG).build())
                .layer(output(classes.length).build())
                .setInputType(InputType.convolutional(HEIGHT, WIDTH, 3))
                .build());
        List<INDArray> pixels = new ArrayList<>();
        for (URI file : files) {
            pixels.add(new NativeImageLoader(HEIGHT, WIDTH, 3).asMatrix(new File(file)));
        }
        INDArray features = Nd4j.concat(0, pixels.toArray(new INDArray[0]));
        record(folder, net, data, new ImagePreProcessingScaler(-1, 1), features);
    }

    private static BufferedImage picture(int kind, Random random) {
        BufferedImage image = new BufferedImage(
                7 + random.nextInt(14), 6 + random.nextInt(14), BufferedImage.TYPE_INT_RGB);
        for (int y = 0; y < image.getHeight(); y++) {
            for (int x = 0; x < image.getWidth(); x++) {
                image.setRGB(x, y, random.nextInt(1 << 24) | (kind < 3 ? 0x80 << 8 * kind : 0));
            }
        }
        return image;
    }

    private static void table(File folder) throws Exception {
        Random random = new Random(2);
        List<String> rows = new ArrayList<>();
        for (int i = 0; i < EXAMPLES; i++) {
            int kind = random.nextInt(3);
            rows.add(String.format(Locale.ROOT, "%.2f,%.1f,%d,%.3f,%d",
                    kind + random.nextGaussian(), 900 + 70 * random.nextGaussian(), kind,
                    0.1 * random.nextGaussian() - 0.1 * kind, random.nextInt(40)));
        }
        File file = Files.write(new File(folder, "data.csv").toPath(), rows).toFile();
        CSVRecordReader reader = new CSVRecordReader();
        reader.initialize(new FileSplit(file));
        INDArray features =
                new RecordReaderDataSetIterator(reader, EXAMPLES, 2, 3).next().getFeatures();
        reader.reset();
        DataSetIterator data = new RecordReaderDataSetIterator(reader, BATCH, 2, 3);
        NormalizerStandardize normalizer = new NormalizerStandardize();
        normalizer.fit(data);
        MultiLayerNetwork net = new MultiLayerNetwork(settings().list()
                .layer(new DenseLayer.Builder().nIn(4).nOut(7).build())
                .layer(output(3).nIn(7).build())
                .build());
        record(folder, net, data, normalizer, features);
    }

    private static void record(File folder, MultiLayerNetwork net, DataSetIterator data,
            DataNormalization normalizer, INDArray features) throws Exception {
        net.init();
        data.setPreProcessor(normalizer);
        normalizer.transform(features);
        net.fit(data, EPOCHS);
        ModelSerializer.writeModel(net, new File(folder, "model.zip"), true);
        ModelSerializer.addNormalizerToModel(new File(folder, "model.zip"), normalizer);
        Fixtures.writeNpy(new File(folder, "scores.npy"), net.output(features));
        net.fit(data, 1);
        Fixtures.writeNpy(new File(folder, "trained_parameters.npy"), net.params());
        Fixtures.writeNpy(new File(folder, "trained_scores.npy"), net.output(features));
    }

    private static void text(File folder) throws Exception {
        Random random = new Random(3);
        List<String> lines = new ArrayList<>();
        for (String word : WORDS) {
            StringBuilder line = new StringBuilder(word);
            for (int i = 0; i < VECTOR; i++) {
                line.append(String.format(Locale.ROOT, " %.4f", random.nextGaussian()));
            }
            lines.add(line.toString());
        }
        File vectors = Files.write(new File(folder, "vectors.txt").toPath(), lines).toFile();
        Files.write(new File(folder, "sentences.txt").toPath(), Arrays.asList(SENTENCES));
        Files.write(new File(folder, "moods.txt").toPath(), Arrays.asList(MOODS));
        DefaultTokenizerFactory tokens = new DefaultTokenizerFactory();
        tokens.setTokenPreProcessor(new CommonPreprocessor());
        CnnSentenceDataSetIterator data =
                new CnnSentenceDataSetIterator.Builder(CnnSentenceDataSetIterator.Format.CNN2D)
                        .sentenceProvider(new CollectionLabeledSentenceProvider(
                                Arrays.asList(SENTENCES), Arrays.asList(MOODS), null))
                        .wordVectors(WordVectorSerializer.readWord2VecModel(vectors))
                        .tokenizerFactory(tokens)
                        .minibatchSize(BATCH)
                        .maxSentenceLength(8)
                        .build();
        Files.write(new File(folder, "labels.txt").toPath(), data.getLabels());
        ComputationGraph net = new ComputationGraph(settings()
                .convolutionMode(ConvolutionMode.Same)
                .graphBuilder()
                .addInputs("words")
                .addLayer("pairs", overWords(2), "words")
                .addLayer("triples", overWords(3), "words")
                .addVertex("both", new MergeVertex(), "pairs", "triples")
                .addLayer("pool", new GlobalPoolingLayer.Builder(PoolingType.MAX).build(), "both")
                .addLayer("mood", output(3).nIn(10).build(), "pool")
                .setOutputs("mood")
                .build());
        net.init();
        net.fit(data, EPOCHS);
        ModelSerializer.writeModel(net, new File(folder, "model.zip"), true);
        Fixtures.writeNpy(new File(folder, "scores.npy"), oneByOne(net, data));
        net.fit(data, 1);
        Fixtures.writeNpy(new File(folder, "trained_parameters.npy"), net.params());
        Fixtures.writeNpy(new File(folder, "trained_scores.npy"), oneByOne(net, data));
    }

    private static INDArray oneByOne(ComputationGraph net, CnnSentenceDataSetIterator data) {
        return Nd4j.vstack(Arrays.stream(SENTENCES)
                .map(sentence -> net.outputSingle(data.loadSingleSentence(sentence)))
                .toArray(INDArray[]::new));
    }

    private static Layer overWords(int count) {
        return new ConvolutionLayer.Builder(count, VECTOR).stride(1, VECTOR).nIn(1).nOut(5).build();
    }

    private static NeuralNetConfiguration.Builder settings() {
        return new NeuralNetConfiguration.Builder()
                .seed(5).updater(new Adam(0.01)).l2(1e-3).activation(Activation.TANH);
    }

    private static OutputLayer.Builder output(int classes) {
        return new OutputLayer.Builder(LossFunction.MCXENT)
                .nOut(classes).activation(Activation.SOFTMAX);
    }

    private static File folder(File parent, String name) throws Exception {
        return Files.createDirectories(new File(parent, name).toPath()).toFile();
    }
}
