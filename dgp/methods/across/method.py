"""`gxe` and `multitrait`: line:K across a factor, with a residual across the same factor."""

from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, ClassVar, Literal, Self

import numpy as np
from pydantic import PositiveFloat, PositiveInt

from dgp.methods.mixed.gblup import KernelName
from dgp.models.batch import Batch, Fit, FitError, Note, TrainingSet
from dgp.models.method import Fits, Method
from dgp.models.route import Needs
from dgp.relationships.genomic.kinds import Kernel
from dgp.solvers.linear.mixed import INDEFINITE, NotConverged

from .cells import Cells
from .columns import Columns
from .families import Covariance, Residual

if TYPE_CHECKING:
    from .fitted import FittedTable


class Across(Method):
    """A model in which each environment or trait is a column with genetic values of its own."""

    repeated_records: ClassVar[bool] = True

    covariance: Covariance = "shrunk"
    """The genetic covariance's structure. `shrunk` is unstructured, drawn towards `compound`."""
    residual: Residual = "auto"
    """`auto` is like `covariance`, and so has a line's effect that the kernel does not explain."""
    kernel: Literal["auto", KernelName] = "auto"
    """Under `shrunk`, `auto` takes the likelier of gblup's default and gaussian; else the first."""
    bandwidth: PositiveFloat = 2.0
    """The gaussian kernel's bandwidth."""
    factors: PositiveInt = 2
    """The rank of the common part, under `factor`."""

    def kernels(self) -> Sequence[Kernel]:
        gaussian = Kernel("gaussian", bandwidth=self.bandwidth)
        if self.kernel == "auto":
            return [Kernel("relationship"), *[gaussian] * (self.covariance == "shrunk")]
        return [gaussian if self.kernel == "gaussian" else Kernel(self.kernel)]

    def on_pedigree(self) -> Self | None:
        if self.kernel == "auto":
            return self.model_copy(update={"kernel": "relationship"})
        return super().on_pedigree()

    def needs(self) -> Needs:
        return Needs("across", products_suffice=True)

    def fit(self, batch: Batch) -> Fits:
        last: dict[str, FittedTable] = {}  # the traits of one fold come together, and share a table
        for position, training in enumerate(batch.sets):
            try:
                yield position, self._fit(batch, training, last)
            except (FitError, NotConverged) as error:
                yield position, FitError(str(error))
            except np.linalg.LinAlgError:
                yield position, FitError(INDEFINITE)
            batch.monitor.advance((position + 1) / len(batch.sets))

    def _fit(self, batch: Batch, training: TrainingSet, last: dict[str, "FittedTable"]) -> Fit:
        from .estimates import Estimates
        from .fitted import FittedTable

        cells, columns, notes = self._columns(batch, training)
        trait, held_out = training.setting.trait, training.held_out
        place = held_out.level.get(training.setting.environment, np.zeros(len(held_out), int))
        width, tested = columns.width, cells[trait].individual * columns.width
        repeats = np.isin(held_out.individual * width + place, tested + cells[trait].environment)
        extended = batch.final or bool(repeats.any() or not cells[trait].counts[place].all())
        if (key := f"{columns.key} {extended}") not in last:
            last.clear()
            settings = self.covariance, self.residual, self.factors
            estimates = Estimates.of(batch, columns, self.kernels(), *settings)
            last[key] = FittedTable(estimates, cells, self.residual == "auto", extended)
        fit = last[key].fit(trait, cells[trait], training)
        return replace(fit, notes=[*notes, *fit.notes])

    def _columns(
        self, batch: Batch, training: TrainingSet
    ) -> tuple[dict[str, Cells], Columns, list[Note]]:
        """The cells and columns of the usable traits, and a note on each trait that is left out."""
        setting, cells, notes = training.setting, {}, []
        count, alike = len(setting.environments) + 1, self.residual == "common"
        for name, own in sorted({**setting.other_traits, setting.trait: training}.items()):
            try:
                cells[name] = Cells.of(
                    own, setting.environment, count, batch.route.terms, alike=alike
                )
            except FitError as error:
                if name == setting.trait:
                    raise
                notes.append(Note("design", f"left out the trait {name!r}: {error}"))
        apart = self.covariance == "shrunk" and not alike
        columns = Columns.of(cells, setting, batch.population.order, apart=apart)
        for pair in (duplicates := columns.duplicates()):
            kept, dropped = pair[::-1] if pair[1] == setting.trait else pair
            if kept in cells and dropped in cells:
                del cells[dropped]
                notes.append(Note("design", f"left out {dropped!r}, which duplicates {kept!r}"))
        if duplicates:
            columns = Columns.of(cells, setting, batch.population.order, apart=apart)
        return cells, columns, notes


class GxE(Across):
    """Genetic values that differ between environments, with any cells missing.

        cov(y_ie, y_jf) = Sg[e, f] K[i, j] + Se[e, f] (i = j)

    for lines i and j in environments e and f, which the data set's `environment` names. With
    `environment_covariates`, Sg gains a reaction norm, which reaches new environments.
    """

    requires: ClassVar[str] = "environment"


class MultiTrait(Across):
    """All traits in one model, so that each gains from the records of the others.

        cov(y_it, y_ju) = Sg[t, u] K[i, j] + Se[t, u] (i = j)

    for individuals i and j and traits t and u. With `environment`, each trait in each environment
    counts as one. The data set's `secondary` traits are known for held-out individuals too.
    """

    reads_traits: ClassVar[bool] = True
