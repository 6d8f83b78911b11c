import pytest

from ccdist import InputError
from ccdist.pipeline.settings import make_request


def test_make_request__reads_a_study_relative_to_its_file(tmp_path):
    study = tmp_path / "study.toml"
    study.write_text(
        '\ufeffdataset = "frames"\nblack_level = 256\nfolds = 5\nestimators = "pca"\n'
        'where = {place = "in"}\n[named.mine]\nspec = "fusion_forest"\ninputs = ["pca"]\n',
        encoding="utf-8",
    )
    request = make_request(study, black_level=64, superpixels=None)
    assert request.dataset == str(tmp_path / "frames")
    assert request.store == str(tmp_path / "frames.ccdist")
    assert (request.black_level, request.folds, request.where) == (64, "5", {"place": ["in"]})
    assert "superpixels" not in request.model_fields_set


def test_make_request__keeps_the_default_store_out_of_the_dataset(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert make_request(".").store == f"{tmp_path}.ccdist"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"blacklevel": 1}, "Did you mean 'black_level'"),
        ({"named": {"a": {"spec": "pca", "input": []}}}, "Did you mean 'inputs'"),
        ({"black_level": -1}, "black_level=-1 is not valid"),
        ({"superpixels": 10**6}, "less than or equal to 5000"),
        ({"superpixels": True}, "give a number"),
        ({"folds": 1}, "official, scene, camera or a number"),
        ({"where": "indoor"}, "COLUMN=VALUE"),
        ({"reset": "fold"}, "Did you mean 'folds'"),
        ({"store": "frames/results"}, "part of the dataset"),
        ({"store": "s3://key:secret@bucket/x"}, "must not hold credentials"),
        ({"relight": "s3://key:a/secret@bucket/x"}, "relight must not hold credentials"),
        ({"scheduler": "tcp://me:secret@127.0.0.1:1"}, "scheduler must not hold credentials"),
        ({"dataset": ""}, "dataset is blank"),
    ],
)
def test_make_request__explains_bad_settings(settings, message):
    with pytest.raises(InputError, match=message) as error:
        make_request("frames", **settings)
    assert "secret@" not in str(error.value)
