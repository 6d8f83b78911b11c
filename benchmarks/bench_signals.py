"""How long it takes from Ctrl-C or SIGTERM, in mid-task, until a command's last process is gone."""

import signal
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.harness import Figure
from tests.service.prefect_api import OFTEN, QUICK_POLLS
from tests.service.processes import Bench, until
from tests.service.stores import Gate, write_frames

REPEATS = 3
STUDY = 'dataset = "frames"\nestimators = ["probes.gate"]\nworkers = 2\n'
COMMANDS = {"run": (), "run --prefect": (), "serve": ("--cron", OFTEN)}
SIGNS = {"Ctrl-C": signal.SIGINT, "SIGTERM": signal.SIGTERM}


def figures() -> Iterator[Figure]:
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
    with tempfile.TemporaryDirectory() as scratch, Bench(Path(scratch)) as bench:
        write_frames(bench.folder / "frames", 3, odd=1)
        (bench.folder / "study.toml").write_text(STUDY)
        gate = Gate(bench.folder)
        for command, options in COMMANDS.items():
            words = (*command.split(), "study.toml", *options)
            for name, sign in SIGNS.items():
                slowest = max(_seconds_to_end(bench, gate, words, sign) for _ in range(REPEATS))
                work = f"{name} ends `ccdist {command}`, slowest of {REPEATS}"
                yield Figure(work, slowest, target="5 s")


def _seconds_to_end(bench: Bench, gate: Gate, words: tuple[str, ...], sign: int) -> float:
    gate.close()
    job = bench.ccdist(*words, env=QUICK_POLLS)
    job.until(gate.waiting, "a task that never ends")
    job.family()  # noted now, since orphans cannot be traced
    start = time.perf_counter()
    job.interrupt(sign)
    until(lambda: not job.family(), "every process to end")
    seconds = time.perf_counter() - start
    job.finish(128 + sign)
    return seconds
