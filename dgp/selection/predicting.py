"""From a candidates' file to the ranked list."""

import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from dgp.cluster import Executor, open_executor
from dgp.errors import InputError, first_few
from dgp.formats import Frame, Input, Table, companions, format_of, read_table
from dgp.formats.readers import bed
from dgp.formats.tables.pedigree import PedigreeRows, read_parents
from dgp.genotypes.store import LABELS, Genotypes, is_store
from dgp.io.files import local_output
from dgp.io.settings import validated
from dgp.notices import inform, warn
from dgp.study.locations import absolute, located

from .across import Wanted
from .alignment import Alignment, Labels, align, check_overlap
from .bed import frequencies as bed_frequencies
from .candidates import aligned_markers, check_ploidy, open_candidates, written_ploidy
from .contents import Contents
from .folder import MANIFEST, read_contents, write_contents, write_frame
from .frequencies import check_frequencies
from .hybrids import check_crosses, crossing, score_crosses
from .ranking import Choices, Matching, check_output, ranked_list
from .scoring import Scorer, Scores, score_bed, score_individuals, score_store
from .secondary import known_records

Scored = tuple[np.ndarray, Alignment, Scores]  # with the candidates' IDs first
# The check for namesakes needs this many known IDs, and warns below this correlation.
FEWEST_COMPARED, LEAST_AGREEMENT = 20, 0.3


def rank(
    model: Contents,
    genotypes: str | Path | Genotypes | pd.DataFrame | None,
    output: str | Path | None,
    options: dict[str, Any],
    client: Any,
    cluster: str,
    workers: int | None,
    pedigree: str | Path | pd.DataFrame | None = None,
) -> pd.DataFrame:
    """What `dgp.predict` does once the model is open."""
    options = dict(options)
    crosses, phenotypes = options.pop("crosses", None), options.pop("phenotypes", None)
    choices = validated(Choices, options, "the options")
    if phenotypes is not None and (genotypes is None or crosses is not None or model.ancestry):
        raise InputError(
            "`phenotypes` are for candidates that are known by their genotypes alone. Put any "
            "others' secondary records in the table that the model is fitted to."
        )
    model = model if genotypes is None or crosses is not None else _for_genotypes(model)
    choices.check_traits([trait.name for trait in model.traits])
    target = None if output is None else local_output(output)
    if target:
        check_output(target)
    parents = None
    if pedigree is not None:
        if not model.pedigree:
            raise InputError("The model was fitted without a pedigree, so it cannot use one here.")
        parents = read_parents(located_input(pedigree), choices.read_options())
    if crosses is not None:
        ranked = _of_crosses(model, genotypes, crosses, choices)
    elif model.ancestry and (parents or genotypes is not None):
        ranked = _of_offspring(model, genotypes, parents, choices)
    elif genotypes is None and parents:
        raise InputError("The model's method needs the candidates' genotypes. gblup does not.")
    elif genotypes is None:
        ranked = _of_individuals(model, choices)
    else:
        path = located_input(genotypes)
        elsewhere = client is not None or cluster != "threads"
        # Beside the output, since that is where the workers are known to reach.
        beside = next(filter(Path.exists, target.parents)) if target and elsewhere else None
        with (
            tempfile.TemporaryDirectory(prefix=".dgp-", dir=beside) as scratch,
            open_executor(cluster, workers, client) as executor,
        ):
            records = None if phenotypes is None else _table(phenotypes, choices)
            summed = None if records else _from_bed(model, path, choices, executor)
            ids, found, scores = summed or _from_store(
                model, path, choices, executor, Path(scratch), elsewhere, records
            )
        _warn_of_namesakes(model, ids, scores, found.markers)
        if model.pedigree and parents:  # for their inbreeding
            model = replace(model, pedigree=model.pedigree.extended(parents))
        ranked = ranked_list(model, ids, scores, found.markers, choices)
    if target:
        write_frame(target, ranked)
    return ranked


def _of_individuals(model: Contents, choices: Choices) -> pd.DataFrame:
    if not model.individuals:
        raise InputError(
            f"This model was saved by dgp {model.provenance['dgp_version']} without its "
            "individuals' IDs, so it cannot rank them. Give the candidates' genotypes, or fit it "
            "again."
        )
    scores, markers = score_individuals(model, _wanted(choices)), np.arange(len(model.panel))
    return ranked_list(model, np.array(model.individuals.ids.tolist()), scores, markers, choices)


def _of_offspring(
    model: Contents, genotypes: Any, parents: PedigreeRows | None, choices: Choices
) -> pd.DataFrame:
    """Rank new members of the pedigree, in one process, since they may be each other's parents."""
    from .offspring import score_offspring

    sample_id, markers, present = np.array([], str), None, np.arange(len(model.panel))
    if genotypes is not None:
        if not len(model.panel):
            raise InputError(
                "The model was fitted to a pedigree alone, and cannot predict from genotypes. Give "
                "the candidates' parents with `pedigree` (--pedigree)."
            )
        with tempfile.TemporaryDirectory(prefix="dgp-") as scratch:
            store, ploidy, found = matched_store(
                model, located_input(genotypes), choices, Path(scratch)
            )
            markers = aligned_markers(store, ploidy, slice(None), model.panel, found)
            sample_id, present = store.sample_id, found.markers
    ids, pedigree, scores = score_offspring(model, parents, sample_id, markers, _wanted(choices))
    if markers:
        _warn_of_namesakes(model, ids, scores, present)
    model = replace(model, pedigree=pedigree, ancestry=None)
    return ranked_list(model, ids, scores, present, choices)


def _wanted(choices: Choices) -> Wanted:
    return Wanted(choices.scores_only, choices.by_environment, with_traits=bool(choices.index))


def _table(given: Any, choices: Choices) -> Table:
    return read_table(located_input(given), options=choices.read_options())


def _of_crosses(model: Contents, genotypes: Any, crosses: Any, choices: Choices) -> pd.DataFrame:
    """Rank crosses. `genotypes` are those of any parents that the model lacks."""
    check_crosses(model, genotypes is not None)
    listed = None if isinstance(crosses, str) and crosses == "all" else _table(crosses, choices)
    new = None
    if genotypes is not None:
        with tempfile.TemporaryDirectory(prefix=".dgp-") as scratch:
            # The frequencies in one pool say nothing of which allele is counted in the hybrids.
            matching = choices.model_copy(
                update={"ambiguous": "keep"} if choices.ambiguous == "check" else {}
            )
            store, ploidy, found = matched_store(
                model, located_input(genotypes), matching, Path(scratch)
            )
            markers = aligned_markers(store, ploidy, slice(None), model.panel, found)
            new = np.array(store.sample_id.tolist()), markers.calls
    chosen = crossing(model, listed, new)
    scores = score_crosses(model, chosen, _wanted(choices))
    return ranked_list(model, chosen.ids, scores, np.arange(len(model.panel)), choices)


def _for_genotypes(model: Contents) -> Contents:
    """The model with only the traits that can be predicted from markers."""
    if by_parents := [trait.name for trait in model.traits if trait.method["method"] == "gca_sca"]:
        raise InputError(
            f"The model of {first_few(by_parents)} predicts hybrids from their parents. Give those "
            "parents' genotypes, and list the hybrids with `crosses` (--crosses)."
        )
    if not (on_matrix := [trait.name for trait in model.traits if not trait.predictor]):
        return model
    reason = (
        f"The model of {first_few(on_matrix)} rests on a relationship matrix, and cannot predict "
        "from genotypes. Without them, it ranks everyone in the matrix. For new individuals, fit "
        "it again on a matrix that has them, or on the markers alone."
    )
    if len(on_matrix) == len(model.traits):
        raise InputError(reason)
    warn(f"{reason} This list has the other traits.")
    return replace(model, traits=tuple(trait for trait in model.traits if trait.predictor))


def _warn_of_namesakes(model: Contents, ids: np.ndarray, scores: Scores, found: np.ndarray) -> None:
    """Warn of IDs that the model knows with other genotypes, as when both files count from 1.

    An individual's distance from the mean is much the same in any file, and a namesake's is not.
    """
    if not (individuals := model.individuals):
        return
    known, panel = model.known(ids), model.panel
    now = panel.distance(scores.called, scores.squares, found)
    then = panel.distance(individuals.called, individuals.squares, np.arange(len(panel)))[known]
    both = (known >= 0) & np.isfinite(now + then)
    if both.sum() < FEWEST_COMPARED or min(now[both].std(), then[both].std()) < 1e-6:
        return
    if np.corrcoef(now[both], then[both])[0, 1] < LEAST_AGREEMENT:
        warn(
            f"{both.sum():,} candidates have the IDs of the model's individuals, such as "
            f"{first_few(ids[both])}, but their genotypes do not look the same. They are listed "
            "with those individuals' records and own effects. If they are others, rename them."
        )


def located_input(given: str | Path | Genotypes | pd.DataFrame) -> Input:
    """The input as the readers take it, with an absolute path that any worker can follow."""
    if isinstance(given, Genotypes):
        return given.path
    return located(absolute(str(given), Path.cwd()) if isinstance(given, str | Path) else given)


def _from_bed(model: Contents, path: Input, choices: Choices, executor: Executor) -> Scored | None:
    """Scores summed straight from a bed file's bytes, or None where that is not possible."""
    linear = all(trait.is_a_sum for trait in model.traits)
    if not (_wanted(choices).sums_suffice and linear) or isinstance(path, Frame):
        return None
    if is_store(path) or format_of(path) != "bed":
        return None
    file = bed.Source(companions(path)[0], choices.read_options())
    if not file.is_marker_major:
        return None
    labels = vars(file.markers())
    inform(
        f"{len(file.sample_id):,} samples × {len(labels['position']):,} markers ({file.reading})."
    )
    check_ploidy(file.ploidy, model.panel)
    found = _aligned(model, labels, choices)
    if choices.ambiguous == "check":
        check_frequencies(model.panel, found, partial(bed_frequencies, file), len(file.sample_id))
    return file.sample_id, found, score_bed(model, file, found, executor)


def matched_store(
    model: Contents, path: Input, choices: Matching, scratch: Path
) -> tuple[Genotypes, int, Alignment]:
    """The candidates' store, the ploidy of its calls, and where it has the model's markers."""
    store = open_candidates(path, model.panel, choices, scratch / "store")
    inform(f"{store.describe()}.")
    labels, statistics = {name: store.read(name) for name in LABELS}, store.statistics
    found = _aligned(model, labels, choices)
    ploidy = written_ploidy(path, store, choices, model.panel, found)
    check_ploidy(ploidy, model.panel)
    if choices.ambiguous == "check":
        frequencies = np.where(statistics.called > 0, statistics.mean / ploidy, np.nan)
        check_frequencies(model.panel, found, frequencies.take, store.n_samples)
    return store, ploidy, found


def _from_store(
    model: Contents,
    path: Input,
    choices: Choices,
    executor: Executor,
    scratch: Path,
    elsewhere: bool,
    records: Table | None,
) -> Scored:
    store, ploidy, found = matched_store(model, path, choices, scratch)
    if elsewhere:
        write_contents(scratch / "model", model)
        executor.require_visible(scratch / "model" / MANIFEST)
    open_model = partial(read_contents, scratch / "model") if elsewhere else lambda: model
    further = known_records(model, records, store.sample_id) if records else {}
    scorer = partial(Scorer, open_model, replace(_wanted(choices), known=further))
    known = model.known(store.sample_id)
    return store.sample_id, found, score_store(scorer, store, ploidy, found, known, executor)


def _aligned(model: Contents, labels: Labels, choices: Matching) -> Alignment:
    found = align(model.panel, labels)
    if choices.ambiguous == "drop":
        inform(f"Dropped {found.ambiguous.sum():,} markers whose alleles are ambiguous.")
        found = found[~found.ambiguous]
    check_overlap(model.panel, labels, found, choices.min_overlap)
    for trait in model.traits:
        if trait.effects is not None and trait.effects.any():
            variances = (trait.effects * model.panel.sd) ** 2
            share = variances[found.markers].sum() / variances.sum()
            if share < len(found) / len(model.panel) - 0.1:
                warn(f"The absent markers carry {1 - share:.0%} of the effects on {trait.name}.")
    return found
