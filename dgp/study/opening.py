"""Finding a data set's files, fingerprinting them, and opening its genotypes."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from dgp.errors import InputError
from dgp.formats import Frame, Input, companions, read_matrix
from dgp.formats.files import NoSuchPart
from dgp.genotypes.store import Genotypes, is_store
from dgp.io.files import is_remote
from dgp.io.fingerprints import fingerprint, of_files
from dgp.notices import inform
from dgp.simulation.population import simulate

from .cached import reading_key, store_at
from .dataset import FILE_KEYS, Dataset
from .importing import given_store, import_files
from .locations import cache_folder, located

Paths = Mapping[str, Sequence[Input]]  # by key; only genotypes can have several


@dataclass(frozen=True)
class Opened:
    """What a data set's files turned out to hold, before anything is joined."""

    genotypes: Genotypes | None
    relationship: Input | None
    fingerprints: Mapping[str, str]
    pedigree: Input | None = None


def find_files(dataset: Dataset, cache: Path) -> Paths:
    """The files by key, after downloading or simulating any that need it."""
    wanted = {key: dataset.inputs(key) for key in FILE_KEYS if dataset.inputs(key)}
    # One R file may hold everything.
    found = {at: located(at) for at in dict.fromkeys(sum(wanted.values(), ()))}
    absent = [str(a) for a in found.values() if not isinstance(a, Frame) and not a.exists()]
    if dataset.obtain and absent:
        raise InputError(
            f"The data set {dataset.name} must be fetched by hand. {dataset.obtain.strip()} "
            f"dgp looks for {' and '.join(absent)}."
        )
    paths = {key: [found[at] for at in locations] for key, locations in wanted.items()}
    if dataset.simulated:
        options = dataset.simulated.model_dump()
        local_cache = cache_folder() if is_remote(cache) else cache
        if not (folder := local_cache / f"simulated-{fingerprint(options)}").exists():
            simulate(folder, **options)
        paths["genotypes"] = [folder / "genotypes.bed"]
        paths["phenotypes"] = [folder / "phenotypes.csv"]
        if dataset.simulated.generations > 1:
            paths["pedigree"] = [folder / "pedigree.csv"]
    return paths


def fingerprint_of(key: str, paths: Sequence[Input]) -> str:
    if len(paths) > 1:
        return fingerprint([fingerprint_of(key, [path]) for path in paths])
    if isinstance(path := paths[0], Frame):
        return path.fingerprint()
    if is_remote(path):  # a store, whose server may not list its files
        genotypes = Genotypes(path)
        blocks = (fingerprint(calls) for _, calls in genotypes.varying_markers().blocks())
        labels = genotypes.sample_id, genotypes.read("marker_id").tolist()
        return fingerprint(genotypes.ploidy, *labels, *blocks)
    if path.is_dir():
        return of_files(sorted(filter(Path.is_file, path.rglob("*"))))
    if key != "genotypes" and not path.exists():
        raise InputError(f"The {key} file {path} does not exist.")
    return of_files([path] if key == "pedigree" else companions(path))  # herd.ped has no map


def open_files(
    dataset: Dataset,
    paths: Paths,
    fingerprints: Mapping[str, str],
    cache: Path,
    known_ids: set[str],
) -> Opened:
    """Open the genotypes. If their file has only a relationship matrix, use it as that."""
    relationship = paths["relationship"][0] if "relationship" in paths else None
    if not (files := paths.get("genotypes")):
        return Opened(None, relationship, fingerprints)
    if given := given_store(files, dataset):
        return Opened(given, relationship, fingerprints)
    content = fingerprints["genotypes"]
    try:
        genotypes, key = _imported(files, content, dataset, cache, known_ids)
    except NoSuchPart:
        if not _can_stand_for_markers(files, dataset):
            raise
    else:
        return Opened(genotypes, relationship, {**fingerprints, "genotypes": key})
    inform(
        f"{Path(str(files[0])).name} holds no markers, so a relationship matrix stands for them."
    )
    others = {key: value for key, value in fingerprints.items() if key != "genotypes"}
    if relationship is not None:
        return Opened(None, relationship, others)
    return Opened(None, files[0], others | {"relationship": content})


def _imported(
    files: Sequence[Input], content: str, dataset: Dataset, cache: Path, known_ids: set[str]
) -> tuple[Genotypes, str]:
    """The files' store in the cache, and a fingerprint of their `content` and how it was read."""
    key = fingerprint(content, reading_key(dataset))
    if is_store(store := store_at(cache, key)):
        cached = Genotypes(store)
        if dataset.by_position or not known_ids.isdisjoint(cached.sample_id.tolist()):
            return cached, key
        # The store has none of these IDs, which may mean that the table was read the wrong way
        # round. Import it again under another name, since another data set may use this one.
        key = fingerprint(key, sorted(known_ids))
        if is_store(store := store_at(cache, key)):
            return Genotypes(store), key
    return import_files(files, store, dataset, known_ids), key


def _can_stand_for_markers(files: Sequence[Input], dataset: Dataset) -> bool:
    """Whether the genotype file holds a relationship matrix, and nothing needs markers."""
    declined = "relationship" in dataset.model_fields_set and not dataset.relationship
    if declined or dataset.pedigree or dataset.qc or dataset.components or len(files) > 1:
        return False
    try:
        read_matrix(files[0], dataset.relationship_matrix)
    except InputError:
        return False
    return True
