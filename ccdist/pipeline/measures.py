"""What a task can compute from an image's pixels.

A measure has `outputs`, each a list of products that are stored as one part, and gives one table
for each output.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ccdist.core.columns import Columns, Ragged
from ccdist.core.regions import WHOLE_IMAGE
from ccdist.estimators import applying
from ccdist.estimators.estimates import Estimates, Painting
from ccdist.estimators.estimator import Estimator
from ccdist.estimators.method import LearnedMap
from ccdist.estimators.spec import is_function
from ccdist.estimators.training import Fitted, predict
from ccdist.pipeline.lending import StoredModel, load_model
from ccdist.pipeline.views import View
from ccdist.store.schema import Level


@dataclass(frozen=True)
class Measure:
    label: str
    outputs: list[list[str]]

    @property
    def is_foreign(self) -> bool:
        """Whether it runs a user's code, which may raise anything."""
        return False

    def prepare(self) -> None:
        """Load what all images share. An error here is no image's fault."""

    def __call__(self, view: View) -> list[Columns]:
        raise NotImplementedError


@dataclass(frozen=True)
class Segment(Measure):
    """The label map; then each superpixel's size and, where there is a truth map, its light."""

    def __call__(self, view: View) -> list[Columns]:
        from ccdist.core.maps import region_means

        regions = view.at("superpixel")
        assert regions.labels is not None
        truth = np.full((regions.count, 3), np.nan)
        if view.truth_map is not None:
            truth = region_means(view.truth_map, regions, view.frame.valid)
        labels = regions.labels.ravel()
        return [
            {"labels": Ragged.from_lengths(labels.astype(np.uint16), [labels.size])},
            {"truth": truth.astype(np.float64), "pixels": np.bincount(labels)},
        ]


@dataclass(frozen=True)
class Sweep(Measure):
    estimators: Sequence[Estimator]
    level: Level

    def __call__(self, view: View) -> list[Columns]:
        return [as_table(applying.sweep(self.estimators, view.frame, view.at(self.level)))]


@dataclass(frozen=True)
class Describe(Measure):
    estimator: Estimator
    level: Level

    def __call__(self, view: View) -> list[Columns]:
        return [applying.describe(self.estimator, view.frame, view.at(self.level))]


@dataclass(frozen=True)
class DescribeTruth(Measure):
    estimator: Estimator

    def __call__(self, view: View) -> list[Columns]:
        method = self.estimator.method
        assert isinstance(method, LearnedMap)
        assert view.truth_map is not None
        return [method.describe_truth(view.truth_map)]


@dataclass(frozen=True)
class WithModel(Measure):
    estimator: Estimator
    model: StoredModel | None
    levels: Sequence[Level]

    @cached_property
    def fitted(self) -> Fitted:
        return load_model(self.model)

    @property
    def is_foreign(self) -> bool:
        return is_function(self.estimator.algorithm)

    def prepare(self) -> None:
        self.fitted  # noqa: B018
        if check := getattr(getattr(self.estimator.method, "paint", None), "check", None):
            check()


class Paint(WithModel):
    """One map for all levels. It is scored here, since it is too large to keep."""

    def paint(self, view: View) -> Painting:
        return applying.paint(self.estimator, view.frame, self.fitted)

    def __call__(self, view: View) -> list[Columns]:
        painting = self.paint(view)
        answers = [applying.average(painting, view.frame, view.at(each)) for each in self.levels]
        tables = [as_table(estimates) for estimates in answers]
        if view.truth_map is not None:
            from ccdist.core.maps import painted_map_error

            error = np.nan
            if np.isfinite(answers[0].rgb).all():
                error = painted_map_error(painting.lights, view.truth_map, ~view.frame.excluded)
            tables[0]["local_map_error"] = np.full((1, 1), error, np.float32)
        return tables


class DescribeAndPredict(WithModel):
    """For superpixels whose descriptions are not worth keeping."""

    def __call__(self, view: View) -> list[Columns]:
        regions = view.at(self.levels[0])
        description = applying.describe(self.estimator, view.frame, regions) | view.given
        return [as_table(predict(self.estimator, self.fitted, description, regions.count))]


class ScoreMaps(Measure):
    """Per-pixel errors of the estimates that the task is given for each level."""

    def __call__(self, view: View) -> list[Columns]:
        from ccdist.core.maps import region_map_errors

        assert view.truth_map is not None
        scored, overall = ~view.frame.excluded, view.given["image"]
        errors = {"map_error": region_map_errors(overall, WHOLE_IMAGE, view.truth_map, scored)}
        if "superpixel" in view.given:
            # Leaving failed superpixels out would flatter the estimator that fails on hard ones.
            local = np.where(np.isnan(view.given["superpixel"]), overall, view.given["superpixel"])
            regions = view.at("superpixel")
            errors["local_map_error"] = region_map_errors(local, regions, view.truth_map, scored)
        return [{name: values[None].astype(np.float32) for name, values in errors.items()}]


def as_table(estimates: Estimates) -> Columns:
    """Estimates as arrays (region, product, ...)."""
    table = {"estimate": estimates.rgb, "status": estimates.status, **estimates.extras}
    return table if estimates.status.ndim == 2 else {k: v[:, None] for k, v in table.items()}
