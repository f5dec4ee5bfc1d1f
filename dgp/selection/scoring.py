"""Candidates' values under a model, a block of them to a task."""

import uuid
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef

from dgp.cluster import Executor
from dgp.formats.readers import bed
from dgp.genotypes.markers import Markers
from dgp.genotypes.store import Genotypes
from dgp.relationships.candidates import Candidates
from dgp.relationships.population import Population, Targets

from .across import Wanted
from .alignment import Alignment
from .bed import BedRows, code_values
from .candidates import aligned_markers
from .contents import Contents, TraitModel, Values
from .values import first_values, joined, linear_values

CALLS_PER_TASK = 2**27
MARKERS_PER_TASK = 8192  # of a bed file. Fixed, so that sums do not depend on the workers


@dataclass(frozen=True)
class Scores:
    called: np.ndarray
    squares: np.ndarray
    traits: list[Values]
    labels: Values = field(default_factory=dict)  # further columns of the list

    @classmethod
    def concatenate(cls, blocks: Sequence["Scores"]) -> "Scores":
        traits = [joined(parts) for parts in zip(*(block.traits for block in blocks), strict=True)]
        return cls(*np.hstack([[block.called, block.squares] for block in blocks]), traits=traits)  # type: ignore[misc]


def training_population(model: Contents) -> Population:
    if (calls := model.training_calls) is None:
        return Population(None, np.arange(0))
    return Population(model.panel.markers(calls), np.arange(calls.shape[1]))


def trait_values(trait: TraitModel, targets: Targets, known: np.ndarray, wanted: Wanted) -> Values:
    """The targets' values. `known` is each one's position in the model's individuals, or -1."""
    if wanted.sums_suffice and trait.is_a_sum:
        assert targets.markers and trait.effects is not None
        return linear_values(trait, targets.markers.scores(trait.effects), known)
    return first_values(trait, targets, len(known), wanted)


def score_individuals(model: Contents, wanted: Wanted) -> Scores:
    """Score the individuals that the model holds."""
    assert model.individuals
    training = training_population(model)
    everyone = np.arange(training.size)
    traits = [t.values or trait_values(t, training, everyone, wanted) for t in model.traits]
    return Scores(model.individuals.called, model.individuals.squares, traits)


class Scorer:
    """A model, with the kernels among its training individuals."""

    def __init__(self, open_model: Callable[[], Contents], wanted: Wanted) -> None:
        self.model, self.wanted = open_model(), wanted
        self.training, panel = training_population(self.model), self.model.panel
        # One candidate makes it compute the kernels that it needs, before the tasks share it.
        self.score(panel.markers(np.full((len(panel), 1), -1, np.int8)), np.array([-1]))

    def score(self, markers: Markers, known: np.ndarray, samples: slice | None = None) -> Scores:
        """Score some candidates. `samples` says which of all the candidates they are."""
        wanted = self.wanted.of(samples)
        candidates = Candidates(self.training, markers, known)
        return Scores(
            *self.model.panel.call_sums(markers),
            [trait_values(wanted.given(t), candidates, known, wanted) for t in self.model.traits],
        )


def _score_block(
    store: Path, ploidy: int, samples: slice, known: np.ndarray, scorer: Scorer, found: Alignment
) -> Scores:
    markers = aligned_markers(Genotypes(store), ploidy, samples, scorer.model.panel, found)
    return scorer.score(markers, known, samples)


def score_store(
    scorer: Callable[[], Scorer],
    genotypes: Genotypes,
    ploidy: int,
    found: Alignment,
    known: np.ndarray,
    executor: Executor,
) -> Scores:
    name, chunk = uuid.uuid4().hex[:8], genotypes.calls.chunks[1]
    model, alignment = f"model-{name}", f"alignment-{name}"
    shared: dict[Hashable, Any] = {
        model: Task(model, scorer),
        alignment: Task(alignment, partial(Alignment, *vars(found).values())),
    }
    step = min(chunk, max(CALLS_PER_TASK // len(found), 64))
    blocks: dict[Hashable, Any] = {}
    for top in range(0, genotypes.n_samples, step):
        key, samples = (f"score-{name}", top), slice(top, top + step)
        block = genotypes.path, ploidy, samples, known[samples]
        blocks[key] = Task(key, partial(_score_block, *block), TaskRef(model), TaskRef(alignment))
    return Scores.concatenate(executor.compute(shared | blocks, list(blocks)))


def score_bed(model: Contents, file: bed.Source, found: Alignment, executor: Executor) -> Scores:
    """Score a bed file's samples from its bytes. Every trait must be linear in the markers."""
    name, effects = uuid.uuid4().hex[:8], np.array([trait.effects for trait in model.traits])
    rows, graph = BedRows(file.path.absolute(), file.row_bytes), dict[Hashable, Any]()
    executor.require_visible(rows.path)
    for top in range(0, len(found), MARKERS_PER_TASK):
        key, part = (f"score-{name}", top), found[top : top + MARKERS_PER_TASK]
        values = code_values(model.panel, part, effects)
        graph[key] = Task(key, partial(rows.sums, part.rows, values))
    total: Any = sum(executor.compute(graph, list(graph)))
    called, squares, *sums = total[:, : len(file.sample_id)]
    known = model.known(file.sample_id)
    traits = [linear_values(t, gebv, known) for t, gebv in zip(model.traits, sums, strict=True)]
    return Scores(called, squares, traits)
