import numpy as np
import pytest

from ccdist.estimators.families.pca import SAMPLE_STEP
from tests.estimators.scenes import LIGHT, error


@pytest.mark.parametrize("percent", [0.001, 3.5, 50])
def test_pca__matches_a_sort_and_a_singular_value_decomposition(percent):
    image = np.random.default_rng(0).random((40, 50, 3)) * LIGHT
    pixels = image.reshape(-1, 3)
    ranked = pixels[np.argsort(pixels @ pixels.mean(axis=0))]
    count = max(1, int(len(pixels) * percent / 100))
    axis = np.linalg.svd(np.vstack([ranked[:count], ranked[-count:]]), False).Vh[0]
    assert error(f"pca:percent={percent}", image, np.abs(axis)) < 1e-4


def test_pca__ignores_the_middle_tones():
    image = np.full((20, 20, 3), (0.5, 0.1, 0.1))
    image[0], image[1] = LIGHT, LIGHT / 100
    assert error("pca", image) < 1e-4


def test_pca__takes_only_its_share_of_tied_pixels():
    image = np.full((10, 10, 3), (4.0, 0, 0))
    image[0, 0], image[0, 1] = (0, 1, 0), (0, 0, 9)
    # Of 98 tied red pixels the two ends take one and three: 4 * 4² falls short of 9².
    assert error("pca:percent=3", image, (0, 0, 1)) < 1e-4


def test_pca__is_not_misled_by_its_sample():
    image = np.full((100, SAMPLE_STEP, 3), (0.5, 0.1, 0.1))
    image[:, 0] = LIGHT / 100  # all that the sample sees
    image[:, 1:4] = LIGHT / 50
    image[:, 4:8] = LIGHT
    assert error("pca:percent=6", image) < 1e-4
