"""Options that several commands share."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Literal, get_args, get_origin

import click
from pydantic import BaseModel

from dgp.study.dataset import BLENDING, LAYOUT_KEYS, STANDARD_ERROR, Reading, Thresholds

from .command import Option

Decorator = Callable[[Any], Any]


def _together(*options: Decorator) -> Decorator:
    def decorate(command: Any) -> Any:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def options_from(
    model: type[BaseModel], heading: str = "Options", only: Sequence[str] = ()
) -> Decorator:
    """An option for each of the model's fields, or `only` some. Those not given arrive as None."""
    options = []
    for name in only or model.model_fields:
        field = model.model_fields[name]
        shown = not field.is_required() and field.default not in (None, False, ())
        text = f"{field.description}{f'  [default: {field.default}]' if shown else ''}"
        settings = {"help": text, "required": field.is_required(), **_kind(field.annotation)}
        options.append(_under(heading)(f"--{name.replace('_', '-')}", **settings))
    return _together(*options)


def _under(heading: str, **shared: Any) -> Callable[..., Decorator]:
    return partial(click.option, cls=Option, heading=heading, **shared)


def _kind(annotation: Any) -> dict[str, Any]:
    if annotation is bool:
        return {"is_flag": True, "default": None}
    if get_origin(annotation) is Literal:
        return {"type": click.Choice(get_args(annotation))}
    if get_origin(annotation) in (tuple, dict):
        return {"multiple": True, "metavar": "VALUE"}
    return _kind(get_args(annotation)[0]) if get_args(annotation) else {"type": annotation}


def given(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def dataset_keys(options: dict[str, Any]) -> dict[str, Any]:
    """Turn the `data_options` that were given into a data set's keys. Others pass through."""
    keys = given(options)
    if qc := {key: keys.pop(key) for key in Thresholds.model_fields if key in keys}:
        keys["qc"] = qc
    if labels := keys.get("categorical"):
        keys["covariates"] = tuple(dict.fromkeys(keys.get("covariates", ()) + labels))
    return keys


def _column_by_trait(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> str | dict[str, str] | None:
    """One COLUMN for all traits, or TRAIT=COLUMN for each."""
    if len(texts) == 1 and "=" not in texts[0]:
        return texts[0]
    columns = {}
    for text in texts:
        # A trait's name may hold = too, as in N=0=SE_N=0.
        at = text.find(f"={STANDARD_ERROR}" if f"={STANDARD_ERROR}" in text else "=")
        if not 0 < at < len(text) - 1 or text[:at] in columns:
            raise click.BadParameter("give one COLUMN, or TRAIT=COLUMN once for each trait")
        columns[text[:at]] = text[at + 1 :]
    return columns or None


def _type_by_trait(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> dict[str, str] | None:
    types = {trait: kind for trait, _, kind in (text.rpartition("=") for text in texts)}
    if "" in types or len(types) < len(texts):
        raise click.BadParameter("give TRAIT=TYPE once for each trait, such as score=ordinal")
    return types or None


_data, _where = _under("Data", metavar="COLUMN"), _under("Where to run")

reading_options = options_from(Reading, "Only where a file is ambiguous")
layout_options = options_from(Reading, "Only where a file is ambiguous", LAYOUT_KEYS)
quality_options = options_from(Thresholds, "Quality control")
table_options = _together(
    _data("--phenotypes", metavar="FILE", help="A table with IDs and traits."),
    _data("--phenotype-table", metavar="NAME", help="Its sheet or R object, if it has several."),
    _data("--id", help="Its IDs.  [default: the first column]"),
)
_by_trait = _under("Data", multiple=True, metavar="[TRAIT=]COLUMN", callback=_column_by_trait)
plot_options = _together(
    table_options,
    _data("--trait", "traits", multiple=True, help="To analyse.  [default: every numeric column]"),
    _data("--covariate", "covariates", multiple=True, help="To adjust for. Numbers are a slope."),
    _data("--categorical", multiple=True, help="A covariate whose numbers are labels, as a year."),
    _data("--environment", help="The trial of each record. Each has its own mean."),
    _data("--random", multiple=True, help="A random factor, such as block. env:block crosses two."),
    _data("--spatial", metavar="ROW,COLUMN", help="A plot's place, for a trend across the field."),
    _by_trait("--weights", help="The records' weights, for all traits or for one."),
    _by_trait("--standard-errors", help="The records' standard errors, in place of weights."),
    _data("--ignore", multiple=True, help="One that is meant to go unused."),
    _data("--phenotype-missing", multiple=True, metavar="VALUE", help="One that means missing."),
    _data(
        "--outliers",
        type=click.Choice(["refuse", "drop", "keep"]),
        metavar=None,
        help="For values far from the rest.  [default: refuse]",
    ),
)
data_options = _together(
    _data(
        "--genotypes", multiple=True, metavar="FILE", help="A file or store. Several are joined."
    ),
    plot_options,
    _data(
        "--type",
        "types",
        multiple=True,
        metavar="TRAIT=TYPE",
        callback=_type_by_trait,
        help="binary, ordinal, count, continuous, or its classes as low,middle,high.",
    ),
    _data("--environment-covariates", metavar="FILE", help="The trials' weather or soil, for gxe."),
    _data("--parents", metavar="COLUMN,COLUMN", help="Of hybrids. They are the ones genotyped."),
    _data("--secondary", multiple=True, help="A trait that candidates have too, for multitrait."),
    _data("--map", metavar="FILE", help="Marker, chromosome and cM, kept for `dgp cross`."),
    _data(
        "--transform", type=click.Choice(["ordered_quantile"]), metavar=None, help="Of each trait."
    ),
)
pedigree_option = _data("--pedigree", metavar="FILE", help="A table of ID, sire and dam.")
single_step_options = _together(
    pedigree_option,
    _data(
        "--blending",
        type=float,
        metavar="SHARE",
        help=f"The pedigree's, among the genotyped.  [default: {BLENDING}]",
    ),
    _data("--no-tune", "tune", flag_value=False, default=None, help="Leave G's scale as it is."),
)
relationship_option = _together(
    _data("--relationship", metavar="FILE", help="A labelled relationship matrix."),
    single_step_options,
)
cluster_options = _together(
    _where(
        "--cluster",
        default="threads",
        show_default=True,
        metavar="WHERE",
        help="threads, local for processes, a Dask scheduler's address, or the YAML profile of "
        "SLURM or Kubernetes.",
    ),
    _where("--workers", type=int, help="Threads, processes, jobs or Pods.  [default: all cores]"),
)
memory_option = _where(
    "--memory", metavar="SIZE", help="Each worker's limit, such as 8GB.  [default: its share]"
)
device_option = _where(
    "--device",
    type=click.Choice(["cpu", "cuda"]),
    default="cpu",
    show_default=True,
    help="cuda puts networks, and a sweep's large kernels, on a GPU.",
)
