"""Regions along the genome, and the sentence on what a method found."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import dgp
from dgp import report
from dgp.report.findings import findings
from tests.mapping import KernelRidge, write_mapped
from tests.report.names import SCRIPT


@pytest.fixture(scope="module")
def mapped(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mapped")
    sweep = {"datasets": [write_mapped(folder)], "methods": [KernelRidge()]}
    return dgp.run(sweep | {"validation": {"folds": 2}}, folder / "run", report=False)


def test_windows_are_means_over_folds(awkward):
    rows = awkward.read("regions")
    means = rows[rows["trait"] == SCRIPT].groupby("first_marker", sort=False)["share"].mean()
    _, share = report.regions(awkward, trait=SCRIPT).axes
    heights = np.nansum(share.lines[0].get_ydata().reshape(-1, 3), axis=1)
    assert_allclose(heights, np.repeat(means, 20))
    with pytest.raises(report.NothingToDraw):
        report.regions(awkward, method="gblup")


def test_each_folds_credible_sets_are_marked(mapped):
    for panel, heights in zip(report.regions(mapped).axes, [(0.96, 0.99), (0.2, 0.1)], strict=True):
        *_, spans, leads = panel.lines
        assert sorted(leads.get_xydata().tolist()) == [[5, heights[0]]] * 2 + [[21, heights[1]]] * 2
        assert spans.get_xdata()[:2].tolist() == [3, 5]


def test_the_page_says_what_was_found(mapped, page):
    text = dgp.write_report(mapped.path).read_text()
    assert "In y, kernel_ridge finds 2 large loci, and that 30% of the genetic variance" in text
    assert "y: regions" in text and "What lies behind" not in page.read_text()


@pytest.mark.parametrize(
    ("found", "words"),
    [
        (
            {"large_loci": 0, "non_additive": 0},
            "no large locus, and that the genetic variance is additive",
        ),
        ({"large_loci": 0.2}, "no large locus in most folds"),
        ({"large_loci": 0.8}, "about 1 large locus (0.8 per fold)"),
        ({"non_additive": 0.416}, "that 42% of the genetic variance is not additive"),
    ],
)
def test_the_sentence(found, words):
    keys = {"dataset": "rice", "trait": "yield", "method": "auto"}
    rows = pd.DataFrame(keys | {"name": list(found), "value": list(found.values())})
    run = SimpleNamespace(digest=lambda name: rows, entries=["rice", "wheat"])
    assert findings(run) == [f"In yield (rice), auto finds {words}."]
