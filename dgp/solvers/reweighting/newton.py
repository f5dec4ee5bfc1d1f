"""Penalised likelihoods of classes and counts, by iteratively reweighted least squares.

Each of several problems, which differ in the records that they include, minimises

    -Σ log p(y | η) + Σ pull (η - mean η)² / 2 + penalty,    η = design b + genetic.

A record's `pull` is in proportion to its leverage in the design. That is a vague prior on each
covariate's effect, which keeps it finite where the covariate separates the classes. The problems
share one link.

A `Fitting` is a generator. It yields each Newton step as weighted least squares, and is sent the
answer. So it suits any penalty and solver, and one solver can advance many fittings together.
"""

from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeVar

import numpy as np

from dgp.solvers.links import NegativeBinomial, Probit

Link = Probit | NegativeBinomial

# Of twice the objective, per record. The squared error of η is about as small.
ROUGH, FINE = 1e-5, 1e-10
PULL = 0.1  # the precision of the prior on an effect
MOST_STEPS = 200
MOST_HALVINGS = 30
LONGEST_STEP = 2  # the largest ratio between two penalties that are solved in turn
LONGEST_LEAP = 30  # of the cuts, in their own Newton steps


class Effects(NamedTuple):
    """The effects, with a row for each problem."""

    coefficients: np.ndarray  # in the solver's own terms
    genetic: np.ndarray  # by record, and linear in the coefficients


@dataclass(frozen=True)
class LeastSquares:
    """For each row, minimise Σ weight (response - basis b - genetic)² / 2 + the penalty."""

    weight: np.ndarray  # 0 for a record that is only predicted
    response: np.ndarray
    basis: np.ndarray  # (problems, effects, records): the design, orthonormal under each weight
    start: Effects
    penalty: float
    tolerance: float  # `ROUGH` or `FINE`


@dataclass(frozen=True)
class Point:
    effects: Effects
    linear: np.ndarray  # η, as (problems, records)
    link: Link

    def toward(self, other: "Point", share: float) -> "Point":
        """The point `share` of the way to `other`. A negative `share` leads away from it."""
        pairs = zip((*self.effects, self.linear), (*other.effects, other.linear), strict=True)
        coefficients, genetic, linear = (a + share * (b - a) for a, b in pairs)
        link = _with_gaps(self.link, share * _gap_changes(self.link, other.link))
        return Point(Effects(coefficients, genetic), linear, link)

    def first(self) -> "Point":
        """The point of the first problem alone."""
        return Point(Effects(*(rows[:1] for rows in self.effects)), self.linear[:1], self.link)


class State(NamedTuple):
    point: Point
    log_likelihood: np.ndarray  # of every record, included or not
    gradient: np.ndarray  # these two include the pull, and are 0 for the records left out
    weight: np.ndarray
    loss: float  # of all the problems, without the penalty


T = TypeVar("T")
Fitting = Generator[LeastSquares, Effects | None, T]  # None: the solver did not converge
Cost = Callable[[Effects, np.ndarray], float]  # at a penalty of 1, given each problem's records


class Likelihood:
    """One response's likelihood in several problems, each with a row of `included` records."""

    def __init__(self, y: np.ndarray, design: np.ndarray, included: np.ndarray) -> None:
        self.y, self.included = np.broadcast_to(y, included.shape), included
        self.counts = included.sum(axis=1)
        self._basis = np.linalg.qr(design).Q.T
        self._pull = PULL * np.sum(self._basis**2, axis=0) * included

    def at(self, point: Point) -> State:
        slopes = point.link.slopes(self.y, point.linear)
        centre = np.average(point.linear, axis=1, weights=self._pull, keepdims=True)
        drawn = self._pull * (point.linear - centre)
        loss = np.vdot(drawn, point.linear) / 2 - np.sum(slopes.log_likelihood, where=self.included)
        gradient = slopes.gradient * self.included - drawn
        weight = slopes.curvature * self.included + self._pull
        return State(point, slopes.log_likelihood, gradient, weight, float(loss))

    def minimum(
        self, start: Point, penalty: float, cost: Cost, tolerance: float
    ) -> Fitting[State | None]:
        """The minimum at this penalty, or None if it was not reached."""

        def objective(state: State) -> float:
            return state.loss + penalty * cost(state.point.effects, self.counts)

        state, cuts = self.at(start), _CutSearch()
        for _ in range(MOST_STEPS):
            problem = self._least_squares(state, penalty, tolerance)
            if (effects := (yield problem)) is None:
                return None
            found = self.at(_completed(problem, effects, state.point))
            if _departure(state, found) > tolerance:
                limit = objective(state) + ROUGH * self.counts.sum()
                for _ in range(MOST_HALVINGS):
                    if objective(found) <= limit:
                        break
                    found = self.at(state.point.toward(found.point, 0.5))
                else:
                    return None
                state = found
            elif np.sum((step := self._cut_step(found.point)) ** 2) <= tolerance:
                return found
            else:
                link = _with_gaps(found.point.link, cuts.leap(step))
                state = self.at(replace(found.point, link=link))
        return None

    def _least_squares(self, state: State, penalty: float, tolerance: float) -> LeastSquares:
        """The response leaves out the fixed effects so far, which suits single precision."""
        weight, start = state.weight, state.point.effects
        gram = (self._basis * weight[:, None]) @ self._basis.T
        basis = np.linalg.inv(np.linalg.cholesky(gram)) @ self._basis
        response = start.genetic + state.gradient / np.where(self.included, weight, 1)
        return LeastSquares(weight, response, basis, start, penalty, tolerance)

    def _cut_step(self, point: Point) -> np.ndarray:
        if not (isinstance(point.link, Probit) and len(point.link.cuts) > 1):
            return np.empty(0)
        refitted = point.link.refitted(self.y[self.included], point.linear[self.included])
        return _gap_changes(point.link, refitted)


def _completed(problem: LeastSquares, effects: Effects, start: Point) -> Point:
    """The point with these `effects` and the fixed effects that fit best beside them."""
    left = problem.weight * (problem.response - effects.genetic)
    fixed = np.einsum("kq,kqn->kn", np.vecdot(problem.basis, left[:, None]), problem.basis)
    linear = start.linear + fixed + effects.genetic - start.effects.genetic
    return Point(effects, linear, start.link)


def _departure(before: State, after: State) -> float:
    """How far the gradient is from what least squares took it to be. It bounds the next step."""
    moved = after.point.linear - before.point.linear
    errors = after.gradient - before.gradient + before.weight * moved
    included = after.weight > 0
    squares = errors**2 / np.where(included, after.weight, 1)
    return float(np.nan_to_num(np.mean(squares, axis=1, where=included), nan=np.inf).max())


def _log_gaps(link: Link) -> np.ndarray:
    """The logs of the gaps between neighbouring cuts. Binary traits and counts have none."""
    return np.log(np.diff(link.cuts)) if isinstance(link, Probit) else np.empty(0)


def _gap_changes(before: Link, after: Link) -> np.ndarray:
    return _log_gaps(after) - _log_gaps(before)


def _with_gaps(link: Link, changes: np.ndarray) -> Link:
    if not (isinstance(link, Probit) and len(changes)):
        return link
    gaps = np.exp(_log_gaps(link) + changes)
    return replace(link, cuts=link.cuts[0] + np.append(0, gaps.cumsum()))


class _CutSearch:
    """Speeds up the cuts. They grow together with the effects, so alternating steps are slow."""

    def __init__(self) -> None:
        self._last: tuple[np.ndarray, np.ndarray] | None = None

    def leap(self, step: np.ndarray) -> np.ndarray:
        """Extend `step` along the last leap, as far as the secant through both steps leads."""
        leap = step
        if self._last:
            earlier_step, earlier_leap = self._last
            change = step - earlier_step
            if change @ earlier_leap < 0:
                leap = step - (step @ change) / (change @ change) * (earlier_leap + change)
                leap *= min(1, LONGEST_LEAP * np.linalg.norm(step) / np.linalg.norm(leap))
        self._last = step, (leap := leap / max(1, np.abs(leap).max()))
        return leap


class Walk:
    """Minima at falling penalties, each started on the line through the last two."""

    def __init__(self, likelihood: Likelihood, cost: Cost, start: Point, penalty: float) -> None:
        self._likelihood, self._cost = likelihood, cost
        self._points, self._penalties = (start, start), (penalty, penalty)

    def to(self, penalty: float) -> Fitting[State | None]:
        """Solve at `penalty`, through nearer ones if it is far, since long steps are slow."""
        while True:
            (earlier, last), (above, reached) = self._points, self._penalties
            coming = max(penalty, reached / LONGEST_STEP)
            onward = np.log(reached / coming) / np.log(above / reached) if above > reached else 0
            start = last.toward(earlier, -min(onward, 1))
            state = yield from self._likelihood.minimum(start, coming, self._cost, ROUGH)
            if state is None:
                return None
            self._points, self._penalties = (last, state.point), (reached, coming)
            if coming == penalty:
                return state


def together(
    fittings: Mapping[int, Fitting[T]],
    solve: Callable[[dict[int, LeastSquares]], Mapping[int, Effects | None]],
) -> Iterator[tuple[int, T]]:
    """Advance the fittings in step, and yield the result of each as it ends."""
    answers: Mapping[int, Effects | None] = dict.fromkeys(fittings)
    while answers:
        problems = {}
        for key, answer in answers.items():
            try:
                problems[key] = fittings[key].send(answer)
            except StopIteration as end:
                yield key, end.value
        answers = solve(problems) if problems else {}


def alone(fitting: Fitting[T], solve: Callable[[LeastSquares], Effects | None]) -> T:
    [(_, result)] = together({0: fitting}, lambda problems: {0: solve(problems[0])})
    return result
