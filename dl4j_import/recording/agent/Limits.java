package dl4jimport.agent;

/** How much one JVM records. */
final class Limits {
    static final int NETWORKS = 32;
    static final long BYTES = 4L << 30;
    /** Of one call or step, and of the calls that one network has waiting in memory. */
    static final long VALUES = 16L << 20;
    static final int STEPS = 3;
    /** A larger network gets one step, and the agent never keeps it from being collected. */
    static final long SMALL_PARAMETERS = 4L << 20;
    /** States of a network that are saved as soon as they are used. Later ones wait their turn. */
    static final int PROMPT_STATES = 4;
    /** Calls of a network that are copied at any cost. Later ones wait their turn. */
    static final int PROMPT_CALLS = 4096;
    /** After saving a state or copying a call, the program runs this many times as long before the next turn. */
    static final int PAUSE_FACTOR = 100;
    static final long EXIT_MILLIS = 20_000;

    private Limits() {}
}
