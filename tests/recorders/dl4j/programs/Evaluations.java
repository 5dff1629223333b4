import java.nio.file.Files;
import java.nio.file.Paths;
import java.util.ArrayList;
import java.util.List;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;

/**
 * Reads lines of NAME KIND THRESHOLD LABELS SCORES, and writes a line of NAME FIGURE VALUES for each
 * figure that the release has. The classes moved between releases, so it uses reflection.
 */
public class Evaluations {
    public static void main(String[] args) throws Exception {
        List<String> out = new ArrayList<>();
        for (String line : Files.readAllLines(Paths.get(args[0]))) {
            String[] words = line.split(" ");
            INDArray labels = matrix(words[3]), scores = matrix(words[4]);
            Class<?> cls = find(words[1]);
            boolean isRegression = words[1].startsWith("Regression");
            Object eval = create(cls, isRegression, words[2], labels.columns());
            if (eval == null) continue;
            cls.getMethod("eval", INDArray.class, INDArray.class).invoke(eval, labels, scores);
            if (isRegression) regression(out, words[0], eval, labels.columns());
            else classification(out, words[0], eval, Math.max(2, labels.columns()));
        }
        Files.write(Paths.get(args[1]), out);
    }

    static Object create(Class<?> cls, boolean isRegression, String threshold, int columns) throws Exception {
        try {
            if (!threshold.equals("None"))
                return cls.getConstructor(double.class).newInstance(Double.parseDouble(threshold));
        } catch (NoSuchMethodException absent) {
            return null;
        }
        // In 0.9.1, an Evaluation that is not told the number of classes gives only 0 and NaN.
        if (!isRegression) return cls.getConstructor(int.class).newInstance(Math.max(2, columns));
        List<String> names = new ArrayList<>();
        for (int column = 0; column < columns; column++) names.add("c" + column);
        return cls.getConstructor(List.class).newInstance(names);
    }

    static void classification(List<String> out, String name, Object eval, int classes) throws Exception {
        for (String figure : "accuracy precision recall f1".split(" "))
            out.add(name + " " + figure + " " + eval.getClass().getMethod(figure).invoke(eval));
        Object matrix = eval.getClass().getMethod("getConfusionMatrix").invoke(eval);
        String line = name + " confusion";
        for (int cell = 0; cell < classes * classes; cell++)
            line += " " + matrix.getClass().getMethod("getCount", Comparable.class, Comparable.class)
                    .invoke(matrix, cell / classes, cell % classes);
        out.add(line);
    }

    static void regression(List<String> out, String name, Object eval, int columns) throws Exception {
        String figures = "meanSquaredError meanAbsoluteError rootMeanSquaredError relativeSquaredError "
                + "correlationR2 rSquared";
        for (String figure : figures.split(" ")) {
            try {
                String line = name + " " + figure;
                for (int column = 0; column < columns; column++)
                    line += " " + eval.getClass().getMethod(figure, int.class).invoke(eval, column);
                out.add(line);
            } catch (NoSuchMethodException absent) {
                // rSquared is newer than the others.
            }
        }
    }

    static Class<?> find(String name) throws ClassNotFoundException {
        String folder = name.startsWith("Regression") ? "regression." : "classification.";
        try {
            return Class.forName("org.nd4j.evaluation." + folder + name);
        } catch (ClassNotFoundException older) {
            return Class.forName("org.deeplearning4j.eval." + name);
        }
    }

    static INDArray matrix(String text) {
        String[] rows = text.split(";");
        float[][] values = new float[rows.length][];
        for (int row = 0; row < rows.length; row++) {
            String[] cells = rows[row].split(",");
            values[row] = new float[cells.length];
            for (int cell = 0; cell < cells.length; cell++) values[row][cell] = Float.parseFloat(cells[cell]);
        }
        return Nd4j.create(values);
    }
}
