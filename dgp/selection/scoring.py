"""Candidates' values under a model, a block of them to a task."""

import uuid
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from dask.task_spec import Task, TaskRef

from dgp.cluster import Executor
from dgp.formats.readers import bed
from dgp.genotypes.markers import Markers
from dgp.genotypes.store import Genotypes
from dgp.models.batch import Records
from dgp.relationships.candidates import Candidates
from dgp.relationships.population import Population

from .alignment import Alignment
from .bed import Rows, code_values
from .candidates import aligned_markers
from .contents import Contents, TraitModel

CALLS_PER_TASK = 2**27
MARKERS_PER_TASK = 8192  # of a bed file. Fixed, so that sums do not depend on the workers
Values = dict[str, np.ndarray]  # the fields of a `Prediction`, by candidate


@dataclass(frozen=True)
class Scores:
    called: np.ndarray
    squares: np.ndarray
    traits: list[Values]

    @classmethod
    def concatenate(cls, blocks: Sequence["Scores"]) -> "Scores":
        traits = [
            {name: np.concatenate([values[name] for values in own]) for name in own[0]}
            for own in zip(*(block.traits for block in blocks), strict=True)
        ]
        return cls(*np.hstack([[block.called, block.squares] for block in blocks]), traits=traits)  # type: ignore[misc]


def _linear(trait: TraitModel, genetic: np.ndarray) -> Values:
    return {"predicted": trait.baseline + genetic, "gebv": genetic, "genetic": genetic}


class Scorer:
    """A model, with the kernels among its training individuals."""

    def __init__(self, open_model: Callable[[], Contents], scores_only: bool) -> None:
        self.model, self.scores_only = open_model(), scores_only
        panel, calls = self.model.panel, self.model.training_calls
        self.training = Population(None, np.arange(0))
        if calls is not None:
            self.training = Population(panel.markers(calls), np.arange(calls.shape[1]))
        # One candidate makes it compute the kernels that it needs, before the tasks share it.
        self.score(panel.markers(np.full((len(panel), 1), -1, np.int8)))

    def score(self, markers: Markers) -> Scores:
        candidates = Candidates(self.training, markers)
        return Scores(
            *self.model.panel.call_sums(markers),
            [self._values(t, candidates) for t in self.model.traits],
        )

    def _values(self, trait: TraitModel, candidates: Candidates) -> Values:
        if self.scores_only and trait.effects is not None:
            return _linear(trait, candidates.markers.scores(trait.effects))
        n = candidates.markers.n_individuals
        records = Records(np.arange(n), np.tile(trait.design, (n, 1)), np.full(n, trait.weight))
        prediction = trait.predictor.predict(candidates, records)
        fields = vars(prediction) | {"reliability": prediction.reliability}
        values = {name: own for name, own in fields.items() if isinstance(own, np.ndarray)}
        if trait.structure is not None:
            shift = candidates.markers.scores(trait.structure)
            for name in "predicted", "lower", "upper", "genetic", "gebv":
                values[name] = values[name] + shift
        return values


def _score_block(
    store: Path, ploidy: int, samples: slice, scorer: Scorer, found: Alignment
) -> Scores:
    return scorer.score(
        aligned_markers(Genotypes(store), ploidy, samples, scorer.model.panel, found)
    )


def score_store(
    scorer: Callable[[], Scorer],
    genotypes: Genotypes,
    ploidy: int,
    found: Alignment,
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
        key, block = (f"score-{name}", top), (genotypes.path, ploidy, slice(top, top + step))
        blocks[key] = Task(key, partial(_score_block, *block), TaskRef(model), TaskRef(alignment))
    return Scores.concatenate(executor.compute(shared | blocks, list(blocks)))


def score_bed(model: Contents, file: bed.Source, found: Alignment, executor: Executor) -> Scores:
    """For a model whose traits are all linear in the markers."""
    name, effects = uuid.uuid4().hex[:8], np.array([trait.effects for trait in model.traits])
    rows, graph = Rows(file.path.absolute(), file.row_bytes), dict[Hashable, Any]()
    executor.require_visible(rows.path)
    for top in range(0, len(found), MARKERS_PER_TASK):
        key, own = (f"score-{name}", top), found[top : top + MARKERS_PER_TASK]
        values = code_values(model.panel, own, effects)
        graph[key] = Task(key, partial(rows.sums, own.rows, values))
    total: Any = sum(executor.compute(graph, list(graph)))
    called, squares, *genetic = total[:, : len(file.sample_id)]
    return Scores(called, squares, list(map(_linear, model.traits, genetic)))
