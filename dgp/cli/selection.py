"""`dgp fit` and `dgp predict`."""

from typing import Any

import click

import dgp

from .command import Command
from .display import show_best
from .goals import index_option, keys_and_values, report_option, tell_of_page
from .options import (
    cluster_options,
    data_options,
    dataset_keys,
    device_option,
    given,
    memory_option,
    pedigree_option,
    quality_options,
    reading_options,
    relationship_option,
)

USUAL_TO_FIT = """--output --from-run --dataset --method --set --genotypes --phenotypes --trait
    --covariate --environment --pedigree --workers"""
USUAL_TO_PREDICT = """--output --pedigree --lower-is-better --index --by-environment --phenotypes
    --crosses --scores-only --report --workers"""


@click.command("fit", cls=Command, usual=USUAL_TO_FIT)
@click.option("-o", "--output", required=True, metavar="MODEL", help="The folder to save it in.")
@click.option("--from-run", metavar="FOLDER", help="Refit each trait's best method in this run.")
@click.option("--dataset", metavar="NAME", help="One from `dgp datasets`, or one of the run's.")
@click.option("--method", metavar="NAME", help="One from `dgp methods`.  [default: gblup]")
@click.option(
    "--set",
    "parameters",
    multiple=True,
    metavar="KEY=VALUE",
    callback=keys_and_values,
    help="A parameter of the method, such as iterations=20000.",
)
@click.option("--seed", type=int, help="Fixes every random draw.  [default: 1]")
@click.option(
    "--no-reliabilities",
    "plain",
    is_flag=True,
    help="Fit a large mixed model faster, without them.",
)
@data_options
@relationship_option
@quality_options
@cluster_options
@memory_option
@device_option
@reading_options
def fit_command(
    output: str, plain: bool, parameters: dict[str, str] | None, **options: Any
) -> None:
    """Train a model on all the data, and save it.

    Give --phenotypes with --genotypes, --pedigree or --relationship, or else --dataset or
    --from-run. Repeat an option for several values, as in --trait height --trait yield.
    """
    chosen = dataset_keys(options)
    if parameters:
        values = {key: _value(text) for key, text in parameters.items()}
        chosen["method"] = values | {"method": chosen.get("method", "gblup")}
    model = dgp.fit(output=output, reliabilities=not plain, **chosen)
    click.echo(f"{output}: {model.describe()}", err=True)
    if model.provenance["refused"]:
        raise click.exceptions.Exit(1)


def _value(text: str) -> Any:
    import yaml

    try:
        return yaml.safe_load(text)
    except yaml.YAMLError:
        raise dgp.InputError(f"{text!r} is not a number, a word or a [list, of, them].") from None


@click.command("predict", cls=Command, usual=USUAL_TO_PREDICT)
@click.argument("model")
@click.argument("genotypes", required=False)
@click.option("-o", "--output", required=True, metavar="FILE", help="Such as ranked.csv.")
@pedigree_option
@click.option("--lower-is-better", multiple=True, metavar="TRAIT", help="Rank it from the lowest.")
@click.option(
    "--rank-by",
    type=click.Choice(["predicted", "gebv"]),
    help="The whole prediction, or the breeding value.  [default: predicted]",
)
@index_option
@click.option("--by-environment", is_flag=True, help="A row for each, from gxe or multitrait.")
@click.option("--phenotypes", metavar="FILE", help="The candidates' secondary traits.")
@click.option("--crosses", metavar="all|FILE", help="Rank untested hybrids, or those listed.")
@click.option("--scores-only", is_flag=True, help="No reliability or interval, which is faster.")
@click.option(
    "--min-overlap", type=float, help="The share of the model's markers needed.  [default: 0.5]"
)
@click.option(
    "--min-call-rate", type=float, help="Flag those below.  [default: 90% of the training set's]"
)
@click.option(
    "--ambiguous",
    type=click.Choice(["check", "keep", "drop"]),
    help="What to do with A/T and C/G markers, and those without alleles.  [default: check]",
)
@report_option
@click.option("--check", "checks", multiple=True, metavar="ID", help="One to compare with on it.")
@cluster_options
@reading_options
def predict_command(model: str, genotypes: str | None, output: str, **options: Any) -> None:
    """Rank the candidates in GENOTYPES with a saved MODEL.

    Without GENOTYPES, rank the model's own individuals: those it was trained on, or everyone in
    its relationship matrix or its pedigree. With --pedigree, rank those who have a row there too.
    """
    ranked = dgp.predict(model, genotypes, output, **given(options))
    show_best(ranked)
    who = (
        "crosses"
        if options["crosses"]
        else "candidates"
        if genotypes or options["pedigree"]
        else "individuals"
    )
    click.echo(f"{ranked['rank'].max():,} {who} are ranked in {output}", err=True)
    tell_of_page(options["report"], output)
