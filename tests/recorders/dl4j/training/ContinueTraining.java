import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.Arrays;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Fits recorded batches: {@code ContinueTraining MODEL_ZIP RECORDING_FOLDER FIRST_STEP OUT_ZIP}. */
public final class ContinueTraining {
    private ContinueTraining() {}

    public static void main(String[] args) throws Exception {
        Backend.disableHelpers();
        Trainer trainer = Trainer.load(Paths.get(args[0]));
        Path folder = Paths.get(args[1]);
        String manifest = new String(Files.readAllBytes(folder.resolve("manifest.json")), StandardCharsets.US_ASCII);
        Matcher fields = Pattern.compile("\"steps\": (\\d+), \"epoch_ends\": \\[(.*?)]").matcher(manifest);
        if (!fields.find()) {
            throw new IllegalArgumentException("not the manifest of a training recording: " + manifest);
        }
        List<String> epochEnds = Arrays.asList(fields.group(2).split(", "));
        for (int step = Integer.parseInt(args[2]); step < Integer.parseInt(fields.group(1)); step++) {
            trainer.fit(Batch.read(folder, step), epochEnds.contains(String.valueOf(step + 1)));
        }
        trainer.save(Paths.get(args[3]), true);
        // Some releases leave threads running.
        System.exit(0);
    }
}
