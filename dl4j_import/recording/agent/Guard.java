package dl4jimport.agent;

import java.util.Arrays;
import java.util.concurrent.Callable;
import java.util.concurrent.atomic.AtomicBoolean;

/** The only door from the program into the agent. Nothing is thrown through it. */
public final class Guard {
    private static final AtomicBoolean STOPPED = new AtomicBoolean();
    private static final ThreadLocal<boolean[]> INSIDE = ThreadLocal.withInitial(() -> new boolean[1]);

    public interface Action {
        void run() throws Exception;
    }

    private Guard() {}

    public static void run(Action action) {
        get(() -> {
            action.run();
            return null;
        });
    }

    /** Null after a fault, and where it is the agent's own work that reached an advice. */
    public static <T> T get(Callable<T> action) {
        if (STOPPED.get()) {
            return null;
        }
        boolean[] inside = INSIDE.get();
        if (inside[0]) {
            return null;
        }
        inside[0] = true;
        try {
            return action.call();
        } catch (Throwable error) {
            fail(error);
            return null;
        } finally {
            inside[0] = false;
        }
    }

    public static boolean stopped() {
        return STOPPED.get();
    }

    static void fail(Throwable error) {
        if (STOPPED.getAndSet(true)) {
            return;
        }
        try {
            Throwable cause = Reflect.cause(error);
            Journal.write("fault", "error", cause.toString(), "trace", Arrays.toString(cause.getStackTrace()));
        } catch (Throwable unwritable) {
            // The folder is gone or the disk is full, and the program's streams are not ours.
        }
    }
}
