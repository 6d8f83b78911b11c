"""Convex hulls of colours and the origin, for many regions in one call.

A hull grows in rounds: every point found inside it is discarded, and each facet's farthest point
is added. A sample goes first, so that most pixels are tested once, against a few facets. Points
are scaled per channel and rounded to 16 bits, which makes orientation tests exact, and a
tiny starting tetrahedron at the origin lets flat and collinear sets need no special case.
"""

from typing import Any

import numba
import numpy as np

from ccdist.core.columns import Ragged
from ccdist.core.frame import read_only

MAX_VERTICES = 512
TOLERANCE = 1e-4  # a bound on the rounding, as a share of each channel's peak

_GRID = 32767
_DOUBT = 0.05  # grid steps; float32 cannot tell on which side of a facet a nearer point lies
_FAINTEST = 1e-30  # a smaller peak's scale would overflow
_SEEDS = 4  # corners of the starting tetrahedron
_SAMPLE_FACETS = 24  # enough to enclose most pixels
_BLOCK = 512
_MAX_FACETS = 4 * MAX_VERTICES


def hull_vertices(
    image: np.ndarray, pixels: Ragged, dark: float = -np.inf
) -> tuple[Ragged, np.ndarray]:
    """Each region's float32 hull vertices but the origin, and its peak magnitudes (region, 3).

    `pixels` holds flat positions in `image` (..., 3). Colours with a channel below `dark` times
    that channel's peak are left out. A region with an all-zero channel has no vertices.

    >>> colours = np.array([[4, 2, 2], [2, 4, 2], [1, 1, 1], [2, 2, 4]])
    >>> sorted(hull_vertices(colours, Ragged.from_rows([np.arange(4)]))[0][0].tolist())
    [[2.0, 2.0, 4.0], [2.0, 4.0, 2.0], [4.0, 2.0, 2.0]]
    """
    vertices, peaks, _ = _hulls(image, pixels, dark)
    return vertices, peaks


def hull_facets(points: np.ndarray) -> np.ndarray:
    """Rows (a, b) of float64 (facet, 4): the hull of `points` (n, 3) is where all a . z <= b.

    The normals have unit length. Every channel needs a point that is not zero.
    """
    _, peaks, planes = _hulls(points, Ragged.from_rows([np.arange(len(points))]), -np.inf)
    facets = planes / np.append(peaks[0].astype(np.float64), _GRID)
    return facets / np.linalg.norm(facets[:, :3], axis=1, keepdims=True)


def _hulls(image: np.ndarray, pixels: Ragged, dark: float) -> tuple[Ragged, np.ndarray, np.ndarray]:
    """The vertices and peaks of all regions, and the last region's planes on the grid."""
    colours = read_only(image.reshape(-1, 3), np.float32)
    positions = read_only(pixels.values, np.int32).view(np.uint32)
    longest = int(pixels.lengths.max())
    # Scratch space: pages that stay untouched cost nothing.
    points, sources = np.empty((3, longest), np.float32), np.empty(longest, np.uint32)
    corners, corner_sources = np.zeros((MAX_VERTICES, 3)), np.empty(MAX_VERTICES, np.uint32)
    facets, planes = np.empty((_MAX_FACETS, 3), np.int64), np.empty((_MAX_FACETS, 4))
    farthest, heights = np.empty((_MAX_FACETS, 5)), np.empty((2, _BLOCK), np.float32)
    found = np.empty(np.minimum(pixels.lengths, MAX_VERTICES).sum(), np.uint32)
    lengths, peaks = np.zeros(len(pixels), np.int64), np.zeros((len(pixels), 3), np.float32)
    count = _grow_hulls(
        colours, positions, read_only(pixels.offsets, np.int64), dark * _GRID,
        points, sources, corners, corner_sources, facets, planes, farthest, heights,
        found, lengths, peaks,
    )  # fmt: skip
    return Ragged.from_lengths(colours[found[: lengths.sum()]], lengths), peaks, planes[:count]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _set_facet(
    corners: np.ndarray, facets: np.ndarray, planes: np.ndarray, facet: int, a: int, b: int, c: int
) -> None:
    facets[facet, 0], facets[facet, 1], facets[facet, 2] = a, b, c
    planes[facet, 3] = 0
    for axis in range(3):
        i, j = (axis + 1) % 3, (axis + 2) % 3
        normal = (corners[b, i] - corners[a, i]) * (corners[c, j] - corners[a, j])
        normal -= (corners[b, j] - corners[a, j]) * (corners[c, i] - corners[a, i])
        planes[facet, axis] = normal
        planes[facet, 3] += normal * corners[a, axis]


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _add_corner(
    corners: np.ndarray, facets: np.ndarray, planes: np.ndarray, count: int, new: int
) -> int:
    """Join a corner to the rim of the facets that it sees. The new facet count, or 0 if inside."""
    x, y, z = corners[new, 0], corners[new, 1], corners[new, 2]
    spare = _MAX_FACETS
    for facet in range(count - 1, -1, -1):
        if planes[facet, 0] * x + planes[facet, 1] * y + planes[facet, 2] * z > planes[facet, 3]:
            # Seen facets move to the arrays' unused end.
            spare, count = spare - 1, count - 1
            for k in range(3):
                facets[spare, k] = facets[facet, k]
                facets[facet, k] = facets[count, k]
            for k in range(4):
                planes[facet, k] = planes[count, k]
    for seen in range(spare, _MAX_FACETS):
        for k in range(3):
            a, b = facets[seen, k], facets[seen, (k + 1) % 3]
            shared = False
            for other in range(spare, _MAX_FACETS):
                p, q, r = facets[other, 0], facets[other, 1], facets[other, 2]
                shared |= ((p == b) & (q == a)) | ((q == b) & (r == a)) | ((r == b) & (p == a))
            if not shared:
                _set_facet(corners, facets, planes, count, a, b, new)
                count += 1
    return count if spare < _MAX_FACETS else 0


@numba.njit(cache=True, nogil=True, error_model="numpy", fastmath={"contract"})
def _discard_inside(
    points: np.ndarray, sources: np.ndarray, kept: int, end: int,
    planes: np.ndarray, count: int, farthest: np.ndarray, heights: np.ndarray,
) -> int:  # fmt: skip
    """Sift the points from `kept` to `end`, and return where the outside ones now end.

    Each row of `farthest` tracks a facet's farthest point: x, y, z, height and source.
    """
    height, above = heights[0], heights[1]
    for start in range(kept, end, _BLOCK):
        size = min(_BLOCK, end - start)
        x, y, z = points[0][start:], points[1][start:], points[2][start:]
        for i in range(size):
            height[i], above[i] = -_DOUBT, -1
        for facet in range(count):
            a, b, c, d = planes[facet, 0], planes[facet, 1], planes[facet, 2], planes[facet, 3]
            scale = 1 / np.sqrt(a * a + b * b + c * c)
            nx, ny, nz = np.float32(a * scale), np.float32(b * scale), np.float32(c * scale)
            offset, name = np.float32(d * scale), np.float32(facet)
            for i in range(size):
                rise, best, owner = nx * x[i] + ny * y[i] + nz * z[i] - offset, height[i], above[i]
                above[i] = name if rise > best else owner
                height[i] = rise if rise > best else best
        for i in range(size):
            if above[i] < 0:
                continue
            facet, lift, source = int(above[i]), np.float64(height[i]), sources[start + i]
            if lift < _DOUBT:
                # Beyond the sharp rim of a flat hull, even a far point is barely above any facet.
                lift = np.float64(0)
                for other in range(count):
                    a, b, c = planes[other, 0], planes[other, 1], planes[other, 2]
                    exact = a * x[i] + b * y[i] + c * z[i] - planes[other, 3]
                    if exact > 0:
                        facet, lift = other, exact / np.sqrt(a * a + b * b + c * c)
                        break
            if lift > farthest[facet, 3]:
                farthest[facet, 0], farthest[facet, 1], farthest[facet, 2] = x[i], y[i], z[i]
                farthest[facet, 3], farthest[facet, 4] = lift, source
            points[0, kept], points[1, kept], points[2, kept] = x[i], y[i], z[i]
            sources[kept] = source
            kept += int(lift > 0)
    return kept


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _grow_hulls(
    colours: np.ndarray, positions: np.ndarray, offsets: np.ndarray, dark: float,
    points: np.ndarray, sources: np.ndarray, corners: np.ndarray, corner_sources: np.ndarray,
    facets: np.ndarray, planes: np.ndarray, farthest: np.ndarray, heights: np.ndarray,
    found: np.ndarray, lengths: np.ndarray, peaks: np.ndarray,
) -> int:  # fmt: skip
    zero: Any = np.int64(0)  # given a literal, Numba would compile each callee twice
    total = count = zero
    corners[1, 0] = corners[2, 1] = corners[3, 2] = 1
    for region in range(len(lengths)):
        members = positions[offsets[region] : offsets[region + 1]]
        red = green = blue = np.float32(0)
        for i in range(len(members)):
            red = max(red, abs(colours[members[i], 0]))
            green = max(green, abs(colours[members[i], 1]))
            blue = max(blue, abs(colours[members[i], 2]))
        peaks[region, 0], peaks[region, 1], peaks[region, 2] = red, green, blue
        if min(red, green, blue) < _FAINTEST:
            continue
        grid = np.float32(_GRID)
        to_x, to_y, to_z = grid / red, grid / green, grid / blue
        used = count = zero + _SEEDS
        for k in range(_SEEDS):
            _set_facet(corners, facets, planes, k, k ^ 1, k ^ 2, k ^ 3)
        stride = max(1, int(np.sqrt(len(members))) // 8)
        while stride:
            outside = loaded = zero
            while used < MAX_VERTICES and (stride == 1 or count < _SAMPLE_FACETS):
                for facet in range(count):
                    farthest[facet, 3] = 0
                end, outside = outside, zero
                # The first round loads the points as it goes; later ones sift what is left.
                while end > outside or loaded < len(members):
                    stop = min(loaded + _BLOCK * stride, len(members))
                    for i in range(loaded, stop, stride):
                        source = members[np.uint32(i)]
                        x = np.rint(colours[source, 0] * to_x)
                        y = np.rint(colours[source, 1] * to_y)
                        z = np.rint(colours[source, 2] * to_z)
                        slot = np.uint32(end)
                        points[0, slot], points[1, slot], points[2, slot] = x, y, z
                        sources[slot] = source
                        end += (x >= dark) & (y >= dark) & (z >= dark)
                    loaded = stop
                    end = outside = _discard_inside(
                        points, sources, outside, end, planes, count, farthest, heights
                    )
                before = used
                for facet in range(count):
                    if farthest[facet, 3] > 0 and used < MAX_VERTICES:
                        for k in range(3):
                            corners[used, k] = farthest[facet, k]
                        corner_sources[used] = farthest[facet, 4]
                        grown = _add_corner(corners, facets, planes, count, used)
                        if grown:
                            count, used = grown, used + 1
                if used == before:
                    break
            stride = int(stride > 1)
        for corner in range(_SEEDS, used):
            corners[corner, 0] = 0
        for facet in range(count):
            for k in range(3):
                corner = facets[facet, k]
                if corner >= _SEEDS and not corners[corner, 0]:
                    corners[corner, 0] = 1  # the coordinates are spent, so one marks it as listed
                    found[total] = corner_sources[corner]
                    total += 1
                    lengths[region] += 1
    return count
