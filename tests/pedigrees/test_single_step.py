from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose

from dgp.formats import with_frames
from dgp.relationships.pedigree.kinship import Kinship
from dgp.study.catalog import make_dataset
from dgp.study.loading import load


def kinship_of(herd, folder, **keys):
    """With the places of the herd's individuals in its pedigree."""
    found = load(make_dataset(with_frames(herd.keys(**keys)), folder), folder).herd
    return Kinship(found.ancestry, found.markers), herd.ids.get_indexer(found.pedigree.ids)


@pytest.mark.parametrize("options", [{}, {"blending": 0.3, "tune": False}, {"blending": 1}])
def test_products_equal_the_inverse_of_the_textbooks_inverse(herd, tmp_path, options):
    kinship, order = kinship_of(herd, tmp_path, **options)
    expected, everyone = herd.H(**options)[np.ix_(order, order)], np.arange(len(order))
    assert_allclose(kinship.single_step.between(everyone, everyone), expected, atol=1e-8)
    assert_allclose(kinship.single_step.diagonal(everyone), expected.diagonal(), atol=1e-8)
    large = replace(kinship, most_dense=0, most_to_factorise=0).single_step
    assert_allclose(large.between(everyone, everyone), expected, atol=1e-5)
