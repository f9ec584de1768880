import numpy as np
import pytest

from rigflow.blocks.vision.geometry import Resize, crop, resized
from rigflow.blocks.vision.messages import Frame
from rigflow.runtime import ParameterError
from rigflow.runtime.testing import RunFailed, run_block


def test_a_position_maps_back_through_crops_and_resizing():
    image = np.zeros((480, 640), np.uint16)
    image[200:204, 300:304] = 40_000
    frame = crop(resized(crop(Frame(image, 7, unit="K"), x=100, y=40, width=400), 100, 110), x=10, y=5)
    ((y, x),) = np.argwhere(frame.image)
    assert frame.as_captured(x + 0.5, y + 0.5) == (302, 202)
    assert (frame.image[y, x], frame.index, frame.unit) == (40_000, 7, "K")


@pytest.mark.parametrize(
    ("params", "shape"),
    [
        ({"width": 32}, (24, 32, 3)),
        ({"height": 96}, (96, 128, 3)),
        ({"width": 32, "height": 12}, (12, 16, 3)),
        ({"width": 32, "height": 12, "stretch": True}, (12, 32, 3)),
    ],
)
def test_resize_keeps_the_proportions_unless_told(params, shape):
    (frame,) = run_block(Resize, {"frame": [Frame(np.zeros((48, 64, 3), np.uint8))]}, **params)["out"]
    assert frame.image.shape == shape


def test_shrinking_averages_rather_than_aliases():
    stripes = np.tile(np.array([0, 0, 0, 200], np.uint8), (8, 4))
    assert (resized(Frame(stripes), 4, 2).image == 50).all()


@pytest.mark.parametrize("dtype", [bool, np.int32, np.int64, np.float16])
def test_types_that_opencv_lacks_are_kept(dtype):
    image = resized(Frame(np.eye(2, dtype=dtype)[..., None]), 4, 4, "nearest").image
    np.testing.assert_array_equal(image, np.kron(np.eye(2), np.ones((2, 2))).astype(dtype)[..., None], strict=True)


def test_senseless_sizes_are_explained():
    with pytest.raises(ParameterError, match="not within the 6 x 4 frame"):
        crop(Frame(np.zeros((4, 6))), x=3, width=4)
    with pytest.raises(RunFailed, match="set width, height or both"):
        run_block(Resize, {"frame": []})
