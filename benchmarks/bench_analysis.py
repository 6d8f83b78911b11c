"""Opening, summarising and reporting large result sets, read from a store on disk."""

import multiprocessing
import resource
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import MISSING, fields
from pathlib import Path

import numpy as np
import xarray as xr

import ccdist
from benchmarks.harness import Figure, best_times
from ccdist.core.angles import recovery_error, reproduction_error, unit
from ccdist.store.commits import Commit, try_commit
from ccdist.store.objects import Store
from ccdist.store.snapshots import create_snapshot, finish_snapshot, rows_per_chunk, write_rows

LIGHTS = 5


def write_store(location: str, images: int, estimators: int) -> None:
    """A store without pixels: a grey edge sweep's invented results on scenes under five lights."""
    random = np.random.default_rng(0)
    height = min(rows_per_chunk(estimators), images)
    truth = unit(random.uniform(0.3, 1, (height, 3)))
    noise = random.normal(0, np.linspace(0.04, 0.1, estimators)[:, None], (height, estimators, 3))
    estimate = unit(truth[:, None] * np.exp(noise))
    block = {
        "estimate": estimate,
        "truth": truth,
        "status": np.zeros((height, estimators), np.uint8),
        "recovery_error": recovery_error(estimate, truth[:, None]),
        "reproduction_error": reproduction_error(estimate, truth[:, None]),
    }
    sweep = np.indices((3, estimators // 15, 5)).reshape(3, -1) + np.array([[0], [1], [1]])
    labels = np.array([f"grey_edge:order={o},p={p},sigma={s}" for o, p, s in sweep.T], object)
    on_estimator = {"estimator": labels, "key": labels}
    on_estimator["algorithm"] = np.full(estimators, "grey_edge", object)
    on_estimator |= dict(zip(("order", "p", "sigma"), sweep.astype(float), strict=True))
    store = Store(location)
    store.create()
    on_rows = dict.fromkeys(_names(range(0)), np.dtype(object))
    name = create_snapshot(store, "image", images, list(block), on_rows, on_estimator, {})
    for start in range(0, images, height):
        rows = range(start, min(start + height, images))
        write_rows(store, name, start, {k: v[: len(rows)] for k, v in block.items()} | _names(rows))
    finish_snapshot(store, name, "")
    known = {"number": 1, "images": images, "snapshots": {"image": name}, "objects": [name]}
    known["recipe"] = "untrained"
    others = (each for each in fields(Commit) if each.default is MISSING and each.name not in known)
    try_commit(store, Commit(**known, **{each.name: each.type() for each in others}))


def _names(rows: range) -> dict[str, np.ndarray]:
    names = {
        "image": [f"scene{row // LIGHTS}/light{row % LIGHTS}" for row in rows],
        "scene": [f"scene{row // LIGHTS}" for row in rows],
        "illuminant": [f"light{row % LIGHTS}" for row in rows],
        "camera": ["camera"] * len(rows),
        "fold": [str(row // LIGHTS % 3) for row in rows],
    }
    return {name: np.array(values, object) for name, values in names.items()}


def plain_xarray(results: xr.Dataset) -> None:
    """The same statistics, and pooled r alone, as one would write them in a notebook."""
    errors = results["recovery_error"].load()
    quantiles = errors.quantile([0.25, 0.5, 0.75, 0.95], "image", method="hazen")
    errors.where(errors <= quantiles[0]).mean("image")
    errors.where(errors >= quantiles[2]).mean("image")
    errors.mean("image"), errors.max("image"), (errors**2).mean("image")
    xr.corr(errors, results["reproduction_error"].load(), "image")


def summarise(location: str) -> None:
    results = ccdist.open_results(location)
    results.cc.summary().compute()
    results.cc.correlation().compute()


def report(location: str) -> None:
    from ccdist.pipeline.published import Published
    from ccdist.report.page import write_report

    class WithoutPixels(Published):
        def view(self, image: str) -> None:
            return None

    write_report(WithoutPixels.open(location), f"{location}.html")


def _measure(work: Callable[[str], None], location: str) -> tuple[float, float]:
    start = time.perf_counter()
    work(location)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return seconds, peak / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def alone(work: Callable[[str], None], location: str) -> tuple[float, float]:
    """Seconds and peak gigabytes, in a process of its own."""
    # A spawned process would inherit this one's peak; the fork server starts small.
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_measure, work, location).result()


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder:
        write_store(usual := f"{folder}/usual", 100_000, 150)
        results = ccdist.open_results(usual)
        label = "grey_edge:order=1,p=6,sigma=2"
        opening, one, full, plain = best_times(
            lambda: ccdist.open_results(usual),
            lambda: results.cc.sel(estimator=label).cc.summary().compute(),
            lambda: summarise(usual),
            lambda: plain_xarray(ccdist.open_results(usual)),
            repeats=2,
        )
        size = "100,000 images x 150 estimators"
        yield Figure(f"open_results, {size}", opening, target="under 0.5 s")
        yield Figure("one estimator's summary", one, target="under 0.2 s")
        yield Figure(
            "open, summary and correlations",
            full,
            "s",
            "plain xarray, without r within scenes",
            plain,
            "under 5 s",
        )
        yield Figure("its peak memory", alone(summarise, usual)[1], "GB", target="under 2 GB")

        write_store(wide := f"{folder}/wide", 100_000, 300)
        yield Figure("report, 100,000 images x 300 estimators", alone(report, wide)[0])
        megabytes = Path(f"{wide}.html").stat().st_size / 1e6
        yield Figure("its size, without pictures of images", megabytes, "MB", target="under 10 MB")

        write_store(tall := f"{folder}/tall", 1_000_000, 150)
        seconds, peak = alone(summarise, tall)
        yield Figure("open, summary and correlations, 1,000,000 images x 150 estimators", seconds)
        yield Figure("its peak memory", peak, "GB", target="under 2 GB")
