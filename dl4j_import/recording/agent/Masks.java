package dl4jimport.agent;

import java.lang.ref.WeakReference;

/** The masks that a network holds from setLayerMaskArrays. */
final class Masks {
    // A MultiLayerNetwork hands its masks to the layers, which reshape them, and keeps none itself.
    private static final ThreadLocal<Masks> LAST_SET = new ThreadLocal<>();

    private final WeakReference<Object> network;
    final Object features;
    final Object labels;
    private boolean spent;

    Masks(Object network, Object features, Object labels) {
        this.network = new WeakReference<>(network);
        this.features = features;
        this.labels = labels;
    }

    static void set(Object network, Object features, Object labels) {
        if (features != null || labels != null) {
            LAST_SET.set(new Masks(network, features, labels));
        }
    }

    static void clear(Object network) {
        if (lastOf(network) != null) {
            LAST_SET.remove();
        }
    }

    /** From 1.0.0-beta on, masks outlast a pass only where a layer keeps them. */
    static void spend(Object network) {
        Masks last = lastOf(network);
        if (last != null) {
            last.spent = true;
        }
    }

    /** Null if the network holds masks that were set on another thread, or layer by layer. */
    static Masks of(Object network) throws ReflectiveOperationException {
        if (Dl4j.isGraph(network)) {
            return new Masks(
                    network, Reflect.field(network, "inputMaskArrays"), Reflect.field(network, "labelMaskArrays"));
        }
        Masks last = lastOf(network);
        boolean applies = last != null && !last.spent || Dl4j.holdsMask(network);
        return applies ? last : new Masks(network, null, null);
    }

    private static Masks lastOf(Object network) {
        Masks last = LAST_SET.get();
        return last != null && last.network.get() == network ? last : null;
    }
}
