import java.lang.reflect.Method;
import java.lang.reflect.Proxy;
import java.util.IdentityHashMap;
import java.util.Map;
import org.deeplearning4j.nn.api.Layer;
import org.deeplearning4j.nn.conf.layers.ActivationLayer;
import org.nd4j.linalg.api.ndarray.INDArray;

/**
 * While open, makes every ActivationLayer work on a copy. At inference it overwrites its input, so
 * feedForward would report the wrong result for the layer before it.
 */
final class CopyingActivations implements AutoCloseable {
    private final Map<Object, Object> originals = new IdentityHashMap<>();

    CopyingActivations(Layer[] layers) {
        for (Layer layer : layers) {
            Object conf = layer.conf().getLayer();
            Method getter = conf instanceof ActivationLayer ? method(conf, "getActivationFn") : null;
            // Up to 0.7.1 the activation is a string, and the layer makes its own copy.
            if (getter != null && !originals.containsKey(conf)) {
                Object function = call(getter, conf);
                originals.put(conf, function);
                call(method(conf, "setActivationFn"), conf, copying(function, getter.getReturnType()));
            }
        }
    }

    @Override
    public void close() {
        originals.forEach((conf, function) -> call(method(conf, "setActivationFn"), conf, function));
    }

    private static Object copying(Object function, Class<?> type) {
        return Proxy.newProxyInstance(type.getClassLoader(), new Class<?>[] {type}, (proxy, called, args) -> {
            if (called.getName().equals("getActivation")) {
                INDArray input = (INDArray) args[0];
                INDArray copy = input.dup(input.ordering());
                // The copy must outlive the layer's workspace, in releases that have workspaces.
                Method detach = method(copy, "detach");
                args[0] = detach == null ? copy : call(detach, copy);
            }
            return call(called, function, args);
        });
    }

    private static Method method(Object target, String name) {
        for (Method method : target.getClass().getMethods()) {
            if (method.getName().equals(name)) {
                return method;
            }
        }
        return null;
    }

    private static Object call(Method method, Object target, Object... args) {
        try {
            return method.invoke(target, args);
        } catch (ReflectiveOperationException error) {
            throw new IllegalStateException(error);
        }
    }
}
