import re
from pathlib import Path

import numpy as np
import pytest

from ccdist.core.frame import Preprocessing, prepare
from ccdist.estimators.registry import METHODS, load_method
from ccdist.estimators.spec import resolve
from ccdist.estimators.user_function import load_user_method

PAGE = (Path(__file__).parents[2] / "docs/estimators.md").read_text(encoding="utf-8")


@pytest.mark.parametrize("name", METHODS)
def test_page__names_every_method_and_parameter(name):
    assert f"`{name}`" in PAGE
    for parameter in load_method(name).parameters:
        assert re.search(f"`{parameter.name}[`=]", PAGE)
        if parameter.candidates:
            values = ", ".join(
                np.format_float_positional(x, trim="-") for x in parameter.candidates
            )
            assert f"| `{parameter.name}` | tuned: {values} |" in PAGE


def test_page__counts_the_estimators_of_its_specs():
    section = PAGE.partition("## Specs and presets")[2].partition("\n## ")[0]
    rows = re.findall(r"^\| `(.+?)` \| (\d+) \|", section, re.MULTILINE)
    assert rows
    assert [(spec, str(len(resolve(spec)))) for spec, _ in rows] == rows


def test_page__has_a_function_that_runs(tmp_path):
    (tmp_path / "my_module.py").write_text(re.findall("```python\n(.*?)```", PAGE, re.DOTALL)[0])
    (tmp_path / "gains.txt").write_text("1 2 3")
    paint = load_user_method("my_module.predict", tmp_path).paint
    assert paint(prepare(np.ones((2, 2, 3)), Preprocessing()), {}).lights.tolist() == [1, 2, 3]
