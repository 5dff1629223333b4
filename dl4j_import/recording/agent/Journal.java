package dl4jimport.agent;

import java.io.File;
import java.io.FileOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.charset.StandardCharsets;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/**
 * This JVM's folder and its events. No code of the program runs under this class's lock. It writes
 * to streams, since a channel would close when the program interrupts the thread.
 */
public final class Journal {
    private static final Set<String> NOTED = new HashSet<>();
    private static File parent;
    private static File folder;
    private static int files;
    private static long bytes;

    private Journal() {}

    static synchronized boolean start(File in) {
        if (parent != null) {
            return false;
        }
        parent = in.getAbsoluteFile();
        return true;
    }

    /** Made on first use, so that a JVM without networks leaves nothing. */
    public static synchronized File folder() throws IOException {
        // The name sorts by time, and mkdir settles a tie between two JVMs.
        for (long time = System.currentTimeMillis(); folder == null; time++) {
            File candidate = new File(parent, "jvm-" + time);
            if (candidate.mkdir()) {
                folder = candidate;
            } else if (!candidate.exists()) {
                throw new IOException("cannot write to " + parent);
            }
        }
        return folder;
    }

    /** A name that is not taken, such as {@code input-7.npy}. */
    public static synchronized File newFile(String stem, String suffix) throws IOException {
        return new File(folder(), stem + "-" + ++files + suffix);
    }

    /** Counts a finished file against the limit, and gives its name for an event. */
    public static synchronized String keep(File file) {
        bytes += file.length();
        return file.getName();
    }

    static synchronized void delete(String name) {
        File file = new File(folder, name);
        long length = file.length();
        if (file.delete()) {
            bytes -= length;
        }
    }

    public static synchronized boolean hasRoom(long more) {
        return bytes + more <= Limits.BYTES;
    }

    public static void write(String event, Object... keysAndValues) throws IOException {
        write(event, Json.object(keysAndValues));
    }

    public static void write(String event, Map<String, Object> fields) throws IOException {
        Map<String, Object> all = Json.object("event", event);
        all.putAll(fields);
        append((Json.text(all) + "\n").getBytes(StandardCharsets.US_ASCII));
    }

    /** Says once what was left out. */
    public static synchronized void note(Integer network, String text) throws IOException {
        if (NOTED.add(network + text)) {
            write("note", "network", network, "text", text);
        }
    }

    private static synchronized void append(byte[] line) throws IOException {
        try (OutputStream out = new FileOutputStream(new File(folder(), "events.jsonl"), true)) {
            out.write(line);
        }
        bytes += line.length;
    }
}
