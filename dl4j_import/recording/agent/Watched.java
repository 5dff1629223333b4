package dl4jimport.agent;

import java.lang.ref.WeakReference;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Decides what is kept of one network, and when it is saved.
 *
 * <p>Nobody knows which epoch is the last, and saving each would be slow. So the calls of a state
 * that is not saved wait in memory. They are written if that state is saved, at the latest when the
 * JVM ends, and forgotten if training goes on.
 *
 * <p>No thread ever waits here: one that finds another at work records nothing.
 */
final class Watched {
    private static final String TOO_LARGE = "a call or step was left out, since its arrays were too large to copy";
    private static final String PASSED_OVER = "no call of its last state was kept, since training and use took turns"
            + " thousands of times. Record a shorter run, or one that only uses the trained network";

    final int id;
    final WeakReference<Object> network;
    /** How many steps are under way. Truncated backpropagation has steps inside a step. */
    final AtomicInteger training = new AtomicInteger();
    volatile boolean evaluating;
    volatile boolean closed;

    private final boolean small;
    private final States states;
    private final Pace pace = new Pace();
    private final AtomicBoolean busy = new AtomicBoolean();
    private final AtomicLong version = new AtomicLong();
    private final List<Capture> waiting = new ArrayList<>();
    private final int[] calls = new int[CallKind.values().length];
    private volatile long savedVersion = -1;
    private volatile long callsVersion;
    /** Keeps a small network alive until its latest state is saved. */
    private volatile Object unsaved;
    /** Those of a small network. They outlive it, and tell whether the program wrote into them. */
    private volatile Values parameters;
    private int promptStates;
    private int promptWrites;
    private int steps;

    Watched(int id, Object network, long size) {
        this.id = id;
        this.network = new WeakReference<>(network);
        small = size <= Limits.SMALL_PARAMETERS;
        states = new States(id);
    }

    boolean isSaved() {
        return savedVersion == version.get() || states.impossible || closed;
    }

    boolean admits(CallKind kind) {
        return pace.admits(kind, version.get()) && wants(kind);
    }

    /** The program is done with the network. */
    void end() throws Exception {
        if (network.get() == null && !closed && parameters != null && !states.isLatest(parameters, true)) {
            Journal.write("changed", "network", id);
        }
        if (pace.passedOver(version.get())) {
            Journal.note(id, PASSED_OVER);
        }
    }

    private boolean wants(CallKind kind) {
        return !states.impossible && (callsVersion != version.get() || calls[kind.ordinal()] < kind.quota);
    }

    /** Whether the kinds of call that the program makes still have room. */
    boolean wantsMore() {
        if (states.impossible || closed || network.get() == null) {
            return false;
        }
        if (training.get() > 0 || callsVersion != version.get()) {
            return true;
        }
        return wants(CallKind.OUTPUT) && wants(CallKind.TIME_STEP);
    }

    boolean wantsStep() {
        return !states.impossible && steps < (small ? Limits.STEPS : 1);
    }

    void changed(Object net) throws Exception {
        boolean wasSaved = version.getAndIncrement() == savedVersion;
        unsaved = small && !states.impossible ? net : null;
        if (wasSaved) {
            Journal.write("changed", "network", id);
        }
    }

    /** Nothing is kept of a large network, so it is looked at while the program has it. */
    void beforeUse(Object net) throws Exception {
        if (!small) {
            alone(() -> {
                noticeDirectChange(net, false);
                return null;
            });
        }
    }

    /** The program uses this state, so it is worth having. */
    void used(Object net) throws Exception {
        if (!isSaved() && training.get() == 0 && (promptStates < Limits.PROMPT_STATES || States.isTurn())) {
            alone(() -> {
                promptStates++;
                return save(net);
            });
        }
    }

    /** The program saved this state. It is likely the last, and may be collected before the JVM ends. */
    void written(Object net) throws Exception {
        if (training.get() == 0 && (promptWrites < Limits.PROMPT_STATES || States.isTurn())) {
            promptWrites++;
            saveNow(net);
        }
    }

    /** Saves unless that is done. The program may also have written into the parameters directly. */
    void saveNow(Object net) throws Exception {
        alone(() -> {
            noticeDirectChange(net, true);
            return !isSaved() && save(net);
        });
    }

    /** Gives what is to be done with the call's results, or null. */
    Networks.Ending beginCall(Object net, CallKind kind, Object inputs, Object masks, Object labelMasks)
            throws Exception {
        long start = System.nanoTime();
        Capture call = alone(() -> {
            noticeDirectChange(net, calls[kind.ordinal()] < CallKind.OUTPUT.quota);
            forgetOlderCalls();
            calls[kind.ordinal()]++;
            long room = Limits.VALUES - waiting.stream().mapToLong(each -> each.size).sum();
            return new Capture(inputs, masks, labelMasks, room);
        });
        if (call == null) {
            return null;
        }
        long before = version.get();
        call.put("method", kind.method);
        call.putState(kind == CallKind.TIME_STEP ? Dl4j.recurrentState(net) : Json.object());
        call.parameters = States.sample(net);
        long spent = System.nanoTime() - start;
        return (results, failed) -> {
            if (!failed) {
                long resumed = System.nanoTime();
                call.putArrays("results", results);
                pace.copied(spent + System.nanoTime() - resumed);
                alone(() -> version.get() == before && keep(call));
                used(net);
            }
        };
    }

    Networks.Ending beginStep(Object net, Object inputs, Object labels, Object masks, Object labelMasks)
            throws Exception {
        Capture step = alone(() -> {
            steps++;
            Capture capture = new Capture(inputs, masks, labelMasks, Limits.VALUES);
            capture.putArrays("labels", labels);
            // Even with the same parameters, the learning rate or the epoch may be another.
            return isWhole(capture) && save(net) ? capture : null;
        });
        if (step == null) {
            return null;
        }
        String model = states.pin();
        return (nothing, failed) -> {
            if (!failed) {
                step.put("parameters", Tensor.writeFlat(Dl4j.parameters(net), "parameters"));
                step.put("score", Reflect.field(net, "score"));
                step.write("step", id, model);
            }
        };
    }

    private boolean keep(Capture call) throws Exception {
        if (!isWhole(call)) {
            return false;
        }
        if (savedVersion == version.get()) {
            states.addCall(call);
        } else {
            waiting.add(call);
        }
        return true;
    }

    private boolean isWhole(Capture capture) throws Exception {
        if (!capture.isWhole()) {
            Journal.note(id, TOO_LARGE);
        }
        return capture.isWhole();
    }

    private boolean save(Object net) throws Exception {
        long before = version.get();
        forgetOlderCalls();
        if (!states.save(net, () -> version.get() == before)) {
            return false;
        }
        savedVersion = before;
        unsaved = null;
        parameters = small ? Dl4j.parameters(net) : null;
        long sample = States.sample(net);
        for (Capture call : waiting) {
            if (call.parameters == sample) {
                states.addCall(call);
            }
        }
        waiting.clear();
        return true;
    }

    private void noticeDirectChange(Object net, boolean thorough) throws Exception {
        if (savedVersion == version.get() && !states.isLatest(Dl4j.parameters(net), thorough)) {
            changed(net);
        }
    }

    private void forgetOlderCalls() {
        if (callsVersion != version.get()) {
            callsVersion = version.get();
            waiting.clear();
            Arrays.fill(calls, 0);
        }
    }

    private <T> T alone(Callable<T> work) throws Exception {
        if (closed || !busy.compareAndSet(false, true)) {
            return null;
        }
        try {
            return work.call();
        } finally {
            busy.set(false);
        }
    }
}
