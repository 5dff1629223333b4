package dl4jimport.agent;

import java.util.concurrent.atomic.AtomicReference;

/** Saves the latest state of each network when the JVM ends, by itself or by Ctrl-C. */
final class Exit {
    private static final AtomicReference<Watched> AWAITED = new AtomicReference<>();
    private static final long STEP_MILLIS = 5_000;

    private Exit() {}

    /** Both threads are made at the start, so that they belong to no thread group of the program. */
    static void register() {
        // The program may hold a lock that saving needs, so the JVM does not wait for this one.
        Thread saver = new Thread(() -> Guard.run(Exit::saveAll), "dl4j-import saver");
        saver.setDaemon(true);
        Runtime.getRuntime().addShutdownHook(new Thread(() -> Guard.run(() -> {
            if (!Networks.ALL.isEmpty()) {
                saver.start();
                saver.join(Limits.EXIT_MILLIS);
            }
        }), "dl4j-import exit"));
    }

    static boolean isWaitingFor(Watched watched) {
        return AWAITED.get() == watched;
    }

    static void release(Watched watched) {
        AWAITED.compareAndSet(watched, null);
    }

    private static void saveAll() throws Exception {
        for (Watched watched : Networks.ALL) {
            Object network = watched.network.get();
            if (network == null) {
                continue;
            }
            if (watched.training.get() == 0) {
                watched.saveNow(network);
            }
            // Only the thread that is still training can save between two steps.
            AWAITED.set(watched);
            long end = System.nanoTime() + STEP_MILLIS * 1_000_000;
            while (isWaitingFor(watched) && !watched.isSaved() && !Guard.stopped() && System.nanoTime() - end < 0) {
                Thread.sleep(10);
                // Another thread's call may have been at work before.
                if (watched.training.get() == 0 && !watched.isSaved()) {
                    watched.saveNow(network);
                }
            }
        }
        for (Watched watched : Networks.ALL) {
            watched.end();
        }
    }
}
