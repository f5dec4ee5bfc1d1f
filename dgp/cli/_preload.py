"""What every worker of a sweep needs, loaded once in the process that they are forked from."""

import gc
from importlib import import_module

gc.disable()  # everything made here lives on, so there is nothing to collect
for module in "distributed", "scipy.linalg", "threadpoolctl", "dgp.sweep.runner":
    import_module(module)

import numpy as np  # noqa: E402

from dgp.genotypes.markers import MarkerStatistics  # noqa: E402

MarkerStatistics.of(np.zeros((1, 1), np.int8))  # numba sets itself up at its first call
gc.freeze()
gc.enable()
