"""Tiny datasets, and what tests want to know about the stores made from them."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import xarray as xr

import ccdist
from ccdist.store.commits import find_commit
from ccdist.store.maintenance import verify
from ccdist.store.objects import Store
from tests.service import probes


def write_frames(folder, count, odd=None):
    """Images 0 to `count`, with truth. Those already there stay, and the `odd` one is taller."""
    folder.mkdir(exist_ok=True)
    rows = ["image,r,g,b"]
    for number in range(count):
        random = np.random.default_rng(number)
        light = random.uniform(0.4, 1, 3)
        shape = (probes.ODD_HEIGHT if number == odd else 16, 24, 3)
        if not (path := folder / f"{number:03}.npy").exists():
            np.save(path, (random.random(shape) ** 2 * light * 60_000).astype(np.uint16))
        rows.append(",".join([path.name, *map(str, light)]))
    (folder / "manifest.new").write_text("\n".join(rows))
    (folder / "manifest.new").replace(folder / "manifest.csv")
    return folder


class Gate:
    """The test's side of `probes.gate`."""

    def __init__(self, folder):
        self.folder = folder
        shutil.copy(probes.__file__, folder)

    def close(self):
        for path in self.folder.glob("waiting.*"):
            path.unlink()
        (self.folder / "closed").touch()

    def open(self):
        (self.folder / "closed").unlink(missing_ok=True)

    def is_closed(self):
        return (self.folder / "closed").exists()

    def waiting(self):
        """The ids of the processes that have come to it since it closed."""
        return {int(path.suffix[1:]) for path in self.folder.glob("waiting.*")}


def numbers(store, commit=None):
    return ccdist.open_results(store, commit=commit).load().drop_attrs()


def assert_same_numbers(store, expected):
    xr.testing.assert_identical(numbers(store), expected)


def assert_whole(store):
    assert verify(Store(str(store)))[1] == {}


def newest(store):
    return find_commit(Store(str(store)))


def times_done(store):
    """How often each image was ingested, and how often each of its results was computed."""
    opened, done = Store(str(store)), Counter()
    for receipt in opened.receipts(opened.names("stacks")):
        done.update(receipt["images"].keys())
    for receipt in opened.receipts(opened.names("parts")):
        keys = np.frombuffer(bytes.fromhex(receipt["keys"]), "<u8").tolist()
        done.update((product, key) for product in receipt["products"] for key in keys)
    return done


def count_files(store):
    return sum(path.is_file() for path in Path(store).rglob("*"))


def errors_in(output):
    """The lines that report an error. A traceback is never one that users should see."""
    assert "Traceback" not in output, output
    return [line for line in output.splitlines() if line.startswith("Error:")]
