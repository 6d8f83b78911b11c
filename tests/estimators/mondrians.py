"""Patchworks of known surfaces under known lights, and a short way to train on them."""

import numpy as np

from ccdist.core.angles import unit
from ccdist.core.columns import concatenate
from ccdist.core.frame import Preprocessing, prepare
from ccdist.core.regions import WHOLE_IMAGE
from ccdist.estimators import training
from ccdist.estimators.method import Training
from ccdist.estimators.spec import resolve

LIGHTS = unit([[0.9 - 0.1 * step, 1, 0.3 + 0.1 * step] for step in range(6)])
SURFACES = np.random.default_rng(0).uniform(0.1, 0.9, (8, 8, 3)) * (1, 0.8, 0.6)  # not grey


def mondrian(light, surfaces=SURFACES):
    return np.kron(surfaces * light, np.ones((4, 4, 1))).astype(np.float32)


def describe(spec, images, regions=WHOLE_IMAGE):
    (estimator,) = resolve(spec)
    frames = [prepare(image, Preprocessing()) for image in images]
    return concatenate(
        [estimator.method.describe(f, regions, estimator.describing) for f in frames]
    )


def learn(spec, descriptions, lights):
    """A function from descriptions to estimates, which carries the fit as `fitted`."""
    (estimator,) = resolve(spec)

    def predict(unseen):
        return training.predict(estimator, predict.fitted, unseen, len(next(iter(unseen.values()))))

    examples = Training(descriptions, unit(lights), np.arange(len(lights)))
    predict.fitted = training.fit(estimator, examples)
    return predict


def answer(spec, images):
    """The estimates after training on the standard patchwork under each of `LIGHTS`."""
    return learn(spec, describe(spec, map(mondrian, LIGHTS)), LIGHTS)(describe(spec, images))
