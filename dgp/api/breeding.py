"""`dgp.cross`, `dgp.mate` and `dgp.choose`."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

from dgp.breeding import choosing, crosses, mating
from dgp.breeding.kinship import open_kinship
from dgp.breeding.outputs import checked_output, write_table
from dgp.breeding.parents import open_parents
from dgp.cluster import open_executor
from dgp.formats import Input
from dgp.genotypes.store import Genotypes
from dgp.io.files import scratch_beside
from dgp.io.settings import listing_options, validated
from dgp.notices import collected_notices
from dgp.selection.model import Model, load_model, predict
from dgp.selection.predicting import located_input
from dgp.selection.ranking import Goal
from dgp.study.dataset import Reading
from dgp.study.matching import spelt_like

from .genotypes import open_genotypes
from .pages import checked_page

if TYPE_CHECKING:
    import pandas as pd

    from dgp.breeding.lists import Listed
    from dgp.breeding.parents import GivenGenotypes

    from .genotypes import Files


@listing_options(crosses.CrossChoices)
def cross(
    model: Model | str | Path,
    parents: GivenGenotypes | None = None,
    output: str | Path | None = None,
    *,
    map: str | Path | pd.DataFrame | None = None,
    pairs: Listed | None = None,
    candidates: Listed | None = None,
    report: bool | str | Path = False,
    client: Any = None,
    cluster: str = "threads",
    workers: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Predict the mean and the spread of the progeny of every pair of parents, or of given pairs.

    Parameters
    ----------
    model : Model, str or Path
        One with additive marker effects, or its folder.
    parents : str, Path, Genotypes or pandas.DataFrame, optional
        Their genotypes; by default the training genotypes, if the model holds them. Outbred
        parents need a phased VCF or BCF file.
    output : str or Path, optional
        A CSV file to write the table to as well.
    map : str, Path or pandas.DataFrame, optional
        Marker, chromosome and cM. By default the model's map, or the cM of the parents' file.
    pairs : str, Path, pandas.DataFrame or list of pairs, optional
        The crosses to predict, in the columns parent1 and parent2.
    candidates : str, Path, pandas.DataFrame or list of str, optional
        The parents to use. With a column `pool` or `sex`, only pairs between its two values.
    report : bool, str or Path
        Write an HTML page: beside `output`, or under this name.
    client : distributed.Client, optional
        A Dask client to run on. Its workers must see the folder of `output`.
    cluster : str
        Without a client: "threads", "local" for processes, a scheduler's address, or a profile.
    workers : int, optional
        How many threads, processes or jobs; by default all cores.
    **options
        Those below.

    Returns
    -------
    pandas.DataFrame
        A row per trait and pair, the most useful first: parent1, parent2, trait, the progeny's
        `mean` and `sd` on the scale of `gebv`, `usefulness`, which is the mean of their best share,
        and the parents' `coancestry`.

    Examples
    --------
    >>> import dgp
    >>> _ = dgp.simulate("population", samples=60, markers=200)
    >>> model = dgp.fit("population/genotypes.bed", "population/phenotypes.csv", "trait1")
    >>> genotypes = dgp.open_genotypes("population/genotypes.bed")
    >>> inbred = 2 * (genotypes.dosage.compute() > 0)
    >>> import pandas as pd
    >>> lines = pd.DataFrame(inbred, genotypes.samples, genotypes.markers["id"])
    >>> best = dgp.cross(model, lines, map="population/genotypes.bim", top=5, ambiguous="keep")
    >>> best.shape
    (5, 7)
    """
    choices = validated(crosses.CrossChoices, options, "the options")
    target = checked_output(output, crosses.COLUMNS, "table of crosses")
    page, model = checked_page(report, target), _opened(model)
    inputs = crosses.CrossInputs(parents, _located(map), pairs, candidates)
    elsewhere = client is not None or cluster != "threads"
    with (
        scratch_beside(target if elsewhere else None) as scratch,
        open_executor(cluster, workers, client) as executor,
    ):
        table = crosses.predict_crosses(model, inputs, choices, executor, Path(scratch))
    if target:
        write_table(target, table)
    if page:
        from dgp.report.plans import write_crosses_page

        write_crosses_page(page, table, choices)
    return table


@listing_options(mating.MateChoices)
def mate(
    model: Model | str | Path,
    parents: GivenGenotypes | None = None,
    output: str | Path | None = None,
    *,
    candidates: Listed | None = None,
    pedigree: str | Path | pd.DataFrame | None = None,
    relationship: str | Path | pd.DataFrame | None = None,
    report: bool | str | Path = False,
    **options: Any,
) -> pd.DataFrame:
    """Find the contributions that gain the most within a limit on coancestry, and list matings.

    Parameters
    ----------
    model : Model, str or Path
        Any model, or its folder. Candidates are valued by their `gebv`.
    parents : str, Path, Genotypes or pandas.DataFrame, optional
        The candidates' genotypes; by default the candidates are the model's own individuals.
    output : str or Path, optional
        A CSV file for the matings. For plan.csv, the contributions go to plan-contributions.csv.
    candidates : str, Path, pandas.DataFrame or list of str, optional
        Those that can be mated. A table may have the columns `sex` or `pool`, `max_matings` and
        `max_contribution`.
    pedigree : str, Path or pandas.DataFrame, optional
        ID, sire and dam, to take coancestry from the pedigree and not from markers.
    relationship : str, Path or pandas.DataFrame, optional
        A labelled relationship matrix, to take it from that.
    report : bool, str or Path
        Write an HTML page: beside `output`, or under this name.
    **options
        Those below. Give `matings`, and `max_coancestry` or `inbreeding_rate`.

    Returns
    -------
    pandas.DataFrame
        A row per mating: parent1, parent2, trait, their `mean` breeding value and `coancestry`.
        `attrs["contributions"]` has the columns of the contributions' table, and
        `attrs["summary"]` the mean and the coancestry of the candidates, the optimum and the list.

    Examples
    --------
    >>> import dgp
    >>> import pandas as pd
    >>> _ = dgp.simulate("population", samples=60, markers=200)
    >>> model = dgp.fit("population/genotypes.bed", "population/phenotypes.csv", "trait1")
    >>> plan = dgp.mate(model, matings=10, max_coancestry=0.05)
    >>> len(plan), plan.attrs["summary"]["coancestry"] <= 0.05
    (10, True)
    >>> contributions = pd.DataFrame(plan.attrs["contributions"])
    """
    choices = validated(mating.MateChoices, options, "the options")
    target = checked_output(output, mating.COLUMNS, "mating list")
    beside = target and contributions_file(target)
    checked_output(beside, mating.CONTRIBUTIONS, "table of contributions")
    page, model = checked_page(report, target), _opened(model)
    trait = choices.objective(model)
    with open_kinship(model, parents, _located(pedigree), _located(relationship), choices) as kin:
        ranked = _valued(model, parents, pedigree, choices)
        plan = mating.make_plan(ranked[ranked["trait"] == trait], kin, candidates, choices)
    table, contributions = plan.matings(), plan.contributions()
    if target and beside:
        write_table(target, table)
        write_table(beside, contributions)
    if page:
        from dgp.report.plans import write_matings_page

        write_matings_page(page, plan, table)
    table.attrs = {"summary": plan.summary(), "contributions": contributions.to_dict("list")}
    return table


@listing_options(choosing.ChooseChoices)
def choose(
    genotypes: Files | Genotypes,
    output: str | Path | None = None,
    *,
    targets: Listed | None = None,
    phenotyped: Listed | None = None,
    candidates: Listed | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Choose the individuals to phenotype, for the best mean reliability among the targets.

    Parameters
    ----------
    genotypes : str, Path, Genotypes, pandas.DataFrame, or a list of files
        Everyone's: the targets, the candidates and those already phenotyped.
    output : str or Path, optional
        A CSV file to write the list to as well.
    targets : str, Path, pandas.DataFrame or list of str, optional
        Those whose breeding values are to be predicted; by default everyone.
    phenotyped : str, Path, pandas.DataFrame or list of str, optional
        Those that have records already. It may be the table of phenotypes.
    candidates : str, Path, pandas.DataFrame or list of str, optional
        Those that can be phenotyped; by default everyone who is not yet.
    **options
        Those below. Give `size`.

    Returns
    -------
    pandas.DataFrame
        The `id` and `order` of each chosen individual, and the targets' mean `reliability` once it
        and those above it have records. The first rows are the choice for a smaller size.

    Examples
    --------
    >>> import dgp
    >>> _ = dgp.simulate("population", samples=60, markers=200)
    >>> chosen = dgp.choose("population/genotypes.bed", size=20, heritability=0.3)
    >>> len(chosen), chosen["reliability"].is_monotonic_increasing
    (20, True)
    """
    choices = validated(choosing.ChooseChoices, options, "the options")
    target = checked_output(output, choosing.COLUMNS, "list to phenotype")
    if not isinstance(genotypes, Genotypes):
        reading = {name: value for name, value in options.items() if name in Reading.model_fields}
        genotypes = open_genotypes(genotypes, **reading)
    roles = choosing.Roles(candidates, targets, phenotyped)
    table = choosing.choose_training_set(genotypes, roles, choices)
    if target:
        write_table(target, table)
    return table


def _valued(
    model: Model, parents: GivenGenotypes | None, pedigree: Any, choices: mating.MateChoices
) -> pd.DataFrame:
    """The ranked list of the parents. A model with a pedigree also values its new members."""
    goal = choices.model_dump(include=set(Goal.model_fields), exclude_unset=True)
    pedigree = pedigree if model.ancestry else None
    ranked = predict(model, parents, pedigree=pedigree, scores_only=True, rank_by="gebv", **goal)
    if parents is None or pedigree is None:
        return ranked
    with collected_notices(), open_parents(model, parents, choices) as genotyped:
        return ranked[ranked["id"].isin(spelt_like(genotyped.ids, ranked["id"].to_numpy(str)))]


def contributions_file(matings: Path) -> Path:
    return matings.with_stem(f"{matings.stem}-contributions")


def _opened(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else load_model(model)


def _located(given: str | Path | pd.DataFrame | None) -> Input | None:
    return None if given is None else located_input(given)
