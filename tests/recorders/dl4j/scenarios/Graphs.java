import java.util.ArrayList;
import java.util.List;

/** Vertices, and the order in which a graph stores its parameters. */
final class Graphs extends Family {
    private static final String OUTPUT = "OutputLayer(MSE) nOut=2 activation=IDENTITY";

    @Override
    void define() {
        merges();
        vertices();
        graph("graph", inputs(Input.ff(5), Input.ff(4)), "left: DenseLayer nOut=4 <- a",
                "right: DenseLayer nOut=4 <- b",
                "sum: ElementWiseVertex(Add) <- left right", "merge: MergeVertex <- sum b left",
                "first: " + OUTPUT + " <- merge", "second: OutputLayer(MCXENT) nOut=4 activation=SOFTMAX <- right")
                .outputs("second", "first").alsoFloat().everyRelease();
        graph("graph_declared_backwards", Input.ff(4), "out: " + OUTPUT + " <- late early",
                "late: DenseLayer nOut=4 <- middle",
                "middle: DenseLayer nOut=4 <- a", "early: DenseLayer nOut=4 <- a");
        graph("graph_inner_output", Input.ff(5), "hidden: DenseLayer nOut=4 <- a", "out: " + OUTPUT + " <- hidden")
                .outputs("out", "hidden");
        graph("graph_same_input_twice", Input.ff(5), "hidden: DenseLayer nOut=4 <- a",
                "twice: ElementWiseVertex(Add) <- hidden hidden", "out: " + OUTPUT + " <- twice");
        hashOrder();
    }

    /** The branches are vertices 15 to 18, which a HashSet of 16 buckets visits as 16, 17, 18, 15. */
    private void hashOrder() {
        List<String> lines = new ArrayList<>();
        String previous = "a";
        for (int i = 1; i <= 14; i++) {
            String layer = i % 7 == 1 ? "DenseLayer nOut=4" : "ActivationLayer activation=IDENTITY";
            lines.add("v" + i + ": " + layer + " <- " + previous);
            previous = "v" + i;
        }
        for (int i = 15; i <= 18; i++) {
            lines.add("v" + i + ": DenseLayer nOut=2 <- v14");
        }
        lines.add("merge: MergeVertex <- v15 v16 v17 v18");
        lines.add("out: " + OUTPUT + " <- merge");
        graph("graph_hash_order", Input.ff(4), lines.toArray(new String[0]));
    }

    private void merges() {
        String merge = "merge: MergeVertex <- b a";
        graph("merge_sequence", inputs(Input.ncw(3, 5), Input.ncw(4, 5)), merge);
        graph("merge_image", inputs(Input.nchw(3, 5, 4), Input.nchw(1, 5, 4)), merge);
        graph("merge_volume", inputs(Input.ncdhw(3, 2, 5, 4), Input.ncdhw(1, 2, 5, 4)), merge);
        graph("merge_nwc", Input.nwc(5, 3), "left: LSTM nOut=4 dataFormat=NWC <- a",
                "right: SimpleRnn nOut=4 dataFormat=NWC <- a",
                "merge: MergeVertex <- left right");
        String conv = ": ConvolutionLayer kernelSize=[2,2] dataFormat=NHWC nOut=";
        graph("merge_nhwc", Input.nhwc(4, 6, 3), "left" + conv + "2 <- a", "right" + conv + "2 <- a",
                "merge: MergeVertex <- left right").everyRelease();
        graph("merge_nhwc_then_conv", Input.nhwc(4, 5, 3), "left" + conv + "2 <- a", "right" + conv + "3 <- a",
                "merge: MergeVertex <- left right", "top" + conv + "2 <- merge");

        graph("elementwise", inputs(Input.ff(5), Input.ff(5), Input.ff(5)), "add: ElementWiseVertex(Add) <- a b c",
                "subtract: ElementWiseVertex(Subtract) <- b a", "product: ElementWiseVertex(Product) <- a b c")
                .alsoFloat();
        graph("elementwise_average_max", inputs(Input.ncw(3, 4), Input.ncw(3, 4), Input.ncw(3, 4)),
                "average: ElementWiseVertex(Average) <- a b c", "max: ElementWiseVertex(Max) <- a b c");
        graph("elementwise_broadcast", inputs(Input.ff(5), Input.ff(1)), "add: ElementWiseVertex(Add) <- a b",
                "subtract: ElementWiseVertex(Subtract) <- b a", "product: ElementWiseVertex(Product) <- b a",
                "average: ElementWiseVertex(Average) <- a b");
        // beta3 returns uninitialized memory.
        graph("elementwise_broadcast_max", inputs(Input.ff(5), Input.ff(1)), "max: ElementWiseVertex(Max) <- a b")
                .except("1.0.0-beta3");
        graph("elementwise_broadcast_image", Input.untyped(2, 3, 4, 5),
                "gate: ConvolutionLayer nIn=3 nOut=3 kernelSize=[4,5] <- a",
                "product: ElementWiseVertex(Product) <- a gate");
    }

    private void vertices() {
        graph("subset", inputs(Input.ff(6).batch(2), Input.ncw(5, 4), Input.nchw(5, 3, 4)),
                "flat: SubsetVertex(1, 4) <- a",
                "sequence: SubsetVertex(2, 4) <- b", "image: SubsetVertex(1, 1) <- c").alsoFloat();
        graph("subset_nhwc", Input.nhwc(5, 3, 4), "subset: SubsetVertex(1, 2) <- a");
        graph("stack_unstack", inputs(Input.ff(5), Input.ff(5)), "stack: StackVertex <- a b",
                "shared: DenseLayer nIn=5 nOut=4 <- stack",
                "first: UnstackVertex(0, 2) <- shared", "second: UnstackVertex(1, 2) <- shared").alsoFloat();
        graph("stack_images", inputs(Input.nchw(3, 4, 5), Input.nchw(3, 4, 5)), "stack: StackVertex <- b a",
                "part: UnstackVertex(2, 4) <- stack");
        graph("stack_unequal_lengths", inputs(Input.untyped(2, 3, 5), Input.untyped(2, 3, 4)),
                "stack: StackVertex <- a b",
                "lstm: LSTM nIn=3 nOut=4 <- stack");
        graph("scale_shift", Input.ff(5), "scale: ScaleVertex(-1.7) <- a", "shift: ShiftVertex(0.3) <- scale")
                .alsoFloat();
        graph("l2", inputs(Input.ff(5), Input.ff(5)), "distance: L2Vertex(0.1) <- a b").alsoFloat();
        graph("l2_image", inputs(Input.nchw(3, 4, 5), Input.nchw(3, 4, 5)), "distance: L2Vertex <- a b");
        graph("l2_normalize", Input.ff(5), "plain: L2NormalizeVertex <- a", "floored: L2NormalizeVertex([1], 2.0) <- a")
                .alsoFloat();
        graph("subset_of_time", Input.nwc(6, 3), "lstm: LSTM nOut=4 dataFormat=NWC <- a",
                "subset: SubsetVertex(1, 3) <- lstm");
        graph("l2_normalize_image", Input.nchw(3, 4, 5), "all: L2NormalizeVertex <- a");
        graph("l2_normalize_dimension", Input.ncw(3, 5), "features: L2NormalizeVertex([1], 1e-8) <- a",
                "time: L2NormalizeVertex([2], 1e-8) <- a");
        graph("reshape", Input.nchw(3, 4, 5), "reshape: ReshapeVertex([2,6,10]) <- a").alsoFloat();
        graph("reshape_any_batch", Input.ff(5), "dense: DenseLayer nOut=8 <- a",
                "reshape: ReshapeVertex([-1,2,4]) <- dense");
        graph("reshape_column_major", Input.nchw(3, 4, 5), "reshape: ReshapeVertex('f', [2,6,10], null) <- a");
        graph("reshape_batch", Input.ncw(3, 4), "reshape: ReshapeVertex([6,4]) <- a");
        graph("pool_helper", Input.nchw(3, 5, 6), "helper: PoolHelperVertex <- a").alsoFloat();
        graph("preprocessor_vertex", Input.nchw(3, 4, 5),
                "flat: PreprocessorVertex(CnnToFeedForwardPreProcessor(4, 5, 3)) <- a",
                "out: " + OUTPUT + " <- flat").alsoFloat();
        graph("frozen_vertex", Input.ff(5), "dense: DenseLayer nOut=4 <- a",
                "frozen: FrozenVertex(ScaleVertex(1.7)) <- dense",
                "out: " + OUTPUT + " <- frozen").alsoFloat();
        graph("frozen_attention_vertex", Input.ncw(4, 5), "frozen: FrozenVertex(AttentionVertex nInQueries=4 nInKeys=4 "
                + "nInValues=4 nOut=6 nHeads=2 headSize=3 projectInput=true) <- a a a");
        graph("last_step_vertex", Input.ncw(3, 5), "lstm: GravesLSTM nOut=4 <- a",
                "last: LastTimeStepVertex('a') <- lstm",
                "out: " + OUTPUT + " <- last").alsoFloat();
        graph("last_step_vertex_nwc", Input.nwc(5, 3), "last: LastTimeStepVertex('a') <- a");
        graph("reverse_vertex", Input.ncw(3, 5), "reverse: ReverseTimeSeriesVertex <- a").alsoFloat();
        graph("reverse_vertex_nwc", Input.nwc(5, 3), "reverse: ReverseTimeSeriesVertex <- a");
        graph("duplicate_vertex", inputs(Input.ncw(3, 5), Input.ff(4).batch(2)),
                "copies: DuplicateToTimeSeriesVertex('a') <- b",
                "merge: MergeVertex <- a copies", "out: RnnOutputLayer(MSE) nOut=3 activation=IDENTITY <- merge")
                .alsoFloat();
    }
}
