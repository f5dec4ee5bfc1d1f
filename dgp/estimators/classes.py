"""An estimator class for each method, made from the method's fields on first use.

So parameters are written once, and a sweep never pays for importing scikit-learn. Type checkers
read `classes.pyi`, which `scripts/write_stubs.py` writes from the same fields.
"""

from dgp.methods.registry import ESTIMATORS, method_class

from .factory import estimator_class
from .regressors import Estimator


def __getattr__(name: str) -> type[Estimator]:
    if name not in ESTIMATORS:
        raise AttributeError(name)
    return globals().setdefault(name, estimator_class(method_class(ESTIMATORS[name]), __name__))
