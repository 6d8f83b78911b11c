"""What surrounds every task on a worker."""

import pickle
import sys

from distributed import get_worker

from ccdist.exceptions import CcdistError
from ccdist.store.objects import Receipt


def execute(payload: bytes) -> tuple[list[Receipt], bool]:
    """Run a task. Returns its receipts, and whether it had to compile a kernel."""
    store, call = pickle.loads(payload)
    if not store.exists():
        raise CcdistError(
            f"The worker {get_worker().address} cannot see the store {store.location}. "
            "Mount it at the same path on every worker, or keep it on s3://."
        )
    if "numba" not in sys.modules:
        return call(), False
    from numba.core.event import install_recorder

    with install_recorder("numba:compile") as compilations:
        return call(), bool(compilations.buffer)
