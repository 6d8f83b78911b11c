"""Gamut mapping: its hulls beside Qhull, and its linear programmes beside SciPy's solver."""

from collections.abc import Iterator

import numpy as np
from scipy.optimize import linprog
from scipy.spatial import ConvexHull

from benchmarks.harness import Figure, best_times
from benchmarks.images import LIGHT, photo
from ccdist.core.angles import unit
from ccdist.core.columns import Columns, concatenate
from ccdist.core.frame import Preprocessing, prepare
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.core.superpixels import segment
from ccdist.estimators import training
from ccdist.estimators.method import Training
from ccdist.estimators.spec import resolve

SIXTEEN_BITS = Preprocessing(white_level=65535)


def figures() -> Iterator[Figure]:
    (gamut,) = resolve("gamut")

    def describe(image: np.ndarray, regions: Regions = WHOLE_IMAGE) -> Columns:
        return gamut.method.describe(prepare(image, SIXTEEN_BITS), regions, gamut.describing)

    image = photo(1500, 2000, seed=3)
    ours, qhull = best_times(
        lambda: describe(image), lambda: ConvexHull(image.reshape(-1, 3)), repeats=3
    )
    work = "gamut description from 16-bit pixels, 3 MP"
    yield Figure(work, ours, peer="Qhull on all pixels", peer_value=qhull, target="10x")

    examples = concatenate([describe(photo(96, 128, seed=seed)) for seed in range(20)])
    fitted = training.fit(gamut, Training(examples, unit([LIGHT] * 20), np.arange(20)))
    cells, facets = segment(prepare(image, SIXTEEN_BITS), 100, "grid"), fitted.model["pixel"]
    described = describe(image, cells)

    def solve_with_scipy() -> None:
        for vertices in described["pixel"]:
            constraints = (vertices[:, None] / 65535 * facets[:, :3]).reshape(-1, 3)
            linprog(-np.ones(3), constraints, np.tile(facets[:, 3], len(vertices)))

    ours, scipy = best_times(
        lambda: training.predict(gamut, fitted, described, cells.count), solve_with_scipy, repeats=2
    )
    work = f"gamut mapping of {cells.count} described regions"
    yield Figure(work, ours, peer="scipy.optimize.linprog", peer_value=scipy)
