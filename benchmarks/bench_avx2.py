"""The Minkowski family on a processor without AVX-512, which every library is told not to use."""

import json
import os
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import asdict, replace

from benchmarks.harness import Figure

AVX2_ONLY = {
    "NUMBA_CPU_NAME": "haswell",
    "NUMBA_CPU_FEATURES": "",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
    "OPENCV_CPU_DISABLE": "AVX512-SKX",
}


def figures() -> Iterator[Figure]:
    # The libraries read these as they load, hence a new process.
    lines = subprocess.check_output([sys.executable, "-m", __name__], env=os.environ | AVX2_ONLY)
    for line in lines.splitlines():
        yield replace(Figure(**json.loads(line)), target="")


if __name__ == "__main__":
    from benchmarks.bench_minkowski import SWEEPS, single_estimates, sweeps

    for figure in (*sweeps(SWEEPS[:2]), *single_estimates(["uint16"])):
        print(json.dumps(asdict(figure)))
