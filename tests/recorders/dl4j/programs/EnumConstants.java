import java.io.File;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.function.Function;
import org.deeplearning4j.nn.conf.*;
import org.deeplearning4j.nn.conf.distribution.NormalDistribution;
import org.deeplearning4j.nn.conf.graph.ElementWiseVertex;
import org.deeplearning4j.nn.conf.layers.Convolution3D;
import org.deeplearning4j.nn.conf.layers.PoolingType;
import org.deeplearning4j.nn.conf.layers.recurrent.Bidirectional;
import org.deeplearning4j.nn.weights.WeightInit;
import org.nd4j.linalg.activations.Activation;
import org.nd4j.linalg.lossfunctions.LossFunctions.LossFunction;
import org.nd4j.linalg.schedule.ScheduleType;
import org.nd4j.shade.jackson.databind.ObjectMapper;

/** Writes what each constant of the builders' enums becomes in a configuration. Usage: OUT_FILE. */
public final class EnumConstants {
    private static final Map<String, Object> ENUMS = new LinkedHashMap<>();

    public static void main(String[] args) throws Exception {
        add(LossFunction.values(), LossFunction::getILossFunction);
        add(Activation.values(), Activation::getActivationFunction);
        add(WeightInit.values(), each -> each.getWeightInitFunction(new NormalDistribution(0, 1)));
        add(Updater.values(), Updater::getIUpdaterWithDefaultConfig);
        for (Enum<?>[] constants : new Enum<?>[][] {
            GradientNormalization.values(), ScheduleType.values(), PoolingType.values(),
            ConvolutionMode.values(), CNN2DFormat.values(), RNNFormat.values(),
            Convolution3D.DataFormat.values(), Bidirectional.Mode.values(),
            ElementWiseVertex.Op.values()
        }) {
            add(constants, Enum::name);
        }
        new ObjectMapper().writeValue(new File(args[0]), ENUMS);
    }

    private static <E extends Enum<?>> void add(E[] constants, Function<E, Object> meaning)
            throws Exception {
        Map<String, Object> meanings = new LinkedHashMap<>();
        for (E each : constants) {
            if (!Updater.CUSTOM.equals(each)) {
                String json = NeuralNetConfiguration.mapper().writeValueAsString(meaning.apply(each));
                meanings.put(each.name(), new ObjectMapper().readTree(json));
            }
        }
        ENUMS.put(constants[0].getDeclaringClass().getSimpleName(), meanings);
    }
}
