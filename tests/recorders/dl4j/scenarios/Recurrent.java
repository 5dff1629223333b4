/** Recurrent layers, their wrappers, attention, and step-by-step inference. */
final class Recurrent extends Family {
    private static final String OUTPUT = "RnnOutputLayer(MCXENT) nOut=6 activation=SOFTMAX";

    @Override
    void define() {
        layers();
        wrappers();
        attention();
        steps();
    }

    private void layers() {
        stack("lstm", Input.ncw(3, 5), "LSTM nOut=4").alsoHalf();
        stack("graves_lstm", Input.ncw(3, 5), "GravesLSTM nOut=4", OUTPUT).alsoFloat();
        stack("graves_bidirectional", Input.ncw(3, 5), "GravesBidirectionalLSTM nOut=4").alsoFloat();
        stack("simple_rnn", Input.ncw(3, 5), "SimpleRnn nOut=4").alsoFloat();
        stack("simple_rnn_layer_norm", Input.ncw(3, 5), "SimpleRnn nOut=4 hasLayerNorm=true").everyRelease();
        String gates = " nOut=4 activation=SOFTSIGN gateActivationFunction=HARDSIGMOID";
        stack("lstm_gates", Input.ncw(3, 5).range(-4, 4), "LSTM" + gates);
        stack("graves_lstm_gates", Input.ncw(3, 5).range(-4, 4), "GravesLSTM" + gates);
        stack("graves_bidirectional_gates", Input.ncw(3, 5).range(-4, 4), "GravesBidirectionalLSTM" + gates);
        stack("layout_change_sequence", Input.untyped(2, 4, 4), "LSTM nIn=4 nOut=4 dataFormat=NWC",
                "SimpleRnn nIn=4 nOut=3").everyRelease();
        stack("lstm_nwc", Input.nwc(5, 3), "LSTM nOut=4 dataFormat=NWC", OUTPUT + " dataFormat=NWC");
        stack("graves_lstm_nwc", Input.nwc(5, 3), "GravesLSTM nOut=4 dataFormat=NWC");
        stack("graves_bidirectional_nwc", Input.nwc(5, 3), "GravesBidirectionalLSTM nOut=4 dataFormat=NWC");
        stack("simple_rnn_nwc", Input.nwc(5, 3), "SimpleRnn nOut=4 dataFormat=NWC");
        stack("rnn_output_no_bias", Input.ncw(3, 5), "RnnOutputLayer(MSE) nOut=4 activation=SIGMOID hasBias=false");
        stack("rnn_loss", Input.ncw(3, 5), "LSTM nOut=4", "RnnLossLayer(MCXENT) activation=SOFTMAX").alsoFloat().everyRelease();
        stack("rnn_loss_nwc", Input.nwc(5, 3), "LSTM nOut=4 dataFormat=NWC",
                "RnnLossLayer(MCXENT) activation=SOFTMAX dataFormat=NWC");
    }

    private void wrappers() {
        stack("bidirectional_concat", Input.ncw(3, 5), "Bidirectional(CONCAT, LSTM nOut=4)", OUTPUT).alsoFloat();
        stack("bidirectional_add", Input.ncw(3, 5), "Bidirectional(ADD, GravesLSTM nOut=4)");
        stack("bidirectional_mul", Input.ncw(3, 5), "Bidirectional(MUL, SimpleRnn nOut=4)");
        stack("bidirectional_average", Input.ncw(3, 5), "Bidirectional(AVERAGE, SimpleRnn nOut=4)");
        stack("bidirectional_nwc", Input.nwc(5, 3), "Bidirectional(CONCAT, LSTM nOut=4 dataFormat=NWC)");
        stack("last_step", Input.ncw(3, 5), "LastTimeStep(LSTM nOut=4)", "OutputLayer(MSE) nOut=6 activation=IDENTITY")
                .alsoFloat();
        stack("last_step_nwc", Input.nwc(5, 3), "LastTimeStep(SimpleRnn nOut=4 dataFormat=NWC)");
        stack("last_step_of_conv1d", Input.ncw(3, 7), "LastTimeStep(Convolution1DLayer nOut=4 kernelSize=2)");
        stack("last_step_of_bidirectional", Input.ncw(3, 5), "LastTimeStep(Bidirectional(CONCAT, LSTM nOut=4))");
        stack("bidirectional_of_last_step", Input.ncw(3, 5),
                "Bidirectional(CONCAT, LastTimeStep(LSTM nIn=3 nOut=4 weightInit=XAVIER activation=TANH))");
        stack("bidirectional_of_last_step_nwc", Input.nwc(5, 3),
                "Bidirectional(CONCAT, LastTimeStep(LSTM nIn=3 nOut=4 weightInit=XAVIER activation=TANH "
                        + "dataFormat=NWC))");
        stack("time_distributed", Input.ncw(3, 5), "TimeDistributed(DenseLayer nOut=4 activation=SOFTMAX)").alsoFloat();
        stack("time_distributed_nwc", Input.nwc(5, 3), "TimeDistributed(DenseLayer nOut=4, NWC)");
        stack("time_distributed_axis", Input.ncw(3, 5), "TimeDistributed(DenseLayer nOut=4, 2)").only("1.0.0-beta6");
        stack("time_distributed_batch_norm", Input.ncw(3, 5), "TimeDistributed(BatchNormalization)");
        stack("frozen_lstm", Input.ncw(3, 5), "FrozenLayer(LSTM nIn=3 nOut=4 activation=TANH)", OUTPUT);
    }

    private void attention() {
        String self = "SelfAttentionLayer";
        String learned = "LearnedSelfAttentionLayer nQueries=3";
        String recurrent = "RecurrentAttentionLayer";
        String projected = " nOut=6 nHeads=2 headSize=3 projectInput=true";
        String plain = " nIn=4 nOut=4 nHeads=1 projectInput=false";
        stack("self_attention", Input.ncw(4, 5), self + projected).alsoFloat();
        stack("self_attention_head_size", Input.ncw(4, 5), self + " nOut=7 nHeads=2 headSize=3 projectInput=true");
        stack("self_attention_plain", Input.ncw(4, 5), self + plain);
        stack("learned_attention", Input.ncw(4, 5), learned + projected).alsoFloat().everyRelease();
        stack("learned_attention_plain", Input.ncw(4, 5), learned + plain);
        stack("recurrent_attention", Input.ncw(4, 5), recurrent + projected).alsoFloat();
        stack("recurrent_attention_plain", Input.ncw(4, 5), recurrent + plain + " hasBias=false activation=SOFTSIGN");
        stack("mask_self_attention", Input.ncw(3, 7).mask(Input.MIXED), self + projected);
        stack("mask_self_attention_empty_row", Input.ncw(4, 7).mask(Input.EMPTY_ROW), self + plain);
        stack("mask_learned_attention", Input.ncw(3, 7).mask(Input.MIXED), learned + projected,
                "GlobalPoolingLayer poolingType=AVG");
        stack("mask_recurrent_attention", Input.ncw(3, 7).mask(Input.MIXED), recurrent + projected);

        String vertex = "attention: AttentionVertex nInQueries=4 nInKeys=4 nInValues=4";
        graph("attention_vertex", inputs(Input.ncw(4, 3), Input.ncw(5, 7), Input.ncw(3, 7)),
                "attention: AttentionVertex nInQueries=4 nInKeys=5 nInValues=3" + projected + " <- a b c").alsoFloat();
        graph("attention_vertex_plain", inputs(Input.ncw(4, 3), Input.ncw(4, 5), Input.ncw(4, 5)),
                vertex + " nOut=4 nHeads=1 projectInput=false" + " <- a b c",
                "out: RnnOutputLayer(MSE) nOut=3 activation=IDENTITY <- attention");
        graph("mask_attention_vertex", inputs(Input.ncw(4, 7).mask(Input.OTHER), Input.ncw(4, 7).mask(Input.MIXED),
                Input.ncw(4, 7).mask(Input.MIXED)), vertex + projected + " <- a b c",
                "pool: GlobalPoolingLayer poolingType=AVG <- attention").outputs("attention", "pool");
    }

    private void steps() {
        stack("steps_lstm", Input.ncw(3, 7), "LSTM nOut=4", OUTPUT).steps(1, 3, 1, 2).alsoFloat();
        stack("steps_graves_lstm", Input.ncw(3, 7), "GravesLSTM nOut=4", OUTPUT).steps(2, 1, 4);
        stack("steps_simple_rnn", Input.ncw(3, 7), "SimpleRnn nOut=4", OUTPUT).steps(2, 1, 4);
        stack("steps_stacked", Input.ncw(3, 7), "LSTM nOut=4", "DenseLayer nOut=5", "GravesLSTM nOut=3", OUTPUT)
                .steps(2, 1, 4);
        stack("steps_lstm_nwc", Input.nwc(7, 3), "LSTM nOut=4 dataFormat=NWC", OUTPUT + " dataFormat=NWC").steps(2, 1,
                4);
        stack("steps_simple_rnn_nwc", Input.nwc(7, 3), "SimpleRnn nOut=4 dataFormat=NWC").steps(2, 1, 4);
        stack("steps_frozen", Input.ncw(3, 7), "FrozenLayer(LSTM nIn=3 nOut=4 activation=TANH)", OUTPUT).steps(2, 1, 4);
        stack("steps_frozen_with_backprop", Input.ncw(3, 7), "FrozenLayerWithBackprop(LSTM nIn=3 nOut=4)", OUTPUT)
                .steps(2, 1, 4);
        stack("steps_mask_zero", Input.ncw(3, 7).padded(0, Input.MIXED), "MaskZeroLayer(LSTM nIn=3 nOut=4, 0.0)",
                OUTPUT)
                .steps(2, 1, 4);
        stack("steps_bidirectional", Input.ncw(3, 7), "Bidirectional(ADD, LSTM nOut=4)", OUTPUT).steps(2, 1, 4);
        graph("steps_graph", inputs(Input.ncw(3, 7), Input.ncw(5, 7)), "left: LSTM nOut=4 <- a",
                "right: GravesLSTM nOut=3 <- b",
                "merge: MergeVertex <- left right", "top: LSTM nOut=5 <- merge", "first: " + OUTPUT + " <- top",
                "second: RnnOutputLayer(MSE) nOut=3 activation=IDENTITY <- left").steps(2, 1, 4);
        graph("steps_graph_frozen", Input.ncw(3, 7), "lstm: FrozenLayer(LSTM nIn=3 nOut=4 activation=TANH) <- a",
                "out: " + OUTPUT + " <- lstm").steps(2, 1, 4);
    }
}
