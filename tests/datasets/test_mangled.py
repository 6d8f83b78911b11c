"""Whatever happens to a file's bytes, it is read or refused with a line that names it."""

import io
from functools import partial

import numpy as np
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from ccdist.datasets.imports import read_estimates
from ccdist.datasets.matlab import read_variables
from ccdist.datasets.pictures import load_picture
from ccdist.datasets.reading import read_catalogue
from ccdist.exceptions import InputError
from tests.dataset_files import cells, flat, write

NOISE = np.random.default_rng(0).integers(0, 65536, (9, 14, 3)).astype(np.uint16)
VARIABLES = {
    "all_image_names": cells("Cam_0001", "Cam_0002"),
    "groundtruth_illuminants": np.ones((2, 3)),
    "estimated_illuminants": np.ones((2, 3)),
    "CC_coords": [[1, 2, 1, 2]] * 2,
    "darkness_level": 1,
    "saturation_level": 4095,
}


def matlab(**options):
    stream = io.BytesIO()
    scipy.io.savemat(stream, VARIABLES, **options)
    return b"MATLAB 5.0".ljust(116) + stream.getvalue()[116:]  # without the time of day


IMAGES = {
    "small.png": NOISE,
    "large.png": flat(shape=(500, 500)),
    "a.tif": NOISE,
    "a.jpg": NOISE.astype(np.uint8),
    "a.npy": NOISE,
}
# The first file of each is the one to damage.
DATASETS = {name: {name: image} for name, image in IMAGES.items()} | {
    "manifest": {
        "manifest.csv": 'image,r,g,b,black_level,iso\na.png,0.5,1,0.25,64,"100"\nb.png,1,1,1,0,2\n',
        "a.png": NOISE,
        "b.png": NOISE,
    },
    "compressed mat": {"Cam_gt.mat": matlab(do_compression=True), "Cam_0001.PNG": NOISE},
    "plain mat": {"Cam_gt.mat": matlab(), "Cam_0001.PNG": NOISE},
    "json": {"a_sensorname_x_metadata.json": '{"gt_ill": [1, 2, 3]}', "a_sensorname_x.png": NOISE},
    "chart": {"IMG_1_macbeth.txt": "28 18\n2 2\n9 3\n2 8\n9 9\n", "IMG_1.png": NOISE},
}
PLACES = st.integers(0, 10**6)
DAMAGE = st.lists(
    st.tuples(PLACES, st.integers(0, 2), st.binary(max_size=2)), min_size=1, max_size=3
)


def mangle(data, damage):
    for place, removed, inserted in damage:
        place %= len(data) + 1
        data = data[:place] + inserted + data[place + removed :]
    return data


def refusal(action):
    try:
        action()
    except InputError as error:
        return str(error)
    return None


def load_all(location):
    for entry in read_catalogue(location).entries:
        load_picture(location, entry)


@pytest.mark.parametrize("kind", DATASETS)
def test_readers__survive_mangled_files(tmp_path, kind):
    location, name = write(tmp_path, DATASETS[kind]), next(iter(DATASETS[kind]))
    whole = (tmp_path / name).read_bytes()

    @settings(max_examples=60)
    @given(DAMAGE)
    def survives(damage):
        (tmp_path / name).write_bytes(mangle(whole, damage))
        messages = [refusal(lambda: load_all(location))]
        if name.endswith((".mat", ".csv")):
            messages.append(refusal(lambda: read_estimates([str(tmp_path / name)])))
        for message in filter(None, messages):
            assert name in message
            assert "\n" not in message

    survives()


@pytest.mark.parametrize("kind", [*IMAGES, "compressed mat", "plain mat"])
def test_readers__refuse_truncated_files(tmp_path, kind):
    location, name = write(tmp_path, DATASETS[kind]), next(iter(DATASETS[kind]))
    whole = (tmp_path / name).read_bytes()

    @given(st.integers(0, len(whole) - 30))  # the last few bytes may be padding or a trailer
    def refused(length):
        (tmp_path / name).write_bytes(whole[:length])
        assert name in refusal(lambda: load_all(location))

    refused()


def test_read_variables__survives_damage_to_any_one_byte():
    whole = matlab()
    for place in range(128, len(whole)):
        damaged = mangle(whole, [(place, 1, b"\xff")])
        message = refusal(partial(read_variables, damaged, "a.mat"))
        assert message is None or message.startswith("a.mat: truncated, damaged")
