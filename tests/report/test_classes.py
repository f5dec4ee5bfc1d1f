"""The report and the candidates' page, for classes and counts."""

import html
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.metrics import roc_auc_score

import dgp
from dgp.report.figures.probabilities import binned, roc
from tests.report.browser import find_chromium, visit
from tests.report.names import FORMULA, SCRIPT
from tests.support import Study

METHODS = ["gblup", "ols", {"method": "bayesc", "chains": 1, "iterations": 60, "burn_in": 20}]
TYPES = {"grade": ["low", FORMULA, "top"], "eggs": "count"}


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    study = Study(tmp_path_factory.mktemp("classes"))
    height = study.phenotypes["height"]
    study.phenotypes["sick"] = np.where(height > 22, f"yes{SCRIPT}", "no")
    study.phenotypes["grade"] = np.array(TYPES["grade"])[np.searchsorted([20, 23], height)]
    study.phenotypes["eggs"] = np.random.default_rng(0).poisson(np.exp((height - 19) / 2))
    study.save()
    return study


def run(study, name, *traits, methods=METHODS):
    types = {trait: kind for trait, kind in TYPES.items() if trait in traits}
    sweep = study.sweep(methods, {"folds": 3}, traits=list(traits), types=types)
    del sweep["datasets"][0]["weights"]
    return dgp.run(sweep, study.folder / name, report=False)


@pytest.fixture(scope="module")
def mixed(study):
    return run(study, "mixed", "sick", "grade", "eggs", "height")


@pytest.fixture(scope="module")
def page(mixed):
    return dgp.write_report(mixed.path, traits=["grade"])


def words(path):
    text = re.sub(r"<style.*?</style>", "", path.read_text(), flags=re.S)
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", text)).split())


def titles(figure):
    return [panel.get_title("left") for panel in figure.axes]


def test_a_run_of_classes_speaks_of_log_loss_and_has_no_figure_of_errors(study):
    results = run(study, "binary", "sick", methods=METHODS[:2])
    text, summary = words(dgp.write_report(results.path)), results.summary()
    best = summary.loc[summary["log_loss"].idxmin()]
    assert f"{best.method} has the lowest mean log-loss, {best.log_loss:.3f}." in text
    assert f"{best.auc:.3f}" in text
    for wanted in "study: calibration", "ROC curves", "log-loss by fold", "sick (liability)":
        assert wanted in text
    for unwanted in "correlation", "RMSE", "residuals", "normality", "overage":
        assert unwanted not in text


def test_a_mixed_run_averages_each_score_over_its_own_traits(mixed, page):
    text, summary = words(page), mixed.summary().set_index(["method", "trait"])
    first = re.search(r"(\w+) has the best mean rank", text)[1]
    own = summary.loc[first]
    assert (
        f"a mean correlation of {own.cor['height']:.3f}, a mean log-loss of "
        f"{own.log_loss[['sick', 'grade']].mean():.3f} and a mean deviance of "
        f"{own.deviance['eggs']:.3f}."
    ) in text
    for wanted in "sick gblup liability", "eggs gblup log ", "bayesc log(1 + count)":
        assert wanted in text
    assert SCRIPT not in page.read_text()


def test_each_figure_shows_the_traits_that_it_suits(mixed):
    report = dgp.report
    assert titles(report.fold_scores(mixed)) == titles(report.normality(mixed)) == ["height"]
    assert titles(report.fold_scores(mixed, metric="auc")) == ["sick", "grade"]
    assert [title.split(":")[0] for title in titles(report.residuals(mixed))] == ["eggs", "height"]
    assert [title.split()[0] for title in titles(report.calibration(mixed))] == [
        "sick",
        "grade",
        "eggs",
    ]
    assert len(report.roc_curves(mixed, trait="grade").axes) == 2
    for draw, trait in (report.roc_curves, "eggs"), (report.calibration, "height"):
        with pytest.raises(report.NothingToDraw):
            draw(mixed, trait=trait)


def test_the_curve_at_a_threshold_has_the_area_of_its_predictions(mixed):
    best = dgp.report.compare_methods(mixed).query("trait == 'grade'")["method"].iloc[0]
    rows = mixed.read("predictions").query(f"trait == 'grade' and method == '{best}'")
    x, y = dgp.report.roc_curves(mixed, trait="grade").axes[0].lines[0].get_data()
    area = roc_auc_score(rows["observed"] > 1, 1 - rows["p_low"])
    assert np.trapezoid(y, x) == pytest.approx(area, abs=1e-3)


@pytest.mark.parametrize("decimals", [0, 1, 8])
def test_the_curves_hold_with_ties_and_with_many_records(decimals):
    rng = np.random.default_rng(decimals)
    chance = (0.2 + 0.6 * rng.random(20_000)).round(decimals).clip(0.2, 0.8)
    is_case = rng.random(len(chance)) < chance
    x, y = roc(is_case, chance)
    assert len(x) <= 400
    assert np.trapezoid(y, x) == pytest.approx(roc_auc_score(is_case, chance), abs=1e-3)
    predicted, observed, error = binned(is_case, chance)
    assert_allclose((observed - predicted) / error, 0, atol=4)


@pytest.mark.skipif(not find_chromium(), reason="Chromium is not installed")
def test_no_labels_clash_in_a_browser(page, tmp_path):
    seen = visit(page, tmp_path)
    assert not seen.clashes and not seen.scripts and not seen.complaints


def test_the_candidates_page_names_the_scales_and_the_gain_in_probability(study, tmp_path):
    genotypes, traits = study.folder / "genotypes.csv", ["sick", "grade", "eggs"]
    model = dgp.fit(
        genotypes, study.folder / "phenotypes.csv", traits=traits, types=TYPES, method="gblup"
    )
    ranked = dgp.predict(model, genotypes, output=tmp_path / "list.csv", report=True)
    text, sick = words(tmp_path / "list.html"), ranked.query("trait == 'sick'")["predicted"]
    assert (
        f"mean probability of class yes{SCRIPT} is {sick[:8].mean():.3f}, against {sick.mean():.3f}"
        in text
    )
    assert "on the liability scale" in text and "gebv is on the log scale" in text
    assert "p_top" in text and SCRIPT not in (tmp_path / "list.html").read_text()
