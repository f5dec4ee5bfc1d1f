"""`help()` gives each estimator's model, parameters and fitted attributes, and its example runs."""

import doctest
import inspect
import re

import pandas as pd
import pytest

import dgp
from dgp.methods.registry import describe_methods, method_class
from tests.methods.quick import METHODS_HERE, quick_parameters, small_data

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
every_method = pytest.mark.parametrize("name", METHODS_HERE)

# Further settings, so that each optional attribute is there in one fit and absent in another.
VARIANTS = {
    "gblup": [{"kernel": "gaussian", "bandwidth": [1, 2]}],
    "kernel_ridge": [{"kernel": "polynomial"}, {"kernel": "additive"}],
    "ensemble": [{"members": ["gblup", "ridge"]}],
    "sklearn": [{"grid": None}],
}


def estimator_of(name):
    return getattr(dgp, method_class(name).__name__)


def entries(estimator, heading):
    """The text after the colon, by name."""
    section = inspect.getdoc(estimator).partition(f"\n{heading}\n")[2].partition("\n\n")[0]
    return dict(re.findall(r"^(\w+) : (.*)\n    \S", section, re.MULTILINE))


def fitted_attributes(model):
    names = (name for name in dir(model) if name.endswith("_") and not name.startswith("_"))
    return {re.sub("^param_.*", "param_NAME_", name) for name in names if hasattr(model, name)}


@every_method
def test_the_documented_attributes_are_those_of_a_fit(name):
    (X, y), estimator, quick = small_data(), estimator_of(name), quick_parameters(name)
    fits = [estimator(**quick | changes).fit(X, y) for changes in [{}, *VARIANTS.get(name, [])]]
    fits.append(estimator(**quick).fit(pd.DataFrame(X).add_prefix("m"), y))
    fits.append(estimator(**quick, family="count").fit(X, y.round()))
    found, documented = list(map(fitted_attributes, fits)), entries(estimator, "Attributes")
    assert set.union(*found) == set(documented)
    always = {attribute for attribute, kind in documented.items() if "optional" not in kind}
    assert set.intersection(*found) == always
    for attribute in always:
        if documented[attribute] == "float":
            assert isinstance(getattr(fits[0], attribute), float)


def test_a_second_fit_drops_the_estimates_that_it_does_not_have():
    X, y = small_data()
    model = dgp.KernelRidge().fit(X, y).set_params(kernel="polynomial").fit(X, y)
    assert hasattr(model, "degree_") and not hasattr(model, "bandwidth_")


@every_method
def test_help_starts_with_the_summary_and_the_model_and_lists_the_parameters(name):
    estimator = estimator_of(name)
    summary, model, *_ = inspect.getdoc(estimator).split("\n\n")
    assert summary == describe_methods()[name]["description"]
    assert re.match(r"    (y =|minimise|prediction =) ", model)
    assert set(entries(estimator, "Parameters")) == set(estimator().get_params(deep=False))


@every_method
def test_the_example_runs(name):
    text = inspect.getdoc(estimator := estimator_of(name))
    assert f">>> model = dgp.{estimator.__name__}(" in text
    example = doctest.DocTestParser().get_doctest(text, {}, name, None, 0)
    assert not doctest.DocTestRunner().run(example).failed
