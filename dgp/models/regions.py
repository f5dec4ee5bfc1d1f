"""Regions of the genome: from the marker positions that a method gives, to names and places.

`Fit.regions` has a row per region, in these columns.

kind : "window" or "credible_set".
first, last : the markers at its ends.
lead : its most probable marker.
inclusion : the probability that it holds an effect, or NaN if the model has none.
share : its share of the genetic variance.
members : each row's markers. Without them, a region is all the markers from `first` to `last`.
"""

import numpy as np

from .batch import Columns

WINDOW, CREDIBLE_SET = "window", "credible_set"


def labelled_regions(
    regions: Columns, marker_id: np.ndarray, chromosome: np.ndarray, position: np.ndarray
) -> dict[str, np.ndarray]:
    """The columns of the `regions` table, given the labels of the population's markers."""
    text, lead = np.dtypes.StringDType(), np.asarray(regions["lead"], np.int64)
    members = _members(regions)
    # A credible set can reach other chromosomes, which must not stretch its span on the lead's.
    beside_lead = [
        m[chromosome[m] == chromosome[best]] for m, best in zip(members, lead, strict=True)
    ]
    along = [m[np.lexsort((m, position[m]))] for m in beside_lead]
    first, last = np.array([m[[0, -1]] for m in along], np.int64).reshape(-1, 2).T
    names = [
        ",".join(marker_id[markers].tolist()) if kind == CREDIBLE_SET else ""
        for kind, markers in zip(regions["kind"], members, strict=True)
    ]
    return {
        "kind": np.array(regions["kind"], text),
        "chromosome": chromosome[lead],
        "start": position[first],
        "end": position[last],
        "first_marker": marker_id[first],
        "last_marker": marker_id[last],
        "lead_marker": marker_id[lead],
        "n_markers": np.array([len(markers) for markers in members], np.int64),
        "members": np.array(names, text),
        "inclusion": np.asarray(regions["inclusion"], float),
        "share": np.asarray(regions["share"], float),
    }


def _members(regions: Columns) -> list[np.ndarray]:
    listed = regions.get("members", [None] * len(regions["lead"]))
    return [
        np.arange(first, last + 1) if markers is None or not len(markers) else np.asarray(markers)
        for markers, first, last in zip(listed, regions["first"], regions["last"], strict=True)
    ]
