"""An image as a grid of cells, each holding several cues to the colour of its light.

A cue is a weighted mean colour, so a change of light multiplies it. Relit and recoloured copies
for training can therefore be made from the cells alone. A description is under 170 KB.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numba import njit

from ccdist.core.columns import Columns, Ragged
from ccdist.core.frame import Frame
from ccdist.core.guide import fill_nearest
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.core.superpixels import grid_shape
from ccdist.estimators.parameters import Params

CELLS = 1800
PIXELS = 120_000  # of the reduced copy; with far fewer, glints and fine shading average out
LONGEST_SIDE = 96  # cells
CUES = 12
# The cues that are used by name, in the order of `_pixel_cues`.
COLOUR, EVENED, WHITEST, EDGES, HIGHLIGHTS, GREY, GREYEST = range(7)
FAINT = 1e-16  # stands in for zero as a divisor


@dataclass(frozen=True)
class Cells:
    """`cues` (cue, 3, y, x) of an image exposed for a white of about 1, and any truth.

    `light` (3, y, x) is the true log light, and `known` (y, x) the share of pixels that have one.
    """

    cues: np.ndarray
    light: np.ndarray
    known: np.ndarray

    @classmethod
    def of(cls, descriptions: Columns, row: int) -> "Cells":
        shape = tuple(descriptions["grid"][row])
        cues = np.square(np.square(descriptions["cues"][row], dtype=np.float32))
        if "light" in descriptions:
            truth = descriptions["light"][row].astype(np.float32).reshape(4, *shape)
        else:
            truth = np.zeros((4, *shape), np.float32)
        return cls(cues.reshape(CUES, 3, *shape), truth[:3], truth[3])

    @property
    def surfaces(self) -> np.ndarray:
        """The log colour (3, y, x) that is left once the true light is taken out."""
        return np.log(self.cues[COLOUR] + 1e-4) - self.light


def describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    """One row: the grid's shape, the fourth root of the cues, and a status."""
    grid = _grid(frame.shape)
    small = frame.reduced(math.ceil(math.sqrt(PIXELS * max(frame.shape) / min(frame.shape))))
    image = np.multiply(np.moveaxis(small.linear, -1, 0), small.valid, order="C")
    peaks = image.max(axis=0)
    lit = peaks > 0
    if lit.any():
        image /= np.percentile(peaks[lit][::5], 99)
        cues = _pool(_pixel_cues(image.clip(0, 4), lit), small.shape, grid)
        status = Status.OK
    else:
        cues = np.zeros((CUES, 3, *grid))
        status = Status.NO_SIGNAL if small.valid.any() else Status.NO_PIXELS
    return {
        "grid": np.array([grid], np.int32),
        "cues": Ragged.from_rows([np.sqrt(np.sqrt(cues)).astype(np.float16).ravel()]),
        "status": np.array([status], np.uint8),
    }


def describe_truth(truth_map: np.ndarray) -> Columns:
    """One row: each cell's log light, and the share of its pixels whose light is known."""
    grid = _grid(truth_map.shape)
    step = max(1, min(np.array(truth_map.shape[:2]) // grid) // 8)
    lights = np.moveaxis(truth_map[step // 2 :: step, step // 2 :: step], -1, 0)
    known = lights.min(axis=0) > 0
    rows, columns = map(_pooling, grid, known.shape)
    means = rows @ np.concatenate([np.where(known, lights, 0), known[None]]) @ columns.T
    # Cells without truth are never learned from, but copies are relit there too.
    filled = fill_nearest(np.moveaxis(means[:3], 0, -1), means[3] > 0)
    logs = np.log(np.maximum(np.moveaxis(filled, -1, 0), FAINT))
    logs -= logs[1].copy()
    return {"light": Ragged.from_rows([np.append(logs, means[3]).astype(np.float16)])}


def _grid(shape: tuple[int, ...]) -> tuple[int, int]:
    rows, columns = grid_shape(shape, max(1, min(CELLS, shape[0] * shape[1] // 4)))
    return min(rows, LONGEST_SIDE), min(columns, LONGEST_SIDE)


def _pool(
    pictures: Iterator[np.ndarray], shape: tuple[int, int], grid: tuple[int, int]
) -> np.ndarray:
    """The cells' averages (picture, 3, *grid) of planar `pictures` (3, *shape)."""
    from scipy.sparse import csr_array

    down, across = map(_pooling, grid, shape)
    # The first product is much the larger, and a sparse one takes a quarter of the time.
    rows = csr_array(down)
    return np.array([[rows @ plane for plane in picture] for picture in pictures]) @ across.T


def _pooling(cells: int, pixels: int) -> np.ndarray:
    """The matrix (cell, pixel) that averages a line of pixels by area."""
    borders = np.arange(cells + 1)[:, None] * pixels / cells
    return (np.diff((borders - np.arange(pixels)).clip(0, 1), axis=0) * cells / pixels).astype("f4")


def _pixel_cues(image: np.ndarray, lit: np.ndarray) -> Iterator[np.ndarray]:
    """Weighted colours (3, y, x), of an `image` (3, y, x) that is black where not `lit`."""

    def differences(values: np.ndarray, *, signed: bool = False) -> np.ndarray:
        planes = np.ascontiguousarray(values, np.float32).reshape(-1, *lit.shape)
        return _differences(planes, lit, signed).reshape(values.shape)

    brightness, edges = image.mean(axis=0), differences(image)
    contrast, peaks = edges.mean(axis=0), differences(image, signed=True).clip(0, np.inf)
    logs = np.log(image + 1e-3)
    level = logs.mean(axis=0)
    tinting = np.sqrt(np.square(differences(logs - level)).sum(axis=0))
    # Where brightness changes and colour does not, the surface tends to be grey.
    greyness = np.square(_box(differences(level)) / (_box(tinting) + 0.09))
    yield image
    yield image / np.sqrt(brightness + 1e-3)
    yield image * np.square(np.square(image.min(axis=0).clip(1e-3, np.inf)))
    yield edges
    yield peaks * peaks.mean(axis=0)
    yield image * greyness
    yield image * np.square(greyness)
    yield image * np.square(brightness)
    yield edges * np.square(contrast)
    yield edges * (greyness / np.sqrt(contrast + 2e-3))
    yield image * (greyness * brightness)
    yield image * (greyness.clip(0, 25) / (brightness + 0.01))


@njit(cache=True, nogil=True)
def _differences(planes: np.ndarray, lit: np.ndarray, signed: bool) -> np.ndarray:
    """The summed differences of `planes` (k, y, x) from their four neighbours, where lit."""
    totals = np.zeros_like(planes)
    for k in range(len(planes)):
        for y in range(len(lit)):
            total, row, own = totals[k, y], planes[k, y], lit[y]
            _add_steps(total[1:], row[1:], row[:-1], own[1:], own[:-1], signed)
            _add_steps(total[:-1], row[:-1], row[1:], own[:-1], own[1:], signed)
            for other in (max(y - 1, 0), min(y + 1, len(lit) - 1)):
                _add_steps(total, row, planes[k, other], own, lit[other], signed)
    return totals


@njit(cache=True, nogil=True)
def _add_steps(
    total: np.ndarray, one: np.ndarray, other: np.ndarray,
    one_lit: np.ndarray, other_lit: np.ndarray, signed: bool,
) -> None:  # fmt: skip
    for x in range(len(total)):
        step = (one[x] - other[x]) * np.float32(one_lit[x] & other_lit[x])
        total[x] += step if signed else abs(step)


def _box(plane: np.ndarray) -> np.ndarray:
    """Sums over 3x3 pixels."""
    padded = np.pad(plane, 1, "edge")
    rows = padded[:-2] + padded[1:-1] + padded[2:]
    return rows[:, :-2] + rows[:, 1:-1] + rows[:, 2:]
