"""`dgp datasets` and `dgp methods`."""

import json

import click

from dgp.errors import unknown
from dgp.methods.registry import describe_methods
from dgp.study.catalog import catalog

from .command import Command
from .display import print_table


@click.command("datasets", cls=Command)
def datasets_command() -> None:
    """List the data sets that --dataset and a sweep file can name."""
    rows = [[name, dataset.description, dataset.credit] for name, dataset in catalog().items()]
    print_table(["name", "data", "credit"], rows, 3)


@click.command("methods", cls=Command)
@click.argument("names", nargs=-1, metavar="[NAME]...")
@click.option("--json", "as_json", is_flag=True, help="Print an object keyed by method name.")
def methods_command(names: tuple[str, ...], as_json: bool) -> None:
    """List the methods, or explain the parameters of those that are named."""
    methods = describe_methods()
    for name in names:
        if name.lower() not in methods:
            raise unknown("method", name, methods)
    methods = {name: methods[name] for name in map(str.lower, names)} or methods
    if as_json:
        click.echo(json.dumps(methods, indent=2))
        return
    for name, method in methods.items():
        click.echo(f"{click.style(name, bold=True)}: {method['description']}")
        parameters = method["parameters"]
        if names:
            for key, parameter in parameters.items():
                default = json.dumps(parameter["default"])
                click.echo(f"    {key} = {default}\n        {parameter['description']}")
        elif parameters:
            click.echo(f"    {', '.join(parameters)}")
    if not names:
        click.echo("\n`dgp methods NAME` explains a method's parameters, with their defaults.")
