package dl4jimport.agent;

import java.util.Map;
import java.util.regex.Pattern;

/** The place in the program's own code that led here. */
public final class Caller {
    // DL4J's packages are listed, since many programs began as examples in org.deeplearning4j.
    private static final Pattern LIBRARY = Pattern.compile(
            "(dl4jimport|java|javax|jdk|sun|com\\.sun|scala|kotlin|groovy|clojure|org\\.codehaus\\.groovy|org\\.nd4j"
                    + "|org\\.datavec\\.(api|image|local|audio|nlp|spark)"
                    + "|org\\.deeplearning4j\\.(nn|optimize|earlystopping|parallelism|util|zoo|datasets|eval|spark"
                    + "|rl4j|arbiter|gradientcheck|ui|core|models|text|iterator|scalnet))\\.");

    private Caller() {}

    /** The keys java_file and line, which are null on a thread that runs only library code. */
    public static Map<String, Object> place() {
        for (StackTraceElement frame : new Throwable().getStackTrace()) {
            if (!LIBRARY.matcher(frame.getClassName()).lookingAt()) {
                Integer line = frame.getLineNumber() > 0 ? frame.getLineNumber() : null;
                return Json.object("java_file", frame.getFileName(), "line", line);
            }
        }
        return Json.object("java_file", null, "line", null);
    }
}
