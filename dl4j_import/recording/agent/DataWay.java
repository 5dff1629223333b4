package dl4jimport.agent;

import java.io.File;
import java.io.InputStream;
import java.net.URL;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Follows examples from their files, through loaders and normalizers, to a network's call.
 *
 * <p>An example is known by its values ({@link DataExamples}). Where the program's own code has
 * changed them, the thread's trail stands in: what it read and scaled last.
 */
final class DataWay {
    private static final int CANDIDATES = 64;
    private static final int NOTED_IN_ONE_CALL = 4096;
    private static final ThreadLocal<Trail> TRAIL = ThreadLocal.withInitial(Trail::new);
    private static final DataWeakMap<DataFile> IMAGES = new DataWeakMap<>();
    private static final Set<Object> REVERTED = new HashSet<>();

    private DataWay() {}

    private static final class Trail {
        /** The outermost advised method that is running. */
        Passage outer;
        /** The reader or loader that is running, to which an opened file belongs. */
        Object reader;
        /** The file that a loader was last asked for, whatever its name. */
        File given;
        /** Whether a call was recorded since the last file was opened. */
        boolean isUsed;
        boolean wasScaledForCall;
        final List<DataFile> files = new ArrayList<>();
        Map<String, Object> source;
        List<Map<String, Object>> normalizers = Collections.emptyList();
        List<DataFile> sourceFiles = Collections.emptyList();
    }

    /** One run of an advised method. */
    static final class Passage {
        Object self;
        String method;
        Object[] arguments;
        Object readerBefore;
        final List<Object> readers = new ArrayList<>(0);
        final List<DataFile> files = new ArrayList<>(0);
        final List<Object> normalizers = new ArrayList<>(0);
        List<List<DataExamples.Origin>> before;

        boolean scales() {
            return method.equals("transform") || method.equals("preProcess");
        }

        boolean loads() {
            return method.startsWith("as");
        }
    }

    static Passage enter(Object self, String method, Object[] arguments) throws Exception {
        Trail trail = TRAIL.get();
        Passage passage = new Passage();
        passage.self = self;
        passage.method = method;
        passage.arguments = arguments;
        passage.readerBefore = trail.reader;
        if (trail.outer == null) {
            if (passage.scales()) {
                passage.before = DataExamples.find(DataExamples.featuresOf(arguments[0]));
            }
            trail.outer = passage;
        } else if (passage.scales() && trail.outer.self != self && trail.reader != self) {
            trail.outer.normalizers.add(self);
        }
        trail.reader = self;
        if (passage.loads() && arguments[0] instanceof File) {
            trail.given = (File) arguments[0];
        }
        return passage;
    }

    static void exit(Passage passage, Object result, boolean hasFailed) throws Exception {
        Trail trail = TRAIL.get();
        trail.reader = passage.readerBefore;
        if (trail.outer != passage) {
            return;
        }
        trail.outer = null;
        if (!hasFailed) {
            left(trail, passage, result);
        }
    }

    private static void left(Trail trail, Passage passage, Object result) throws Exception {
        if (passage.self == null) {
            DataBoxes.chosen(passage.method, passage.arguments);
        } else if (passage.scales()) {
            Map<String, Object> normalizer = DataFields.ofNormalizer(passage.self);
            DataExamples.scaled(DataExamples.featuresOf(passage.arguments[0]), passage.before, normalizer);
            if (trail.wasScaledForCall) {
                trail.normalizers = Collections.emptyList();
                trail.wasScaledForCall = false;
            }
            // A second array that is scaled alike does not lengthen the way.
            if (!DataFields.holds(trail.normalizers, normalizer)) {
                trail.normalizers = DataExamples.followedBy(trail.normalizers, normalizer);
            }
        } else if (passage.method.startsWith("revert")) {
            reverted(passage.self);
        } else if (passage.method.equals("reset")) {
            DataSource.of(passage.self).reset();
        } else if (passage.loads() || passage.method.equals("next")) {
            read(trail, passage, result);
        }
    }

    private static void read(Trail trail, Passage passage, Object result) throws Exception {
        DataSource source = DataSource.of(passage.self);
        DataFile last = trail.files.isEmpty() ? null : trail.files.get(trail.files.size() - 1);
        trail.normalizers = Collections.emptyList();
        trail.wasScaledForCall = false;
        for (Object normalizer : passage.normalizers) {
            trail.normalizers = DataExamples.followedBy(trail.normalizers, DataFields.ofNormalizer(normalizer));
        }
        if (passage.loads()) {
            Object given = passage.arguments[0];
            DataFile file = passage.files.isEmpty() ? IMAGES.get(given) : passage.files.get(0);
            if (file == null && (given instanceof InputStream || !trail.isUsed)) {
                file = last;
            }
            trail.source = source.described(passage.self, given);
            trail.sourceFiles = file == null ? Collections.emptyList() : Collections.singletonList(file);
            source.gaveImage(result, trail.source, file);
        } else {
            trail.source = source.described(passage.self, null);
            trail.sourceFiles = source.gaveBatch(passage, result, trail.source, trail.normalizers, last);
        }
    }

    private static void reverted(Object normalizer) throws Exception {
        Object id = DataFields.ofNormalizer(normalizer).get("id");
        synchronized (REVERTED) {
            if (REVERTED.size() < CANDIDATES && REVERTED.add(id)) {
                Journal.write("reverted", "normalizer", id);
            }
        }
    }

    /** The program, or a reader for it, has opened a File or a Path. */
    static void opened(Object path) {
        Trail trail = TRAIL.get();
        Passage outer = trail.outer;
        boolean isOfReader = outer != null
                && (path.equals(trail.given) || trail.reader.getClass().getName().endsWith("SequenceRecordReader"));
        DataFile file = DataFile.ifData(path, isOfReader);
        if (file == null) {
            return;
        }
        if (outer == null) {
            // The program reads for itself now, so its next array may owe nothing to the last loader.
            trail.source = null;
            trail.normalizers = Collections.emptyList();
        } else if (outer.files.size() < NOTED_IN_ONE_CALL) {
            outer.readers.add(trail.reader);
            outer.files.add(file);
        }
        if (trail.isUsed) {
            trail.files.clear();
            trail.isUsed = false;
        }
        trail.files.remove(file);
        if (trail.files.size() == CANDIDATES) {
            trail.files.remove(0);
        }
        trail.files.add(file);
    }

    /** ImageIO has made `image`, which a loader may get much later. */
    static void decoded(Object from, Object image) {
        if (from instanceof File) {
            opened(from);
        }
        List<DataFile> files = TRAIL.get().files;
        if (image != null && !files.isEmpty() && (from instanceof File || from instanceof InputStream || from instanceof URL)) {
            IMAGES.put(image, files.get(files.size() - 1));
        }
    }

    /** For each input of a call that is being recorded, its way. This copies the raw files. */
    static List<Object> of(Object[] inputs) {
        Trail trail = TRAIL.get();
        List<Object> ways = new ArrayList<>();
        try {
            List<List<DataExamples.Origin>> found = DataExamples.findForCall(inputs);
            for (int i = 0; i < inputs.length; i++) {
                ways.add(wayOf(inputs[i], found.get(i), trail));
            }
        } catch (Exception unknown) {
            // The call is worth recording without its way.
            ways.clear();
        } finally {
            trail.isUsed = true;
            trail.wasScaledForCall = true;
        }
        return ways;
    }

    private static Map<String, Object> wayOf(Object input, List<DataExamples.Origin> found, Trail trail) throws Exception {
        boolean isExact = !found.isEmpty() && !found.contains(null);
        Map<String, Object> source = isExact ? found.get(0).source : trail.source;
        List<Map<String, Object>> normalizers = isExact ? found.get(0).normalizers : trail.normalizers;
        List<Object> origins = new ArrayList<>();
        List<Object> candidates = new ArrayList<>();
        boolean hasFiles = isExact;
        for (int i = 0; hasFiles && i < found.size(); i++) {
            DataExamples.Origin origin = found.get(i);
            Object copy = origin.files.size() == 1 ? origin.files.get(0).copied(origin.row) : null;
            hasFiles = copy != null;
            origins.add(copy);
        }
        if (!hasFiles) {
            origins.clear();
            for (DataFile file : candidates(isExact ? found : null, source, trail)) {
                Map<String, Object> copy = file.copied(-1);
                if (copy != null) {
                    candidates.add(copy.get("file"));
                }
            }
        }
        if (isExact && source == trail.source) {
            // That loader's data is accounted for, and must not be claimed for another network.
            trail.source = null;
            trail.normalizers = Collections.emptyList();
        }
        List<Object> saved = new ArrayList<>();
        for (Map<String, Object> normalizer : normalizers) {
            saved.add(DataFields.stored(normalizer));
        }
        Map<String, Object> way = new LinkedHashMap<>();
        way.put("shape", new Values(input).shape);
        way.put("is_exact", isExact);
        way.put("source", DataFields.stored(source));
        way.put("normalizers", saved);
        way.put("origins", origins);
        way.put("candidates", candidates);
        return way;
    }

    private static Set<DataFile> candidates(List<DataExamples.Origin> found, Map<String, Object> source, Trail trail) {
        Set<DataFile> files = new LinkedHashSet<>();
        if (found != null) {
            for (DataExamples.Origin origin : found) {
                files.addAll(origin.files);
            }
            return files;
        }
        if (source != null) {
            files.addAll(trail.sourceFiles);
        }
        if (files.isEmpty()) {
            files.addAll(trail.files);
        }
        return files;
    }
}
