"""Each family's solver and batch width, by the shape of the data.

A chooser completes a route that has only its holding and bases.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dgp.models.method import Method, count_parts
from dgp.models.route import Family, Precision, Route, Solver
from dgp.solvers.neural.layers import training_bytes

from .resources import Resources
from .shape import Shape
from .terms import solver_for_terms

Chooser = Callable[[Route, Method, Shape, Resources], Route]
CELLS = 32  # in a batch, unless a family knows better


def _general(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    return replace(route, width=CELLS)


def _spectral(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    return replace(route, width=CELLS * count_parts(method))


def _alone(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    return replace(route, width=1)


def _gibbs(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    from dgp.solvers.simd.lanes import LANES

    return replace(route, width=LANES)


def _network(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    needs, limits = method.needs(), resources.limits
    room = limits.gpu_team if resources.device == "cuda" else limits.cpu_team
    team = max(room // training_bytes(shape.markers, needs.batch_size), 1)
    return replace(route, team=team, width=int(np.clip(team // needs.inner_folds, 1, CELLS)))


def _least_squares(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    few = shape.markers < resources.limits.few_markers * (shape.training - shape.effects)
    return replace(
        route,
        solver="least_squares_by_markers" if few else "least_squares_by_kernel",
        bases=() if 2 * shape.markers < shape.individuals else route.bases,
        width=CELLS,
    )


def _reml(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    limits, needs, streamed = resources.limits, method.needs(), route.is_streamed
    units = shape.records if needs.crossed else shape.training
    route = replace(route, terms=solver_for_terms(shape, units, limits, streamed=streamed))
    if needs.terms > 1 or shape.repeats or shape.levels:  # its sets share nothing
        return replace(route, solver="reml_terms", width=1 if streamed else CELLS)
    if streamed:
        steps = limits.long_reml_steps
        return replace(route, solver="reml_streamed", width=64, steps=steps, may_factorise=False)
    if shape.leave_one_out:
        return replace(route, solver="reml_left_out", width=512)
    if shape.training <= limits.most_for_reml_eigen:
        return replace(route, solver="reml_eigen", width=64)
    precision: Precision = "double" if shape.final else "single"
    return replace(
        route, solver="reml_lanczos", width=64, precision=precision, steps=limits.reml_steps
    )


def _loci(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    """As REML for one kernel on the individuals' means, with one layout's sets at a time."""
    means = replace(shape, repeats=False, levels=0, random_levels=0, leave_one_out=False)
    route = _reml(route, method, means, resources)
    if route.is_streamed:
        return route
    solver: Solver = "loci_eigen" if route.solver == "reml_eigen" else "loci_lanczos"
    return replace(route, solver=solver, width=CELLS)


def _path(route: Route, shape: Shape, resources: Resources) -> Route:
    limits = resources.limits
    most = limits.most_for_path_eigen
    if shape.leave_one_out:
        most = min(most, limits.most_for_path_eigen_alone)
    if route.is_streamed or shape.training > limits.most_to_factorise:
        steps = limits.long_path_steps
        return replace(route, solver="path_lanczos", steps=steps, may_factorise=False)
    if shape.training > most:
        return replace(route, solver="path_lanczos", steps=limits.path_steps)
    return replace(route, solver="path_eigen")


def _ridge(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    width = int(np.clip(4_000_000 // (shape.individuals * method.needs().inner_folds), 8, 40))
    return _path(replace(route, width=width), shape, resources)


def _kernel_ridge(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    route = _spectral(route, method, shape, resources)
    large = route.is_streamed or shape.individuals > resources.limits.most_for_leave_one_out
    return _path(route, shape, resources) if large and method.needs().products_suffice else route


CHOOSERS: dict[Family, Chooser] = {
    "general": _general,
    "spectral": _spectral,
    "least_squares": _least_squares,
    "reml": _reml,
    "loci": _loci,
    "ridge": _ridge,
    "kernel_ridge": _kernel_ridge,
    "gibbs": _gibbs,
    "network": _network,
    "external": _alone,
    "blend": _alone,  # its fit holds every member's model at once
}
