/** Losses and their masks. Plain SGD shows a gradient's scale, which an adaptive updater would hide. */
final class Losses extends TrainingFamily {
    private static final String WEIGHTS = "([[0.5, 2, 1.25]])";

    @Override
    void define() {
        functions();
        weighted();
        sequences();
        layers();
    }

    private void functions() {
        loss("mcxent", "LossMCXENT", "SOFTMAX", Labels.classes(3));
        loss("mcxent_unnormalized", "LossMCXENT", "SOFTMAX", Labels.below(2, 3));
        loss("mcxent_sigmoid", "LossMCXENT", "SIGMOID", Labels.classes(3));
        loss("nll", "LossNegativeLogLikelihood", "SOFTMAX", Labels.classes(3));
        loss("sparse_mcxent", "LossSparseMCXENT", "SOFTMAX", Labels.below(3, 1));
        loss("binary_xent", "LossBinaryXENT", "SIGMOID", Labels.below(2, 3));
        loss("binary_xent_clipped", "LossBinaryXENT(0.4)", "SIGMOID", Labels.below(2, 3));
        loss("binary_xent_softmax", "LossBinaryXENT", "SOFTMAX", Labels.classes(3));
        loss("l1", "LossL1", "IDENTITY", Labels.real(3));
        loss("l2", "LossL2", "TANH", Labels.real(3));
        loss("mse", "LossMSE", "IDENTITY", Labels.real(3));
        loss("mae", "LossMAE", "TANH", Labels.real(3));
        train("loss_mape", "updater=Sgd(0.001)", Input.ff(3), Labels.real(3), HIDDEN, output("LossMAPE", "IDENTITY",
                3));
        loss("msle", "LossMSLE", "SOFTPLUS", Labels.positive(3));
        loss("hinge", "LossHinge", "IDENTITY", Labels.signs(3));
        loss("squared_hinge", "LossSquaredHinge", "IDENTITY", Labels.signs(3));
        loss("kld", "LossKLD", "SOFTMAX", Labels.distribution(3));
        loss("poisson", "LossPoisson", "SOFTPLUS", Labels.below(4, 3));
        loss("cosine_proximity", "LossCosineProximity", "TANH", Labels.real(3));
        loss("wasserstein", "LossWasserstein", "IDENTITY", Labels.signs(3));
        loss("multi_label", "LossMultiLabel", "TANH", Labels.below(2, 3));
        sized("fmeasure_one_column", output("LossFMeasure(1.5)", "SIGMOID", 1), Labels.below(2, 1));
        sized("fmeasure_two_columns", output("LossFMeasure(0.7)", "SOFTMAX", 2), Labels.classes(2));
        sized("mixture_density", output("LossMixtureDensity gaussians=2 labelWidth=3", "IDENTITY", 10), Labels.real(3));
        loss("example_mask", "LossMCXENT", "SOFTMAX", Labels.classes(3).randomMask(1));
        loss("output_mask", "LossMSE", "TANH", Labels.real(3).randomMask(3));
    }

    private void weighted() {
        loss("mcxent_weights", "LossMCXENT" + WEIGHTS, "SOFTMAX", Labels.classes(3));
        loss("binary_xent_weights", "LossBinaryXENT" + WEIGHTS, "SIGMOID", Labels.below(2, 3));
        loss("mse_weights", "LossMSE" + WEIGHTS, "IDENTITY", Labels.real(3));
        loss("l1_weights", "LossL1" + WEIGHTS, "IDENTITY", Labels.real(3));
    }

    private void sequences() {
        for (String layer : new String[] {"output", "loss"}) {
            for (String format : new String[] {"ncw", "nwc"}) {
                boolean last = format.equals("nwc");
                String option = last ? " dataFormat=NWC" : "";
                String head = layer.equals("loss") ? "RnnLossLayer(%s)" : "RnnOutputLayer(%s) nOut=3";
                String softmax = String.format(head, "MCXENT") + " activation=SOFTMAX" + option;
                String sigmoid = String.format(head, "XENT") + " activation=SIGMOID" + option;
                String name = "loss_rnn_" + layer + "_" + format;
                String body = era("SimpleRnn nOut=3", LSTM) + option;
                Input input = last ? Input.nwc(5, 2) : Input.ncw(2, 5);
                int[] sizes = last ? new int[] {5, 3} : new int[] {3, 5};
                train(name, SGD, input, last ? Labels.classesLast(sizes) : Labels.classes(sizes), body, softmax);
                Training masked = train(name + "_step_mask", SGD, input,
                        (last ? Labels.classesLast(sizes) : Labels.classes(sizes)).mask(GAPS), body, softmax);
                if (name.equals("loss_rnn_output_ncw")) {
                    masked.also(OLDER);
                }
                train(name + "_output_mask", SGD, input, Labels.below(2, sizes).randomMask(sizes), body, sigmoid);
            }
        }
        train("loss_rnn_feature_mask", SGD, Input.ncw(2, 5).mask(RAGGED), Labels.classes(2, 5), LSTM, RNN_SOFTMAX);
        train("loss_rnn_feature_mask_graph", SGD, Input.ncw(2, 5).mask(RAGGED), Labels.classes(2, 5),
                "lstm: " + LSTM + " <- a", "out: " + RNN_SOFTMAX + " <- lstm");
        train("loss_rnn_feature_mask_pooled", SGD, Input.ncw(2, 5).mask(RAGGED), Labels.classes(2, 3),
                "Convolution1DLayer nOut=2 kernelSize=2 stride=2 convolutionMode=Same", "MaskLayer",
                "RnnLossLayer(MCXENT) activation=SOFTMAX");
        train("loss_rnn_both_masks", SGD, Input.ncw(2, 5).mask(RAGGED), Labels.classes(2, 5).mask(GAPS), LSTM,
                RNN_SOFTMAX);
    }

    private void layers() {
        String lossLayer = "LossLayer(MCXENT) activation=SOFTMAX";
        String l2 = SGD + PENALIZED + " l2=0.05";
        train("loss_layer", SGD, Input.ff(3), Labels.classes(4), HIDDEN, lossLayer);
        train("loss_layer_l2", l2, Input.ff(3), Labels.classes(4), HIDDEN, lossLayer).also(OLDER);
        String[] heads = {"hidden: " + HIDDEN + " <- a", "first: " + SOFTMAX + " <- hidden",
            "second: " + output("MSE", "IDENTITY", 3) + " <- hidden"};
        train("loss_several_outputs", SGD, inputs(Input.ff(3)), labels(Labels.classes(2), Labels.real(3)), heads);
        train("loss_several_outputs_l2", l2, inputs(Input.ff(3)), labels(Labels.classes(2), Labels.real(3)), heads)
                .also(OLDER);

        String slow = "updater=Sgd(0.03)";
        String conv = "ConvolutionLayer kernelSize=[2,2] activation=IDENTITY nOut=";
        String cnn = "CnnLossLayer(MCXENT) activation=SOFTMAX";
        train("loss_cnn", slow, Input.nchw(1, 3, 5), Labels.classes(3, 2, 4), conv + 3, cnn);
        train("loss_cnn_mask", slow, Input.nchw(1, 3, 5), Labels.classes(3, 2, 4).randomMask(1, 2, 4), conv + 3, cnn);
        train("loss_cnn3d", slow, Input.ncdhw(1, 2, 3, 4), Labels.classes(2, 1, 2, 3),
                "Convolution3D nOut=2 kernelSize=[2,2,2] dataFormat=NCDHW",
                "Cnn3DLossLayer(NCDHW) lossFunction=MCXENT activation=SOFTMAX");
        train("loss_yolo2", "updater=Sgd(0.005)", Input.nchw(1, 3, 4), Labels.boxes(2, 2, 3), conv + 14,
                "Yolo2OutputLayer boundingBoxPriors=[[1, 1.5], [1.75, 0.75]] lambdaCoord=3 lambdaNoObj=0.4");
        classifier("loss_center", SGD, Input.ff(3), HIDDEN, "CenterLoss" + SOFTMAX + " alpha=0.3 lambda=0.4");
        train("loss_ocnn", SGD, Input.ff(3), Labels.below(1, 1), HIDDEN,
                "OCNNOutputLayer hiddenLayerSize=2 activation=ActivationSigmoid nu=0.3 windowSize=8");
    }

    private void loss(String name, String function, String activation, Labels labels) {
        sized(name, output(function, activation, 3), labels);
    }

    private void sized(String name, String output, Labels labels) {
        train("loss_" + name, SGD, Input.ff(3), labels, HIDDEN, output);
    }

    private static String output(String function, String activation, int size) {
        return "OutputLayer(" + function + ") nOut=" + size + " activation=" + activation;
    }
}
