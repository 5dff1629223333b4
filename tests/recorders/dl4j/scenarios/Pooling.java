/** Pooling in windows and over whole axes. */
final class Pooling extends Family {
    @Override
    void define() {
        twoDimensions();
        oneAndThreeDimensions();
        global();
    }

    private void twoDimensions() {
        String window = " kernelSize=[3,2] stride=[2,3]";
        String max = "SubsamplingLayer poolingType=MAX" + window;
        String avg = "SubsamplingLayer poolingType=AVG" + window;
        String pnorm = "SubsamplingLayer poolingType=PNORM pnorm=3" + window;
        stack("pool2d_max", Input.nchw(3, 10, 7), max).alsoHalf();
        stack("pool2d_avg", Input.nchw(3, 10, 7), avg);
        stack("pool2d_pnorm", Input.nchw(3, 10, 7), pnorm);
        stack("pool2d_sum", Input.nchw(3, 10, 7), "SubsamplingLayer poolingType=SUM" + window);
        stack("pool2d_max_padded", Input.nchw(3, 7, 12).range(-2, 0.3), max + " padding=[1,1]").everyRelease();
        stack("pool2d_avg_padded", Input.nchw(3, 7, 12), avg + " padding=[1,1]").everyRelease();
        stack("pool2d_avg_padded_full_area", Input.nchw(3, 7, 12),
                avg + " padding=[2,1] avgPoolIncludePadInDivisor=true");
        stack("pool2d_max_same", Input.nchw(3, 7, 13).range(-2, 0.3), max + " convolutionMode=Same");
        stack("pool2d_avg_same", Input.nchw(3, 7, 13), avg + " convolutionMode=Same");
        stack("pool2d_avg_same_full_area", Input.nchw(3, 8, 13),
                avg + " convolutionMode=Same avgPoolIncludePadInDivisor=true");
        stack("pool2d_pnorm_same", Input.nchw(3, 7, 13), pnorm + " convolutionMode=Same");
        stack("pool2d_max_dilated", Input.nchw(3, 9, 8).range(-2, 0.3), max + " dilation=[2,3] padding=[1,1]");
        stack("pool2d_avg_dilated", Input.nchw(3, 9, 8), avg + " dilation=[2,3] padding=[1,1]");
        stack("pool2d_avg_same_dilated", Input.nchw(3, 9, 8), avg + " dilation=[2,3] convolutionMode=Same");
        graph("pool2d_nhwc", Input.nhwc(7, 5, 3), "max: " + max + " padding=[1,1] dataFormat=NHWC <- a",
                "avg: " + avg + " convolutionMode=Same dataFormat=NHWC <- a",
                "pnorm: " + pnorm + " dataFormat=NHWC <- a");
        stack("pool2d_alias", Input.nchw(3, 7, 5), "Pooling2D poolingType=MAX padding=[0,0]" + window);
    }

    private void oneAndThreeDimensions() {
        String window = " kernelSize=3 stride=2";
        String max = "Subsampling1DLayer poolingType=MAX" + window;
        String avg = "Subsampling1DLayer poolingType=AVG" + window;
        stack("pool1d_max", Input.ncw(3, 10), max).alsoFloat().everyRelease();
        stack("pool1d_max_padded", Input.ncw(3, 9).range(-2, 0.3), max + " padding=[1,0]");
        stack("pool1d_padded_by_builder", Input.ncw(3, 9), max + " padding=1");
        stack("pool1d_avg_padded", Input.ncw(3, 9), avg + " padding=[1,0]");
        stack("pool1d_avg_same", Input.ncw(3, 10), avg + " convolutionMode=Same");
        stack("pool1d_avg_full_area", Input.ncw(3, 9), avg + " padding=[1,0] avgPoolIncludePadInDivisor=true");
        stack("pool1d_pnorm", Input.ncw(3, 10), "Subsampling1DLayer poolingType=PNORM pnorm=3" + window);
        stack("pool1d_dilated", Input.ncw(3, 12), max + " dilation=[2,1]");
        stack("pool1d_causal", Input.ncw(3, 10), max + " convolutionMode=Causal");
        stack("pool1d_nwc", Input.nwc(10, 5), max).everyRelease();
        stack("pool1d_nwc_declared", Input.nwc(10, 5), max + " cnn2dDataFormat=NHWC").everyRelease();
        stack("pool1d_alias", Input.ncw(3, 10),
                "Pooling1D poolingType=MAX kernelSize=[3,1] stride=[2,1] padding=[0,0]");

        window = " kernelSize=[2,3,4] stride=[1,2,3]";
        max = "Subsampling3DLayer poolingType=MAX" + window;
        avg = "Subsampling3DLayer poolingType=AVG" + window;
        stack("pool3d_max", Input.ncdhw(3, 4, 5, 8), max + " convolutionMode=Truncate dataFormat=NCDHW").alsoFloat();
        stack("pool3d_max_padded", Input.ncdhw(3, 2, 5, 4).range(-2, 0.1),
                max + " padding=[1,1,2] convolutionMode=Truncate dataFormat=NCDHW");
        stack("pool3d_avg_padded", Input.ncdhw(3, 2, 5, 4),
                avg + " padding=[1,1,2] convolutionMode=Truncate dataFormat=NCDHW");
        stack("pool3d_avg_same", Input.ncdhw(3, 4, 6, 5), avg + " convolutionMode=Same dataFormat=NCDHW");
        stack("pool3d_dilated", Input.ncdhw(3, 5, 7, 4),
                max + " dilation=[3,2,1] convolutionMode=Truncate dataFormat=NCDHW");
        stack("pool3d_ndhwc", Input.ndhwc(4, 6, 5, 3), avg + " convolutionMode=Same dataFormat=NDHWC");
    }

    private void global() {
        everyType("global_pool_sequence", Input.ncw(3, 5), "").alsoFloat();
        everyType("global_pool_image", Input.nchw(3, 5, 4), "");
        everyType("global_pool_volume", Input.ncdhw(3, 4, 2, 5), "");
        everyType("global_pool_nwc", Input.nwc(5, 3), "").everyRelease();
        everyType("global_pool_nhwc", Input.nhwc(5, 4, 3), "").everyRelease();
        everyType("global_pool_nhwc_dimensions", Input.nhwc(5, 4, 3), " poolingDimensions=[1,2]");
        everyType("global_pool_sequence_kept", Input.ncw(3, 5), " collapseDimensions=false");
        everyType("global_pool_image_kept", Input.nchw(3, 5, 4), " collapseDimensions=false");
        stack("global_pool_ndhwc", Input.ndhwc(4, 2, 5, 3), "GlobalPoolingLayer poolingType=AVG");
        stack("global_pool_features", Input.ncw(3, 5), "GlobalPoolingLayer poolingType=AVG poolingDimensions=[1]");
        stack("global_pool_height", Input.nchw(3, 5, 4), "GlobalPoolingLayer poolingType=MAX poolingDimensions=[2]");
        stack("global_pool_nhwc_kept", Input.nhwc(5, 4, 3),
                "GlobalPoolingLayer poolingType=AVG poolingDimensions=[1,2] collapseDimensions=false");
        everyType("mask_global_pool", Input.ncw(3, 7).mask(Input.MIXED), "");
        everyType("mask_global_pool_empty_row", Input.ncw(3, 7).mask(Input.EMPTY_ROW), "");
        everyType("mask_global_pool_kept", Input.ncw(3, 7).mask(Input.MIXED), " collapseDimensions=false");
        everyType("mask_global_pool_nwc", Input.nwc(7, 3).mask(Input.MIXED), "");
        everyType("mask_global_pool_image", Input.nchw(3, 2, 7).mask(Input.MIXED), "");
    }

    private Scenario everyType(String name, Input input, String options) {
        String layer = "GlobalPoolingLayer" + options + " poolingType=";
        return graph(name, input, "max: " + layer + "MAX <- a", "avg: " + layer + "AVG <- a",
                "sum: " + layer + "SUM <- a", "pnorm: " + layer + "PNORM pnorm=3 <- a");
    }
}
