"""Parents' genotypes at a model's markers."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from dgp.errors import InputError, first_few
from dgp.formats import Input
from dgp.genotypes.markers import Markers
from dgp.genotypes.store import Genotypes
from dgp.notices import warn
from dgp.selection.alignment import Alignment
from dgp.selection.candidates import aligned_markers
from dgp.selection.contents import Contents
from dgp.selection.predicting import located_input, matched_store
from dgp.selection.ranking import Matching

GivenGenotypes: TypeAlias = str | Path | Genotypes | pd.DataFrame
LEAST_CALLED = 0.5


@dataclass(frozen=True)
class ParentFile:
    path: Input
    store: Genotypes
    ploidy: int
    found: Alignment


@dataclass(frozen=True)
class Parents:
    """The parents in a genotype file, or with no file the model's training individuals."""

    model: Contents
    file: ParentFile | None

    @property
    def ids(self) -> np.ndarray:
        if self.file:
            return self.file.store.sample_id
        assert self.model.individuals and self.model.training_calls is not None
        return np.array(self.model.individuals.ids[: self.model.training_calls.shape[1]].tolist())

    def markers(self, samples: np.ndarray) -> Markers:
        """The calls of these samples, in memory, at those of the model's markers that they have."""
        panel = self.model.panel
        if file := self.file:
            aligned = aligned_markers(file.store, file.ploidy, samples, panel, file.found)  # type: ignore[arg-type]
            markers = aligned.subset(np.sort(file.found.markers))
        else:
            assert self.model.training_calls is not None
            markers = panel.markers(self.model.training_calls.take(samples, axis=1))
        return replace(markers, missing_share=1 - float(call_rates(markers).mean()))


@contextmanager
def open_parents(
    model: Contents, genotypes: GivenGenotypes | None, matching: Matching
) -> Iterator[Parents]:
    if genotypes is None:
        if model.training_calls is None or not model.individuals:
            raise InputError("This model holds no named genotypes, so give those of the parents.")
        yield Parents(model, None)
        return
    path = located_input(genotypes)
    with tempfile.TemporaryDirectory(prefix="dgp-") as scratch:
        yield Parents(model, ParentFile(path, *matched_store(model, path, matching, Path(scratch))))


def call_rates(markers: Markers) -> np.ndarray:
    called = sum(np.count_nonzero(calls >= 0, axis=0) for _, calls in markers.blocks())
    return np.asarray(called) / markers.n_markers


def well_called(markers: Markers, ids: np.ndarray) -> np.ndarray:
    """Which have at least half the usual call rate, with a warning about the others.

    A missing call takes the mean, so an individual with few calls would seem related to no one.
    """
    rates = call_rates(markers)
    enough = rates >= LEAST_CALLED * np.median(rates)
    if not enough.all():
        warn(f"Left out, since they have under half the usual calls: {first_few(ids[~enough])}.")
    return enough
