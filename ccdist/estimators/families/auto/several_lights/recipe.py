"""`auto` where the truth is a map: small networks answer for each cell of a coarse grid.

Every member of the ensemble has three networks, whose mistakes differ. One sees only a cell's
surroundings, and so cannot learn scenes by heart; one sees the whole image too; and one sees it
relative to a first guess, and so carries over to new lights.
Most members leave some scenes out, and their errors there calibrate the uncertainty.
A description, with its truth, is under 170 KB.
"""

import math
from collections.abc import Sequence

import numpy as np

from ccdist.core.angles import recovery_error
from ccdist.core.columns import Columns
from ccdist.core.status import Status
from ccdist.estimators import network
from ccdist.estimators.calibration import bound, calibrate
from ccdist.estimators.chroma import to_rgb
from ccdist.estimators.estimates import Painting
from ccdist.estimators.families.auto.several_lights.cells import (
    COLOUR,
    Cells,
    describe,
    describe_truth,
)
from ccdist.estimators.families.auto.several_lights.copies import Survey, pick, survey, vary
from ccdist.estimators.families.auto.several_lights.features import (
    View,
    features,
    light_prior,
    log_chroma,
)
from ccdist.estimators.method import Ensemble, LearnedMap, Model, NothingToLearnError, Training
from ccdist.estimators.parameters import Parameter, Params, integer
from ccdist.estimators.training import inner_folds

MEMBERS = 6
CALIBRATION_FOLDS = 5
VIEWS = {
    "near": View(wide=False, relative=False),
    "wide": View(wide=True, relative=False),
    "wide_relative": View(wide=True, relative=True),
}
HIDDEN = (48, 48)
BATCH = 128
CELLS_PER_COPY = 100
IMAGES_SURVEYED = 150
GAIN = 10  # networks answer in tenths of a unit of chroma, which keeps their outputs near 1


def _fit_member(training: Training, params: Params, index: int) -> Model:
    rows, descriptions = _usable(training), training.descriptions
    usual = _survey(training, rows)
    prior = light_prior(usual.lights)
    folds = inner_folds(training.groups[rows], CALIBRATION_FOLDS)
    held_out = folds[index] if index < len(folds) else np.zeros(len(rows), bool)
    random, inside = np.random.default_rng(index), rows[~held_out]
    # A large training set has more to teach.
    steps = round(params["steps"] * math.sqrt(max(1, len(inside) / 60)))
    samples: dict[str, list[np.ndarray]] = {name: [] for name in VIEWS}
    for turn, row in enumerate(np.resize(inside, len(inside) + steps // 5)):
        cells = Cells.of(descriptions, row)
        cells = cells if turn < len(inside) else vary(cells, usual, random)
        picks = pick(cells, CELLS_PER_COPY, random)
        seen = features(cells.cues, prior, picks)
        truth = log_chroma(cells.light).reshape(2, -1)[:, picks].T
        for name, view in VIEWS.items():
            samples[name].append(np.hstack([seen.inputs(view), truth - seen.origin(view)]))
    member: Model = {"prior": prior}
    for name in VIEWS:
        table = np.concatenate(samples.pop(name))
        layers = _train(table[:, :-2], table[:, -2:], steps, random)
        member |= network.named(name, [array[None] for array in layers])
    trials = [_trial(member, Cells.of(descriptions, row)) for row in rows[held_out]]
    return member | {"trials": np.reshape(trials, (-1, 2))}


def _assemble(members: Sequence[Model], training: Training, params: Params) -> Model:
    model = {name: np.concatenate([member[name] for member in members]) for name in members[0]}
    calibration = calibrate(*model.pop("trials").T)
    return model | {"prior": members[0]["prior"], "calibration": calibration}


def _paint(model: Model, description: Columns, params: Params) -> Painting:
    status = Status(description["status"][0])
    if status != Status.OK:
        return Painting(np.full(3, np.nan), status, {"uncertainty": np.nan})
    lights, doubt = _answer(model, Cells.of(description, 0))
    return Painting(lights, extras={"uncertainty": float(bound(model["calibration"], doubt))})


def _usable(training: Training) -> np.ndarray:
    descriptions = training.descriptions
    rows = np.flatnonzero(descriptions["status"] == Status.OK)
    rows = rows[[bool(descriptions["light"][row].reshape(4, -1)[3].any()) for row in rows]]
    if not len(rows):
        raise NothingToLearnError
    return rows


def _survey(training: Training, rows: np.ndarray) -> Survey:
    rows = rows[:: math.ceil(len(rows) / IMAGES_SURVEYED)]
    return survey([Cells.of(training.descriptions, row) for row in rows], training.groups[rows])


def _train(
    inputs: np.ndarray, targets: np.ndarray, steps: int, random: np.random.Generator
) -> network.Layers:
    """A network from raw inputs to a chroma and the log of its own likely miss."""
    mean, centre = inputs.mean(axis=0), targets.mean(axis=0)
    scale = 1 / (inputs.std(axis=0) + 1e-3)
    inputs, targets = np.ascontiguousarray((inputs - mean) * scale), GAIN * (targets - centre)
    layers = network.new_layers([len(mean), *HIDDEN, 3], random)
    adam = network.Adam(layers, steps=steps, rate=0.008, decay=0.2)
    noise = 0.1 * random.standard_normal((17 * BATCH, len(mean)), np.float32)
    for start in random.integers(len(noise) - BATCH, size=steps):
        batch = random.integers(len(inputs), size=BATCH)
        values = network.forward(layers, inputs[batch] + noise[start : start + BATCH])
        misses = values[-1][:, :2] - targets[batch]
        surprise = values[-1][:, 2:] - np.log(np.linalg.norm(misses, axis=1, keepdims=True) + 0.05)
        slopes = network.distance_gradient(misses, 0.05), 0.2 * np.tanh(surprise) / BATCH
        adam.step(network.backward(layers, values, np.hstack(slopes))[0])
    # Folding the scaling into the outer layers leaves a plain network to store.
    layers[0] *= scale[:, None]
    layers[1] -= mean @ layers[0]
    layers[-2][:, :2] /= GAIN
    layers[-1][:2] = layers[-1][:2] / GAIN + centre
    return layers


def _answer(model: Model, cells: Cells) -> tuple[np.ndarray, float]:
    """The members' mean lights (y, x, 3), and a doubt that means the same for one or for all."""
    seen = features(cells.cues, model["prior"], slice(None))
    answers = []
    for name, view in VIEWS.items():
        inputs, offset = seen.inputs(view), np.pad(seen.origin(view), (0, 1))
        members = zip(*network.layers_of(name, model), strict=True)
        answers.append([network.forward(list(layers), inputs)[-1] + offset for layers in members])
    outputs = np.array(answers)  # (view, member, cell, output)
    chromas = outputs[..., :2].mean(axis=(0, 1)).clip(-10, 10)
    weights = np.sqrt(cells.cues[COLOUR].sum(axis=0)).ravel()
    # Errors grow with the networks' own forecast, their discord, and the contrast of the lights.
    forecast = np.exp(outputs[..., 2].mean(axis=(0, 1)).clip(-5, 5))
    variances = outputs.var(axis=0)
    discord = np.sqrt(variances[..., 0] + variances[..., 1]).mean(axis=0)
    contrast = np.linalg.norm(chromas - np.average(chromas, 0, weights), axis=-1)
    doubt = np.average(forecast + GAIN * (discord + contrast / 2), weights=weights)
    return to_rgb(chromas).reshape(*cells.known.shape, 3), float(doubt)


def _trial(member: Model, cells: Cells) -> tuple[float, float]:
    """A member's doubt about an image that it has not seen, and its mean error in degrees."""
    lights, doubt = _answer(member, cells)
    errors = recovery_error(lights, np.moveaxis(np.exp(cells.light), 0, -1))
    return doubt, float(np.average(errors, weights=cells.known))


AUTO_SEVERAL_LIGHTS = LearnedMap(
    family="auto_several_lights",
    version=1,
    summary="A smooth map of several lights, from small networks over a grid of cells",
    parameters=(Parameter("steps", 1500, integer(1, 20_000)),),
    describe=describe,
    describe_truth=describe_truth,
    fit=Ensemble(lambda params, rows: MEMBERS, _fit_member, _assemble),
    paint=_paint,
)
