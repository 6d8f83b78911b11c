"""`auto`: the most accurate recipe for the truth that there is to learn from."""

from ccdist.estimators.families.auto_one_light import AUTO_ONE_LIGHT
from ccdist.estimators.families.auto_several_lights import AUTO_SEVERAL_LIGHTS
from ccdist.estimators.families.auto_untrained import AUTO_UNTRAINED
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
