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
        Input patches = Input.nchw(2, 2, 3).mask("111111", "110110", "100000", "011001").maskShape(1, 2, 3);
        train("image_mask_loss", SGD, patches, Labels.classes(3, 2, 3),
                "ConvolutionLayer nOut=3 kernelSize=[2,2] convolutionMode=Same", "MaskLayer",
                "CnnLossLayer(MCXENT) activation=SOFTMAX");
        Input examples = Input.nchw(2, 2, 3).mask("1", "0", "1", "1");
        classifier("image_mask_examples", SGD, examples, "ConvolutionLayer nOut=3 kernelSize=[2,2]", SOFTMAX).alsoFloat();
        classifier("image_mask_examples_loss_layer", SGD, examples, "ConvolutionLayer nOut=3 kernelSize=[2,2]",
                "DenseLayer nOut=2", "LossLayer(MCXENT) activation=SOFTMAX");
        train("image_mask_loss_reduced", SGD, patches, Labels.classes(3, 1, 2), "ConvolutionLayer nOut=3 kernelSize=[2,2]",
                "MaskLayer", "CnnLossLayer(MCXENT) activation=SOFTMAX");
        train("image_mask_loss_unused", SGD, patches, Labels.classes(3, 1, 2), "ConvolutionLayer nOut=3 kernelSize=[2,2]",
                "CnnLossLayer(MCXENT) activation=SOFTMAX");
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
