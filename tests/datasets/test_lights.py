import subprocess
import sys

import pytest

from ccdist.datasets.lights import STANDARD, read_lights
from ccdist.datasets.spectra import illuminant_names
from ccdist.exceptions import InputError


@pytest.mark.parametrize(
    "text",
    ["name,r,g,b\nlamp,4,2,1\nsky,.25,.5,.5\n", "B;G;R;Illuminant\n1;2;4;lamp\n0,5;0,5;0,25;sky"],
)
def test_read_lights__from_a_file(tmp_path, text):
    path = tmp_path / "mine+yours.csv"
    path.write_text(text)
    assert read_lights(str(path)) == {"lamp": (1, 0.5, 0.25), "sky": (0.5, 1, 1)}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("name,r,g,b\nlamp,1,0,1", "line 2: lamp is .* positive"),
        ("name,r,g,b\nlamp,-1,-1,-1", "positive"),
        ("name,r,g,b\nlamp,1,,1", "positive"),
        ("name,r,g,b\nlamp,1,inf,1", "positive"),
        ("name,r,g,b\nlamp,1,1,1\nlamp,1,2,1", "line 3: the name 'lamp'"),
        ("name,r,g\nlamp,1,1", "no column 'b'"),
        ("name,r,g,b\n", "names no lights"),
        ("r,g,b\n1,1,1", "names no lights"),
    ],
)
def test_read_lights__refuses_a_bad_file(tmp_path, text, words):
    path = tmp_path / "lights.csv"
    path.write_text(text)
    with pytest.raises(InputError, match=words):
        read_lights(str(path))


@pytest.mark.parametrize(
    ("spec", "words"),
    [("A+D66", "'D66' is not.*Did you mean"), ("", "Choose"), ("no.csv", "No such")],
)
def test_read_lights__refuses_a_bad_spec(spec, words):
    with pytest.raises(InputError, match=words):
        read_lights(spec)


def test_read_lights__standard_illuminants():
    lights = read_lights("a + D50,d75+F2")
    assert list(lights) == ["A", "D50", "D75", "FL2"]
    warmth = [red / blue for red, _, blue in lights.values()]
    assert warmth[0] > warmth[3] > warmth[1] > 1 > warmth[2]  # 2856, 4230, 5000 and 7500 K
    assert tuple(read_lights("standard")) == STANDARD


def test_read_lights__every_illuminant_has_positive_gains():
    lights = read_lights("+".join(illuminant_names()))
    assert len(lights) > 50
    assert all(min(gains) > 0.05 and max(gains) == 1 for gains in lights.values())


def test_read_lights__is_silent_and_leaves_numpy_printing_alone():
    code = (
        "import numpy; from ccdist.datasets.lights import read_lights; "
        "read_lights('A'); print(numpy.get_printoptions()['legacy'])"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert (done.stdout, done.stderr) == ("False\n", "")
