import numpy as np
import pytest

from ccdist.core.angles import recovery_error
from ccdist.estimators.families.candidate_lights import chromaticity
from tests.estimators.mondrians import LIGHTS, SURFACES, answer, describe, learn, mondrian

CLIPS = {
    "rosenberg": lambda counts: 1.0 * (counts > 0),
    "gehler": lambda counts: np.tanh(0.02 * counts),
}


@pytest.mark.parametrize("clipping", CLIPS)
def test_bayesian__recognises_known_surfaces(clipping):
    estimates = answer(f"bayesian:clipping={clipping}", map(mondrian, LIGHTS))
    assert recovery_error(estimates.rgb, LIGHTS).max() < 0.1


@pytest.mark.parametrize("clipping", CLIPS)
@pytest.mark.parametrize("loss", ["squared", "euclidean"])
def test_bayesian__follows_the_formula(clipping, loss):
    def weights_and_volume(image, light):
        peaks = image.max(axis=(0, 1))
        levels = (np.minimum(image / peaks * 32, 31).astype(int) + 0.5) / 32 * peaks
        light = light * (peaks / light).max()
        counts, _ = np.histogramdd((levels / light).reshape(-1, 3), 32, [(0, 1)] * 3)
        return CLIPS[clipping](counts), np.log(light).sum()

    random = np.random.default_rng(1)
    images = [mondrian(light, random.uniform(0.6, 1, (12, 12, 3))) for light in LIGHTS]
    unseen = mondrian(LIGHTS[2], random.uniform(0.6, 1, (12, 12, 3)))
    histogram = 1 + sum(weights_and_volume(*pair)[0] for pair in zip(images, LIGHTS, strict=True))
    terms = [weights_and_volume(unseen, light) for light in LIGHTS]
    posterior = np.exp([np.average(np.log(histogram), weights=w) - volume for w, volume in terms])
    lights = chromaticity(LIGHTS)
    risks = [posterior @ np.hypot(*(lights - light)[:, :2].T) for light in lights]
    expected = posterior @ lights if loss == "squared" else lights[np.argmin(risks)]

    spec = f"bayesian:clipping={clipping},slope=0.02,loss={loss},sharpness=1"
    estimates = learn(spec, describe(spec, images), LIGHTS)(describe(spec, [unseen]))
    assert recovery_error(estimates.rgb, expected) < 0.01


def test_bayesian__rosenberg_ignores_how_large_a_surface_is():
    widened = np.concatenate([SURFACES, *[SURFACES[:1]] * 20])
    images = [mondrian((0.6, 1, 0.5), surfaces) for surfaces in (SURFACES, widened)]
    assert recovery_error(*answer("bayesian", images).rgb) == 0
