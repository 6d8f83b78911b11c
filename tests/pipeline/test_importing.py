import numpy as np
import pytest
from numpy.testing import assert_allclose

import ccdist
from ccdist import InputError, Status
from tests.scenes import light, write_dataset


def write_estimates(path, numbers, gains=(1, 1, 1), truth=light):
    lines = [[f"{n:03}.PNG", *light(n) * gains, *truth(n)] for n in numbers]
    header = "image,r,g,b,gt_r,gt_g,gt_b\n"
    path.write_text(header + "\n".join(",".join(map(str, line)) for line in lines))
    return path


def test_import__joins_by_name_and_survives_later_runs(bench, tmp_path):
    write_dataset(bench.dataset, 4)
    bench.run(estimators="grey_world")
    file = write_estimates(tmp_path / "theirs.csv", [2, 0, 1])
    ccdist.import_estimates(bench.store, file, "theirs", client=bench.client)
    write_dataset(bench.dataset, 5)
    theirs = bench.run(superpixels=2).sel(estimator="theirs")
    assert_allclose(theirs.recovery_error[:3], 0, atol=1e-4)
    assert (theirs.status[3:] == Status.MISSING).all()
    assert theirs.unverified_folds


def test_import__finds_images_that_come_later_and_checks_their_truth(bench, tmp_path):
    write_dataset(bench.dataset, 4)
    file = write_estimates(tmp_path / "theirs.csv", range(4))
    file.write_text(file.read_text().replace("\n0", "\nraw/0"))
    ccdist.import_estimates(bench.store, file, "theirs", client=bench.client)
    assert_allclose(bench.run().recovery_error, np.zeros((4, 1)), atol=1e-4)
    with pytest.raises(InputError, match="'theirs' does not fit these images"):
        bench.run(relight="A")
    bench.run(drop="theirs", estimators="do_nothing")
    assert bench.outcome.commit.imports == {}

    file = write_estimates(file, range(4), truth=lambda n: light(n) + 0.2)
    ccdist.import_estimates(tmp_path / "other", file, "theirs", client=bench.client)
    with pytest.raises(InputError, match="truth differs"):
        bench.run(store=tmp_path / "other")


def test_import__refuses_another_truth(bench, tmp_path):
    write_dataset(bench.dataset, 3)
    bench.run(estimators="grey_world")
    file = write_estimates(tmp_path / "theirs.csv", range(3), truth=lambda n: light(n) + 0.2)
    with pytest.raises(InputError, match=r"differs .* on 3 of 3 images, by \d\.\d\d°"):
        ccdist.import_estimates(bench.store, file, "theirs", client=bench.client)
    ccdist.import_estimates(bench.store, file, "theirs", ignore_truth=True, client=bench.client)
    assert ccdist.open_results(bench.store).sel(estimator="theirs").recovery_error.max() < 1e-4


def test_import__a_store_without_pixels_can_fuse(client, tmp_path):
    store = tmp_path / "theirs.ccdist"
    for name, gains in (("=red", (1.1, 1, 1)), ("blue", (1, 1, 1.1))):
        file = write_estimates(tmp_path / "estimates.csv", range(30), gains)
        ccdist.import_estimates(store, file, name, client=client)
    assert not ccdist.import_estimates(store, file, "blue", client=client).published
    named = {"fused": {"spec": "fusion_forest:trees=10", "inputs": ["=red", "blue"]}}
    results = ccdist.run(store, named=named, client=client)
    errors = results.recovery_error.mean("image").values
    assert errors[2] < errors[:2].min()
    assert results.unverified_folds.all()
    with pytest.raises(InputError, match="grey_world needs images"):
        ccdist.run(store, estimators="grey_world", client=client)


def test_import__published_results(real_data, client, tmp_path):
    folder = real_data / "published/gehler-shi"
    files = [folder / "siie_canon1d.mat", folder / "siie_canon5d.mat"]
    ccdist.import_estimates(tmp_path / "new", files, "siie", client=client)
    errors = ccdist.open_results(tmp_path / "new").recovery_error.values
    assert_allclose([errors.mean(), np.median(errors)], [2.773, 1.935], atol=0.002)

    store = tmp_path / "thumbs"
    ccdist.run(real_data / "gehler-shi-thumbs", store=store, estimators="do_nothing", client=client)
    with pytest.raises(InputError, match="truth differs"):
        ccdist.import_estimates(store, folder / "DeepCNN.mat", "cnn", client=client)
    ccdist.import_estimates(store, folder / "DeepCNN.mat", "cnn", ignore_truth=True, client=client)
    errors = ccdist.open_results(store).sel(estimator="cnn").recovery_error.values
    assert errors.mean() == pytest.approx(4.67, abs=0.01)
