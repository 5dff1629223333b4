import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;

/** The arrays of one training step. A mask that is absent is null. */
final class Batch {
    final List<Npy> inputs = new ArrayList<>();
    final List<Npy> masks = new ArrayList<>();
    final List<Npy> labels = new ArrayList<>();
    final List<Npy> labelMasks = new ArrayList<>();

    static Batch read(Path folder, int step) throws IOException {
        Batch batch = new Batch();
        for (int i = 0; Files.exists(folder.resolve(name(step, "input", i))); i++) {
            batch.inputs.add(optional(folder.resolve(name(step, "input", i))));
            batch.masks.add(optional(folder.resolve(name(step, "mask", i))));
        }
        for (int i = 0; Files.exists(folder.resolve(name(step, "label", i))); i++) {
            batch.labels.add(optional(folder.resolve(name(step, "label", i))));
            batch.labelMasks.add(optional(folder.resolve(name(step, "label_mask", i))));
        }
        return batch;
    }

    void addTo(Map<String, byte[]> files, int step, boolean wide) {
        String[] kinds = {"input", "mask", "label", "label_mask"};
        List<?>[] groups = {inputs, masks, labels, labelMasks};
        for (int kind = 0; kind < kinds.length; kind++) {
            for (int i = 0; i < groups[kind].size(); i++) {
                Npy array = (Npy) groups[kind].get(i);
                if (array != null) {
                    files.put("recording/" + name(step, kinds[kind], i), array.toBytes(wide));
                }
            }
        }
    }

    private static String name(int step, String kind, int index) {
        return "step_" + step + "_" + kind + "_" + index + ".npy";
    }

    private static Npy optional(Path file) throws IOException {
        return Files.exists(file) ? Npy.read(file) : null;
    }
}
