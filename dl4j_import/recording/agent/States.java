package dl4jimport.agent;

import java.io.File;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.function.BooleanSupplier;

/**
 * The saved states of one network, with their calls. Those that steps start from stay, and so does
 * the first one with calls. Any other makes room for the next.
 */
final class States {
    private static volatile long nextTurn = System.nanoTime();
    private static final int SAMPLES = 512;

    private final int id;
    private final List<String> callFiles = new ArrayList<>();
    private long fingerprint;
    private long sample;
    private boolean latestStays;
    private boolean anyCalls;
    /** The zip of the latest state, or null. */
    private String latest;
    /** Whether DL4J cannot save this network, or there is no room for it. */
    volatile boolean impossible;

    States(int id) {
        this.id = id;
    }

    /** Whether the program has run long enough since the last save of any network. */
    static boolean isTurn() {
        return System.nanoTime() - nextTurn >= 0;
    }

    /** A fingerprint that costs the same for a network of any size. */
    static long sample(Object network) throws ReflectiveOperationException {
        return fingerprint(Dl4j.parameters(network), SAMPLES);
    }

    boolean isLatest(Values parameters, boolean thorough) {
        return fingerprint(parameters, thorough ? Long.MAX_VALUE : SAMPLES) == (thorough ? fingerprint : sample);
    }

    private static long fingerprint(Values parameters, long samples) {
        return parameters == null ? 0 : parameters.fingerprint(samples);
    }

    /** False if it failed, or if another thread changed the network meanwhile. */
    boolean save(Object network, BooleanSupplier unchanged) throws Exception {
        long start = System.nanoTime();
        Values parameters = Dl4j.parameters(network);
        // The updater's state is up to twice as large as the parameters.
        if (parameters != null && !Journal.hasRoom(parameters.size * (parameters.isWide() ? 8 : 4) * 3)) {
            return giveUp("the recording reached its limit of " + (Limits.BYTES >> 30) + " GB");
        }
        File file = Journal.newFile("network", ".zip");
        try {
            Dl4j.save(network, file);
        } catch (ReflectiveOperationException error) {
            file.delete();
            return giveUp("DL4J could not save the network (" + Reflect.cause(error).getClass().getName() + ")");
        }
        long saved = fingerprint(parameters, Long.MAX_VALUE);
        if (!unchanged.getAsBoolean()) {
            file.delete();
            return false;
        }
        String name = Journal.keep(file);
        Journal.write("state", "network", id, "model", name, "fingerprint", Long.toHexString(saved),
                "helpers", Dl4j.helpers(network));
        dropLatest();
        latest = name;
        fingerprint = saved;
        sample = sample(network);
        long end = System.nanoTime();
        nextTurn = end + (end - start) * Limits.PAUSE_FACTOR;
        return true;
    }

    void addCall(Capture call) throws IOException {
        if (!Journal.hasRoom(call.size * 8)) {
            Journal.note(id, "calls were left out, since the recording reached its limit");
            return;
        }
        callFiles.addAll(call.write("call", id, latest));
        latestStays |= !anyCalls;
        anyCalls = true;
    }

    /** Keeps the latest state for good, and gives its zip. */
    String pin() {
        latestStays = true;
        return latest;
    }

    private void dropLatest() throws IOException {
        if (latest != null && !latestStays) {
            Journal.write("dropped", "network", id, "model", latest);
            Journal.delete(latest);
            callFiles.forEach(Journal::delete);
        }
        callFiles.clear();
        latestStays = false;
    }

    private boolean giveUp(String reason) throws IOException {
        impossible = true;
        Journal.note(id, reason);
        return false;
    }
}
