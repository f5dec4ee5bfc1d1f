"""What dgp understands of a file, in lines for people to read."""

from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from dgp.data.catalog import catalog
from dgp.data.dataset import FILE_KEYS, Dataset, QualityControl, Reading
from dgp.data.exclusions import Exclusions
from dgp.data.loading import paired_by_position
from dgp.data.locations import CACHED, local_path
from dgp.data.matching import shared_ids, spelt_like
from dgp.data.quality import screen
from dgp.data.store import Genotypes, is_store
from dgp.data.trial import check_first_column_has_the_ids
from dgp.errors import InputError, first_few
from dgp.files import is_remote, without_secrets
from dgp.formats import Table, format_of, read_matrix, read_table
from dgp.formats.files import HDF5_SUFFIXES, R_SUFFIXES, SHEET_SUFFIXES, NoSuchPart, suffix
from dgp.formats.text import CALL, MISSING_WORDS, TextTable
from dgp.notices import collected_notices
from dgp.selection import describe_model
from dgp.sweep.folder import RunFolder
from dgp.validation import validated

from .genotypes import open_genotypes

MOST_TRAITS = 1000  # a wider table is not taken for phenotypes unless it is given as such
GLANCE = 50
WHOLE_CALLS = {"-1", "0", "1", "2", "3", "4"}


def describe(
    location: str | None,
    phenotypes: str | None = None,
    *,
    id: str | None = None,
    phenotype_table: str | None = None,
    **options: Any,
) -> Iterator[str]:
    """Of genotypes, a table, a matrix, a model or a catalog's entry; and how `phenotypes` match.

    `options` are those of `open_genotypes` and the thresholds of quality control.
    """
    thresholds = {key: options.pop(key) for key in QualityControl.model_fields if key in options}
    qc = validated(QualityControl, thresholds, "the options") if thresholds else None
    reading = validated(Reading, options, "the options")
    table = read_table(local_path(phenotypes), phenotype_table) if phenotypes else None
    row_ids = np.array([]) if table is None else table.text(id or table.names[0])
    sources: dict[str, np.ndarray] = {}
    if location and (entry := _entry(location)):
        yield from _of_entry(entry)
    elif location:
        yield from _of_file(location, options, qc, set(row_ids.tolist()), sources)
    if table is not None:
        yield from _of_table(without_secrets(phenotypes or ""), table, id)
        if sources and not (id or reading.by_position):
            check_first_column_has_the_ids(table, next(iter(sources.values())))
        if sources:
            yield from _of_match(sources, table, row_ids, reading.by_position)


def _entry(name: str) -> Dataset | None:
    return None if is_remote(name) or Path(name).exists() else catalog().get(name)


def _of_entry(dataset: Dataset) -> Iterator[str]:
    yield f"{dataset.name}: {dataset.description}"
    facts = {"credit": dataset.credit, "tags": ", ".join(dataset.tags), "obtain": dataset.obtain}
    yield from (f"{key.title()}: {text}" for key, text in facts.items() if text)
    for key in (*FILE_KEYS, "published_folds"):
        for at in dataset.locations(key):
            shown = local_path(at) if at.startswith(CACHED) else without_secrets(at)
            yield f"{key.capitalize().replace('_', ' ')}: {shown}"


def _of_file(
    location: str,
    reading: dict[str, Any],
    qc: QualityControl | None,
    known_ids: set[str],
    sources: dict[str, np.ndarray],
) -> Iterator[str]:
    """Everything that the file can be read as. Its samples' IDs are put in `sources`."""
    path, name, lines = local_path(location), without_secrets(location), []
    if not is_store(path) and (folder := _of_own_folder(name, path)):
        yield folder
        return
    try:
        genotypes = open_genotypes(path, known_ids=known_ids, **reading)
    except InputError as error:
        holds_several = suffix(path) in R_SUFFIXES
        unsettled = reading or qc or (holds_several and not isinstance(error, NoSuchPart))
        if unsettled or not (lines := list(_of_other_parts(name, path, sources))):
            raise
    else:
        sources["genotypes"] = genotypes.sample_id
        yield from _of_genotypes(name, genotypes, qc)
        if suffix(path) in R_SUFFIXES:
            lines = list(_of_other_parts(name, path, {}))
    yield from lines


def _of_own_folder(name: str, path: Path) -> str | None:
    """A model's or a run's."""
    if not (run := RunFolder(path)).manifest_file.is_file():
        return describe_model(path)
    datasets = first_few(run.manifest()["datasets"]) or "no data yet"
    return f"{name}: a run on {datasets}. See `dgp status` and `dgp report`."


def _of_other_parts(name: str, path: Path, sources: dict[str, np.ndarray]) -> Iterator[str]:
    ending, is_table, is_matrix = suffix(path), False, False
    if ending in R_SUFFIXES:
        is_table = is_matrix = True
    elif path.is_dir() or ending in HDF5_SUFFIXES:
        is_matrix = True
    elif format_of(path) in ("sheet", "delimited"):
        with suppress(InputError):
            is_matrix, is_table = _glance(path)
    if is_matrix:
        with suppress(InputError):
            ids, matrix = read_matrix(path)
            sources["relationships"] = ids
            yield (
                f"{name}: a relationship matrix of {len(ids):,} samples ({first_few(ids)}), "
                f"with a mean diagonal of {matrix.diagonal().mean():.3g}"
            )
    if is_table:
        with suppress(*[InputError] * (ending in R_SUFFIXES)):
            yield from _of_table(name, read_table(path), None)


def _glance(path: Path) -> tuple[bool, bool]:
    """Whether the top of a table that gave no genotypes is like a matrix, or like phenotypes.

    If it is like neither, the complaint of the genotype reader is what the user needs.
    """
    if suffix(path) in SHEET_SUFFIXES:
        table = read_table(path)
        names, rows = (
            table.names,
            np.array([table.text(a)[:GLANCE] for a in table.names]).T.tolist(),
        )
    else:
        text = TextTable(path)
        names, rows = text.header.names, [cells for _, cells in islice(text.rows(), GLANCE)]
    if len(rows) > 1 and {row[0] for row in rows}.issubset(names):
        return True, False
    cells = [cell for row in rows for cell in row[1:] if cell.lower() not in MISSING_WORDS]
    calls = sum(cell in WHOLE_CALLS or bool(CALL.fullmatch(cell)) for cell in cells)
    return False, len(names) <= MOST_TRAITS and (len(names) <= 10 or 2 * calls < len(cells))


def _of_genotypes(name: str, genotypes: Genotypes, qc: QualityControl | None) -> Iterator[str]:
    constant = np.count_nonzero(genotypes.statistics.squares == 0)
    yield f"{name}: {genotypes.describe()}"
    yield f"Samples: {first_few(genotypes.sample_id)}"
    yield f"Markers: {first_few(genotypes.read('marker_id'))}; {constant:,} constant or empty"
    if qc:
        with collected_notices() as notices:
            markers = screen(genotypes, genotypes.sample_id, qc, Exclusions())
        yield from (notice.text for notice in notices)
        yield f"{markers.n_individuals:,} samples and {markers.n_markers:,} markers pass."


def _of_table(name: str, table: Table, id_column: str | None) -> Iterator[str]:
    ids = Counter(table.text(id_column := id_column or table.names[0]).tolist())
    yield f"{name}: a table of {len(table):,} rows × {len(table.names):,} columns"
    width = min(max(map(len, table.names)), 30)
    yield f"  {id_column:{width}}  {len(ids):,} IDs: {first_few(ids)}"
    for column in table.names:
        if column != id_column:
            yield f"  {column:{width}}  {_of_column(table, column)}"


def _of_column(table: Table, column: str) -> str:
    missing = table.missing(column)
    if missing.all():
        return "empty"
    absent = f"; {missing.sum():,} missing" if missing.any() else ""
    if table.kind(column) == "text":
        levels = np.unique(table.text(column)[~missing])
        return f"text, {len(levels):,} value{'s' * (len(levels) > 1)}: {first_few(levels)}{absent}"
    try:
        values = table.numbers(column)[~missing]
    except InputError as error:
        return f"not usable. {error}"
    return (
        f"numbers from {values.min():.4g} to {values.max():.4g}, mean {values.mean():.4g}{absent}"
    )


def _of_match(
    sources: dict[str, np.ndarray], table: Table, row_ids: np.ndarray, by_position: bool
) -> Iterator[str]:
    if by_position:
        yield f"{len(paired_by_position(table, row_ids, sources)):,} individuals pair by position."
        return
    row_ids = spelt_like(row_ids, next(iter(sources.values())))
    with collected_notices() as notices:
        ids = shared_ids(sources | {"phenotypes": row_ids})
    yield f"{len(ids):,} individuals are in both files."
    yield from (notice.text for notice in notices)
