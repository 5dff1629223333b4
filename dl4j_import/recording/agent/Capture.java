package dl4jimport.agent;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;

/** The event of one call or step, with copies of its arrays, until it is written. */
final class Capture {
    private final Map<String, Object> fields = Caller.place();
    private final Map<String, Object> arrays = new LinkedHashMap<>();
    private final long limit;
    /** How many values the arrays have, including those that were too many to copy. */
    long size;
    /** A sample of the parameters that it ran with. */
    long parameters;

    /** Copies at once, because a network may change its inputs in place. */
    Capture(Object inputs, Object masks, Object labelMasks, long limit) throws Exception {
        Runtime heap = Runtime.getRuntime();
        // The copies take at most a quarter of the heap that is free, at 8 bytes a value.
        this.limit = Math.min(limit, (heap.maxMemory() - heap.totalMemory() + heap.freeMemory()) / 32);
        putArrays("inputs", inputs);
        putArrays("masks", masks);
        putArrays("label_masks", labelMasks);
        if (isWhole()) {
            fields.put("data", DataWay.of(several(inputs)));
        }
    }

    boolean isWhole() {
        return size <= limit;
    }

    void put(String key, Object value) {
        fields.put(key, value);
    }

    /** Takes one array, as a MultiLayerNetwork has, several, or null. */
    void putArrays(String key, Object given) throws ReflectiveOperationException {
        List<Object> copies = new ArrayList<>();
        if (Arrays.stream(several(given)).anyMatch(Objects::nonNull)) {
            for (Object array : several(given)) {
                copies.add(copy(array));
            }
        }
        arrays.put(key, copies);
    }

    void putState(Map<String, Object> state) throws ReflectiveOperationException {
        arrays.put("state", copy(state));
    }

    /** Gives the names of the files that it wrote. */
    List<String> write(String event, int network, String model) throws IOException {
        List<String> files = new ArrayList<>();
        Map<String, Object> all = Json.object("network", network, "model", model);
        all.putAll(fields);
        for (Map.Entry<String, Object> entry : arrays.entrySet()) {
            all.put(entry.getKey(), written(entry.getValue(), entry.getKey(), files));
        }
        Journal.write(event, all);
        return files;
    }

    private static Object[] several(Object given) {
        return given instanceof Object[] ? (Object[]) given : new Object[] {given};
    }

    private Object copy(Object value) throws ReflectiveOperationException {
        if (value == null) {
            return null;
        }
        if (value instanceof int[]) {
            return Tensor.of((int[]) value);
        }
        if (value instanceof Map) {
            Map<Object, Object> copies = new LinkedHashMap<>();
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                copies.put(entry.getKey(), copy(entry.getValue()));
            }
            return copies;
        }
        Values values = new Values(value);
        size += values.size;
        return isWhole() ? Tensor.of(values) : null;
    }

    private static Object written(Object value, String stem, List<String> files) throws IOException {
        if (value instanceof Tensor) {
            String name = ((Tensor) value).write(stem);
            files.add(name);
            return name;
        }
        if (value instanceof Map) {
            Map<Object, Object> names = new LinkedHashMap<>();
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                names.put(entry.getKey(), written(entry.getValue(), stem, files));
            }
            return names;
        }
        if (value instanceof List) {
            List<Object> names = new ArrayList<>();
            for (Object item : (List<?>) value) {
                names.add(written(item, stem, files));
            }
            return names;
        }
        return null;
    }
}
