"""`auto`: the most accurate recipe for the truth that there is to learn from.

Start at `untrained.py`, `one_light/recipe.py` or `several_lights/recipe.py`. None imports another.
"""

from ccdist.estimators.families.auto.one_light.recipe import AUTO_ONE_LIGHT
from ccdist.estimators.families.auto.several_lights.recipe import AUTO_SEVERAL_LIGHTS
from ccdist.estimators.families.auto.untrained import AUTO_UNTRAINED
from ccdist.estimators.method import Switch

AUTO = Switch(
    family="auto",
    version=1,
    summary="The most accurate recipe for the truth at hand: none, one light, or maps",
    recipes={
        "untrained": AUTO_UNTRAINED,
        "one_light": AUTO_ONE_LIGHT,
        "several_lights": AUTO_SEVERAL_LIGHTS,
    },
)
