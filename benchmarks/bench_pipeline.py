"""From PNG files to a published table, through each interface, beside a hand-written pool."""

import multiprocessing
import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import cv2
import numpy as np

import ccdist
from benchmarks.baselines import SWEEP, opencv_sweep
from benchmarks.harness import Figure, best_times, run_command, time_once
from benchmarks.images import photo

PHOTOS, THUMBNAILS, DISTINCT = 200, 2000, 8
POOL = "pool of 2 with OpenCV"


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        small = _write(folder / "thumbnails", THUMBNAILS, 40, 56)
        large = _write(folder / "photos", PHOTOS, 1460, 2056)
        yield from _first_run(folder, small)
        for dataset, what in ((large, "200 PNGs of 3 MP"), (small, "2,000 thumbnails")):
            yield from _whole_job(folder, dataset, what, targets=dataset == large)
        yield from _every_estimator(folder)
        store = folder / "thumbnails.ccdist"
        quick = {"--help": "0.3 s", f"run {store}": "2 s", f"table {store}": "1.5 s"}
        names = ("`ccdist --help`", "a run with nothing to do, 2,000 images", "`ccdist table`")
        for name, (words, target) in zip(names, quick.items(), strict=True):
            (seconds,) = best_times(lambda words=words: run_command(*words.split()), repeats=3)
            yield Figure(name, seconds, target=target)


def _whole_job(folder: Path, dataset: Path, what: str, *, targets: bool) -> Iterator[Figure]:
    pool = time_once(lambda: _pool(dataset))
    store, other = dataset.with_suffix(".ccdist"), folder / f"{dataset.name}-other.ccdist"
    job = ("--workers", 2, "-e", SWEEP)

    def figure(work: str, call: Callable[[], object], target: str = "") -> Figure:
        return Figure(f"{what}, {work}", time_once(call), "s", POOL, pool, target * targets)

    yield figure("command", lambda: run_command("run", dataset, "--store", store, *job), "3x")
    run_command("run", dataset, "--store", other, "-e", "do_nothing")
    yield figure("already in the store, command", lambda: run_command("run", other, *job), "7x")
    # Another black level makes the same work again.
    settings = {"workers": 2, "estimators": SWEEP, "black_level": 1}
    yield figure("already in the store, Python", lambda: ccdist.run(other, **settings))
    flow = ("--black-level", 2, "--prefect", *job)
    yield figure(
        "already in the store, flow and its server", lambda: run_command("run", other, *flow)
    )


def _every_estimator(folder: Path) -> Iterator[Figure]:
    if "CCDIST_TEST_DATA" not in os.environ:
        return
    run = ("run", Path(os.environ["CCDIST_TEST_DATA"], "gehler-shi-thumbs"), "--workers", 2)
    run_command(
        *run, "--store", folder / "warm-all", "-e", "all", "--where", "fold=1", "--folds", 2
    )
    for spec, target in ((SWEEP, ""), ("all", "120 s"), ("auto", "")):
        store = tempfile.mkdtemp(dir=folder)
        seconds = time_once(lambda s=spec, at=store: run_command(*run, "--store", at, "-e", s))
        name = "the sweep" if spec == SWEEP else f"`{spec}`, training included"
        yield Figure(f"the 568 Gehler-Shi thumbnails, {name}", seconds, target=target)


def _first_run(folder: Path, dataset: Path) -> Iterator[Figure]:
    """Compiling is the difference between a run with an empty kernel cache and the next."""
    for name, words in (("the sweep", ("run", dataset, "-e", SWEEP)), ("the demo", ("demo",))):
        cache = {"NUMBA_CACHE_DIR": str(folder / f"kernels for {name}")}
        place = "--out" if words[0] == "demo" else "--store"
        cold, warm = (
            time_once(
                lambda w=words, a=(place, folder / f"{name} {n}"), c=cache: run_command(*w, *a, **c)
            )
            for n in range(2)
        )
        yield Figure(f"compiling in a first run of {name}", cold - warm, target="20 s")
    run_command("run", dataset, "--store", folder / "warm.ccdist", "-e", SWEEP)


def _write(folder: Path, count: int, height: int, width: int) -> Path:
    """Every name is decoded and estimated for itself, so links serve as well as copies."""
    folder.mkdir()
    for number in range(count):
        path = folder / f"{number:05}.png"
        if number < DISTINCT:
            cv2.imwrite(str(path), photo(height, width, np.uint16, 100 + number)[..., ::-1])
        else:
            os.link(folder / f"{number % DISTINCT:05}.png", path)
    rows = (f"{number:05}.png,0.5,1,0.6\n" for number in range(count))
    (folder / "manifest.csv").write_text("image,r,g,b\n" + "".join(rows))
    return folder


def _pool(dataset: Path) -> None:
    with multiprocessing.get_context("spawn").Pool(2) as pool:
        pool.map(_decode_and_sweep, sorted(map(str, dataset.glob("*.png"))))


def _decode_and_sweep(path: str) -> np.ndarray:
    return opencv_sweep(cv2.imread(path, cv2.IMREAD_UNCHANGED))[:, ::-1]
