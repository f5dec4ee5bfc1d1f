"""From a table's estimates to each trait's predictor and its rows of the results."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from dgp.models.batch import Fit, LevelEffects, Note, TrainingSet
from dgp.models.predictors import NORMAL_95
from dgp.solvers.across.errors import CavityErrors, ExactErrors
from dgp.solvers.across.shrunk import FIXED, Shrunk

from .cells import Cells
from .estimates import Estimates
from .posterior import Posterior
from .predictor import AcrossPredictor, Environments

SINGULAR = 1e-5  # the least eigenvalue, for columns of variance 1
VARIANCES = {
    "main": "var_g",
    "specific": "var_gxe",
    "reaction_norm": "var_reaction_norm",
    "residual_main": "var_individual",
    "residual_specific": "var_e",
}


@dataclass
class FittedTable:
    estimates: Estimates
    cells: Mapping[str, Cells]  # by trait
    has_own_effect: bool  # whether what a line's residuals share counts as a part of its value
    extended: bool  # whether slots without cells are predicted

    def __post_init__(self) -> None:
        self.on, self.columns = self.estimates.on, self.estimates.on.columns

    @property
    def _has_exact_errors(self) -> bool:
        batch = self.on.batch
        return batch.final and len(self.columns.table) <= batch.route.across.exact_errors

    @property
    def _kernel_means(self) -> np.ndarray | None:
        """The kernel's row means for centring, or None for exact errors on a linear kernel."""
        return None if self._has_exact_errors and self.on.kernel.is_linear else self.on.means

    @cached_property
    def _means(self) -> np.ndarray:
        """The mean of each column for a line whose genetic value is 0."""
        system, columns = self.estimates.system, self.columns
        means = system.means
        if self._kernel_means is None:  # the system's are for the centred kernel
            image = self.on.means @ columns.table.spread(system.dual) / self.on.unit
            means = means - image @ self.estimates.matrices[0]
        return means * columns.scale[columns.seen]

    @cached_property
    def posterior(self) -> Posterior:
        on, columns, estimates = self.on, self.columns, self.estimates
        table, budget, final = columns.table, on.batch.route.across, on.batch.final
        errors: ExactErrors | CavityErrors
        if self._has_exact_errors:
            errors = ExactErrors.of(table, on.matrix.astype(float), estimates.matrices)
        else:
            most = budget.own_errors if final else min(budget.own_errors, budget.block)
            spectrum = on.spectrum() if table.n_lines <= most else None
            errors = CavityErrors.of(estimates.cavity, estimates.matrices[1], spectrum)
        units = np.outer(columns.scale, columns.scale)
        genetic, residual = estimates.among_slots(all_of_them=self.extended)
        level = np.concatenate([cells.level for cells in self.cells.values()])
        level[columns.seen] += self._means
        return Posterior(
            on.kernel,
            on.unit,
            columns.lines,
            self._kernel_means,
            columns.seen,
            columns.scale[columns.seen],
            genetic * units,
            residual * units,
            table.spread(estimates.system.dual),
            table.spread(estimates.system.dual * table.link),
            errors,
            columns.traits,
            level,
            np.concatenate([cells.plot_variance for cells in self.cells.values()]),
        )

    def fit(self, trait: str, cells: Cells, training: TrainingSet) -> Fit:
        """One trait's fit. Its own `cells` may differ from `self.cells` in their fixed effects."""
        first = self.columns.traits.index(trait) * self.columns.width
        own = np.flatnonzero(self.columns.seen // self.columns.width == first // self.columns.width)
        tables = {"covariances": self._covariances(own)}
        predictor = self._predictor(first, own, cells, training)
        if self.on.batch.final and self.columns.setting.environment:
            labels, means = self.columns.setting.environments, predictor.environments.level[:-1]
            tables["environment_means"] = {"environment": np.array(labels), "mean": means}
        return Fit(
            predictor,
            self.on.systems.name,
            self._parameters(first, own, cells),
            notes=[*self.columns.notes(), *self._notes()],
            tables=tables,
        )

    def _predictor(
        self, first: int, own: np.ndarray, cells: Cells, training: TrainingSet
    ) -> AcrossPredictor:
        """The trait's predictor. The columns' means move into the fixed effects where they can."""
        columns, records, factor = self.columns, training.records, self.columns.setting.environment
        records, tested = records[records.individual >= 0], columns.seen[own] - first
        means = np.zeros(columns.width)
        means[tested] = self._means[own]
        place = records.level[factor] if factor else np.zeros(len(records), int)
        fixed, levels, design = cells.null.fixed, dict(cells.null.levels.values), records.design
        level = np.nan_to_num(cells.level + means, nan=np.mean((cells.level + means)[tested]))
        if factor in levels:
            levels[factor] = levels[factor] + means[: len(levels[factor])]
        else:
            fixed = fixed + np.linalg.lstsq(design.T @ design, design.T @ means[place])[0]
        offset = np.zeros(columns.width)
        offset[-1] = level[-1] - design.mean(axis=0) @ fixed if factor else 0
        return AcrossPredictor(
            self.posterior,
            fixed,
            self._environments(first, tested, cells, level, offset),
            factor,
            levels=LevelEffects(levels),
            held_out_variance=None if self.on.batch.final else cells.null.level_variance,
        )

    def _environments(
        self, first: int, tested: np.ndarray, cells: Cells, level: np.ndarray, offset: np.ndarray
    ) -> Environments:
        columns, posterior = self.columns, self.posterior
        slots = first + np.arange(columns.width)
        genetic = np.eye(len(columns.scale))[slots]
        own = np.tile(genetic[-1] * self.has_own_effect, (columns.width, 1))
        genetic[-1] = genetic[tested].mean(axis=0)
        of_genes, of_cell = (m[slots, slots] for m in (posterior.genetic, posterior.residual))
        of_plot = cells.plot_variance
        if cells.noise.any():  # the residual of a cell is then no error of a plot, and recurs
            own = genetic
        else:
            of_plot = of_cell * columns.usual_weight[slots]
        of_mean = (of_genes + of_cell) / np.maximum(cells.counts, 1)
        variances = np.array([of_genes, of_cell * cells.noise.any(), of_plot, of_mean])
        variances[:, -1] = variances[:, tested].mean(axis=1)
        return Environments(genetic, own, level, offset, variances, self._quantile)

    @property
    def _quantile(self) -> float:
        """The normal quantile, widened because p parameters overfit N cells by 1 + 2p / N."""
        table, family = self.columns.table, self.estimates.family
        count = min(len(family.start), table.n_columns * (table.n_columns + 1))
        return NORMAL_95 * (1 if isinstance(family, Shrunk) else 1 + 2 * count / len(table)) ** 0.5

    def _parameters(self, first: int, own: np.ndarray, cells: Cells) -> dict[str, float]:
        on, estimates, columns = self.on, self.estimates, self.columns
        slots = columns.seen[own]
        genetic, residual = (m[own, own] * columns.scale[slots] ** 2 for m in estimates.matrices)
        noise = cells.plot_variance[slots - first]
        found = {"heritability": float(np.mean(genetic / (genetic + residual + noise)))}
        for part, variances in estimates.compound_variances().items():
            variance = variances[first // columns.width] * np.mean(columns.scale[slots] ** 2)
            found[VARIANCES[part]] = float(variance / (1 if "residual" in part else on.unit))
        if noise.any():
            found["var_plot"] = float(noise.mean())
        if on.kernel.kind == "gaussian":
            found["bandwidth"] = on.kernel.bandwidth
        if isinstance(estimates.family, Shrunk):
            strengths = zip(("genetic", "residual"), estimates.family.strengths, strict=True)
            found |= {f"{name}_strength": float(s) for name, s in strengths if s < FIXED}
        elif on.systems.is_exact:
            jacobian = (columns.table.counts - 1) @ np.log(columns.scale[columns.seen])
            found["log_likelihood"] = float(-estimates.system.deviance / 2 - jacobian)
        return found

    def _notes(self) -> Iterator[Note]:
        if not isinstance(self.estimates.family, Shrunk):
            for name, matrix in zip(("genetic", "residual"), self.estimates.matrices, strict=True):
                if np.linalg.eigvalsh(matrix)[0] < SINGULAR:
                    yield Note("boundary", f"the {name} covariance was estimated as singular")

    def _covariances(self, own: np.ndarray) -> dict[str, np.ndarray]:
        """The `covariances` table: a row for each of the trait's columns with every column."""
        columns, (genetic, residual) = self.columns, self.estimates.matrices
        first, second = (
            index.ravel() for index in np.meshgrid(own, np.arange(len(genetic)), indexing="ij")
        )
        units = columns.scale[columns.seen[first]] * columns.scale[columns.seen[second]]
        correlations = [_correlations(matrix)[first, second] for matrix in (genetic, residual)]
        errors = np.minimum(self.estimates.correlation_errors[first, second], 1)
        errors[~(np.abs(correlations[0]) < 1 - SINGULAR)] = np.nan  # there is none at the boundary
        return {
            "first": columns.labels[first],
            "second": columns.labels[second],
            "genetic": genetic[first, second] * units / self.on.unit,
            "residual": residual[first, second] * units,
            "correlation": correlations[0],
            "se": errors,
            "residual_correlation": correlations[1],
            "n_shared": columns.shared[first, second],
        }


def _correlations(covariance: np.ndarray) -> np.ndarray:
    """The correlation matrix, with NaN for a column that has no variance."""
    sd = np.sqrt(np.where(covariance.diagonal() > SINGULAR, covariance.diagonal(), np.nan))
    return np.clip(covariance / np.outer(sd, sd), -1, 1)
