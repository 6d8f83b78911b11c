"""Gathering parts into a snapshot. Workers write it chunk by chunk; the driver never holds one."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np

from ccdist.core.angles import recovery_error, reproduction_error
from ccdist.core.columns import ranges
from ccdist.core.keys import digest
from ccdist.core.status import Status
from ccdist.pipeline.coordinates import row_coordinates
from ccdist.pipeline.executor import Step, Task
from ccdist.pipeline.observer import counted
from ccdist.pipeline.plan import Plan
from ccdist.pipeline.scoring import select_scores
from ccdist.store.objects import Receipt, Store
from ccdist.store.parts import Selection
from ccdist.store.schema import VARIABLES, Level
from ccdist.store.snapshots import create_snapshot, finish_snapshot, rows_per_chunk, write_rows

ALWAYS = {"estimate", "truth", "status", "recovery_error", "reproduction_error"}
MAP_ERRORS = {"map_error", "local_map_error"}


@dataclass(frozen=True)
class Chunk:
    """The images that overlap one chunk of a snapshot. `kept` are the rows that fall inside it."""

    start: int
    kept: slice
    estimates: Selection
    regions: Selection | None
    scores: Selection | None
    truth: np.ndarray
    has_map: np.ndarray
    status: np.ndarray
    coordinates: dict[str, np.ndarray]


def gather(
    plan: Plan,
    level: Level,
    estimators: Mapping[str, np.ndarray],
    attrs: Mapping[str, str],
    reusable: Mapping[str, str],
) -> str:
    """The name of the level's snapshot: one of the `reusable` ones by key, or else a new one."""
    roster, rows = plan.roster, np.arange(len(plan.roster))
    has_maps = level == "image" and bool(roster.has_map[roster.readable].any())
    pieces = plan.select_estimates(plan.estimators, level, rows, plan.taught).pieces
    scores = select_scores(plan, rows).pieces if has_maps else []
    key = digest(
        level,
        roster.content_key(),
        [(name, values.tolist()) for name, values in estimators.items()],
        attrs,
        [[plan.estimates(each, level, t) for each in plan.estimators] for t, _ in plan.taught],
        [plan.map_errors(plan.estimators[0], t) for t, _ in plan.taught] if has_maps else [],
        sorted(piece.part for piece in pieces + scores if piece.fault),
    )
    if key in reusable:
        return reusable[key]

    extras = {array for piece in pieces for array in piece.arrays} - MAP_ERRORS
    wanted = ALWAYS | extras | (MAP_ERRORS if has_maps else set())
    variables = [name for name in VARIABLES if name in wanted]
    coordinates = row_coordinates(roster, estimators)
    kinds = {name: values.dtype for name, values in coordinates.items()}
    if level == "superpixel":
        kinds |= dict.fromkeys(("label", "pixels"), np.dtype(np.int32))
    counts = plan.counts(level, rows)
    ends, height = counts.cumsum(), rows_per_chunk(len(plan.estimators))
    total = int(ends[-1])
    name = create_snapshot(plan.store, level, total, variables, kinds, estimators, attrs)
    paints = np.array([estimator.paints for estimator in plan.estimators])

    def tasks() -> Iterator[Task]:
        for start in range(0, total, height):
            stop = min(start + height, total)
            some = rows[ends.searchsorted(start, "right") : ends.searchsorted(stop) + 1]
            some = some[counts[some] > 0]
            first = int(ends[some[0]] - counts[some[0]])
            chunk = Chunk(
                start,
                slice(start - first, stop - first),
                plan.select_estimates(plan.estimators, level, some, plan.taught),
                None if level == "image" else plan.select(plan.product("regions"), level, some),
                select_scores(plan, some) if has_maps else None,
                roster.truth[some],
                roster.has_map[some],
                roster.status[some],
                {column: values[some] for column, values in coordinates.items()},
            )
            yield Task(partial(fill, plan.store, name, variables, paints, chunk), stop - start)

    summary = f"Publish {counted(len(plan.estimators), 'estimator')} on {counted(total, level)}."
    plan.executor.run(Step("publish", summary, total, tasks))
    return finish_snapshot(plan.store, name, key)["name"]


def fill(
    store: Store, name: str, variables: list[str], paints: np.ndarray, chunk: Chunk
) -> list[Receipt]:
    counts = chunk.estimates.counts
    grid = chunk.estimates.read_grid(store)
    blank = np.full(grid["status"].shape, np.nan, np.float32)
    grid["status"][(chunk.status == Status.CRASHED).repeat(counts)] = Status.CRASHED
    truth = chunk.truth.repeat(counts, axis=0)
    arrays = {column: values.repeat(counts) for column, values in chunk.coordinates.items()}
    if chunk.regions:
        regions = chunk.regions.read_table(store)
        truth = np.where(chunk.has_map.repeat(counts)[:, None], regions["truth"], truth)
        arrays |= {"label": ranges(np.zeros_like(counts), counts), "pixels": regions["pixels"]}
    if chunk.scores:
        scores = chunk.scores.read_grid(store)
        own, local = (each.get("local_map_error", blank) for each in (grid, scores))
        grid["map_error"] = scores.get("map_error", blank)
        grid["local_map_error"] = np.where(paints, own, local)
    grid["truth"] = truth
    for error in (recovery_error, reproduction_error):
        grid[error.__name__] = values = blank.copy()
        # A few rows at a time stay in the processor's cache.
        for start in range(0, len(truth), step := max(1, 16_384 // len(paints))):
            some = slice(start, start + step)
            values[some] = error(grid["estimate"][some], truth[some, None])
    arrays |= {variable: grid.get(variable, blank) for variable in variables}
    write_rows(store, name, chunk.start, {key: each[chunk.kept] for key, each in arrays.items()})
    return []
