package dl4jimport.agent;

/**
 * Bounds the copying of calls where training and use take turns for ever.
 *
 * <p>After the first calls, a state's calls are copied only when the program has run long enough
 * since the last copy. A state that gets more calls than any before it may be the final one, so its
 * further calls are copied too. Threads may race here, which only shifts the choice by a call.
 */
final class Pace {
    private final long[] seen = new long[CallKind.values().length];
    private final long[] mostSeen = new long[seen.length];
    private long version = -1;
    private long copies;
    private long nextTurn = System.nanoTime();
    private boolean isOpen;

    /** Is asked once for every call. */
    boolean admits(CallKind kind, long state) {
        if (state != version) {
            version = state;
            for (int i = 0; i < seen.length; i++) {
                mostSeen[i] = Math.max(mostSeen[i], seen[i]);
                seen[i] = 0;
            }
            isOpen = copies < Limits.PROMPT_CALLS || System.nanoTime() - nextTurn >= 0;
        }
        return ++seen[kind.ordinal()] > mostSeen[kind.ordinal()] || isOpen;
    }

    void copied(long nanoseconds) {
        long now = System.nanoTime();
        if (++copies < Limits.PROMPT_CALLS || now - nextTurn > 0) {
            nextTurn = now;
        }
        nextTurn += nanoseconds * Limits.PAUSE_FACTOR;
    }

    /** Whether the program called this state, and no call was admitted. */
    boolean passedOver(long state) {
        for (int i = 0; i < seen.length; i++) {
            if (seen[i] > mostSeen[i]) {
                return false;
            }
        }
        return state == version && !isOpen;
    }
}
