import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from dgp.solvers.pedigree.numerator import Numerator
from dgp.study.matching import positions
from dgp.study.pedigree import read_pedigree
from tests.pedigrees.textbook import random_parents, tabular


@pytest.mark.parametrize(("seed", "ploidy"), [(0, 2), (1, 2), (2, 4), (3, 6)])
def test_every_way_to_a_equals_the_tabular_method(seed, ploidy):
    sire, dam = random_parents(seed, 150)
    found, A = Numerator.of(sire, dam, ploidy), tabular(sire, dam, ploidy)
    rows, columns = np.random.default_rng(seed).integers(150, size=(2, 400))
    assert_allclose(found.diagonal(), A.diagonal())
    assert_allclose(found.times(np.eye(150)), A)
    assert_allclose(found.inverse() @ A, np.eye(150), atol=1e-9)
    assert_allclose(found.between(rows[:9], columns[:4]), A[np.ix_(rows[:9], columns[:4])])
    assert_allclose(found.of_pairs(rows, columns), A[rows, columns])


def test_selfing_halves_the_heterozygosity_and_leaves_an_inverse():
    parent = np.arange(-1, 79)
    found = Numerator.of(parent, parent)
    assert_allclose(found.inbreeding, 1 - 0.5 ** np.arange(80), atol=1e-12)
    assert np.isfinite(found.inverse().data).all()


def test_founders_alone_are_unrelated():
    found = Numerator.of(np.full(3, -1), np.full(3, -1))
    assert_allclose(found.between(np.arange(3), np.arange(3)), np.eye(3))


def test_the_pigs_agree_with_nadiv(shared_data, reference):
    pedigree = read_pedigree(shared_data / "pig_pedigree/pedigree.csv.gz")
    expected = pd.read_csv(reference / "pedigrees/pig_pedigree.csv.gz")
    rows, found = positions(expected["id"].astype(str), pedigree.ids), pedigree.numerator
    assert_allclose(found.inbreeding[rows], expected["F"], atol=1e-7, rtol=0)
    assert_allclose(found.inverse().diagonal()[rows], expected["ainv_diagonal"], rtol=1e-7)
    assert np.log(found.mendelian).sum() == pytest.approx(-3676.274, abs=1e-3)
