"""Clusters of close relatives, which a validation keeps on one side."""

from collections.abc import Iterator

import numpy as np
from scipy.cluster.hierarchy import DisjointSet
from scipy.sparse import coo_array
from scipy.sparse.csgraph import minimum_spanning_tree

from dgp.notices import inform, warn

from .loading import Loaded

TILE = 4096


def clusters_of_relatives(loaded: Loaded, threshold: float, largest: int) -> np.ndarray:
    """A cluster's number for each individual, in the order of their IDs.

    Pairs with G_ij / sqrt(G_ii G_jj) of at least `threshold` are joined, the closest first,
    except where that would make a cluster of more than `largest`.
    """
    n = len(loaded.trial.ids)
    pairs = zip(*_close_pairs(loaded, threshold), strict=True)
    left, right, closeness = map(np.concatenate, pairs)
    tree = minimum_spanning_tree(coo_array((2 - closeness, (left, right)), (n, n))).tocoo()
    joined = DisjointSet(range(n))
    for edge in np.argsort(tree.data, kind="stable"):
        pair = int(tree.row[edge]), int(tree.col[edge])
        if sum(map(joined.subset_size, pair)) <= largest:
            joined.merge(*pair)
    cluster = np.unique([joined[k] for k in range(n)], return_inverse=True)[1]
    inform(
        f"{len(left):,} pairs have a {'pedigree' if loaded.herd else 'genomic'} "
        f"correlation of {threshold:g} or more. They make "
        f"{cluster.max() + 1:,} clusters, the largest of {np.bincount(cluster).max():,}."
    )
    if (parted := cluster[left] != cluster[right]).any():
        warn(
            f"A cluster cannot outgrow a fold, so {parted.sum():,} of those pairs may be parted; "
            f"the closest has a correlation of {closeness[parted].max():.2f}."
        )
    return cluster


def _close_pairs(loaded: Loaded, threshold: float) -> Iterator[tuple[np.ndarray, ...]]:
    order = np.argsort(loaded.trial.ids)
    root = np.empty(len(order))
    for top in range(0, len(order), TILE):
        rows = slice(top, top + TILE)
        for start in range(top, -1, -TILE):  # from the diagonal, which gives the rows' scales
            columns = slice(start, start + TILE)
            tile = _relationships(loaded, order[rows], None if start == top else order[columns])
            if start == top:
                root[rows] = np.sqrt(np.maximum(tile.diagonal(), np.finfo(np.float32).tiny))
                tile = np.tril(tile, -1)
            # Rounded, so that the order of the markers cannot decide between equal pairs.
            correlation = np.round(tile / root[rows, None] / root[columns], 4)
            i, j = np.nonzero(correlation >= threshold)
            yield (i + top).astype(np.int32), (j + start).astype(np.int32), correlation[i, j]


def _relationships(loaded: Loaded, rows: np.ndarray, columns: np.ndarray | None) -> np.ndarray:
    """A tile of ZZ', A or the supplied matrix. Without `columns`, it is among the `rows`."""
    both = rows if columns is None else np.concatenate([rows, columns])
    others = slice(0 if columns is None else len(rows), None)
    if loaded.herd:
        ancestry = loaded.herd.ancestry
        return ancestry.numerator.between(ancestry.members[rows], ancestry.members[both[others]])
    if loaded.markers is None:
        assert loaded.relationship is not None
        return loaded.relationship[np.ix_(rows, both[others])]
    return loaded.markers.select(both).cross_product(slice(len(rows)), others, np.float32)
