import ai.onnxruntime.OnnxTensor;
import ai.onnxruntime.OrtEnvironment;
import ai.onnxruntime.OrtException;
import ai.onnxruntime.OrtSession;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.Collections;

/** An export in ONNX Runtime's Java library. Each call goes from a Java array to a Java array. */
final class Onnx implements AutoCloseable {
    private final OrtEnvironment environment = OrtEnvironment.getEnvironment();
    private final OrtSession session;
    private final String name;
    private final float[] values;
    private final long[] shape;
    private final FloatBuffer buffer;

    Onnx(String file, int threads, float[] values, long[] shape) throws OrtException {
        try (OrtSession.SessionOptions options = new OrtSession.SessionOptions()) {
            options.setIntraOpNumThreads(threads);
            session = environment.createSession(file, options);
        }
        name = session.getInputNames().iterator().next();
        this.values = values;
        this.shape = shape;
        // Given an array, the library would allocate such a buffer in every call.
        buffer = ByteBuffer.allocateDirect(4 * values.length).order(ByteOrder.nativeOrder()).asFloatBuffer();
    }

    float[] output() throws OrtException {
        buffer.put(values).rewind();
        try (OnnxTensor input = OnnxTensor.createTensor(environment, buffer, shape);
                OrtSession.Result result = session.run(Collections.singletonMap(name, input))) {
            return ((OnnxTensor) result.get(0)).getFloatBuffer().array();
        }
    }

    @Override
    public void close() throws OrtException {
        session.close();
    }
}
