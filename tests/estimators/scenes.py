"""Small images whose lights are known, and a short way to put them to an untrained estimator."""

import csv

import numpy as np

from ccdist.core.angles import recovery_error
from ccdist.core.frame import Preprocessing, prepare
from ccdist.core.regions import WHOLE_IMAGE
from ccdist.estimators.spec import resolve

LIGHT = np.array([0.6, 1.0, 0.45])


def answer(spec, pixels, regions=WHOLE_IMAGE, exclude=None, **preprocessing):
    """The estimates, of shape (region, member of the sweep)."""
    estimators = resolve(spec)
    frame = prepare(pixels, Preprocessing(**preprocessing), exclude)
    return estimators[0].method.estimate(frame, regions, [each.params for each in estimators])


def error(spec, pixels, light=LIGHT, **preprocessing):
    return float(recovery_error(answer(spec, pixels, **preprocessing).rgb[0, 0], light))


def textured_grey(height=48, width=64, light=LIGHT):
    return np.random.default_rng(0).uniform(0.2, 0.8, (height, width, 1)) * light


def checked_pattern():
    """The pattern on which the authors' code was run, with a white level of 65535."""
    y, x, c = np.indices((48, 64, 3))
    steps = (x // 8 * (3 + 2 * c) + y // 6 * (5 + c**2) + c) % 11
    return (np.array([300, 400, 200]) * (1 + steps) + 20 * (x * y % 7)).astype(np.uint16)


def oracle_errors(real_data, algorithm):
    """The angle to each estimate that the authors' code recorded for an algorithm."""
    from imagecodecs import imread

    with open(real_data / "oracle/estimates.csv") as file:
        rows = [row for row in csv.DictReader(file) if row["estimator"].startswith(algorithm)]
    return [
        error(
            row["estimator"],
            imread(real_data / row["image"]),
            [float(row[channel]) for channel in "rgb"],
            exclude=imread(real_data / row["exclude"]) > 0 if row["exclude"] else None,
            black_level=float(row["black_level"]),
            white_level=float(row["white_level"]),
            mask_fill="none",
        )
        for row in rows
    ]
