"""How far a run has come, from its folder alone."""

from collections import Counter
from dataclasses import dataclass
from typing import Literal

from .folder import RunFolder
from .lease import is_held
from .monitor import running_units
from .results import SUMMARY
from .tables import Entry, outcomes, planned_cells

STATES = ("done", "running", "failed", "waiting")


@dataclass(frozen=True)
class Status:
    state: Literal["running", "finished", "stopped"]
    cells: dict[tuple[str, str], Counter[str]]  # by data set and method, how many in each state
    unusable: dict[str, str]  # data sets, and why

    @property
    def total(self) -> Counter[str]:
        return sum(self.cells.values(), Counter())


def status_of(folder: RunFolder) -> Status:
    datasets, live = folder.manifest()["datasets"], is_held(folder.root)
    # A killed run leaves its heartbeats behind.
    running = {unit.partition("-")[0] for unit in running_units(folder)} if live else set()
    cells = {
        (name, method): counts
        for name, entry in datasets.items()
        for method, counts in _count(folder, name, entry, running).items()
    }
    unusable = {name: entry["error"] for name, entry in datasets.items() if "error" in entry}
    if live:
        return Status("running", cells, unusable)
    return Status("finished" if (folder.root / SUMMARY).exists() else "stopped", cells, unusable)


def _count(
    folder: RunFolder, dataset: str, entry: Entry, running: set[str]
) -> dict[str, Counter[str]]:
    planned = planned_cells(folder, dataset, entry).to_pydict()
    succeeded, counts = outcomes(folder, dataset, set(planned["cell"])), dict[str, Counter[str]]()
    for cell, method in zip(planned["cell"], planned["method"], strict=True):
        if succeeded.get(cell):
            state = "done"
        elif cell in running:
            state = "running"
        else:
            state = "failed" if cell in succeeded else "waiting"
        counts.setdefault(method, Counter())[state] += 1
    return counts
