package dl4jimport.agent;

import java.util.Arrays;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;

/** Writes a "boxes" event for each new pair of thresholds that YoloUtils is given. */
final class DataBoxes {
    private static final int MOST_EVENTS = 64;
    private static final Set<Map<String, Object>> WRITTEN = new HashSet<>();
    /** How the thread's last boxes were found, which `nms` may thin out. */
    private static final ThreadLocal<Map<String, Object>> FOUND = new ThreadLocal<>();

    private DataBoxes() {}

    static void chosen(String method, Object[] arguments) throws Exception {
        Map<String, Object> event = new LinkedHashMap<>();
        boolean thinsOut = method.equals("nms");
        if (!thinsOut) {
            event.put("shape", Arrays.stream(new Values(arguments[1]).shape).boxed().collect(Collectors.toList()));
            event.put("threshold", arguments[2]);
            event.put("overlap", arguments[3]);
            FOUND.set(event);
        } else if (FOUND.get() != null) {
            event.putAll(FOUND.get());
            event.put("overlap", arguments[1]);
        } else {
            return;
        }
        synchronized (WRITTEN) {
            if (WRITTEN.size() < MOST_EVENTS && WRITTEN.add(event)) {
                Map<String, Object> placed = new LinkedHashMap<>(event);
                placed.put("is_nms", thinsOut);
                placed.put("at", DataFields.place());
                Journal.write("boxes", placed);
            }
        }
    }
}
