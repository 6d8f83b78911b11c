"""Any estimator, fitted once on generated scenes and applied in this process."""

from functools import cache

import numpy as np

from benchmarks.images import LIGHT, photo
from ccdist.core.angles import unit
from ccdist.core.columns import Columns, concatenate
from ccdist.core.frame import Frame, Preprocessing, prepare
from ccdist.core.maps import resize_map
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.estimators import applying, training
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import LearnedMap, Training
from ccdist.estimators.registry import METHODS, load_method
from ccdist.estimators.spec import Vocabulary, resolve

THUMBNAIL = (32, 48)
TRAINING_SCENES = 24
BRIEF_STEPS = 30  # longer training changes neither the cost of an answer nor its contract

_fitted: dict[str, training.Fitted] = {}


def every_estimator() -> dict[str, Estimator]:
    """Each bare name, with `auto` once for each of its recipes."""
    found = {estimator.label: estimator for estimator in resolve(n for n in METHODS if n != "auto")}
    for recipe in load_method("auto").recipes:
        spec = f"auto:steps={BRIEF_STEPS}" if recipe != "untrained" else "auto"
        (found[f"auto/{recipe}"],) = resolve(spec, Vocabulary(recipe=recipe))
    return found


def lit_scene(seed: int, shape: tuple[int, int] = THUMBNAIL) -> tuple[np.ndarray, np.ndarray]:
    """A float32 image that is nowhere above 1, and its light."""
    random = np.random.default_rng(seed)
    warmth, tint = random.uniform(-1, 1, 2)
    gains = np.exp([0.4 * warmth, -0.05 * abs(tint), -0.4 * warmth])
    image = photo(*shape, np.float32, seed) * (gains / gains.max()).astype(np.float32)
    image[: shape[0] // 2] *= random.uniform(0.6, 1, 3)  # a cast, so that no method always wins
    return image, unit(gains * LIGHT)


def describe(estimator: Estimator, frame: Frame, regions: Regions = WHOLE_IMAGE) -> Columns:
    columns = applying.describe(estimator, frame, regions)
    if estimator.inputs:
        columns["inputs"], _ = applying.Batch(estimator.inputs).apply(frame, regions, fitted)
    return columns


def training_set(estimator: Estimator, frames: list[Frame], lights: np.ndarray) -> Training:
    """Inputs are not nested out-of-fold here, so this says nothing about accuracy."""
    rows = [describe(estimator, frame) for frame in frames]
    if isinstance(estimator.method, LearnedMap):
        for row, frame, light in zip(rows, frames, lights, strict=True):
            row.update(estimator.method.describe_truth(resize_map(light, frame.shape)))
    return Training(concatenate(rows), lights, np.arange(len(lights)))


@cache
def training_scenes() -> tuple[list[Frame], np.ndarray]:
    images, lights = zip(*map(lit_scene, range(TRAINING_SCENES)), strict=True)
    return [prepare(image, Preprocessing()) for image in images], np.array(lights)


def fitted(estimator: Estimator) -> training.Fitted:
    if not estimator.learns:
        return applying.UNFITTED
    if estimator.key not in _fitted:
        examples = training_set(estimator, *training_scenes())
        _fitted[estimator.key] = training.fit(estimator, examples)
    return _fitted[estimator.key]


def apply(estimator: Estimator, frame: Frame, regions: Regions = WHOLE_IMAGE) -> Estimates:
    """One estimate for each region."""
    lights, status = applying.Batch([estimator]).apply(frame, regions, fitted)
    return Estimates(lights[:, 0], status[:, 0])
