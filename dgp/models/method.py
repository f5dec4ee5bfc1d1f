"""The base classes of methods: plain, split into parts, or blending other methods."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any, ClassVar, Self

from dgp.io.settings import Settings
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population
from dgp.study.families import Kind

from .batch import Arrays, Batch, Fit, FitError, Prediction
from .route import Needs

# Each outcome comes with its set's position in the batch, so they may come in any order.
Fits = Iterator[tuple[int, Fit | FitError]]
Parts = Iterator[tuple[int, Arrays | FitError]]


class Method(Settings):
    """A way to predict. Its fields are its parameters; a docstring under each describes it.

    A method's docstring becomes its estimator's, with the `Attributes` and `Notes` of its bases.
    """

    needs_markers: ClassVar[bool] = False
    repeated_records: ClassVar[bool] = False
    # The families that it fits through a link. It fits any other as continuous, and is calibrated.
    families: ClassVar[tuple[Kind, ...]] = ()
    requires: ClassVar[str] = ""  # a key that the data set must have
    reads_traits: ClassVar[bool] = False  # the others, in `TrainingSet.setting`
    uses_device: ClassVar[bool] = False  # for more than products with a kernel

    def kernels(self) -> Sequence[Kernel]:
        """The kernels that it reads."""
        return ()

    def obstacle(self, population: Population) -> str | None:
        """Why it cannot run on this population, or None. This must not compute a kernel."""
        if self.needs_markers and population.markers is None:
            return "it needs markers, and the data set has only a relationship matrix"
        return next(filter(None, map(population.obstacle, self.kernels())), None)

    def on_pedigree(self) -> Self | None:
        """The method to fit to everyone in a pedigree, or None if it needs their genotypes."""
        suited = all(kernel.suits_pedigree for kernel in self.kernels())
        return self if suited and self.kernels() and not self.needs_markers else None

    def lacks(self, dataset: Any) -> str | None:
        """Why it cannot run on a data set that lacks a key that it `requires`, or None."""
        if not self.requires or getattr(dataset, self.requires):
            return None
        return f"it needs the data set's `{self.requires}` (--{self.requires})"

    def needs(self) -> Needs:
        """What the planner must know to choose its route.

        By default it gets its kernels in memory, with room for an eigendecomposition, and room for
        the markers if it `needs_markers`.
        """
        return Needs()

    def identity(self) -> dict[str, Any]:
        """Everything about it that can change a result, as JSON values."""
        return self.model_dump(mode="json")

    def fit(self, batch: Batch) -> Fits:
        """Fit every set. Yield each as it is ready, so that few are in memory at once."""
        raise NotImplementedError


class FannedMethod(Method):
    """A method whose fit falls into parts that share nothing: chains, or grid points.

    Each (training set, part) is a set of its own in a batch, and a later task combines them.
    """

    @property
    def n_parts(self) -> int:
        raise NotImplementedError

    def fit_parts(self, batch: Batch) -> Parts:
        raise NotImplementedError

    def combine(self, batch: Batch, parts: Sequence[Arrays]) -> Fit:
        """The fit of the batch's only set from its parts, in order. May raise `FitError`."""
        raise NotImplementedError

    def fit(self, batch: Batch) -> Fits:
        width = batch.route.width
        for position, training in enumerate(batch.sets):
            sets = [replace(training, part=part) for part in range(self.n_parts)]
            parts: list[Arrays] = []
            try:
                for first in range(0, len(sets), width):
                    outcomes = dict(self.fit_parts(replace(batch, sets=sets[first:][:width])))
                    parts += [succeeded(outcomes[k]) for k in sorted(outcomes)]
                yield position, self.combine(replace(batch, sets=[training]), parts)
            except FitError as error:
                yield position, error


class BlendedMethod(Method):
    """A method that only blends other methods' predictions. A sweep shares their fits."""

    def needs(self) -> Needs:
        return Needs("blend")

    def ingredients(self, has_matrix: bool) -> Sequence[Method]:
        """The methods to blend. `has_matrix` says whether a relationship matrix was supplied."""
        raise NotImplementedError

    def blend(self, predictions: Sequence[Prediction]) -> Prediction:
        """One prediction from those of `ingredients`, in order."""
        raise NotImplementedError

    def combine(self, fits: Sequence[Fit]) -> Fit:
        """One fit from those of `ingredients`, in order. It predicts as `blend` does."""
        raise NotImplementedError

    def fit(self, batch: Batch) -> Fits:
        methods = self.ingredients(batch.population.has_matrix)
        routes = batch.route.members or [batch.route] * len(methods)
        for position, training in enumerate(batch.sets):
            try:
                fits = [
                    succeeded(outcome)
                    for method, route in zip(methods, routes, strict=True)
                    for _, outcome in method.fit(replace(batch, sets=[training], route=route))
                ]
                yield position, self.combine(fits)
            except FitError as error:
                yield position, error


def count_parts(method: Method) -> int:
    return method.n_parts if isinstance(method, FannedMethod) else 1


def succeeded(outcome: Any) -> Any:
    if isinstance(outcome, FitError):
        raise outcome
    return outcome
