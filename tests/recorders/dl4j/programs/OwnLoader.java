import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;

/** Runs Undisturbed as Maven's exec:java would: in a loader of its own, which is closed at the end. */
public class OwnLoader {
    public static void main(String[] classPath) throws Exception {
        URL[] urls = new URL[classPath.length];
        for (int i = 0; i < urls.length; i++) {
            urls[i] = new File(classPath[i]).toURI().toURL();
        }
        try (URLClassLoader loader = new URLClassLoader(urls, ClassLoader.getSystemClassLoader().getParent())) {
            Thread.currentThread().setContextClassLoader(loader);
            loader.loadClass("Undisturbed").getMethod("main", String[].class).invoke(null, (Object) new String[0]);
        }
    }
}
