"""The Minkowski family through `ccdist.estimate` on one core, preprocessing included."""

import time
from collections.abc import Iterator
from functools import partial

import cv2
import numpy as np

import ccdist
from benchmarks.baselines import MEMBERS, SWEEP, opencv_sweep, scipy_loop
from benchmarks.harness import Figure, best_times
from benchmarks.images import chart, photo
from ccdist.core.frame import Frame, Preprocessing
from ccdist.core.superpixels import segment

SIZES = {"2 MP": (1153, 1731), "3 MP": (1459, 2193), "24 MP": (4000, 6000)}
SWEEPS = [
    ("2 MP", "uint8", False),
    ("3 MP", "uint16", False),
    ("3 MP", "uint16", True),
    ("3 MP", "float32", False),
    ("24 MP", "uint16", False),
]


def figures() -> Iterator[Figure]:
    yield from sweeps(SWEEPS)
    image = photo(*SIZES["3 MP"], seed=1)
    yield _beside_scipy(image)
    yield from _superpixels(image)
    yield from single_estimates(["uint8", "uint16", "float32"])
    yield _thumbnails()


def _estimate(image: np.ndarray, spec: str, **options: np.ndarray | None) -> np.ndarray:
    white_level = 1 if image.dtype.kind == "f" else None
    return ccdist.estimate(image, spec, white_level=white_level, **options).values


def sweeps(cases: list[tuple[str, str, bool]]) -> Iterator[Figure]:
    for size, dtype, masked in cases:
        image = photo(*SIZES[size], dtype, seed=1)
        exclude = chart(*SIZES[size]) if masked else None
        ours, theirs = best_times(
            partial(_estimate, image, SWEEP, exclude=exclude),
            partial(opencv_sweep, image, exclude=exclude),
            repeats=1 if size == "24 MP" else 3,
        )
        work = f"143-estimator sweep, {size} {dtype}{', masked' if masked else ''}"
        yield Figure(work, ours, peer="OpenCV", peer_value=theirs, target="10x")


def _beside_scipy(image: np.ndarray) -> Figure:
    (ours,) = best_times(partial(_estimate, image, SWEEP))
    start = time.perf_counter()
    scipy_loop(image, MEMBERS[::11])
    theirs = 11 * (time.perf_counter() - start)
    peer = "a SciPy loop (every 11th estimator timed)"
    return Figure("143-estimator sweep, 3 MP uint16", ours, peer=peer, peer_value=theirs)


def _superpixels(image: np.ndarray) -> Iterator[Figure]:
    for count in (30, 1000):
        labels = segment(Frame(image, Preprocessing(white_level=65535)), count, "slic").labels
        ours, whole = best_times(
            partial(_estimate, image, SWEEP, regions=labels), partial(_estimate, image, SWEEP)
        )
        work = f"143-estimator sweep, 3 MP, {count:,} superpixels"
        yield Figure(
            work, ours, peer="the whole image", peer_value=whole, target="at most 1.5x its time"
        )


def single_estimates(dtypes: list[str]) -> Iterator[Figure]:
    for dtype in dtypes:
        image = photo(*SIZES["3 MP"], dtype, seed=1)
        for order, p, sigma in ((1, 1, 1), (2, 6, 2)):
            spec = f"grey_edge:order={order},p={p},sigma={sigma}"
            ours, theirs = best_times(
                partial(_estimate, image, spec), partial(opencv_sweep, image, [(order, p, sigma)])
            )
            yield Figure(
                f"{spec}, 3 MP {dtype}", ours, peer="OpenCV", peer_value=theirs, target="3x"
            )
        if dtype != "float32":  # which GrayworldWB does not take
            ours, theirs = best_times(
                partial(_estimate, image, "grey_world"),
                partial(cv2.xphoto.createGrayworldWB().balanceWhite, image),
                repeats=20,
            )
            peer = "cv2.xphoto.GrayworldWB"
            yield Figure(
                f"grey_world, 3 MP {dtype}", ours, peer=peer, peer_value=theirs, target="2x"
            )


def _thumbnails() -> Figure:
    images = [photo(32, 48, np.uint8, seed) for seed in range(100)]
    ours, theirs = best_times(
        lambda: [_estimate(image, SWEEP) for image in images],
        lambda: [opencv_sweep(image) for image in images],
        repeats=2,
    )
    return Figure("143-estimator sweep, 100 thumbnails", ours, peer="OpenCV", peer_value=theirs)
