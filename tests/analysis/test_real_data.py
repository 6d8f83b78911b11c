import pytest
from numpy.testing import assert_allclose

import ccdist
from ccdist.estimators.presets import PRESETS


def test_printouts__grey_world_correlation_and_spread(real_data, tmp_path):
    dataset = real_data / "intel-tau-printouts"
    results = ccdist.run(dataset, store=tmp_path / "store", estimators=["grey_world"], workers=1)
    spread = results.cc.spread().mean("scene").compute()
    assert_allclose(results.cc.correlation()["r"], 0.966, atol=0.001)
    assert_allclose(spread["recovery_error"], 1.12, atol=0.01)
    assert_allclose(spread["reproduction_error"], 1.02, atol=0.01)


@pytest.mark.long
def test_gehler_shi__the_errors_correlate_over_diverse_scenes(real_data, tmp_path):
    table_2 = list(PRESETS["zakizadeh"][:7])
    results = ccdist.run(real_data / "gehler-shi-thumbs", store=tmp_path / "s", estimators=table_2)
    assert (results.cc.correlation()["r"] >= 0.94).all()
