"""Each feature through the Python call, the command and the flow, on small and large images.

The flows use a Prefect server that is already running, as on a schedule.
"""

import os
import tempfile
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
import tifffile

import ccdist
from benchmarks.harness import Figure, run_command, time_once
from benchmarks.images import LIGHT, chart, photo
from ccdist.pipeline.published import Published
from ccdist.report.page import write_report

DATASETS = {
    "100 thumbnails, uint8": (100, (45, 60), "uint8", False),
    "12 images of 3 MP, uint16, masked": (12, (1441, 2161), "uint16", True),
    "4 images of 24 MP, float32": (4, (4016, 6016), "float32", False),
}
QUICK = ["grey_world", "white_patch", "grey_edge"]
RUNS = {
    "`all`": {"estimators": ["all"]},
    "`auto:steps=100`": {"estimators": ["auto:steps=100"]},
    "`bleier` in 30 `slic` superpixels": {"estimators": ["bleier"], "superpixels": 30},
    **{
        f"three estimators in 30 `{name}` superpixels": {
            "estimators": QUICK,
            "superpixels": 30,
            "segmenter": name,
        }
        for name in ("veksler", "grid")
    },
}


def figures() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        os.environ["PREFECT_HOME"] = str(folder / "prefect")
        from ccdist.flows import prefect_server

        with prefect_server() as server:
            flow = {"PREFECT_API_URL": server.api_url}
            if server.login:
                flow["PREFECT_API_AUTH_STRING"] = server.login.read_text().strip()
            for number, (what, (count, shape, *form)) in enumerate(DATASETS.items()):
                _compile(_write(folder / f"warm{number}", 3, (200, 500), *form))
                yield from _features(_write(folder / str(number), count, shape, *form), what, flow)


def _compile(dataset: Path) -> None:
    store = dataset.with_suffix(".ccdist")
    ccdist.run(dataset, store=store, estimators=QUICK, superpixels=4, segmenter="veksler")
    ccdist.run(store, estimators=["all", "auto:steps=1"], segmenter="slic")
    ccdist.correct(store, "grey_world", dataset.with_suffix(".corrected"))


def _features(dataset: Path, what: str, flow: dict[str, str]) -> Iterator[Figure]:
    from ccdist.flows import evaluate

    for work, settings in RUNS.items():
        with tempfile.TemporaryDirectory() as scratch:
            store, study = Path(scratch, "call"), Path(scratch, "study.toml")
            lines = {"dataset": str(dataset), "workers": 2, **settings}
            study.write_text("".join(f"{name} = {value!r}\n" for name, value in lines.items()))
            yield from _compare(
                f"{what}: {work}",
                partial(ccdist.run, study, store=store),
                command=partial(run_command, "run", study, f"--store={scratch}/command"),
                flow=partial(
                    run_command, "run", study, f"--store={scratch}/flow", "--prefect", **flow
                ),
            )
            if "bleier" not in work:
                continue
            page, out = Path(scratch, "report.html"), Path(scratch, "corrected")
            yield from _compare(
                f"{what}: its report",
                lambda store=store, page=page: write_report(Published.open(store), page),
                command=partial(run_command, "report", store, "--out", page),
                flow=partial(evaluate, str(store), str(page)),
            )
            yield from _compare(
                f"{what}: corrected by its smoothed maps",
                partial(ccdist.correct, store, "fusion_forest", out),
                command=partial(run_command, "correct", store, "-e", "fusion_forest", "--out", out),
            )


def _compare(
    work: str, call: Callable[[], object], **others: Callable[[], object]
) -> Iterator[Figure]:
    python = time_once(call)
    for interface, other in others.items():
        yield Figure(f"{work}, {interface}", time_once(other), "s", "the Python call", python)


def _write(folder: Path, count: int, shape: tuple[int, int], dtype: str, masked: bool) -> Path:
    folder.mkdir()
    rows = ["image,r,g,b,exclude"]
    if masked:
        np.save(folder / "chart.npy", chart(*shape))
    for number in range(count):
        gains = np.random.default_rng(number).uniform(0.7, 1, 3).astype(np.float32)
        image = photo(*shape, dtype, 200 + number)
        clipped = (image == image.max()).any(axis=-1, keepdims=True)
        tifffile.imwrite(
            folder / f"{number:03}.tif", np.where(clipped, image, (image * gains).astype(dtype))
        )
        rows.append(",".join([f"{number:03}.tif", *map(str, gains * LIGHT), "chart.npy" * masked]))
    (folder / "manifest.csv").write_text("\n".join(rows))
    return folder
