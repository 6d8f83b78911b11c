import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ccdist.core.frame import Frame, Preprocessing
from ccdist.core.superpixels import SEGMENTERS, segment
from ccdist.exceptions import InputError

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
every_segmenter = pytest.mark.parametrize("segmenter", SEGMENTERS)


def disc(height=300, width=420):
    y, x = np.indices((height, width))
    inside = np.hypot(y - 0.45 * height, x - 0.55 * width) < 0.3 * height
    noise = np.random.default_rng(0).uniform(0.97, 1.03, (height, width, 3))
    return inside, (np.where(inside[..., None], [700, 200, 90], [150, 400, 500]) * noise).astype(
        "u2"
    )


def assert_well_formed(regions, shape):
    assert (regions.labels.shape, regions.labels.dtype) == (shape, np.int32)
    assert regions.labels.flags.c_contiguous
    assert_array_equal(np.unique(regions.labels), np.arange(regions.count))


@every_segmenter
@pytest.mark.parametrize("count", [1, 30, 1000])
@pytest.mark.parametrize("shape", [(1, 1), (1, 9), (2, 3), (32, 48), (700, 2)])
def test_segment__any_size(segmenter, count, shape):
    regions = segment(Frame(disc(*shape)[1], Preprocessing()), count, segmenter)
    assert_well_formed(regions, shape)
    assert regions.count <= 2 * count


@every_segmenter
@pytest.mark.parametrize("masked", [False, True])
def test_segment__black_or_all_masked(segmenter, masked):
    frame = Frame(disc()[1] * masked, Preprocessing(), np.full((300, 420), masked))
    regions = segment(frame, 12, segmenter)
    assert_well_formed(regions, frame.shape)
    assert 6 <= regions.count <= 18


@pytest.mark.parametrize("segmenter", ["slic", "veksler"])
def test_segment__follows_edges_at_full_size(segmenter):
    inside, pixels = disc()
    regions = segment(Frame(pixels, Preprocessing()), 30, segmenter)
    assert_well_formed(regions, inside.shape)
    assert 20 <= regions.count <= 40
    shares = [
        np.bincount(regions.labels[side], minlength=regions.count) for side in (inside, ~inside)
    ]
    assert np.minimum(*shares).sum() < 200  # the disc's rim is 565 pixels long


@every_segmenter
@pytest.mark.parametrize("mask_fill", ["nearest", "none"])
def test_segment__ignores_what_is_masked(segmenter, mask_fill):
    _, pixels = disc()
    exclude = np.zeros(pixels.shape[:2], bool)
    exclude[41:163, 99:250] = True
    other = pixels.copy()
    other[exclude] = np.random.default_rng(1).integers(0, 2000, (exclude.sum(), 3))
    settings = Preprocessing(mask_fill=mask_fill, white_level=1023)
    first, second = (
        segment(Frame(each, settings, exclude), 30, segmenter) for each in (pixels, other)
    )
    assert_array_equal(first.labels, second.labels)


@every_segmenter
def test_segment__ignores_exposure_and_the_light(segmenter):
    plain, relit = (
        segment(Frame(disc()[1], Preprocessing(gains=gains)), 30, segmenter)
        for gains in ((1, 1, 1), (0.5, 0.125, 0.25))
    )
    assert_array_equal(plain.labels, relit.labels)


def test_segment__grid_is_rectangular():
    regions = segment(Frame(disc(4, 6)[1], Preprocessing()), 6, "grid")
    assert_array_equal(regions.labels, np.arange(6).reshape(2, 3).repeat(2, 0).repeat(2, 1))


@pytest.mark.parametrize(
    ("count", "name", "words"), [(0, "slic", "too few"), (9, "slik", "'slic'")]
)
def test_segment__refuses_bad_settings(count, name, words):
    with pytest.raises(InputError, match=words):
        segment(Frame(disc(4, 6)[1], Preprocessing()), count, name)


def test_import__loads_no_heavy_library():
    code = (
        "import sys, ccdist.core.superpixels; print({'scipy', 'skimage', 'numba'} & {*sys.modules})"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
