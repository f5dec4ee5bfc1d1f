"""Training many DeepGS networks in step, on a torch device.

Every tensor's first axis is the network, and nothing is summed along it. Each network has its own
NumPy generator and operands of fixed shapes, so its result does not depend on the other networks.
Gradients are written by hand, which avoids autograd's temporaries. Records lie along the last axis.
"""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial

import numpy as np
import torch
from torch import Tensor

from .layers import FILTERS, MARGIN, POOL, SPAN, WIDTH, Layers, n_windows, padded_length, row_length

DROPOUT = 0.2, 0.1  # after the pooling, and after the dense layer
WILD_OUTPUT = 100  # in standard deviations of the response


@dataclass(frozen=True)
class Recipe:
    learning_rate: float
    dense_learning_rate: float
    momentum: float
    weight_decay: float
    batch_size: int
    initial_range: float | None
    epochs: int
    patience: int
    validation_error: str  # "squared" or "absolute"


@dataclass(frozen=True)
class Lesson:
    """One network's data. A record's input is `scale` × its row of the genotypes + `offset`."""

    rows: np.ndarray
    response: np.ndarray
    weight: np.ndarray
    validates: np.ndarray  # True for the records that only decide when to stop
    scale: np.ndarray
    offset: np.ndarray
    seed: Sequence[int]

    def steps_per_epoch(self, batch_size: int) -> int:
        return -(-int(np.sum(~self.validates)) // batch_size)


class Learner:
    """One network's random numbers, its progress, and its best weights so far."""

    def __init__(self, lesson: Lesson, recipe: Recipe) -> None:
        self.lesson, self.recipe, self.rng = lesson, recipe, np.random.default_rng(lesson.seed)
        self.weights = initial_weights(self.rng, len(lesson.scale), recipe.initial_range)
        self.residuals = np.full(lesson.validates.sum(), np.nan)
        self.error, self.best_epoch, self.epochs, self.diverged = np.inf, 0, 0, False

    @property
    def stalled(self) -> bool:
        return self.epochs - self.best_epoch >= self.recipe.patience

    @property
    def finished(self) -> bool:
        return self.diverged or self.stalled or self.epochs == self.recipe.epochs

    def shuffled(self) -> np.ndarray:
        return self.rng.permutation(np.flatnonzero(~self.lesson.validates))

    def noise(self, count: int) -> np.ndarray:
        """Uniform 16-bit integers, four from each draw."""
        return self.rng.bit_generator.random_raw(count // 4).view(np.int16)

    def end_epoch(self, outputs: np.ndarray, weights: Tensor) -> None:
        """Score the epoch, and keep it if best. `outputs` start with the validation records'."""
        lesson, outputs = self.lesson, outputs[: len(self.residuals)].astype(float)
        self.epochs += 1
        self.diverged = not np.all(np.abs(outputs) < WILD_OUTPUT)
        residuals = lesson.response[lesson.validates] - outputs
        scaled = np.abs(residuals) * np.sqrt(lesson.weight[lesson.validates])
        error = np.mean(scaled**2 if self.recipe.validation_error == "squared" else scaled)
        if error < self.error:
            self.error, self.best_epoch, self.residuals = error, self.epochs, residuals
            self.weights = weights.cpu().numpy().copy()


def initial_weights(rng: np.random.Generator, n_markers: int, limit: float | None) -> np.ndarray:
    """Uniform within `limit`, or else within 1 / sqrt(a unit's inputs). Biases are 0."""
    weights = np.zeros(row_length(n_markers), np.float32)
    layers = Layers.of(weights, n_markers)
    for layer in layers.filters, layers.dense, layers.last:
        layer[:] = rng.uniform(-1, 1, layer.shape) * (limit or layer.shape[1] ** -0.5)
    return weights


class Team:
    """The weights of several networks, with room for one mini-batch's pass through them."""

    def __init__(self, learners: Sequence[Learner], genotypes: Tensor, state: Tensor) -> None:
        """`state` is (2, networks, row_length): the weights and their velocities."""
        self.learners, self.genotypes, self.state = learners, genotypes, state
        self.recipe, n_markers = learners[0].recipe, genotypes.shape[1]
        self.gradient = torch.zeros_like(state[0])
        self.layers, self.slopes = (Layers.of(w, n_markers) for w in (state[0], self.gradient))
        self.scale = self._stacked([learner.lesson.scale for learner in learners])[:, :, None]
        self.offset = self._stacked([learner.lesson.offset for learner in learners])[:, :, None]
        count, size, zeros = len(learners), self.recipe.batch_size, genotypes.new_zeros
        self.inputs = zeros(count, padded_length(n_markers), size)
        self.shifted = zeros(count, POOL, FILTERS, SPAN)
        self.windows = zeros(count, SPAN, n_windows(n_markers), size)
        self.convolved = zeros(count, POOL, FILTERS, n_windows(n_markers) * size)
        self.highest, self.pooled, self.spare = zeros(3, count, *self.convolved.shape[2:])

    def _stacked(self, arrays: Sequence[np.ndarray], dtype: torch.dtype | None = None) -> Tensor:
        stacked = torch.from_numpy(np.stack(arrays))
        return stacked.to(self.genotypes.device, dtype or self.genotypes.dtype)

    def batches(self, records: Sequence[np.ndarray]) -> Iterator[tuple[Tensor, Tensor, Tensor]]:
        """Rows, responses and weights, (networks, batch_size). Records of weight 0 fill up."""
        size = self.recipe.batch_size
        length = -(-max(map(len, records)) // size) * size

        def column(name: str, dtype: torch.dtype | None = None) -> Sequence[Tensor]:
            table = np.zeros((len(records), length))
            for row, learner, chosen in zip(table, self.learners, records, strict=True):
                row[: len(chosen)] = getattr(learner.lesson, name)[chosen]
            return self._stacked(list(table), dtype).split(size, dim=1)

        return zip(column("rows", torch.int64), column("response"), column("weight"), strict=True)

    def _convolve(self, rows: Tensor) -> Tensor:
        """The pooled features, (networks, FILTERS × windows, records)."""
        (count, size), n_markers = rows.shape, self.genotypes.shape[1]
        inputs = self.inputs[:, MARGIN : MARGIN + n_markers]
        chosen = self.genotypes.index_select(0, rows.flatten()).view(count, size, -1)
        inputs.copy_(chosen.mT).mul_(self.scale).add_(self.offset)
        self.windows.copy_(self.inputs.unfold(1, SPAN, POOL).permute(0, 3, 1, 2))
        shifted = self.layers.shift_filters(self.shifted)
        torch.bmm(shifted, self.windows.flatten(2), out=self.convolved.flatten(1, 2))
        torch.maximum(self.convolved[:, 0], self.convolved[:, 1], out=self.highest)
        for shift in range(2, POOL):
            torch.maximum(self.highest, self.convolved[:, shift], out=self.highest)
        torch.add(self.highest, self.layers.filter_bias, out=self.pooled).relu_()
        return self.pooled.view(count, -1, size)

    def _hidden(self, pooled: Tensor) -> Tensor:
        return torch.bmm(self.layers.dense, pooled).add_(self.layers.dense_bias).sigmoid_()

    def _output(self, hidden: Tensor) -> Tensor:
        return torch.bmm(self.layers.last, hidden).add_(self.layers.last_bias)

    def outputs(self, rows: Tensor) -> Tensor:
        return self._output(self._hidden(self._convolve(rows)))[:, 0]

    def _survivors(self, rate: float, out: Tensor) -> Tensor:
        """Dropout's factors: 0 with probability `rate`, and else 1 / (1 - rate)."""
        noise = self._stacked(
            [learner.noise(out[0].numel()) for learner in self.learners], torch.int16
        )
        return out.copy_(noise.view_as(out)).ge_(2**16 * rate - 2**15).mul_(1 / (1 - rate))

    def find_gradient(self, rows: Tensor, response: Tensor, weight: Tensor) -> None:
        """Find the gradient of each network's mean of weight × (output - response)² / 2."""
        layers, slopes = self.layers, self.slopes
        pooled = self._convolve(rows)
        pooled.mul_(self._survivors(DROPOUT[0], self.spare.view_as(pooled)))
        sigmoid = self._hidden(pooled)
        hidden = self._survivors(DROPOUT[1], torch.empty_like(sigmoid)).mul_(sigmoid)
        at_output = (self._output(hidden) - response[:, None]) * (weight[:, None] / rows.shape[1])
        slopes.last_bias.copy_(at_output.sum(2, keepdim=True))
        slopes.last.copy_(at_output @ hidden.mT)
        at_hidden = layers.last.mT * at_output * hidden * (1 - sigmoid)
        slopes.dense_bias.copy_(at_hidden.sum(2, keepdim=True))
        slopes.dense.copy_(at_hidden @ pooled.mT)
        torch.bmm(layers.dense.mT, at_hidden / (1 - DROPOUT[0]), out=self.spare.view_as(pooled))
        self._find_filter_gradient(self.spare.mul_(self.pooled.gt_(0)))

    def _find_filter_gradient(self, at_pooled: Tensor) -> None:
        self.slopes.filter_bias.copy_(at_pooled.sum(2, keepdim=True))
        won = self.convolved.eq_(self.highest[:, None])
        # Equal stretches of markers tie, and then share the gradient.
        winners = torch.add(won[:, 0], won[:, 1], out=self.pooled)
        for shift in range(2, POOL):
            winners.add_(won[:, shift])
        won.mul_(at_pooled.div_(winners)[:, None])
        shifted = (won.flatten(1, 2) @ self.windows.flatten(2).mT).view_as(self.shifted)
        self.slopes.filters.copy_(sum(shifted[:, k, :, k : k + WIDTH] for k in range(POOL)))

    def descend(self) -> None:
        """One step of gradient descent with momentum. It uses up the gradient."""
        recipe, (weights, velocity) = self.recipe, self.state
        self.gradient.add_(weights, alpha=recipe.weight_decay)
        if recipe.dense_learning_rate != recipe.learning_rate:
            self.slopes.dense.mul_(recipe.dense_learning_rate / recipe.learning_rate)
        torch.add(self.gradient, velocity, alpha=recipe.momentum, out=velocity)
        weights.sub_(velocity, alpha=recipe.learning_rate)


@contextmanager
def _one_thread() -> Iterator[None]:
    """Hold torch to one thread: tasks fill the cores, and threads would reorder the sums."""
    before = torch.get_num_threads()
    torch.set_num_threads(1)
    try:
        yield
    finally:
        torch.set_num_threads(before)


@_one_thread()
@torch.inference_mode()
def train(
    genotypes: Tensor, lessons: Sequence[Lesson], recipe: Recipe, report: Callable[[float], None]
) -> list[Learner]:
    """Train a network on each lesson. All must have the same number of steps per epoch.

    `genotypes` is (individuals, markers). After each step, `report` hears the share that is done.
    """
    learners = everyone = [Learner(lesson, recipe) for lesson in lessons]
    state = genotypes.new_zeros(2, len(lessons), row_length(genotypes.shape[1]))
    for weights, learner in zip(state[0], everyone, strict=True):
        weights.copy_(torch.from_numpy(learner.weights))
    while learners:
        team = Team(learners, genotypes, state)
        while not any(learner.finished for learner in learners):
            _epoch(team, partial(report, _progress(everyone)))
        del team  # or two teams' buffers would be in memory at once
        left = [k for k, learner in enumerate(learners) if not learner.finished]
        learners, state = [learners[k] for k in left], state[:, left]
    return everyone


def _epoch(team: Team, report: Callable[[], None]) -> None:
    for batch in team.batches([learner.shuffled() for learner in team.learners]):
        team.find_gradient(*batch)
        team.descend()
        report()
    outputs = []
    for rows, _, _ in team.batches(
        [np.flatnonzero(learner.lesson.validates) for learner in team.learners]
    ):
        outputs.append(team.outputs(rows))
        report()
    joined = torch.cat(outputs, dim=1).cpu().numpy()
    for learner, predicted, weights in zip(team.learners, joined, team.state[0], strict=True):
        learner.end_epoch(predicted, weights)


def _progress(learners: Sequence[Learner]) -> float:
    """The share of training that is done, assuming `patience` more epochs for each network."""
    shares = [
        learner.finished or learner.epochs / (learner.epochs + learner.recipe.patience)
        for learner in learners
    ]
    return float(np.mean(shares))
