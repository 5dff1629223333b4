/** Layers that rearrange cells, the spatial loss layers, and capsules. */
final class Spatial extends Family {
    @Override
    void define() {
        stack("zero_padding1d", Input.ncw(3, 5), "ZeroPadding1DLayer(1, 3)").alsoFloat();
        stack("zero_padding1d_nwc", Input.nwc(5, 3), "ZeroPadding1DLayer(1, 3)");
        stack("zero_padding2d", Input.nchw(3, 5, 4), "ZeroPaddingLayer(1, 2, 3, 0)").alsoFloat();
        stack("zero_padding2d_symmetric", Input.nchw(3, 5, 4), "ZeroPaddingLayer(1, 2)");
        stack("zero_padding2d_nhwc", Input.nhwc(5, 4, 3), "ZeroPaddingLayer(1, 2, 3, 0) dataFormat=NHWC");
        stack("zero_padding3d", Input.ncdhw(3, 2, 5, 4), "ZeroPadding3DLayer(1, 2, 0, 1, 3, 0)").alsoFloat();
        stack("zero_padding3d_ndhwc", Input.ndhwc(2, 5, 4, 3), "ZeroPadding3DLayer(1, 2, 0, 1, 3, 0)");
        stack("cropping1d", Input.ncw(3, 8), "Cropping1D(1, 3)").alsoFloat();
        stack("cropping1d_nwc", Input.nwc(8, 6), "Cropping1D(1, 3)");
        stack("cropping2d", Input.nchw(3, 8, 7), "Cropping2D(1, 2, 3, 0)").alsoFloat();
        stack("cropping2d_nhwc", Input.nhwc(8, 7, 3), "Cropping2D(1, 2, 3, 0) dataFormat=NHWC");
        stack("cropping3d", Input.ncdhw(3, 5, 6, 7), "Cropping3D(1, 2, 0, 1, 3, 0)").alsoFloat();
        stack("upsampling1d", Input.ncw(3, 5), "Upsampling1D(3)").alsoFloat();
        stack("upsampling1d_nwc", Input.nwc(5, 3), "Upsampling1D(3)");
        stack("upsampling2d", Input.nchw(3, 2, 4), "Upsampling2D(2)").alsoFloat().everyRelease();
        stack("upsampling2d_unequal", Input.nchw(3, 2, 4), "Upsampling2D size=[3,2]");
        stack("upsampling2d_nhwc", Input.nhwc(2, 4, 3), "Upsampling2D size=[3,2] dataFormat=NHWC");
        stack("upsampling3d", Input.ncdhw(3, 2, 4, 5), "Upsampling3D size=[3,1,2]").alsoFloat();
        stack("upsampling3d_ndhwc", Input.ndhwc(2, 4, 5, 3), "Upsampling3D size=[3,1,2] dataFormat=NDHWC");
        stack("space_to_depth", Input.nchw(3, 8, 6), "SpaceToDepthLayer(2)").alsoFloat();
        stack("space_to_depth_nhwc", Input.nhwc(8, 6, 3), "SpaceToDepthLayer(2, NHWC)");
        stack("layout_change_image", Input.untyped(2, 4, 4, 4), "DepthwiseConvolution2D nIn=4 kernelSize=[1,1]",
                "DepthwiseConvolution2D nIn=4 kernelSize=[2,3] dataFormat=NHWC", "Cropping2D(1, 0, 0, 0)");
        stack("space_to_batch", Input.nchw(3, 4, 6), "SpaceToBatchLayer([2,3])").alsoFloat().everyRelease();
        stack("space_to_batch_padded", Input.nchw(3, 5, 4), "SpaceToBatchLayer([2,3], [[1,2],[2,0]])");
        stack("space_to_batch_nhwc", Input.nhwc(5, 4, 3), "SpaceToBatchLayer([2,3], [[1,2],[2,0]]) dataFormat=NHWC");

        stack("cnn_loss", Input.nchw(3, 5, 4), "CnnLossLayer(MCXENT) activation=SOFTMAX").alsoFloat();
        stack("cnn_loss_nhwc", Input.nhwc(5, 4, 3), "CnnLossLayer(MCXENT) activation=SOFTMAX format=NHWC");
        stack("cnn3d_loss", Input.ncdhw(3, 2, 5, 4), "Cnn3DLossLayer(NCDHW) lossFunction=MCXENT activation=SOFTMAX")
                .alsoFloat();
        stack("cnn3d_loss_ndhwc", Input.ndhwc(2, 5, 4, 3),
                "Cnn3DLossLayer(NDHWC) lossFunction=MCXENT activation=SOFTMAX");
        String yolo = "Yolo2OutputLayer boundingBoxPriors=[[1.5,0.7],[2.25,3.1]]";
        stack("yolo", Input.nchw(16, 2, 3), yolo).alsoFloat().everyRelease();
        stack("yolo_nhwc", Input.nhwc(2, 3, 16), yolo);

        String primary = "PrimaryCapsules(3, 2) kernelSize=[3,2] stride=[2,1]";
        stack("primary_capsules", Input.nchw(3, 5, 4), primary).alsoFloat();
        stack("primary_capsules_relu", Input.nchw(3, 5, 4), primary + " useReLU=true hasBias=false padding=[1,0]");
        stack("primary_capsules_leaky_same", Input.nchw(3, 5, 4), primary + " useLeakyReLU=0.3 convolutionMode=Same");
        stack("primary_capsules_dilated", Input.nchw(3, 7, 5), primary + " dilation=[2,3]");
        stack("capsules", Input.ncw(5, 4), "CapsuleLayer(3, 6, 3)").alsoFloat().everyRelease();
        stack("capsules_bias_one_routing", Input.ncw(5, 4), "CapsuleLayer(3, 6, 1) hasBias=true");
        stack("capsule_strength", Input.ncw(5, 4), "CapsuleStrengthLayer").alsoFloat();
        stack("capsule_network", Input.nchw(3, 5, 3), primary, "CapsuleLayer(4, 5, 2) hasBias=true",
                "CapsuleStrengthLayer",
                "LossLayer(MCXENT) activation=SOFTMAX");
    }
}
