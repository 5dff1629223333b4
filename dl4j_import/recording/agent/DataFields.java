package dl4jimport.agent;

import java.io.ByteArrayOutputStream;
import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.lang.ref.WeakReference;
import java.lang.reflect.Field;
import java.lang.reflect.Modifier;
import java.nio.charset.StandardCharsets;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Describes a loader, a reader or a normalizer by its fields, whatever the release calls them. What
 * they mean is left to `way_settings.py`.
 */
final class DataFields {
    /** The fields that are followed. Of all others only numbers, switches and constants are taken. */
    private static final List<String> PARTS = Arrays.asList(
            "recordReader", "labelsReader", "recordReaders", "sequenceRecordReaders", "inputs", "outputs", "readerName",
            "imageLoader", "imageTransform", "labels", "transformProcess", "fetcher");
    private static final int LONGEST_LIST = 100_000;
    private static final int DEEPEST = 5;
    /** A program may fit a normalizer for each batch. */
    private static final AtomicInteger SAVES_LEFT = new AtomicInteger(256);
    private static final AtomicInteger PLACES_LEFT = new AtomicInteger(256);
    private static final Map<UUID, String> WRITTEN = new HashMap<>();
    private static final AtomicInteger IDS = new AtomicInteger();
    private static final DataWeakMap<String> MADE = new DataWeakMap<>();
    private static final DataWeakMap<Fitted> NORMALIZERS = new DataWeakMap<>();
    private static final ClassValue<Type> TYPES = new ClassValue<Type>() {
        @Override
        protected Type computeValue(Class<?> type) {
            return new Type(type);
        }
    };

    /** A program may read a table and run a process on it, and give an iterator only the resulting rows. */
    static volatile Object lastTable;
    private static volatile Object lastProcess;

    private DataFields() {}

    private static final class Type {
        final List<String> classes = new ArrayList<>();
        final Map<String, Field> fields = new LinkedHashMap<>();

        Type(Class<?> type) {
            for (Class<?> each = type; each != null && each != Object.class; each = each.getSuperclass()) {
                String name = each.getName();
                classes.add(name.substring(name.lastIndexOf('.') + 1));
                if (!name.matches("org\\.(datavec|nd4j|deeplearning4j)\\..*")) {
                    continue;
                }
                for (Field field : each.getDeclaredFields()) {
                    if (!Modifier.isStatic(field.getModifiers())) {
                        field.setAccessible(true);
                        fields.putIfAbsent(field.getName(), field);
                    }
                }
            }
        }
    }

    private static final class Fitted {
        WeakReference<Object> statistics;
        Map<String, Object> described;
    }

    /** Content that becomes a file only if a recorded call needs it. */
    private static final class Saved {
        private final String stem;
        private final String suffix;
        private final byte[] bytes;

        Saved(String stem, String suffix, byte[] bytes) {
            this.stem = stem;
            this.suffix = suffix;
            this.bytes = bytes;
        }

        /** Equal content gets one name, by which two ways are seen to be the same. */
        String name() throws IOException {
            synchronized (WRITTEN) {
                UUID key = UUID.nameUUIDFromBytes(bytes);
                if (!WRITTEN.containsKey(key)) {
                    File file = Journal.newFile(stem, suffix);
                    try (OutputStream out = new FileOutputStream(file)) {
                        out.write(bytes);
                    }
                    WRITTEN.put(key, Journal.keep(file));
                }
                return WRITTEN.get(key);
            }
        }
    }

    static boolean holdsRows(Object reader) {
        return classesOf(reader).contains("CollectionRecordReader");
    }

    static void made(Object self) {
        if (classesOf(self).contains("CSVRecordReader")) {
            lastTable = self;
        } else if (classesOf(self).contains("TransformProcess")) {
            lastProcess = self;
        }
        if (MADE.get(self) == null && (PLACES_LEFT.get() > 0 || Networks.wantsData())) {
            PLACES_LEFT.decrementAndGet();
            MADE.put(self, place());
        }
    }

    /** The program's file and line as text, which is empty if only library code is running. */
    static String place() {
        Map<String, Object> place = Caller.place();
        Object line = place.get("line");
        return place.get("java_file") == null ? "" : place.get("java_file") + (line == null ? "" : ":" + line);
    }

    /** The simple names of its class and of those above. */
    static List<String> classesOf(Object value) {
        return value == null ? Collections.emptyList() : TYPES.get(value.getClass()).classes;
    }

    /** Null also where there is no such field, or no owner. */
    static Object get(Object owner, String name) {
        Field field = owner == null ? null : TYPES.get(owner.getClass()).fields.get(name);
        try {
            return field == null ? null : field.get(owner);
        } catch (IllegalAccessException closed) {
            return null;
        }
    }

    @SuppressWarnings("unchecked")
    static Map<String, Object> of(Object value) {
        return (Map<String, Object>) part(value, 0);
    }

    private static Object part(Object value, int depth) {
        if (value == null || value instanceof String || depth > DEEPEST) {
            return value instanceof String ? value : null;
        }
        if (value instanceof List) {
            List<Object> items = new ArrayList<>();
            for (Object item : ((List<?>) value).size() > LONGEST_LIST ? items : (List<?>) value) {
                items.add(part(item, depth + 1));
            }
            return items;
        }
        Map<String, Object> described = new LinkedHashMap<>();
        if (value instanceof Map) {
            ((Map<?, ?>) value).forEach((key, item) -> described.put(String.valueOf(key), part(item, depth + 1)));
            return described;
        }
        described.put("classes", classesOf(value));
        described.put("at", MADE.get(value));
        if (classesOf(value).contains("TransformProcess")) {
            described.put("saved", json(value));
            return described;
        }
        if (holdsRows(value)) {
            described.put("recordReader", part(lastTable, depth + 1));
            described.put("transformProcess", part(lastProcess, depth + 1));
        }
        for (String name : TYPES.get(value.getClass()).fields.keySet()) {
            Object field = get(value, name);
            if (PARTS.contains(name)) {
                described.put(name, part(field, depth + 1));
            } else if (field instanceof Enum) {
                described.put(name, ((Enum<?>) field).name());
            } else if (field instanceof Boolean || field instanceof Number && Double.isFinite(((Number) field).doubleValue())) {
                described.put(name, field);
            }
        }
        return described;
    }

    private static Saved json(Object process) {
        try {
            if (SAVES_LEFT.getAndDecrement() <= 0) {
                return null;
            }
            return new Saved("process", ".json", ((String) Reflect.call(process, "toJson")).getBytes(StandardCharsets.UTF_8));
        } catch (Exception holdsOwnClasses) {
            return null;
        }
    }

    /** The same map is given until the normalizer is fitted again. */
    static Map<String, Object> ofNormalizer(Object normalizer) {
        Object statistics = get(normalizer, "featureStats");
        Fitted fitted = NORMALIZERS.get(normalizer);
        if (fitted == null || fitted.statistics.get() != statistics) {
            fitted = new Fitted();
            fitted.statistics = new WeakReference<>(statistics);
            fitted.described = of(normalizer);
            fitted.described.put("id", IDS.incrementAndGet());
            fitted.described.put("saved", statistics == null ? null : serialized(normalizer));
            NORMALIZERS.put(normalizer, fitted);
        }
        return fitted.described;
    }

    static boolean holds(List<Map<String, Object>> normalizers, Map<String, Object> normalizer) {
        return normalizers.stream().anyMatch(each -> each == normalizer);
    }

    private static Saved serialized(Object normalizer) {
        String api = "org.nd4j.linalg.dataset.api.preprocessor.";
        try {
            if (SAVES_LEFT.getAndDecrement() <= 0) {
                return null;
            }
            ClassLoader loader = normalizer.getClass().getClassLoader();
            Class<?> serializer = Class.forName(api + "serializer.NormalizerSerializer", true, loader);
            ByteArrayOutputStream bytes = new ByteArrayOutputStream();
            serializer.getMethod("write", Class.forName(api + "Normalizer", true, loader), OutputStream.class)
                    .invoke(serializer.getMethod("getDefault").invoke(null), normalizer, bytes);
            return new Saved("normalizer", ".bin", bytes.toByteArray());
        } catch (Exception hasNoFormat) {
            return null;
        }
    }

    /** A description as it goes into the journal, with its files written. */
    static Object stored(Object value) throws Exception {
        if (value instanceof Saved) {
            return ((Saved) value).name();
        }
        if (value instanceof List) {
            List<Object> items = new ArrayList<>();
            for (Object item : (List<?>) value) {
                items.add(stored(item));
            }
            return items;
        }
        if (value instanceof Map) {
            Map<Object, Object> entries = new LinkedHashMap<>();
            for (Map.Entry<?, ?> entry : ((Map<?, ?>) value).entrySet()) {
                entries.put(entry.getKey(), stored(entry.getValue()));
            }
            return entries;
        }
        return value;
    }
}
