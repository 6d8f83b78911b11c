"""Segmenters, map errors, corrected pictures and auto's map, on a 3 MP image."""

import os
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from imagecodecs import imread
from skimage.segmentation import slic

from benchmarks.harness import Figure, best_times
from benchmarks.images import LIGHT, photo
from ccdist.core.angles import recovery_error
from ccdist.core.frame import Frame, Preprocessing
from ccdist.core.guide import make_guide
from ccdist.core.maps import region_map_errors, region_means, resize_map, smooth_map
from ccdist.core.regions import WHOLE_IMAGE, Regions
from ccdist.core.rendering import to_preview
from ccdist.core.superpixels import segment
from ccdist.estimators import training
from ccdist.estimators.method import LearnedMap, Training
from ccdist.estimators.spec import Vocabulary, resolve

SHAPE = (1500, 2000)
PEER = "skimage slic at full size"


def figures() -> Iterator[Figure]:
    pixels = photo(*SHAPE)

    def fresh() -> Frame:
        """A frame that has cached nothing, so that preprocessing counts."""
        return Frame(pixels, Preprocessing(white_level=65535))

    truth = resize_map([[LIGHT, LIGHT[::-1]]], SHAPE)
    yield from _segmenters(fresh)
    yield from _maps(fresh, truth)
    yield _auto(fresh, truth)
    if folder := os.environ.get("CCDIST_TEST_DATA"):
        yield _best_possible_error(Path(folder, "mimo", "lab"))


def _segmenters(fresh: Callable[[], Frame]) -> Iterator[Figure]:
    picture = make_guide(fresh(), max(SHAPE)).colours
    for count in (30, 1000):
        peer, ours, veksler = best_times(
            lambda count=count: slic(picture, count),
            lambda count=count: segment(fresh(), count),
            lambda count=count: segment(fresh(), count, "veksler"),
            repeats=2,
        )
        yield Figure(f"{count} SLIC superpixels, 3 MP", ours, "s", PEER, peer, "10x")
        yield Figure(f"{count} graph-cut superpixels, 3 MP", veksler, "s", PEER, peer, "2 s")


def _maps(fresh: Callable[[], Frame], truth: np.ndarray) -> Iterator[Figure]:
    regions, scored = segment(fresh(), 30), np.ones(SHAPE, bool)
    estimates = np.random.default_rng(0).uniform(0.3, 1, (regions.count, 150, 3))
    ours, peer, correcting = best_times(
        lambda: region_map_errors(estimates, regions, truth, scored),
        lambda: recovery_error(estimates[:, 0][regions.labels], truth).mean(),
        lambda: to_preview(frame := fresh(), smooth_map(frame, regions, estimates[:, 0])),
        repeats=2,
    )
    yield Figure(
        "local_map_error of 150 estimators, 3 MP", ours, "s", "NumPy for one, x150", 150 * peer
    )
    yield Figure("smoothed map and corrected preview, 3 MP", correcting)


def _auto(fresh: Callable[[], Frame], truth: np.ndarray) -> Figure:
    # The size of the model, and so the time to apply it, does not depend on the training.
    (auto,) = resolve("auto:steps=1", Vocabulary(recipe="several_lights"))
    method = auto.method
    assert isinstance(method, LearnedMap)
    row = method.describe(fresh(), WHOLE_IMAGE, {}) | method.describe_truth(truth)
    model = training.fit(auto, Training(row, np.ones((1, 3)), np.zeros(1))).model
    (ours,) = best_times(lambda: method.paint(model, method.describe(fresh(), WHOLE_IMAGE, {}), {}))
    return Figure("auto's map of several lights, 3 MP", ours, target="30 ms")


def _best_possible_error(lab: Path) -> Figure:
    """The error that is left when each superpixel is given its own mean true light."""
    errors = []
    for file in sorted(lab.glob("img/*.png")):
        pixels, truth, mask = (
            imread(lab / part / file.name) for part in ("img", "groundtruth", "masks")
        )
        frame, scored = Frame(pixels, Preprocessing()), np.atleast_3d(mask)[..., 0] > 0
        labels = slic(make_guide(frame, max(frame.shape)).colours, 30, start_label=0)
        rivals = segment(frame, 30), Regions(labels.astype(np.int32), labels.max() + 1)
        errors.append(
            [
                region_map_errors(region_means(truth, each, scored)[:, None], each, truth, scored)[
                    0
                ]
                for each in rivals
            ]
        )
    ours, peer = np.mean(errors, axis=0).tolist()
    return Figure("best local_map_error on MIMO, 30 superpixels", ours, "°", PEER, peer, "+0.1°")
