"""Which individuals to phenotype."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from pydantic import Field

from dgp.errors import InputError, first_few
from dgp.formats import ReadOptions
from dgp.genotypes.store import Genotypes
from dgp.notices import inform
from dgp.relationships.genomic.product import marker_kernel
from dgp.solvers.breeding.training_set import TrainingDesign
from dgp.study.dataset import Reading
from dgp.study.quality import markers_in_use

from .kinship import check_room
from .lists import Listed, read_roster
from .parents import well_called

COLUMNS = ("id", "order", "reliability")


class ChooseChoices(Reading):
    size: int = Field(ge=1)
    """How many to choose."""
    heritability: float = Field(0.5, ge=0.001, le=0.999)
    """The heritability of one record. The choice depends little on it."""
    trait: str | None = None
    """The column of the phenotyped individuals' table that must have a value."""


@dataclass(frozen=True)
class Roles:
    candidates: Listed | None
    targets: Listed | None
    phenotyped: Listed | None


def choose_training_set(genotypes: Genotypes, roles: Roles, choices: ChooseChoices) -> pd.DataFrame:
    """Choose `choices.size` individuals, in order.

    Only candidates, targets and the phenotyped are read, and G is centred on them.
    """
    ids, options = genotypes.sample_id, choices.read_options()
    inform(f"{genotypes.describe()}.")
    eligible, targets = (
        read_roster(listed, ids, options, "genotypes").members
        for listed in (roles.candidates, roles.targets)
    )
    phenotyped = _with_records(roles.phenotyped, ids, choices.trait, options)
    everyone = np.unique(np.concatenate([eligible, targets, phenotyped]))
    check_room(len(everyone), "Name fewer with --candidates and --targets.")
    markers, everyone = markers_in_use(genotypes), everyone[np.argsort(ids[everyone])]
    if markers.missing_share:
        everyone = everyone[well_called(markers.select(everyone), ids[everyone])]
    eligible, targets, phenotyped = (
        np.flatnonzero(np.isin(everyone, role))
        for role in (np.setdiff1d(eligible, phenotyped), targets, phenotyped)
    )
    if choices.size > len(eligible):
        raise InputError(f"Only {len(eligible):,} can be chosen, which is fewer than --size.")
    kernel = _centred(marker_kernel(markers.select(everyone), "additive"), targets)
    design = TrainingDesign(kernel, 1 / choices.heritability - 1, targets, phenotyped)
    chosen, reliability = map(np.array, zip(*design.additions(eligible, choices.size), strict=True))
    among = np.isin(chosen, targets).sum()
    if among and roles.targets is not None and roles.candidates is None:
        inform(f"{among:,} of the chosen are targets. --candidates limits who may be chosen.")
    columns = ids[everyone[chosen]], np.arange(1, choices.size + 1), reliability.clip(0, 1)
    table = pd.DataFrame(dict(zip(COLUMNS, columns, strict=True)))
    table.attrs = {"targets": len(targets), "reliability_before": max(design.reliability, 0.0)}
    return table


def _with_records(
    listed: Listed | None, ids: np.ndarray, trait: str | None, options: ReadOptions
) -> np.ndarray:
    """The listed individuals. If the list is a table of phenotypes, those that have a value."""
    if listed is None:
        if trait:
            raise InputError("--trait names a column of --phenotyped, so give that table too.")
        return np.arange(0)
    roster = read_roster(listed, ids, options, "genotypes")
    table, members = roster.table, roster.members
    assert table and roster.owner is not None
    numeric = [name for name in table.names[1:] if table.kind(name) == "numbers"]
    if columns := [trait] if trait else numeric:
        has_value = ~np.all([table.missing(name) for name in columns], axis=0)
        members = members[np.unique(roster.owner[has_value & (roster.owner >= 0)])]
    basis = f", with a value of {first_few(columns)}" if columns else ""
    inform(f"{len(members):,} are phenotyped already{basis}.")
    return members


def _centred(kernel: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Centre a kernel in place, and scale it to a mean diagonal of 1, as h² assumes."""
    means = kernel.mean(axis=1)
    kernel -= means
    kernel -= (means - means.mean())[:, None]
    if not (kernel.diagonal()[targets] > 1e-6).any():
        raise InputError("The markers do not tell the targets from the others' mean.")
    kernel /= kernel.diagonal().mean()
    return kernel
