import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;

/**
 * A scenario that warms a network up, saves it with its updater, and goes on training the same
 * object. The recording is the saved zip with these entries under recording/, steps counting from 0:
 *
 * <ul>
 *   <li>step_s_input_i.npy and step_s_label_i.npy, and any step_s_mask_i.npy and step_s_label_mask_i.npy
 *   <li>scores.npy, one for each step; with truncated BPTT also segment_scores.npy, one for each update
 *   <li>final.zip, the model after the last step, and on request middle.zip, after half of them
 *   <li>manifest.json: "steps"; "epoch_ends", the numbers of steps after which the epoch count rose;
 *       "differs_after_loading", whether the same steps take the reloaded model elsewhere. If so,
 *       final_after_loading.zip and scores_after_loading.npy say where, or "error_after_loading" why not.
 * </ul>
 */
final class Training extends Scenario {
    private static final int STEPS = 10;

    private final Labels[] labels;
    private final List<String> releases = new ArrayList<>(Arrays.asList("1.0.0-M2.1"));
    private List<Integer> epochEnds = Collections.emptyList();
    private int warmUp = 3;
    private int[] truncation;
    private boolean withUpdater = true;
    private boolean withMiddle;

    Training(String name, Input[] inputs, Labels[] labels, String[] lines) {
        super(name, lines[0].contains(" <- "), inputs, lines);
        this.labels = labels;
        everyRelease = true;
        suits = releases::contains;
    }

    Training also(String... others) {
        releases.addAll(Arrays.asList(others));
        return this;
    }

    @Override
    Training only(String... others) {
        releases.clear();
        return also(others);
    }

    Training warmUp(int steps) {
        warmUp = steps;
        return this;
    }

    /** Ends an epoch with the warm-up, and three more on the way. */
    Training epochs() {
        epochEnds = Arrays.asList(2, 5, 8);
        return this;
    }

    Training truncated(int forward, int back) {
        truncation = new int[] {forward, back};
        return this;
    }

    /** Saves no updater state. The file cannot say what was lost, so the reloaded model is recorded. */
    Training withoutUpdater() {
        withUpdater = false;
        return this;
    }

    Training withMiddle() {
        withMiddle = true;
        return this;
    }

    @Override
    void configure(Object builder) {
        if (truncation != null) {
            Api.call(builder, "backpropType", Spec.parse("TruncatedBPTT"));
            Api.call(builder, "tBPTTForwardLength", truncation[0]);
            Api.call(builder, "tBPTTBackwardLength", truncation[1]);
        }
    }

    @Override
    void record(Path target, String dtype) throws Exception {
        Backend.useType(dtype);
        Random random = new Random(name.hashCode());
        Trainer trainer = new Trainer(build(dtype));
        Harness.randomize(trainer.model, random);
        for (int step = 0; step < warmUp; step++) {
            trainer.fit(batch(step, 4, random), step == warmUp - 1 && !epochEnds.isEmpty());
        }
        Batch[] batches = new Batch[STEPS];
        Map<String, byte[]> files = new LinkedHashMap<>();
        for (int step = 0; step < STEPS; step++) {
            batches[step] = batch(step, step == STEPS - 1 ? 3 : 4, random);
            batches[step].addTo(files, step, dtype.equals("DOUBLE"));
        }
        Path saved = Files.createTempFile("scenario", ".zip");
        try {
            trainer.save(saved, withUpdater);
            double[] reached = recordSteps(withUpdater ? trainer : Trainer.load(saved), batches, files);
            files.put("recording/manifest.json", Recorder.manifest("\"steps\": " + STEPS + ", \"epoch_ends\": "
                    + epochEnds + ", \"differs_after_loading\": " + repeatReloaded(saved, batches, reached, files)));
            Harness.writeZip(target, saved, files);
        } finally {
            Files.delete(saved);
        }
    }

    /** Returns the final parameters. */
    private double[] recordSteps(Trainer trainer, Batch[] batches, Map<String, byte[]> files) throws Exception {
        List<Double> segments = truncation == null ? null : trainer.listen();
        List<Double> scores = new ArrayList<>();
        for (Batch batch : batches) {
            scores.add(trainer.fit(batch, epochEnds.contains(scores.size() + 1)));
            if (withMiddle && scores.size() == STEPS / 2) {
                files.put("recording/middle.zip", trainer.snapshot());
            }
        }
        if (!Arrays.stream(trainer.parameters()).allMatch(Double::isFinite)) {
            throw new IllegalStateException("training gave parameters that are not finite");
        }
        files.put("recording/scores.npy", toBytes(scores));
        if (segments != null) {
            files.put("recording/segment_scores.npy", toBytes(segments));
        }
        files.put("recording/final.zip", trainer.snapshot());
        return trainer.parameters();
    }

    /** Returns the end of the manifest. */
    private String repeatReloaded(Path saved, Batch[] batches, double[] reached, Map<String, byte[]> files)
            throws Exception {
        Trainer trainer;
        List<Double> scores = new ArrayList<>();
        try {
            trainer = Trainer.load(saved);
            for (Batch batch : batches) {
                scores.add(trainer.fit(batch, epochEnds.contains(scores.size() + 1)));
            }
        } catch (RuntimeException error) {
            String reason = Recorder.rootCause(error).split("\n")[0].replaceAll("[^ -~]|[\"\\\\]", "'");
            return "true, \"error_after_loading\": \"" + reason + "\"";
        }
        double[] again = trainer.parameters();
        if (IntStream.range(0, again.length).allMatch(i -> Math.abs(again[i] - reached[i]) <= 1e-12)) {
            return "false";
        }
        files.put("recording/scores_after_loading.npy", toBytes(scores));
        files.put("recording/final_after_loading.zip", trainer.snapshot());
        return "true";
    }

    private Batch batch(int step, int size, Random random) {
        Batch batch = new Batch();
        for (Input template : inputs) {
            Input input = template.forStep(step, size);
            Npy array = input.values(random);
            // Sixteenths compress well and are exact in every type. Indices and padding stay whole.
            Arrays.setAll(array.values, i -> array.values[i] % 1 == 0
                    ? array.values[i] : (Math.floor(array.values[i] * 8) + 0.5) / 8);
            batch.inputs.add(array);
            batch.masks.add(input.maskValues());
        }
        for (Labels output : labels) {
            batch.labels.add(output.values(size, random));
            batch.labelMasks.add(output.maskValues(step, size, random));
        }
        return batch;
    }

    private static byte[] toBytes(List<Double> values) {
        return new Npy(new int[] {values.size()}, values.stream().mapToDouble(v -> v).toArray()).toBytes(true);
    }
}
