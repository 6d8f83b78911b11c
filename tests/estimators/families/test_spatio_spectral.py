import numpy as np
from scipy.optimize import minimize

from ccdist.core.angles import recovery_error
from ccdist.core.filters import derivative
from ccdist.estimators.families.spatio_spectral import BANDS
from tests.estimators.mondrians import LIGHTS, SURFACES, answer, describe, learn, mondrian

PLAIN = "spatio_spectral:prior=none"


def test_spatio_spectral__recovers_a_new_light_on_known_surfaces():
    assert recovery_error(answer(PLAIN, [mondrian((7, 2, 4))]).rgb, (7, 2, 4)) < 0.05


def test_spatio_spectral__maximises_the_likelihood_of_every_coefficient():
    def scene(seed, light):
        random = np.random.default_rng(seed)
        return mondrian(light, random.random((12, 12, 1)) * random.uniform(0.6, 1, (12, 12, 3)))

    predict = learn(PLAIN, describe(PLAIN, [scene(*pair) for pair in enumerate(LIGHTS)]), LIGHTS)
    image, precisions = scene(9, (1, 0.7, 0.3)), predict.fitted.model["precisions"]
    bands = np.stack([derivative(image, *band).reshape(-1, 3) for band in BANDS])

    def cost(log_gains):
        x = bands * np.exp(log_gains)
        return 4 * np.sqrt(np.vecdot(x @ precisions, x)).mean() - log_gains.sum()

    expected = np.exp(-minimize(cost, np.ones(3)).x)
    assert recovery_error(predict(describe(PLAIN, [image])).rgb, expected) < 0.1


def test_spatio_spectral__prior_draws_towards_the_training_lights():
    images = [mondrian((7, 2, 4))]
    specs = [f"spatio_spectral:alpha={alpha}" for alpha in (0, 0.01, 1)]
    errors = [recovery_error(answer(spec, images).rgb[0], LIGHTS).min() for spec in specs]
    assert errors[0] > errors[1] > errors[2]


def test_spatio_spectral__learns_from_grey_scenes():
    greys = SURFACES.mean(axis=2, keepdims=True)
    predict = learn(PLAIN, describe(PLAIN, [mondrian(LIGHTS[0], greys)]), LIGHTS[:1])
    estimates = predict(describe(PLAIN, [mondrian(LIGHTS[5], greys)]))
    assert recovery_error(estimates.rgb, LIGHTS[5]) < 0.01
