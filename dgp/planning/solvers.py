"""Each family's solver and batch width, by the shape of the data.

A chooser completes a route that has only its holding and bases.
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from dgp.models.method import Method, count_parts
from dgp.models.route import MIXED, Precision, Route, Solver, SolverFamily
from dgp.relationships.genomic.kinds import is_coding
from dgp.solvers.neural.layers import training_bytes

from . import across
from .pedigrees import affords_exactness
from .resources import Resources
from .shape import Shape
from .terms import solver_for_terms

Chooser = Callable[[Route, Method, Shape, Resources], Route]
CELLS = 32  # in a batch, unless a family knows better
LEFT_OUT_CELLS = 512  # under leave-one-out, where they share one decomposition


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


def _shares_left_out(shape: Shape, resources: Resources) -> bool:
    """Whether each training set is the same records less one, so all can share a decomposition.

    That is not so if the records are first averaged or adjusted.
    """
    plain = shape.leave_one_out and not (shape.repeats or shape.levels)
    return plain and shape.training <= resources.limits.most_to_factorise


def _differ_in_records(shape: Shape, resources: Resources) -> bool:
    """Whether many sets have different records. They can share products, but no decomposition."""
    return shape.leave_one_out or shape.gap_patterns >= resources.limits.many_patterns


def _least_squares(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    if route.is_streamed:
        steps = resources.limits.long_reml_steps
        return replace(_ridge(route, method, shape, resources), steps=steps)
    limits = resources.limits
    if (
        _shares_left_out(shape, resources)
        and shape.markers**2 > limits.squared_markers * shape.training
    ):
        return replace(route, solver="least_squares_by_kernel", width=LEFT_OUT_CELLS)
    few = shape.markers < limits.few_markers * (shape.training - shape.effects)
    return replace(
        route,
        solver="least_squares_by_markers" if few else "least_squares_by_kernel",
        bases=() if 2 * shape.markers < shape.individuals else route.bases,
        width=CELLS,
    )


def _can_draw(method: Method, shape: Shape) -> bool:
    """Whether simulation can give its reliabilities.

    Its breeding values must be linear in the markers, and any other kernel linear or epistatic.
    """
    kernels = method.kernels()
    if not kernels or method.needs().crossed or not all(map(is_coding, shape.bases(kernels))):
        return False
    return kernels[0].is_linear and all(k.is_linear or k.kind == "epistatic" for k in kernels)


def _by_products(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    """Choose a mixed model's solver for terms, and rule out factorising if it is too large."""
    limits, needs = resources.limits, method.needs()
    large = shape.training > limits.most_for_exact_errors and not shape.leave_one_out
    wanted = shape.final and shape.reliabilities
    can_draw = wanted and _can_draw(method, shape)
    would_lack = wanted and needs.family in MIXED and not can_draw
    keeps_exact = would_lack or not needs.products_suffice
    by_products = route.is_streamed or (large and not keeps_exact)
    units = shape.records if needs.crossed else shape.training
    route = replace(route, terms=solver_for_terms(shape, units, limits, streamed=by_products))
    if not by_products:
        return route
    draws = limits.error_draws * can_draw
    return replace(route, steps=limits.long_reml_steps, may_factorise=False, error_draws=draws)


def _eigenbasis(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    route = _by_products(_spectral(route, method, shape, resources), method, shape, resources)
    if route.may_factorise:
        return route
    return replace(route, solver="reml_terms" if shape.linked else "reml_streamed")


def _reml(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    route, limits = _by_products(route, method, shape, resources), resources.limits
    is_general = method.needs().terms > 1 or shape.repeats or shape.levels or shape.linked
    if is_general or (route.is_streamed and affords_exactness(shape, limits)):
        # Its sets share only a sketch.
        return replace(route, solver="reml_terms", width=8 if route.is_streamed else CELLS)
    if not route.may_factorise:
        return replace(route, solver="reml_streamed", width=64)
    if shape.leave_one_out:
        return replace(route, solver="reml_left_out", width=LEFT_OUT_CELLS)
    most = limits.most_for_reml_eigen
    if _differ_in_records(shape, resources):
        most = min(most, limits.most_for_reml_eigen_alone)
    if shape.training <= most:
        return replace(route, solver="reml_eigen", width=64)
    precision: Precision = "double" if shape.final else "single"
    return replace(
        route, solver="reml_lanczos", width=64, precision=precision, steps=limits.reml_steps
    )


def _loci(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    """As for REML with one kernel on the individuals' means, in narrower batches."""
    means = replace(
        shape,
        repeats=False,
        linked=False,
        levels=0,
        random_levels=0,
        leave_one_out=False,
        gap_patterns=1,
    )
    route = _reml(route, method, means, resources)
    if not route.may_factorise:
        return replace(route, solver="loci_streamed", width=8)
    solver: Solver = "loci_eigen" if route.solver == "reml_eigen" else "loci_lanczos"
    return replace(route, solver=solver, width=CELLS)


def _path(route: Route, shape: Shape, resources: Resources) -> Route:
    limits = resources.limits
    most = limits.most_for_path_eigen
    if _differ_in_records(shape, resources):
        most = min(most, limits.most_for_path_eigen_alone)
    if route.is_streamed or shape.training > limits.most_to_factorise:
        steps = limits.long_path_steps
        return replace(route, solver="path_lanczos", steps=steps, may_factorise=False)
    if _shares_left_out(shape, resources):
        return replace(route, solver="path_left_out", width=LEFT_OUT_CELLS)
    if shape.training > most:
        return replace(route, solver="path_lanczos", steps=limits.path_steps)
    return replace(route, solver="path_eigen")


def _ridge(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    width = int(np.clip(4_000_000 // (shape.individuals * method.needs().inner_folds), 8, 40))
    return _path(replace(route, width=width), shape, resources)


def _kernel_ridge(route: Route, method: Method, shape: Shape, resources: Resources) -> Route:
    route = _spectral(route, method, shape, resources)
    if _shares_left_out(shape, resources) and not route.is_streamed:
        return replace(route, width=LEFT_OUT_CELLS // 4 * count_parts(method))
    large = route.is_streamed or shape.individuals > resources.limits.most_for_leave_one_out
    return _path(route, shape, resources) if large and method.needs().products_suffice else route


CHOOSERS: dict[SolverFamily, Chooser] = {
    "general": _general,
    "spectral": _spectral,
    "eigenbasis": _eigenbasis,
    "least_squares": _least_squares,
    "reml": _reml,
    "loci": _loci,
    "across": across.choose,
    "ridge": _ridge,
    "kernel_ridge": _kernel_ridge,
    "gibbs": _gibbs,
    "network": _network,
    "external": _alone,
    "blend": _alone,  # its fit holds every member's model at once
}
