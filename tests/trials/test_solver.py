"""The systems and the errors against the dense formulas, on small random tables."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgp.solvers.across.cavity import Cavity
from dgp.solvers.across.errors import CavityErrors, ExactErrors, Lines
from dgp.solvers.across.exact import ByCells, ByGaps, Rotation
from dgp.solvers.across.shrunk import Shrunk
from dgp.solvers.across.structure import Part, Structure
from dgp.solvers.across.systems import Systems, centred, spectrum_of
from dgp.solvers.across.table import CellTable

COLUMNS = 3


def problem(seed, lines=40, filled=0.7, weighted=False, rank=COLUMNS):
    rng = np.random.default_rng(seed)
    present = rng.random((lines, COLUMNS)) < filled
    present[np.arange(lines), rng.integers(COLUMNS, size=lines)] = True
    line, column = np.nonzero(present)
    weight = 10 ** rng.uniform(-2, 2, len(line)) if weighted else np.ones(len(line))
    noise = rng.random(len(line)) if weighted else column / 10
    table = CellTable(line, column, rng.normal(size=len(line)) + column, weight, noise, COLUMNS)
    markers = rng.normal(size=(lines, lines // 2)) / np.sqrt(lines / 2)
    genetic, residual = rng.normal(size=(COLUMNS, rank)), rng.normal(size=(COLUMNS, 2 * COLUMNS))
    return (
        table,
        centred(markers @ markers.T),
        (genetic @ genetic.T / rank, residual @ residual.T / 6),
    )


def textbook(table, kernel, matrices):
    """The deviance, P and the means."""
    genetic, residual = (matrix[np.ix_(table.column, table.column)] for matrix in matrices)
    link = np.minimum(table.weight**-0.5, 1)
    own = residual * np.outer(link, link) * (table.line[:, None] == table.line)
    np.fill_diagonal(own, residual.diagonal() / table.weight + table.noise)
    V, X = genetic * kernel[np.ix_(table.line, table.line)] + own, np.eye(COLUMNS)[table.column]
    solved, y = np.linalg.solve(V, X), table.response
    P = np.linalg.inv(V) - solved @ np.linalg.solve(X.T @ solved, solved.T)
    determinants = np.linalg.slogdet(V)[1] + np.linalg.slogdet(X.T @ solved)[1]
    deviance = determinants + y @ P @ y + (len(y) - COLUMNS) * np.log(2 * np.pi)
    return deviance, P, np.linalg.solve(X.T @ solved, solved.T @ y)


def symmetric(seed):
    change = np.random.default_rng(seed).normal(size=(2, COLUMNS, COLUMNS))
    return change + change.mT


@pytest.mark.parametrize("rank", [1, COLUMNS])
@pytest.mark.parametrize("system", ["gaps", "cells", "weighted cells"])
def test_the_exact_systems_have_the_textbooks_solution_and_slopes(system, rank):
    table, kernel, matrices = problem(rank, weighted="weighted" in system, rank=rank)
    found = ByCells(table, kernel, matrices)
    if system == "gaps":
        found = ByGaps(Rotation.of(table, kernel), matrices)
    deviance, P, means = textbook(table, kernel, matrices)
    assert found.deviance == pytest.approx(deviance)
    assert_allclose([*found.dual, *found.means], [*P @ table.response, *means], atol=1e-8)
    change = 1e-6 * symmetric(0)
    above, below = (textbook(table, kernel, matrices + sign * change)[0] for sign in (1, -1))
    assert np.vdot(found.slopes(), change) == pytest.approx((above - below) / 2, rel=1e-4)


@pytest.mark.parametrize(
    ("filled", "weighted", "tolerance"), [(1, False, 1e-6), (0.5, False, 0.03), (0.8, True, 0.03)]
)
def test_the_iterative_system_solves_exactly_and_nearly_has_the_traces(filled, weighted, tolerance):
    table, kernel, matrices = problem(3, 200, filled, weighted)
    systems, exact = Systems(table, [kernel], exact_work=0), ByCells(table, kernel, matrices)
    found = systems.settled(systems(matrices), None)
    assert_allclose([*found.dual, *found.means], [*exact.dual, *exact.means], atol=2e-3)
    for traces, expected in zip(found.traces(), exact.traces(), strict=True):
        assert_allclose(traces, expected, atol=tolerance * expected.max())


@pytest.mark.parametrize("family", ["parts", "shrunk"])
def test_a_familys_slope_is_that_of_its_matrices_and_its_penalty(family):
    table, kernel, matrices = problem(4)
    every, ones = np.arange(COLUMNS), np.ones((COLUMNS, COLUMNS))
    parts = [Part(every, ones, ones[:, :2]), Part(0 * every, np.eye(COLUMNS), ones[:1, :1])]
    chosen, rng = (
        Structure(parts, [Part(every, np.eye(COLUMNS), ones[:, :1])]),
        np.random.default_rng(0),
    )
    at, step = rng.normal(size=(2, len(chosen.start)))
    if family == "shrunk":
        cavity = Cavity(table, np.linalg.eigvalsh(kernel)[1:].clip(0), matrices)
        chosen = Shrunk.around(matrices, cavity, matrices, [(3, 7)])
        at, step = symmetric(1).ravel() / 4, symmetric(2).ravel()

    def objective(parameters):
        return textbook(table, kernel, chosen.matrices(parameters))[0] + chosen.penalty(parameters)

    slope = chosen.slope(at, ByCells(table, kernel, chosen.matrices(at)).slopes())
    expected = (objective(at + 1e-6 * step) - objective(at - 1e-6 * step)) / 2e-6
    assert slope @ step == pytest.approx(expected, rel=1e-4)


@pytest.mark.parametrize(("filled", "weighted", "tolerance"), [(1, False, 0.03), (0.6, True, 0.1)])
def test_what_the_records_explain_of_tested_lines_and_new_ones(filled, weighted, tolerance):
    table, whole, matrices = problem(5, 150, filled, weighted)
    table, kernel = table[table.line < 140], whole[:140, :140]
    rows, means = np.arange(130, 150), kernel.mean(axis=0)
    own = whole[rows, rows] - 2 * whole[rows, :140].mean(axis=1) + means.mean()
    lines = Lines(np.where(rows < 140, rows, -1), own, whole[rows, :140] - means)
    sums = matrices[0][:2], matrices[1][:2] * [[0], [1]]
    links = lines.between[:, None, table.line] * sums[0][:, table.column]
    links += (rows[:, None, None] == table.line) * sums[1][:, table.column] * table.link
    expected = links @ textbook(table, kernel, matrices)[1] @ links.mT
    cavity = Systems(table, [centred(kernel)], 0).cavity(matrices)
    for errors, allowed in (
        (ExactErrors.of(table, kernel, matrices), 1e-9),
        (CavityErrors.of(cavity, matrices[1], spectrum_of(kernel)), tolerance),
    ):
        found = errors.explained(lines, sums, whole=True)
        assert np.abs(found - expected).mean() < allowed * np.abs(expected).mean()
        assert_allclose(errors.explained(lines, sums, whole=False), found.diagonal(0, 1, 2))
