"""A regressor and a classifier for each method, made from the method's fields on first use.

So parameters are written once, and a sweep never pays for importing scikit-learn. Type checkers
read `classes.pyi`, which `scripts/write_stubs.py` writes from the same fields.
"""

from dgp.methods.registry import ESTIMATORS, method_class

from .base import Estimator
from .classifiers import Classifier
from .factory import estimator_class
from .regressors import Regressor


def __getattr__(name: str) -> type[Estimator]:
    if (regressor := name.removesuffix("Classifier")) not in ESTIMATORS:
        raise AttributeError(name)
    method, base = (
        method_class(ESTIMATORS[regressor]),
        Regressor if name == regressor else Classifier,
    )
    return globals().setdefault(name, estimator_class(method, base, __name__))
