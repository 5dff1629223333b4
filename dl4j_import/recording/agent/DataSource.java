package dl4jimport.agent;

import java.net.URI;
import java.util.ArrayList;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** What is kept about one image loader or iterator, and which file each of its examples came from. */
final class DataSource {
    /** So that a long epoch leaves some of the allowance for the data that comes after it. */
    private static final long VALUES_OF_ONE_SOURCE = 1_000_000;
    private static final DataWeakMap<DataSource> SOURCES = new DataWeakMap<>();

    private Map<String, Object> described;
    private Map<String, Object> ofBufferedImages;
    private List<Map<String, Object>> normalizers = Collections.emptyList();
    private long spent;
    private long rows;
    private int lastBatch;

    static DataSource of(Object self) {
        synchronized (SOURCES) {
            DataSource source = SOURCES.get(self);
            if (source == null) {
                source = new DataSource();
                SOURCES.put(self, source);
            }
            return source;
        }
    }

    synchronized void reset() {
        rows = 0;
    }

    /** An iterator settles some of its fields in its first batch, so they are read after that. */
    synchronized Map<String, Object> described(Object self, Object given) {
        if (described == null) {
            described = DataFields.of(self);
        }
        if (given == null || !DataFields.classesOf(given).contains("BufferedImage")) {
            return described;
        }
        if (ofBufferedImages == null) {
            ofBufferedImages = new LinkedHashMap<>(described);
            ofBufferedImages.put("given", "BufferedImage");
        }
        return ofBufferedImages;
    }

    synchronized void gaveImage(Object result, Map<String, Object> source, DataFile file) throws Exception {
        Object[] arrays = DataExamples.featuresOf(result);
        if (arrays.length == 1 && spent < VALUES_OF_ONE_SOURCE) {
            List<DataFile> files = file == null ? Collections.emptyList() : Collections.singletonList(file);
            DataExamples.Origin origin = new DataExamples.Origin(source, Collections.emptyList(), files, -1);
            spent += DataExamples.note(arrays[0], 1, example -> origin);
        }
    }

    /** Returns the files of the first input. */
    synchronized List<DataFile> gaveBatch(
            DataWay.Passage passage, Object batch, Map<String, Object> source, List<Map<String, Object>> scaledBy, DataFile last)
            throws Exception {
        Object[] arrays = DataExamples.featuresOf(batch);
        if (arrays.length == 0) {
            return Collections.emptyList();
        }
        int count = DataExamples.countOf(arrays[0]);
        // An iterator that was asked for its sizes gives its first batch twice.
        if (System.identityHashCode(batch) != lastBatch) {
            lastBatch = System.identityHashCode(batch);
            rows += count;
        }
        // Fitting a normalizer reads all the data once, unscaled.
        if (scaledBy.size() != normalizers.size()) {
            spent = 0;
        }
        normalizers = scaledBy;
        long firstRow = rows - count;
        List<DataFile> ofFirst = null;
        for (int input = 0; input < arrays.length; input++) {
            Object reader = readerOf(passage.self, input);
            List<DataFile> opened = openedBy(passage, reader);
            // Before its first batch, an iterator reads one example to learn the sizes.
            List<DataFile> own = opened.size() == count + 1 ? opened.subList(1, count + 1) : opened;
            List<DataFile> shared = own.isEmpty() ? sharedFiles(passage.self, reader, last) : own;
            boolean hasRows = own.isEmpty() && shared.size() == 1 && DataFields.classesOf(reader).contains("CSVRecordReader");
            if (spent < VALUES_OF_ONE_SOURCE) {
                spent += DataExamples.note(arrays[input], count, example -> new DataExamples.Origin(
                        source,
                        scaledBy,
                        own.size() == count ? own.subList(example, example + 1) : shared,
                        hasRows ? firstRow + example : -1));
            }
            ofFirst = ofFirst == null ? shared : ofFirst;
        }
        return ofFirst;
    }

    /** The innermost reader of that input. */
    private static Object readerOf(Object iterator, int input) {
        Object reader = DataFields.get(iterator, "recordReader");
        Object inputs = DataFields.get(iterator, "inputs");
        if (inputs instanceof List) {
            Object name = DataFields.get(((List<?>) inputs).get(input), "readerName");
            reader = ((Map<?, ?>) DataFields.get(iterator, "recordReaders")).get(name);
            if (reader == null) {
                reader = ((Map<?, ?>) DataFields.get(iterator, "sequenceRecordReaders")).get(name);
            }
        }
        while (DataFields.get(reader, "recordReader") != null) {
            reader = DataFields.get(reader, "recordReader");
        }
        return DataFields.holdsRows(reader) ? DataFields.lastTable : reader;
    }

    /** Images and sequences have a file each, which is opened while the batch is made. */
    private static List<DataFile> openedBy(DataWay.Passage passage, Object reader) {
        Object loader = DataFields.get(reader, "imageLoader");
        List<DataFile> files = new ArrayList<>();
        for (int i = 0; i < passage.files.size(); i++) {
            if (passage.readers.get(i) == (loader == null ? reader : loader)) {
                files.add(passage.files.get(i));
            }
        }
        return files;
    }

    private static List<DataFile> sharedFiles(Object iterator, Object reader, DataFile last) {
        List<DataFile> files = new ArrayList<>();
        Object fetcher = DataFields.get(iterator, "fetcher");
        Object locations = DataFields.get(reader, "locations");
        if (DataFields.classesOf(fetcher).contains("MnistDataFetcher")) {
            files.add(DataFile.mnist(Boolean.TRUE.equals(DataFields.get(fetcher, "train"))));
        } else if (locations instanceof URI[] && ((URI[]) locations).length > 0) {
            URI[] all = (URI[]) locations;
            int reached = Math.min(all.length - 1, (Integer) DataFields.get(reader, "splitIndex"));
            // Rows are counted only in a table of one file.
            for (int i = Math.max(0, reached - 16); i < Math.min(all.length, reached + 2); i++) {
                files.add(DataFile.at(all[i]));
            }
        } else if (reader != null) {
            files.add(last);
        }
        files.removeAll(Collections.singleton(null));
        return files;
    }
}
