"""Run one `dgp` command in this process, then print its peak and the planner's estimate as JSON.

Usage: memory_probe.py LIMITS ARGUMENT..., where LIMITS has fields of `Limits` as JSON.
"""

import json
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


def peak_bytes() -> int:
    """Unlike `ru_maxrss`, this forgets the process that this one was forked from."""
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", Path("/proc/self/status").read_text())[0])


@contextmanager
def results_of(module: Any, name: str) -> Iterator[list[Any]]:
    """What a function returns to `module` during the block."""
    function, results = getattr(module, name), []

    def recording(*arguments: Any) -> Any:
        results.append(function(*arguments))
        return results[-1]

    setattr(module, name, recording)
    try:
        yield results
    finally:
        setattr(module, name, function)


def command(*arguments: str) -> None:
    from dgp.cli import main

    main(list(arguments), standalone_mode=False)


def measure_run(arguments: list[str]) -> tuple[int, int, list[Any]]:
    from dgp import load_results
    from dgp.planning import cells
    from dgp.sweep import runner

    command(*arguments)
    peak, results = peak_bytes(), load_results(arguments[arguments.index("-o") + 1])
    if len(failures := results.read("failures")):
        sys.exit(f"Cells failed:\n{failures.to_string()}")
    with results_of(cells, "choose_route") as routes, results_of(runner, "estimate") as estimates:
        command(*arguments, "--dry-run")
    return peak, estimates[0].memory_bytes, routes


def measure_fit(arguments: list[str]) -> tuple[int, int, list[Any]]:
    from dgp.selection import final_fits

    with results_of(final_fits, "choose_route") as routes:
        command(*arguments)
    return peak_bytes(), max(route.bytes for route in routes), routes


def described(route: Any) -> str:
    terms = f" ({route.terms.name})" * (route.solver == "reml_terms")
    return f"{route.solver}{terms} in {route.holding}"


def main() -> None:
    from dgp.planning.resources import LIMITS

    changes, *arguments = sys.argv[1:]
    vars(LIMITS).update(json.loads(changes))  # the command line has no option for them
    peak, estimate, routes = {"run": measure_run, "fit": measure_fit}[arguments[0]](arguments)
    names = sorted({described(route) for route in routes})
    print("\n" + json.dumps({"peak": peak, "estimate": estimate, "routes": names}), flush=True)


if __name__ == "__main__":
    main()
