/** Feature masks on images. They have four axes since beta2, and had two before. */
final class ImageMasks extends Family {
    private static final String NEWEST = "1.0.0-M2.1";
    private static final String[] TWO_AXES = {"0.8.0", "0.9.1", "1.0.0-alpha", "1.0.0-beta"};
    private static final String[] FOUR_AXES = {"1.0.0-beta2", "1.0.0-beta3", "1.0.0-beta4", "1.0.0-beta7", NEWEST};
    private static final String[] PATCHES = {
        "111111111111111111111111111111", "111000111000111000000000000000", "000000000000000011000011010000",
        "100000000000000000000000000001", "000000001100001100000000000000"};
    private static final String POOL = "GlobalPoolingLayer poolingType=";
    private static final String SAME = " convolutionMode=Same";
    private static final String OUTPUT = "OutputLayer(MSE) nOut=2 activation=SIGMOID";

    @Override
    void define() {
        sentences();
        windows();
        others();
    }

    private static Input sentence() {
        return Input.nchw(1, 7, 6).mask(Input.MIXED).maskShape(1, 7, 1);
    }

    private static Input patches() {
        return Input.nchw(2, 5, 6).mask(PATCHES).maskShape(1, 5, 6);
    }

    /** The classifier of DL4J's examples, with every kind of pooling. */
    private Scenario classifier(String name, Input input, String first, String second) {
        return graph(name, input, "first: ConvolutionLayer nOut=2 " + first + SAME + " <- a",
                "second: ConvolutionLayer nOut=3 " + second + SAME + " <- a", "merge: MergeVertex <- first second",
                "max: " + POOL + "MAX <- merge", "avg: " + POOL + "AVG <- merge", "sum: " + POOL + "SUM <- merge",
                "pnorm: " + POOL + "PNORM pnorm=3 <- merge", "out: " + OUTPUT + " <- max");
    }

    private void sentences() {
        String[] tall = {"kernelSize=[3,6] stride=[1,6]", "kernelSize=[4,6] stride=[1,6]"};
        String[] wide = {"kernelSize=[6,3] stride=[6,1]", "kernelSize=[6,4] stride=[6,1]"};
        classifier("image_mask_sentence", sentence(), tall[0], tall[1]).only(FOUR_AXES);
        classifier("image_mask_sentence_wide", Input.nchw(1, 6, 7).mask(Input.MIXED), wide[0], wide[1]).only(FOUR_AXES);
        classifier("image_mask_flat", sentence().maskShape(7), tall[0], tall[1]).only(TWO_AXES);
        classifier("image_mask_flat_wide", Input.nchw(1, 6, 7).mask(Input.MIXED).maskShape(7), wide[0], wide[1])
                .only(TWO_AXES);
    }

    private void windows() {
        String conv = "ConvolutionLayer nOut=3 kernelSize=";
        stack("image_mask_truncated", sentence(), conv + "[3,6]", POOL + "AVG").only(FOUR_AXES);
        stack("image_mask_one_axis", sentence(), conv + "[2,3] stride=[1,2] padding=[1,2] dilation=[2,1]",
                "SubsamplingLayer poolingType=AVG kernelSize=[3,2] stride=[1,1]", POOL + "AVG").only(FOUR_AXES);
        stack("image_mask_both_axes", patches(), conv + "[2,3] stride=[2,1] padding=[1,0]",
                "SubsamplingLayer poolingType=MAX kernelSize=[2,3] stride=[1,2]" + SAME, POOL + "AVG").only(FOUR_AXES);
        stack("image_mask_same_dilated", patches(), conv + "[2,2] stride=[2,1] dilation=[1,3]" + SAME,
                POOL + "SUM collapseDimensions=false").only(FOUR_AXES);
        stack("image_mask_per_channel", patches(), "DepthwiseConvolution2D nIn=2 kernelSize=[2,1] depthMultiplier=2",
                "SeparableConvolution2D nOut=3 kernelSize=[1,3]", "BatchNormalization", "LocalResponseNormalization",
                "ActivationLayer activation=SIGMOID", "Deconvolution2D nOut=2 kernelSize=[3,3]" + SAME, POOL + "PNORM");
        stack("image_mask_length_of_batch", Input.nchw(1, 4, 6).mask("1111", "1100", "1000", "0011").maskShape(1, 4, 1),
                conv + "[3,6] stride=[1,6]" + SAME, POOL + "AVG").only(FOUR_AXES);
        stack("image_mask_unreduced", sentence(), "ZeroPaddingLayer(0, 0, 1, 2)", "Upsampling2D size=[1,2]", POOL + "AVG");
        stack("image_mask_padded", patches(), "ZeroPaddingLayer(1, 0, 1, 2)", POOL + "AVG").only(NEWEST);
    }

    private void others() {
        String conv = "ConvolutionLayer nOut=3 kernelSize=[2,3]";
        Input other = Input.nchw(1, 7, 6).mask(Input.OTHER).maskShape(1, 7, 1);
        graph("image_mask_vertices", inputs(sentence(), other), "sum: ElementWiseVertex(Add) <- a b",
                "scale: ScaleVertex(0.7) <- sum", "conv: " + conv + " <- scale", "either: " + POOL + "AVG <- conv",
                "merge: MergeVertex <- b a", "subset: SubsetVertex(1, 1) <- merge", "both: " + POOL + "MAX <- subset");
        graph("image_mask_one_unmasked", inputs(sentence(), Input.nchw(2, 7, 6).batch(4)), "merge: MergeVertex <- a b",
                "conv: " + conv + " <- merge", "pool: " + POOL + "AVG <- conv");
        stack("image_mask_layer", patches(), "MaskLayer", conv, "MaskLayer", "CnnLossLayer(MSE) activation=SIGMOID");
        stack("image_mask_examples", Input.nchw(2, 3, 4).mask("1", "0", "1"), conv, "DenseLayer nOut=4", OUTPUT);
        stack("image_mask_flattened", sentence(), conv, OUTPUT).only(NEWEST);
        Input last = Input.nhwc(5, 6, 2).mask(PATCHES).maskShape(5, 6, 1);
        stack("image_mask_nhwc", last, conv + SAME + " dataFormat=NHWC", "MaskLayer");
        stack("image_mask_nhwc_reduced", last, conv + " dataFormat=NHWC", "MaskLayer").only(NEWEST);
        stack("image_mask_nhwc_pooled", last, conv + SAME + " dataFormat=NHWC", POOL + "AVG").only(NEWEST);
        stack("image_mask_frames", Input.untyped(4, 12, 7).mask(Input.MIXED), "RnnToCnnPreProcessor(3, 4, 1)",
                conv + " nIn=1", "MaskLayer", POOL + "SUM");
        stack("image_mask_frames_averaged", Input.untyped(2, 12, 3).mask("111", "111"), "RnnToCnnPreProcessor(3, 4, 1)",
                conv + " nIn=1", POOL + "AVG");
    }
}
