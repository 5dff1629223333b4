import java.io.File;
import java.lang.annotation.Annotation;
import java.lang.reflect.AnnotatedElement;
import java.lang.reflect.Field;
import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Collections;
import java.util.Set;
import java.util.TreeSet;
import java.util.jar.JarEntry;
import java.util.jar.JarFile;

/**
 * Prints each configuration class on the class path, with every key that Jackson can write for it:
 * its fields, getters and renamed properties. It needs nothing of DL4J to compile, so it runs on every release.
 */
public final class SerializedKeys {
    private static final String PACKAGES = "org/(deeplearning4j/(nn/(conf|weights)|.*preprocessors?)"
            + "|nd4j/linalg/(activations|lossfunctions|schedule|learning/(config|regularization)))"
            + "/.*\\.class";

    public static void main(String[] args) throws Exception {
        for (String path : System.getProperty("java.class.path").split(File.pathSeparator)) {
            if (!path.endsWith(".jar")) {
                continue;
            }
            try (JarFile jar = new JarFile(path)) {
                for (JarEntry entry : Collections.list(jar.entries())) {
                    if (entry.getName().matches(PACKAGES) && !entry.getName().contains("$")) {
                        print(entry.getName().replace(".class", "").replace('/', '.'));
                    }
                }
            }
        }
    }

    private static void print(String name) throws ReflectiveOperationException {
        try {
            Class<?> type = Class.forName(name, false, SerializedKeys.class.getClassLoader());
            if (!Modifier.isAbstract(type.getModifiers()) && !type.isEnum()) {
                System.out.println("keys " + name + " " + String.join(" ", keys(type)));
            }
        } catch (LinkageError needsAnotherJar) {
            System.out.println("skipped " + name);
        }
    }

    private static Set<String> keys(Class<?> type) throws ReflectiveOperationException {
        Set<String> keys = new TreeSet<>();
        for (Class<?> owner = type; owner != Object.class; owner = owner.getSuperclass()) {
            for (Field field : owner.getDeclaredFields()) {
                if (!Modifier.isStatic(field.getModifiers())) {
                    keys.add(field.getName());
                    addRenamed(field, keys);
                }
            }
        }
        for (Method method : type.getMethods()) {
            boolean reads = method.getParameterCount() == 0 && !Modifier.isStatic(method.getModifiers());
            if (reads && method.getName().matches("(get|is).+") && !method.getName().equals("getClass")) {
                keys.add(method.getName().replaceFirst("get|is", ""));
            }
            addRenamed(method, keys);
        }
        return keys;
    }

    /** Jackson's package differs by release, so its annotation is found by name. */
    private static void addRenamed(AnnotatedElement member, Set<String> keys)
            throws ReflectiveOperationException {
        for (Annotation each : member.getAnnotations()) {
            if (each.annotationType().getSimpleName().equals("JsonProperty")) {
                keys.add((String) each.annotationType().getMethod("value").invoke(each));
            }
        }
    }
}
