"""Containers, tables, recurrent cells, ties and files."""

import engine
from building import (
    LATER,
    NEW,
    OLD,
    case,
    chain,
    filled,
    fork,
    ids,
    named,
    parallel,
    positive,
    recurrent,
    rounding_up,
    tied,
    with_statistics,
    with_zero_steps,
)
from engine import nn

SEQUENCE, IMAGE = (5, 4), (2, 6, 7)


def small_image_network(dtype="float"):
    options = {"bigdl_type": dtype}
    return chain(
        named("conv", nn.SpatialConvolution(2, 3, 3, 2, 1, 1, 1, 0, **options)),
        named("norm", with_statistics(nn.SpatialBatchNormalization(3, **options))),
        nn.ReLU(True, **options),
        rounding_up(nn.SpatialMaxPooling(2, 2, 2, 2, **options)),
        nn.View([36], **options),
        named("classes", nn.Linear(36, 4, **options)),
        named("scores", nn.LogSoftMax(**options)),
    )


def in_one_storage():
    model = small_image_network()
    model.value.getParameters()
    return model


def double_functions():
    d = {"bigdl_type": "double"}
    return fork(
        *(nn.HardSigmoid(**d), nn.Threshold(0.1, 0.3, **d), nn.Threshold(0.1, 0.0, **d)),
        *(nn.LeakyReLU(0.1, **d), nn.ELU(0.3, **d), nn.SoftPlus(**d), nn.HardTanh(-0.1, 0.3, **d)),
        *(nn.Power(2.0, 0.1, 0.3, **d), nn.MulConstant(0.1, **d), nn.SoftShrink(0.1, **d)),
        recurrent(nn.LSTM(4, 3, 0.0, nn.Tanh(**d), nn.Sigmoid(**d), **d)),
        recurrent(nn.GRU(4, 3, 0.0, nn.Tanh(**d), nn.HardSigmoid(**d), **d)),
    )


case("image_network", small_image_network, IMAGE)
case("weight_file", small_image_network, IMAGE, apart=True)
case("one_storage", in_one_storage, IMAGE)
case("one_storage_weight_file", in_one_storage, IMAGE, apart=True)
case("double", lambda: small_image_network("double"), IMAGE, dtype="double")
case("double_weight_file", lambda: small_image_network("double"), IMAGE, dtype="double", apart=True)
case("double_functions", double_functions, SEQUENCE, dtype="double")


def nested():
    branches = filled(
        nn.Concat(2),
        chain(nn.SpatialConvolution(4, 2, 1, 1), nn.Tanh()),
        chain(chain(nn.SpatialConvolution(4, 6, 3, 3, 1, 1, 1, 1, 2)), nn.PReLU(6)),
    )
    features = chain(
        chain(nn.SpatialConvolution(2, 4, 3, 2), chain(nn.SpatialBatchNormalization(4), nn.ReLU())),
        chain(branches, rounding_up(nn.SpatialMaxPooling(2, 2, 2, 2))),
    )
    residual = chain(fork(chain(nn.Linear(5, 5), nn.Sigmoid()), nn.Identity()), nn.CAddTable())
    head = chain(nn.View([72]), chain(nn.Linear(72, 5), residual), nn.CMul([5]), nn.LogSoftMax())
    return chain(features, head)


def deeply_nested():
    model = nn.Linear(4, 4)
    for _ in range(120):
        model = chain(model)
    return model


def sequence_network():
    return chain(
        chain(recurrent(nn.LSTM(4, 3)), recurrent(nn.GRU(3, 6))),
        chain(recurrent(nn.LSTMPeephole(6, 2)), nn.TimeDistributed(nn.Linear(2, 3))),
    )


case("nested_gradients", nested, IMAGE, backward=True)
case("recurrent_gradients", sequence_network, SEQUENCE, backward=True)
case("used_before_saving", lambda: nn.MapTable(sequence_network()), SEQUENCE, SEQUENCE, used=True)
case("deeply_nested", deeply_nested, (4,), only=[OLD])

THREE = [SEQUENCE] * 3
TABLES = ("CAddTable", "CMulTable", "CMaxTable", "CMinTable", "CAveTable")
case("table_arithmetic", lambda: fork(*(getattr(nn, cls)() for cls in TABLES)), *THREE)
case(
    "table_pairs",
    lambda: fork(
        nn.CSubTable(), nn.CDivTable(), nn.DotProduct(), nn.CosineDistance(), nn.PairwiseDistance(3)
    ),
    (4,),
    (4,),
    draw=positive,
)
for cls in ("CAddTable", "CMulTable", "CSubTable", "CDivTable"):
    case(f"{cls}_broadcast", getattr(nn, cls), (4, 2, 5), (4, 1, 1), draw=positive)
case("table_other_shape", nn.CAddTable, (4, 2), (2, 4))
case(
    "table_joins",
    lambda: fork(
        *(nn.JoinTable(*pair) for pair in ((2, 0), (2, 2), (-1, 2), (3, 3))), nn.Pack(2), nn.Pack(4)
    ),
    *THREE,
)
case(
    "table_routing",
    lambda: chain(
        fork(nn.SelectTable(3), nn.SelectTable(-1), nn.NarrowTable(2, -1), nn.NarrowTable(1, 2)),
        nn.FlattenTable(),
    ),
    *((2,), (4,), (5,)),
)
case("table_unused_input", lambda: chain(nn.SelectTable(2), nn.Linear(4, 2)), (5,), (4,))
case(
    "table_splits",
    lambda: fork(
        *(nn.SplitTable(3), nn.SplitTable(1, 2), nn.BifurcateSplitTable(2)),
        chain(nn.SplitTable(-2), nn.MapTable(nn.Linear(4, 2)), nn.JoinTable(2, 0)),
    ),
    SEQUENCE,
)
case(
    "table_parallel",
    lambda: chain(parallel(nn.Linear(4, 2), nn.Linear(5, 2)), nn.CMulTable()),
    (4,),
    (5,),
)
case("table_map", lambda: chain(nn.MapTable(nn.Linear(4, 2)), nn.CAddTable()), (4,), (4,), (4,))
case("table_map_images", lambda: nn.MapTable(small_image_network()), IMAGE, IMAGE)
case(
    "table_map_sequences",
    lambda: nn.MapTable(chain(recurrent(nn.LSTM(4, 3)), filled(nn.BiRecurrent(), nn.GRU(3, 2)))),
    *(SEQUENCE, (2, 4)),
)
case(
    "concat_width",
    lambda: filled(nn.Concat(4), nn.SpatialConvolution(2, 2, 3, 1), nn.Tanh()),
    IMAGE,
)


def two_inputs():
    left, right = named("left", nn.Linear(4, 2))(), nn.Input()
    named("right", right.element())
    joined = nn.JoinTable(2, 0)([nn.Tanh()(left), right])
    first = named("first", nn.Linear(7, 2))(joined)
    return nn.Model([left, right], [named("second", nn.CSubTable())([first, left]), first, joined])


def graph_in_graph():
    start = nn.Input()
    parts = fork(nn.Identity(), nn.Linear(4, 5))(start)
    return nn.Model([start], [chain(two_inputs(), nn.JoinTable(2, 0))(parts)])


def picked_items(twice):
    start = nn.Input()
    halves = nn.BifurcateSplitTable(2)(start)
    scala = engine.scala("utils.Edge")
    first, second = nn.Tanh()(), (nn.CSubTable() if twice else nn.Sigmoid())()
    halves.value.add(first.value, scala.apply(2))
    for item in (1, 2)[: 1 + twice]:
        halves.value.add(second.value, scala.apply(item))
    return nn.Model([start], [first, second])


case("graph", two_inputs, (4,), (5,))
case("graph_in_graph", graph_in_graph, (4,))
case("graph_edges", lambda: picked_items(False), (5,))
case("graph_lost_edges", lambda: picked_items(True), (4,), refused="several items")


def in_place_on_a_branch():
    start = nn.Linear(4, 4)()
    return nn.Model([start], [nn.CAddTable()([nn.ReLU(True)(start), nn.Tanh()(start)])])


def in_place_before(*modules):
    return lambda: chain(nn.Linear(4, 4), fork(*(make() for make in modules)), nn.JoinTable(2, 0))


def in_place():
    return chain(nn.ReLU(True), nn.Linear(4, 2))


case("in_place_seen_later", in_place_before(nn.Tanh, nn.Identity, in_place, nn.Sigmoid), (4,))
case(
    "in_place_sum",
    in_place_before(lambda: chain(fork(nn.Identity(), nn.Tanh()), nn.CAddTable(True)), nn.Abs),
    (4,),
)
case(
    "in_place_on_a_view", in_place_before(lambda: nn.View([4]), in_place), (4,), refused="in place"
)
case(
    "in_place_added_again",
    lambda: chain(fork(nn.Identity(), nn.Tanh(), nn.Identity()), nn.CAddTable(True)),
    (4,),
    refused="in place",
)
case("in_place_on_a_branch", in_place_on_a_branch, (4,), refused="in place")


def with_option(module, cls, *arguments):
    """A module built by a Scala constructor, for the options that Python's lacks."""
    tags = module.value.getClassTagNumerics()
    module.value = engine.scala(f"nn.{cls}")(*arguments, tags._1()[0], tags._2()[0])
    return module


def per_step(*modules):
    """Python's TimeDistributed takes no container."""
    return with_option(nn.Identity(), "TimeDistributed", chain(*modules).value, False)


case(
    "time_distributed",
    lambda: fork(
        per_step(nn.Linear(4, 6), with_statistics(nn.BatchNormalization(6)), nn.SoftMax()),
        per_step(fork(nn.Linear(4, 2), nn.Narrow(2, 2, 2)), nn.JoinTable(2, 0), nn.PReLU(4)),
        per_step(fork(nn.Normalize(2.0), nn.Mul(), nn.CAdd([4])), nn.CAddTable()),
        *(per_step(nn.Reshape([2, 2], True), nn.Max(3)), nn.Bottle(nn.Linear(4, 2))),
    ),
    SEQUENCE,
    only=LATER,
)
case("time_distributed_images", lambda: nn.TimeDistributed(square_convolution()), (4, *IMAGE))
case(
    "time_distributed_twice",
    lambda: fork(
        *(per_step(per_step(nn.Linear(4, 2))), nn.Bottle(nn.Linear(4, 2))),
        *(per_step(recurrent(nn.GRU(4, 2))), nn.Bottle(nn.TemporalConvolution(4, 2, 2), 3, 3)),
    ),
    (2, *SEQUENCE),
    only=LATER,
)


def masked_steps():
    return with_option(nn.Identity(), "TimeDistributed", nn.Linear(4, 2).value, True)


def masked_recurrent():
    return filled(with_option(nn.Recurrent(), "Recurrent", None, True), nn.LSTM(4, 2))


def normalized_recurrent():
    tags = nn.Identity().value.getClassTagNumerics()
    options = engine.scala("nn.BatchNormParams")(
        0.01, 0.1, None, None, None, None, True, tags._1()[0], tags._2()[0]
    )
    layer = filled(with_option(nn.Recurrent(), "Recurrent", options, False), nn.LSTM(4, 2))
    for tensor, bounds in zip(list(layer.value.getExtraParameter()), ((-1.0, 1.0), (0.5, 2.0))):  # noqa: B905
        tensor.rand(*bounds)
    return layer


def masked_lookup():
    arguments = (7, 4, 2.0, 1.7976931348623157e308, 2.0, False, None, True)
    return with_option(nn.Identity(), "LookupTable", *arguments)


def split_input():
    return filled(with_option(nn.BiRecurrent(), "BiRecurrent", None, None, True), nn.LSTM(2, 3))


case("time_distributed_masked", masked_steps, SEQUENCE, draw=with_zero_steps, only=LATER)
case("recurrent_masked", masked_recurrent, SEQUENCE, only=LATER, refused="maskZero")
case("recurrent_batch_norm", normalized_recurrent, SEQUENCE, only=LATER)
case("lookup_masked", masked_lookup, (9,), draw=ids(1, 3), only=LATER)
case("both_ways_split", split_input, SEQUENCE)
case("unsqueeze_twice", lambda: nn.Unsqueeze([2, 3]), SEQUENCE, only=LATER[1:])

CELLS = {
    "lstm": lambda p=0.0: nn.LSTM(4, 3, p),
    "gru": lambda p=0.0: nn.GRU(4, 3, p),
    "peephole": lambda p=0.0: nn.LSTMPeephole(4, 2, p),
    "rnn": lambda: nn.RnnCell(4, 3, nn.Tanh()),
}
for name, cell in CELLS.items():
    case(name, lambda cell=cell: recurrent(cell()), SEQUENCE)
    case(f"{name}_both_ways", lambda cell=cell: filled(nn.BiRecurrent(), cell()), SEQUENCE)
    if name != "rnn":
        case(f"{name}_dropout", lambda cell=cell: recurrent(cell(0.3)), SEQUENCE)
case(
    "cell_options",
    lambda: fork(
        recurrent(nn.LSTM(4, 3, 0.0, nn.SoftSign(), nn.HardSigmoid())),
        recurrent(nn.GRU(4, 3, 0.0, nn.ELU(0.5), nn.HardSigmoid())),
        recurrent(nn.RnnCell(4, 3, nn.ReLU(), False, True)),
        recurrent(nn.RnnCell(4, 3, nn.LeakyReLU(0.2), False, False)),
    ),
    SEQUENCE,
    only=LATER,
)
case(
    "cell_softmax",
    lambda: recurrent(nn.RnnCell(4, 3, nn.SoftMax())),
    SEQUENCE,
    refused="activation",
)
case(
    "both_ways_merges",
    lambda: fork(
        filled(nn.BiRecurrent(nn.JoinTable(3, 0)), nn.LSTM(4, 3)),
        filled(nn.BiRecurrent(nn.JoinTable(2, 2)), nn.GRU(4, 3)),
        filled(nn.BiRecurrent(nn.CMulTable()), nn.GRU(4, 2)),
        filled(nn.BiRecurrent(nn.CMaxTable()), nn.GRU(4, 2)),
        filled(nn.BiRecurrent(nn.JoinTable(2, 0)), nn.RnnCell(4, 2, nn.Tanh())),
    ),
    SEQUENCE,
)


def text_classifier():
    return chain(nn.LookupTable(9, 4), recurrent(nn.LSTM(4, 3)), nn.Select(2, -1), nn.Linear(3, 2))


def twice(make, *tensors):
    def model():
        first = named("first", make())
        return chain(first, nn.Tanh(), named("second", tied(first, make(), *tensors)))

    return model


def tied_embedding():
    table = nn.LookupTable(7, 4)
    return chain(table, nn.Tanh(), nn.TimeDistributed(tied(table, nn.Linear(4, 7), "weight")))


def tied_after_flatten():
    first = nn.Linear(12, 12)
    second = tied(first, nn.Linear(12, 12), "weight", "bias")
    return chain(nn.SpatialConvolution(2, 2, 5, 5), nn.View([12]), first, second)


def tied_transposed():
    first, second = nn.Linear(4, 2), nn.Linear(2, 4)
    second.value.weight().set(first.value.weight().t())
    return chain(first, nn.Tanh(), second)


def reused():
    module = nn.Linear(4, 2)
    return parallel(module, module)


def reused_in_turn(*between):
    module = nn.Linear(4, 4)
    return chain(module, *between, module, *between)


def square_convolution():
    return nn.SpatialConvolution(2, 2, 2, 3)


def image_norm():
    return with_statistics(nn.SpatialBatchNormalization(2))


case("text_classifier", text_classifier, (6,), draw=ids(1, 9))
case("tied_linear", twice(lambda: nn.Linear(4, 4), "weight", "bias"), (4,))
case("tied_kernel", twice(lambda: nn.Linear(4, 4), "weight"), (4,))
case("tied_convolution", twice(square_convolution, "weight", "bias"), IMAGE)
case("tied_convolution_kernel", twice(square_convolution, "weight"), IMAGE)
case("tied_gain", twice(image_norm, "weight", "bias"), IMAGE)
case("tied_embedding", tied_embedding, (5,), draw=ids(1, 7))
case("tied_after_flatten", tied_after_flatten, IMAGE)
case("tied_transposed", tied_transposed, (4,))
case("reused_side_by_side", reused, (4,), (4,), only=[OLD])
case("reused_in_turn", lambda: reused_in_turn(nn.Tanh()), (4,), only=[OLD])
case("reused_on_itself", reused_in_turn, (4,), only=[OLD], refused="its own output")


def unsupported():
    inner = named("block", chain(nn.Tanh(), named("cos", nn.Cosine(4, 4))))
    return named("net", chain(inner, named("distance", nn.Euclidean(4, 2))))


case("unsupported", unsupported, (4,), refused="not supported")
case("registered", lambda: chain(nn.Linear(5, 4), named("cos", nn.Cosine(4, 2))), (5,))
case("quantized", lambda: chain(nn.Linear(4, 2)).quantize(), (4,), refused="quantized", only=[NEW])
