"""Bayesian colour constancy with a histogram of reflectances.

After Rosenberg, Minka and Ladsariya (NIPS 2003) and Gehler et al. (CVPR 2008).

A reflectance is x = f / l, with the light l just bright enough that no x exceeds 1. Training
learns the probabilities m_k of 32 x 32 x 32 reflectance bins: each starts at 1, and gains
clip(n_k) from a region that has n_k pixels in it. Each of up to 128 candidate lights scores

    s(l) = sum_k clip(n_k) log m_k / sum_k clip(n_k) - sum_c log l_c,

and its posterior is proportional to exp(sharpness * s).

`clipping`: `rosenberg` (default) is clip(n) = 1 for n > 0; `gehler` is tanh(slope * n).
`slope`: for `gehler` only, tuned among 0.01, 0.1 and 1.
`prior`: the candidates are training lights (`empirical`, default) or fill their hull (`uniform`).
`loss`: `squared` (default) answers the posterior's mean chromaticity; `euclidean` the candidate
with the least expected distance in (r, g), as in Bleier et al. (2011).
`sharpness`: tuned among 2, 5 and 15. The papers use the pixel count, which picks the mode.

Images are reduced to 512 pixels a side. A description holds at most 4,096 colours, at 32 levels
of each channel's peak, with their pixel counts (20 KB).
"""

import numba
import numpy as np

from ccdist.core.columns import Columns, Ragged, take
from ccdist.core.frame import Frame, read_only
from ccdist.core.ragged import owners, reduce_rows, thin
from ccdist.core.regions import Regions
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.candidate_lights import PRIOR, candidate_lights
from ccdist.estimators.families.region_pixels import reduced_pixels, values_at
from ccdist.estimators.method import Learned, Model, Training
from ccdist.estimators.parameters import Parameter, Params, number, one_of
from ccdist.estimators.usability import signal_status, usable

MAX_SIZE = 512
MAX_COLOURS = 4096
LEVELS = 32
BINS = 32
BLOCK_ROWS = 1024

# Just under LEVELS, and irrational, so that no ratio of integer pixels lies on a boundary.
_LEVEL_SCALE = LEVELS - np.pi / 1000


def _describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    image, pixels, status = reduced_pixels(frame, regions, MAX_SIZE)
    colours = values_at(image, pixels)
    peaks = reduce_rows(np.maximum, colours)
    has_signal = peaks.min(axis=1) > 0
    peaks[~has_signal] = np.inf
    scales = np.repeat(_LEVEL_SCALE / peaks.astype(np.float64), colours.lengths, axis=0)
    shape = (regions.count, LEVELS, LEVELS, LEVELS)
    levels = (colours.values * scales).astype(np.int64)
    codes = np.ravel_multi_index((owners(colours), *levels.T), shape)
    codes, counts = np.unique(codes, return_counts=True)
    offsets = np.searchsorted(codes, np.arange(regions.count + 1) * LEVELS**3)
    kept = thin(Ragged(np.arange(len(codes)), offsets), MAX_COLOURS)
    distinct = np.stack(np.unravel_index(codes[kept.values], shape)[1:], axis=1)
    return {
        "status": signal_status(status, has_signal),
        "peak": np.where(has_signal[:, None], peaks, np.float32(1)),
        "colours": Ragged(distinct.astype(np.uint8), kept.offsets),
        "counts": Ragged(counts[kept.values].clip(max=65535).astype(np.uint16), kept.offsets),
    }


def _fit(training: Training, params: Params) -> Model:
    descriptions, lights = usable(training)
    histogram = np.ones(BINS**3, np.float32)
    _visit(descriptions, _peak_reflectances(descriptions, lights[:, None]), params, histogram, True)
    return {
        "log_probability": np.log(histogram / histogram.sum()),
        "lights": candidate_lights(lights, params["prior"]),
    }


def _predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    lights, status = model["lights"], descriptions["status"]
    distances = np.linalg.norm(lights[:, None, :2] - lights[:, :2], axis=-1)
    log_probability = model["log_probability"].copy()
    answers = np.empty((len(status), 3))
    for start in range(0, len(status), BLOCK_ROWS):
        rows = np.arange(start, min(start + BLOCK_ROWS, len(status)))
        block = take(descriptions, rows)
        peaks = _peak_reflectances(block, lights)
        # A channel's peak reflectance is proportional to 1 / l_c.
        scores = _visit(block, peaks, params, log_probability, False)
        scores += np.log(peaks[..., 0] * peaks[..., 1] * peaks[..., 2])
        posterior = np.exp(params["sharpness"] * (scores - scores.max(axis=1, keepdims=True)))
        if params["loss"] == "squared":
            answers[rows] = posterior @ lights
        else:
            answers[rows] = lights[(posterior @ distances).argmin(axis=1)]
    return Estimates.of(answers, status)


def _peak_reflectances(descriptions: Columns, lights: np.ndarray) -> np.ndarray:
    """Each channel's highest reflectance (row, light, 3), the largest of the three being 1."""
    peaks = descriptions["peak"][:, None] / lights
    return peaks / np.maximum(np.maximum(peaks[..., :1], peaks[..., 1:2]), peaks[..., 2:])


def _visit(
    descriptions: Columns, peaks: np.ndarray, params: Params, table: np.ndarray, learn: bool
) -> np.ndarray:
    """The clip-weighted mean (row, light) of `table` over the occupied bins.

    With `learn`, the weights are added to the table instead.
    """
    slope = params["slope"]
    gehler = params["clipping"] == "gehler"
    clip = np.tanh(slope * np.arange(8 / slope + 1)) if gehler else np.arange(2)
    colours, counts = descriptions["colours"], descriptions["counts"]
    means = np.zeros(peaks.shape[:2])
    _visit_bins(
        np.array(colours.values.T, order="C"),
        read_only(counts.values, np.uint16),
        read_only(counts.offsets, np.int64),
        np.ascontiguousarray(peaks * (BINS / LEVELS), np.float32),
        clip.astype(np.float32), table, learn, means,
        np.empty(MAX_COLOURS, np.uint16), np.zeros(BINS**3, np.uint32),
    )  # fmt: skip
    return means


@numba.njit(cache=True, nogil=True, error_model="numpy")
def _visit_bins(
    levels: np.ndarray, counts: np.ndarray, offsets: np.ndarray, steps: np.ndarray,
    clip: np.ndarray, table: np.ndarray, learn: bool, means: np.ndarray,
    bins: np.ndarray, filled: np.ndarray,
) -> None:  # fmt: skip
    half, most, mark = np.float32(0.5), np.uint32(len(clip) - 1), 0
    for row in range(len(means)):
        first, last = offsets[row], offsets[row + 1]
        red, green, blue = levels[0][first:last], levels[1][first:last], levels[2][first:last]
        pixels = counts[first:last]
        for light in range(means.shape[1] if last > first else 0):
            to_r, to_g, to_b = steps[row, light, 0], steps[row, light, 1], steps[row, light, 2]
            for i in range(len(red)):
                r = np.int32((np.float32(red[i]) + half) * to_r)
                g = np.int32((np.float32(green[i]) + half) * to_g)
                b = np.int32((np.float32(blue[i]) + half) * to_b)
                bins[i] = (r * BINS + g) * BINS + b
            total = weights = np.float32(0)
            if most == 1 and not learn:
                # Only presence counts, so marking the bins with a new number takes one pass.
                mark += 1
                for i in range(len(red)):
                    k = bins[i]
                    weight = clip[np.uint32(filled[k] != mark)]
                    filled[k] = mark
                    total += weight * table[k]
                    weights += weight
            else:
                for i in range(len(red)):
                    filled[bins[i]] += pixels[i]
                for i in range(len(red)):
                    # An emptied bin gives its later colours no weight, and is ready for reuse.
                    k = bins[i]
                    weight = clip[min(filled[k], most)]
                    filled[k] = 0
                    total += weight * table[k]
                    weights += weight
                    if learn:
                        table[k] += weight
            means[row, light] = total / weights


def _canonical(params: Params) -> Params:
    return params if params["clipping"] == "gehler" else {**params, "slope": 1}


BAYESIAN = Learned(
    family="bayesian",
    version=2,
    summary="The posterior mean light, given a learned histogram of reflectances",
    parameters=(
        Parameter("clipping", "rosenberg", one_of("rosenberg", "gehler")),
        Parameter("slope", 0.1, number(0.001, 100), candidates=(0.01, 0.1, 1)),
        PRIOR,
        Parameter("loss", "squared", one_of("squared", "euclidean")),
        Parameter("sharpness", 5, number(0, 1e9, above=True), candidates=(2, 5, 15)),
    ),
    canonical=_canonical,
    describe=_describe,
    fit=_fit,
    predict=_predict,
)
