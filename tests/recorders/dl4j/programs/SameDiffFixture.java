import java.io.File;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;
import org.nd4j.linalg.api.buffer.DataType;
import org.nd4j.linalg.factory.Nd4j;

/** Saves a small SameDiff graph, which is no network and must be named as what it is. */
public class SameDiffFixture {
    public static void main(String[] args) throws Exception {
        SameDiff graph = SameDiff.create();
        SDVariable input = graph.placeHolder("input", DataType.FLOAT, -1, 3);
        SDVariable weights = graph.var("weights", Nd4j.ones(DataType.FLOAT, 3, 2));
        graph.nn().tanh("output", input.mmul(weights));
        File file = new File(args[0]);
        file.getParentFile().mkdirs();
        graph.save(file, false);
    }
}
