import pytest
from numpy.testing import assert_allclose

import ccdist
from ccdist.estimators.presets import PRESETS

STATISTICS = ["mean", "median", "trimean", "best25", "worst25"]
PUBLISHED = {  # the statistics above, and Pearson's r
    "Bayesian_Shi": (4.824, 3.461, 3.889, 1.262, 10.514, 0.987),
    "CCNIS_Shi": (4.193, 3.131, 3.453, 1.002, 9.239, 0.972),
    "ExemplarCC": (2.893, 2.270, 2.420, 0.817, 5.984, 0.981),
    "DeepCNN": (2.632, 1.976, 2.133, 0.740, 5.641, 0.986),
    "grayness_index": (3.071, 1.871, 2.157, 0.434, 7.644, 0.987),
    "siie_canon1d+siie_canon5d": (2.773, 1.935, 2.080, 0.550, 6.535, 0.978),
}


@pytest.fixture
def imported(real_data, tmp_path, client):
    def imported(names):
        files = [real_data / f"published/gehler-shi/{name}.mat" for name in names.split("+")]
        ccdist.import_estimates(tmp_path / "store", files, "theirs", client=client)
        return ccdist.open_results(tmp_path / "store")

    return imported


@pytest.mark.parametrize("names", PUBLISHED)
def test_published_results__give_their_known_statistics(imported, names):
    results = imported(names)
    found = results.cc.summary()[STATISTICS].assign(r=results.cc.correlation()["r"])
    assert_allclose(found.to_dataarray().squeeze(), PUBLISHED[names], atol=0.002)


def test_published_results__give_the_printed_row_by_the_floor_rule(imported):
    found = imported("Bayesian_Shi").cc.summary(quartiles="floor")[STATISTICS]
    assert_allclose(found.to_dataarray().squeeze(), (4.82, 3.46, 3.88, 1.26, 10.49), atol=0.005)


def test_printouts__grey_world_correlation_and_spread(real_data, tmp_path, client):
    dataset = real_data / "intel-tau-printouts"
    results = ccdist.run(
        dataset, store=tmp_path / "store", estimators=["grey_world"], client=client
    )
    spread = results.cc.spread().mean("scene").compute()
    assert_allclose(results.cc.correlation()["r"], 0.966, atol=0.001)
    assert_allclose(spread["recovery_error"], 1.12, atol=0.01)
    assert_allclose(spread["reproduction_error"], 1.02, atol=0.01)


@pytest.mark.long
def test_gehler_shi__the_errors_correlate_over_diverse_scenes(real_data, tmp_path):
    table_2 = list(PRESETS["zakizadeh"][:7])
    results = ccdist.run(real_data / "gehler-shi-thumbs", store=tmp_path / "s", estimators=table_2)
    assert (results.cc.correlation()["r"] >= 0.94).all()
