/** Training with feature masks on images. */
final class MaskedImages extends TrainingFamily {
    private static final String POOL = "GlobalPoolingLayer poolingType=";

    @Override
    void define() {
        sentences("image_mask_sentence", sentence().maskShape(1, 5, 1)).also(BETA3);
        sentences("image_mask_flat", sentence().maskShape(5)).only(LAST_0);
        Input wide = Input.nchw(1, 4, 5).mask(GAPS);
        train("image_mask_reduced", SGD, inputs(wide), labels(Labels.classes(2)),
                "conv: ConvolutionLayer nOut=2 kernelSize=[3,2] <- a", "avg: " + POOL + "AVG <- conv",
                "sum: " + POOL + "SUM <- conv", "pnorm: " + POOL + "PNORM pnorm=3 <- conv",
                "merge: MergeVertex <- avg sum pnorm", "out: " + SOFTMAX + " <- merge");
    }

    private static Input sentence() {
        return Input.nchw(1, 5, 4).mask(RAGGED);
    }

    private Training sentences(String name, Input input) {
        String conv = "ConvolutionLayer nOut=2 stride=[1,4] convolutionMode=Same kernelSize=";
        return train(name, ADAM, inputs(input), labels(Labels.classes(2)), "two: " + conv + "[2,4] <- a",
                "three: " + conv + "[3,4] <- a", "merge: MergeVertex <- two three", "pool: " + POOL + "MAX <- merge",
                "out: " + SOFTMAX + " <- pool");
    }
}
