package dl4jimport.agent;

import static net.bytebuddy.matcher.ElementMatchers.not;

import java.io.File;
import java.lang.instrument.Instrumentation;
import net.bytebuddy.ByteBuddy;
import net.bytebuddy.agent.builder.AgentBuilder;
import net.bytebuddy.description.type.TypeDescription;
import net.bytebuddy.dynamic.Nexus;
import net.bytebuddy.dynamic.scaffold.MethodGraph;
import net.bytebuddy.matcher.ElementMatcher;
import net.bytebuddy.utility.JavaModule;

/**
 * Records what a program's networks compute. Its jar must be on the boot class path, so that every
 * class loader sees the same agent. The argument is a folder that exists.
 *
 * <p>A JVM that has something to say makes a subfolder, with one JSON object on each line of
 * {@code events.jsonl}. Files are named from that subfolder, and are complete before their line is
 * written. The key {@code event} is one of these:
 *
 * <ul>
 *   <li>{@code network}: network (a number), kind, release (or null), java_file, line.
 *   <li>{@code state}: network, model (a zip), fingerprint (of the parameters), helpers (names of
 *       classes). The last one is the network's latest known state.
 *   <li>{@code call}: network, model, method, java_file, line, inputs, masks, label_masks, state,
 *       results, data.
 *   <li>{@code step}: network, model (before), java_file, line, inputs, labels, masks, label_masks,
 *       parameters (after), score, data.
 *   <li>{@code changed}: network. Its parameters have changed since its last state.
 *   <li>{@code dropped}: network, model. That state and its calls made room, and their files are gone.
 *   <li>{@code note}: network (or null), text. Something was left out. The text holds no data.
 *   <li>{@code fault}: error, trace. The recording stopped here, and what came before it is good.
 * </ul>
 */
public final class Agent {
    private static final String[] WATCHED_PACKAGES = {
        "org.deeplearning4j.", "org.nd4j.linalg.dataset.", "org.datavec.", "java.io.", "java.nio.file.", "javax.imageio."
    };

    private Agent() {}

    public static void premain(String folder, Instrumentation instrumentation) {
        Guard.run(() -> {
            // The same agent can be named twice, in the command and in the environment.
            if (Journal.start(new File(folder))) {
                DataAdvice.install(NetworkAdvice.install(builder())).installOn(instrumentation);
                Exit.register();
            }
        });
    }

    private static AgentBuilder builder() {
        ElementMatcher<TypeDescription> watched = type -> isWatched(type.getName());
        // Injecting classes is not needed, and takes sun.misc.Unsafe, about which Java 24 prints a warning.
        System.setProperty(Nexus.PROPERTY, "true");
        AgentBuilder plain = new AgentBuilder.Default(new ByteBuddy().with(MethodGraph.Compiler.ForDeclaredMethods.INSTANCE));
        System.clearProperty(Nexus.PROPERTY);
        return plain.with(AgentBuilder.InjectionStrategy.Disabled.INSTANCE)
                .disableClassFormatChanges()
                .with(AgentBuilder.RedefinitionStrategy.RETRANSFORMATION)
                .with(AgentBuilder.TypeStrategy.Default.DECORATE)
                .with(new FaultListener())
                .ignore(not(watched));
    }

    private static boolean isWatched(String name) {
        for (String prefix : WATCHED_PACKAGES) {
            if (name.startsWith(prefix)) {
                return true;
            }
        }
        return false;
    }

    private static final class FaultListener extends AgentBuilder.Listener.Adapter {
        @Override
        public void onError(String name, ClassLoader loader, JavaModule module, boolean loaded, Throwable error) {
            Guard.fail(error);
        }
    }
}
