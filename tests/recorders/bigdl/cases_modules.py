"""Each module with its options. Sizes differ on every axis."""

from building import (
    LATER,
    MIDDLE,
    NEW,
    OLD,
    case,
    chain,
    fork,
    ids,
    positive,
    rounding_up,
    with_statistics,
    with_zero_steps,
)
from engine import nn

IMAGE, SEQUENCE, VECTOR = (4, 7, 10), (5, 4), (6,)


def each(name, shape, *makers, **options):
    """One case whose outputs are those of these modules, all given the same input."""
    case(name, lambda: fork(*(make() for make in makers)), shape, **options)


def of(cls, *arguments, **options):
    return lambda: getattr(nn, cls)(*arguments, **options)


def seq(*makers):
    return lambda: chain(*(make() for make in makers))


def ceil(maker):
    return lambda: rounding_up(maker())


def norm(cls, *arguments, **options):
    return lambda: with_statistics(of(cls, *arguments, **options)())


def conv(*arguments, **options):
    return of("SpatialConvolution", *arguments, **options)


def largest(*arguments, **options):
    return of("SpatialMaxPooling", *arguments, **options)


def mean(*arguments, **options):
    return of("SpatialAveragePooling", *arguments, **options)


# After this, a module meets a tensor that Keras holds channels-last.
MIXED = conv(4, 4, 1, 1)
SMALL = (4, 2, 3)

PLAIN = "ReLU ReLU6 Tanh Sigmoid SoftSign Abs Exp LogSigmoid TanhShrink Square Negative HardSigmoid"
each("functions", VECTOR, *map(of, PLAIN.split()), of("Identity"), of("Contiguous"), of("Echo"))
each(
    "positive_functions", VECTOR, of("Log"), of("Sqrt"), of("Power", -0.7, 2.0, 0.3), draw=positive
)
each(
    "functions_with_constants",
    SEQUENCE,
    *(of("Threshold", *pair) for pair in ((1e-6, 0.0), (0.4, 0.0), (-0.3, 0.0), (0.2, -1.5))),
    *(of("HardTanh"), of("HardTanh", -0.3, 1.7), of("Clamp", -1, 2), of("BinaryThreshold", 0.3)),
    *(of("ELU"), of("ELU", 0.4), of("LeakyReLU"), of("LeakyReLU", -0.3), of("RReLU", 0.1, 0.5)),
    *(of("SoftPlus"), of("SoftPlus", 9.0), of("SoftShrink", 0.7), of("HardShrink", 0.7)),
    *(of("Power", 3.0, 0.5, -0.2), of("Power", 1.0, 2.0, 1.0)),
    *(of("MulConstant", -1.7), of("AddConstant", 0.6)),
)
each("leaky_in_place", VECTOR, seq(of("Linear", 6, 5), of("LeakyReLU", 0.2, True)))
each("softmax_vectors", VECTOR, of("SoftMax"), of("SoftMin"), of("LogSoftMax"))
each("softmax_images", SMALL, of("SoftMax"), seq(MIXED, of("SoftMax")), seq(MIXED, of("SoftMin")))
each("softmax_sequences", SEQUENCE, of("SoftMax"), only=[NEW])
each("softmax_over_batch", SEQUENCE, of("SoftMax"), only=[OLD, *MIDDLE], refused="the batch")
each(
    "noise",
    SMALL,
    *(of("Dropout", 0.3), of("Dropout", 0.3, False, False), of("SpatialDropout2D", 0.2)),
    *(of("GaussianDropout", 0.3), of("GaussianNoise", 0.5)),
)
each("sequence_noise", SEQUENCE, of("SpatialDropout1D", 0.4))
each("volume_noise", (2, 3, 1, 4), of("SpatialDropout3D", 0.4))
each("masking", SEQUENCE, seq(of("AddConstant", 2.0), of("Masking", 2.0)), draw=with_zero_steps)

each("linear", VECTOR, of("Linear", 6, 4), of("Linear", 6, 1, False))
each("prelu_vectors", VECTOR, of("PReLU"), of("PReLU", 6))
each("prelu_images", SMALL, of("PReLU", 4), seq(MIXED, of("PReLU")), seq(MIXED, of("PReLU", 4)))
WEIGHT_SIZES = ([1, 4, 1, 1], [4, 1, 1], [1, 1, 2, 1], [1, 1, 1, 5], [4, 2, 5], [1, 4, 1, 5])
for cls in ("CMul", "CAdd", "Scale"):
    each(f"{cls}_images", (4, 2, 5), *(seq(MIXED, of(cls, sizes)) for sizes in WEIGHT_SIZES))
    each(f"{cls}_vectors", VECTOR, of(cls, [6]), of(cls, [1, 6]), of(cls, [1]))
    each(f"{cls}_flattened", SMALL, seq(MIXED, of("View", [24]), of(cls, [24])))
each("CMul_few_sizes", SMALL, of("CMul", [4]))
each("CMul_equal_sizes", (4, 4, 2), of("CMul", [1, 1, 4, 1]))
each("Scale_many_sizes", VECTOR, of("Scale", [1, 6, 1, 1]))
each("mul_and_add", SMALL, seq(MIXED, of("Mul")), seq(MIXED, of("Add", 24)))
each("lookup", (5,), of("LookupTable", 7, 4), draw=ids(1, 7))
each("lookup_bounded", (5,), of("LookupTable", 7, 4, 0.0, 0.9, 1.5), draw=ids(1, 7))
each("lookup_columns", (2,), seq(of("Select", 2, 2), of("LookupTable", 7, 4)), draw=ids(1, 7))

each(
    "convolution",
    IMAGE,
    *(conv(4, 3, 3, 2), conv(4, 3, 2, 3, 3, 2, 1, 2), conv(4, 2, 4, 3, 3, 2, -1, -1)),
    *(conv(4, 2, 3, 2, with_bias=False), of("SpatialShareConvolution", 4, 2, 3, 2, 2, 1, 0, 1)),
)
each(
    "convolution_groups",
    IMAGE,
    *(conv(4, 6, 3, 2, 2, 1, 1, 0, 2), conv(4, 8, 3, 2, 2, 1, 1, 0, 4)),
    *(conv(4, 4, 2, 3, 2, 2, -1, -1, 4), conv(4, 2, 2, 3, 1, 2, -1, -1, 2)),
)
each(
    "convolution_wide_padding",
    (2, 4, 5),
    *(conv(2, 2, 2, 1, 1, 1, 1, 1), conv(2, 2, 2, 1, 2, 3, 2, 1), conv(2, 2, 1, 2, 3, 2, 1, 3)),
)
each("convolution_lost_column", SMALL, conv(4, 2, 1, 1, 1, 1, 1, 1), refused="loses a column")
each(
    "volumes",
    (2, 4, 5, 6),
    of("VolumetricConvolution", 2, 3, 2, 4, 3, 1, 2, 1, 1, 0, 1),
    of("VolumetricConvolution", 2, 2, 3, 2, 1, 2, 3, 1, -1, -1, -1, False),
    *(
        of("VolumetricMaxPooling", 2, 4, 3, 1, 2, 1, 1, 0, 1),
        of("VolumetricMaxPooling", 2, 3, 2, 2, 3, 2),
    ),
)
each(
    "convolution_nhwc",
    (7, 10, 4),
    *(conv(4, 3, 3, 2, 2, 1, p, q, data_format="NHWC") for p, q in ((1, 0), (-1, -1))),
)
each(
    "dilated",
    IMAGE,
    of("SpatialDilatedConvolution", 4, 3, 3, 2, 1, 1, 2, 1, 2, 3),
    of("SpatialDilatedConvolution", 4, 2, 2, 3, 3, 2, 0, 1, 3, 2),
)
each(
    "full",
    SMALL,
    of("SpatialFullConvolution", 4, 3, 3, 2, 2, 3),
    of("SpatialFullConvolution", 4, 2, 4, 3, 2, 2, 1, 1, 1, 0),
    of("SpatialFullConvolution", 4, 2, 2, 3, 3, 2, 0, 0, 2, 1),
    of("SpatialFullConvolution", 4, 2, 3, 2, 1, 1, 1, 0, 0, 0, 1, True),
)
each(
    "full_groups",
    SMALL,
    of("SpatialFullConvolution", 4, 6, 3, 2, 2, 1, 1, 0, 0, 0, 2),
    of("SpatialFullConvolution", 4, 4, 4, 3, 2, 2, 1, 1, 0, 0, 4, True),
)
SEPARABLE = ((2, 3, 2, 2, 1, 1, 0), (1, 2, 3, 1, 2, -1, -1, False), (1, 1, 1, 2, 1, 1, 1))
for form, shape in (("NCHW", IMAGE), ("NHWC", (7, 10, 4))):
    makers = (of("SpatialSeparableConvolution", 4, 3, *a, data_format=form) for a in SEPARABLE)
    each(f"separable_{form}", shape, *makers, only=LATER)
each(
    "temporal",
    (9, 4),
    *(of("TemporalConvolution", 4, 3, 2), of("TemporalConvolution", 4, 5, 3, 2)),
    *(of("TemporalMaxPooling", 3, 2), of("TemporalMaxPooling", 2, -1), of("UpSampling1D", 2)),
)

WINDOWS = ((3, 2, 2, 1), (3, 3, 2, 2, 1, 1), (3, 2, 3, 2, 1, 0), (2, 2, 2, 2, 1, 1), (4, 3, 3, 3))
SAME = (4, 3, 3, 2, -1, -1)
each("max_pooling", IMAGE, *(largest(*window) for window in (*WINDOWS, SAME)))
each(
    "max_pooling_ceil",
    IMAGE,
    *(ceil(largest(*w)) for w in (*WINDOWS, (3, 3, 2, 2), (2, 2, 4, 3, 1, 0))),
)
for counts in (True, False):
    for rounds in (True, False):
        options = {"ceil_mode": rounds, "count_include_pad": counts}
        name = "average" + "_ceil" * rounds + "_real_cells" * (not counts)
        each(
            name,
            IMAGE,
            *(mean(*window, **options) for window in (*WINDOWS, SAME, (3, 8, 2, 2, 0, 1))),
        )
each(
    "average_whole",
    SMALL,
    *(mean(1, 1, global_pooling=True, divide=divides) for divides in (True, False)),
    mean(2, 2, 2, 1, divide=False, ceil_mode=True),
)
each(
    "pooling_nhwc",
    (7, 10, 2),
    *(largest(3, 2, 2, 2, 1, 0, True, "NHWC"), mean(1, 1, global_pooling=True, format="NHWC")),
    mean(3, 2, 2, 2, 1, 0, ceil_mode=True, format="NHWC"),
)
each("pooling_beyond_input", (1, 6, 6), ceil(largest(1, 1, 3, 3)), refused="wholly beyond")

each("batch_norm", VECTOR, *(norm("BatchNormalization", 6, 0.01, 0.2, a) for a in (True, False)))
each("batch_norm_fresh", VECTOR, of("BatchNormalization", 6, 0.3, 0.1, False))
each(
    "batch_norm_images",
    SMALL,
    *(norm("SpatialBatchNormalization", 4, affine=a) for a in (True, False)),
)
each("batch_norm_nhwc", SMALL, norm("SpatialBatchNormalization", 3, data_format="NHWC"), only=LATER)
each(
    "batch_norm_nhwc_long_statistics",
    SMALL,
    lambda: with_statistics(nn.SpatialBatchNormalization(3, data_format="NHWC"), SMALL[0]),
    only=LATER,
)
each(
    "local_response",
    (4, 3, 5),
    *(of("SpatialCrossMapLRN", size, 0.7, 0.6, 1.5) for size in (1, 3, 11)),
    *(of("SpatialWithinChannelLRN", size, 0.7, 0.6) for size in (3, 5)),
)
each(
    "local_response_nhwc", (2, 3, 5), of("SpatialCrossMapLRN", 3, 0.7, 0.6, 1.5, "NHWC"), only=LATER
)
POWERS = (1.0, 2.0, 1.5, 1.7976931348623157e308)
each("normalize", VECTOR, *(of("Normalize", power, 0.01) for power in POWERS))
each("normalize_images", SMALL, *(seq(MIXED, of("Normalize", power)) for power in POWERS))
each("normalize_scale", SMALL, of("NormalizeScale", 2.0, 3.0, [1, 4, 1, 1]))

each(
    "reshape",
    SMALL,
    *(seq(MIXED, of("Reshape", sizes, mode)) for sizes, mode in (([24], None), ([3, 8], True))),
    *(seq(MIXED, of("View", sizes)) for sizes in ([24], [2, 12])),
    seq(MIXED, of("View", [24]), of("Reshape", [4, 2, 3]), MIXED),
    seq(MIXED, of("View", [24]), of("Reshape", [6, 4])),
)
each("view_open", SMALL, of("View", [-1, 24]), refused="cannot run a View")
each(
    "reshape_into_batch",
    SMALL,
    *(seq(MIXED, of("View", [6]), of("Linear", 6, 2)), seq(MIXED, of("InferReshape", [-1, 3]))),
    seq(of("View", [3]), of("Linear", 3, 2), of("View", [16])),
)
each("reshape_whole_batch", VECTOR, of("Reshape", [2, 9], False), refused="whole batch")
each(
    "infer_reshape",
    SMALL,
    *(of("InferReshape", sizes, True) for sizes in ([-1], [2, -1], [-1, 0])),
    *(of("InferReshape", sizes) for sizes in ([0, -1], [0, 0, -1], [-1, 0, 0, 3])),
)
each(
    "transpose",
    SMALL,
    seq(MIXED, of("Transpose", [(2, 4), (3, 2)])),
    of("Transpose", [(1, 2), (2, 1)]),
)
each("transpose_batch", SEQUENCE, of("Transpose", [(1, 2)]), refused="batch axis")
each(
    "squeeze",
    (4, 1, 1),
    of("Squeeze", 3),
    of("Squeeze", 2),
    of("Squeeze", 3, 3),
    seq(MIXED, of("Squeeze", 4)),
)
each(
    "unsqueeze",
    SEQUENCE,
    *(of("Unsqueeze", 2), of("Unsqueeze", 4), of("Unsqueeze", 2, 2), of("Unsqueeze", -1)),
    seq(of("Unsqueeze", 2), conv(1, 2, 2, 3), of("Unsqueeze", 3)),
)
each(
    "select_and_narrow",
    SMALL,
    *(seq(MIXED, of("Select", *pair)) for pair in ((2, 3), (3, -1), (-1, -2))),
    *(seq(MIXED, of("Narrow", *a)) for a in ((2, 2, 2), (4, 2, -1), (-2, 1, 1), (2, 1, -2))),
    *(seq(MIXED, of("Reverse", dimension)) for dimension in (2, 4)),
)
each(
    "flattened_columns",
    SMALL,
    *(
        seq(MIXED, of("View", [24]), last)
        for last in (of("Narrow", 2, 3, 7), of("Select", 2, 5), of("Reverse", 2), of("Max", 2))
    ),
)
each("replicate", VECTOR, of("Replicate", 2, 2), of("Replicate", 2, 3), of("Replicate", 4, 1, 1))
each(
    "reductions",
    SMALL,
    *(
        seq(MIXED, of("Sum", *a))
        for a in ((2,), (-1,), (2, 3, True), (3, -1, False, False), (-2, 3))
    ),
    *(seq(MIXED, of("Mean", *a)) for a in ((4,), (1, 3, False))),
    *(seq(MIXED, of(cls, *a)) for cls in ("Max", "Min") for a in ((3,), (1, 3), (-1, 3))),
)
each("sequence_reductions", SEQUENCE, of("Mean", 2), of("Max", 2), of("Sum", 3), of("Min", 3))
each("vector_reductions", VECTOR, of("Mean", 2), of("Sum", 2, -1, False, False))
each("sum_over_batch", VECTOR, of("Sum", 1), refused="the batch")
each(
    "padding",
    SMALL,
    *(
        seq(MIXED, of("Padding", *a))
        for a in ((1, 2, 3), (2, -1, 4, 0.5), (3, 2, 3, -1.0, 2), (1, -3, 3, 2.0, 3))
    ),
    *(of("SpatialZeroPadding", 1, 0, 2, 3), of("SpatialZeroPadding", -1, 2, 1, -1)),
)
each("padding_sequences", SEQUENCE, of("SpatialZeroPadding", 0, 1, 2, -1))
each("resizing", SMALL, of("UpSampling2D", [2, 3]), of("Cropping2D", [1, 0], [0, 2]), only=LATER)
each(
    "resizing_nhwc",
    SMALL,
    *(of("UpSampling2D", [2, 3], "nhwc"), of("Cropping2D", [1, 2], [0, 1], "NHWC")),
    only=LATER,
)
