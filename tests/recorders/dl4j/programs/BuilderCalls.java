import java.io.*;
import java.lang.reflect.*;
import java.util.*;
import java.util.jar.*;
import org.deeplearning4j.nn.conf.NeuralNetConfiguration;

/** Calls every constructor and builder method with markers. Prints one line of JSON per class. */
public class BuilderCalls {
    static final String PACKAGES = "org/(deeplearning4j/nn/(conf|weights)|nd4j/(linalg/"
            + "(activations|lossfunctions|schedule|learning/(config|regularization))))/.*\\.class";
    static final String KINDS = "Layer|GraphVertex|InputPreProcessor|IUpdater|ISchedule|IDropout"
            + "|Distribution|IActivation|ILossFunction|IWeightNoise|LayerConstraint|IWeightInit"
            + "|Regularization|StepFunction|ReconstructionDistribution";
    static final Map<String, Class<?>> CLASSES = new TreeMap<>();
    static final Object MAPPER = NeuralNetConfiguration.mapper();
    static Method write;

    interface Trial {
        String run(Object[] arguments) throws Throwable;
    }

    /** Arguments: the file to write, and the jars. */
    public static void main(String[] args) throws Throwable {
        write = MAPPER.getClass().getMethod("writeValueAsString", Object.class);
        for (String jar : Arrays.copyOfRange(args, 1, args.length)) {
            for (JarEntry entry : Collections.list(new JarFile(jar).entries())) {
                String path = entry.getName();
                if (!path.matches(PACKAGES) || path.matches(".*\\$\\d.*")) continue;
                String name = path.replace(".class", "").replace('/', '.');
                Class<?> type = Class.forName(name, false, BuilderCalls.class.getClassLoader());
                if (Modifier.isPublic(type.getModifiers())) CLASSES.put(name(type), type);
            }
        }
        try (PrintWriter out = new PrintWriter(args[0], "UTF-8")) {
            for (Class<?> type : CLASSES.values()) out.println(describe(type).replaceAll("\\R *", ""));
        }
        System.exit(0);
    }

    static String name(Class<?> type) {
        if (type.isArray()) return name(type.getComponentType()) + "[]";
        return type.getName().replaceAll(".*\\.", "").replace('$', '.');
    }

    static Set<String> kinds(Class<?> type) {
        Set<String> found = new TreeSet<>();
        if (type == null) return found;
        found.add(name(type));
        found.addAll(kinds(type.getSuperclass()));
        for (Class<?> each : type.getInterfaces()) found.addAll(kinds(each));
        return found;
    }

    static boolean isPart(Class<?> type) {
        return kinds(type).stream().anyMatch(kind -> kind.matches(KINDS));
    }

    static String json(Object value) throws Exception {
        if (value != null && kinds(value.getClass()).contains("INDArray")) return "\"array\"";
        if (value instanceof Collection) value = ((Collection<?>) value).toArray();
        if (!(value instanceof Object[])) return (String) write.invoke(MAPPER, value);
        StringJoiner items = new StringJoiner(",", "[", "]");
        for (Object item : (Object[]) value) items.add(json(item));
        return items.toString();
    }

    /** What an object writes, a builder builds, or the network's builder holds in its fields. */
    static String state(Object value) throws Exception {
        Class<?> type = value.getClass();
        if (type == NeuralNetConfiguration.Builder.class) {
            StringJoiner fields = new StringJoiner(",", "{", "}");
            for (Field field : type.getDeclaredFields()) {
                field.setAccessible(true);
                if (Modifier.isStatic(field.getModifiers())) continue;
                fields.add(json(field.getName()) + ":" + json(field.get(value)));
            }
            return fields.toString();
        }
        if (isPart(type)) return json(value);
        // These check in build() that their settings fit together, which markers do not.
        if (name(type).matches(".*(AttentionLayer|Yolo2|LocallyConnected|Subsampling3D).*")) return unchecked(value);
        return json(type.getMethod("build").invoke(value));
    }

    static String unchecked(Object builder) throws Exception {
        for (Constructor<?> direct : builder.getClass().getEnclosingClass().getDeclaredConstructors()) {
            if (direct.getParameterCount() != 1 || !direct.getParameterTypes()[0].isInstance(builder)) continue;
            direct.setAccessible(true);
            return json(direct.newInstance(builder));
        }
        throw new NoSuchMethodException();
    }

    /** A builder may lack a setting at first, such as the size of a kernel. */
    static String initialState(Object made) throws Exception {
        try {
            return state(made);
        } catch (InvocationTargetException incomplete) {
            return unchecked(made);
        }
    }

    static Object make(Constructor<?> constructor, Object[] arguments) throws Exception {
        constructor.setAccessible(true);
        Object made = constructor.newInstance(arguments);
        Class<?> type = made.getClass();
        // Otherwise the seed is the time, and the size of a head comes from other settings.
        if (type == NeuralNetConfiguration.Builder.class) type.getMethod("seed", long.class).invoke(made, 0L);
        if (name(type).endsWith("AttentionLayer.Builder")) type.getMethod("headSize", int.class).invoke(made, -1);
        // These cannot be written at all without a setting.
        if (name(type).equals("Convolution1DLayer.Builder") && arguments.length == 0) {
            type.getMethod("kernelSize", int.class).invoke(made, 0);
        }
        for (Method method : type.getMethods()) {
            String call = name(type) + "." + method.getName();
            if (call.matches("(MaskZeroLayer|FrozenLayer|LossMixtureDensity).Builder.(setUnderlying|layer|gaussians|labelWidth)")) {
                method.invoke(made, BuilderCallsMarkers.all(method, 3, 0));
            }
        }
        return made;
    }

    static String describe(Class<?> type) throws Throwable {
        StringJoiner calls = new StringJoiner(","), constants = new StringJoiner(",");
        Class<?> outer = type.getEnclosingClass();
        boolean builds = name(type).equals("NeuralNetConfiguration.Builder")
                || name(type).endsWith("Builder") && outer != null && isPart(outer);
        Method[] methods = type.getMethods();
        Arrays.sort(methods, Comparator.comparing(Method::toString));
        String defaults = "null";
        List<Method> setters = new ArrayList<>();
        StringJoiner chains = new StringJoiner(",");
        if ((builds || isPart(type)) && !Modifier.isAbstract(type.getModifiers())) {
            Constructor<?>[] all = builds ? type.getDeclaredConstructors() : type.getConstructors();
            Arrays.sort(all, Comparator.<Constructor<?>>comparingInt(Constructor::getParameterCount)
                    .thenComparing(Constructor::toString));

            for (Constructor<?> each : all) {
                if (each.isSynthetic()) continue;
                calls.add(trials("new", each, given -> initialState(make(each, given))));
                for (int length = 1; length <= 6 && defaults.equals("null"); length++) {
                    Object[] markers = BuilderCallsMarkers.all(each, 2, length);
                    defaults = attempt(given -> state(make(each, given)), markers);
                    if (defaults.equals("null") || !builds) continue;
                    for (Method method : methods) {
                        if (method.isBridge() && hasTwin(method, methods)) continue;
                        if (!kinds(type).contains(name(method.getReturnType()))) continue;
                        if (method.getReturnType() == Object.class || method.getName().equals("clone")) continue;
                        method.setAccessible(true);
                        setters.add(method);
                        calls.add(trials(method.getName(), method, given -> {
                            Object builder = make(each, markers);
                            method.invoke(builder, given);
                            return state(builder);
                        }));
                    }
                }
            }
            Random random = new Random(1);
            for (int i = 0; i < 60 && !setters.isEmpty(); i++) {
                chains.add(attempt(given -> chain(all[random.nextInt(all.length)], setters, random), null));
            }
        }
        Set<String> names = new TreeSet<>();
        for (Method method : methods) {
            if (name(type).matches(".*\\.(List|Graph)Builder")) names.add(method.getName());
            if (!isPart(method.getReturnType())) continue;
            if (type.isEnum() && method.getParameterCount() == 0) {
                for (Object each : type.getEnumConstants()) {
                    String result = attempt(given -> json(method.invoke(each)), new Object[0]);
                    constants.add(json(each + "." + method.getName()) + ":" + result);
                }
            }
        }
        for (Field field : type.getFields()) {
            if (!Modifier.isStatic(field.getModifiers())) continue;
            if (field.isEnumConstant() || field.getType().isPrimitive() && isPart(type)) {
                field.setAccessible(true);
                constants.add(json(field.getName()) + ":" + json(field.get(null)));
            }
        }
        return "{\"name\":" + json(name(type)) + ",\"kinds\":" + json(kinds(type)) + ",\"defaults\":"
                + defaults + ",\"methods\":" + json(names) + ",\"constants\":{" + constants
                + "},\"calls\":[" + calls + "],\"chains\":[" + chains + "]}";
    }

    static boolean hasTwin(Method bridge, Method[] methods) {
        return Arrays.stream(methods).anyMatch(other -> !other.isBridge()
                && other.getName().equals(bridge.getName())
                && Arrays.equals(other.getParameterTypes(), bridge.getParameterTypes()));
    }

    static String attempt(Trial trial, Object[] arguments) {
        try {
            return trial.run(arguments);
        } catch (Throwable refused) {
            return "null";
        }
    }

    /** Two trials with different markers, and then one for each special value of each argument. */
    static String trials(String name, Executable call, Trial trial) throws Exception {
        Class<?>[] types = call.getParameterTypes();
        StringJoiner rows = new StringJoiner(",");
        int length = 2;
        for (int each : new int[] {2, 1, 3, 4, 6}) {
            if (attempt(trial, BuilderCallsMarkers.all(call, 0, each)).equals("null")) continue;
            length = each;
            break;
        }
        for (int set = 0; set < 2; set++) rows.add(row(-1, trial, BuilderCallsMarkers.all(call, set, length)));
        boolean sized = false;
        for (int index = 0; index < types.length; index++) {
            for (Object special : BuilderCallsMarkers.special(types[index], name)) {
                Object[] arguments = BuilderCallsMarkers.all(call, 0, length);
                arguments[index] = special;
                rows.add(row(index, trial, arguments));
            }
            if (types[index].isArray() && !sized) {
                sized = true;
                for (int each = 0; each <= 6; each++) {
                    rows.add(row(index, trial, BuilderCallsMarkers.all(call, 0, each)));
                }
            }
        }
        return "[" + signature(name, call) + ",[" + rows + "]]";
    }

    static String signature(String name, Executable call) throws Exception {
        StringJoiner text = new StringJoiner(",", name + "(", ")");
        for (Class<?> type : call.getParameterTypes()) text.add(name(type));
        return json(call.isVarArgs() ? text.toString().replace("[])", "...)") : text.toString());
    }

    /** Random calls in a row and their result, which shows whether calls bear on each other. */
    static String chain(Constructor<?> constructor, List<Method> setters, Random random) throws Exception {
        Object[] arguments = BuilderCallsMarkers.random(constructor, random);
        StringJoiner calls = new StringJoiner(",");
        calls.add("[" + signature("new", constructor) + "," + json(arguments) + "]");
        Object builder = make(constructor, arguments);
        for (int i = 0; i < 16; i++) {
            Method method = setters.get(random.nextInt(setters.size()));
            arguments = BuilderCallsMarkers.random(method, random);
            String call = "[" + signature(method.getName(), method) + "," + json(arguments) + "]";
            if (call.contains("null]]") || call.contains("array")) continue;
            try {
                method.invoke(builder, arguments);
                calls.add(call);
            } catch (InvocationTargetException refused) {
                continue;
            }
        }
        return "[[" + calls + "]," + state(builder) + "]";
    }

    static String row(int index, Trial trial, Object[] arguments) {
        return "[" + index + "," + attempt(BuilderCalls::json, arguments) + "," + attempt(trial, arguments) + "]";
    }
}
