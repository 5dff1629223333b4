/** Penalties, gradient normalization and constraints. */
final class Restraints extends TrainingFamily {
    private static final String BOTH = " l1=0.02 l2=0.05";

    @Override
    void define() {
        penalties();
        normalization();
        constraints();
    }

    private void penalties() {
        dense("penalty_l1", ADAM + " l1=0.03");
        dense("penalty_l2", ADAM + " l2=0.1");
        dense("penalty_l1_l2", ADAM + PENALIZED + BOTH).also(OLDER);
        dense("penalty_switched_off", ADAM + BOTH).only(LAST_0);
        dense("penalty_batch_scaled", ADAM + BOTH + " legacyBatchScaledL2=true").only(BETA3);
        dense("penalty_bias", ADAM + " l2=0.02 l1Bias=0.03 l2Bias=0.2");
        dense("penalty_weight_decay", ADAM + " regularization=[WeightDecay(0.4, true)]");
        dense("penalty_weight_decay_without_rate", ADAM + " regularization=[WeightDecay(0.04, false)]");
        dense("penalty_weight_decay_bias", ADAM + " l1=0.02 regularizationBias=[WeightDecay(0.4, true)]");
        dense("penalty_weight_decay_adadelta", "updater=AdaDelta(0.8, 0.001) regularization=[WeightDecay(0.04, true)]");
        String all = ADAM + BOTH + " l2Bias=0.2";
        tagger("penalty_lstm", all, LSTM, RNN_SOFTMAX);
        classifier("penalty_batch_norm", all, Input.ff(3), HIDDEN, "BatchNormalization", SOFTMAX);
        classifier("penalty_prelu", all, Input.ff(3), HIDDEN, "PReLULayer inputShape=[4]", SOFTMAX);
        classifier("penalty_separable", all, Input.nchw(2, 2, 3),
                "SeparableConvolution2D nOut=3 kernelSize=[2,2] depthMultiplier=2", SOFTMAX);
    }

    private void normalization() {
        dense("gradnorm_renormalize_layer", SGD + mode("RenormalizeL2PerLayer", 1));
        dense("gradnorm_renormalize_param", SGD + mode("RenormalizeL2PerParamType", 1));
        dense("gradnorm_clip_value", SGD + mode("ClipElementWiseAbsoluteValue", 0.08)).also(BETA3, LAST_0);
        dense("gradnorm_clip_layer", SGD + mode("ClipL2PerLayer", 0.3)).also(OLDER);
        dense("gradnorm_clip_param", SGD + mode("ClipL2PerParamType", 0.15));
        dense("gradnorm_clip_layer_l2", NESTEROVS + " l2=0.2" + mode("ClipL2PerLayer", 0.2));
        classifier("gradnorm_batch_norm", SGD + mode("ClipL2PerLayer", 0.15), Input.ff(3), HIDDEN,
                "BatchNormalization", SOFTMAX);
        tagger("gradnorm_bidirectional", SGD + mode("ClipL2PerLayer", 0.2), "Bidirectional(CONCAT, SimpleRnn nOut=3)",
                RNN_SOFTMAX);
    }

    private void constraints() {
        dense("constraint_max_norm", SGD + " constrainWeights=[MaxNormConstraint(0.6, [0])]");
        dense("constraint_min_max_norm", SGD + " constrainWeights=[MinMaxNormConstraint(0.6, 0.7, 1.0, [1])]");
        dense("constraint_min_max_norm_rate", SGD + " constrainWeights=[MinMaxNormConstraint(0.3, 0.5, 0.5, [0])]");
        dense("constraint_unit_norm", SGD + " constrainWeights=[UnitNormConstraint([0])]");
        dense("constraint_non_negative", ADAM + " constrainAllParameters=[NonNegativeConstraint]");
        dense("constraint_bias", SGD + " constrainBias=[MaxNormConstraint(0.1, [0])]");
        dense("constraint_bias_axis_1", SGD + " constrainBias=[MaxNormConstraint(0.1, [1])]").also("1.0.0-beta7");
        classifier("constraint_conv", SGD, Input.nchw(2, 2, 4),
                "ConvolutionLayer nOut=3 kernelSize=[2,3] constrainWeights=[MaxNormConstraint(0.7, [1,2,3])]", SOFTMAX);
        tagger("constraint_lstm_input", SGD, LSTM + " constrainInputWeights=[MaxNormConstraint(0.4, [0])]",
                RNN_SOFTMAX);
        tagger("constraint_lstm_recurrent", SGD, LSTM + " constrainRecurrent=[UnitNormConstraint([1])]", RNN_SOFTMAX);
    }

    private static String mode(String mode, double threshold) {
        return " gradientNormalization=" + mode + " gradientNormalizationThreshold=" + threshold;
    }
}
