import java.lang.reflect.Array;
import java.lang.reflect.Constructor;
import java.lang.reflect.Executable;
import java.lang.reflect.InvocationTargetException;
import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.nd4j.linalg.api.ndarray.INDArray;

/** Calls DL4J's public builders, constructors and setters as a {@link Spec} says. */
final class Api {
    private static final String CONF = "org.deeplearning4j.nn.conf.";
    private static final String[] PACKAGES = {
        CONF + "layers", CONF + "layers.recurrent", CONF + "layers.convolutional", CONF + "layers.util",
        CONF + "layers.misc", CONF + "layers.variational", CONF + "layers.objdetect", CONF + "ocnn",
        CONF + "graph", CONF + "graph.rnn", CONF + "preprocessor", CONF + "dropout", CONF + "weightnoise",
        "org.deeplearning4j.preprocessors", "org.deeplearning4j.nn.modelimport.keras.preprocessors",
        "org.nd4j.linalg.activations", "org.nd4j.linalg.activations.impl", "org.nd4j.linalg.lossfunctions.impl",
        CONF + "constraint", "org.nd4j.linalg.learning.config", "org.nd4j.linalg.learning.regularization",
        "org.nd4j.linalg.schedule", CONF + "distribution",
    };

    /** This release has no such class, option or constant, so the scenario is not for it. */
    static final class Absent extends RuntimeException {
        Absent(String what) {
            super(what);
        }
    }

    private Api() {}

    /** Uses the class's builder, unless only a constructor fits. Options that it lacks go to setters. */
    static Object create(Spec spec) {
        Class<?> type = find(spec.name);
        Map<String, Object> remaining = new LinkedHashMap<>(spec.options);
        // The builder of Bidirectional makes an empty wrapper.
        Object builder = spec.name.equals("Bidirectional") ? null : builder(type, spec.arguments);
        if (builder != null) {
            remaining.entrySet().removeIf(option -> tryCall(builder, option.getKey(), option.getValue()));
        }
        Object result = builder != null
                ? call(builder, "build")
                : invoke(type.getConstructors(), null, spec.arguments, spec.name);
        remaining.forEach((option, value) ->
                call(result, "set" + Character.toUpperCase(option.charAt(0)) + option.substring(1), value));
        return result;
    }

    /** Calls a method of an object, or a static method of a class. */
    static Object call(Object target, String name, Object... arguments) {
        Class<?> type = target instanceof Class ? (Class<?>) target : target.getClass();
        Method[] methods = Arrays.stream(type.getMethods())
                .filter(method -> method.getName().equals(name)).toArray(Method[]::new);
        return invoke(methods, target, Arrays.asList(arguments), name);
    }

    static boolean tryCall(Object target, String name, Object... arguments) {
        try {
            call(target, name, arguments);
            return true;
        } catch (Absent absent) {
            return false;
        }
    }

    static boolean has(String name) {
        try {
            return find(name) != null;
        } catch (Absent absent) {
            return false;
        }
    }

    private static Class<?> find(String name) {
        for (String parent : PACKAGES) {
            try {
                return Class.forName(parent + "." + name);
            } catch (ClassNotFoundException elsewhere) {
                continue;
            }
        }
        throw new Absent(name);
    }

    private static Object builder(Class<?> type, List<Object> arguments) {
        // Its builder has no public constructor.
        if (type.getSimpleName().equals("LossMixtureDensity")) {
            return call(type, "builder");
        }
        for (Class<?> nested : type.getDeclaredClasses()) {
            try {
                if (nested.getSimpleName().equals("Builder")) {
                    return invoke(nested.getConstructors(), null, arguments, "Builder");
                }
            } catch (Absent absent) {
                return null;
            }
        }
        return null;
    }

    /** Runs the first overload that takes the values. Sorting makes the choice the same on every JVM. */
    private static Object invoke(Executable[] overloads, Object target, List<Object> values, String name) {
        Arrays.sort(overloads, Comparator.comparing(Executable::toString));
        for (Executable overload : overloads) {
            if (overload.getParameterCount() != values.size()) {
                continue;
            }
            Object[] arguments = new Object[values.size()];
            try {
                Arrays.setAll(arguments, i -> convert(values.get(i), overload.getParameterTypes()[i]));
            } catch (Absent otherOverload) {
                continue;
            }
            try {
                overload.setAccessible(true);
                return overload instanceof Method
                        ? ((Method) overload).invoke(target, arguments)
                        : ((Constructor<?>) overload).newInstance(arguments);
            } catch (InvocationTargetException error) {
                throw new IllegalStateException(error.getCause());
            } catch (ReflectiveOperationException error) {
                throw new IllegalStateException(error);
            }
        }
        throw new Absent(name + values);
    }

    private static Object convert(Object value, Class<?> type) {
        if (value instanceof Spec) {
            return named((Spec) value, type);
        }
        if (value instanceof List && type.isArray()) {
            List<?> items = (List<?>) value;
            Object array = Array.newInstance(type.getComponentType(), items.size());
            for (int i = 0; i < items.size(); i++) {
                Array.set(array, i, convert(items.get(i), type.getComponentType()));
            }
            return array;
        }
        if (value instanceof List && type == INDArray.class) {
            double[][] rows = (double[][]) convert(value, double[][].class);
            double[] flat = Arrays.stream(rows).flatMapToDouble(Arrays::stream).toArray();
            return Backend.toNd4j(new Npy(new int[] {rows.length, rows[0].length}, flat));
        }
        if (value instanceof List && type == List.class) {
            return new ArrayList<>(Arrays.asList((Object[]) convert(value, Object[].class)));
        }
        // The only maps are schedules, written as [[iteration, value], ...].
        if (value instanceof List && type == Map.class) {
            Map<Integer, Double> schedule = new LinkedHashMap<>();
            for (double[] pair : (double[][]) convert(value, double[][].class)) {
                schedule.put((int) pair[0], pair[1]);
            }
            return schedule;
        }
        if (value instanceof Number && (type == double.class || type == Double.class)) {
            return ((Number) value).doubleValue();
        }
        if ((value instanceof Long || value instanceof Integer) && (type == int.class || type == long.class)) {
            return ((Number) value).intValue();
        }
        if (value instanceof String && type == char.class) {
            return ((String) value).charAt(0);
        }
        if (type.isInstance(value) || value instanceof Boolean && type == boolean.class) {
            return value;
        }
        throw new Absent(String.valueOf(value));
    }

    private static Object named(Spec spec, Class<?> type) {
        if (spec.name.equals("null") && !type.isPrimitive()) {
            return null;
        }
        if (spec.name.matches("true|false")) {
            return convert(Boolean.valueOf(spec.name), type);
        }
        if (type.isEnum()) {
            return Arrays.stream(type.getEnumConstants()).filter(c -> ((Enum<?>) c).name().equals(spec.name))
                    .findAny().orElseThrow(() -> new Absent(spec.name));
        }
        // Up to 0.7.1 an activation is a lower-case string.
        if (type == String.class && !has("Activation") && spec.name.matches("[A-Z]+")) {
            return spec.name.toLowerCase(Locale.ROOT);
        }
        if (type.isAssignableFrom(find(spec.name))) {
            return create(spec);
        }
        throw new Absent(spec.name);
    }
}
