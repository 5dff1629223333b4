import java.lang.reflect.InvocationTargetException;
import java.nio.file.Files;
import java.nio.file.Paths;

/** Arguments: a folder, then classes. Writes each one's JSON, or why the builder threw. */
public class BuilderPrograms {
    public static void main(String[] args) throws Exception {
        for (int i = 1; i < args.length; i++) {
            String suffix = ".json";
            String text;
            try {
                Object built = Class.forName(args[i]).getMethod("configuration").invoke(null);
                text = (String) built.getClass().getMethod("toJson").invoke(built);
            } catch (InvocationTargetException error) {
                suffix = ".error";
                text = error.getCause().toString();
            }
            Files.write(Paths.get(args[0], args[i] + suffix), text.getBytes("UTF-8"));
        }
    }
}
