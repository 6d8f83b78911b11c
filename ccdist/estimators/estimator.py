"""An estimator: a method with its parameters and inputs settled."""

from dataclasses import dataclass
from functools import cached_property

from ccdist.core.keys import digest
from ccdist.estimators.method import LearnedMap, Method, Trained, UntrainedMap
from ccdist.estimators.parameters import Params


@dataclass(frozen=True, eq=False)
class Estimator:
    """`params` lacks only the parameters that are tuned inside the training folds."""

    label: str
    algorithm: str
    method: Method
    params: Params
    inputs: tuple["Estimator", ...] = ()

    @cached_property
    def key(self) -> str:
        """Equal for labels that mean the same computation."""
        inputs = [estimator.key for estimator in self.inputs]
        return digest(self.method.family, self.method.version, sorted(self.params.items()), inputs)

    @cached_property
    def describing(self) -> Params:
        """The parameters that shape the description."""
        names = [parameter.name for parameter in self.method.parameters if parameter.describes]
        return {name: self.params[name] for name in names if name in self.params}

    @cached_property
    def description_key(self) -> str:
        return digest("describe", self.method.family, self.method.version, self.describing)

    @property
    def learns(self) -> bool:
        """Whether it has a model of its own."""
        return isinstance(self.method, Trained) and self.method.learns(self.params)

    @property
    def paints(self) -> bool:
        """Whether it yields a map."""
        return isinstance(self.method, UntrainedMap | LearnedMap)

    @cached_property
    def needs_truth(self) -> bool:
        return self.learns or any(estimator.needs_truth for estimator in self.inputs)

    def lineage(self) -> list["Estimator"]:
        """Its inputs at every depth, deepest first, then itself."""
        return [*(each for estimator in self.inputs for each in estimator.lineage()), self]
