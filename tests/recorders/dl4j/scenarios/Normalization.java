/** Batch normalization and local response normalization. */
final class Normalization extends Family {
    @Override
    void define() {
        String norm = "BatchNormalization";
        stack("batch_norm", Input.ff(5), "DenseLayer nOut=6", norm).alsoHalf();
        stack("batch_norm_eps", Input.ff(5), "DenseLayer nOut=6", norm + " eps=0.2").everyRelease();
        stack("batch_norm_variance", Input.ff(5), norm + " useLogStd=false eps=0.2");
        stack("batch_norm_activation", Input.ff(5), norm + " activation=RELU");
        stack("batch_norm_image", Input.nchw(3, 5, 4), norm + " eps=0.2").alsoFloat();
        stack("batch_norm_nhwc", Input.nhwc(5, 4, 3), norm + " dataFormat=NHWC");
        stack("batch_norm_volume", Input.ncdhw(3, 2, 5, 4), norm);
        stack("batch_norm_ndhwc", Input.ndhwc(2, 5, 4, 3), norm + " dataFormat=NHWC");
        stack("batch_norm_sequence", Input.ncw(3, 5), "GravesLSTM nOut=4", norm, "GravesLSTM nOut=3");
        stack("batch_norm_per_step", Input.ncw(3, 5), "GravesLSTM nOut=4", "RnnToFeedForwardPreProcessor", norm,
                "GravesLSTM nOut=3");
        stack("batch_norm_nwc", Input.nwc(5, 3), "LSTM nOut=4 dataFormat=NWC", norm, "LSTM nOut=3 dataFormat=NWC");
        stack("batch_norm_rank3", Input.untyped(2, 3, 5), norm + " nIn=3 nOut=3");
        stack("batch_norm_rank3_equal_sizes", Input.untyped(3, 3, 3), norm + " nIn=3 nOut=3");
        stack("batch_norm_rank3_last", Input.untyped(2, 5, 3), norm + " nIn=3 nOut=3 dataFormat=NHWC");
        String locked = norm + " lockGammaBeta=true";
        stack("batch_norm_locked", Input.ff(5), locked);
        stack("batch_norm_locked_both", Input.ff(5), locked + " gamma=1.7 beta=0.4");
        stack("batch_norm_locked_gamma", Input.ff(5), locked + " gamma=1.7");
        stack("batch_norm_locked_beta", Input.ff(5), locked + " beta=0.4");
        stack("batch_norm_locked_image_both", Input.nchw(3, 2, 4), locked + " gamma=1.7 beta=0.4");
        stack("batch_norm_locked_image_gamma", Input.nchw(3, 2, 4), locked + " gamma=1.7");

        String lrn = "LocalResponseNormalization";
        stack("lrn", Input.nchw(7, 3, 4).range(-20, 20), lrn).alsoFloat();
        stack("lrn_odd", Input.nchw(7, 3, 4), lrn + " k=1.5 n=3 alpha=0.4 beta=0.6");
        stack("lrn_even", Input.nchw(7, 3, 4), lrn + " k=1.5 n=4 alpha=0.4 beta=0.6");
        stack("lrn_nhwc", Input.nhwc(3, 4, 7), lrn + " k=1.5 n=3 alpha=0.4 beta=0.6 dataFormat=NHWC");
    }
}
