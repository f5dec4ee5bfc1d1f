"""`help()` describes every parameter and key, and its examples run."""

import doctest
import inspect
import re
import shutil
from dataclasses import fields

import pytest
import yaml

import dgp
from dgp.api.kernel_choice import KernelChoice
from dgp.cluster.profiles import Kubernetes, Slurm
from dgp.estimators.base import Estimator
from dgp.estimators.classifiers import Classifier
from dgp.estimators.regressors import Regressor
from dgp.simulation.population import Simulation
from dgp.study.dataset import Dataset, QualityControl, Reading
from dgp.study.splits import Validation
from dgp.sweep.estimate import Estimate
from tests.support import Study
from tests.trials.made_up import Lines, compound

FUNCTIONS = [
    dgp.means,
    *(dgp.cross, dgp.mate, dgp.choose),
    dgp.run,
    dgp.plan,
    *(dgp.load_results, dgp.open_genotypes, dgp.import_genotypes, dgp.write_kernel, dgp.simulate),
    *filter(inspect.isfunction, (getattr(dgp.report, name) for name in dgp.report.__all__)),
]
CLASSES = [dgp.Results, dgp.Sweep, dgp.Genotypes, dgp.Lasso]
METHODS = [
    *(Regressor.fit, Regressor.predict, Regressor.predict_interval),
    *(Classifier.fit, Classifier.predict, Classifier.predict_proba, Classifier.decision_function),
    *(Estimator.breeding_values, Estimator.reliability, dgp.Genotypes.kernel),
]
SETTINGS = [
    *(Dataset, QualityControl, Simulation, dgp.Sweep, Validation),
    *(Slurm, Kubernetes, KernelChoice),
]


def named(value):
    return getattr(value, "__name__", None)


def described(value):
    """The names that head an entry of a docstring, as in `output : str` or `**options`."""
    return set(re.findall(r"^\**(\w+)(?: : .*)?\n    \S", inspect.getdoc(value), re.MULTILINE))


@pytest.mark.parametrize("settings", SETTINGS, ids=named)
def test_every_key_has_a_description(settings):
    assert [name for name, field in settings.model_fields.items() if not field.description] == []


@pytest.mark.parametrize("public", [*FUNCTIONS, *CLASSES, *METHODS], ids=named)
def test_every_parameter_is_described(public):
    names = getattr(public, "model_fields", None) or inspect.signature(public).parameters
    assert set(names) - {"self"} <= described(public)


@pytest.mark.parametrize(
    ("function", "options"),
    [(dgp.simulate, Simulation), (dgp.open_genotypes, Reading), (dgp.import_genotypes, Reading)],
    ids=named,
)
def test_keyword_options_are_described_too(function, options):
    assert set(options.model_fields) <= described(function)


@pytest.fixture(scope="module")
def comparison(tmp_path_factory):
    """The run that examples open, with something for every figure."""
    folder = tmp_path_factory.mktemp("help")
    path = dgp.simulate(folder / "data", samples=60, markers=100, traits=2)
    methods = [
        "gblup",
        "ridge",
        {"method": "ridge", "grid": "glmnet", "label": "conventional"},
        {"method": "bayesc", "iterations": 200, "burn_in": 50},
    ]
    changes = {"methods": methods, "validation": {"folds": 3}}
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | changes))
    trials = {
        "datasets": [Lines(compound(2, 0.5), compound(2, 0), lines=30).keys()],
        "methods": ["gxe"],
    }
    dgp.run(trials, folder / "trials", report=False)
    study = Study(folder)
    study.phenotypes["height"] = study.phenotypes["height"] > 22
    study.save()
    sweep = study.sweep(["gblup"], {"folds": 2}, traits=["height"], weights=None)
    dgp.run(sweep, folder / "classes", report=False)
    return dgp.run(path, folder / "comparison", report=False).path


@pytest.mark.parametrize(
    "public", [dgp, dgp.report, dgp.InputError, Estimator, *FUNCTIONS, *CLASSES], ids=named
)
def test_the_example_runs(public, comparison, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in "comparison", "trials", "classes":
        shutil.copytree(comparison.parent / name, name)
    example = doctest.DocTestParser().get_doctest(
        inspect.getdoc(public), {}, named(public), None, 0
    )
    failed, attempted = doctest.DocTestRunner().run(example)
    assert attempted and not failed


def test_run_describes_each_field_of_a_dry_runs_estimate():
    returns = inspect.getdoc(dgp.run).partition("\nEstimate\n")[2].partition("\n\n")[0]
    assert set(re.findall(r"`(\w+)`", returns)) == {field.name for field in fields(Estimate)}
