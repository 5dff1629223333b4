/** Batches with repeated indices, a row for each time step, or unusual masks. */
final class Batches extends TrainingFamily {
    @Override
    void define() {
        repeated("adam", ADAM);
        repeated("adam_l2", ADAM + " l2=0.05");
        repeated("amsgrad", "updater=AMSGrad(0.05, 0.8, 0.95, 1e-6)");
        repeated("adadelta", "updater=AdaDelta(0.8, 0.001)");
        repeated("nesterovs", NESTEROVS);
        repeated("sgd", SGD);

        train("batch_step_rows", NESTEROVS + PENALIZED + " l2=0.05", Input.ncw(2, 5), Labels.classes(2).rows(5),
                LSTM, SOFTMAX).also("1.0.0-beta7", BETA3, LAST_0);
        train("batch_step_rows_graph", ADAM, Input.ncw(2, 5), Labels.classes(2).rows(5),
                "lstm: " + LSTM + " <- a", "out: " + SOFTMAX + " <- lstm").only(BETA3);
        train("batch_step_rows_masked", SGD, Input.ncw(2, 5).mask(RAGGED), Labels.classes(2).rows(5), LSTM, SOFTMAX);
        train("batch_fractional_mask", SGD, Input.ff(3), Labels.classes(2).fractionalMask(1), SOFTMAX);
        train("batch_fractional_hinge", SGD, Input.ncw(2, 5), Labels.signs(3, 5).fractionalMask(5), LSTM,
                "RnnLossLayer(SQUARED_HINGE) activation=IDENTITY");
        train("batch_fractional_output_mask", SGD, Input.ff(3), Labels.real(2).fractionalMask(2),
                "DenseLayer nOut=2 activation=IDENTITY", "LossLayer(L2) activation=IDENTITY");

        String last = "LastTimeStep(" + LSTM + ")";
        classifier("batch_last_step_gaps", SGD, Input.ncw(2, 5).mask(GAPS), last, SOFTMAX);
        classifier("batch_last_step_padded", SGD, Input.ncw(2, 5).mask("00111", "01100", "10000", "11111"), last,
                SOFTMAX);
        classifier("batch_graves_gaps", SGD, Input.ncw(2, 5).mask(GAPS), "GravesBidirectionalLSTM nOut=3",
                "GlobalPoolingLayer poolingType=SUM", SOFTMAX);
    }

    /** Four examples among three indices always repeat one. Only in float can the model be a plain one. */
    private void repeated(String name, String options) {
        classifier("batch_repeated_" + name, options, Input.untyped(4, 1).indices(3),
                "EmbeddingLayer nIn=3 nOut=4 hasBias=false", SOFTMAX + " nIn=4").alsoFloat();
    }
}
