"""REML for any list of terms, by the solver that the route names."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial

import numpy as np

from dgp.errors import InputError, first_few
from dgp.models.batch import Batch, ErrorDraws, Predictor, TrainingSet
from dgp.models.levels import LevelDesign, LevelErrors, units_of
from dgp.models.predictors import ResidualInterval
from dgp.models.terms import INDIVIDUAL, OWN_EFFECT, LevelTerm, Term, factors_of
from dgp.relationships.relations import Genomic
from dgp.solvers.linear.mixed import ErrorModel
from dgp.solvers.pedigree.numerator import spread
from dgp.solvers.terms.deflation import Sketch
from dgp.solvers.terms.krylov import Krylov
from dgp.solvers.terms.model import Covariance, Prior
from dgp.solvers.terms.search import Optimum, Point, Search

from .draws import by_krylov, error_draws, on_sums
from .fitted import Fitted, column_means_of, doubt_of
from .predictors import MixedPredictor, ProductPredictor

INNER_FOLDS = 10
ENOUGH_RECORDS, ENOUGH_UNITS = 4000, 400  # left out, for two percentiles of their errors
UNSEEN = 1e-9  # a factor of the weight that leaves a record out


class TermsFit:
    """One training set under one list of terms."""

    def __init__(
        self, batch: Batch, training: TrainingSet, terms: Sequence[Term | LevelTerm]
    ) -> None:
        self.batch, self.training, self.solver = batch, training, batch.route.terms
        self.terms = tuple(term for term in terms if isinstance(term, Term))
        self.design = LevelDesign([t for t in terms if isinstance(t, LevelTerm)], training.records)
        self.units, self._unit = units_of(training.records, factors_of(self.terms))

    @cached_property
    def search(self) -> Search:
        kernels = list(map(self._covariance, self.terms))
        model = self.design.model(self.training.response, self._unit, kernels)
        if self.solver.rank:
            model = replace(model, sketch=self._sketch(model.kernels))
        return Search(model, self.solver, self.training.split_seed)

    def _sketch(self, kernels: Sequence[Covariance]) -> Sketch | None:
        """A low-rank sketch of the kernels, from the population's, which the whole batch shares."""
        if not isinstance(first := self.terms[0].relations.get(INDIVIDUAL), Genomic):
            return None
        vectors = self.batch.population.sketch(first.kernel, self.solver.rank)
        return Sketch.of(vectors[self.units[INDIVIDUAL]], [kernel.times for kernel in kernels])

    def krylov_at(self, parameters: np.ndarray) -> Krylov:
        system = self.search.system_at(Prior(self.search.equations, parameters))
        assert isinstance(system, Krylov)
        return system

    def error_draws(self, parameters: np.ndarray, se: float) -> ErrorDraws | None:
        """Error draws, if the route asks for them. `se` is the first variance's standard error."""
        batch, terms, training = self.batch, self.terms, self.training
        if not batch.route.error_draws:
            return None
        if batch.route.side == "sums":  # each unit has one record, and `search` is not needed
            estimator = on_sums(batch, training, parameters)
            means = training.response
            doubt = doubt_of(batch.population, terms[0], self.units, means, parameters[0], se)
        else:
            estimator = by_krylov(self.krylov_at(parameters), self.units[INDIVIDUAL])
            doubt = self._doubt(parameters[0], se)
        return error_draws(batch, terms, parameters, estimator, training.seed, doubt)

    def _doubt(self, variance: float, se: float) -> float:
        equations = self.search.equations
        means = equations.WZ.T @ self.training.response / equations.total_weight
        return doubt_of(self.batch.population, self.terms[0], self.units, means, variance, se)

    def _covariance(self, term: Term) -> Covariance:
        population, units = self.batch.population, self.units
        diagonal = term.diagonal(population, units)
        if term == OWN_EFFECT and len(units) == 1:
            return Covariance(diagonal, 1)
        if self.solver.name != "krylov":
            matrix = term.between(population, units, units).astype(float, copy=False)
            return Covariance(matrix, float(diagonal.mean()))
        operator = term.operator(
            population, units, np.float64 if self.solver.precise else np.float32
        )
        return Covariance(self.batch.monitor.watching(operator), float(diagonal.mean()))

    def fitted(self, start: np.ndarray | None = None) -> Fitted:
        return self._fitted(self.search.optimum(start, partial(self.batch.monitor.advance, 0)))

    def at_given(self, variances: Mapping[str, float]) -> Fitted:
        """Fit at the given variances, with no search and so no standard errors."""
        given = self._in_order(variances)
        point, known = Point(self.search, given / self.search.units), np.zeros((len(given),) * 2)
        found = self._fitted(Optimum(point, known, np.zeros(len(given), bool)))
        return replace(found, covariance=known * np.nan)

    def _in_order(self, variances: Mapping[str, float]) -> np.ndarray:
        """The variances in the order of the search's parameters. A name may omit its `var_`."""
        given = {name.removeprefix("var_"): value for name, value in variances.items()}
        names = [name.removeprefix("var_") for name in self._names]
        if set(names) != set(given):
            raise InputError(
                f"`variances` needs {first_few(names, 12)}, not {first_few(given, 12)}."
            )
        return np.array([given[name] for name in names])

    @property
    def _names(self) -> list[str]:
        variances, correlations = self.design.parameter_names
        genetic = [f"var_{term.name}" for term in self.terms]
        variances = [name + "_" * (name in (*genetic, "var_e")) for name in variances]
        return [*genetic, *variances, "var_e", *correlations]

    def _fitted(self, optimum: Optimum) -> Fitted:
        names, point, route = self._names, optimum.point, self.batch.route
        return Fitted(
            self._predictor(optimum),
            "average information" if self.solver.name != "krylov" else f"krylov{route.place}",
            self.terms,
            self.units,
            names,
            point.parameters,
            optimum.covariance,
            optimum.at_bound,
            point.deviance,
            error_draws=self.error_draws(point.parameters, np.sqrt(optimum.covariance[0, 0])),
        )

    def _predictor(self, optimum: Optimum) -> Predictor:
        point, count = optimum.point, len(self.terms)
        fixed, levels = self.design.effects(point)
        blups = fixed, self.terms, point.parameters[:count], self.units, point.solved.dual[:, 0]
        if self.solver.name == "krylov":
            interval, errors = self._interval(point), self._pedigree_errors(point)
            return ProductPredictor(*blups, interval, levels=levels, pedigree_errors=errors)
        at = self._for_errors(optimum)
        return MixedPredictor(
            *blups,
            *self.errors_at(at),
            self._doubt(point.parameters[0], np.sqrt(optimum.covariance[0, 0])),
            column_means_of(self.batch, self.terms[0], self.units),
            level_errors=LevelErrors.of(self.design, at)
            if self.design.terms and not self.batch.final
            else None,
            levels=levels,
        )

    def _for_errors(self, optimum: Optimum) -> Point:
        return self.search.cautious(optimum.point.parameters, optimum.covariance) or optimum.point

    def _pedigree_errors(self, point: Point) -> np.ndarray | None:
        """The PEV and the prior variance of everyone in the pedigree, if the route affords them."""
        system, kinship = point.system, self.batch.population.kinship
        assert isinstance(system, Krylov)
        first = self.terms[0].relations[INDIVIDUAL]
        if not (kinship and isinstance(first, Genomic) and self.solver.unit_errors):
            return None
        whole, variance = kinship.whole(kinship.base_of(first.kernel)), point.parameters[0]
        places = kinship.ancestry.members[self.units[INDIVIDUAL]]
        explained = system.explained(lambda v: whole.times(spread(v.T, places, whole.size)).T)
        prior = variance * whole.diagonal(np.arange(whole.size))
        return np.array([np.maximum(prior - variance**2 * explained, 0), prior])

    def errors_at(self, point: Point) -> tuple[ErrorModel, np.ndarray]:
        """The error model for records at average levels, and the variances at `point`."""
        errors, prior = point.system.of_kernel(), point.system.prior
        assert errors is not None
        covariance, links = LevelErrors.of(self.design, point).at_average()
        errors = replace(errors, estimator=links.T, fixed_covariance=covariance)
        return errors, np.append(prior.kernel_variances, prior.var_e)

    def _interval(self, point: Point) -> ResidualInterval:
        found = ~np.isnan(errors := self._left_out_errors(point))
        return ResidualInterval.of(errors[found], self.search.model.weight[found])

    def _left_out_errors(self, point: Point) -> np.ndarray:
        """Errors from inner folds, for enough of the records. The rest are NaN.

        The folds are of individuals, or of records if those to predict are mostly tested.
        """
        model, records = self.search.model, self.training.records
        tested = np.isin(self.training.held_out.individual, records.individual)
        side = np.arange(len(records)) if 2 * tested.sum() > len(tested) else records.individual
        _, first, owner = np.unique(side, return_index=True, return_inverse=True)
        folds = self.training.inner_folds(INNER_FOLDS)[first[owner]]
        errors = np.full(len(records), np.nan)
        for fold in range(INNER_FOLDS):
            held = (folds == fold) & (model.unit >= 0)
            weight = np.where(held, UNSEEN * model.weight, model.weight)
            inner = Search(replace(model, weight=weight), replace(self.solver, probes=0))
            projected = Point(inner, point.parameters / inner.units).solved.projected[:, 0]
            fixed = abs(inner.equations.T[:, : len(inner.equations.kept)])
            held &= fixed @ (~held @ fixed == 0) == 0  # or else it alone decides a fixed effect
            errors[held] = (projected * point.system.prior.var_e / weight)[held]
            found = ~np.isnan(errors)
            if found.sum() >= ENOUGH_RECORDS and len(np.unique(model.unit[found])) >= ENOUGH_UNITS:
                break
        return errors
