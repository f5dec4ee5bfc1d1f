"""Distributed genomic prediction: compare methods, fit the best one, and rank candidates.

Field trials
    means             Adjusted means, standard errors and heritabilities from plots.
Compare methods
    run               Cross-validate methods on data sets, and write a folder of results.
    plan              The same as a Dask collection, to inspect, draw or compute.
    Sweep             What to run, as an object in place of a YAML file.
    load_results      Open such a folder as `Results`, whose tables are data frames.
    write_report      Write its HTML report. `dgp.report` has the figures and paired tests.
Select candidates
    fit               Train a `Model` on all records.
    load_model        Open a saved model.
    predict           Rank candidates under a model.
Plan the next season
    cross             The mean, SD and usefulness of the progeny of pairs of parents.
    mate              Optimum contributions and a mating list, within a limit on coancestry.
    choose            Which individuals to phenotype.
Genotypes
    open_genotypes    Open any readable file as `Genotypes`.
    import_genotypes  Convert files to a store, which opens at once.
    write_kernel      Write a genomic relationship matrix, or another kernel.
    simulate          Write a population whose genetic values are known.
Estimators
    Auto, GBLUP, Ridge, Lasso, BayesB, ...
                      Each method as a scikit-learn regressor on arrays. `dir(dgp)` lists them.
    AutoClassifier, GBLUPClassifier, ...
                      The same for binary traits and other classes.

Input that cannot be used raises `InputError`. Names are imported on first use, so that
`import dgp` and `dgp --help` are instant.

Examples
--------
>>> import dgp
>>> sweep = dgp.simulate("population", samples=100, markers=200)
>>> results = dgp.run(sweep, output="first")
>>> results.summary()["method"].tolist()
['gblup', 'ridge']
>>> model = dgp.fit(from_run=results, method="gblup")
>>> len(model.predict("population/genotypes.bed"))
100
"""

import importlib
from typing import TYPE_CHECKING, Any

from dgp.methods.registry import ESTIMATORS

from .compiled import cache_with_numba
from .errors import InputError as InputError
from .version import __version__ as __version__

cache_with_numba()

_PLACES = {
    "means": "api.means",
    "run": "api.run",
    "plan": "api.plan",
    "Plan": "api.plan",
    "load_results": "runs.results",
    "Results": "runs.results",
    "Sweep": "sweep.config",
    "fit": "api.selection",
    "predict": "api.predict",
    "cross": "api.breeding",
    "mate": "api.breeding",
    "choose": "api.breeding",
    "load_model": "api.selection",
    "Model": "selection.model",
    "write_report": "report",
    "open_genotypes": "api.genotypes",
    "import_genotypes": "api.genotypes",
    "Genotypes": "api.genotypes",
    "write_kernel": "api.kernel",
    "simulate": "simulation.population",
} | {name + kind: "estimators.classes" for kind in ("", "Classifier") for name in ESTIMATORS}

if TYPE_CHECKING:
    # The same names as in _PLACES. Without `__getattr__`, a misspelt one is an error.
    from . import report as report
    from .api.breeding import choose as choose
    from .api.breeding import cross as cross
    from .api.breeding import mate as mate
    from .api.genotypes import Genotypes as Genotypes
    from .api.genotypes import import_genotypes as import_genotypes
    from .api.genotypes import open_genotypes as open_genotypes
    from .api.kernel import write_kernel as write_kernel
    from .api.means import means as means
    from .api.plan import Plan as Plan
    from .api.plan import plan as plan
    from .api.predict import predict as predict
    from .api.run import run as run
    from .api.selection import fit as fit
    from .api.selection import load_model as load_model
    from .estimators.classes import *  # noqa: F403
    from .report import write_report as write_report
    from .runs.results import Results as Results
    from .runs.results import load_results as load_results
    from .selection.model import Model as Model
    from .simulation.population import simulate as simulate
    from .sweep.config import Sweep as Sweep
else:
    __all__ = ["InputError", "__version__", *_PLACES]

    def __getattr__(name: str) -> Any:
        if name == "report":
            return importlib.import_module("dgp.report")
        if name not in _PLACES:
            raise AttributeError(f"module 'dgp' has no attribute {name!r}")
        return getattr(importlib.import_module(f"dgp.{_PLACES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
