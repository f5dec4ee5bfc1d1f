"""adelie's lasso in float32, tuned by 10 inner folds, on the first fold of every trait.

The argument is an archive of `calls`, `traits` (NaN where missing) and each individual's `fold`.
Like dgp, it standardises the markers and scores glmnet's 100 penalties.
"""

import sys
import time

import adelie
import numpy as np

data = np.load(sys.argv[1])
calls, fold = data["calls"].astype(np.float32), data["fold"]
calls = calls[:, calls.std(axis=0) > 0]
X = (calls - calls.mean(axis=0)) / calls.std(axis=0)

seconds, correlations = 0.0, []
for y in data["traits"].T:
    training, held_out = ((side & ~np.isnan(y)) for side in (fold != 1, fold == 1))
    markers = np.asfortranarray(X[training])
    start = time.perf_counter()
    model = adelie.glm.gaussian(((y - np.nanmean(y)) / np.nanstd(y))[training].astype(np.float32))
    tuned = adelie.cv_grpnet(markers, model, min_ratio=0.01, n_folds=10, seed=1, progress_bar=False)
    path = tuned.lmdas[: tuned.best_idx + 1]
    fit = adelie.grpnet(markers, model, lmda_path=path, early_exit=False, progress_bar=False)
    predicted = X[held_out] @ fit.betas[-1].toarray()[0]
    seconds += time.perf_counter() - start
    correlations.append(np.corrcoef(predicted, y[held_out])[0, 1])
print(f"seconds {seconds:.3f} cor {np.nanmean(correlations):.4f}")
