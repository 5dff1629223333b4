import java.io.BufferedReader;
import java.io.File;
import java.io.InputStreamReader;
import java.nio.charset.StandardCharsets;
import org.deeplearning4j.datasets.iterator.ExistingDataSetIterator;
import org.deeplearning4j.nn.api.Model;
import org.deeplearning4j.nn.graph.ComputationGraph;
import org.deeplearning4j.nn.multilayer.MultiLayerNetwork;
import org.deeplearning4j.util.ModelSerializer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.dataset.DataSet;
import org.nd4j.linalg.dataset.api.iterator.DataSetIterator;
import org.nd4j.linalg.factory.Nd4j;

/** Obeys one tab-separated command for each line of its input, and answers with the seconds taken. */
public final class Timer {
    private Model model;
    private INDArray features;
    private INDArray labels;
    private DataSetIterator batches;
    private Onnx onnx;

    public static void main(String[] args) throws Exception {
        // Workspaces, which are on by default, make ND4J's periodic collections needless.
        Nd4j.getMemoryManager().togglePeriodicGc(false);
        Timer timer = new Timer();
        BufferedReader input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
        for (String line = input.readLine(); line != null; line = input.readLine()) {
            long start = System.nanoTime();
            timer.obey(line.split("\t"));
            System.out.println("seconds " + (System.nanoTime() - start) / 1e9);
        }
    }

    private void obey(String[] words) throws Exception {
        switch (words[0]) {
            case "create":
                model = Models.create(words[1]);
                break;
            case "save":
                ModelSerializer.writeModel(model, new File(words[1]), false);
                break;
            case "data":
                features = Nd4j.createFromNpyFile(new File(words[1])).dup();
                labels = Nd4j.createFromNpyFile(new File(words[2])).dup();
                break;
            case "record":
                Nd4j.writeAsNumpy(output().dup('c'), new File(words[1]));
                break;
            case "output":
                for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                    output();
                }
                break;
            case "fit":
                for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                    fit();
                }
                break;
            case "batches":
                // Cut beforehand, so that an epoch spends nothing on its data.
                int size = Integer.parseInt(words[1]);
                batches = new ExistingDataSetIterator(new DataSet(features, labels).batchBy(size));
                break;
            case "epoch":
                ((MultiLayerNetwork) model).fit(batches, Integer.parseInt(words[1]));
                break;
            case "open_onnx":
                if (onnx != null) {
                    onnx.close();
                }
                float[] values = features.dup('c').data().asFloat();
                onnx = new Onnx(words[1], Integer.parseInt(words[2]), values, features.shape());
                break;
            case "record_onnx":
                Nd4j.writeAsNumpy(Nd4j.createFromArray(onnx.output()), new File(words[1]));
                break;
            case "onnx":
                for (int i = Integer.parseInt(words[1]); i > 0; i--) {
                    onnx.output();
                }
                break;
            default:
                throw new IllegalArgumentException("no command is named " + words[0]);
        }
    }

    private INDArray output() {
        return model instanceof ComputationGraph
                ? ((ComputationGraph) model).outputSingle(features)
                : ((MultiLayerNetwork) model).output(features);
    }

    private void fit() {
        if (model instanceof ComputationGraph) {
            ((ComputationGraph) model).fit(new INDArray[] {features}, new INDArray[] {labels});
        } else {
            ((MultiLayerNetwork) model).fit(features, labels);
        }
    }
}
