"""What `gxe` and `multitrait` add to the list: environments, stability and traits' covariances."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from dgp.methods.across.posterior import Queried, Sums
from dgp.methods.across.predictor import MEAN, AcrossPredictor, Known
from dgp.methods.candidates import CandidatePredictor
from dgp.relationships.population import Targets

from .contents import TraitModel, Values

EACH = "@"  # after a column's name: its values as (individuals, environments)


@dataclass(frozen=True)
class Wanted:
    """What to compute of some candidates, and what is known of them beside their genotypes."""

    scores_only: bool = False
    by_environment: bool = False
    with_traits: bool = False  # the covariances of the errors, for an index
    known: Mapping[str, Known] = field(default_factory=dict)  # by the trait that it helps

    @property
    def sums_suffice(self) -> bool:
        """Whether summing marker effects gives everything that is wanted."""
        return self.scores_only and not (self.by_environment or self.known)

    def of(self, samples: slice | None) -> "Wanted":
        """The same, with the known records of only these candidates, or of none if None."""
        known = {
            name: Known(slots, values[samples], noise[samples])
            for name, (slots, values, noise) in self.known.items()
            if samples
        }
        return replace(self, known=known)

    def given(self, trait: TraitModel) -> TraitModel:
        """The trait's model, conditioned on the candidates' secondary records if there are any."""
        core, known = core_of(trait), self.known.get(trait.name)
        if not (core and known and isinstance(trait.predictor, CandidatePredictor)):
            return trait
        return replace(
            trait, predictor=replace(trait.predictor, complete=replace(core, known=known))
        )


ALL = Wanted(by_environment=True, with_traits=True)  # for a model that cannot compute it later


def core_of(trait: TraitModel) -> AcrossPredictor | None:
    predictor: Any = trait.predictor
    predictor = getattr(predictor, "complete", getattr(predictor, "predictor", predictor))
    return predictor if isinstance(predictor, AcrossPredictor) else None


def further_values(
    trait: TraitModel, targets: Targets, rows: np.ndarray, values: Values, wanted: Wanted
) -> Values:
    """The extra columns of a model across environments or traits. `values` are the usual ones."""
    if not (core := core_of(trait)):
        return {}
    posterior, each, found = core.posterior, core.environments, {}
    queried = Queried(posterior, targets, rows)
    if len(tested := np.flatnonzero(each.genetic[:-1] @ each.genetic[MEAN])) > 1:
        sums = Sums(each.genetic[tested], each.own[tested])
        means = core.moments(queried, rows, sums)[:2] if core.known else queried.means(sums)
        found["stability"] = np.add(*means).std(axis=1, ddof=1)
    if wanted.by_environment and core.factor:
        found |= _by_environment(core, trait.weight, targets, rows, values)
        found["tested" + EACH] = queried.has_cells(each.genetic[:-1]).astype(float)
    if wanted.with_traits and len(posterior.traits) > 1 and posterior.has_reliabilities:
        found |= _with_traits(core, trait.name, queried, rows, values)
    return found


def _by_environment(
    core: AcrossPredictor, weight: float, targets: Targets, rows: np.ndarray, values: Values
) -> Values:
    """Values in each environment, centred and discounted for missing calls as `values` are."""
    places = np.arange(len(core.environments.level))
    table, own = core.table(targets, rows, places), {}
    for name in "gebv", "genetic":
        own[name] = table[name] + (values[name] - table[name][:, MEAN])[:, None]
    shift = values["predicted"] - table["genetic"][:, MEAN] - core.environments.level[MEAN]
    predicted = core.environments.level + table["genetic"] + shift[:, None]
    reach = core.reach(table["error"], places, weight)
    reach += (values["upper"] - values["predicted"] - reach[:, MEAN])[:, None]
    own |= {"predicted": predicted, "lower": predicted - reach, "upper": predicted + reach}
    if "pev" in table:
        reliability = 1 - table["pev"] / np.maximum(table["variance"], 1e-300)
        kept = np.minimum(values["reliability"] / np.maximum(reliability[:, MEAN], 1e-300), 1)
        own["reliability"] = reliability * kept[:, None] * (table["variance"] > 0)
        own["pev"] = table["variance"] * (1 - own["reliability"])
    return {name + EACH: column[:, :-1] for name, column in own.items()}


def _with_traits(
    core: AcrossPredictor, trait: str, queried: Queried, rows: np.ndarray, values: Values
) -> Values:
    """The prior and explained covariances of this trait's breeding value with every trait's."""
    posterior = core.posterior
    weights = np.zeros(len(posterior.level))
    weights[posterior.seen] = 1
    weights = np.repeat(np.eye(len(posterior.traits)), len(core.environments.level), 1) * weights
    sums = Sums(weights / weights.sum(axis=1, keepdims=True), 0 * weights)
    own = posterior.traits.index(trait)
    prior = queried.prior(sums, whole=True)[:, own]
    explained = core.moments(queried, rows, sums, whole=True).explained[:, own]
    kept = values["reliability"] * prior[:, own] / np.maximum(explained[:, own], 1e-300)
    explained = explained * np.minimum(kept, 1)[:, None]
    return {
        f"{kind}:{name}": columns[:, k]
        for kind, columns in (("prior", prior), ("explained", explained))
        for k, name in enumerate(posterior.traits)
    }


def index_errors(by_trait: dict[str, Values], weights: dict[str, float]) -> Values:
    """An index's `reliability` and `pev`, if its traits were fitted together and untransformed."""
    if len(weights) == 1:
        [(name, weight)] = weights.items()
        factors = {"reliability": 1, "pev": weight**2}
        return {c: factors[c] * column for c, column in by_trait[name].items() if c in factors}
    pairs = [(by_trait[a], b, weights[a] * weights[b]) for a in weights for b in weights]
    if not all(f"prior:{b}" in own and np.ndim(own.get("pev", 0)) == 1 for own, b, _ in pairs):
        return {}
    prior, explained = (
        np.sum([weight * own[f"{kind}:{b}"] for own, b, weight in pairs], axis=0)
        for kind in ("prior", "explained")
    )
    explained = np.clip(explained, 0, prior)
    return {"reliability": explained / np.maximum(prior, 1e-300), "pev": prior - explained}


def in_each_environment(values: Values) -> Values:
    """Replace the columns for the mean over environments with those for each environment."""
    each = {name[:-1]: column for name, column in values.items() if name.endswith(EACH)}
    return values | each | {"tested": each["tested"] == 1}
