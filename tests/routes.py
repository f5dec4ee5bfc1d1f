"""Choosing a route for a test, by the planner's limits."""

from dgp.api.run import run_on
from dgp.cluster import open_executor
from dgp.planning.resources import Limits
from dgp.planning.routes import batch_in_memory
from dgp.runs.folder import RunFolder
from dgp.sweep.config import make_sweep


def fit_within(method, population, sets, final=False, **limits):
    """The outcomes in the order of `sets`."""
    fits = dict(method.fit(batch_in_memory(method, population, sets, final, Limits(**limits))))
    return [fits[k] for k in range(len(sets))]


def run_within(limits, sweep, output, device="cpu", **cluster):
    opening = open_executor(device=device, **cluster)
    return run_on(opening, make_sweep(sweep), RunFolder(output), device=device, limits=limits)
