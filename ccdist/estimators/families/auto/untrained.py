"""What `auto` does without truth: three cues to the light, pooled twice on a reduced copy.

The cues are pixels whose neighbourhood changes in brightness but not in colour (grey pixels, after
Yang, Gao and Li, 2015), the edges at such pixels (after weighted grey edge), and local highlights.
Their geometric mean is a first estimate. The second pass favours samples near it, and those on its
blue side, since most natural surfaces reflect more red than blue. Every colour is judged against
the first estimate, never against a fixed white, so nothing here belongs to one camera.
"""

from collections.abc import Sequence

import numpy as np

from ccdist.core.frame import Frame
from ccdist.core.guide import cell_centres
from ccdist.core.regions import Regions
from ccdist.core.status import Status
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.minkowski import GREY_WORLD
from ccdist.estimators.method import Untrained
from ccdist.estimators.parameters import Params

SIZE = 192
DARK = 1e-3  # of the brightest value; it keeps noise in the shadows out of the logarithms
COLOUR_NOISE = 0.01  # in log chromaticity
FLAT = 0.01  # of a pixel; a weaker edge or highlight tends to the pixel's own colour
NEAR = 0.3  # in log chromaticity; a sample this far from the first estimate counts a quarter
BLUE_TILT = 2  # a sample's weight grows as this power of its blue-to-red ratio

Cue = tuple[np.ndarray, np.ndarray]  # colours (3, n) and their weights (n,)


def estimate(frame: Frame, regions: Regions, sweep: Sequence[Params]) -> Estimates:
    small = frame.reduced(SIZE)
    planes = np.ascontiguousarray(small.linear.transpose(2, 0, 1))
    used = small.valid & (planes.min(axis=0) > 0)
    lights = np.full((regions.count, 3), np.nan)
    if used.any():
        labels, centres = regions.labels, cell_centres(small.shape, frame.shape)
        owners = None if labels is None else labels[centres][used]
        lights = _pool(_cues(planes, used), owners, regions.count)
    status = np.full(regions.count, Status.OK, np.uint8)
    lost = np.isnan(lights[:, 0])
    if regions.labels is not None or lost.any():
        # Only the full image shows whether a region is empty, black, or too small for the copy.
        plain = GREY_WORLD.estimate(frame, regions, [GREY_WORLD.canonical(GREY_WORLD.fixed)])
        lights[lost], status = plain.rgb[lost, 0], plain.status[:, 0]
    return Estimates.of(np.repeat(lights[:, None], len(sweep), axis=1), status[:, None])


def _cues(planes: np.ndarray, used: np.ndarray) -> list[Cue]:
    """Compare each used pixel of (3, y, x) planes with its used neighbours, of eight."""
    planes = np.where(used, planes, 0)
    # A margin lets each neighbour be a fixed step away in the flattened image.
    pixels = np.pad(planes / planes.max(), ((0, 0), (0, 0), (0, 1))).reshape(3, -1)
    kept = np.pad(used, ((0, 0), (0, 1))).ravel()
    logs = np.log(pixels + DARK)
    brightness = logs.mean(axis=0)
    logs -= brightness
    rises, edges = np.zeros((2, *pixels.shape), np.float32)
    counts, shading, colouring = np.zeros((3, len(kept)), np.float32)
    width = used.shape[1] + 1
    for step in (1, width - 1, width, width + 1):
        here, there = np.s_[..., :-step], np.s_[..., step:]
        paired = (kept[here] & kept[there]).astype(np.float32)
        rise = (pixels[here] - pixels[there]) * paired
        rises[here] += rise
        rises[there] -= rise
        for total, change in (
            (counts, paired),
            (edges, np.abs(rise)),
            (shading, np.abs(brightness[here] - brightness[there]) * paired),
            (colouring, np.sqrt(np.square(logs[here] - logs[there]).sum(axis=0)) * paired),
        ):
            total[here] += change
            total[there] += change
    np.maximum(counts, 1, out=counts)
    greyness = np.square(shading / (colouring + COLOUR_NOISE * counts)) + np.float32(1e-4)
    highlights = rises * ((rises.min(axis=0) > 0) / counts) + FLAT * pixels
    cues = [
        (pixels, np.square(greyness)),
        (edges / counts + FLAT * pixels, greyness),
        (highlights, highlights.sum(axis=0)),
    ]
    return [(colours.compress(kept, axis=1), weights[kept]) for colours, weights in cues]


def _pool(cues: list[Cue], owners: np.ndarray | None, count: int) -> np.ndarray:
    """Each region's light, NaN where it has no sample."""

    def mean_chroma(weighted: list[Cue]) -> np.ndarray:
        products = np.concatenate([colours * weights for colours, weights in weighted])
        if owners is None:
            sums = products.sum(axis=1, dtype=np.float64)
        else:
            sums = np.array([np.bincount(owners, row, count) for row in products])
        with np.errstate(divide="ignore", invalid="ignore"):
            return _log_chroma(sums.reshape(len(cues), 3, count).prod(axis=0)) / len(cues)

    first = mean_chroma(cues).astype(np.float32)
    centres = first if owners is None else first.take(owners, axis=1)
    refined = []
    for colours, weights in cues:
        offsets = _log_chroma(colours) - centres
        tilt = np.exp(BLUE_TILT * np.clip(offsets[2] - offsets[0], -1, 1))
        distance = np.square(offsets).sum(axis=0) / NEAR**2
        refined.append((colours, weights * tilt / np.square(1 + distance)))
    return np.exp(mean_chroma(refined)).T


def _log_chroma(colours: np.ndarray) -> np.ndarray:
    logs = np.log(colours)
    return logs - logs.mean(axis=0)


AUTO_UNTRAINED = Untrained(
    family="auto_untrained",
    version=1,
    summary="Grey pixels, grey edges and highlights combined, with no training",
    estimate=estimate,
)
