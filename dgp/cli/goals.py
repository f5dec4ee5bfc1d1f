"""What the commands that rank candidates, crosses and matings share."""

from pathlib import Path
from typing import Any

import click


def keys_and_values(context: click.Context, option: click.Parameter, texts: tuple[str, ...]) -> Any:
    if not all("=" in text for text in texts):
        raise click.BadParameter(f"write it as {option.metavar}")
    return dict(text.rsplit("=", 1) for text in texts) or None


index_option = click.option(
    "--index",
    multiple=True,
    metavar="TRAIT=WEIGHT",
    callback=keys_and_values,
    help="Rank by a sum of traits, with weights per unit. Repeat it for each.",
)
report_option = click.option("--report", is_flag=True, help="Write an HTML page beside the output.")


def tell_of_page(report: bool, output: str) -> None:
    if report:
        click.echo(f"The page is {Path(output).with_suffix('.html')}", err=True)
