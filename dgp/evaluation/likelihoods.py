"""Scores of classes and counts. Each is a mean over the records."""

import numpy as np

# A trait that has one of these scores has its methods ranked by it.
LOSSES = ("log_loss", "deviance")
SCORES = (*LOSSES, "brier", "auc")


def class_scores(position: np.ndarray, probabilities: np.ndarray) -> dict[str, float]:
    """The scores, from each record's class and its (records, classes) probabilities.

    `brier` and `auc` score whether a record lies above a threshold, averaged over the thresholds.
    """
    above = probabilities[:, :0:-1].cumsum(axis=1).T[::-1]
    is_above = position > np.arange(len(above))[:, None]
    areas = [_auc(*pair) for pair in zip(is_above, above, strict=True) if np.ptp(1 * pair[0])]
    return {
        "log_loss": -np.log(probabilities[np.arange(len(position)), position]).mean(),
        "brier": float(np.mean((above - is_above) ** 2)),
        "auc": float(np.mean(areas)) if areas else np.nan,
    }


def _auc(is_case: np.ndarray, probability: np.ndarray) -> float:
    """The chance that a case has a higher probability than another record. A tie counts half."""
    others = np.sort(probability[~is_case])
    beaten = [others.searchsorted(probability[is_case], side) for side in ("left", "right")]
    return float(np.mean(beaten)) / len(others)


def poisson_deviance(observed: np.ndarray, expected: np.ndarray) -> float:
    log_ratio = np.log(np.maximum(observed, 1) / expected)
    return 2 * float(np.mean(observed * log_ratio - observed + expected))
