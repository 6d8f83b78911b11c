import numpy as np
from numpy.testing import assert_allclose

from ccdist.core.frame import Preprocessing, prepare
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.core.status import Status
from ccdist.estimators.thumbnails import make_thumbnails


def test_make_thumbnails__averages_each_regions_own_valid_pixels():
    pixels = np.tile(np.float32([1, 2, 4]), (24, 48, 1))
    labels, exclude = np.zeros((24, 48), np.int32), np.zeros((24, 48), bool)
    pixels[:6, :5], labels[:6, :5] = (8, 4, 2), 1
    pixels[12:16, 12:14] = (3, 2, 4)  # half of one block
    pixels[20, 20], exclude[20, 20] = 99, True
    pixels[9, 9], labels[9, 9] = 0, 2
    frame = prepare(pixels, Preprocessing(), exclude)
    thumbnails, status = make_thumbnails(frame, Regions(labels, 4), 12)

    expected = np.tile([0.25, 0.5, 1], (6, 12, 1))
    expected[0, 0], expected[3, 3] = 0, (0.5, 0.5, 1)
    assert_allclose(thumbnails.pixels[0], expected.reshape(-1, 3))
    assert_allclose(thumbnails.pixels[1], np.tile([1, 0.5, 0.25], (30, 1)))
    assert thumbnails.widths[:2].tolist() == [12, 5]
    assert status.tolist() == [Status.OK, Status.OK, Status.NO_SIGNAL, Status.NO_PIXELS]


def test_differences__replicate_the_border_and_skip_unusable_neighbours():
    pixels = np.float32([[1, 0.5, 0]])[..., None].repeat(3, axis=-1)
    thumbnails, _ = make_thumbnails(prepare(pixels, Preprocessing()), WHOLE_IMAGE, 64)
    signed, absolute = thumbnails.differences(thumbnails.pixels.values[:, :1])
    assert_allclose(signed[:, 0], [0.5 * 3 / 8, -0.5 * 3 / 5, 0])
    assert_allclose(absolute, np.abs(signed))
