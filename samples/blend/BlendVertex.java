package com.example;

import org.deeplearning4j.nn.conf.layers.samediff.SameDiffLambdaVertex;
import org.nd4j.autodiff.samediff.SDVariable;
import org.nd4j.autodiff.samediff.SameDiff;

/** A weighted mean of two inputs. */
public class BlendVertex extends SameDiffLambdaVertex {
    public double firstShare;

    @Override
    public SDVariable defineVertex(SameDiff sameDiff, VertexInputs inputs) {
        return inputs.getInput(0).mul(firstShare).add(inputs.getInput(1).mul(1 - firstShare));
    }
}
