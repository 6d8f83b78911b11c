"""Running estimators on one frame."""

from collections import defaultdict
from collections.abc import Callable, Sequence

import numpy as np

from ccdist.core.columns import Columns
from ccdist.core.frame import Frame
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates, Painting
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import LearnedMap, Trained, Untrained, UntrainedMap
from ccdist.estimators.spec import distinct
from ccdist.estimators.training import Fitted, predict

UNFITTED = Fitted({}, {})


def sweeps(estimators: Sequence[Estimator]) -> list[list[Estimator]]:
    """The untrained estimators, in groups that share one pass over an image."""
    families = defaultdict(list)
    for estimator in estimators:
        if isinstance(estimator.method, Untrained):
            families[estimator.method.family].append(estimator)
    return list(families.values())


def sweep(estimators: Sequence[Estimator], frame: Frame, regions: Regions) -> Estimates:
    method = estimators[0].method
    assert isinstance(method, Untrained)
    return method.estimate(frame, regions, [estimator.params for estimator in estimators])


def describe(estimator: Estimator, frame: Frame, regions: Regions) -> Columns:
    method = estimator.method
    assert isinstance(method, Trained)
    return dict(method.describe(frame, regions, estimator.describing)) if method.describe else {}


def paint(estimator: Estimator, frame: Frame, fitted: Fitted) -> Painting:
    """The estimator's map, which may be coarser than the frame, or its one light."""
    method, params = estimator.method, {**estimator.params, **fitted.tuned}
    if isinstance(method, UntrainedMap):
        return method.paint(frame, params)
    if isinstance(method, LearnedMap) and fitted.model is not None:
        return method.paint(fitted.model, describe(estimator, frame, WHOLE_IMAGE), params)
    return Painting(np.full(3, np.nan), Status.NO_MODEL)


def average(painting: Painting, frame: Frame, regions: Regions) -> Estimates:
    """A painting's mean light in each region."""
    status = np.full(regions.count, painting.status)
    if painting.lights.ndim == 1:
        lights = np.tile(painting.lights, (regions.count, 1))
    else:
        from ccdist.core.maps import region_means

        lights = region_means(painting.lights, regions, frame.valid)
        if painting.status <= Status.RELAXED and np.isnan(lights).any():
            status[regions.sizes(frame.valid) == 0] = Status.NO_PIXELS
    return Estimates.of(lights, status, **painting.extras)


class Batch:
    """Estimators to apply together, with each distinct computation done once.

    Working that out costs as much as a thumbnail's estimates, so a batch is worth keeping.
    """

    def __init__(self, estimators: Sequence[Estimator]) -> None:
        self.estimators, self.labels = estimators, tuple(each.label for each in estimators)
        self._needed = distinct(each for estimator in estimators for each in estimator.lineage())
        self._column = {estimator.key: number for number, estimator in enumerate(self._needed)}
        self._sweeps = [(family, self._columns(family)) for family in sweeps(self._needed)]
        self._others = [each for each in self._needed if not isinstance(each.method, Untrained)]
        self._asked = self._columns(estimators)

    def apply(
        self, frame: Frame, regions: Regions, fitted_for: Callable[[Estimator], Fitted]
    ) -> tuple[np.ndarray, np.ndarray]:
        """Lights (region, estimator, 3) and their statuses."""
        if len(self._sweeps) == 1 and not self._others:
            estimates = sweep(self._needed, frame, regions)
            return estimates.rgb.take(self._asked, 1), estimates.status.take(self._asked, 1)
        lights = np.empty((regions.count, len(self._needed), 3), np.float32)
        status = np.empty((regions.count, len(self._needed)), np.uint8)
        for family, at in self._sweeps:
            estimates = sweep(family, frame, regions)
            lights[:, at], status[:, at] = estimates.rgb, estimates.status
        for estimator in self._others:
            fitted = fitted_for(estimator) if estimator.learns else UNFITTED
            if estimator.paints:
                estimates = average(paint(estimator, frame, fitted), frame, regions)
            else:
                description = describe(estimator, frame, regions)
                if estimator.inputs:
                    description["inputs"] = lights.take(self._columns(estimator.inputs), 1)
                estimates = predict(estimator, fitted, description, regions.count)
            column = self._column[estimator.key]
            lights[:, column], status[:, column] = estimates.rgb, estimates.status
        return lights.take(self._asked, 1), status.take(self._asked, 1)

    def _columns(self, estimators: Sequence[Estimator]) -> np.ndarray:
        return np.array([self._column[estimator.key] for estimator in estimators])
