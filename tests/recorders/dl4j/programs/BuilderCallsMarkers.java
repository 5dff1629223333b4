import java.lang.reflect.*;
import java.util.*;
import org.nd4j.linalg.factory.Nd4j;

/** Arguments that can be recognised in the JSON that they end up in. */
class BuilderCallsMarkers {
    /** All arguments of a call. Each set has other numbers, and arrays have the given length. */
    static Object[] all(Executable call, int set, int length) {
        Class<?>[] types = call.getParameterTypes();
        Object[] markers = new Object[types.length];
        for (int index = 0; index < types.length; index++) {
            try {
                markers[index] = marker(types[index], 211 + 200 * set + 14 * index, length);
            } catch (ReflectiveOperationException | NullPointerException lacking) {
                markers[index] = null;
            }
        }
        return markers;
    }

    static Object[] random(Executable call, Random random) {
        boolean is3d = call.getDeclaringClass().getName().contains("3D");
        Object[] arguments = all(call, random.nextInt(3), is3d ? 3 : 2);
        for (int index = 0; index < arguments.length; index++) {
            Class<?> type = call.getParameterTypes()[index];
            List<Object> special = special(type, call.getName());
            if (special.isEmpty() || !(type.isEnum() || type == boolean.class || random.nextInt(6) == 0)) continue;
            Object chosen = special.get(random.nextInt(special.size()));
            if (chosen != null) arguments[index] = chosen;
        }
        return arguments;
    }

    static Object marker(Class<?> type, int n, int length) throws ReflectiveOperationException {
        if (type.isEnum()) {
            return Arrays.stream(type.getEnumConstants())
                    .filter(each -> !each.toString().matches("DISTRIBUTION|CUSTOM")).findFirst().get();
        }
        if (type.isArray()) {
            Object array = Array.newInstance(type.getComponentType(), length);
            for (int i = 0; i < length; i++) Array.set(array, i, marker(type.getComponentType(), n + 2 * i, length));
            return array;
        }
        double x = n / 1024.0;
        switch (BuilderCalls.name(type)) {
            case "int": case "Integer": return n;
            case "long": case "Long": return (long) n;
            case "double": case "Double": return x;
            case "float": case "Float": return (float) x;
            case "boolean": case "Boolean": return true;
            case "char": return 'c';
            case "String": return "text" + n;
            case "Map":
                Map<Integer, Double> schedule = new HashMap<>(Collections.singletonMap(0, x));
                schedule.put(n, x / 2);
                return schedule;
            case "INDArray": return Nd4j.create(new double[][] {{x, x}});
            case "IActivation": return make("ActivationLReLU", x);
            case "ILossFunction": return make(n < 400 ? "LossHinge" : "LossPoisson");
            case "IUpdater": return make("Nesterovs", x, x / 2);
            case "Distribution": return make("UniformDistribution", -x, x);
            case "IDropout": return make("GaussianNoise", x);
            case "IWeightNoise": return make("DropConnect", x);
            case "IWeightInit": return make("WeightInitConstant", x);
            case "LayerConstraint": return make("MaxNormConstraint", x, new int[] {1});
            case "StepFunction": return make(n < 400 ? "GradientStepFunction" : "DefaultStepFunction");
            case "ReconstructionDistribution": return make("GaussianReconstructionDistribution", make("ActivationLReLU", x));
            case "InputPreProcessor": return make("CnnToFeedForwardPreProcessor", n, n, n);
            case "GraphVertex": return make("ScaleVertex", x);
            case "ISchedule": return make("ExponentialSchedule", BuilderCalls.CLASSES.get("ScheduleType").getEnumConstants()[0], x, x);
            case "Layer": return new org.deeplearning4j.nn.conf.layers.GravesLSTM.Builder().nIn(n).nOut(n + 1).build();
            default: return null;
        }
    }

    static Object make(String name, Object... arguments) throws ReflectiveOperationException {
        for (Constructor<?> constructor : BuilderCalls.CLASSES.get(name).getConstructors()) {
            try {
                return constructor.newInstance(arguments);
            } catch (IllegalArgumentException otherOverload) {
                continue;
            }
        }
        throw new NoSuchMethodException(name);
    }

    /** The values that a call may treat in a way of their own. */
    static List<Object> special(Class<?> type, String method) {
        if (type.isEnum()) return Arrays.asList((Object[]) type.getEnumConstants());
        switch (BuilderCalls.name(type)) {
            case "boolean": case "Boolean": return Arrays.asList(true, false);
            case "int": case "Integer": return Arrays.asList(0, 1, -1);
            case "long": case "Long": return Arrays.asList(0L, 1L, -1L);
            case "double": case "Double": return Arrays.asList(0.0, 1.0);
            case "String":
                List<Object> names = new ArrayList<>();
                Class<?> activations = BuilderCalls.CLASSES.get("Activation");
                if (method.toLowerCase().contains("activation") && activations != null && activations.isEnum()) {
                    for (Object each : activations.getEnumConstants()) names.add(each.toString().toLowerCase());
                }
                return names;
            default: return type.isPrimitive() || type.isArray() ? Arrays.asList() : Collections.singletonList(null);
        }
    }
}
