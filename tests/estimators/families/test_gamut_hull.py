import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.spatial import ConvexHull

from benchmarks.images import photo
from ccdist.core.columns import Ragged
from ccdist.estimators.families.gamut_hull import MAX_VERTICES, hull_facets, hull_vertices

RANDOM = np.random.default_rng(0)
CLOUDS = {
    "photo": photo(200, 300).reshape(-1, 3),
    "lattice": RANDOM.integers(0, 6, (3000, 3)),
    "signed": RANDOM.normal(size=(5000, 3)) @ [[1, 1, 1], [0, 0.2, 0], [0, 0, 0.1]],
    "flat": RANDOM.random((500, 2)) @ [[1, 0.5, 0], [0, 0.5, 1]],
    "line": RANDOM.random((500, 1)) * [1, 2, 3],
    "point": np.ones((9, 3)),
}


def vertices_of(points, **options):
    return hull_vertices(points, Ragged.from_rows([np.arange(len(points))]), **options)[0][0]


@pytest.mark.parametrize("name", CLOUDS)
def test_hull_vertices__reach_as_far_as_all_points(name):
    points, directions = CLOUDS[name], np.random.default_rng(1).normal(size=(3, 100))
    reach, expected = (
        (each / np.abs(points).max(axis=0) @ directions).max(axis=0, initial=0)
        for each in (vertices_of(points), points)
    )
    assert_allclose(reach, expected, atol=1e-3)


@pytest.mark.parametrize("name", ["photo", "lattice", "signed"])
def test_hull_facets__enclose_the_same_points_as_qhull(name):
    points = CLOUDS[name] / np.abs(CLOUDS[name]).max()
    probes = 1.1 * points[::7] + np.random.default_rng(1).normal(0, 0.05, points[::7].shape)
    ours, theirs = hull_facets(points), ConvexHull(np.vstack([points, [0, 0, 0]])).equations
    height = (probes @ theirs[:, :3].T + theirs[:, 3]).max(axis=1)
    inside = (probes @ ours[:, :3].T <= ours[:, 3]).all(axis=1)
    assert set(inside[height < -1e-3]) == {True}
    assert set(inside[height > 1e-3]) == {False}


def test_hull_vertices__are_bounded_on_a_sphere():
    points = np.random.default_rng(0).normal(size=(20_000, 3))
    vertices = vertices_of(points / np.linalg.norm(points, axis=1, keepdims=True))
    assert len(vertices) <= MAX_VERTICES
    assert ConvexHull(vertices).volume == pytest.approx(4 / 3 * np.pi, rel=0.05)


def test_hull_vertices__regions_are_independent():
    points, rows = CLOUDS["photo"], [np.arange(9000), np.arange(0), np.arange(9000, 9500)]
    together, _ = hull_vertices(points, Ragged.from_rows(rows))
    assert together.lengths[1] == 0
    assert together[2].tolist() == vertices_of(points[rows[2]]).tolist()


def test_hull_vertices__leave_out_dark_channels():
    assert vertices_of(np.array([[9, 9, 9], [5, 0, 5]]), dark=0.1).tolist() == [[9, 9, 9]]
