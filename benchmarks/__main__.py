"""Run every benchmark, or those named: `python -m benchmarks [AREA]...`."""

import importlib
import os
import pkgutil
import subprocess
import sys

import benchmarks
from benchmarks.harness import Figure

PREFIX = "bench_"


def row(figure: Figure) -> str:
    cells = [figure.work, f"{figure.value:.3g} {figure.unit}", "", "", figure.target]
    if figure.peer_value is not None:
        cells[2] = f"{figure.peer}: {figure.peer_value:.3g} {figure.unit}"
        cells[3] = f"{figure.peer_value / figure.value:.1f}x"
    return f"| {' | '.join(cells)} |"


def main() -> None:
    # Set before NumPy loads, so that a figure for one core uses one core.
    for library in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{library}_NUM_THREADS"] = "1"
    modules = (module.name for module in pkgutil.iter_modules(benchmarks.__path__))
    areas = [name.removeprefix(PREFIX) for name in modules if name.startswith(PREFIX)]
    if unknown := set(sys.argv[1:]) - set(areas):
        sys.exit(f"Unknown benchmark {', '.join(unknown)}. Choose from: {', '.join(areas)}.")
    first, *others = sys.argv[1:] or areas
    if others:  # each in a process of its own, so that none inherits another's heap or Prefect
        commands = ([sys.executable, "-m", "benchmarks", area] for area in (first, *others))
        sys.exit(max(abs(subprocess.call(command)) for command in commands))
    print(f"\n### {first}\n\n| work | ccdist | peer | ratio | target |\n|---|---|---|---|---|")
    for figure in importlib.import_module(f"benchmarks.{PREFIX}{first}").figures():
        print(row(figure), flush=True)


if __name__ == "__main__":
    main()
