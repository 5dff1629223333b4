package dl4jimport.agent;

import dl4jimport.agent.Networks.Ending;

/** What the methods that {@link NetworkAdvice} picks mean for the recording. */
public final class Hooks {
    private Hooks() {}

    /** The result goes to {@link #exit}. The target is null for a static method. */
    public static Object enter(Object target, String method, Object[] arguments) {
        return Guard.get(() -> begin(target, method, arguments));
    }

    public static void exit(Object ending, Object result, Throwable thrown) {
        if (ending != null) {
            Guard.run(() -> ((Ending) ending).end(result, thrown != null));
        }
    }

    private static Ending begin(Object target, String method, Object[] arguments) throws Exception {
        switch (method) {
            case "outputOfLayerDetached":
            case "outputOfLayersDetached":
                Ending pass = pass(target, arguments);
                return (result, failed) -> {
                    Masks.spend(target);
                    if (pass != null) {
                        pass.end(result, failed);
                    }
                };
            case "silentOutput":
                int input = arguments[0] instanceof Boolean ? 1 : 0;
                return (Boolean) arguments[1 - input] ? use(target) : call(target, CallKind.OUTPUT, arguments[input], null);
            case "predict":
                return call(target, CallKind.PREDICT, arguments[0], null);
            case "rnnTimeStep":
                Object last = arguments[arguments.length - 1];
                return call(target, CallKind.TIME_STEP, last instanceof Object[] ? last : arguments[0], null);
            case "doEvaluation":
                return evaluation(target);
            case "optimize":
                Object model = Reflect.field(target, "model");
                return Dl4j.kind(model) == null ? null : step(model, null);
            case "doTruncatedBPTT":
                return step(target, arguments);
            case "setLayerMaskArrays":
                Masks.set(target, arguments[0], arguments[1]);
                return null;
            case "clearLayerMaskArrays":
                Masks.clear(target);
                return null;
            case "pretrainLayer":
                Networks.watch(target);
                return change(target);
            case "setParam":
            case "setParams":
            case "setParamTable":
                return change(target);
            case "writeModel":
                return written(arguments[0]);
            case "close":
                return close(target);
            default:
                return use(target);
        }
    }

    /** The arguments begin with: training, kind of pass, last layers, inputs, masks, label masks. */
    private static Ending pass(Object network, Object[] arguments) throws Exception {
        if (!((Enum<?>) arguments[1]).name().equals("STANDARD")) {
            return null;
        }
        if ((Boolean) arguments[0] || !Dl4j.endsAtOutputs(network, arguments[2])) {
            return use(network);
        }
        // Without masks, a graph clears those that it holds, and a MultiLayerNetwork uses them.
        boolean given = arguments[4] != null || arguments[5] != null || Dl4j.isGraph(network);
        return call(network, CallKind.OUTPUT, arguments[3], given ? new Masks(network, arguments[4], arguments[5]) : null);
    }

    private static Ending call(Object network, CallKind asked, Object inputs, Masks given) throws Exception {
        Watched watched = Networks.watch(network);
        // A listener's call in the middle of a step belongs to no state that could be saved.
        if (watched == null || watched.training.get() > 0) {
            return null;
        }
        CallKind kind = asked == CallKind.OUTPUT && watched.evaluating ? CallKind.EVALUATION : asked;
        Masks masks = null;
        if (watched.admits(kind) && inputs != null) {
            masks = given == null ? Masks.of(network) : given;
        }
        return masks == null ? use(network) : watched.beginCall(network, kind, inputs, masks.features, masks.labels);
    }

    /** The batch is inputs, labels, masks and label masks, or null where the network holds it. */
    private static Ending step(Object network, Object[] batch) throws Exception {
        Watched watched = Networks.watch(network);
        if (watched == null) {
            return null;
        }
        Ending recorded = watched.training.get() == 0 ? beginStep(watched, network, batch) : null;
        watched.training.incrementAndGet();
        watched.changed(network);
        return (result, failed) -> {
            if (recorded != null) {
                recorded.end(result, failed);
            }
            watched.changed(network);
            if (watched.training.decrementAndGet() == 0 && Exit.isWaitingFor(watched)) {
                watched.saveNow(network);
                Exit.release(watched);
            }
        };
    }

    private static Ending beginStep(Watched watched, Object network, Object[] batch) throws Exception {
        if (!watched.wantsStep()) {
            // So that a JVM that is killed leaves a recent state.
            if (States.isTurn()) {
                watched.saveNow(network);
            }
            return null;
        }
        if (batch != null) {
            return watched.beginStep(network, batch[0], batch[1], batch[2], batch[3]);
        }
        Masks masks = Masks.of(network);
        Object inputs = Reflect.field(network, Dl4j.isGraph(network) ? "inputs" : "input");
        Object labels = Reflect.field(network, "labels");
        return masks == null ? null : watched.beginStep(network, inputs, labels, masks.features, masks.labels);
    }

    private static Ending evaluation(Object network) throws Exception {
        Watched watched = Networks.watch(network);
        if (watched == null) {
            return null;
        }
        watched.evaluating = true;
        return (result, failed) -> watched.evaluating = false;
    }

    /** Waits for the method's end, since a network may initialise itself on first use. */
    private static Ending use(Object network) throws Exception {
        Watched watched = Networks.watch(network);
        if (watched != null && watched.training.get() == 0) {
            watched.beforeUse(network);
        }
        return watched == null || watched.isSaved() ? null : (result, failed) -> {
            if (!failed) {
                watched.used(network);
            }
        };
    }

    private static Ending written(Object network) {
        Watched watched = Networks.find(network);
        return watched == null ? null : (result, failed) -> {
            if (!failed) {
                watched.written(network);
            }
        };
    }

    private static Ending change(Object network) {
        Watched watched = Networks.find(network);
        return watched == null ? null : (result, failed) -> watched.changed(network);
    }

    private static Ending close(Object network) throws Exception {
        Watched watched = Networks.find(network);
        if (watched != null) {
            watched.saveNow(network);
            watched.closed = true;
        }
        return null;
    }
}
