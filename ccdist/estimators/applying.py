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
    """The estimator's map at the frame's size, or its one light."""
    method, params = estimator.method, {**estimator.params, **fitted.tuned}
    if isinstance(method, UntrainedMap):
        painting = method.paint(frame, params)
    elif isinstance(method, LearnedMap) and fitted.model is not None:
        painting = method.paint(fitted.model, describe(estimator, frame, WHOLE_IMAGE), params)
    else:
        painting = Painting(np.full(3, np.nan), Status.NO_MODEL)
    if painting.lights.ndim == 1:
        return painting
    from ccdist.core.maps import resize_map

    return Painting(resize_map(painting.lights, frame.shape), painting.status, painting.extras)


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


def apply(
    estimators: Sequence[Estimator],
    frame: Frame,
    regions: Regions,
    fitted_for: Callable[[Estimator], Fitted],
) -> tuple[np.ndarray, np.ndarray]:
    """Lights (region, estimator, 3) and statuses, with each distinct computation done once."""
    needed = distinct(each for estimator in estimators for each in estimator.lineage())
    column = {estimator.key: number for number, estimator in enumerate(needed)}
    lights = np.empty((regions.count, len(needed), 3), np.float32)
    status = np.empty((regions.count, len(needed)), np.uint8)

    def columns(some: Sequence[Estimator]) -> list[int]:
        return [column[estimator.key] for estimator in some]

    for family in sweeps(needed):
        estimates, at = sweep(family, frame, regions), columns(family)
        lights[:, at], status[:, at] = estimates.rgb, estimates.status
    for number, estimator in enumerate(needed):
        if isinstance(estimator.method, Untrained):
            continue
        fitted = fitted_for(estimator) if estimator.learns else UNFITTED
        if estimator.paints:
            estimates = average(paint(estimator, frame, fitted), frame, regions)
        else:
            description = describe(estimator, frame, regions)
            if estimator.inputs:
                description["inputs"] = lights[:, columns(estimator.inputs)]
            estimates = predict(estimator, fitted, description, regions.count)
        lights[:, number], status[:, number] = estimates.rgb, estimates.status
    return lights[:, columns(estimators)], status[:, columns(estimators)]
