"""The bounded set of lights that 2D gamut mapping and the Bayesian method choose among."""

import numpy as np

from ccdist.core.columns import Ragged
from ccdist.core.ragged import sample
from ccdist.estimators.families.gamut_hull import hull_vertices
from ccdist.estimators.parameters import Parameter, one_of

MAX_CANDIDATES = 128
PRIOR = Parameter("prior", "empirical", one_of("empirical", "uniform"))

_PLASTIC_NUMBER = 1.324717957244746  # its powers spread points evenly over a square


def chromaticity(rgb: np.ndarray) -> np.ndarray:
    """Colours (..., 3) scaled to sum to 1."""
    return rgb / (rgb[..., :1] + rgb[..., 1:2] + rgb[..., 2:])


def outline(points: np.ndarray) -> np.ndarray:
    """The corners of the hull of positive points (n, 2), anticlockwise. There may be only one."""
    plane = np.column_stack([points, np.ones(len(points))])
    corners = hull_vertices(plane, Ragged.from_rows([np.arange(len(plane))]))[0].values[:, :2]
    x, y = (corners - corners.mean(axis=0, dtype=np.float64)).T
    return corners[np.arctan2(y, x).argsort()].astype(np.float64)


def candidate_lights(lights: np.ndarray, prior: str) -> np.ndarray:
    """Equally likely chromaticities (candidate, 3), given the training lights (n, 3).

    `empirical` keeps the lights, thinned evenly from blue to red; `uniform` fills their hull.
    """
    lights = chromaticity(lights)
    if prior == "empirical":
        ordered = lights[np.argsort(lights[:, 0] - lights[:, 2], kind="stable")]
        return sample(ordered, MAX_CANDIDATES)
    corners = outline(lights[:, :2])
    centre = corners.mean(axis=0)
    spokes = corners - centre
    following = np.roll(spokes, -1, axis=0)
    # The floor keeps the triangles of a hull that is only a line or a point.
    areas = np.abs(np.linalg.det(np.stack([spokes, following], axis=1))) + 1e-12
    steps = np.arange(MAX_CANDIDATES) + 0.5
    triangle = np.searchsorted(np.cumsum(areas), steps / MAX_CANDIDATES * areas.sum())
    reach, turn = (steps[:, None] / _PLASTIC_NUMBER**power % 1 for power in (1, 2))
    rg = centre + np.sqrt(reach) * (turn * spokes[triangle] + (1 - turn) * following[triangle])
    return np.column_stack([rg, 1 - rg.sum(axis=1)])
