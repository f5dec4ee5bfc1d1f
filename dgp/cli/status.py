"""`dgp status`."""

import json
from collections import Counter

import click

from dgp.io.files import as_path
from dgp.runs.folder import RunFolder
from dgp.runs.status import STATES, Status, status_of

from .command import DEFAULT_FOLDER, Command
from .display import MOST_ROWS, print_table

VERDICTS = {
    "running": "The run is going on.",
    "finished": "The run has finished.",
    "stopped": "The run has stopped. The command that began it continues it.",
}


@click.command("status", cls=Command)
@click.argument("folder", default=DEFAULT_FOLDER)
@click.option("--json", "as_json", is_flag=True, help="Print the totals for a program to read.")
def status_command(folder: str, as_json: bool) -> None:
    """Show the done, running, failed and waiting cells of the run in FOLDER."""
    status = status_of(RunFolder(as_path(folder)))
    total = status.total
    if as_json:
        counts = {state: total[state] for state in STATES}
        click.echo(json.dumps({"state": status.state, **counts, "unusable": status.unusable}))
        return
    if status.cells:
        print_table(["dataset", "method", *STATES], _rows(status), 2)
        counted = ", ".join(f"{total[state]:,} {state}" for state in STATES)
        click.echo(f"{total.total():,} cells: {counted}.")
    for name, reason in status.unusable.items():
        click.echo(f"{name} cannot be used. {reason}")
    click.echo(VERDICTS[status.state])


def _rows(status: Status) -> list[list[str]]:
    """A row per data set and method. For a large sweep, the data sets are added up."""
    cells = status.cells
    if len(cells) > MOST_ROWS:
        cells = {}
        for (_, method), counts in status.cells.items():
            cells.setdefault(("all", method), Counter()).update(counts)
    return [[*key, *(f"{counts[s]:,}" for s in STATES)] for key, counts in cells.items()]
