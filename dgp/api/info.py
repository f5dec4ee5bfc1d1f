"""What dgp understands of a file, in lines for people to read."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import AbstractContextManager, nullcontext, suppress
from pathlib import Path
from typing import Any

import numpy as np

from dgp.errors import InputError, first_few
from dgp.formats import ReadOptions, Table, format_of, read_matrix, read_table
from dgp.formats.calls.gridsource import named_like_markers
from dgp.formats.calls.letters import alleles_of
from dgp.formats.files import HDF5_SUFFIXES, R_SUFFIXES, NoSuchPart, suffix
from dgp.formats.labels import DAM_HEADING, SIRE_HEADING, headed, names_parents
from dgp.formats.lines import TextFile
from dgp.formats.readers import delimited, sheet, triangles
from dgp.formats.text import MISSING_WORDS, NUMBER, TextTable
from dgp.genotypes.store import Genotypes, is_store
from dgp.io.files import is_remote
from dgp.io.redaction import without_secrets
from dgp.io.settings import validated
from dgp.notices import collected_notices
from dgp.runs.folder import RunFolder
from dgp.selection import describe_model
from dgp.study.catalog import catalog
from dgp.study.dataset import FILE_KEYS, LAYOUT_KEYS, Dataset, QualityControl, Reading
from dgp.study.declared import id_column_of
from dgp.study.exclusions import Exclusions
from dgp.study.loading import paired_by_position
from dgp.study.locations import CACHED, local_path
from dgp.study.matching import shared_ids, spelt_like
from dgp.study.pedigree import read_pedigree
from dgp.study.quality import screen
from dgp.study.records import check_first_column_has_the_ids

from .genotypes import open_genotypes

MOST_TRAITS = 1000  # a wider table is not taken for phenotypes unless it is given as such
MOST_COLUMNS = 20  # that are described
GLANCE = 50
WHOLE_CALLS = {"-1", "0", "1", "2", "3", "4"}
DOSAGE = re.compile(r"-?[01][.,]\d+|2[.,]0+")


def describe(
    location: str | None,
    phenotypes: str | None = None,
    *,
    id: str | None = None,
    phenotype_table: str | None = None,
    **options: Any,
) -> Iterator[str]:
    """Lines about genotypes, a table, a matrix, a model or a catalog entry, and its phenotypes.

    `options` are those of `open_genotypes` and the thresholds of quality control.
    """
    thresholds = QualityControl.pop_from(options)
    qc = validated(QualityControl, thresholds, "the options") if thresholds else None
    reading = validated(Reading, options, "the options")
    layout = reading.read_options()
    table = read_table(local_path(phenotypes), phenotype_table, layout) if phenotypes else None
    row_ids = np.array([]) if table is None else table.text(id or id_column_of(table))
    sources: dict[str, np.ndarray] = {}
    if location and (entry := _entry(location)):
        yield from _of_entry(entry)
    elif location:
        with _parsing_once(location):
            lines = list(_of_file(location, reading, qc, set(row_ids.tolist()), sources))
        yield from lines
    if table is not None:
        yield from _of_table(without_secrets(phenotypes or ""), table, id)
        if sources and not (id or reading.by_position) and id_column_of(table) == table.names[0]:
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
    reading: Reading,
    qc: QualityControl | None,
    known_ids: set[str],
    sources: dict[str, np.ndarray],
) -> Iterator[str]:
    """Describe the file as whatever it can be read as. Its samples' IDs are put in `sources`."""
    path, name, options = local_path(location), without_secrets(location), reading.read_options()
    if not is_store(path) and (folder := _of_dgp_folder(name, path)):
        yield folder
        return
    if triangles.is_triangle(path):
        yield _of_matrix(name, path, options, sources)
        return
    try:
        genotypes = open_genotypes(path, known_ids=known_ids, **vars(reading))
    except InputError as error:
        meant_as_genotypes = qc or reading.model_fields_set - set(LAYOUT_KEYS)
        if meant_as_genotypes or not (lines := _of_other_kind(name, path, options, sources, error)):
            raise
        yield from lines
    else:
        sources["genotypes"] = genotypes.sample_id
        yield from _of_genotypes(name, genotypes, qc)
        if suffix(path) in R_SUFFIXES and len(roles := _r_roles(path)) > 1:
            yield from _of_r_objects(name, path, roles, {})


def _of_dgp_folder(name: str, path: Path) -> str | None:
    """Describe a model's or a run's folder. None for any other path."""
    if not (run := RunFolder(path)).manifest_file.is_file():
        return describe_model(path)
    datasets = first_few(run.manifest()["datasets"]) or "no data yet"
    return f"{name}: a run on {datasets}. See `dgp status` and `dgp report`."


def _of_other_kind(
    name: str, path: Path, options: ReadOptions, sources: dict[str, np.ndarray], error: InputError
) -> list[str]:
    """Describe a file that gave no genotypes, or give no lines if `error` should be shown."""
    if not path.exists():
        return []
    if suffix(path) in R_SUFFIXES:
        roles = _r_roles(path)
        holds_none = isinstance(error, NoSuchPart) or "genotypes" not in roles
        return list(_of_r_objects(name, path, roles, sources)) if holds_none else []
    if path.is_dir() or suffix(path) in HDF5_SUFFIXES:
        with suppress(InputError):
            return [_of_matrix(name, path, options, sources)]
    rows: list[list[str]] = []
    with suppress(InputError):
        rows = _top_of_plain_table(path, options)
    if _is_like_matrix(rows):
        return [_of_matrix(name, path, options, sources)]
    if _is_like_phenotypes(rows) or (rows and names_parents(rows[0])):
        return list(_of_table_or_pedigree(name, path, options))
    return []


def _parsing_once(location: str) -> AbstractContextManager[None]:
    """An R file is asked for its genotypes, its matrix and its phenotypes in turn."""
    if suffix(Path(location)) not in R_SUFFIXES:
        return nullcontext()
    from dgp.formats.readers.robjects import parsing_once

    return parsing_once()


def _r_roles(path: Path) -> list[str]:
    from dgp.formats.readers import rfile

    return rfile.roles(path)


def _of_r_objects(
    name: str, path: Path, roles: list[str], sources: dict[str, np.ndarray]
) -> Iterator[str]:
    if "a relationship matrix" in roles:
        with suppress(*[InputError] * (len(roles) > 1)):
            yield _of_matrix(name, path, ReadOptions(), sources)
    if "phenotypes" in roles:
        with suppress(InputError):
            yield from _of_table_or_pedigree(name, path, ReadOptions())


def _of_matrix(name: str, path: Path, options: ReadOptions, sources: dict[str, np.ndarray]) -> str:
    sources["relationships"], matrix = read_matrix(path, None, options)
    return (
        f"{name}: a relationship matrix of {len(matrix):,} samples "
        f"({first_few(sources['relationships'])}), with a mean diagonal of "
        f"{matrix.diagonal().mean():.3g}"
    )


def _top_of_plain_table(path: Path, options: ReadOptions) -> list[list[str]]:
    """The header and the first rows, unless the file's format shows that it holds genotypes."""
    if format_of(path) == "sheet":
        text = TextTable(sheet.as_text_file(path, options))
    elif format_of(path) == "delimited":
        text = TextTable(TextFile(path, options))
    else:
        return []
    return [text.header.names, *text.top()[:GLANCE]] if delimited.is_plain(text) else []


def _is_like_matrix(rows: list[list[str]]) -> bool:
    """Whether rows are labelled like the columns or, with no header, begin symmetrically."""
    if len(rows) < 3 or min(map(len, rows)) < 3:
        return False
    corner = [row[1 : GLANCE + 1] for row in rows[: len(rows[0]) - 1][:GLANCE]]
    mirrored = all(a[:1] == corner[0][at : at + 1] for at, a in enumerate(corner))
    fractions = any(NUMBER.fullmatch(cell) and not cell.lstrip("-").isdigit() for cell in corner[0])
    return {row[0] for row in rows[1:]}.issubset(rows[0]) or (mirrored and fractions)


def _is_like_phenotypes(rows: list[list[str]]) -> bool:
    if not rows or len(rows[0]) > MOST_TRAITS:
        return False
    cells = [cell for row in rows[1:] for cell in row[1:] if cell.lower() not in MISSING_WORDS]
    may_be_imputed = len(rows[0]) > 10 or named_like_markers(rows[0][1:])
    calls = sum(
        cell in WHOLE_CALLS or bool(alleles_of(cell) or (may_be_imputed and DOSAGE.fullmatch(cell)))
        for cell in cells
    )
    return len(rows[0]) == 1 or 3 * calls < 2 * len(cells)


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


def _of_table_or_pedigree(name: str, path: Path, options: ReadOptions) -> Iterator[str]:
    yield from _of_table(name, table := read_table(path, None, options), None)
    if names_parents(table.names):
        try:
            yield read_pedigree(path, options).describe()
        except InputError as error:
            yield f"It cannot serve as a pedigree. {error}"


def _of_table(name: str, table: Table, id_column: str | None) -> Iterator[str]:
    ids = Counter(table.cells(id_column := id_column or id_column_of(table)))
    yield f"{name}: a table of {len(table):,} rows × {len(table.names):,} columns"
    width = min(max(map(len, table.names)), 30)
    yield f"  {id_column:{width}}  {len(ids):,} IDs: {first_few(ids)}"
    others = [column for column in table.names if column != id_column]
    for column in others[:MOST_COLUMNS]:
        yield f"  {column:{width}}  {_of_column(table, column)}"
    if rest := others[MOST_COLUMNS:]:
        yield f"  Also {first_few(rest)}"


def _of_column(table: Table, column: str) -> str:
    missing = table.missing(column)
    if missing.all():
        return "empty"
    absent = f"; {missing.sum():,} missing" if missing.any() else ""
    is_parent = headed([column], SIRE_HEADING) or headed([column], DAM_HEADING)
    if is_parent or table.kind(column) == "text":
        levels = np.unique(table.glance(column)[~missing])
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
