"""`dgp.means`."""

from __future__ import annotations

import csv
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Literal

import numpy as np
import pandas as pd

from dgp.errors import InputError, first_few
from dgp.formats.labels import repeated
from dgp.io.files import as_path
from dgp.io.settings import validated
from dgp.io.spreadsheet import write_csv
from dgp.models.batch import FitError
from dgp.models.means import EntryMeans, entry_means
from dgp.notices import Notice, collected_notices, inform, warn
from dgp.planning.means import solver_for_means
from dgp.study.dataset import HERITABILITY, STANDARD_ERROR
from dgp.study.locations import located
from dgp.study.plots import PlotTable, Trials

Names = str | Sequence[str]
PREFIXES = "", STANDARD_ERROR, HERITABILITY  # of a trait's three columns


def means(
    phenotypes: str | Path | pd.DataFrame,
    output: str | Path | None = None,
    *,
    id: str | None = None,
    traits: Names | None = None,
    environment: str | None = None,
    covariates: Names = (),
    categorical: Names = (),
    random: Names = (),
    spatial: Names | None = None,
    weights: str | Mapping[str, str] | None = None,
    standard_errors: str | Mapping[str, str] | None = None,
    phenotype_missing: str | float | Sequence[str | float] = (),
    outliers: Literal["refuse", "drop", "keep"] = "refuse",
    ignore: Names = (),
    phenotype_table: str | None = None,
    separator: str | None = None,
    header_line: int | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Adjusted means of the entries of field trials, with no markers.

    Each trait of each trial is analysed by itself. REML with the entries random gives the design's
    variances and the heritability. At those variances, the means are BLUEs, with the entries fixed,
    at the average of the trial's plots. Checks are entries like any other.

    Parameters
    ----------
    phenotypes : str, Path or pandas.DataFrame
        A table with a row for each plot.
    output : str or Path, optional
        A CSV file for the result. It replaces no file but an earlier table of means.
    id : str, optional
        The column of entries; by default the first.
    traits : str or list of str, optional
        By default, every numeric column that has no other role.
    environment : str, optional
        The column that names a plot's trial. "site:year" crosses two.
    covariates : str or list of str
        Columns with fixed effects. Text is categorical, and numbers are a slope.
    categorical : str or list of str
        Those of the `covariates` whose numbers are labels.
    random : str or list of str
        Columns with random effects, such as "block". "rep:block" crosses two.
    spatial : pair of str, optional
        The columns of a plot's row and column, for an AR1 × AR1 trend across the field.
    weights : str or dict, optional
        A column w, or one for each trait. A plot's residual variance is σ²/w.
    standard_errors : str or dict, optional
        The same, for weights of 1/SE².
    phenotype_missing : value or list of values
        Further values that mean a missing phenotype, such as 0.
    outliers : {"refuse", "drop", "keep"}
        What to do with a trait's values that stand far apart from the rest.
    ignore : str or list of str
        Columns that are meant to go unused.
    phenotype_table : str, optional
        The sheet or R object, where the file holds several.
    separator : str, optional
        Between the cells, such as ";" or "tab", where the file is ambiguous.
    header_line : int, optional
        The number of the line that has the column names.
    encoding : str, optional
        Of text that is not UTF-8, such as "cp1252".

    Returns
    -------
    pandas.DataFrame
        A row for each entry and trial, which `dgp.run` and `dgp.fit` take as `phenotypes`. After
        the columns of IDs and trials, a trait y has `y`, its standard error `SE_y`, and `H2_y`,
        the trial's generalised heritability of entry means (Cullis et al. 2006).

        Where no entry is replicated, each plot is adjusted by the others, `H2_y` is NaN, and `SE_y`
        is an upper bound. A trial that cannot be analysed has NaN, and a warning says why.
        `attrs["failures"]` lists those reasons, and `attrs["trials"]` has a dict for each fit:
        its `trial`, `trait`, `heritability`, `entries` and `plots`.

    Raises
    ------
    InputError
        For bad input, or if no trial could be analysed.

    Examples
    --------
    >>> import dgp
    >>> import pandas as pd
    >>> plots = pd.DataFrame({"line": list("ABCDABCD"), "block": [1, 1, 1, 1, 2, 2, 2, 2]})
    >>> plots["height"] = [80, 91, 73, 86, 85, 94, 79, 88]
    >>> dgp.means(plots, random="block").round(2)
      line  height  SE_height  H2_height
    0    A    82.5       0.91       0.98
    1    B    92.5       0.91       0.98
    2    C    76.0       0.91       0.98
    3    D    87.0       0.91       0.98
    """
    keys = {key: value for key, value in locals().items() if key != "output"}
    dataset = validated(PlotTable, keys | {"name": "plots"}, "the table of plots")
    dataset = dataset.relative_to(Path.cwd())
    path = None if output is None else as_path(output)
    if path is not None:
        _check_replaceable(path, located(dataset.phenotypes))
    table = _analysed(Trials(dataset))
    if path is not None:
        rows = zip(*(table[name].tolist() for name in table), strict=True)
        write_csv(path, list(table), rows)
    return table


def _check_replaceable(path: Path, source: Any) -> None:
    if path.suffix.lower() not in (".csv", ""):
        raise InputError(f"The means are written as CSV, so end the name of {path} in .csv.")
    if isinstance(source, Path) and path.exists() and source.exists() and source.samefile(path):
        raise InputError(f"{path} is the table of plots. Choose another name for the means.")
    if path.is_dir() or (path.is_file() and path.stat().st_size and not _holds_means(path)):
        raise InputError(f"{path} exists, and is not a table of means. Choose another name.")


def _holds_means(path: Path) -> bool:
    with path.open(encoding="utf-8", errors="replace") as file:
        header = next(csv.reader([file.readline(100_000)]))
    # A heading that starts like a formula was written with an apostrophe.
    header, found = [name.removeprefix("'") for name in header], False
    while len(header) > 3 and header[-3:] == [prefix + header[-3] for prefix in PREFIXES]:
        header, found = header[:-3], True
    return found


def _analysed(trials: Trials) -> pd.DataFrame:
    labels = trials.labels()
    headings = [*labels, *(prefix + trait for trait in trials.traits for prefix in PREFIXES)]
    if twice := repeated(headings):
        raise InputError(f"The means would have two columns called {first_few(twice)}. Rename one.")
    remarks, parts, summary = _Remarks(trials), [], []
    for name, records in trials:
        ids, first = np.unique(labels[trials.id_column][records], return_index=True)
        columns = {heading: cells[records[first]] for heading, cells in labels.items()}
        for trait, fit in _fits(trials, name, records, remarks).items():
            numbers = np.full((len(PREFIXES), len(ids)), np.nan)
            numbers[:2, np.searchsorted(ids, fit.ids)] = fit.values, fit.standard_errors
            numbers[2] = fit.heritability
            columns |= {prefix + trait: row for prefix, row in zip(PREFIXES, numbers, strict=True)}
            sizes = {"entries": len(fit.ids), "plots": fit.n_plots}
            summary.append(
                {"trial": name, "trait": trait, "heritability": fit.heritability} | sizes
            )
        parts.append(pd.DataFrame(columns))
    if not summary:
        raise InputError(" ".join(remarks.failures()[:3]))
    remarks.tell()
    table = pd.concat(parts, ignore_index=True)
    table = table[[heading for heading in headings if heading in table]]
    table.attrs = {"trials": summary, "failures": remarks.failures()}
    return table


def _fits(
    trials: Trials, name: str, records: np.ndarray, remarks: _Remarks
) -> dict[str, EntryMeans]:
    """Fit each trait of one trial. Those that fail are left out, and noted in `remarks`."""
    fits = {}
    with remarks.about(name):
        plots = trials.plots(records)
        for trait, response in plots.responses.items():
            with remarks.about(name, trait):
                if np.isnan(response).all():
                    inform("No plot has a value.")
                else:
                    fits[trait] = entry_means(plots, trait, solver_for_means)
    return fits


class _Remarks:
    """Notices and failures, gathered so that each is told once for all the trials that have it."""

    def __init__(self, trials: Trials) -> None:
        self._refused = list(dict.fromkeys(trials.refused.values()))
        self._notices: dict[tuple[str, Notice], list[str]] = defaultdict(list)
        self._failures: dict[tuple[str, str], list[str]] = defaultdict(list)

    @contextmanager
    def about(self, trial: str, trait: str = "") -> Iterator[None]:
        """Collect the block's notices. A failure in it is recorded, and not raised."""
        with collected_notices() as notices:
            try:
                yield
            except (FitError, InputError) as error:
                self._failures[trait, str(error).removesuffix(".")].append(trial)
        for notice in notices:
            self._notices[trait, notice].append(trial)

    def failures(self) -> list[str]:
        return self._refused + [
            f"No means for {_subject(trait, names) or 'the trial'}: {reason}."
            for (trait, reason), names in self._failures.items()
        ]

    def tell(self) -> None:
        for (trait, notice), names in self._notices.items():
            subject = _subject(trait, names)
            inform(f"For {subject}: {notice.text}" if subject else notice.text, notice.level)
        for failure in self.failures():
            warn(failure)


def _subject(trait: str, trials: Sequence[str]) -> str:
    named = f"trial{'s' * (len(trials) > 1)} {first_few(trials, 8)}" if any(trials) else ""
    return " in ".join(filter(None, [trait, named]))
