import java.io.*;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.util.*;
import org.deeplearning4j.iterator.CnnSentenceDataSetIterator;
import org.deeplearning4j.iterator.CnnSentenceDataSetIterator.Format;
import org.deeplearning4j.iterator.CnnSentenceDataSetIterator.UnknownWordHandling;
import org.deeplearning4j.iterator.provider.CollectionLabeledSentenceProvider;
import org.deeplearning4j.models.embeddings.loader.WordVectorSerializer;
import org.deeplearning4j.models.word2vec.Word2Vec;
import org.deeplearning4j.text.sentenceiterator.CollectionSentenceIterator;
import org.deeplearning4j.text.tokenization.tokenizer.preprocessor.CommonPreprocessor;
import org.deeplearning4j.text.tokenization.tokenizerfactory.DefaultTokenizerFactory;
import org.deeplearning4j.text.tokenization.tokenizerfactory.TokenizerFactory;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Saves word vectors in each format, and records what DL4J makes of sentences with them. */
public class SentenceFixtures {
    static final List<String> SENTENCES = Arrays.asList(
        "The soup was HOT, too hot!",
        "  cold\ttea \f and\r\nzebra (stale) bread 2024 ",
        "Crème brûlée home-made 寿司 was",
        "zebra the tea was cold and the soup was cold and the bread was stale",
        "Isn't... [te|a/]; \"soup\"? was",
        "hot\u00a0tea hot\u000btea hot\u2003tea hot\0tea soup\u0663 bread",
        "ΟΔΟΣ ΟΔΟΣ-Α Α-Σ Σ ΟΔΟΣ. İZMİR STRAẞE ǅ 𐐀 tea",
        "UNK soup");
    static final String TRAINING = "the soup was hot too cold tea and stale bread crème brûlée "
        + "home-made 寿司 isnt οδος οδοσ-α α-ς σ i̇zmi̇r straße ǆ 𐐨 The HOT,";

    public static void main(String[] args) throws Exception {
        File folder = new File(args[0]);
        folder.mkdirs();
        Word2Vec plain = trained(TRAINING), withUnknown = trained(TRAINING + " UNK");
        WordVectorSerializer.writeWordVectors(plain.lookupTable(), new File(folder, "encoded.txt"));
        WordVectorSerializer.writeWordVectors(plain, new File(folder, "plain.txt"));
        WordVectorSerializer.writeWord2VecModel(withUnknown, new File(folder, "model.zip"));
        try (OutputStream out = new FileOutputStream(new File(folder, "arrays.zip"))) {
            WordVectorSerializer.writeWord2Vec(plain, out);
        }
        writeGoogle(plain, new File(folder, "google.bin"));

        Map<String, Object> vectors = new TreeMap<>();
        List<Object> batches = new ArrayList<>();
        for (String name : "encoded.txt plain.txt model.zip arrays.zip google.bin".split(" ")) {
            // A lookup in what DL4J restores from the zip of arrays throws.
            Word2Vec read = name.equals("arrays.zip")
                ? plain : WordVectorSerializer.readWord2VecModel(new File(folder, name));
            Map<String, Object> rows = new LinkedHashMap<>();
            for (int index = 0; index < read.vocab().numWords(); index++) {
                String word = read.vocab().wordAtIndex(index);
                rows.put(word, read.getWordVector(word));
            }
            vectors.put(name, rows);
            if (name.equals("encoded.txt") || name.equals("model.zip"))
                for (String layout : Arrays.asList("sequence", "image", "image_transposed"))
                    for (int flags = 0; flags < 8; flags++)
                        batches.add(batch(name, read, layout, flags));
        }
        Map<String, Object> all = new TreeMap<>();
        List<Object> tokens = new ArrayList<>();
        for (String sentence : SENTENCES) tokens.add(tokenizer(true).create(sentence).getTokens());
        all.put("sentences", SENTENCES);
        all.put("tokens", tokens);
        all.put("vectors", vectors);
        all.put("batches", batches);
        try (OutputStream out = new java.util.zip.GZIPOutputStream(
                new FileOutputStream(new File(folder, "recorded.json.gz")))) {
            out.write(new ObjectMapper().writeValueAsString(all).getBytes(StandardCharsets.UTF_8));
        }
        System.exit(0);
    }

    static Word2Vec trained(String text) {
        Word2Vec vectors = new Word2Vec.Builder().minWordFrequency(1).layerSize(5).seed(3).workers(1)
            .iterate(new CollectionSentenceIterator(Arrays.asList(text, text, text)))
            .tokenizerFactory(tokenizer(false)).build();
        vectors.fit();
        return vectors;
    }

    static TokenizerFactory tokenizer(boolean common) {
        TokenizerFactory factory = new DefaultTokenizerFactory();
        if (common) factory.setTokenPreProcessor(new CommonPreprocessor());
        return factory;
    }

    /** DL4J reads this format, and has no writer for it. */
    static void writeGoogle(Word2Vec vectors, File file) throws IOException {
        ByteBuffer out = ByteBuffer.allocate(1 << 16).order(ByteOrder.LITTLE_ENDIAN);
        out.put((vectors.vocab().numWords() + " 5\n").getBytes(StandardCharsets.UTF_8));
        for (String word : new TreeSet<>(vectors.vocab().words())) {
            out.put((word + " ").getBytes(StandardCharsets.UTF_8));
            for (double value : vectors.getWordVector(word)) out.putFloat((float) value);
            out.put((byte) '\n');
        }
        Files.write(file.toPath(), Arrays.copyOf(out.array(), out.position()));
    }

    static Object batch(String name, Word2Vec vectors, String layout, int flags) {
        boolean common = (flags & 1) > 0, unit = (flags & 2) > 0, remove = (flags & 4) > 0;
        int maxLength = remove ? 7 : 11;
        List<String> labels = Collections.nCopies(SENTENCES.size(), "any");
        DataSet data = new CnnSentenceDataSetIterator.Builder(
                layout.equals("sequence") ? Format.RNN : Format.CNN2D)
            .sentenceProvider(new CollectionLabeledSentenceProvider(SENTENCES, labels, null))
            .wordVectors(vectors).tokenizerFactory(tokenizer(common)).useNormalizedWordVectors(unit)
            .unknownWordHandling(
                remove ? UnknownWordHandling.RemoveWord : UnknownWordHandling.UseUnknownVector)
            .sentencesAlongHeight(!layout.equals("image_transposed"))
            .maxSentenceLength(maxLength).minibatchSize(SENTENCES.size()).build().next();
        Map<String, Object> settings = new TreeMap<>(), result = new TreeMap<>();
        settings.put("layout", layout);
        settings.put("max_length", maxLength);
        settings.put("preprocessor", common ? "common" : null);
        settings.put("unit_vectors", unit);
        settings.put("unknown", remove ? "remove" : "vector");
        result.put("file", name);
        result.put("settings", settings);
        result.put("arrays", Arrays.asList(
            listed(data.getFeatures()), listed(data.getFeaturesMaskArray())));
        return result;
    }

    static Object listed(INDArray array) {
        return Arrays.asList(array.shape(), array.dup('c').data().asFloat());
    }
}
