import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;

/**
 * Records scenarios: {@code Generate RELEASE newest|major|minor PATTERN FOLDER FAMILY...}.
 *
 * <p>FOLDER/journal gets a line "name, status, detail" before and after each scenario. A new JVM
 * goes on from it when native code has crashed the last one.
 */
public final class Generate {
    private final Path folder;
    private final Map<String, String> statuses = new HashMap<>();

    private Generate(Path folder) throws IOException {
        this.folder = folder;
        for (String line : Files.readAllLines(folder.resolve("journal"))) {
            statuses.put(line.split("\t")[0], line.split("\t")[1]);
        }
    }

    public static void main(String[] args) throws Exception {
        String release = args[0];
        String scope = args[1];
        Pattern wanted = Pattern.compile(args[2]);
        Generate run = new Generate(Paths.get(args[3]));
        Backend.disableHelpers();
        Set<String> names = new HashSet<>();
        for (String name : Arrays.copyOfRange(args, 4, args.length)) {
            Family family = (Family) Class.forName(name).getDeclaredConstructor().newInstance();
            family.define();
            for (Scenario scenario : family.scenarios) {
                if (!names.add(scenario.name)) {
                    throw new IllegalStateException("two scenarios are called " + scenario.name);
                }
                if (wanted.matcher(scenario.name).find()
                        && (scenario.everyRelease || !scope.equals("minor"))
                        && scenario.suits.test(release)) {
                    run.recordTwins(scenario, scope.equals("newest"));
                }
            }
        }
        System.exit(0);
    }

    private void recordTwins(Scenario scenario, boolean all) throws IOException {
        for (String dtype : all ? scenario.dtypes : scenario.dtypes.subList(0, 1)) {
            record(scenario, dtype);
        }
        if (statuses.get(scenario.name).matches("failed|started")) {
            record(scenario, "FLOAT");
        }
    }

    private void record(Scenario scenario, String dtype) throws IOException {
        String name = scenario.name + (dtype.equals("DOUBLE") ? "" : "_" + dtype.toLowerCase(Locale.ROOT));
        if (statuses.containsKey(name)) {
            return;
        }
        note(name, "started", "");
        try {
            scenario.record(folder.resolve(name + ".zip"), dtype);
            note(name, "recorded", scenario.everyRelease || scenario.dtypes.size() > 1 ? "main" : "variant");
        } catch (Api.Absent absent) {
            note(name, "absent", absent.getMessage());
        } catch (Exception | LinkageError | AssertionError | StackOverflowError error) {
            if (System.getenv("DL4J_IMPORT_TRACE") != null) {
                error.printStackTrace();
            }
            note(name, "failed", Recorder.rootCause(error));
        }
    }

    private void note(String name, String status, String detail) throws IOException {
        statuses.put(name, status);
        String line = name + "\t" + status + "\t" + detail.replaceAll("\\s+", " ") + "\n";
        Files.write(folder.resolve("journal"), line.getBytes(StandardCharsets.UTF_8), StandardOpenOption.APPEND);
    }
}
