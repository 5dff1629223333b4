import java.io.File;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import org.datavec.api.records.reader.RecordReader;
import org.datavec.api.records.reader.impl.csv.CSVRecordReader;
import org.datavec.api.split.FileSplit;
import org.datavec.api.transform.TransformProcess;
import org.datavec.api.transform.schema.Schema;
import org.deeplearning4j.datasets.datavec.RecordReaderDataSetIterator;
import org.nd4j.linalg.dataset.DataSet;

/** Records what DataVec reads from a CSV file, and a TransformProcess. Usage: FOLDER. */
public final class TableRecords {
    private static final String TABLE = "width,kind,depth,price,weight,grade\n"
            + "5.1,2,-3.5e-3,1200.75,0.1,0\n"
            + "\"4.9\",0, 17,16777217,.25,1\n"
            + "-0.333333333333,1,+2,1E3,7.,3\n"
            + "1.234,2,0,98.6,123456.789,2\n";

    private static Path folder;

    public static void main(String[] args) throws Exception {
        folder = Files.createDirectories(new File(args[0]).toPath());
        write("table.csv", TABLE);
        record("class", new RecordReaderDataSetIterator(reader(), 100, 1, 3).next());
        record("last", new RecordReaderDataSetIterator(reader(), 100, -1, 4).next());
        record("regression", new RecordReaderDataSetIterator(reader(), 100, 2, 3, true).next());
        Fixtures.writeNpy(folder.resolve("all_features.npy").toFile(),
                new RecordReaderDataSetIterator(reader(), 100).next().getFeatures());
        Schema schema = new Schema.Builder().addColumnDouble("width").addColumnInteger("kind").build();
        TransformProcess process = new TransformProcess.Builder(schema).removeColumns("kind").build();
        write("schema.json", schema.toJson());
        write("process.json", process.toJson());
        write("process.yaml", process.toYaml());
        System.exit(0);
    }

    private static RecordReader reader() throws Exception {
        RecordReader reader = new CSVRecordReader(1, ',');
        reader.initialize(new FileSplit(folder.resolve("table.csv").toFile()));
        return reader;
    }

    private static void record(String name, DataSet data) throws Exception {
        Fixtures.writeNpy(folder.resolve(name + "_features.npy").toFile(), data.getFeatures());
        Fixtures.writeNpy(folder.resolve(name + "_labels.npy").toFile(), data.getLabels());
    }

    private static void write(String name, String text) throws Exception {
        Files.write(folder.resolve(name), text.getBytes(StandardCharsets.UTF_8));
    }
}
