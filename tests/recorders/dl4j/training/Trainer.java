import java.io.IOException;
import java.lang.reflect.Array;
import java.lang.reflect.Proxy;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Objects;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;

/** Fits a MultiLayerNetwork or a ComputationGraph one batch at a time. */
final class Trainer {
    final Model model;

    Trainer(Model model) {
        this.model = model;
    }

    /** Loads a model with its updater, and makes its type ND4J's default. */
    static Trainer load(Path file) throws IOException, ReflectiveOperationException {
        return new Trainer(Network.load(file).model instanceof ComputationGraph
                ? ModelSerializer.restoreComputationGraph(file.toFile())
                : ModelSerializer.restoreMultiLayerNetwork(file.toFile()));
    }

    /** Returns the score. An epoch ends as it does after a fit on an iterator. */
    double fit(Batch batch, boolean endsEpoch) {
        INDArray[] inputs = toNd4j(batch.inputs);
        INDArray[] labels = toNd4j(batch.labels);
        INDArray[] masks = toNd4j(batch.masks);
        INDArray[] labelMasks = toNd4j(batch.labelMasks);
        if (model instanceof MultiLayerNetwork) {
            ((MultiLayerNetwork) model).fit(new DataSet(inputs[0], labels[0], masks[0], labelMasks[0]));
        } else {
            ((ComputationGraph) model).fit(new MultiDataSet(inputs, labels, orNull(masks), orNull(labelMasks)));
        }
        if (endsEpoch) {
            Api.call(model, "incrementEpochCount");
        }
        return model.score();
    }

    /** A list that gains the score of every later update. The listener's interface depends on the release. */
    List<Double> listen() {
        Class<?> type = Arrays.stream(model.getClass().getMethods())
                .filter(method -> method.getName().equals("setListeners") && method.isVarArgs())
                .findAny().get().getParameterTypes()[0].getComponentType();
        List<Double> scores = new ArrayList<>();
        Object listeners = Array.newInstance(type, 1);
        Array.set(listeners, 0, Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type},
                (p, called, args) -> {
            if (called.getName().equals("iterationDone")) {
                scores.add(((Model) args[0]).score());
            }
            return called.getReturnType() == boolean.class ? false : null;
        }));
        Api.call(model, "setListeners", new Object[] {listeners});
        return scores;
    }

    double[] parameters() {
        return Backend.fromNd4j(model.params()).values;
    }

    void save(Path file, boolean withUpdater) throws IOException {
        ModelSerializer.writeModel(model, file.toFile(), withUpdater);
    }

    /** The model's zip with the updater, and with fixed entry dates. */
    byte[] snapshot() throws IOException {
        Path file = Files.createTempFile("snapshot", ".zip");
        try {
            save(file, true);
            Harness.writeZip(file, file, Collections.emptyMap());
            return Files.readAllBytes(file);
        } finally {
            Files.delete(file);
        }
    }

    /** Always new arrays, because some layers overwrite their input. */
    private static INDArray[] toNd4j(List<Npy> arrays) {
        return arrays.stream().map(a -> a == null ? null : Backend.toNd4j(a)).toArray(INDArray[]::new);
    }

    private static INDArray[] orNull(INDArray[] masks) {
        return Arrays.stream(masks).anyMatch(Objects::nonNull) ? masks : null;
    }
}
