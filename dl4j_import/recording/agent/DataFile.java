package dl4jimport.agent;

import java.io.DataInputStream;
import java.io.File;
import java.io.FileInputStream;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.FileSystems;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.regex.Pattern;

/** A raw file that the program read. It is copied only once a recorded call has come from it. */
final class DataFile {
    private static final long LARGEST_FILE = 50L << 20;
    /** Of a longer table, only the first lines are copied. */
    private static final int LARGEST_TABLE = 8 << 20;
    private static final long ALL_FILES = 200L << 20;
    private static final int MOST_FILES = 5000;
    private static final List<String> TABLES = Arrays.asList("csv", "tsv", "txt", "data", "dat");
    private static final List<String> IMAGES =
            Arrays.asList("png", "jpg", "jpeg", "bmp", "gif", "tif", "tiff", "webp", "pgm", "ppm", "pbm", "pnm", "jp2");
    private static final Pattern NUMBER = Pattern.compile("[-+]?[0-9.]+([eE][-+]?[0-9]+)?");
    private static final String MNIST = "images-idx3-ubyte";
    private static final Map<String, Copy> COPIES = new HashMap<>();
    private static long copiedBytes;
    private static volatile DataFile mnistToTrain;
    private static volatile DataFile mnistToTest;

    private final File file;
    /** Whether one of DataVec's readers read it, and not the program, which reads other things too. */
    private final boolean isOfReader;

    private static final class Copy {
        String name;
        long rows = Long.MAX_VALUE;
    }

    private DataFile(File file, boolean isOfReader) {
        this.file = file;
        this.isOfReader = isOfReader;
    }

    /** Takes a File or a Path. Unless a reader opened it, only its name can tell that it is data. */
    static DataFile ifData(Object path, boolean isOfReader) {
        String name = path.toString();
        String suffix = suffixOf(name);
        boolean isMnist = name.endsWith(MNIST);
        if (!(isOfReader || isMnist || TABLES.contains(suffix) || IMAGES.contains(suffix))) {
            return null;
        }
        if (path instanceof Path && ((Path) path).getFileSystem() != FileSystems.getDefault()) {
            return null;
        }
        // Libraries unpack themselves, and the JDK reads its own tables, while a reader runs.
        if (name.contains(".javacpp") || suffix.equals("jar") || suffix.equals("class") || name.startsWith(System.getProperty("java.home"))) {
            return null;
        }
        DataFile data = new DataFile(new File(name), isOfReader);
        if (isMnist && data.file.getName().matches(".*(t10k|test).*")) {
            mnistToTest = data;
        } else if (isMnist) {
            mnistToTrain = data;
        }
        return data;
    }

    static DataFile at(URI location) {
        boolean isLocal = location.getScheme() == null || location.getScheme().equals("file");
        return isLocal && location.getPath() != null ? new DataFile(new File(location.getPath()), true) : null;
    }

    static DataFile mnist(boolean toTrain) {
        return toTrain ? mnistToTrain : mnistToTest;
    }

    private static String suffixOf(String name) {
        int dot = name.lastIndexOf('.');
        return dot < 0 ? "" : name.substring(dot + 1).toLowerCase(Locale.ROOT);
    }

    /** The copy's "file", with the "row" if that is known. Null past the bounds. */
    Map<String, Object> copied(long row) throws IOException {
        Copy copy;
        synchronized (COPIES) {
            // A program may write each new input to the same file.
            String key = file.getAbsolutePath() + " " + file.length() + " " + file.lastModified();
            if (COPIES.get(key) == null && COPIES.size() < MOST_FILES) {
                COPIES.put(key, copy());
            }
            copy = COPIES.get(key);
        }
        if (copy == null || row >= copy.rows) {
            return null;
        }
        Map<String, Object> origin = new LinkedHashMap<>();
        origin.put("file", copy.name);
        origin.put("row", row < 0 ? null : row);
        return origin;
    }

    private Copy copy() throws IOException {
        String suffix = suffixOf(file.getName());
        boolean isCut = TABLES.contains(suffix) && file.length() > LARGEST_TABLE;
        long size = isCut ? LARGEST_TABLE : file.length();
        // To read a pipe or a device would take the program's data away.
        if (!file.isFile() || size == 0 || size > LARGEST_FILE || copiedBytes + size > ALL_FILES) {
            return null;
        }
        if (!isOfReader && TABLES.contains(suffix) && !holdsNumbers()) {
            return null;
        }
        Copy copy = new Copy();
        // The name lets a user find the original, and must be valid on every system.
        String name = file.getName().replaceAll("[^A-Za-z0-9._-]|\\.$", "_");
        File target = Journal.newFile("raw", "-" + name.substring(Math.max(0, name.length() - 60)));
        // Unlike a channel, this stream is not closed by an interrupt of the program's thread.
        try (InputStream in = new FileInputStream(file); OutputStream out = new FileOutputStream(target)) {
            byte[] bytes = new byte[isCut ? LARGEST_TABLE : 1 << 16];
            if (isCut) {
                new DataInputStream(in).readFully(bytes);
                copy.rows = writeWholeLines(bytes, out);
            } else {
                for (int count = in.read(bytes); count > 0; count = in.read(bytes)) {
                    out.write(bytes, 0, count);
                }
            }
        } catch (IOException unreadable) {
            target.delete();
            return null;
        }
        copiedBytes += size;
        copy.name = Journal.keep(target);
        return copy;
    }

    /** Tells a table from the other text that a program reads, such as a password. */
    private boolean holdsNumbers() {
        byte[] start = new byte[1 << 14];
        try (InputStream in = new FileInputStream(file)) {
            int length = Math.max(0, in.read(start));
            String[] cells = new String(start, 0, length, StandardCharsets.ISO_8859_1).split("[\\s,;|\"]+");
            long numbers = Arrays.stream(cells).filter(cell -> NUMBER.matcher(cell).matches()).count();
            return numbers > 1 && numbers * 4 >= cells.length;
        } catch (IOException unreadable) {
            return false;
        }
    }

    /** Returns how many examples those lines surely hold, since some are skipped or filtered out. */
    private static long writeWholeLines(byte[] bytes, OutputStream out) throws IOException {
        int end = 0;
        long lines = 0;
        for (int i = 0; i < bytes.length; i++) {
            if (bytes[i] == '\n') {
                end = i + 1;
                lines++;
            }
        }
        out.write(bytes, 0, end);
        return lines / 2;
    }

    @Override
    public boolean equals(Object other) {
        return other instanceof DataFile && file.equals(((DataFile) other).file);
    }

    @Override
    public int hashCode() {
        return file.hashCode();
    }
}
