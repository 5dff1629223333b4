import java.io.File;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.Arrays;

/**
 * Runs a program in a URLClassLoader: {@code Launcher FILE}. Releases up to beta3 find
 * some of their own classes by scanning one, and from Java 9 the application's loader is not one.
 *
 * <p>The file holds the class path, the main class and its arguments, with NUL between them.
 */
public final class Launcher {
    private Launcher() {}

    public static void main(String[] file) throws Throwable {
        String[] args = new String(Files.readAllBytes(Paths.get(file[0])), StandardCharsets.UTF_8).split("\0", -1);
        System.setProperty("java.class.path", args[0]);
        String[] entries = args[0].split(File.pathSeparator);
        URL[] urls = new URL[entries.length];
        for (int i = 0; i < urls.length; i++) {
            urls[i] = new File(entries[i]).toURI().toURL();
        }
        ClassLoader loader = new URLClassLoader(urls, ClassLoader.getSystemClassLoader().getParent());
        Thread.currentThread().setContextClassLoader(loader);
        Method main = loader.loadClass(args[1]).getMethod("main", String[].class);
        main.setAccessible(true);
        try {
            main.invoke(null, (Object) Arrays.copyOfRange(args, 2, args.length));
        } catch (InvocationTargetException error) {
            throw error.getCause();
        }
    }
}
