import os
import pickle
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from ccdist.core.frame import Preprocessing, prepare
from ccdist.core.status import Status
from ccdist.estimators.spec import Vocabulary, resolve
from ccdist.estimators.user_function import load_user_method
from ccdist.exceptions import InputError

FRAME = prepare(np.full((4, 6, 3), 100, np.uint8), Preprocessing(white_level=255))
HEAVY = """
from pathlib import Path
HERE = Path(__file__).parent
with open(HERE / "loads", "a") as log:
    log.write("x")
RED = float((HERE / "weights.txt").read_text())
def f(image, exclude):
    return RED, 1, 1
f.depends_on = ["weights.txt"]
"""


def returning(expression):
    return f"import numpy as np\ndef f(image, exclude):\n    return {expression}\n"


def write(path, text):
    """Every file gets the same time, as in edits made within one second."""
    path.parent.mkdir(exist_ok=True)
    path.write_text(text)
    os.utime(path, (1e9, 1e9))


def light(folder, name="mine.f"):
    return load_user_method(name, folder).paint(FRAME, {}).lights.tolist()


@pytest.fixture(autouse=True)
def _bytecode_is_written(monkeypatch):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)


def test_resolve__finds_a_users_function(tmp_path):
    write(tmp_path / "mine.py", returning("1, 2, 3"))
    path = list(sys.path)
    (estimator,) = resolve("mine.f", Vocabulary(directories={"mine.f": str(tmp_path)}))
    assert estimator.method.paint(FRAME, {}).lights.tolist() == [1, 2, 3]
    assert sys.path == path


def test_load__prefers_the_directory_to_sys_path(tmp_path, monkeypatch):
    write(tmp_path / "near/mine.py", returning("1, 2, 3"))
    write(tmp_path / "far/mine.py", returning("4, 5, 6"))
    monkeypatch.syspath_prepend(tmp_path / "far")
    assert light(tmp_path) == [4, 5, 6]
    assert light(tmp_path / "near") == [1, 2, 3]


def test_load__sees_an_edit_of_the_same_size_and_time(tmp_path):
    write(tmp_path / "mine.py", returning("1, 2, 3"))
    before = load_user_method("mine.f", tmp_path)
    write(tmp_path / "mine.py", returning("7, 2, 3"))
    assert load_user_method("mine.f", tmp_path).version != before.version
    assert light(tmp_path) == [7, 2, 3]
    with pytest.raises(InputError, match="differ from those that the run began with"):
        before.paint.check()


def test_load__imports_once_until_a_declared_file_changes(tmp_path):
    write(tmp_path / "mine.py", HEAVY)
    write(tmp_path / "weights.txt", "2")
    version = load_user_method("mine.f", tmp_path).version
    assert light(tmp_path) == light(tmp_path) == [2, 1, 1]
    assert (tmp_path / "loads").read_text() == "x"
    write(tmp_path / "weights.txt", "3")
    assert light(tmp_path) == [3, 1, 1]
    assert load_user_method("mine.f", tmp_path).version != version
    assert (tmp_path / "loads").read_text() == "xx"


@pytest.mark.parametrize(
    ("folder", "statement", "name"),
    [(".", "import helper", "mine.f"), ("kit", "from . import helper", "kit.mine.f")],
)
def test_load__follows_an_edited_neighbour(tmp_path, folder, statement, name):
    write(tmp_path / folder / "mine.py", f"{statement}\n{returning('helper.RED, 1, 1')}")
    for red in (2, 3):
        write(tmp_path / folder / "helper.py", f"RED = {red}")
        assert light(tmp_path, name) == [red, 1, 1]


def test_load__version_does_not_depend_on_the_folder(tmp_path):
    for folder in "ab":
        write(tmp_path / folder / "mine.py", returning("1, 2, 3"))
    assert len({load_user_method("mine.f", tmp_path / folder).version for folder in "ab"}) == 1


def test_load__leaves_an_installed_library_as_it_is(tmp_path):
    load_user_method("numpy.mean", tmp_path)
    assert sys.modules["numpy"] is np


@pytest.mark.parametrize(
    ("source", "name", "message"),
    [
        ("", "absent.f", "there is no absent.py in"),
        ("", "mine.inner.f", "there is no mine/inner.py in"),
        ("", "mine.", "not a function's name"),
        ("", "__main__.f", "Move the function to a file"),
        ("def predict(): ...", "mine.predcit", "Did you mean 'predict'"),
        ("f = 3", "mine.f", "has no function 'f'"),
        ("def f(:", "mine.f", "raised SyntaxError"),
        ("import absent", "mine.f", "No module named 'absent'"),
        ("raise SystemExit('two\\nlines')", "mine.f", "SystemExit: two lines"),
        ("def f(): ...\nf.depends_on = 'gone.pt'", "mine.f", "gone.pt, which does not exist"),
    ],
)
def test_load__explains_a_mistake_in_one_line(tmp_path, source, name, message):
    write(tmp_path / "mine.py", source)
    with pytest.raises(InputError, match=message) as caught:
        load_user_method(name, tmp_path)
    assert "\n" not in str(caught.value)


def test_load__refuses_to_replace_a_library(tmp_path):
    write(tmp_path / "pickle.py", returning("1, 2, 3"))
    with pytest.raises(InputError, match="Rename yours"):
        load_user_method("pickle.f", tmp_path)
    assert sys.modules["pickle"] is pickle


def test_check__imports_in_another_process(tmp_path):
    write(tmp_path / "mine.py", HEAVY)
    write(tmp_path / "weights.txt", "2")
    sent = pickle.dumps(load_user_method("mine.f", tmp_path).paint)
    worker = "import pickle, sys; f = pickle.load(sys.stdin.buffer); f.check(); f.check()"
    subprocess.run([sys.executable, "-c", worker], input=sent, check=True)
    assert (tmp_path / "loads").read_text() == "xx"


@pytest.mark.parametrize("mask_fill", ["nearest", "none"])
def test_paint__hands_over_copies_with_nothing_from_under_the_mask(tmp_path, mask_fill):
    source = "def f(image, exclude):\n    f.seen = image.copy(), exclude.copy()\n"
    write(tmp_path / "mine.py", f"{source}    image[:] = exclude[:] = 1\n    return 1, 1, 1")
    pixels, mask = np.full((60, 80, 3), 110, np.uint8), np.zeros((60, 80), bool)
    mask[5:, 5:], pixels[5:, 5:], pixels[0, 0] = True, 200, 255
    settings = Preprocessing(black_level=10, white_level=255, mask_fill=mask_fill)
    frame = prepare(pixels, settings, mask)
    load_user_method("mine.f", tmp_path).paint(frame, {})
    image, exclude = sys.modules["mine"].f.seen
    assert (image.dtype, exclude.dtype) == (np.float32, bool)
    assert_array_equal(exclude, pixels[..., 0] > 110)
    assert (image[~exclude] == 100).all()
    assert set(np.unique(image[mask])) <= {0, 100}
    assert frame.linear[0, 1, 0] == 100
    assert frame.valid.any()


@pytest.mark.parametrize(
    "answer", ["0, 0, 0", "1, np.nan, 1", "1, np.inf, 1", "-1, -1, -1", "image * 0"]
)
def test_paint__fails_an_unusable_answer(tmp_path, answer):
    write(tmp_path / "mine.py", returning(answer))
    painting = load_user_method("mine.f", tmp_path).paint(FRAME, {})
    assert painting.status == Status.INVALID
    assert np.isnan(painting.lights).all()


def test_paint__keeps_the_usable_part_of_a_map(tmp_path):
    write(tmp_path / "mine.py", returning("image * np.arange(6)[:, None]"))
    painting = load_user_method("mine.f", tmp_path).paint(FRAME, {})
    assert painting.status == Status.OK
    assert_array_equal(painting.lights[0, :3, 0], [np.nan, 100, 200])


@pytest.mark.parametrize(("answer", "found"), [("1, 2", r"shape \(2,\)"), ("None", "None")])
def test_paint__names_a_wrong_shape(tmp_path, answer, found):
    write(tmp_path / "mine.py", returning(answer))
    with pytest.raises(InputError, match=rf"mine.f returned {found}.*\(4, 6, 3\)"):
        light(tmp_path)
