"""Dask arrays as an estimator's X: checked without being computed, and predicted block by block."""

import sys
import uuid
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.utils import check_array

from dgp.models.batch import Records

from .matrices import Coding

Predict = Callable[[np.ndarray, float, Records], np.ndarray]  # a table, for rows of X at a scale
WAYS = "unchanged", "converted"
VALUES_AT_ONCE = 2**23


def is_lazy(X: Any) -> bool:
    return "dask.array" in sys.modules and isinstance(X, sys.modules["dask.array"].Array)


def checked(X: Any) -> Any:
    """X with known chunk sizes, and with scikit-learn's checks applied lazily to each block."""
    if X.ndim != 2:
        raise ValueError(f"X must be samples × markers, and has {X.ndim} dimensions.")
    X = X.copy().compute_chunk_sizes() if np.isnan(X.shape).any() else X
    if not X.size:
        raise ValueError(f"X is empty: its shape is {X.shape}.")
    X = X.astype(float) if X.dtype.kind in "bO" else X
    sizes = {"ensure_min_samples": 0, "ensure_min_features": 0}
    check = partial(check_array, ensure_all_finite="allow-nan", input_name="X", **sizes)
    return X.map_blocks(check, meta=np.empty((0, 0), X.dtype))


@dataclass(frozen=True)
class _RowScorer:
    """The estimator that dask-ml applies to each block. A row holds markers, weight and design.

    The scale of X is known only after all blocks are read, and they should not wait in memory for
    it. So each block is predicted as it is, and also rescaled if its own calls leave that possible.
    """

    of_rows: Predict
    coding: Coding
    n_markers: int
    dtype: np.dtype  # a field for each of the `WAYS` and each column of the table

    def predict(self, block: np.ndarray) -> np.ndarray:
        found, (X, rest) = np.zeros(len(block), self.dtype), np.hsplit(block, [self.n_markers])
        records = Records(np.arange(len(X)), rest[:, 1:], rest[:, 0])
        for way, scale in zip(WAYS, self.coding.possible_scales(X) if len(X) else (), strict=False):
            for k, column in enumerate(self.of_rows(X, scale, records).T):
                found[f"{way} {k}"] = column
        return found

    def fit(self) -> None:
        """Do nothing. dask-ml only accepts objects that have this method."""

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __dask_tokenize__(self) -> str:
        return uuid.uuid4().hex  # or Dask would pickle the whole model to name it


def predicted(
    of_rows: Predict, coding: Coding, X: Any, records: Records, width: int, most: int
) -> Any:
    """A lazy (samples, width) table, with `most` rows or fewer to a task."""
    import dask.array as da
    from dask_ml.wrappers import ParallelPostFit

    step = min(most, max(VALUES_AT_ONCE // X.shape[1], 256))
    X = X.rechunk((step if X.chunksize[0] > step else X.chunks[0], -1))
    rest = da.from_array(np.column_stack([records.weight, records.design]), (X.chunks[0], -1))
    fields = np.dtype([(f"{way} {k}", float) for way in WAYS for k in range(width)])
    scorer = _RowScorer(of_rows, coding, X.shape[1], fields)
    blockwise = ParallelPostFit(scorer, predict_meta=np.empty(0, fields))
    found = blockwise.predict(da.hstack([X, rest]).rechunk({1: -1}))
    tables = (da.stack([found[f"{way} {k}"] for k in range(width)], axis=1) for way in WAYS)
    return da.where(_scale(coding, X) == 1, *tables)


def _scale(coding: Coding, X: Any) -> Any:
    """`coding.scale_of(X)` as a lazy value. It uses all of X, so chunking does not affect it."""
    import dask.array as da
    from dask import delayed

    if not coding.of_dosages:
        return da.ones((), dtype=float)
    light = delayed(replace(coding, markers=replace(coding.markers, calls=None)), traverse=False)
    tallies = [light.tally(block) for block in X.to_delayed(optimize_graph=False).ravel()]
    return da.from_delayed(delayed(np.float64)(light.scale_from(tallies)), (), float)
