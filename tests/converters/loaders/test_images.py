import io
from dataclasses import replace

import numpy as np
import pytest

from dl4j_converters.loaders.base import sized_for
from dl4j_import import ChoiceError, FileFormatError, Images, ModelWarning, ShapeError
from image_recordings import FILES, RECORDED, recordings

REFUSED = ["cmyk.tif", "f.tif", "la16.png", "masks.bmp"]
FIRST, LAST, FLAT = ("channels", "height", "width"), ("height", "width", "channels"), ("features",)


@pytest.mark.parametrize("name", [name for name in RECORDED if name not in REFUSED])
def test_the_pixels_are_datavecs(name):
    for loader, expected in recordings(name):
        (pixels,) = loader.arrays([FILES[name]])
        np.testing.assert_array_equal(pixels, expected, str(loader), strict=True)


@pytest.mark.parametrize("name", REFUSED)
def test_what_would_differ_is_refused(name):
    with pytest.raises(FileFormatError, match="image 0: DataVec's numbers cannot be reproduced"):
        Images().arrays([FILES[name]])


def test_a_gif_is_read_with_a_warning():
    assert "palette.gif" not in RECORDED
    with pytest.warns(ModelWarning, match="noise or an error for a GIF"):
        assert Images().arrays([FILES["palette.gif"]])[0].shape == (1, 3, 12, 18)


def test_paths_bytes_and_files_in_each_layout(tmp_path):
    contents, path = FILES["rgb.png"], tmp_path / "no suffix"
    path.write_bytes(contents)
    loader = Images(5, 7, 3)
    expected = dict(recordings("rgb.png"))[loader].repeat(4, axis=0)
    forms = {
        "channels_first": expected,
        "channels_last": expected.transpose(0, 2, 3, 1),
        "flat": expected.reshape(4, -1),
    }
    for layout, form in forms.items():
        files = [path, str(path), contents, io.BytesIO(contents)]
        np.testing.assert_array_equal(replace(loader, layout=layout).arrays(files)[0], form)
    np.testing.assert_array_equal(loader.arrays(str(path))[0], expected[:1])
    assert loader.arrays([])[0].shape == (0, 3, 5, 7)


@pytest.mark.parametrize(
    "contents", [None, b"", b"words", FILES["rgb.png"][:300], FILES["rgb.jpg"][:300]], ids=range(5)
)
def test_an_unreadable_file_is_named(contents, tmp_path):
    if contents is not None:
        (tmp_path / "cat.png").write_bytes(contents)
    with pytest.raises(FileFormatError, match=r"cat\.png: "):
        Images().arrays([FILES["rgb.png"], tmp_path / "cat.png"])


def test_images_of_unequal_shape_need_a_size():
    with pytest.raises(ShapeError, match=r"image 1: .*\(12, 18, 1\)"):
        Images().arrays([FILES["rgb.png"], FILES["l.png"]])


@pytest.mark.parametrize("sizes", [(5,), (0, 5), (5.5, 5), (5, 5, 2)])
def test_impossible_settings(sizes):
    with pytest.raises(ValueError, match="not"):
        Images(*sizes)


@pytest.mark.parametrize(
    ("loader", "shape", "axes", "expected"),
    [
        (Images(crop=True), (3, 5, 7), FIRST, Images(5, 7, 3, crop=True)),
        (Images(), (5, 7, 1), LAST, Images(5, 7, 1, layout="channels_last")),
        (Images(5, 7), (3, None, None), FIRST, Images(5, 7, 3)),
        (Images(5, 7), (105,), FLAT, Images(5, 7, 3, layout="flat")),
    ],
)
def test_the_model_fills_what_is_open(loader, shape, axes, expected):
    assert sized_for(loader, shape, axes) == expected == sized_for(expected, shape, axes)


@pytest.mark.parametrize(("values", "squares"), [(784, ["1,28,28"]), (3072, ["3,32,32"]), (35, [])])
def test_a_flat_images_size_is_asked_for(values, squares):
    with pytest.raises(ChoiceError) as raised:
        sized_for(Images(), (values,), FLAT)
    (choice,) = raised.value.choices
    flags = [f"--image-shape {sizes}" for sizes in (*squares, "CHANNELS,HEIGHT,WIDTH")]
    assert [choice.flag(each) for each in choice.candidates] == flags


@pytest.mark.parametrize(
    ("loader", "shape", "axes"),
    [
        (Images(7, 5), (3, 5, 7), FIRST),
        (Images(), (2, 5, 7), FIRST),
        (Images(), (3, 5, None), FIRST),
        (Images(5, 7, 3), (35,), FLAT),
        (Images(), (3, None), ("features", "time")),
    ],
)
def test_what_contradicts_the_model_is_refused(loader, shape, axes):
    with pytest.raises(ShapeError, match="the model takes"):
        sized_for(loader, shape, axes)
