package dl4jimport.agent;

import static net.bytebuddy.matcher.ElementMatchers.*;

import java.io.File;
import java.nio.file.Path;
import net.bytebuddy.agent.builder.AgentBuilder;
import net.bytebuddy.asm.Advice;
import net.bytebuddy.description.method.MethodDescription;
import net.bytebuddy.description.type.TypeDescription;
import net.bytebuddy.implementation.bytecode.assign.Assigner;
import net.bytebuddy.matcher.ElementMatcher;

/** Says which methods tell the way of the data. The advice only looks, and never throws. */
public final class DataAdvice {
    private static final String NORMALIZERS = "org.nd4j.linalg.dataset.api.preprocessor.";
    private static final String READERS = "org.datavec.api.records.reader.impl.";

    private DataAdvice() {}

    static AgentBuilder install(AgentBuilder builder) {
        ElementMatcher.Junction<TypeDescription> loaders =
                nameStartsWith("org.datavec.image.loader.").and(nameEndsWith("ImageLoader"));
        ElementMatcher.Junction<TypeDescription> iterators = nameStartsWith("org.deeplearning4j.datasets.datavec.")
                .and(nameEndsWith("DataSetIterator"))
                .or(nameEndsWith(".BaseDatasetIterator").and(nameStartsWith("org.deeplearning4j.").or(nameStartsWith("org.nd4j."))));
        ElementMatcher.Junction<TypeDescription> normalizers = nameStartsWith(NORMALIZERS)
                .and(nameContains("Normalizer").or(nameContains("ImagePreProcess")))
                .and(not(nameContains(".serializer.").or(nameContains(".stats.")).or(nameContains("$"))));
        ElementMatcher.Junction<TypeDescription> others = namedOneOf(
                READERS + "csv.CSVRecordReader",
                READERS + "csv.CSVSequenceRecordReader",
                "org.datavec.api.transform.TransformProcess",
                "org.datavec.image.recordreader.BaseImageRecordReader");

        builder = advise(builder, loaders.or(iterators).or(normalizers).or(others), Made.class, isConstructor());
        builder = advise(builder, loaders, Passing.class,
                namedOneOf("asMatrix", "asRowVector", "asMatrixView", "asImageMatrix", "asWritable"));
        builder = advise(builder, iterators, Passing.class, namedOneOf("next", "reset"));
        builder = advise(builder, normalizers, Passing.class,
                namedOneOf("transform", "preProcess", "revert", "revertLabels"));
        builder = advise(builder, named(READERS + "csv.CSVSequenceRecordReader"), Passing.class,
                namedOneOf("sequenceRecord", "nextSequence"));
        builder = advise(builder, named("org.deeplearning4j.nn.layers.objdetect.YoloUtils"), Passing.class,
                namedOneOf("getPredictedObjects", "nms"));
        builder = advise(builder, named("javax.imageio.ImageIO"), Decoded.class, named("read").and(isPublic()));
        ElementMatcher.Junction<TypeDescription> files =
                namedOneOf("java.io.FileInputStream", "java.io.RandomAccessFile", "java.nio.file.Files");
        return advise(builder, files, Opened.class, isConstructor().and(takesArgument(0, File.class))
                .or(namedOneOf("newInputStream", "newByteChannel").and(takesArgument(0, Path.class))));
    }

    private static AgentBuilder advise(
            AgentBuilder builder,
            ElementMatcher<? super TypeDescription> types,
            Class<?> advice,
            ElementMatcher.Junction<MethodDescription> methods) {
        return builder.type(types).transform(NetworkAdvice.on(advice, methods.and(not(isBridge()))));
    }

    public static void made(Object self) {
        tried(() -> DataFields.made(self));
    }

    public static Object entering(Object self, String method, Object[] arguments) {
        Object[] passage = {null};
        tried(() -> passage[0] = DataWay.enter(self, method, arguments));
        return passage[0];
    }

    public static void leaving(Object passage, Object result, boolean hasFailed) {
        tried(() -> DataWay.exit((DataWay.Passage) passage, result, hasFailed));
    }

    public static void opened(Object file) {
        tried(() -> DataWay.opened(file));
    }

    public static void decoded(Object from, Object image) {
        tried(() -> DataWay.decoded(from, image));
    }

    private static void tried(Guard.Action action) {
        Guard.run(() -> {
            try {
                action.run();
            } catch (Exception unforeseen) {
                // The calls are worth recording without their way, and a way is never taken on trust.
            }
        });
    }

    static final class Made {
        @Advice.OnMethodExit(suppress = Throwable.class)
        static void exit(@Advice.This Object self) {
            DataAdvice.made(self);
        }
    }

    static final class Passing {
        @Advice.OnMethodEnter(suppress = Throwable.class)
        static Object enter(
                @Advice.This(optional = true) Object self,
                @Advice.Origin("#m") String method,
                @Advice.AllArguments Object[] arguments) {
            return DataAdvice.entering(self, method, arguments);
        }

        @Advice.OnMethodExit(onThrowable = Throwable.class, suppress = Throwable.class)
        static void exit(
                @Advice.Enter Object entered,
                @Advice.Return(typing = Assigner.Typing.DYNAMIC) Object result,
                @Advice.Thrown Throwable thrown) {
            if (entered != null) {
                DataAdvice.leaving(entered, result, thrown != null);
            }
        }
    }

    static final class Opened {
        @Advice.OnMethodExit(suppress = Throwable.class)
        static void exit(@Advice.Argument(0) Object file) {
            DataAdvice.opened(file);
        }
    }

    static final class Decoded {
        @Advice.OnMethodExit(suppress = Throwable.class)
        static void exit(@Advice.Argument(0) Object from, @Advice.Return Object image) {
            DataAdvice.decoded(from, image);
        }
    }
}
