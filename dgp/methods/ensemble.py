"""A weighted mean of other methods."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Self

import numpy as np
from pydantic import BeforeValidator, Field, PlainSerializer, PositiveFloat, model_validator

from dgp.models.batch import Fit, Note, Prediction, Predictor, Records
from dgp.models.method import BlendedMethod, Method
from dgp.models.training import marker_effects
from dgp.relationships.genomic.kinds import Kernel
from dgp.relationships.population import Population, Targets
from dgp.study.families import LINKED, Kind

from .registry import make_method, name_of

# Five kernels from one cross-product. Two weigh rare alleles differently, one stresses the main
# axes of structure, and two allow for epistasis. REML sets their penalties, so none needs tuning.
DEFAULT_MEMBERS = (
    {"method": "gblup", "kernel": "additive"},
    {"method": "gblup", "kernel": "standardized"},
    {"method": "gblup", "kernel": "squared"},
    {"method": "gblup", "kernel": "gaussian", "bandwidth": 2.0},
    {"method": "gblup", "kernel": "gaussian", "bandwidth": (0.25, 0.5, 1.0, 2.0, 4.0)},
)


def _entry(method: Method) -> dict[str, Any]:
    return {"method": name_of(method), **method.identity()}


Member = Annotated[Any, BeforeValidator(make_method), PlainSerializer(_entry)]


def weighted_mean(predictions: Sequence[Prediction], weights: np.ndarray) -> Prediction:
    """The mean prediction. Bounds are averaged too, which is fair as members' errors are alike."""
    fields = ("predicted", "lower", "upper", "genetic", "gebv")
    stacks = (np.array([getattr(p, name) for p in predictions]) for name in fields)
    # Rounding must not carry a bound beyond the last class.
    mean = Prediction(*(np.clip(weights @ s, s.min(axis=0), s.max(axis=0)) for s in stacks))
    if by_class := [p.probabilities for p in predictions if p.probabilities is not None]:
        return replace(mean, probabilities=np.tensordot(weights, by_class, 1))
    return mean


@dataclass(frozen=True)
class EnsemblePredictor:
    members: tuple[Predictor, ...]
    weights: np.ndarray

    def predict(self, targets: Targets, records: Records) -> Prediction:
        return weighted_mean([m.predict(targets, records) for m in self.members], self.weights)

    def marker_effects(self, population: Population) -> np.ndarray | None:
        effects = [marker_effects(m, population) for m in self.members]
        return None if any(vector is None for vector in effects) else self.weights @ effects


class Ensemble(BlendedMethod):
    """The mean of several methods. By default, of five mixed models with different kernels.

        prediction = Σ weight_k × prediction_k / Σ weight_k

    Each member k is fitted to all the training samples, and the weights are fixed in advance. The
    bounds of the interval are the same mean of the members' bounds. The default members are `GBLUP`
    with the additive, standardized and squared kernels, the gaussian of bandwidth 2, and the
    gaussian whose bandwidth REML chooses.

    Attributes
    ----------
    coef_ : (markers,) array, optional
        Effects per allele copy. Only if every member has them, unlike the default ones.
    intercept_ : float, optional
        With `coef_`: the prediction is `intercept_ + X @ coef_` where every covariate is 0.

    Examples
    --------
    >>> members = [dgp.GBLUP(), dgp.Lasso()]
    >>> model = dgp.Ensemble(members=members, weights=[2, 1]).fit(X[:80], y[:80])
    >>> sorted(np.argsort(-model.coef_)[:3].tolist())  # the largest effects
    [0, 1, 2]
    """

    members: tuple[Member, ...] = Field(
        default=DEFAULT_MEMBERS, min_length=1, validate_default=True
    )
    """The methods, each written as in a sweep's `methods`, or in Python as an estimator."""
    weights: tuple[PositiveFloat, ...] | None = None
    """One weight for each member. By default they are equal."""

    @model_validator(mode="after")
    def _one_weight_each(self) -> Self:
        if self.weights is not None and len(self.weights) != len(self.members):
            raise ValueError(f"{len(self.weights)} weights do not suit {len(self.members)} members")
        return self

    @model_validator(mode="after")
    def _members_have_one_value(self) -> Self:
        for member in self.members:
            if member.requires or member.reads_traits:
                raise ValueError(f"{name_of(member)} cannot be a member of an ensemble")
        return self

    def _flattened(self) -> tuple[list[Method], np.ndarray]:
        """The members, with nested ensembles expanded, and their weights, which sum to 1."""
        methods: list[Method] = []
        shares = []
        for member, weight in zip(
            self.members, self.weights or [1.0] * len(self.members), strict=True
        ):
            inner, within = member._flattened() if isinstance(member, Ensemble) else ([member], [1])
            methods += inner
            shares += [weight * share for share in within]
        return methods, np.array(shares) / sum(shares)

    @property
    def repeated_records(self) -> bool:  # type: ignore[override]
        return all(member.repeated_records for member in self.members)

    @property
    def families(self) -> tuple[Kind, ...]:  # type: ignore[override]
        return tuple(k for k in LINKED if all(k in member.families for member in self.members))

    def kernels(self) -> Sequence[Kernel]:
        return [kernel for member in self.members for kernel in member.kernels()]

    def obstacle(self, population: Population) -> str | None:
        for member in self.members:
            if reason := member.obstacle(population):
                return f"its member {name_of(member)} cannot apply: {reason}"
        return None

    def ingredients(self, has_matrix: bool) -> Sequence[Method]:
        methods = self._flattened()[0]
        if has_matrix or methods != [make_method(m) for m in DEFAULT_MEMBERS]:
            return methods
        return [make_method("gblup"), *methods[1:]]  # the same model, which sweeps often have

    def blend(self, predictions: Sequence[Prediction]) -> Prediction:
        return weighted_mean(predictions, self._flattened()[1])

    def combine(self, fits: Sequence[Fit]) -> Fit:
        methods, weights = self._flattened()
        notes = [
            Note(note.kind, f"member {number} ({name_of(method)}): {note.message}")
            for number, (method, fit) in enumerate(zip(methods, fits, strict=True), 1)
            for note in fit.notes
        ]
        predictor = EnsemblePredictor(tuple(fit.predictor for fit in fits), weights)
        if not (links := [fit.link for fit in fits if fit.link]):
            return Fit(predictor, route="blend", notes=notes)
        from dgp.solvers.links import averaged_link

        return Fit(predictor, route="blend", notes=notes, link=averaged_link(links, weights))
