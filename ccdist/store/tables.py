"""Objects that are read whole: models, lists of images and imported results."""

from collections.abc import Mapping
from typing import Any

from ccdist.core.columns import Columns
from ccdist.exceptions import DamagedError
from ccdist.store.arrays import read_arrays, write_arrays
from ccdist.store.objects import Kind, Receipt, Store


def write_table(store: Store, kind: Kind, table: Mapping[str, Any], **facts: Any) -> Receipt:
    name = store.new_name(kind)
    return store.vouch(name, arrays=write_arrays(store, name, table), **facts)


def read_table(store: Store, name: str) -> tuple[Columns, Receipt]:
    receipts = store.receipts([name])
    if not receipts:
        raise DamagedError(store.location, name, "its receipt is missing")
    return read_arrays(store, name, receipts[0]["arrays"]), receipts[0]
