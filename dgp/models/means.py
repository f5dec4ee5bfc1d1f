"""The adjusted means of one trait in one trial, with no markers."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from dgp.errors import first_few
from dgp.notices import inform, warn
from dgp.relationships.layout import Fields, Fixed, Independent
from dgp.solvers.entries import direct, iterative, variances
from dgp.solvers.entries.estimable import comparable_groups
from dgp.solvers.entries.model import Means, with_fixed_entries, without_entries
from dgp.solvers.linear.mixed import NotConverged
from dgp.solvers.terms.choice import Solver
from dgp.solvers.terms.model import Equations, Model
from dgp.study.plots import Plots

from .batch import FitError, Records
from .levels import LevelDesign
from .terms import PLOT, LevelTerm

FEW_DEGREES = 6  # with fewer, a variance is often wrong by a factor of 3
SolverChoice = Callable[[int, int], Solver]  # from the replicated entries and the design's levels


@dataclass(frozen=True)
class EntryMeans:
    ids: np.ndarray  # sorted
    values: np.ndarray
    standard_errors: np.ndarray
    heritability: float  # NaN where no entry is replicated
    n_plots: int


def entry_means(plots: Plots, trait: str, choose: SolverChoice) -> EntryMeans:
    """The adjusted means of the entries that can be compared. Raises `FitError` if none can."""
    rows = _comparable(plots, trait, np.flatnonzero(~np.isnan(plots.responses[trait])))
    model = _model(plots, trait, rows)
    _check_enough(model)
    try:
        means, heritability = _solved(model, choose)
    except (NotConverged, np.linalg.LinAlgError) as error:
        raise FitError(f"the fit failed ({error}). Try a simpler design") from None
    if not (np.isfinite(means).all() and (means.variances > 0).all()):
        raise FitError("the fit lost its precision. Try a simpler design")
    _tell_of_constants(plots, rows)
    ids = np.unique(plots.entry[rows])
    return EntryMeans(ids, means.values, np.sqrt(means.variances), heritability, len(rows))


def _solved(model: Model, choose: SolverChoice) -> tuple[Means, float]:
    if not (replicated := int(np.sum(np.bincount(model.unit) > 1))):
        found = variances.of_unreplicated(model)
        inform(
            "No entry is replicated, so there is no heritability, and the standard errors "
            "include the entries' own variance."
        )
        return direct.against_other_plots(model, found.parameters), found.heritability
    _warn_of_weak_replication(model)
    levels = model.levels.shape[1] + sum(effect.design.shape[1] for effect in model.effects)
    solver = choose(replicated, levels)
    found = variances.of_replicated(model, solver)
    blues = iterative.blues if solver.name == "krylov" else direct.blues
    return blues(model, found.parameters), found.heritability


def _model(plots: Plots, trait: str, rows: np.ndarray) -> Model:
    """The model whose units are the entries. Terms that are constant in `rows` are left out."""
    terms, level = [], {}
    for name, labels in {**plots.fixed, **plots.random}.items():
        names, codes = np.unique(np.append("", labels[rows]), return_inverse=True)
        if len(names) > 2:
            relation = Fixed if name in plots.fixed else Independent
            terms.append(LevelTerm(name, name, relation(len(names) - 1)))
            level[name] = codes[1:] - 1
    if (plots.place[rows] >= 0).any():
        terms.append(LevelTerm("spatial", PLOT, Fields(plots.fields)))
        level[PLOT] = plots.place[rows]
    entry = np.unique(plots.entry[rows], return_inverse=True)[1]
    records = Records(entry, np.ones((len(rows), 1)), plots.weights[trait][rows], level)
    model = LevelDesign(terms, records).model(plots.responses[trait][rows], entry, [])
    # Among `levels`, which may have any rank: two covariates can coincide within one trial.
    covariates = (values[rows] for values in plots.slopes.values())
    slopes = [sparse.csr_array((x - x.mean())[:, None] / x.std()) for x in covariates if np.ptp(x)]
    return replace(model, levels=sparse.hstack([model.levels, *slopes], "csr"))


def _comparable(plots: Plots, trait: str, rows: np.ndarray) -> np.ndarray:
    """Drop the entries that the fixed effects cut off from the rest. Fail if that is most."""
    model = _model(plots, trait, rows)
    group = comparable_groups(model)
    sizes = np.bincount(group)
    if len(sizes) == 1:
        return rows
    covariates = first_few([*plots.fixed, *plots.slopes])
    advice = "Make a factor `random` (--random), or leave the covariate out"
    if 2 * sizes.max() <= len(group):
        raise FitError(
            f"the entries are confounded with the fixed effects of {covariates}. {advice}"
        )
    kept = group[model.unit] == sizes.argmax()
    lost = np.unique(plots.entry[rows[~kept]])
    warn(
        f"There is no mean for {first_few(lost)}, which the fixed effects of {covariates} cut off "
        f"from the other entries. {advice}."
    )
    return _comparable(plots, trait, rows[kept])


def _check_enough(model: Model) -> None:
    if not model.unit.any():
        raise FitError("there is only one entry")
    if not np.ptp(model.response):
        raise FitError(f"every plot has the value {model.response[0]:g}")
    equations = Equations(without_entries(model))
    parameters = 1 + sum(1 + effect.n_correlations for effect in model.effects)
    if equations.degrees <= parameters:
        raise FitError(f"{len(model.response)} plots are too few for the design")
    if _is_exact(equations):
        raise FitError("the covariates explain the trait exactly")


def _is_exact(equations: Equations) -> bool:
    return bool(equations.residuals.std() < 1e-9 * equations.model.response.std())


def _warn_of_weak_replication(model: Model) -> None:
    equations = Equations(with_fixed_entries(model))
    if equations.degrees < FEW_DEGREES:
        warn(
            f"Replicates leave {equations.degrees} degrees of freedom for the error, so the "
            "standard errors and the heritability are rough."
        )
    elif _is_exact(equations):
        warn("Replicates agree exactly, so the standard errors are near 0. Are rows repeated?")


def _tell_of_constants(plots: Plots, rows: np.ndarray) -> None:
    for name, values in {**plots.fixed, **plots.random, **plots.slopes}.items():
        if len(set(values[rows].tolist()) - {""}) < 2:
            inform(f"There is no adjustment for {name}, which does not vary.")
