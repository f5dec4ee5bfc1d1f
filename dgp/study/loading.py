"""From a data set's entry to its joined genotypes, relationships and records."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from pathlib import Path

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import Frame, Table, read_matrix, read_table
from dgp.genotypes.markers import Markers
from dgp.genotypes.store import Genotypes, is_store, write_store
from dgp.io.files import read_arrays, write_arrays, write_text
from dgp.io.fingerprints import fingerprint
from dgp.notices import inform, warn

from .ancestry import Herd, herd_of
from .cached import COPIED, copy_of_table, store_at
from .dataset import FILE_KEYS, Dataset
from .declared import with_declared_roles, with_id_column
from .environments import with_covariates
from .exclusions import Exclusions
from .forgotten import refuse_forgotten_column
from .hybrids import Hybrids, kinship, parent_calls, parents_in
from .importing import distrusting
from .matching import positions, shared_ids, spelt_like, warn_of_near_levels
from .opening import Opened, find_files, fingerprint_of, open_files
from .parentage import list_parent_conflicts
from .pedigree import read_pedigree
from .quality import chosen_markers, refuse_traits_among_markers, screen
from .records import check_first_column_has_the_ids, make_trial, possible_checks, record_ids
from .roles import columns_in_use
from .trial import Trial


@dataclass(frozen=True)
class Loaded:
    """A data set in memory. `markers` and `relationship` are in the order of `trial.ids`.

    With a pedigree those are all who have records, and only `herd` has markers.
    """

    trial: Trial
    genotypes: Genotypes | None
    markers: Markers | None
    relationship: np.ndarray | None
    fingerprints: dict[str, str]  # of the inputs, by key; the genotypes' covers how they were read
    exclusions: dict[str, np.ndarray] = field(default_factory=dict)  # kind, id and reason
    refused: dict[str, str] = field(default_factory=dict)  # traits, with the reasons
    folds: Table | None = None  # of IDs and their folds
    # (components, markers): `markers.scores(loadings).T` gives the design's last columns.
    loadings: np.ndarray | None = None
    herd: Herd | None = None
    parent_calls: np.ndarray | None = None  # of `trial.parents`, at `markers`

    def genotyped_part(self) -> "Loaded":
        """The individuals with both records and genotypes, as a data set without a pedigree."""
        assert self.herd and self.herd.markers
        samples = self.herd.samples
        kept = np.argsort(samples)[np.count_nonzero(samples < 0) :]
        markers = self.herd.markers.select(samples[kept])
        return replace(self, trial=self.trial.of_individuals(kept), markers=markers, herd=None)


@dataclass(frozen=True)
class _Parental:
    """The parents' genotypes or relationships, in a data set whose individuals are hybrids."""

    genotypes: Genotypes | None
    matrix_ids: np.ndarray | None
    matrix: np.ndarray | None

    def crossed(
        self, hybrids: Hybrids, fingerprints: dict[str, str], cache: Path
    ) -> tuple[Genotypes | None, np.ndarray | None]:
        """The hybrids' genotypes and relationships. It updates `fingerprints` for the genotypes."""
        genotypes, matrix = None, None
        if self.genotypes:
            key = fingerprint(fingerprints["genotypes"], hybrids.ids, hybrids.parents)
            genotypes = hybrids.store(self.genotypes, store_at(cache, key))
            fingerprints |= {"genotypes": key, "undrawn": fingerprints["genotypes"]}
        if self.matrix_ids is not None and self.matrix is not None:
            matrix = hybrids.relationships(self.matrix_ids, self.matrix)
        return genotypes, matrix

    def described(self, loaded: Loaded) -> Loaded:
        """Add the parents' calls, and their kinship: from the matrix if there is one."""
        trial, calls = loaded.trial, None
        assert trial.parents is not None and trial.pools is not None
        if self.genotypes and loaded.markers:
            calls = parent_calls(self.genotypes, trial.parents, loaded.markers.kept)
        if self.matrix_ids is not None and self.matrix is not None:
            matrix = self.matrix[np.ix_(*[positions(trial.parents, self.matrix_ids)] * 2)]
        else:
            assert calls is not None and loaded.genotypes
            matrix = kinship(calls, loaded.genotypes.ploidy, trial.pools, len(trial.pools))
        return replace(loaded, trial=replace(trial, kinship=matrix), parent_calls=calls)


def load(dataset: Dataset, cache: Path, groups: Sequence[str] = ()) -> Loaded:
    """Read and join a data set. Raw genotypes are imported to `cache`, unless they are there."""
    with distrusting(location for key in FILE_KEYS for location in dataset.locations(key)):
        paths, options = find_files(dataset, cache), dataset.read_options()
        fingerprints = {key: fingerprint_of(key, files) for key, files in paths.items()}
        fingerprints.pop("map", None)  # no fit depends on it
        table = read_table(paths["phenotypes"][0], dataset.phenotype_table, options)
        table = table.spelt_as([*dataset.named_columns, *groups])
        for key in COPIED:
            if isinstance(frame := getattr(dataset, key), Frame):
                write_text(copy_of_table(cache, key, fingerprints), read_table(frame).to_csv())
        dataset = with_id_column(table, dataset)
        row_ids = record_ids(table, dataset)
        named = parents_in(table, dataset.parents).ravel() if dataset.parents else row_ids
        opened = open_files(dataset, paths, fingerprints, cache, set(named.tolist()))
        if "pedigree" in paths:
            opened = replace(opened, pedigree=paths["pedigree"][0])
        loaded = _join(dataset, opened, table, row_ids, cache, groups)
        if "environment_covariates" in paths:
            covariates = read_table(paths["environment_covariates"][0], options=options)
            loaded = replace(loaded, trial=with_covariates(loaded.trial, covariates))
        if "folds" in paths:
            from .positional_folds import folds_by_id

            folds = read_table(paths["folds"][0], options=options)
            loaded = replace(loaded, folds=folds_by_id(folds, table, row_ids))
    return _with_components(loaded, dataset.components, cache) if dataset.components else loaded


def _join(
    dataset: Dataset,
    opened: Opened,
    table: Table,
    row_ids: np.ndarray,
    cache: Path,
    groups: Sequence[str],
) -> Loaded:
    genotypes, fingerprints, exclusions = opened.genotypes, dict(opened.fingerprints), Exclusions()
    markers, matrix, sources, dropped = None, None, {}, set()
    pedigree = herd = None
    if opened.pedigree is not None:
        ploidy = genotypes.ploidy if genotypes else dataset.ploidy or 2
        pedigree = read_pedigree(opened.pedigree, dataset.read_options(), ploidy)
        sources["pedigree"] = pedigree.ids
    if genotypes:
        inform(f"{genotypes.describe()}.")
        sources["genotypes"] = genotypes.sample_id
    if opened.relationship is not None:
        sources["relationships"], matrix = read_matrix(
            opened.relationship, dataset.relationship_matrix, dataset.read_options()
        )
    if dataset.parents:
        parental = _Parental(genotypes, sources.get("relationships"), matrix)
        hybrids = Hybrids.of(
            table, dataset.parents, row_ids, reduce(np.intersect1d, sources.values())
        )
        genotypes, matrix = parental.crossed(hybrids, fingerprints, cache)
        sources = dict.fromkeys(sources, hybrids.ids)
    if dataset.by_position:
        sources = dict.fromkeys(sources, paired_by_position(table, row_ids, sources))
    first, *others = sources
    if not (dataset.id or dataset.by_position or dataset.parents):
        check_first_column_has_the_ids(table, sources[first])
    row_ids = spelt_like(row_ids, sources[first])
    sources |= {other: spelt_like(sources[other], sources[first]) for other in others}
    if genotypes:
        markers = screen(genotypes, sources["genotypes"], dataset.qc, exclusions)
        dropped = set(np.delete(sources["genotypes"], markers.samples).tolist())
        sources["genotypes"] = sources["genotypes"][markers.samples]
        if dataset.qc and dataset.qc.impute == "draw" and markers.missing_share:
            key = fingerprint(fingerprints["genotypes"], markers.samples, dataset.qc.seed)
            genotypes, markers = _drawn(genotypes, markers, dataset.qc.seed, store_at(cache, key))
            fingerprints = {"undrawn": fingerprints["genotypes"], **fingerprints, "genotypes": key}
    if pedigree:
        genotyped = sources.get("genotypes", row_ids[:0])
        herd = herd_of(pedigree, row_ids, genotyped, markers, dataset.blending, dataset.tune)
        list_parent_conflicts(herd, dataset.qc.parent_conflicts if dataset.qc else None, exclusions)
        ids, markers = herd.recorded, None
    else:
        checks = possible_checks(table, dataset, row_ids, sources[first])
        ids = shared_ids(sources | {"phenotypes": row_ids}, exclusions, dropped, checks)
    if markers:
        markers = markers.select(positions(ids, sources["genotypes"]))
    if matrix is not None:
        rows = positions(ids, sources["relationships"])
        matrix = matrix[np.ix_(rows, rows)]
    table, dataset = with_declared_roles(table, dataset, groups)
    trial, records, refused = make_trial(table, dataset, row_ids, ids, groups)
    in_use = {
        *columns_in_use(table, dataset),
        *groups,
        *trial.traits.tolist(),
        *refused,
        *dataset.secondary,
    }
    refuse_forgotten_column(table, records, trial, in_use)
    trial = replace(trial, genotyped=herd.samples >= 0) if herd else trial
    left_out = exclusions.columns()
    loaded = Loaded(trial, genotypes, markers, matrix, fingerprints, left_out, refused, herd=herd)
    if dataset.parents:
        loaded = parental.described(replace(loaded, trial=hybrids.on(trial, dataset.parents)))
    part = loaded.genotyped_part() if trial.genotyped.any() else loaded
    if genotypes and part.markers:
        refuse_traits_among_markers(part.trial, genotypes, part.markers)
    _tell_of(trial, dataset)
    return loaded


def _tell_of(trial: Trial, dataset: Dataset) -> None:
    counts = np.sum(~np.isnan(trial.responses), axis=1)
    span = f"{counts.min():,} to " * int(counts.min() < counts.max()) + f"{counts.max():,}"
    inform(
        f"{len(trial.ids):,} individuals joined by {'position' if dataset.by_position else 'ID'}, "
        f"with {span} records of {first_few(trial.traits, 8)}."
    )
    for trait, family in trial.families.items():
        inform(family.describe(trait))
        if dataset.transform_of(trait) != "none":
            warn(f"{trait} is not transformed: a transform applies to continuous traits alone.")
    levels = {name: f"{name} ({len(labels):,} levels)" for name, (labels, _) in trial.coded.items()}
    if trial.environment:
        inform(f"Trials, each with its own mean: {levels[trial.environment]}.")
    if covariates := [name for name in dataset.covariates if name != trial.environment]:
        advice = " List one under `categorical` if its numbers are labels."
        roles = ", ".join(levels.get(name, f"{name} (a slope)") for name in covariates)
        inform(f"Covariates: {roles}.{advice * bool(set(covariates) - set(levels))}")
    if dataset.random:
        inform(f"Random effects: {', '.join(levels[name] for name in dataset.random)}.")
    if count := len(trial.fields):
        rows, columns = trial.fields[trial.fields.prod(axis=1).argmax()]
        fields = f"each of {count:,} fields of up to" if count > 1 else "a field of"
        inform(f"A spatial trend across {fields} {rows:,} × {columns:,} plots.")
    if checks := trial.checks:
        inform(
            f"The {len(checks.individual):,} records of {first_few(checks.ids)}, which have no "
            "genotypes, are trained on as checks that connect the design."
        )
    for column, labels in trial.groupings().items():
        warn_of_near_levels(column, labels)


def _drawn(
    genotypes: Genotypes, markers: Markers, seed: int, store: Path
) -> tuple[Genotypes, Markers]:
    """A copy at `store` whose missing calls are filled by random draws, and its markers."""
    from dgp.genotypes.imputation import DrawnSource

    if is_store(store):
        drawn = Genotypes(store)
    else:
        drawn = write_store(DrawnSource(genotypes, markers.samples, seed), store)
    inform(f"Filled in the {markers.missing_share:.1%} of calls that are missing with draws.")
    return drawn, chosen_markers(drawn, drawn.statistics, markers.kept, np.arange(drawn.n_samples))


def paired_by_position(
    table: Table, row_ids: np.ndarray, sources: dict[str, np.ndarray]
) -> np.ndarray:
    ids = np.array(list(dict.fromkeys(row_ids.tolist())))
    for source, source_ids in sources.items():
        if len(source_ids) != len(ids):
            raise InputError(
                f"{table.path} has {len(ids):,} individuals and the {source} have "
                f"{len(source_ids):,}, so they cannot be paired by position."
            )
    return ids


def _with_components(loaded: Loaded, count: int, cache: Path) -> Loaded:
    """Add the first principal components, each of variance 1, as the last covariates."""
    from dgp.genotypes.components import principal_components

    markers, trial = loaded.markers, loaded.trial
    assert markers
    names = [f"PC{k + 1}" for k in range(count)]
    if taken := set(names).intersection(trial.effects.tolist()):
        raise InputError(f"{first_few(sorted(taken))} is a covariate already. Omit `components`.")
    # Kept, because finished cells are reused only if the design is the same to the last bit.
    key = fingerprint(loaded.fingerprints["genotypes"], markers.kept, markers.samples, markers.mean)
    if not (path := cache / f"components-{count}-{key}.npz").exists():
        found = principal_components(markers, count, tolerance=1e-6)
        if len(found.shares) < count:
            raise InputError(f"The genotypes have {len(found.shares)} components, not {count}.")
        loadings = found.loadings(markers) / found.scores.std(axis=0)[:, None]
        scores = markers.scores(loadings)
        write_arrays(path, {"loadings": loadings, "scores": scores, "shares": found.shares})
    arrays = read_arrays(path)
    inform(
        f"The covariates include {count} principal components, "
        f"with {arrays['shares'].sum():.1%} of the genotypes' variance."
    )
    trial = trial.with_slopes(names, arrays["scores"].T)
    return replace(loaded, trial=trial, loadings=arrays["loadings"])
