import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;

/** Records the scenarios: OUT_DIR DOUBLE|FLOAT. ND4J has one type for the life of a JVM. */
public final class NeuralOde {
    public static void main(String[] args) throws Exception {
        Backend.useType(args[1]);
        boolean wide = args[1].equals("DOUBLE");
        Path folder = Files.createDirectories(Paths.get(args[0]));
        List<OdeCase> cases = new ArrayList<>(OdeExamples.all(wide));
        if (wide) {
            cases.addAll(OdeVariants.all());
        }
        int failures = 0;
        for (OdeCase each : cases) {
            try {
                each.record(folder.resolve(each.name() + (wide ? "" : "_float") + ".npz"), wide);
            } catch (RuntimeException error) {
                System.err.println(each.name() + ": " + error + " at " + error.getStackTrace()[0]);
                failures++;
            }
        }
        System.exit(failures);
    }
}
