import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.deeplearning4j.nn.conf.layers.EmbeddingLayer;
import org.deeplearning4j.nn.conf.layers.EmbeddingSequenceLayer;
import org.nd4j.linalg.api.ndarray.INDArray;
import org.nd4j.linalg.factory.Nd4j;
import org.nd4j.linalg.ops.transforms.Transforms;

/** Draws the inputs of one network, grows it to a drawn size and closes it with outputs. */
final class RandomGraphsPlan {
    static final int VOCABULARY = 11;
    private static final int TRIES = 30;

    private final RandomGraphsDice dice;
    private final RandomGraphsDraft draft;
    private final RandomGraphsMoves moves;
    /** The tensors to build on; those inside a move may have another batch size. */
    private final List<RandomGraphsTensor> ends = new ArrayList<>();

    RandomGraphsPlan(RandomGraphsDice dice, RandomGraphsDraft draft) {
        this.dice = dice;
        this.draft = draft;
        this.moves = new RandomGraphsMoves(dice, draft);
    }

    /** Returns the outputs. */
    List<RandomGraphsTensor> grow(int vertices, boolean masked) {
        return grow(vertices, masked, false);
    }

    /** With classifies, each output is a softmax over one vector. */
    List<RandomGraphsTensor> grow(int vertices, boolean masked, boolean classifies) {
        drawInputs(masked);
        while (draft.size() < vertices) {
            ends.add(retry(this::move));
        }
        int outputs = dice.pick(1, 2, 2, 3, 4);
        while (open().size() > outputs) {
            ends.add(retry(() -> {
                List<RandomGraphsTensor> open = open();
                Collections.shuffle(open, dice);
                return moves.join(open.get(0), open.get(1));
            }));
        }
        List<RandomGraphsTensor> tips = open();
        while (!draft.sequential && tips.size() < outputs && dice.nextBoolean()) {
            tips.add(dice.pickFrom(ends));
        }
        Collections.shuffle(tips, dice);
        return tips.stream()
                .map(tip -> retry(() -> classifies ? moves.classifier(tip) : moves.output(tip)))
                .collect(Collectors.toList());
    }

    private RandomGraphsTensor move() {
        List<RandomGraphsTensor> open = open();
        RandomGraphsTensor in = dice.pickFrom(draft.sequential || dice.chance(0.8) ? open : ends);
        double roll = dice.nextDouble() * (draft.sequential ? 0.65 : 1);
        if (roll < 0.53) {
            return moves.layer(in);
        }
        if (roll < 0.65) {
            return moves.convert(in);
        }
        if (roll < 0.77) {
            return moves.simpleVertex(in);
        }
        RandomGraphsTensor other = dice.pickFrom(dice.nextBoolean() ? open : ends);
        return roll < 0.89 || other == in ? moves.fork(in) : moves.join(in, other);
    }

    private List<RandomGraphsTensor> open() {
        return ends.stream().filter(end -> !draft.consumed(end)).collect(Collectors.toList());
    }

    private RandomGraphsTensor retry(Supplier<RandomGraphsTensor> move) {
        for (int i = 0; i < TRIES; i++) {
            RandomGraphsTensor result = draft.attempt(move);
            if (result != null) {
                return result;
            }
        }
        throw new RandomGraphsDraft.Unsuitable("no next step was found");
    }

    private void drawInputs(boolean masked) {
        int batch = dice.between(2, 4);
        int steps = dice.between(6, 10);
        List<RandomGraphsTensor> indices = new ArrayList<>();
        for (int count = draft.sequential ? 1 : dice.between(1, 3); count > 0; count--) {
            int axes = dice.pick(0, 0, 1, 1, 1, 1, 2, 2, 2, 3);
            boolean embedded = axes < 2 && dice.chance(0.15);
            boolean last = axes > 0 && !embedded && dice.chance(0.4);
            int[] shape = new int[axes + 2];
            shape[0] = batch;
            shape[last ? axes + 1 : 1] = embedded ? 1 : dice.between(2, 5);
            int[] extent = axes == 1 ? new int[] {dice.chance(0.8) ? steps : steps + 2}
                    : dice.ints(axes == 2 ? 5 : 3, axes == 2 ? 11 : 7).distinct().limit(axes).toArray();
            System.arraycopy(extent, 0, shape, last ? 1 : 2, axes);
            INDArray value = embedded ? Transforms.floor(Fixtures.uniform(dice, 0, VOCABULARY, shape))
                    : Fixtures.uniform(dice, -1.5, 1.5, shape);
            INDArray mask = masked && axes == 1 && (!draft.masked() || dice.chance(0.8))
                    ? mask(batch, extent[0]) : null;
            RandomGraphsTensor input =
                    new RandomGraphsTensor("input_" + draft.inputs.size(), value, mask, last);
            draft.inputs.add(input);
            (embedded ? indices : ends).add(input);
        }
        indices.forEach(input -> ends.add(retry(() -> embed(input))));
    }

    private RandomGraphsTensor embed(RandomGraphsTensor in) {
        if (in.axes() == 0) {
            return draft.layer(new EmbeddingLayer.Builder().nIn(VOCABULARY).nOut(dice.width())
                    .hasBias(dice.nextBoolean()).activation(dice.activation()).build(), in);
        }
        return draft.layer(new EmbeddingSequenceLayer.Builder().nIn(VOCABULARY).nOut(dice.width())
                .inputLength(in.extent()[0]).hasBias(dice.nextBoolean())
                .activation(dice.activation()).build(), in);
    }

    /** Padding at the end, padding at the start, or gaps. At least two steps of a row stay. */
    private INDArray mask(int batch, int steps) {
        return mask(batch, steps, dice.nextInt(3));
    }

    INDArray mask(int batch, int steps, int style) {
        INDArray mask = Nd4j.ones(batch, steps);
        for (int row = 0; row < batch; row++) {
            int hidden = dice.between(row == 0 ? 1 : 0, steps - 2);
            for (int i = 0; i < hidden; i++) {
                mask.putScalar(row, style == 0 ? steps - 1 - i : style == 1 ? i : dice.nextInt(steps), 0);
            }
        }
        for (int row = 0; row < batch; row++) {
            // With both ends masked, ReverseTimeSeriesVertex copies from outside the array.
            if (mask.getDouble(row, 0) == 0) {
                mask.putScalar(row, steps - 1, 1);
            }
        }
        return mask;
    }
}
