import java.io.BufferedOutputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.MultiDataSet;
import org.nd4j.linalg.factory.Nd4j;

/** Fits a job's batch several times, from the model's updater state and counters. */
final class JobTraining {
    private JobTraining() {}

    /** Writes parameters_s.bin after each step s, counting from 1. */
    static void run(Path job, int steps, Npy[] inputs, Npy[] masks) throws IOException, ReflectiveOperationException {
        Model model = Network.load(job.resolve("model.zip"), true).model;
        JobNormalizer normalizer = JobNormalizer.of(job);
        Npy[] labels = Recorder.arrays(job, "label", "label");
        Npy[] labelMasks = Recorder.arrays(job, "label_mask", "label");
        for (int step = 1; step <= steps; step++) {
            INDArray[] x = Network.toNd4j(inputs);
            INDArray[] y = Network.toNd4j(labels);
            INDArray[] xMasks = Network.toNd4j(masks);
            INDArray[] yMasks = Network.toNd4j(labelMasks);
            normalizer.transform(x, y, xMasks, yMasks);
            if (model instanceof MultiLayerNetwork) {
                ((MultiLayerNetwork) model).fit(new DataSet(x[0], y[0], xMasks[0], yMasks[0]));
            } else {
                ((ComputationGraph) model).fit(new MultiDataSet(x, y, Network.orNull(xMasks), Network.orNull(yMasks)));
            }
            Path file = job.resolve("parameters_" + step + ".bin");
            try (DataOutputStream out = new DataOutputStream(new BufferedOutputStream(Files.newOutputStream(file)))) {
                Nd4j.write(model.params(), out);
            }
        }
    }
}
