/** Convolutions of every kind, and the locally connected layers. */
final class Convolutions extends Family {
    @Override
    void define() {
        twoDimensions();
        oneDimension();
        threeDimensions();
        locallyConnected();
    }

    private void twoDimensions() {
        String conv = "ConvolutionLayer nOut=4 kernelSize=[3,2]";
        stack("conv2d", Input.nchw(3, 7, 5), conv).alsoHalf();
        stack("conv2d_strict", Input.nchw(3, 7, 5), conv + " stride=[2,3] padding=[1,0] convolutionMode=Strict");
        stack("conv2d_same_dilated", Input.nchw(3, 6, 5), conv + " dilation=[2,3] convolutionMode=Same");
        stack("conv2d_inherited_mode", Input.nchw(3, 6, 5), conv + " stride=[2,3] padding=[2,1]")
                .defaults("convolutionMode=Same");
        stack("conv2d_alias", Input.nchw(3, 5, 4), "Convolution2D nOut=4 kernelSize=[3,2] stride=[1,1] padding=[0,0]");
        variants("conv2d", conv);
        variants("depthwise", "DepthwiseConvolution2D kernelSize=[3,2] depthMultiplier=2 nIn=3");
        variants("separable", "SeparableConvolution2D nOut=4 kernelSize=[3,2] depthMultiplier=2");
        stack("depthwise", Input.nchw(3, 6, 5), "DepthwiseConvolution2D nIn=3 kernelSize=[4,5] depthMultiplier=2")
                .alsoFloat().everyRelease();
        stack("separable", Input.nchw(3, 6, 5), "SeparableConvolution2D nOut=4 kernelSize=[4,5] depthMultiplier=2")
                .alsoFloat().everyRelease();

        String deconv = "Deconvolution2D nOut=4 kernelSize=[3,2]";
        stack("deconv2d", Input.nchw(3, 2, 4), deconv).alsoFloat();
        stack("deconv2d_padded_strided", Input.nchw(3, 3, 2), deconv + " stride=[2,3] padding=[2,1]");
        stack("conv1d_strict_inexact", Input.untyped(2, 3, 8),
                "Convolution1DLayer nIn=3 nOut=2 kernelSize=3 stride=2 convolutionMode=Strict");
        stack("deconv2d_same", Input.nchw(3, 3, 2), deconv + " stride=[2,3] convolutionMode=Same").everyRelease();
        stack("deconv2d_dilated_strided", Input.nchw(3, 2, 3), deconv + " stride=[2,1] dilation=[2,3] padding=[1,0]");
        stack("deconv2d_same_dilated", Input.nchw(3, 2, 3),
                deconv + " stride=[2,1] dilation=[2,3] convolutionMode=Same");
        stack("deconv2d_no_bias", Input.nchw(3, 2, 4), deconv + " hasBias=false");
        stack("deconv2d_nhwc", Input.nhwc(2, 4, 3), deconv + " stride=[2,1] padding=[1,0] dataFormat=NHWC");
    }

    private void variants(String name, String layer) {
        stack(name + "_padded_strided", Input.nchw(3, 6, 7), layer + " stride=[2,3] padding=[2,1]");
        stack(name + "_same", Input.nchw(3, 6, 7), layer + " stride=[2,3] convolutionMode=Same");
        stack(name + "_dilated_strided", Input.nchw(3, 8, 7), layer + " stride=[3,2] dilation=[2,3] padding=[1,2]");
        stack(name + "_same_dilated_strided", Input.nchw(3, 8, 7),
                layer + " stride=[3,2] dilation=[2,3] convolutionMode=Same");
        stack(name + "_no_bias", Input.nchw(3, 4, 6), layer + " hasBias=false");
        stack(name + "_nhwc", Input.nhwc(6, 7, 3), layer + " stride=[2,3] padding=[2,1] dataFormat=NHWC");
    }

    private void oneDimension() {
        String conv = "Convolution1DLayer nOut=4 kernelSize=5";
        stack("conv1d", Input.ncw(3, 11), conv).alsoFloat().everyRelease();
        stack("conv1d_padded_strided", Input.ncw(3, 12), conv + " stride=2 padding=1");
        stack("conv1d_strict", Input.ncw(3, 13), conv + " stride=2 convolutionMode=Strict");
        stack("conv1d_same", Input.ncw(3, 12), conv + " stride=2 convolutionMode=Same");
        stack("conv1d_dilated_strided", Input.ncw(3, 22), conv + " stride=3 Dilation=[2,1]");
        stack("conv1d_same_dilated", Input.ncw(3, 11), conv + " Dilation=[2,1] convolutionMode=Same");
        stack("conv1d_dilated", Input.ncw(3, 13), conv + " dilation=[2]");
        stack("conv1d_causal", Input.ncw(3, 7), conv + " convolutionMode=Causal");
        stack("conv1d_causal_dilated_strided", Input.ncw(3, 14),
                conv + " stride=3 Dilation=[2,1] convolutionMode=Causal");
        stack("conv1d_no_bias", Input.ncw(3, 11), conv + " hasBias=false");
        stack("conv1d_nwc", Input.nwc(12, 3), conv + " stride=2 padding=1 rnnDataFormat=NWC").everyRelease();
        stack("conv1d_nwc_causal", Input.nwc(7, 3), conv + " convolutionMode=Causal rnnDataFormat=NWC");
        stack("conv1d_alias", Input.ncw(3, 7), "Convolution1D nOut=4 kernelSize=[3,1] stride=[1,1] padding=[0,0]");
    }

    private void threeDimensions() {
        String conv = "Convolution3D nOut=4 kernelSize=[2,3,4]";
        String first = conv + " dataFormat=NCDHW";
        stack("conv3d", Input.ncdhw(3, 4, 6, 5), first).alsoFloat();
        stack("conv3d_padded_strided", Input.ncdhw(3, 4, 6, 5), first + " stride=[3,2,4] padding=[1,0,2]");
        stack("conv3d_same", Input.ncdhw(3, 4, 6, 5), first + " stride=[3,2,4] convolutionMode=Same");
        stack("conv3d_dilated_strided", Input.ncdhw(3, 6, 7, 4), first + " stride=[1,2,1] dilation=[3,2,1]");
        stack("conv3d_no_bias", Input.ncdhw(3, 2, 4, 6), first + " hasBias=false");
        stack("conv3d_ndhwc", Input.ndhwc(4, 6, 5, 3), conv + " stride=[3,2,4] padding=[1,0,2] dataFormat=NDHWC");

        String deconv = "Deconvolution3D nOut=2 kernelSize=[2,3,4]";
        first = deconv + " dataFormat=NCDHW";
        stack("deconv3d", Input.ncdhw(3, 2, 3, 1), first).alsoFloat();
        stack("deconv3d_padded_strided", Input.ncdhw(3, 2, 3, 4), first + " stride=[3,2,1] padding=[1,2,0]");
        stack("deconv3d_same", Input.ncdhw(3, 1, 2, 3), first + " stride=[3,2,2] convolutionMode=Same");
        stack("deconv3d_dilated", Input.ncdhw(3, 2, 1, 1), first + " dilation=[3,2,1]");
        stack("deconv3d_no_bias", Input.ncdhw(3, 2, 3, 1), first + " hasBias=false");
        stack("deconv3d_ndhwc", Input.ndhwc(2, 3, 1, 3), deconv + " stride=[2,1,1] dataFormat=NDHWC");
    }

    private void locallyConnected() {
        String one = "LocallyConnected1D nIn=3 nOut=4 kernelSize=2";
        stack("local1d", Input.ncw(3, 7), one + " convolutionMode=Truncate hasBias=true").alsoFloat();
        stack("local1d_padded_strided", Input.ncw(3, 8), one + " stride=2 padding=1 convolutionMode=Truncate");
        stack("local1d_same", Input.ncw(3, 7), one + " convolutionMode=Same hasBias=false");
        stack("local1d_dilated", Input.ncw(3, 7), one + " dilation=2 convolutionMode=Truncate");
        stack("local1d_leaky_relu", Input.ncw(3, 7), one + " convolutionMode=Truncate activation=LEAKYRELU");

        String two = "LocallyConnected2D nIn=2 nOut=4 kernelSize=[3,2]";
        String truncate = two + " convolutionMode=Truncate";
        stack("local2d_square", Input.nchw(2, 5, 4), truncate + " hasBias=true").alsoFloat().everyRelease();
        stack("local2d_wide", Input.nchw(2, 4, 4), truncate + " hasBias=true").everyRelease();
        stack("local2d_tall", Input.nchw(2, 5, 3), truncate + " hasBias=false");
        stack("local2d_padded_strided", Input.nchw(2, 5, 6), truncate + " stride=[2,3] padding=[1,1]");
        stack("local2d_same", Input.nchw(2, 3, 3), two + " convolutionMode=Same");
        stack("local2d_dilated", Input.nchw(2, 6, 5), truncate + " dilation=[2,3]");
        stack("local2d_nhwc", Input.nhwc(5, 4, 2), truncate + " dataFormat=NHWC");
    }
}
