package dl4jimport.agent;

import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.IntFunction;

/**
 * Knows examples by a fingerprint of their values, which survives copying, reshaping, shuffling,
 * stacking and a change of thread. No array is kept.
 */
final class DataExamples {
    private static final int KNOWN_EXAMPLES = 100_000;
    /** Of a larger example, about so many values are looked at. */
    private static final int SAMPLES = 1024;
    /** What a small array costs, in values. */
    private static final long LEAST_COST = 500;
    private static final long ALLOWED_AFTER_A_CALL = 2_000_000;
    /** The values that may still be looked at. The first recorded calls renew it. */
    private static final AtomicLong ALLOWANCE = new AtomicLong(4_000_000);
    private static final AtomicLong RENEWALS = new AtomicLong(32);
    private static final Map<Long, Origin> KNOWN = Collections.synchronizedMap(new LinkedHashMap<Long, Origin>() {
        @Override
        protected boolean removeEldestEntry(Map.Entry<Long, Origin> eldest) {
            return size() > KNOWN_EXAMPLES;
        }
    });

    private DataExamples() {}

    static final class Origin {
        final Map<String, Object> source;
        final List<Map<String, Object>> normalizers;
        /** Its file, or several that it may have come from. */
        final List<DataFile> files;
        final long row;

        Origin(Map<String, Object> source, List<Map<String, Object>> normalizers, List<DataFile> files, long row) {
            this.source = source;
            this.normalizers = normalizers;
            this.files = files;
            this.row = row;
        }
    }

    /** As `find`, but whatever it costs, since few calls are recorded. */
    static List<List<Origin>> findForCall(Object[] arrays) throws Exception {
        if (RENEWALS.getAndDecrement() > 0) {
            ALLOWANCE.accumulateAndGet(ALLOWED_AFTER_A_CALL, Math::max);
        }
        return find(arrays, true);
    }

    /** Remembers the origin of each of the array's `count` examples, and returns the cost. */
    static long note(Object array, int count, IntFunction<Origin> origins) throws Exception {
        if (ALLOWANCE.get() <= 0) {
            return 0;
        }
        Values values = new Values(array);
        long[] prints = fingerprints(values, count);
        for (int i = 0; i < prints.length; i++) {
            Origin origin = origins.apply(i);
            if (origin != null) {
                KNOWN.put(prints[i], origin);
            }
        }
        return costOf(values, count);
    }

    /** For each array, its examples' origins, with null for an unknown one. Empty past the bounds. */
    static List<List<Origin>> find(Object[] arrays) throws Exception {
        return find(arrays, ALLOWANCE.get() > 0);
    }

    private static List<List<Origin>> find(Object[] arrays, boolean isAllowed) throws Exception {
        List<List<Origin>> found = new ArrayList<>();
        for (Object array : arrays) {
            List<Origin> origins = new ArrayList<>();
            if (array != null && isAllowed) {
                for (long print : fingerprints(new Values(array), countOf(array))) {
                    origins.add(KNOWN.get(print));
                }
            }
            found.add(origins);
        }
        return found;
    }

    /** A normalizer has changed `arrays` in place, whose examples had the origins `before`. */
    static void scaled(Object[] arrays, List<List<Origin>> before, Map<String, Object> normalizer) throws Exception {
        for (int i = 0; i < arrays.length; i++) {
            List<Origin> origins = before.get(i);
            if (!origins.isEmpty()) {
                note(arrays[i], origins.size(), example -> {
                    Origin old = origins.get(example);
                    return old == null ? null : new Origin(old.source, followedBy(old.normalizers, normalizer), old.files, old.row);
                });
            }
        }
    }

    /** The last two are enough, since a way with more than one cannot be stated. */
    static List<Map<String, Object>> followedBy(List<Map<String, Object>> normalizers, Map<String, Object> next) {
        List<Map<String, Object>> all = new ArrayList<>(normalizers.subList(Math.max(0, normalizers.size() - 1), normalizers.size()));
        all.add(next);
        return all;
    }

    private static long[] fingerprints(Values values, int count) {
        if (values.size == 0 || count > KNOWN_EXAMPLES) {
            return new long[0];
        }
        ALLOWANCE.addAndGet(-costOf(values, count));
        long size = values.size / count;
        // An even step would look at only some columns of an image.
        long step = size / SAMPLES | 1;
        long[] prints = new long[count];
        for (int example = 0; example < count; example++) {
            long print = size;
            for (long i = example * size; i < (example + 1) * size; i += step) {
                print = (Long.rotateLeft(print, 29) ^ Float.floatToIntBits((float) values.get(i))) * 0x9E3779B97F4A7C15L;
            }
            prints[example] = print;
        }
        return prints;
    }

    private static long costOf(Values values, int count) {
        return Math.max(LEAST_COST, Math.min(values.size, (long) count * SAMPLES));
    }

    /** The input arrays in an array, an image, a DataSet or a MultiDataSet. */
    static Object[] featuresOf(Object data) throws Exception {
        List<String> classes = DataFields.classesOf(data);
        Object features = data;
        if (!classes.contains("BaseNDArray")) {
            features = DataFields.get(data, classes.contains("Image") ? "image" : "features");
        }
        if (features == null) {
            return new Object[0];
        }
        return features instanceof Object[] ? (Object[]) features : new Object[] {features};
    }

    static int countOf(Object array) throws Exception {
        long[] shape = new Values(array).shape;
        return shape.length < 2 ? 1 : (int) shape[0];
    }
}
