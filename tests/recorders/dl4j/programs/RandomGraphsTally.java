import java.util.Map;
import java.util.TreeMap;

/** Where the generator stands, and what it made and redrew. The public fields are saved as JSON. */
public final class RandomGraphsTally {
    private static final int SHOWN = 25;

    public long seed;
    public int redraws;
    public Map<String, Map<String, Integer>> topics = new TreeMap<>();

    void redraw(String reason) {
        redraws++;
        count("networks redrawn", reason);
    }

    void count(String topic, String reason) {
        // Without its numbers, one kind of error gives one line.
        String line = reason.split("\n")[0].replaceAll("(?<![A-Za-z])\\d+", "#");
        topics.computeIfAbsent(topic, key -> new TreeMap<>())
                .merge(line.substring(0, Math.min(line.length(), 150)), 1, Integer::sum);
    }

    void print() {
        topics.forEach((topic, counts) -> {
            int total = counts.values().stream().mapToInt(Integer::intValue).sum();
            System.out.println(topic + ": " + total);
            counts.entrySet().stream()
                    .sorted((a, b) -> b.getValue() - a.getValue())
                    .limit(SHOWN)
                    .forEach(entry -> System.out.printf("%7d %s%n", entry.getValue(), entry.getKey()));
        });
    }
}
