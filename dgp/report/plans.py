"""The pages of `dgp cross` and `dgp mate`."""

from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgp.breeding.crosses import CrossChoices
from dgp.breeding.mating import MatingPlan

from .briefs import (
    ILLUSTRATED_TRAITS,
    LISTED_TRAITS,
    Section,
    in_units,
    tabulated,
    traits_shown,
    write_brief,
)
from .figures import breeding
from .words import counted, written

BEST, MOST_ROWS = 20, 500
PROGENY = {"dh": "doubled haploids", "ril": "inbred lines by selfing", "f1": "F1 progeny"}
coancestry = partial(written, form="z.4f")


def write_crosses_page(path: Path, table: pd.DataFrame, choices: CrossChoices) -> None:
    by_trait = list(table.groupby("trait", sort=False))
    sections = [
        _crosses_section(str(trait), crosses, choices, illustrated=at < ILLUSTRATED_TRAITS)
        for at, (trait, crosses) in enumerate(by_trait[:LISTED_TRAITS])
    ]
    size, kept = table.attrs["crosses"], len(by_trait[0][1])
    facts = [
        f"{size:,} cross{'es' * (size != 1)} of {counted(table.attrs['parents'], 'parent')}",
        *[f"the best {kept:,} are kept"] * (kept < size),
        PROGENY[choices.progeny],
        *traits_shown(len(by_trait)),
    ]
    write_brief(path, "Which crosses to make", facts, sections)


def _crosses_section(
    trait: str, crosses: pd.DataFrame, choices: CrossChoices, illustrated: bool
) -> Section:
    direction = -1 if trait in choices.lower_is_better else 1
    value, best = in_units(crosses["mean"]), crosses.head(BEST)
    share = f"{100 * choices.selected:g}%"
    forms = dict.fromkeys(["parent1", "parent2"], str) | dict.fromkeys(crosses.columns[3:6], value)
    forms |= {"coancestry": coancestry}
    by_coancestry = crosses.sort_values("coancestry", kind="stable")
    record = (direction * by_coancestry["usefulness"]).cummax()
    unbeaten = by_coancestry.loc[record.dropna().drop_duplicates().index[::-1]]
    first = crosses.iloc[0]
    answer = (
        f"{first['parent1']} × {first['parent2']} is the most useful cross. Its progeny average "
        f"{value(first['mean'])}, and their best {share} average {value(first['usefulness'])}."
    )
    groups = {
        "crosses": crosses,
        f"the best {len(best)}": best,
        "best for its coancestry": unbeaten,
    }
    panels = {
        (x, y): {name: (rows[x], rows[y]) for name, rows in groups.items()}
        for x, y in [("coancestry", "usefulness"), ("mean", "sd")]
    }
    caption = (
        "Related parents give progeny that vary less, and leave less variation for later cycles. "
        "Where the crosses are many, the grey ones are a random sample."
    )
    note = (
        f"Breeding values, as differences from the training set's mean. Usefulness is the mean of "
        f"the best {share} of the progeny. It takes the marker effects as known, so it is "
        "optimistic for the top of a long list."
    )
    return Section(
        trait,
        answer,
        [(breeding.clouds("Gain against coancestry", panels), caption)] if illustrated else [],
        [
            tabulated("The most useful crosses", best, forms, 2, note),
            tabulated("The best for their coancestry", unbeaten.head(BEST), forms, 2),
        ],
    )


def write_matings_page(path: Path, plan: MatingPlan, matings: pd.DataFrame) -> None:
    found, options = plan.summary(), _options(plan)
    merit = plan.candidates.merit
    gain, value = in_units(merit, "+"), in_units(merit)
    this = found["coancestry"], found["mean"] - found["candidates_mean"]
    answer = (
        f"{counted(len(matings), 'mating')} of {counted(int(found['parents']), 'parent')} change "
        f"the mean of {plan.trait} by {gain(this[1])}, and the coancestry from "
        f"{coancestry(found['candidates_coancestry'])} to {coancestry(this[0])}. The best parents "
        f"alone would give {gain(options['gain'].iloc[-1])}, at a coancestry of "
        f"{coancestry(options['coancestry'].iloc[-1])}."
    )
    curve = options["coancestry"].to_numpy(), options["gain"].to_numpy()
    caption = f"Each point is a plan of {counted(len(matings), 'mating')}, under the same caps."
    some = options.iloc[np.unique(np.linspace(0, len(options) - 1, 8).round().astype(int))]
    forms = {"coancestry": coancestry, "gain": gain, "parents": "{:,}".format}
    overview = Section(
        "The plan",
        answer,
        [(breeding.frontier(plan.trait, curve, this, plan.limit), caption)],
        [tabulated("Under other limits", some, forms, 0)],
    )
    pairs: dict[str, Any] = {
        "parent1": str,
        "parent2": str,
        "mean": value,
        "coancestry": coancestry,
    }
    parents: dict[str, Any] = {
        "id": str,
        "side": str,
        "gebv": value,
        "contribution": "{:.2%}".format,
        "matings": str,
    }
    lists = [
        Section(heading, tables=[tabulated(title, rows.head(MOST_ROWS), shown, 2, _more(rows))])
        for heading, title, rows, shown in [
            ("Matings", "Each gives an equal share of the progeny", matings, pairs),
            ("Parents", "The optimum shares, and the matings", plan.contributions(), parents),
        ]
    ]
    facts = [
        counted(len(plan.ids), "candidate"),
        f"coancestry by {plan.source}",
        f"a limit of {coancestry(plan.limit)}",
    ]
    write_brief(path, "Whom to mate", facts, [overview, *lists])


def _options(plan: MatingPlan) -> pd.DataFrame:
    """The plans under other limits, by rising coancestry. Each gains more than the last."""
    now, rows = plan.mean(np.ones(len(plan.ids))), [*plan.allotment.frontier(), plan.counts]
    table = pd.DataFrame(
        [(plan.candidates.coancestry(a), plan.mean(a) - now, np.count_nonzero(a)) for a in rows],
        columns=["coancestry", "gain", "parents"],
    ).sort_values("coancestry")
    return table.loc[(plan.direction * table["gain"]).cummax().drop_duplicates().index]


def _more(rows: pd.DataFrame) -> str:
    return f"The CSV file has {len(rows) - MOST_ROWS:,} more." * (len(rows) > MOST_ROWS)
