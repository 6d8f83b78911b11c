"""Stored results are reused while an estimator's key is the same, so its numbers must be too.

These values were recorded from ccdist itself: they detect change, and other tests check truth.
After raising a family's version, record them again with `python -m tests.estimators.test_golden`.
"""

import json
from pathlib import Path

import numpy as np
import pytest

from benchmarks import trained
from ccdist.core.angles import recovery_error
from ccdist.estimators.spec import resolve
from tests.estimators.test_contracts import ESTIMATORS, LARGE, frame_of, scene, stripes

GOLDEN = Path(__file__).with_name("golden.json")
OTHER_FORMS = ["white_patch:percentile=99", "fusion_average:constrain=1", "fusion_forest:vote=mean"]
CASES = ESTIMATORS | {estimator.label: estimator for estimator in resolve(OTHER_FORMS)}
# Degrees. In trees and in iterative training, another CPU's rounding can grow.
TOLERANCE, TRAINED_TOLERANCE = 0.005, 0.5
SENSITIVE = ("cart", "ffcc", "fusion_boosting", "fusion_forest", "auto/one", "auto/several")


def lights(estimator):
    """For two regions of a small masked image, and for the whole of a large one."""
    pixels, _ = scene()
    mask = np.zeros(pixels.shape[:2], bool)
    mask[20:35, 30:60] = True
    parts = trained.apply(estimator, frame_of(pixels, mask), stripes(2))
    return np.vstack([parts.rgb, trained.apply(estimator, frame_of(scene(LARGE)[0])).rgb])


@pytest.mark.parametrize("name", CASES)
def test_estimator__keeps_its_numbers_until_its_version_is_raised(name):
    estimator, recorded = CASES[name], json.loads(GOLDEN.read_text()).get(name, {})
    assert estimator.key == recorded.get("key"), f"Run python -m {__name__} to record {name}."
    moved = recovery_error(lights(estimator), recorded["lights"]).max()
    assert moved < (TRAINED_TOLERANCE if name.startswith(SENSITIVE) else TOLERANCE), (
        f"{name} moved by {moved:.3f} degrees. If that is meant, raise its family's version."
    )


def record():
    """Write the values for new keys. Those of an unchanged key stay, or nothing is guarded."""
    old = json.loads(GOLDEN.read_text()) if GOLDEN.exists() else {}
    lines = []
    for name, estimator in CASES.items():
        entry = old.get(name, {})
        if entry.get("key") != estimator.key:
            entry = {
                "key": estimator.key,
                "lights": lights(estimator).astype(float).round(6).tolist(),
            }
        lines.append(f"  {json.dumps(name)}: {json.dumps(entry)}")
    GOLDEN.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    record()
