package dl4jimport.agent;

import java.io.BufferedOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URL;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the agent knows of the inside of a network, from 0.9.1 to 1.0.0-M2.1. It changes nothing. */
final class Dl4j {
    static final String SEQUENTIAL = "org.deeplearning4j.nn.multilayer.MultiLayerNetwork";
    static final String GRAPH = "org.deeplearning4j.nn.graph.ComputationGraph";
    private static final Pattern JAR = Pattern.compile("deeplearning4j-nn-(\\d[^/!]*)\\.jar");

    private Dl4j() {}

    static boolean isGraph(Object network) {
        return Reflect.ancestor(network, GRAPH) != null;
    }

    /** MultiLayerNetwork or ComputationGraph, or null for anything else. */
    static Class<?> kind(Object model) {
        return Reflect.ancestor(model, isGraph(model) ? GRAPH : SEQUENTIAL);
    }

    static Object[] layers(Object network) throws ReflectiveOperationException {
        Object[] layers = (Object[]) Reflect.field(network, "layers");
        return layers == null ? new Object[0] : layers;
    }

    /** Null for a network that has none, or is not initialised. */
    static Values parameters(Object network) throws ReflectiveOperationException {
        Object array = Reflect.field(network, "flattenedParams");
        return array == null ? null : new Values(array);
    }

    static String release(Object network) throws IOException {
        Class<?> kind = kind(network);
        URL source = kind.getResource(kind.getSimpleName() + ".class");
        Matcher jar = JAR.matcher(String.valueOf(source));
        if (jar.find()) {
            return jar.group(1);
        }
        // A jar that holds the whole program.
        Properties properties = new Properties();
        try (InputStream in =
                kind.getResourceAsStream("/META-INF/maven/org.deeplearning4j/deeplearning4j-nn/pom.properties")) {
            if (in != null) {
                properties.load(in);
            }
        }
        return properties.getProperty("version");
    }

    /** A layer drops a helper that does not support it, and counts the failures of one that it keeps. */
    static Set<String> helpers(Object network) throws ReflectiveOperationException {
        Set<String> names = new TreeSet<>();
        for (Object outer : layers(network)) {
            Object layer = unwrapped(outer);
            Object helper = Reflect.field(layer, "helper");
            Object failures = Reflect.field(layer, "helperCountFail");
            if (helper != null && (failures == null || failures.equals(0))) {
                names.add(helper.getClass().getSimpleName());
            }
        }
        return names;
    }

    /** The arrays that rnnTimeStep carries, by a graph's layer names or else by the layers' indices. */
    static Map<String, Object> recurrentState(Object network) throws ReflectiveOperationException {
        Map<String, Object> state = new LinkedHashMap<>();
        Object[] layers = layers(network);
        for (int i = 0; i < layers.length; i++) {
            Map<?, ?> arrays = (Map<?, ?>) Reflect.field(unwrapped(layers[i]), "stateMap");
            if (arrays != null && !arrays.isEmpty()) {
                Object name = isGraph(network) ? name(layers[i]) : i;
                state.put(String.valueOf(name), arrays);
            }
        }
        return state;
    }

    static boolean holdsMask(Object network) throws ReflectiveOperationException {
        for (Object layer : layers(network)) {
            if (Reflect.field(unwrapped(layer), "maskArray") != null) {
                return true;
            }
        }
        return false;
    }

    /** Whether a pass that ends at these layers gives the network's outputs. */
    static boolean endsAtOutputs(Object network, Object layers) throws ReflectiveOperationException {
        if (layers instanceof Integer) {
            return (Integer) layers == layers(network).length - 1;
        }
        Object[] vertices = (Object[]) Reflect.field(network, "vertices");
        List<Object> names = new ArrayList<>();
        for (int index : (int[]) layers) {
            names.add(Reflect.call(vertices[index], "getVertexName"));
        }
        return names.equals(Reflect.field(Reflect.field(network, "configuration"), "networkOutputs"));
    }

    static void save(Object network, File file) throws Exception {
        ClassLoader loader = kind(network).getClassLoader();
        // Asking for the state of an updater that does not exist yet would create it.
        Object optimizer = Reflect.field(Reflect.field(network, "solver"), "optimizer");
        boolean hasUpdater = Reflect.field(optimizer, isGraph(network) ? "computationGraphUpdater" : "updater") != null;
        Object memory = loader.loadClass("org.nd4j.linalg.factory.Nd4j").getMethod("getMemoryManager").invoke(null);
        try (AutoCloseable outside = (AutoCloseable) Reflect.call(memory, "scopeOutOfWorkspaces");
                OutputStream out = new BufferedOutputStream(new FileOutputStream(file))) {
            Class<?> model = loader.loadClass("org.deeplearning4j.nn.api.Model");
            loader.loadClass("org.deeplearning4j.util.ModelSerializer")
                    .getMethod("writeModel", model, OutputStream.class, boolean.class)
                    .invoke(null, network, out, hasUpdater);
        }
    }

    private static Object name(Object layer) throws ReflectiveOperationException {
        return Reflect.call(Reflect.call(Reflect.call(layer, "conf"), "getLayer"), "getLayerName");
    }

    private static Object unwrapped(Object layer) throws ReflectiveOperationException {
        for (String wrapped : new String[] {"underlying", "insideLayer"}) {
            Object inner = Reflect.field(layer, wrapped);
            if (inner != null) {
                return unwrapped(inner);
            }
        }
        return layer;
    }
}
