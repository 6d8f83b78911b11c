"""Whole commands on large inputs: time against count, and the peak memory of every process.

CCDIST_BENCH_SCALE=0.1 makes every input a tenth of its size. Memory is read from Linux's /proc.
"""

import os
import re
import shutil
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import imagecodecs
import numpy as np
import pandas as pd
import psutil

from benchmarks.harness import Figure
from benchmarks.images import LIGHT, photo
from ccdist.pipeline.cluster import local_client
from ccdist.pipeline.executor import Executor, Step, Task
from ccdist.pipeline.observer import Observer
from ccdist.store.objects import Store

SCALE = float(os.environ.get("CCDIST_BENCH_SCALE", "1"))
THUMBNAIL, LARGE = (48, 64), (1500, 2000)
LARGE_MB = LARGE[0] * LARGE[1] * 3 * 2 / 1e6
ESTIMATORS = ["grey_world", "white_patch", "shades_of_grey", "grey_edge"]
WORKER_LIMIT, DRIVER_LIMIT = "under 1,000 MB", "under 2,000 MB"


@dataclass(frozen=True)
class Cost:
    """Wall time, and peak resident MB. The driver's process also holds the scheduler."""

    seconds: float
    driver: float
    worker: float

    def figures(self, work: str, *, with_workers: bool = True) -> Iterator[Figure]:
        yield Figure(work, self.seconds)
        yield Figure("... the driver's peak memory", self.driver, "MB", target=DRIVER_LIMIT)
        if with_workers:
            yield Figure("... a worker's peak memory", self.worker, "MB", target=WORKER_LIMIT)


def figures() -> Iterator[Figure]:
    parts = (warm_up, thumbnails, large_images, two_workers, result_rows, superpixels, scheduler)
    for part in parts:
        with tempfile.TemporaryDirectory(prefix="ccdist-scale-") as folder:
            yield from part(Path(folder))


def warm_up(folder: Path) -> Iterator[Figure]:
    frames = write_frames(folder, 2, THUMBNAIL)
    run(frames, "--superpixels=30")  # compiles the kernels
    yield Figure("a run on 2 thumbnails, which every run below includes", run(frames).seconds)


def thumbnails(folder: Path) -> Iterator[Figure]:
    costs = []
    for count in map(scaled, (10_000, 100_000)):
        frames = write_frames(folder, count, THUMBNAIL)
        costs.append(run(frames, keep=True))
        yield from costs[-1].figures(
            f"{count:,} thumbnails of 64 x 48, {len(ESTIMATORS)} estimators"
        )
    yield growth(*costs)
    yield from run(frames).figures(
        f"a second run over {count:,} unchanged files", with_workers=False
    )


def large_images(folder: Path) -> Iterator[Figure]:
    # A copy of all the pixels takes up to 18 GB.
    copy = shutil.disk_usage(folder).free / 1e6 > 1.5 * scaled(1_000) * LARGE_MB
    options, remark = ([], "") if copy else (["--no-copy-pixels"], ", pixels not copied")
    costs = []
    for count in map(scaled, (100, 1_000)):
        costs.append(run(write_frames(folder, count, LARGE), *options))
        yield from costs[-1].figures(f"{count:,} 16-bit PNGs of 3 MP{remark}")
    yield Figure(f"... in decoded images of {LARGE_MB:.0f} MB", costs[-1].worker / LARGE_MB, "x")
    yield growth(*costs)


def two_workers(folder: Path) -> Iterator[Figure]:
    frames = write_frames(folder, count := scaled(400), LARGE)
    work = f"{count:,} PNGs of 3 MP on two workers"
    one, two = (run(frames, workers=workers).seconds for workers in (1, 2))
    yield Figure(work, two, "s", "one worker", one, "1.7x")
    # A lone worker's storage threads, and the kernel's page cache, use the idle core too.
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(cores)})
    try:
        confined = run(frames, workers=1).seconds
    finally:
        os.sched_setaffinity(0, cores)
    yield Figure(work, two, "s", "one worker, held to one core", confined)


def result_rows(folder: Path) -> Iterator[Figure]:
    count, random = scaled(1_000_000), np.random.default_rng(0)
    truth = random.uniform(0.3, 1, (count, 3))
    estimate = truth * np.exp(random.normal(0, 0.05, truth.shape))
    columns = ["r", "g", "b", "true_r", "true_g", "true_b"]
    table = pd.DataFrame(np.hstack([estimate, truth]).round(5), columns=columns)
    table.rename("frame{:07}".format).to_csv(folder / "rows.csv", index_label="image")
    store = folder / "rows.ccdist"
    published = command("import", store, folder / "rows.csv", "--name=generated")
    yield from published.figures(f"import and publish results for {count:,} images")
    yield from command("table", store).figures("summarise them", with_workers=False)


def superpixels(folder: Path) -> Iterator[Figure]:
    frames = write_frames(folder, count := scaled(10_000), THUMBNAIL)
    cost = run(frames, "--superpixels=30")
    yield from cost.figures(f"{count:,} thumbnails x 30 superpixels, published and summarised")


def scheduler(folder: Path) -> Iterator[Figure]:
    store, count = Store(str(folder)), scaled(3_000)
    store.create()
    with local_client(2) as client:
        executor = Executor(store, Observer(), client)
        executor.run(Step("warm up", "", 20, lambda: [Task(list)] * 20))
        start = time.process_time()
        executor.run(Step("idle", "", count, lambda: [Task(list)] * count))
        spent = time.process_time() - start
    yield Figure(
        "processor time of driver and scheduler for an empty task", 1e3 * spent / count, "ms"
    )


def scaled(count: int) -> int:
    return max(2, round(count * SCALE))


def growth(small: Cost, large: Cost) -> Figure:
    return Figure(
        "... time for ten times the images", large.seconds / small.seconds, "x", target="10x"
    )


def write_frames(folder: Path, count: int, shape: tuple[int, int]) -> Path:
    """Hard links to a few images. Each name is still decoded, stored and estimated by itself."""
    originals = [folder / f"{shape[0]}-{seed}.png" for seed in range(4 if shape == LARGE else 50)]
    for seed, path in enumerate(originals):
        if not path.exists():
            path.write_bytes(imagecodecs.png_encode(photo(*shape, seed=seed), level=1))
    frames = Path(tempfile.mkdtemp(dir=folder))
    rows = ["image,r,g,b"]
    for number in range(count):
        os.link(originals[number % len(originals)], frames / f"{number:06}.png")
        rows.append(",".join([f"{number:06}.png", *map(str, LIGHT)]))
    (frames / "manifest.csv").write_text("\n".join(rows))
    return frames


def run(frames: Path, *options: str, workers: int = 2, keep: bool = False) -> Cost:
    store = frames.with_suffix(".ccdist")
    estimators = (f"--estimator={spec}" for spec in ESTIMATORS)
    cost = command("run", frames, f"--store={store}", f"--workers={workers}", *estimators, *options)
    if not keep:
        shutil.rmtree(store)
    return cost


def command(*arguments: object) -> Cost:
    peaks: dict[int, float] = {}
    with tempfile.TemporaryFile("w+") as log:
        start = time.perf_counter()
        words = [sys.executable, "-m", "ccdist", *map(str, arguments)]
        with psutil.Popen(words, stdout=log, stderr=log) as driver:
            while driver.poll() is None:
                with suppress(OSError, IndexError, psutil.Error):  # one has just ended
                    for member in (driver, *driver.children(recursive=True)):
                        status = Path(f"/proc/{member.pid}/status").read_text()
                        kilobytes = int(re.findall(r"VmHWM:\s*(\d+)", status)[0])
                        peaks[member.pid] = kilobytes * 1024 / 1e6
                time.sleep(0.1)
        seconds = time.perf_counter() - start
        if driver.returncode:
            log.seek(0)
            raise RuntimeError(f"ccdist {arguments[0]} failed:\n{log.read()}")
    return Cost(seconds, peaks.pop(driver.pid), max(peaks.values(), default=0))
