"""`dgp.predict`: the ranked list, and on request its page."""

from __future__ import annotations

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import InstanceOf

from dgp.errors import InputError, unknown
from dgp.io.settings import Settings, listing_options, validated
from dgp.notices import collected_notices
from dgp.selection import model as models
from dgp.selection.ranking import Goal, Matching
from dgp.study.dataset import Names
from dgp.study.matching import spelt_like

from .pages import checked_page

if TYPE_CHECKING:
    import pandas as pd

    from dgp.breeding.parents import GivenGenotypes
    from dgp.genotypes.markers import Markers

DRAWN = 500  # candidates, beside the best
OF_THE_GOAL = {*Goal.model_fields, "by_environment"} - set(Matching.model_fields)


class PageChoices(Settings):
    report: bool | str | InstanceOf[os.PathLike] = False
    """Write an HTML page for a breeder: beside `output`, or under this name."""
    checks: Names = ()
    """IDs for that page to compare with, among the candidates or the model's own individuals."""


def predict(
    model: models.Model | str | Path,
    genotypes: GivenGenotypes | None = None,
    output: str | Path | None = None,
    **options: Any,
) -> pd.DataFrame:
    asked = PageChoices.pop_from(options)
    choices = validated(PageChoices, asked, "the options")
    if not (page := checked_page(asked.get("report", False), output)):
        if choices.checks:
            raise InputError("Checks are shown on the page, so give --report as well.")
        return models.predict(model, genotypes, output, **options)
    from dgp.report.candidates import Ranking, write_candidates_page

    model = model if isinstance(model, models.Model) else models.load_model(model)
    ranked = own = models.predict(model, genotypes, output, **options)
    with collected_notices():  # making the list has already given these notices
        of_hybrids = options.get("crosses") is not None
        if genotypes is not None or of_hybrids:
            own = _own_list(model, ranked, choices.checks, options)
        drawn = None if of_hybrids else _drawn(model, genotypes, ranked, options)
    training = own[own["tested"].eq(True)]
    checks = _checks(choices.checks, ranked, own)
    write_candidates_page(page, Ranking(model, ranked, checks, training, drawn))
    return ranked


predict.__doc__ = models.predict.__doc__
listing_options(PageChoices)(predict)


def _own_list(
    model: models.Model, ranked: pd.DataFrame, checks: Names, options: dict[str, Any]
) -> pd.DataFrame:
    """Rank the model's own individuals, with intervals only if a check is among them."""
    if not model.individuals:
        return ranked.head(0)
    goal = {name: value for name, value in options.items() if name in OF_THE_GOAL}
    is_quick = options.get("scores_only", False) or set(checks) <= set(ranked["id"])
    return models.predict(model, scores_only=is_quick, **goal)


def _checks(names: Names, ranked: pd.DataFrame, own: pd.DataFrame) -> pd.DataFrame:
    import pandas as pd

    if not names:
        return ranked.head(0)
    known = np.array(list({*ranked["id"], *own["id"]}))
    wanted = spelt_like(np.array(names), known)
    for name in np.setdiff1d(wanted, known).tolist():
        raise unknown("check", name, sorted(known.tolist()))
    others = own[own["id"].isin(np.setdiff1d(wanted, ranked["id"].unique()))].assign(rank=np.nan)
    return pd.concat([ranked[ranked["id"].isin(wanted)], others], ignore_index=True)


def _drawn(
    model: models.Model,
    genotypes: GivenGenotypes | None,
    ranked: pd.DataFrame,
    options: dict[str, Any],
) -> tuple[np.ndarray, Markers] | None:
    """The genotypes to plot: the best candidates and a sample of the rest.

    None if the model has no training genotypes to plot them among.
    """
    from dgp.breeding.parents import open_parents
    from dgp.report.candidates import BEST

    if model.training_calls is None:
        return None
    matching = {name: value for name, value in options.items() if name in Matching.model_fields}
    with open_parents(model, genotypes, Matching(**matching)) as parents:
        is_drawn = np.isin(parents.ids, ranked["id"].head(BEST))
        is_drawn[:: -(-len(is_drawn) // DRAWN)] = True
        return parents.ids[is_drawn], parents.markers(np.flatnonzero(is_drawn))
