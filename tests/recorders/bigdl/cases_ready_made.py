"""Analytics Zoo's ready-made models, and the modules that take sparse tensors."""

import tempfile
from functools import partial
from pathlib import Path

import engine
import numpy as np
from building import OLD_ZOO, ZOO, case, chain, filled, fork, ids, named, normal, tied
from engine import nn
from zoo.models import recommendation
from zoo.models.anomalydetection import AnomalyDetector
from zoo.models.image.imageclassification import ImageClassifier
from zoo.models.image.objectdetection import ObjectDetector
from zoo.models.recommendation import ColumnFeatureInfo, NeuralCF, WideAndDeep
from zoo.models.seq2seq import RNNDecoder, RNNEncoder, Seq2seq
from zoo.models.textclassification import TextClassifier
from zoo.models.textmatching import KNRM

layers, models = engine.keras_style()
WORDS = {word: index for index, word in enumerate(["a", "b", "c", "d", "e", "f"], start=1)}
_folder = tempfile.TemporaryDirectory()


def each(*draws):
    """One way to draw for each input, in turn."""
    waiting = iter(draws)
    return lambda random, shape: next(waiting)(random, shape)


def word_vectors():
    """Zoo takes the length of the vectors from the file's name."""
    path, rows = Path(_folder.name, "glove.6B.50d.txt"), np.random.RandomState(0).randn(6, 50) / 8
    path.write_text("".join(f"{w} {' '.join(map(str, v))}\n" for w, v in zip(WORDS, rows)))  # noqa: B905
    return str(path)


def loaded_as(cls, model):
    path = str(Path(_folder.name, "plain"))
    model.value.saveModule(path, None, True)
    return cls.load_model(path)


def text_classifier(encoder):
    return TextClassifier(4, word_vectors(), WORDS, 7, encoder, 3)


for encoder in ("cnn", "lstm", "gru"):
    make = partial(text_classifier, encoder)
    case(f"text_{encoder}", make, (7,), draw=ids(0, 6), apart=encoder == "gru")

case("anomaly_detector", lambda: AnomalyDetector((5, 2), [3, 6, 4], [0.2, 0.3, 0.1]), (5, 2))
case("knrm", lambda: KNRM(2, 4, word_vectors(), WORDS, True, 3, 2.0, 1.5), (6,), draw=ids(0, 6))
for name, history in (("sessions", ()), ("sessions_with_history", (True, [5, 3], 2))):
    case(
        name,
        lambda history=history: recommendation.SessionRecommender(6, 4, [3, 5], 7, *history),
        *[(7,), (2,)][: 1 + bool(history)],
        draw=ids(0, 6),
        only=[ZOO],
    )


def images(name):
    return named(
        name,
        chain(
            *(nn.SpatialConvolution(3, 4, 3, 2), nn.ReLU(), nn.SpatialMaxPooling(2, 2, 2, 2)),
            *(nn.View([24]), nn.Linear(24, 5), nn.SoftMax()),
        ),
    )


# Zoo chooses the preprocessing by the model's name.
case(
    "image_classifier",
    lambda: loaded_as(ImageClassifier, images("analytics-zoo_squeezenet_imagenet_0.1.0")),
    (3, 5, 8),
)
case(
    "object_detector",
    lambda: loaded_as(ObjectDetector, images("analytics-zoo_ssd-vgg16-300x300_PASCAL_0.1.0")),
    (3, 5, 8),
    refused="ObjectDetector",
)
case(
    "seq2seq",
    lambda: Seq2seq(
        RNNEncoder.initialize("lstm", 1, 3), RNNDecoder.initialize("lstm", 1, 3), [4, 2], [5, 2]
    ),
    *((4, 2), (5, 2)),
    refused="Seq2seq",
)


case("neural_cf", lambda: NeuralCF(5, 7, 3, 3, 4, [8, 6], True, 2), (2,), draw=ids(1, 5))
case("neural_cf_no_mf", lambda: NeuralCF(5, 7, 3, 3, 4, [8, 6], False), (2,), draw=ids(1, 5))

WIDE = {"wide_base_cols": ["a", "b"], "wide_base_dims": [2, 3]}
WIDE.update(wide_cross_cols=["ab"], wide_cross_dims=[6])
EMBEDDED = {"embed_cols": ["d", "e"], "embed_in_dims": [5, 7], "embed_out_dims": [3, 2]}
COLUMNS = ColumnFeatureInfo(
    indicator_cols=["c"], indicator_dims=[4], continuous_cols=["f", "g", "h"], **WIDE, **EMBEDDED
)


def one_hots(*sizes):
    return lambda random, shape: np.hstack(
        [np.eye(size)[random.randint(0, size, shape[0])] for size in sizes]
    )


def wide_ids(random, shape):
    return one_hots(2, 3, 6)(random, shape) * np.arange(1, 12)


def deep_row(random, shape):
    rows = shape[0]
    return np.hstack(
        [one_hots(4)(random, shape), ids(1, 5)(random, (rows, 2)), normal(random, (rows, 3))]
    )


def wide_and_deep(kind, columns=COLUMNS):
    return WideAndDeep(3, columns, kind, [8, 6])


for release, wide, deep in (
    (ZOO, [((11,), one_hots(2, 3, 6))], [((4,), one_hots(4)), ((2,), ids(0, 5)), ((3,), normal)]),
    (OLD_ZOO, [((11,), wide_ids)], [((9,), deep_row)]),
):
    for kind, inputs in (("wide", wide), ("deep", deep), ("wide_n_deep", wide + deep)):
        shapes, draws = zip(*inputs)  # noqa: B905
        name = kind if release == ZOO else f"{kind}_plain"
        options = {"draw": each(*draws), "sparse": () if kind == "deep" else (0,)}
        case(name, partial(wide_and_deep, kind), *shapes, only=[release], **options)
case(
    "deep_only_embedded",
    lambda: wide_and_deep("deep", ColumnFeatureInfo(**WIDE, **EMBEDDED)),
    (2,),
    draw=ids(1, 5),
)


def bags(random, shape):
    """With a repeated id, the first and the last id, gaps, and an example without ids."""
    return np.array([[3, 0, 7, 3, 1], [0, 0, 0, 0, 0], [0, 2, 0, 5, 0]])


def shares(random, shape):
    return (bags(random, shape) > 0) * random.uniform(0.5, 2, shape) * [1, 1, -0.3, 1, 1]


def gaps(random, shape):
    return normal(random, shape) * (random.rand(*shape) < 0.5)


for combiner in ("sum", "mean", "sqrtn"):
    # About half of the rows are longer than 0.9.
    for suffix, most in (("", -1.0), ("_bounded", 0.9)):
        make, name = partial(nn.LookupTableSparse, 7, 4, combiner, most), f"bag_{combiner}{suffix}"
        case(name, make, (5,), draw=bags, sparse=(0,))
        case(f"{name}_weighted", make, (5,), (5,), draw=each(bags, shares), sparse=(0, 1))


def tied_bags():
    first, second = nn.LookupTableSparse(7, 4, "mean", 0.9), nn.LookupTableSparse(7, 4)
    return chain(nn.DenseToSparse(), fork(first, tied(first, second, "weight")))


case("bag_tied", tied_bags, (5,), draw=bags)
case(
    "bag_one_column", lambda: nn.LookupTableSparse(7, 1, "mean", 0.4), (5,), draw=bags, sparse=(0,)
)
case("sparse_linear_no_bias", lambda: nn.SparseLinear(6, 4, False), (6,), draw=gaps, sparse=(0,))
case(
    "sparse_join",
    lambda: chain(nn.SparseJoinTable(2), nn.SparseLinear(9, 2)),
    *((4,), (5,)),
    draw=gaps,
    sparse=(0, 1),
)
case(
    "sparse_embedding",
    lambda: filled(models.Sequential(), layers.SparseEmbedding(7, 4, "sqrtn", input_shape=(5,))),
    (5,),
    draw=bags,
    sparse=(0,),
)
