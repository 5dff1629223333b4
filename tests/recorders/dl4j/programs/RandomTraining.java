import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * Records the training of small seeded random networks. The arguments are those of RandomGraphs.
 *
 * <p>A network takes two steps, is saved, and the same object takes three more. The recording is as
 * Training.java describes it, with the raw data, and with parameters_s.npy from after each step.
 */
public final class RandomTraining {
    private static final int WARM_UP = 2;
    private static final int STEPS = 3;

    private final RandomGraphsTally tally;
    private final RandomGraphsDice dice;
    // Drawn once per seed, so that redrawing cannot favour one kind of network.
    /** Whether to draw only what Keras's own loss and optimizers can do. */
    private final boolean plain;
    private final boolean sequential;
    private final boolean wide;
    private final boolean masked;
    private final int vertices;

    private RandomTraining(RandomGraphsTally tally) {
        this.tally = tally;
        RandomGraphsDice kind = new RandomGraphsDice(~tally.seed);
        plain = kind.chance(0.4);
        sequential = kind.chance(0.4);
        wide = !plain && kind.chance(0.85);
        masked = kind.nextBoolean();
        vertices = kind.between(3, 6);
        dice = new RandomGraphsDice(kind.nextLong() + tally.redraws);
    }

    public static void main(String[] args) throws Exception {
        RandomGraphs.drawAll(args, (tally, file) -> new RandomTraining(tally).draw(file));
    }

    private void draw(Path file) throws Exception {
        Backend.useType(wide ? "DOUBLE" : "FLOAT");
        RandomGraphsDraft draft = new RandomGraphsDraft(dice, tally, sequential);
        draft.vetting = RandomTrainingAvoided::vet;
        RandomGraphsPlan plan = new RandomGraphsPlan(dice, draft);
        List<RandomGraphsTensor> outputs = plan.grow(vertices, masked, plain);
        RandomTrainingData data = new RandomTrainingData(dice, draft, plan, outputs, plain);
        RandomTrainingAvoided.vet(draft, data);
        new RandomTrainingSettings(dice, plain).apply(draft, outputs);
        RandomTrainingAvoided.vetFrozen(draft);
        Trainer trainer = new Trainer(draft.build(outputs));
        for (int step = 0; step < WARM_UP; step++) {
            trainer.fit(data.normalized(data.batch(false)), step == WARM_UP - 1);
        }

        Map<String, byte[]> files = new LinkedHashMap<>();
        List<Batch> batches = new ArrayList<>();
        for (int step = 0; step < STEPS; step++) {
            Batch raw = data.batch(step == STEPS - 1 && dice.chance(0.2));
            raw.addTo(files, step, wide);
            batches.add(data.normalized(raw));
        }
        Path saved = Files.createTempFile("random", ".zip");
        try {
            trainer.save(saved, true);
            if (data.normalizer != null) {
                ModelSerializer.addNormalizerToModel(saved.toFile(), data.normalizer);
            }
            record(trainer, batches, files);
            Batch first = batches.get(0);
            RandomTrainingAvoided.vetOutputs(draft, () -> new Network(trainer.model, wide ? "DOUBLE" : "FLOAT")
                    .output(first.inputs.toArray(new Npy[0]), first.masks.toArray(new Npy[0])));
            files.put("recording/manifest.json", Recorder.manifest("\"steps\": " + STEPS
                    + ", \"epoch_ends\": [1], \"spoils_score\": " + RandomTrainingAvoided.spoilsScore(draft)));
            Harness.writeZip(file, saved, files);
        } finally {
            Files.delete(saved);
        }
        tally.count("networks written", (plain ? "plain" : "any settings")
                + (draft.masked() ? ", masked" : "") + (data.normalizer == null ? "" : ", normalized"));
    }

    private void record(Trainer trainer, List<Batch> batches, Map<String, byte[]> files) throws Exception {
        Model model = trainer.model;
        double[] start = trainer.parameters();
        INDArray state = state(model) == null ? null : state(model).dup();
        double[] scores = new double[STEPS];
        for (int step = 0; step < STEPS; step++) {
            scores[step] = trainer.fit(batches.get(step), step == 0);
            files.put("recording/parameters_" + step + ".npy", bytes(trainer.parameters()));
        }
        double[] reached = trainer.parameters();
        if (!Arrays.stream(reached).allMatch(x -> Math.abs(x) < 50)
                || !Arrays.stream(scores).allMatch(x -> Math.abs(x) < 1e4)) {
            throw new IllegalStateException("training diverged");
        }
        files.put("recording/scores.npy", bytes(scores));
        files.put("recording/final.zip", trainer.snapshot());

        // No other program can follow steps that DL4J itself does not repeat after a rounding error.
        double rounding = wide ? 1e-15 : 2e-7;
        Arrays.setAll(start, i -> start[i] * (1 + rounding * dice.nextGaussian()));
        model.params().assign(Backend.toNd4j(new Npy(Backend.shape(model.params()), start)));
        if (state != null) {
            state(model).assign(state);
        }
        Object configuration = Api.call(model, sequential ? "getLayerWiseConfigurations" : "getConfiguration");
        Api.call(configuration, "setIterationCount", WARM_UP);
        Api.call(configuration, "setEpochCount", 1);
        IntStream.range(0, STEPS).forEach(step -> trainer.fit(batches.get(step), step == 0));
        double[] again = trainer.parameters();
        if (!IntStream.range(0, again.length).allMatch(i -> Math.abs(again[i] - reached[i]) < (wide ? 1e-9 : 1e-5))) {
            throw new IllegalStateException("a rounding error takes DL4J itself elsewhere");
        }
    }

    private static INDArray state(Model model) {
        return model instanceof ComputationGraph ? ((ComputationGraph) model).getUpdater().getStateViewArray()
                : ((MultiLayerNetwork) model).getUpdater().getStateViewArray();
    }

    private static byte[] bytes(double[] values) {
        return new Npy(new int[] {values.length}, values).toBytes(true);
    }
}
