/** A file of training scenarios. They are for the newest release unless they name others. */
abstract class TrainingFamily extends Family {
    static final String BETA3 = "1.0.0-beta3";
    static final String LAST_0 = "0.9.1";
    static final String[] OLDER = {"1.0.0-beta7", BETA3, "1.0.0-beta2", "1.0.0-beta", LAST_0, "0.8.0"};

    static final String SGD = era("updater=Sgd(0.1)", "updater=SGD learningRate=0.1");
    static final String ADAM = era("updater=Adam(0.05, 0.8, 0.95, 1e-6)",
            "updater=ADAM learningRate=0.05 adamMeanDecay=0.8 adamVarDecay=0.95 epsilon=1e-6");
    static final String NESTEROVS = era("updater=Nesterovs(0.1, 0.7)",
            "updater=NESTEROVS learningRate=0.1 momentum=0.7");
    /** Before 1.0 penalties need this switch. */
    static final String PENALIZED = era("", " regularization=true");

    static final String HIDDEN = "DenseLayer nOut=4";
    static final String SOFTMAX = "OutputLayer(MCXENT) nOut=2 activation=SOFTMAX";
    static final String RNN_SOFTMAX = "Rnn" + SOFTMAX;
    /** 0.8.0 has only the variant with peepholes. */
    static final String LSTM = (Api.has("LSTM") ? "LSTM" : "GravesLSTM") + " nOut=3";
    /** Masks over five steps. */
    static final String[] RAGGED = {"11111", "11100", "11000", "11110"};
    static final String[] GAPS = {"01111", "10100", "11011", "00110"};

    /** Before 1.0 an updater's settings are options of the network or the layer. */
    static String era(String since1, String before1) {
        return Scenario.BEFORE_1_0 ? before1 : since1;
    }

    /** A two-layer classifier with these network options. */
    Training dense(String name, String options) {
        return classifier(name, options, Input.ff(3), HIDDEN, SOFTMAX);
    }

    Training classifier(String name, String options, Input input, String... lines) {
        return train(name, options, input, Labels.classes(2), lines);
    }

    /** Classifies each of five steps. */
    Training tagger(String name, String options, String... lines) {
        return train(name, options, Input.ncw(2, 5), Labels.classes(2, 5), lines);
    }

    Training train(String name, String options, Input input, Labels labels, String... lines) {
        return train(name, options, inputs(input), labels(labels), lines);
    }

    /** The lines are those of a graph if the first one names its inputs. */
    Training train(String name, String options, Input[] inputs, Labels[] labels, String... lines) {
        Training training = new Training(name, inputs, labels, lines);
        training.defaults("optimizationAlgo=STOCHASTIC_GRADIENT_DESCENT " + options);
        scenarios.add(training);
        return training;
    }

    static Labels[] labels(Labels... labels) {
        return labels;
    }
}
