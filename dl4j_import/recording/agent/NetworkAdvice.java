package dl4jimport.agent;

import static net.bytebuddy.matcher.ElementMatchers.isBridge;
import static net.bytebuddy.matcher.ElementMatchers.named;
import static net.bytebuddy.matcher.ElementMatchers.namedOneOf;
import static net.bytebuddy.matcher.ElementMatchers.not;
import static net.bytebuddy.matcher.ElementMatchers.returns;
import static net.bytebuddy.matcher.ElementMatchers.takesArguments;

import net.bytebuddy.agent.builder.AgentBuilder;
import net.bytebuddy.asm.Advice;
import net.bytebuddy.description.method.MethodDescription;
import net.bytebuddy.description.type.TypeDescription;
import net.bytebuddy.dynamic.ClassFileLocator;
import net.bytebuddy.implementation.bytecode.assign.Assigner;
import net.bytebuddy.matcher.ElementMatcher;

/** Picks the innermost methods of DL4J, through which every public overload and iterator passes. */
public final class NetworkAdvice {
    private NetworkAdvice() {}

    static AgentBuilder install(AgentBuilder agent) {
        return agent
                .type(namedOneOf(Dl4j.SEQUENTIAL, Dl4j.GRAPH))
                .transform((builder, type, loader, module, domain) ->
                        on(Around.class, networkMethods(type)).transform(builder, type, loader, module, domain))
                .type(named("org.deeplearning4j.optimize.Solver"))
                .transform(on(Around.class, named("optimize")))
                .type(named("org.deeplearning4j.util.ModelSerializer"))
                .transform(on(Around.class, named("writeModel")));
    }

    /** The boot class path serves no resources, so the advice is read through the system's loader. */
    public static AgentBuilder.Transformer on(Class<?> advice, ElementMatcher<? super MethodDescription> methods) {
        return (builder, type, loader, module, domain) ->
                builder.visit(Advice.to(advice, ClassFileLocator.ForClassLoader.ofSystemLoader()).on(methods));
    }

    private static ElementMatcher<MethodDescription> networkMethods(TypeDescription type) {
        ElementMatcher.Junction<MethodDescription> pass = namedOneOf("outputOfLayerDetached", "outputOfLayersDetached");
        if (!declares(type, pass)) {
            pass = named("silentOutput").and(takesArguments(2));
        }
        ElementMatcher.Junction<MethodDescription> timeStep = named("rnnTimeStep");
        // Of a MultiLayerNetwork's two overloads, the short one calls the long one.
        if (type.getName().equals(Dl4j.SEQUENTIAL) && declares(type, timeStep.and(takesArguments(2)))) {
            timeStep = timeStep.and(takesArguments(2));
        }
        ElementMatcher.Junction<MethodDescription> methods = pass.or(timeStep)
                .or(named("predict").and(returns(int[].class)))
                .or(namedOneOf("doEvaluation", "doTruncatedBPTT", "pretrainLayer", "close"))
                .or(namedOneOf("setParam", "setParams", "setParamTable"))
                .or(namedOneOf("feedForward", "feedForwardToLayer", "activateSelectedLayers", "scoreExamples"));
        if (type.getName().equals(Dl4j.SEQUENTIAL)) {
            methods = methods.or(namedOneOf("setLayerMaskArrays", "clearLayerMaskArrays"));
        }
        return methods.and(not(isBridge()));
    }

    private static boolean declares(TypeDescription type, ElementMatcher<MethodDescription> method) {
        return !type.getDeclaredMethods().filter(method).isEmpty();
    }

    /** This code is copied into DL4J's methods. */
    static final class Around {
        @Advice.OnMethodEnter(suppress = Throwable.class)
        static Object enter(
                @Advice.This(optional = true) Object target,
                @Advice.Origin("#m") String method,
                @Advice.AllArguments Object[] arguments) {
            return Hooks.enter(target, method, arguments);
        }

        @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
        static void exit(
                @Advice.Enter Object ending,
                @Advice.Return(typing = Assigner.Typing.DYNAMIC) Object result,
                @Advice.Thrown Throwable thrown) {
            Hooks.exit(ending, result, thrown);
        }
    }
}
