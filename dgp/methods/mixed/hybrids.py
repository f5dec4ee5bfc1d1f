"""`gca_sca`: a hybrid's value as its parents' general and specific combining abilities."""

from dataclasses import dataclass, fields, replace
from typing import ClassVar

import numpy as np

from dgp.models.batch import Batch, Columns, Fit, FitError, Prediction, Records, TrainingSet
from dgp.models.method import Fits, Method
from dgp.models.route import Needs
from dgp.models.terms import INDIVIDUAL, OWN_EFFECT, LevelTerm, Term
from dgp.relationships.crosses import Combining
from dgp.relationships.population import Targets
from dgp.solvers.linear.mixed import NotConverged
from dgp.study.families import LINKED, Kind

from .gblup import fit_terms
from .predictors import MixedPredictor

SCA = "sca"


@dataclass(frozen=True)
class HybridPredictor(MixedPredictor):
    """`gebv` sums the general combining abilities. `pev` includes the specific one as well."""

    def predict(self, targets: Targets, records: Records) -> Prediction:
        rows, owner = self._distinct(records)
        gebv, prior, links = 0.0, 0.0, 0.0
        for k, term in enumerate(self.terms):
            if term != OWN_EFFECT:
                between = term.between(targets, rows, self.units)
                gebv += (term.name != SCA) * self.variances[k] * (between @ self.dual)
                prior += self.error_variances[k] * term.diagonal(targets, rows)
                links += self.error_variances[k] * between
        pev = np.maximum(self.errors.of_effect(np.asarray(prior), np.asarray(links))[0], 0)
        gebv, pev, prior = np.array([gebv, pev, prior])[:, owner]
        return replace(super().predict(targets, records), gebv=gebv, pev=pev, variance=prior)


class GCASCA(Method):
    """Hybrids as their parents' general and specific combining abilities, by REML.

        y = F b + a[first] + b[second] + s[first, second] + e

    a and b have the genomic covariance of their own pool, and s the product of the two. With one
    pool, a and b are the same, and s is symmetric. The data set's `parents` name the two columns.
    """

    repeated_records: ClassVar[bool] = True
    families: ClassVar[tuple[Kind, ...]] = LINKED
    requires: ClassVar[str] = "parents"

    sca: bool = True
    """Whether to fit the specific combining ability."""

    def needs(self) -> Needs:
        return Needs("reml", terms=3)

    def terms(self, training: TrainingSet) -> list[Term | LevelTerm]:
        setting = training.setting
        assert setting.hybrids
        _, pools, pairs, kinship = setting.hybrids
        first, second = pools[pairs[0]].tolist()
        kinds = {f"gca_{first}": "first", f"gca_{second}": "second", SCA: "product"}
        kinds = kinds if first else {"gca": "either", SCA: "symmetric"}
        relations = {name: Combining(kind, kinship, pairs) for name, kind in kinds.items()}  # type: ignore[arg-type]
        terms = [
            Term(name, {INDIVIDUAL: relation})
            for name, relation in relations.items()
            if (self.sca or name != SCA) and relation.diagonal(None, np.arange(len(pairs))).any()  # type: ignore[arg-type]
        ]
        return [*terms, *[OWN_EFFECT] * training.records.are_replicated, *training.terms]

    def fit(self, batch: Batch) -> Fits:
        if batch.route.terms.name == "krylov":  # the abilities' errors need a factorisation
            dense = replace(batch.route.terms, name="effects first")
            batch = replace(batch, route=replace(batch.route, terms=dense))
        for position, training in enumerate(batch.sets):
            try:
                yield position, self._fit(batch, training)
            except (NotConverged, np.linalg.LinAlgError) as error:
                yield position, FitError(str(error))
            batch.monitor.advance((position + 1) / len(batch.sets))

    def _fit(self, batch: Batch, training: TrainingSet) -> Fit:
        fitted = fit_terms(batch, training, self.terms(training))
        parts = {f.name: getattr(fitted.predictor, f.name) for f in fields(MixedPredictor)}
        predictor = HybridPredictor(**parts)
        general = sum(term.name.startswith("gca") for term in predictor.terms)
        fit = replace(fitted, predictor=predictor, additive=general).as_fit(
            batch.population, training
        )
        return replace(fit, tables={"combining_abilities": _abilities(predictor, training)})


def _abilities(predictor: HybridPredictor, training: TrainingSet) -> Columns:
    """Each parent's general combining ability, with its error."""
    assert training.setting.hybrids
    parents, pools, pairs, kinship = training.setting.hybrids
    gca, prior, links = np.zeros(len(parents)), np.zeros(len(parents)), 0.0
    for k, term in enumerate(predictor.terms):
        if isinstance(relation := term.relations[INDIVIDUAL], Combining) and term.name != SCA:
            members = pools == term.name.removeprefix("gca").removeprefix("_")
            between = relation.with_parents(predictor.individuals) * members[:, None]
            gca += predictor.variances[k] * between @ predictor.dual
            prior += predictor.error_variances[k] * kinship.diagonal() * members
            links += predictor.error_variances[k] * between
    pev = np.clip(predictor.errors.of_effect(prior, np.asarray(links))[0], 0, prior)
    return {
        "parent": parents,
        "pool": pools,
        "gca": gca,
        "se": np.sqrt(pev),
        "reliability": 1 - pev / np.where(prior > 0, prior, np.nan),
        "n_hybrids": np.bincount(pairs[predictor.individuals].ravel(), minlength=len(parents)),
    }
