package dl4jimport.agent;

import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** The networks of this JVM. */
public final class Networks {
    static final List<Watched> ALL = new CopyOnWriteArrayList<>();
    private static volatile boolean overflowed;

    /** What remains to be done when a method of DL4J returns or throws. */
    interface Ending {
        void end(Object result, boolean failed) throws Exception;
    }

    private Networks() {}

    /** Whether a call may yet be recorded. Training, or a new network, makes this true again. */
    public static boolean wantsData() {
        return !Guard.stopped() && (ALL.isEmpty() || ALL.stream().anyMatch(Watched::wantsMore));
    }

    /** Compares by identity, since a network's own equals and hashCode read its parameters. */
    static Watched find(Object network) {
        for (Watched watched : ALL) {
            if (watched.network.get() == network) {
                return watched;
            }
        }
        return null;
    }

    /** Null past the limit. */
    static Watched watch(Object network) throws Exception {
        Watched known = find(network);
        if (known != null || overflowed) {
            return known;
        }
        Map<String, Object> event = Json.object("kind", Dl4j.kind(network).getSimpleName());
        event.put("release", Dl4j.release(network));
        event.putAll(Caller.place());
        Values parameters = Dl4j.parameters(network);
        return add(network, parameters == null ? 0 : parameters.size, event);
    }

    private static synchronized Watched add(Object network, long parameters, Map<String, Object> event)
            throws Exception {
        Watched watched = find(network);
        if (watched == null && ALL.size() == Limits.NETWORKS) {
            overflowed = true;
            Journal.note(null, "only the first " + Limits.NETWORKS + " networks were recorded");
        } else if (watched == null) {
            watched = new Watched(ALL.size(), network, parameters);
            event.put("network", watched.id);
            Journal.write("network", event);
            ALL.add(watched);
        }
        return watched;
    }
}
