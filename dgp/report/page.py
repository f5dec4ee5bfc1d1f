"""The report: one HTML file, with no scripts and nothing to fetch."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2

from dgp.cluster import Executor, open_executor
from dgp.errors import InputError, unknown
from dgp.io.files import as_path, write_text, written_whole
from dgp.runs.folder import RunFolder
from dgp.runs.results import REPORT, SUMMARY, Results
from dgp.runs.tables import planned_cells
from dgp.sweep.runner import write_results

from . import gallery, tables, words
from .concerns import concerns
from .figures import canvas
from .findings import findings
from .gallery import Exhibit
from .headline import headline, validation_of
from .measures import MEASURES, across_datasets, measures_in
from .run import Run

FORMATS = ("svg", "png")
# How much a page can show before it stops being read, or grows past a few megabytes.
ILLUSTRATED_DATASETS, MOST_TABULATED_FITS, MOST_ANSWERS = 3, 12_000, 2_000
Shown = Callable[[Iterable[Exhibit]], list[dict[str, Any]]]


def write_report(
    folder: str | Path,
    output: str | Path | None = None,
    *,
    datasets: Sequence[str] = (),
    traits: Sequence[str] = (),
    figures: str | Path | None = None,
    figure_format: str = "svg",
    executor: Executor | None = None,
) -> Path:
    """Write the report of a run, finished or not: one HTML file, with nothing to fetch.

    Parameters
    ----------
    folder : str or Path
        The run's folder or URL.
    output : str or Path, optional
        The file; by default report.html in the folder.
    datasets : list of str, optional
        The data sets that get figures; by default the first three.
    traits : list of str, optional
        The traits whose fits get figures of their own; by default each data set's first.
    figures : str or Path, optional
        A folder that also gets each figure as a file.
    figure_format : "svg" or "png"
        The format of those files.
    executor : optional
        Where a finished run's tables are reduced; by default in one thread.

    Returns
    -------
    Path
        The file that was written.

    Examples
    --------
    >>> import dgp
    >>> dgp.write_report("comparison", "trait2.html", traits=["trait2"]).name
    'trait2.html'
    """
    if figure_format not in FORMATS:
        raise unknown("figure format", figure_format, FORMATS)
    root = as_path(folder)
    target = as_path(output) if output else root / REPORT
    if target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"The report is an HTML file, so its name should end in .html: {target}.")

    def shown(exhibits: Iterable[Exhibit]) -> list[dict[str, Any]]:
        return [_shown(exhibit, figures, figure_format) for exhibit in exhibits]

    with _opened(root, executor) as run:
        content = _content(run, _illustrated(run, _listed(datasets), _listed(traits)), shown)
    write_text(target, template("report.html").render(content))
    return target


def _listed(names: Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


@contextmanager
def _opened(root: Path, executor: Executor | None) -> Iterator[Run]:
    """The run to report. An unfinished one's tables are built in a scratch folder."""
    if "sweep" not in RunFolder(root).manifest():
        raise InputError(f"The run in {root} has not yet read its data, so has nothing to report.")
    if (root / SUMMARY).exists():
        yield Run(Results(root), executor=executor)
        return
    with tempfile.TemporaryDirectory() as scratch:
        with open_executor(workers=1) as here:
            write_results(RunFolder(root), here, Path(scratch))
        yield Run(Results(Path(scratch)), root)


def _illustrated(run: Run, datasets: list[str], traits: list[str]) -> dict[str, list[str]]:
    """Choose the data sets that get figures, and map each to those of `traits` that it has."""
    named = [run.dataset(name) for name in datasets]
    summary = run.summary[run.summary["dataset"].isin(named)] if named else run.summary
    for trait in traits:
        if trait not in (known := summary["trait"].unique().tolist()):
            raise unknown("trait", trait, known)
    having = summary[summary["trait"].isin(traits)] if traits else summary
    chosen = named or having["dataset"].unique().tolist()[:ILLUSTRATED_DATASETS]
    return {name: [trait for trait in run.traits(name) if trait in traits] for name in chosen}


def _shown(exhibit: Exhibit, folder: str | Path | None, kind: str) -> dict[str, Any]:
    if folder:
        with written_whole(as_path(folder) / f"{exhibit.name}.{kind}") as partial:
            partial.write_bytes(canvas.rendered(exhibit.figure, kind))
    return {"svg": canvas.inline(exhibit.figure), "caption": exhibit.caption}


def _content(run: Run, illustrated: dict[str, list[str]], shown: Shown) -> dict[str, Any]:
    answers = tables.answers(run)
    content = {
        "manifest": run.results.manifest,
        "methods": run.methods,
        "colours": {label: k % len(canvas.PALETTE) for k, label in enumerate(run.methods)},
        "palette": canvas.PALETTE,
        "names": list(run.entries),
        "validation": validation_of(run),
        "unfinished": _progress(run),
        "headline": headline(run, answers),
        "answers": answers[:MOST_ANSWERS],
        "n_traits": len(answers),
        "concerns": concerns(run),
    }
    if not answers:
        return content
    ranking = measures_in(run.digest("comparison"))
    metrics = across_datasets(run.digest("comparison"))
    metrics += ["nrmse"] * ("cor" in metrics)
    means = [tables.by_dataset(run, metric) for metric in metrics]
    return content | {
        "measures": {key: MEASURES[key] for key in ranking},
        "findings": findings(run)[:MOST_ANSWERS],
        "overall": tables.overall(run),
        "overview": shown(gallery.overview(run)),
        "means": [table for table in means if table.rows],
        "sections": _sections(run, illustrated, shown),
        "n_datasets": len(run.datasets),
    }


def _progress(run: Run) -> tuple[int, int] | None:
    """The numbers of cells done and planned, or None if the run is finished."""
    if run.folder.root == run.results.path:
        return None
    planned = sum(len(planned_cells(run.folder, *dataset)) for dataset in run.entries.items())
    return int(run.summary["folds"].sum()), planned


def _sections(run: Run, illustrated: dict[str, list[str]], shown: Shown) -> list[dict[str, Any]]:
    sizes = run.summary.groupby("dataset", sort=False).size().cumsum()
    others = [name for name in sizes.index[sizes <= MOST_TABULATED_FITS] if name not in illustrated]
    settings, sections = {entry["name"]: entry for entry in run.sweep["datasets"]}, []
    for name, of_dataset in tables.dataset_tables(run, [*illustrated, *others]).items():
        section = {"name": name, "entry": run.entries[name], "settings": settings[name]}
        if name in illustrated:
            section["figures"] = {
                "accuracy": shown(gallery.accuracy_of(run, name, illustrated[name])),
                "models": shown(gallery.models_of(run, name, illustrated[name])),
                "data": shown(gallery.data_of(run, name)),
            }
        sections.append(section | {"tables": of_dataset})
    return sections


def template(name: str) -> jinja2.Template:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader(__package__, "templates"),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    for function in words.counted, words.duration, words.some_of, words.written:
        environment.filters[function.__name__] = function
    return environment.get_template(name)
