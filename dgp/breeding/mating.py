"""From breeding values and coancestries to contributions and a mating list."""

from dataclasses import dataclass
from decimal import ROUND_CEILING, Decimal

import numpy as np
import pandas as pd
from pydantic import Field

from dgp.errors import InputError, first_few
from dgp.notices import inform, warn
from dgp.selection.contents import Contents
from dgp.selection.ranking import INDEX, Goal
from dgp.solvers.breeding.allotment import Allotment, exact_shares, least_coancestry
from dgp.solvers.breeding.contributions import Candidates
from dgp.solvers.breeding.pairing import pair_up
from dgp.study.matching import positions

from .crosses import check_names
from .kinship import Coancestries, check_room
from .lists import Listed, read_roster

COLUMNS = ("parent1", "parent2", "trait", "mean", "coancestry")
CONTRIBUTIONS = ("id", "side", "gebv", "contribution", "matings")
SLACK = 1e-9  # a limit may be exceeded by this much, for rounding
CLOSE = 0.2  # mates this far above the mean coancestry get a warning; full sibs have 0.25


class MateChoices(Goal):
    matings: int = Field(ge=1, le=100_000)
    """The number of matings, each with an equal share of the progeny."""
    max_coancestry: float | None = Field(None, ge=-1, le=10)
    """The limit on the mean coancestry of the next generation."""
    inbreeding_rate: float | None = Field(None, ge=0, le=1)
    """Or limit the share of the candidates' diversity that is lost, such as 0.01."""
    trait: str | None = None
    """The trait to improve, where the model has several and there is no index."""
    max_matings: int | None = Field(None, ge=1)
    """The most matings of one parent."""
    max_contribution: float | None = Field(None, gt=0, le=1)
    """The largest share of the next generation's genes from one parent."""

    def objective(self, model: Contents) -> str:
        """The trait or index to improve, once the options are known to agree."""
        check_names(model, self, (self.trait,) if self.trait else ())
        if (self.max_coancestry is None) == (self.inbreeding_rate is None):
            raise InputError("Give one limit: --max-coancestry, or --inbreeding-rate such as 0.01.")
        names = [trait.name for trait in model.traits]
        is_both = self.index and self.trait not in (None, INDEX)
        if is_both or not (self.trait or self.index or len(names) == 1):
            raise InputError(f"Give either --trait or --index, from {first_few(names, 8)}.")
        return INDEX if self.index else self.trait or names[0]


@dataclass(frozen=True)
class MatingPlan:
    """Optimum shares and whole numbers of matings, for candidates that are sorted by sex.

    A candidate's merit is `direction` × gebv.
    """

    trait: str
    direction: int
    source: str  # of the coancestries
    ids: np.ndarray
    allotment: Allotment
    limit: float
    shares: np.ndarray
    counts: np.ndarray

    @property
    def candidates(self) -> Candidates:
        return self.allotment.candidates

    def mean(self, amounts: np.ndarray) -> float:
        """The progeny's mean breeding value, from shares or numbers of matings."""
        return self.direction * float(np.average(self.candidates.merit, weights=amounts))

    def matings(self) -> pd.DataFrame:
        """The mating list, best first."""
        of, used = self.candidates, np.flatnonzero(self.counts)
        pairs = used[pair_up(of.kinship[np.ix_(used, used)], of.sex[used], self.counts[used])]
        pairs = pairs[np.argsort(-of.merit[pairs].sum(axis=1), kind="stable")]
        mean, coancestry = self.direction * of.merit[pairs].mean(axis=1), of.kinship[*pairs.T]
        if (close := coancestry > of.kinship.mean() + CLOSE).any():
            warn(
                f"{close.sum():,} matings are of close relatives, since few others contribute: "
                f"{first_few(map(' × '.join, self.ids[pairs[close]]))}. A lower limit, or "
                "--max-matings, spreads the contributions."
            )
        columns = *self.ids[pairs.T], self.trait, mean, coancestry
        return pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))

    def contributions(self) -> pd.DataFrame:
        """A row for each candidate that has a share or a mating, the largest first."""
        of = self.candidates
        side = np.array(COLUMNS[:2])[of.sex] if of.sex.any() else "either"
        columns = self.ids, side, self.direction * of.merit, self.shares, self.counts
        table = pd.DataFrame(dict(zip(CONTRIBUTIONS, columns, strict=True)))
        table = table[(self.shares > 0) | (self.counts > 0)]
        return table.sort_values(["contribution", "id"], ascending=[False, True], ignore_index=True)

    def summary(self) -> dict[str, float]:
        coancestry = self.candidates.coancestry
        return {
            "candidates": len(self.ids),
            "candidates_mean": self.mean(np.ones(len(self.ids))),
            "candidates_coancestry": float(self.candidates.kinship.mean()),
            "limit": self.limit,
            "optimum_mean": self.mean(self.shares),
            "optimum_coancestry": coancestry(self.shares),
            "parents": int(np.count_nonzero(self.counts)),
            "mean": self.mean(self.counts),
            "coancestry": coancestry(self.counts),
        }


def make_plan(
    ranked: pd.DataFrame, kinship: Coancestries, listed: Listed | None, choices: MateChoices
) -> MatingPlan:
    """Find the best plan within the limit. `ranked` is the list of the one trait to improve."""
    trait = ranked["trait"].iloc[0]
    direction = -1 if trait in choices.lower_is_better else 1
    ids, candidates = _candidates(ranked, direction, kinship, listed, choices)
    now, limit = float(candidates.kinship.mean()), choices.max_coancestry
    if limit is None:
        limit = now + (choices.inbreeding_rate or 0) * (1 - now)
    inform(f"{len(ids):,} candidates, with a mean coancestry of {now:.4f} by {kinship.source}.")
    allotment = Allotment(candidates, choices.matings)
    _check_caps(allotment)
    if (counts := allotment.best_within(limit + SLACK)) is None:
        raise _out_of_reach(allotment, limit, now, by_rate=choices.max_coancestry is None)
    shares = exact_shares(candidates, limit + SLACK, counts)
    return MatingPlan(trait, direction, kinship.source, ids, allotment, limit, shares, counts)


def _candidates(
    ranked: pd.DataFrame,
    direction: int,
    kinship: Coancestries,
    listed: Listed | None,
    choices: MateChoices,
) -> tuple[np.ndarray, Candidates]:
    """The usable candidates, sorted by sex and ID so that no file's order affects the plan."""
    ranked = ranked.sort_values("id")
    roster = read_roster(listed, ranked["id"].to_numpy(str), choices.read_options(), "predictions")
    sex, rows = roster.groups(), positions(roster.ids, kinship.ids)
    by_share = roster.caps("max_contribution", choices.max_contribution, most=1)
    by_matings = np.floor(roster.caps("max_matings", choices.max_matings)) / (2 * choices.matings)
    if not len(kept := np.flatnonzero(rows >= 0)):
        raise InputError(
            f"No candidate has any {kinship.lack}. They are such as {first_few(roster.ids)}, and "
            f"{kinship.source} has {first_few(kinship.ids)}."
        )
    if len(kept) < len(rows):
        warn(f"Left out, since they have no {kinship.lack}: {first_few(roster.ids[rows < 0])}.")
    check_room(len(kept), "List those that can be mated with --candidates.")
    kept = kept[kinship.usable(rows[kept])]
    if len(kept) < 2 or len(set(sex[kept])) < len(set(sex)):
        raise InputError("A mating takes two candidates: one of each sex, where there are sexes.")
    if not sex.any():
        inform("No sexes or pools are given with --candidates, so any two may be mated.")
    kept = kept[np.argsort(sex[kept], kind="stable")]
    merit = direction * ranked["gebv"].to_numpy()[roster.members[kept]]
    caps = np.minimum(np.minimum(by_share, by_matings), 0.5)[kept]  # more would take selfing
    matrix = np.ascontiguousarray(kinship.among(rows[kept]))
    return roster.ids[kept], Candidates(merit, matrix, sex[kept], caps)


def _check_caps(allotment: Allotment) -> None:
    room, matings = allotment.candidates.sexes @ allotment.caps, allotment.total // 2
    if (most := room.min() * len(room) // 2) < matings:
        raise InputError(
            f"The caps on the parents allow only {most:,} of the {matings:,} matings, each of "
            f"which is a contribution of {1 / allotment.total:.3g} from both its parents. Raise "
            "--max-matings or --max-contribution, or add candidates."
        )


def _out_of_reach(allotment: Allotment, limit: float, now: float, by_rate: bool) -> InputError:
    of, counts = allotment.candidates, allotment.most_diverse
    least = of.coancestry(counts)
    rate = f", an --inbreeding-rate of {_rounded_up((least - now) / (1 - now))}" if by_rate else ""
    finer = least_coancestry(of, counts)
    more = f" More matings would bring that down towards {finer:.4f}." * (finer < least - 1e-4)
    return InputError(
        f"A coancestry of {limit:.4g} cannot be met. The least that was found for "
        f"{allotment.total // 2:,} matings is {_rounded_up(least)}{rate}.{more}"
    )


def _rounded_up(value: float) -> str:
    """Round up to five decimals, so that the figure works if it is given back as a limit."""
    return str(Decimal(value - SLACK / 2).quantize(Decimal("0.00001"), ROUND_CEILING) + 0)
