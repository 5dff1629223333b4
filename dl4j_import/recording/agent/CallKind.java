package dl4jimport.agent;

/** Each kind has its own quota, so that a long evaluation leaves room for the calls after it. */
enum CallKind {
    OUTPUT("output", 8),
    EVALUATION("output", 2),
    PREDICT("predict", 8),
    // Enough for a whole sequence, from an empty state to its end.
    TIME_STEP("rnnTimeStep", 256);

    final String method;
    /** For each state of a network. */
    final int quota;

    CallKind(String method, int quota) {
        this.method = method;
        this.quota = quota;
    }
}
