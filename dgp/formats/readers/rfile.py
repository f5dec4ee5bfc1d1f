"""R's RData and RDS files, which may hold genotypes, phenotypes and a matrix side by side."""

from collections.abc import Callable
from pathlib import Path

import numpy as np

from dgp.errors import first_few
from dgp.formats import labels
from dgp.formats.files import NoSuchPart, choose
from dgp.formats.frames import Columns, Labelled
from dgp.formats.source import GenotypeSource, ReadOptions
from dgp.formats.text import CALL

from .robjects import tables_in

GLANCE = 40  # rows and columns from which an object's role is judged
COUNTS = {"", "-9", "-1", "0", "1", "2", "3", "4"}


def _role(table: Columns) -> str:
    """What an object seems to hold. This picks the object when the user names none."""
    values = table.columns[table.starts_with_labels :]
    if len(values) > 1 and len(values) == len(values[0]):
        corner = np.array([column[:GLANCE] for column in values[:GLANCE]])
        if corner.dtype.kind in "if" and np.allclose(corner, corner.T, 1e-4, equal_nan=True):
            return "a relationship matrix"
    cells = [cell for column in values[-GLANCE:] for cell in labels.texts(column[:GLANCE])]
    n_calls = sum(cell in COUNTS or bool(CALL.fullmatch(cell)) for cell in cells)
    wide = len(values) > 100 or (len(values) > 5 and n_calls > 0.9 * len(cells))
    return "genotypes" if wide else "phenotypes"


def _filled_tables(path: Path) -> dict[str, Columns]:
    return {key: a for key, a in tables_in(path).items() if len(a.columns) and len(a.columns[0])}


def roles(path: Path) -> list[str]:
    """What each of the file's objects seems to hold."""
    return list(map(_role, _filled_tables(path).values()))


def _may_be_phenotypes(names: list[str]) -> bool:
    """Whether these are the headings of neither a map nor a bare pedigree."""
    is_map = any(map(labels.is_marker_heading, names[:1]))
    return not is_map and not (labels.names_parents(names) and len(names) <= 3)


def _load(
    path: Path, name: str | None, role: str, prefer: Callable[[list[str]], bool] | None = None
) -> tuple[str, Columns]:
    """Among several objects in the `role`, those whose headings satisfy `prefer` come first."""
    tables = _filled_tables(path)
    likely = [key for key, table in tables.items() if len(tables) == 1 or _role(table) == role]
    likely = [key for key in likely if prefer and prefer(tables[key].names or [])] or likely
    if tables and not likely and name is None:
        raise NoSuchPart(
            f"None of {first_few(tables, 12)} in {path} looks like {role}. If one is, name it."
        )
    name = "" if "" in tables else choose(path, "R object", name, tables, likely)
    return f"R object {name}".strip(), tables[name]


def open_source(path: Path, options: ReadOptions) -> GenotypeSource:
    from .frame import source_of  # loads numba, which phenotypes do not need

    kind, table = _load(path, options.matrix, "genotypes")
    return source_of(table, path, kind, options)


def read_columns(
    path: Path, name: str | None, prefer: Callable[[list[str]], bool] = _may_be_phenotypes
) -> tuple[list[str], list[list[str]]]:
    """The names and the cells of a table of phenotypes, with the IDs among its columns."""
    _, table = _load(path, name, "phenotypes", prefer)
    names = table.names or [f"V{at + 1}" for at in range(len(table.columns))]
    cells = [labels.texts(column) for column in table.columns]
    rows = table.rows or [str(row + 1) for row in range(len(cells[0]))]
    # Row names are the IDs, unless a column holds those, or they are just the row numbers that R
    # keeps after subsetting.
    has_ids = rows in cells or labels.is_sample_heading(names[0])
    counting = table.starts_with_labels and all(map(str.isdigit, rows))
    if table.rows and not has_ids and not counting:
        names, cells = ["", *names], [rows, *cells]
    return names, cells


def read_matrix(path: Path, name: str | None) -> Labelled:
    kind, table = _load(path, name, "a relationship matrix")
    return table.matrix(f"{path}: the {kind}")
