"""From the agent's descriptions of DL4J's objects to a network's corrections."""

import pytest

from dl4j_import.recording.way import way_of

LOADER = {
    "classes": ["NativeImageLoader", "BaseImageLoader"],
    "channels": 3,
    "height": 5,
    "width": 7,
}


def fed(source, normalizers=(), shape=(2, 3)):
    data = {"source": source, "normalizers": list(normalizers), "shape": shape, "is_exact": True}
    return {"data": [data | {"origins": [{"file": "raw", "row": 0}], "candidates": []}]}


def table(label=-1, skipped=1):
    reader = {"classes": ["CSVRecordReader"], "skipNumLines": skipped}
    return {"recordReader": reader, "labelIndex": label}


def folders(*names, **loader):
    reader = {"classes": ["BaseImageRecordReader"], "labels": names, "imageLoader": LOADER | loader}
    return {"recordReader": reader, "numPossibleLabels": len(names)}


def scaler(low, high, largest=255.0):
    fields = {"minRange": low, "maxRange": high, "maxPixelVal": largest}
    return {"classes": ["ImagePreProcessingScaler"], **fields}


def boxes(threshold, overlap, is_nms=False, shape=(1, 14, 4, 6)):
    fields = {"threshold": threshold, "overlap": overlap, "is_nms": is_nms, "shape": shape}
    return {"event": "boxes", **fields}


def stated(calls, steps=(), events=(), shapes=()):
    way = way_of(calls, steps, events, shapes, str)
    return {key: each.value for key, each in way.settings.items()}


@pytest.mark.parametrize(("label", "expected"), [(3, 3), (0, None)])
def test_a_label_column_of_training_is_stated_only_if_new_files_may_lack_it(label, expected):
    assert stated([fed(table())], [fed(table(label))]).get("label_column") == expected


def test_files_with_unlike_headers_leave_the_skipped_rows_open():
    assert "skip_rows" not in stated([fed(table(skipped=0))], [fed(table(3, skipped=2))])


@pytest.mark.parametrize(
    ("normalizers", "expected"),
    [
        ([], False),
        ([scaler(0.0, 1.0)], "image"),
        ([scaler(-1.0, 0.5, 65535.0)], "image:low=-1.0,high=0.5,bits=16"),
        ([scaler(0.0, 1.0), scaler(0.0, 2.0)], None),
        ([{"classes": ["MultiNormalizerHybrid"]}], None),
    ],
)
def test_a_scaling_that_cannot_be_stated_stays_open(normalizers, expected):
    assert stated([fed(LOADER, normalizers)]).get("normalizer") == expected


def test_mnist_scales_other_images_as_its_own():
    way = stated([fed({"fetcher": {"classes": ["MnistDataFetcher"]}})])
    assert way == {"loader": "images", "image_shape": [1, 28, 28], "normalizer": "image"}


def test_folders_name_the_classes_only_if_they_are_as_many_as_the_outputs():
    calls = [fed(folders("unsorted")), fed(folders("ash", "elm", "oak"))]
    assert stated(calls, shapes=[(4, 3)])["labels"] == ("ash", "elm", "oak")
    assert "labels" not in stated(calls, shapes=[(4, 5)])


def test_augmented_training_images_are_not_held_against_the_way_to_predict():
    plain, flipped = fed(folders("a")), fed(folders("a", imageTransform={"classes": ["Flip"]}))
    way = way_of([fed(LOADER)], [flipped], [], [], str)
    assert way.origins(plain, str, is_step=True)
    assert not way.origins(flipped, str, is_step=True)
    assert way.origins(flipped, str, is_step=False)


@pytest.mark.parametrize(
    ("events", "expected"),
    [
        ([boxes(0.5, 0.0), boxes(0.5, 0.4, is_nms=True)], {"threshold": 0.5, "overlap": 0.4}),
        (
            [boxes(0.6, 0.3), boxes(0.2, 0.1, shape=(1, 21, 4, 6))],
            {"threshold": 0.6, "overlap": 0.3},
        ),
        ([boxes(0.6, 0.3), boxes(0.2, 0.3)], {}),
        ([boxes(0.6, 0.0)], {"threshold": 0.6}),
        ([boxes(0.0, 0.0)], {}),
    ],
)
def test_a_detector_has_thresholds_only_if_its_own_calls_agree(events, expected):
    assert stated([], events=events, shapes=[(2, 14, 4, 6)]) == expected
