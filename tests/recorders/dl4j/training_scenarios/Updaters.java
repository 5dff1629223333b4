/** Updaters, their state, and their rates over time. */
final class Updaters extends TrainingFamily {
    private static final String ADA_GRAD = era("updater=AdaGrad(0.2, 0.01)",
            "updater=ADAGRAD learningRate=0.2 epsilon=0.01");
    private static final String RMS_PROP = era("updater=RmsProp(0.05, 0.8, 0.01)",
            "updater=RMSPROP learningRate=0.05 rmsDecay=0.8 epsilon=0.01");

    @Override
    void define() {
        kinds();
        mixtures();
        schedules();
        policies();
    }

    /** A large epsilon shows where in the formula it stands. */
    private void kinds() {
        dense("updater_sgd", SGD).also(BETA3, LAST_0);
        dense("updater_nesterovs", NESTEROVS).also(OLDER);
        dense("updater_adam", ADAM).also(OLDER).alsoFloat();
        dense("updater_adam_large_epsilon", moments("Adam", "ADAM"));
        dense("updater_amsgrad", "updater=AMSGrad(0.05, 0.8, 0.6, 0.01)").also(BETA3);
        dense("updater_adamax", moments("AdaMax", "ADAMAX")).also(BETA3, LAST_0);
        dense("updater_nadam", moments("Nadam", "NADAM")).also(BETA3, LAST_0);
        dense("updater_adabelief", moments("AdaBelief", "")).also("1.0.0-M1.1");
        dense("updater_adagrad", ADA_GRAD).also(BETA3, LAST_0);
        dense("updater_adadelta", era("updater=AdaDelta(0.8, 0.001)", "updater=ADADELTA rho=0.8 epsilon=0.001"))
                .also(BETA3, LAST_0);
        dense("updater_rmsprop", RMS_PROP).also(BETA3, LAST_0);
        dense("updater_noop", era("updater=NoOp", "updater=NONE")).also(BETA3, LAST_0);
        dense("updater_adagrad_fresh", ADA_GRAD).warmUp(0);
        dense("updater_rmsprop_fresh", RMS_PROP).warmUp(0);
        dense("updater_adam_without_state", ADAM).withoutUpdater();
    }

    private void mixtures() {
        classifier("updater_per_layer", ADAM, Input.ff(3), HIDDEN + " " + RMS_PROP, "DenseLayer nOut=3",
                "DenseLayer nOut=2", SOFTMAX + " " + NESTEROVS);
        dense("updater_bias", ADAM + " biasUpdater=Nesterovs(0.2, 0.6)");
        dense("updater_no_minibatch", NESTEROVS + " miniBatch=false l2=0.05");
        dense("updater_bias_rate_adam", ADAM + " biasLearningRate=0.2").only(LAST_0, "0.8.0");
        dense("updater_bias_rate_nesterovs", NESTEROVS + " biasLearningRate=0.3").only(LAST_0);
        dense("updater_two_iterations", ADAM + " iterations=2").only(LAST_0);
        classifier("resume", ADAM + era(" biasUpdater=RmsProp(0.02, 0.8, 1e-4)", " biasLearningRate=0.02"),
                Input.nchw(2, 3, 4), "ConvolutionLayer nOut=3 kernelSize=[2,3]", "BatchNormalization", HIDDEN, SOFTMAX)
                .warmUp(5).withMiddle().also(OLDER);
    }

    private void schedules() {
        rate("fixed", "FixedSchedule(0.2)");
        rate("exponential", "ExponentialSchedule(ITERATION, 0.4, 0.85)");
        rate("inverse", "InverseSchedule(ITERATION, 0.4, 0.3, 1.5)");
        rate("step", "StepSchedule(ITERATION, 0.4, 0.5, 4)");
        rate("sigmoid", "SigmoidSchedule(ITERATION, 0.4, 0.6, 7)");
        rate("poly", "PolySchedule(ITERATION, 0.1, 2, 11)");
        rate("map", "MapSchedule(ITERATION, [[0, 0.3], [5, 0.1], [9, 0.2]])");
        rate("ramp", "RampSchedule(ExponentialSchedule(ITERATION, 0.4, 0.9), 8)");
        rate("cycle", "CycleSchedule(ITERATION, 0.05, 0.4, 9, 2, 0.5)");
        rate("exponential_epoch", "ExponentialSchedule(EPOCH, 0.4, 0.6)").epochs();
        rate("map_epoch", "MapSchedule(EPOCH, [[0, 0.3], [2, 0.1], [4, 0.2]])").epochs();
        classifier("schedule_step_epoch_graph", "updater=Adam(StepSchedule(EPOCH, 0.1, 0.5, 2))", Input.ff(3),
                "hidden: " + HIDDEN + " <- a", "out: " + SOFTMAX + " <- hidden").epochs();
        dense("schedule_adam", "updater=Adam(ExponentialSchedule(ITERATION, 0.1, 0.85))");
        dense("schedule_momentum", "updater=Nesterovs(ExponentialSchedule(ITERATION, 0.2, 0.9), "
                + "MapSchedule(ITERATION, [[0, 0.5], [6, 0.9], [10, 0.3]]))");
        String falling = "ExponentialSchedule(ITERATION, 0.5, 0.8)";
        dense("schedule_l2", SGD + " regularization=[L2Regularization(" + falling + ")]");
        dense("schedule_weight_decay", "updater=Adam(InverseSchedule(ITERATION, 0.1, 0.3, 1.5)) "
                + "regularization=[WeightDecay(" + falling + ", true)]");
    }

    /** What 0.9.1 has in place of schedules. The rates stay near 1 because they compound. */
    private void policies() {
        policy("exponential", "Exponential lrPolicyDecayRate=0.97");
        policy("inverse", "Inverse lrPolicyDecayRate=0.02 lrPolicyPower=1.5");
        policy("step", "Step lrPolicyDecayRate=0.9 lrPolicySteps=4");
        policy("sigmoid", "Sigmoid lrPolicyDecayRate=0.8 lrPolicySteps=-1");
        // The rate is 0 for good once the count reaches `iterations`, so only the first step moves.
        policy("poly", "Poly lrPolicyPower=2 iterations=4").warmUp(0);
        policy("torch_step", "TorchStep lrPolicyDecayRate=0.5 lrPolicySteps=12");
        policy("schedule", "Schedule learningRateSchedule=[[2, 0.3], [5, 0.05], [9, 0.2]]");
        policy("score", "Score learningRateScoreBasedDecayRate=0.5 lrPolicyDecayRate=0.5");
        dense("schedule_momentum_after", NESTEROVS + " momentumAfter=[[2, 0.5], [6, 0.9], [10, 0.3]]").only(LAST_0);
    }

    private Training rate(String name, String schedule) {
        return dense("schedule_" + name, "updater=Sgd(" + schedule + ")");
    }

    private Training policy(String name, String policy) {
        return dense("schedule_policy_" + name, SGD + " learningRateDecayPolicy=" + policy).only(LAST_0);
    }

    private static String moments(String updater, String constant) {
        return era("updater=" + updater + "(0.03, 0.8, 0.9, 0.01)",
                "updater=" + constant + " learningRate=0.03 adamMeanDecay=0.8 adamVarDecay=0.9 epsilon=0.01");
    }
}
