"""`auto` under one light, with truth to learn from.

Two learners look at a thumbnail: filters over fourteen weighted log-chroma histograms, after FFCC,
and a small network over the set of pixels. Both train on varied crops, and the estimate is a
weighted mean of their answers in log-chroma.

Six members train apart, each without a sixth of the training scenes. Their errors on what they
left out calibrate the extra `uncertainty`: a bound in degrees that holds for about 90% of new
images. It is NaN if there was only one scene to learn from.

A description is a 16-bit thumbnail of at most 64 x 64 pixels: 24 KB.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from ccdist.core.angles import recovery_error
from ccdist.core.columns import Columns, Ragged
from ccdist.core.frame import Frame
from ccdist.core.regions import Regions
from ccdist.estimators.calibration import bound, calibrate
from ccdist.estimators.chroma import to_rgb, to_uv
from ccdist.estimators.estimates import Estimates
from ccdist.estimators.families.auto.one_light.filters import Grid, apply_filters, fit_filters
from ccdist.estimators.families.auto.one_light.network import apply_networks, fit_network
from ccdist.estimators.families.auto.one_light.pixels import FULL_SCALE, Pixels, is_lit
from ccdist.estimators.method import Ensemble, Learned, Model, Training
from ccdist.estimators.network import layers_of, named
from ccdist.estimators.parameters import Parameter, Params, integer
from ccdist.estimators.thumbnails import make_thumbnails
from ccdist.estimators.training import inner_folds
from ccdist.estimators.usability import signal_status, usable_rows

SIDE = 64
MEMBERS = 6
MEMBER_ROWS = 1000  # each member's own sample of a large set, which bounds its time and memory
USUAL_ROWS = 320  # a member with this many takes `steps` steps; others, by the square root
NETWORK_STEPS_PER_FILTER_STEP = 10
NETWORK_SHARE = 0.35
BATCH_PIXELS = 16_384


def describe(frame: Frame, regions: Regions, params: Params) -> Columns:
    thumbnails, status = make_thumbnails(frame, regions, SIDE)
    pixels = thumbnails.pixels
    stored = np.rint(pixels.values * FULL_SCALE).astype(np.uint16)
    lit = np.logical_or.reduceat(is_lit(stored / np.float32(FULL_SCALE)), pixels.offsets[:-1])
    return {
        "thumbnail": Ragged(stored, pixels.offsets),
        "width": thumbnails.widths,
        "status": signal_status(status, lit),
    }


def fit_member(training: Training, params: Params, index: int) -> Model:
    """A one-network model, with its `doubts` and `errors` on the fold that it left out."""
    rng = np.random.default_rng(index)
    rows = usable_rows(training)
    lights = to_uv(training.truth)
    span = np.quantile(lights[rows], [0, 1], axis=0)
    folds = inner_folds(training.groups[rows], MEMBERS)
    held_out = folds[index] if index < len(folds) else np.zeros(len(rows), bool)
    inside = rng.permutation(rows[~held_out])[:MEMBER_ROWS]
    outside = rng.permutation(rows[held_out])[:MEMBER_ROWS]

    pixels = Pixels.of(training.descriptions, inside)
    steps = params["steps"] * np.sqrt(len(inside) / USUAL_ROWS)
    filter_steps = int(np.ceil(steps / NETWORK_STEPS_PER_FILTER_STEP))
    filters = fit_filters(pixels, lights[inside], Grid.around(span), filter_steps, rng)
    network = fit_network(pixels, lights[inside], span.mean(axis=0), int(np.ceil(steps)), rng)
    model = {"span": span, "filters": filters, **named("network0", network)}
    uv, doubts = _answer(model, training.descriptions, outside)
    return {
        **model,
        "doubts": doubts,
        "errors": recovery_error(to_rgb(uv), training.truth[outside]),
    }


def assemble(members: Sequence[Model], training: Training, params: Params) -> Model:
    """The filters are linear, so their mean stands for all; the networks are kept apart."""
    doubts, errors = (
        np.concatenate([each[name] for each in members]) for name in ("doubts", "errors")
    )
    model = {
        "span": members[0]["span"],
        "filters": np.mean([member["filters"] for member in members], axis=0),
        "calibration": calibrate(doubts, errors),
    }
    for index, member in enumerate(members):
        model |= named(f"network{index}", layers_of("network0", member))
    return model


def predict(model: Model, descriptions: Columns, params: Params) -> Estimates:
    status = descriptions["status"]
    uv, doubts = _answer(model, descriptions, np.arange(len(status)))
    return Estimates.of(to_rgb(uv), status, uncertainty=bound(model["calibration"], doubts))


def _answer(model: Model, descriptions: Columns, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Lights in uv, and doubts: what each learner expects to miss by, and how far they disagree."""
    networks = [layers for i in range(MEMBERS) if (layers := layers_of(f"network{i}", model))]
    uv, doubts = np.empty((len(rows), 2)), np.empty(len(rows))
    for batch in _batches_of_one_size(descriptions["thumbnail"].lengths[rows]):
        pixels = Pixels.of(descriptions, rows[batch])
        second, miss = apply_networks(networks, pixels, model["span"].mean(axis=0))
        first, spread = apply_filters(model["filters"], pixels, model["span"], second)
        uv[batch] = first + NETWORK_SHARE * (second - first)
        doubts[batch] = spread + (miss + np.linalg.norm(second - first, axis=1)) / 2
    return uv, doubts


def _batches_of_one_size(lengths: np.ndarray) -> Iterator[np.ndarray]:
    for length in np.unique(lengths):
        same = np.flatnonzero(lengths == length)
        # A row's histograms take about as much room as 256 pixels do.
        size = BATCH_PIXELS // max(length, 256)
        yield from np.split(same, range(size, len(same), size))


AUTO_ONE_LIGHT = Learned(
    family="auto_one_light",
    version=2,
    summary="Histogram filters and a pixel-set network, with a calibrated uncertainty",
    parameters=(Parameter("steps", 4000, integer(1, 100_000)),),
    describe=describe,
    fit=Ensemble(lambda params, rows: MEMBERS, fit_member, assemble),
    predict=predict,
)
