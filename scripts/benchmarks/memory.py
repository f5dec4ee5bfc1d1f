"""The planner's estimate of memory beside the real peak, each case in a process of its own.

MEMORY_CASES, a regular expression, selects cases by their names.
"""

import json
import os
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, get_args, get_type_hints

import numpy as np
import yaml

from .harness import HERE, Bench
from .memory_cases import CASES, Case

LEAST, MOST = 1, 2  # of the estimate over the peak
FIT_OPTIONS = {"traits": "--trait", "covariates": "--covariate"}


@dataclass(frozen=True)
class Measured:
    name: str
    peak: int
    estimate: int
    routes: list[str]

    @property
    def is_met(self) -> bool:
        return LEAST <= self.estimate / self.peak <= MOST

    def __str__(self) -> str:
        ratio = f"{self.estimate / self.peak:.2f}×"
        target = f"{LEAST}× to {MOST}×" + " (missed)" * (not self.is_met)
        sizes = f"Estimate {self.estimate / 1e9:.2f} GB, peak {self.peak / 1e9:.2f} GB"
        return f"| {self.name} | | | | {ratio} | {target} | {sizes}; {', '.join(self.routes)} |"


def _run_arguments(bench: Bench, case: Case) -> list[Any]:
    sweep = {"datasets": [case.data.keys(bench)], "methods": case.methods}
    path = bench.scratch(".yaml")
    path.write_text(yaml.safe_dump(sweep | {"validation": case.validation}))
    return [path]


def _fit_arguments(bench: Bench, case: Case) -> list[Any]:
    [settings], arguments = case.methods, []
    for key, value in case.data.keys(bench).items():
        for each in [",".join(value)] if key == "spatial" else np.atleast_1d(value):
            arguments += [FIT_OPTIONS.get(key, f"--{key}"), each]
    for key in settings.keys() - {"method", "label"}:
        arguments += ["--set", f"{key}={settings[key]}"]
    return [*arguments, "--method", settings["method"]]


def arguments_of(bench: Bench, case: Case) -> list[Any]:
    inputs = {"run": _run_arguments, "fit": _fit_arguments}[case.command](bench, case)
    return [case.command, *inputs, "-o", bench.scratch(), "--workers", 1, *case.options]


def measure(bench: Bench, case: Case) -> Measured:
    """With numba's cache warm, unless the case is about a first run."""
    cache = bench.scratch() if case.is_first_run else bench.folder / "compiled"
    probe = sys.executable, HERE / "memory_probe.py", json.dumps(case.limits)
    compiled = set(cache.rglob("*"))
    timing = bench.time("env", f"NUMBA_CACHE_DIR={cache}", *probe, *arguments_of(bench, case))
    if set(cache.rglob("*")) - compiled and not case.is_first_run:
        return measure(bench, case)
    return Measured(case.name, **json.loads(timing.output.splitlines()[-1]))


def _routes_not_taken(results: list[Measured]) -> list[str]:
    from dgp.models.route import Holding, Solver
    from dgp.solvers.terms import choice

    for_terms = get_type_hints(choice.Solver)["name"]
    taken = " ".join(route for result in results for route in result.routes)
    return [
        name
        for kind in (Solver, Holding, for_terms)
        for name in get_args(kind)
        if name not in taken
    ]


def memory(bench: Bench) -> Iterator[Measured]:
    wanted, results = os.environ.get("MEMORY_CASES", ""), []
    if not (names := [name for name in CASES if re.search(wanted, name)]):
        sys.exit(f"No case matches MEMORY_CASES={wanted}. The cases:\n" + "\n".join(CASES))
    for name in names:
        results.append(measure(bench, Case.named(name)))
        yield results[-1]
    if missed := [result.name for result in results if not result.is_met]:
        sys.exit(f"The estimate is under the peak, or over twice it, for: {'; '.join(missed)}.")
    if names == CASES and (untried := _routes_not_taken(results)):
        sys.exit(f"No case took {', '.join(untried)}. Add one to memory_cases.py.")


BENCHMARKS = [memory]
