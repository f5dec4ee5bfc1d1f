"""Which records are held out when."""

import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from dgp.errors import InputError, first_few
from dgp.formats import Table, read_table
from dgp.formats.labels import is_sample_heading, plain
from dgp.formats.text import NUMBER, with_point
from dgp.io.settings import Settings
from dgp.notices import inform, warn

from .environments import trial_columns
from .loading import Loaded
from .matching import positions
from .trial import Trial
from .trial_folds import by_cell, by_parent, environments_of, rows_by_cell

NEVER = -1  # the fold of a record that is always in the training set
UNUSED = -2  # the fold of a record that is on neither side
# Each scheme's keys, with their defaults.
SCHEMES: dict[str, dict[str, Any]] = {
    "kfold": {"folds": 5, "stratify": None},
    "holdout": {"share": 0.2, "stratify": None},
    "group": {"by": None, "folds": None},
    "forward": {"by": None},
    "relatives": {"folds": 5, "threshold": 0.4},
    "cv1": {"folds": 5, "stratify": None},
    "cv2": {"folds": 5},
    "cv0": {"folds": None},
    "cv00": {"folds": 5},
    "parents": {"folds": 5},
}
_DATE = re.compile(r"\d{4}([-/]\d\d){1,2}")
_REMARKS = re.compile(r"(note|remark|comment|description|memo)s?\d*")
_FOLDS = re.compile(r"(cv)?(fold|rep|repeat|run|split|set|partition|cv)s?\d*")


@dataclass(frozen=True)
class Splits:
    folds: np.ndarray  # (repeats, records)
    forward: bool = False  # whether a fold is predicted from the earlier ones alone
    # (repeats, axes, records), where a record has several folds, such as its line's and its
    # trial's. A record is trained on only if it is outside the fold on every axis. Those inside it
    # on every axis are held out, and share a number in `folds`. With `on_any`, all that are not
    # trained on are held out.
    axes: np.ndarray | None = None
    on_any: bool = False

    def __getitem__(self, records: np.ndarray) -> "Splits":
        axes = None if self.axes is None else self.axes[..., records]
        return replace(self, folds=self.folds[:, records], axes=axes)

    def arrays(self) -> dict[str, Any]:
        """The fields by name. Those for several axes are left out where there is one."""
        return (
            vars(self) if self.axes is not None else {"folds": self.folds, "forward": self.forward}
        )

    def pairs(self) -> list[tuple[int, int]]:
        """Every (repeat, fold). Repeats count from 1."""
        return [
            (repeat, fold)
            for repeat, folds in enumerate(
                self.axes if self.axes is not None and self.on_any else self.folds, 1
            )
            for fold in np.unique(folds[folds >= 0]).tolist()
        ]

    def masks(self, repeat: int, fold: int) -> tuple[np.ndarray, np.ndarray]:
        """The training records and the held-out ones."""
        folds = self.folds[repeat - 1]
        if self.axes is not None:
            axes = self.axes[repeat - 1]
            chosen = fold if self.on_any else axes[:, [np.argmax(folds == fold)]]
            training = (axes != chosen).all(axis=0)
            return training, ~training if self.on_any else folds == fold
        return (folds < fold if self.forward else folds != fold) & (folds != UNUSED), folds == fold

    def parts_records(self, trial: Trial) -> bool:
        """Whether an individual can have records on both sides."""
        used = self.folds[0] != UNUSED
        same = np.diff(trial.individual[used]) == 0
        return bool(
            self.axes is None and same.any() and np.diff(self.folds[:, used])[:, same].any()
        )


class Validation(Settings):
    """The `validation` key of a sweep."""

    scheme: Literal[
        "kfold", "holdout", "group", "forward", "relatives", "cv1", "cv2", "cv0", "cv00", "parents"
    ] = "kfold"
    """What is held out. cv1 takes lines, cv2 cells, cv0 trials, and cv00 lines and trials."""
    folds: int | None = Field(None, ge=2)
    """How many folds. Without it, `group` and `cv0` leave one group out at a time."""
    repeats: int = Field(1, ge=1, le=10_000)
    """How many times to draw the folds anew."""
    share: float | None = Field(None, gt=0, lt=1)
    """The share of the individuals that `holdout` holds out."""
    by: str | None = None
    """The column that holds the groups of `group`, or the years of `forward`."""
    stratify: str | None = None
    """A column whose values every fold should have in equal shares, as a trait's classes are."""
    threshold: float | None = Field(None, gt=0, le=1)
    """The genomic correlation from which `relatives` keeps a pair together."""

    @model_validator(mode="before")
    @classmethod
    def _with_defaults(cls, keys: Any) -> Any:
        if not isinstance(keys, dict):
            return keys
        given = {key: value for key, value in keys.items() if value is not None}
        return SCHEMES.get(str(given.get("scheme", "kfold")), {}) | given

    @model_validator(mode="after")
    def _keys_suit_the_scheme(self) -> Self:
        scheme_keys = SCHEMES[self.scheme]
        for key, value in self:
            if value is not None and key not in ("scheme", "repeats", *scheme_keys):
                raise ValueError(f"{key!r} does not apply to the scheme {self.scheme!r}")
        if "by" in scheme_keys and not self.by:
            example = "family" if self.scheme == "group" else "year"
            raise ValueError(f"the scheme {self.scheme!r} needs a column, as in `by: {example}`")
        if (self.by or self.scheme == "cv0") and not self.folds and self.repeats > 1:
            by = self.by or "environment"
            raise ValueError(f"the folds by {by!r} are not random, so leave 'repeats' out")
        return self

    @property
    def columns(self) -> tuple[str, ...]:
        """The phenotype columns that the scheme splits by."""
        return tuple(filter(None, (self.by, self.stratify)))

    def draw(self, loaded: Loaded, seed: int) -> Splits:
        """Draw folds over individuals in the order of their IDs, so file order cannot matter."""
        trial, n = loaded.trial, len(loaded.trial.ids)
        generators = [np.random.default_rng([seed, repeat]) for repeat in range(self.repeats)]
        if self.by:
            return self._by_column(self.by, trial, generators)
        if self.scheme == "cv0":
            environments_of(trial, self.scheme)
            return self._by_column(trial.environment, trial, generators)
        if self.folds and self.folds > n and self.scheme != "cv2":
            raise InputError(f"There are more folds ({self.folds}) than individuals ({n}).")
        owner = np.argsort(np.argsort(trial.ids))[trial.individual]
        if self.folds and self.scheme == "cv2":
            environment = environments_of(trial, self.scheme)
            return Splits(
                np.array([by_cell(owner, environment, self.folds, r) for r in generators])
            )
        if self.folds and self.threshold:
            from .relatives import clusters_of_relatives

            cluster = clusters_of_relatives(loaded, self.threshold, largest=-(-n // self.folds))
            folds = [_dealt(np.bincount(cluster), self.folds, rng)[cluster] for rng in generators]
        else:
            strata = self._strata(self.stratify, trial, owner) if self.stratify else None
            strata = _by_class(trial, owner, strata)
            folds = [self._at_random(n, strata, rng) for rng in generators]
        return self._with_axes(np.array(folds)[:, owner], trial, generators)

    def _with_axes(
        self, folds: np.ndarray, trial: Trial, generators: list[np.random.Generator]
    ) -> Splits:
        """Build the splits from `folds`, which are those of each record's individual."""
        if self.folds and self.scheme == "cv00":
            environment = np.broadcast_to(environments_of(trial, self.scheme), folds.shape)
            return Splits(environment * self.folds + folds, axes=np.stack([folds, environment], 1))
        if self.folds and self.scheme == "parents":
            parents = [by_parent(trial, self.folds, rng) for rng in generators]
            return Splits(folds, axes=np.hstack([parents, folds[:, None]]), on_any=True)
        return Splits(folds)

    def _at_random(self, n: int, strata: np.ndarray | None, rng: np.random.Generator) -> np.ndarray:
        rank = rng.permutation(n)
        if strata is not None:
            rank = np.argsort(np.lexsort((rank, strata)))
        if self.folds:
            return rank % self.folds + 1
        count = min(max(round((self.share or 0) * n), 1), n - 1)
        if strata is not None:
            rank = (rank * count + rng.integers(n)) % n  # puts evenly spaced ranks below `count`
        return np.where(rank < count, 1, NEVER)

    def _strata(self, column: str, trial: Trial, owner: np.ndarray) -> np.ndarray:
        """Each individual's class. A measurement is cut into classes by its quantiles."""
        labels, n = trial.groupings()[column], len(trial.ids)
        distinct, index = np.unique(labels, return_inverse=True)
        strata, size = np.full(n, -1), 2 * (self.folds or round(1 / (self.share or 1)))
        given = labels != ""
        if len(distinct) > n / size and (values := _as_numbers(labels[given])) is not None:
            measured, position = np.unique(owner[given], return_inverse=True)
            means = np.bincount(position, values) / np.bincount(position)
            strata[measured] = np.searchsorted(np.sort(means), means) // size
            return strata
        strata[owner[given]] = index[given]
        if (mixed := given & (strata[owner] != index)).any():
            raise InputError(
                f"Folds hold whole individuals, but {column!r} differs between the records of "
                f"{first_few(np.unique(trial.ids[trial.individual[mixed]]))}. Stratify by another."
            )
        return strata

    def _by_column(self, name: str, trial: Trial, generators: list[np.random.Generator]) -> Splits:
        labels = trial.groupings()[name]
        if not (given := labels != "").all():
            warn(f"Left out {np.sum(~given):,} records that have no {name}.")
        forward = self.scheme == "forward"
        numbers = _periods(name, labels[given]) if forward else _fold_numbers(labels[given])
        groups, index, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
        if len(groups) < (needed := self.folds or 2):
            raise InputError(
                f"The scheme {self.scheme!r} needs at least {needed} different values of {name!r}, "
                f"and there are {len(groups)}."
            )
        folds = np.full((self.repeats, len(labels)), UNUSED)
        if self.folds:
            folds[:, given] = [_dealt(sizes, self.folds, rng)[index] for rng in generators]
            inform(f"Dealt the {len(groups):,} values of {name} into {self.folds} folds.")
        else:
            folds[:, given] = np.where(forward & (index == 0), NEVER, numbers)
            inform(f"Each of {len(groups) - forward:,} values of {name} is held out in turn.")
        return Splits(folds, forward)


def _by_class(trial: Trial, owner: np.ndarray, strata: np.ndarray | None) -> np.ndarray | None:
    """Strata within `strata`, by each individual's mean class. The rarest class is dealt best."""
    keys, n = [], len(trial.ids)
    for trait, response in enumerate(trial.responses):
        if trial.family(trait).classes:
            present = ~np.isnan(response)
            sums, counts = (np.bincount(owner[present], w, n) for w in (response[present], None))
            rarest = np.unique(response[present], return_counts=True)[1].min()
            keys.append(
                (
                    rarest,
                    trial.traits[trait],
                    np.where(counts, sums / np.maximum(counts, 1), np.inf),
                )
            )
    if not keys:
        return strata
    ordered = [means for *_, means in sorted(keys, key=lambda key: key[:2])]
    table = np.column_stack(ordered if strata is None else [strata, *ordered])
    return np.unique(table, axis=0, return_inverse=True)[1]


def _dealt(sizes: np.ndarray, n_folds: int, rng: np.random.Generator) -> np.ndarray:
    """Deal groups into folds: each to the emptiest, with large groups tending to go first."""
    folds, filled = np.empty(len(sizes), np.int64), np.zeros(n_folds)
    for group in np.argsort(-sizes * rng.random(len(sizes))):
        folds[group] = filled.argmin()
        filled[folds[group]] += sizes[group]
    return folds + 1


def _as_numbers(labels: np.ndarray) -> np.ndarray | None:
    distinct, index = np.unique(labels, return_inverse=True)
    if not all(map(NUMBER.fullmatch, distinct.tolist())):
        return None
    return np.array([float(with_point(label)) for label in distinct.tolist()])[index]


def _periods(name: str, labels: np.ndarray) -> np.ndarray:
    """Number the folds in the order of time. Labels whose order is unknown are refused."""
    if (times := _as_numbers(labels)) is None:
        if strange := [a for a in np.unique(labels).tolist() if not _DATE.fullmatch(a)]:
            raise InputError(
                f"The order of {first_few(strange)} in {name!r} is not known. The scheme 'forward' "
                "needs numbers such as 2024, or dates such as 2024-05."
            )
        times = np.char.replace(labels, "/", "-")
    elif ((times % 1 == 0) & (times >= 0) & (times < 1e9)).all():
        return times.astype(np.int64)
    return np.unique(times, return_inverse=True)[1] + 1


def read_splits(given: Path | Table, trial: Trial) -> Splits:
    """Read folds from a table with a column per repeat, and a row per ID, cell or parent.

    An empty cell is never held out.
    """
    table = given if isinstance(given, Table) else read_table(given)
    table = table.spelt_as(trial.environment.split(":"))
    places = trial_columns(table, trial.environment)
    others = [name for name in table.names if name not in places]
    id_column = next(filter(is_sample_heading, others), (others or places)[0])
    repeats = _columns_of_folds(table, [name for name in others if name != id_column])
    if not repeats:
        raise InputError(
            f"{table.path} needs a column of IDs, and then a column of folds per repeat."
        )
    if places:
        return Splits(_folds_at(table, repeats, rows_by_cell(table, id_column, trial)))
    of_parents = trial.pairs is not None and (positions(trial.ids, table.text(id_column)) < 0).all()
    if not of_parents:
        return Splits(
            _folds_at(table, repeats, _rows(table, id_column, trial.ids[trial.individual]))
        )
    assert trial.parents is not None and trial.pairs is not None
    rows = _rows(table, id_column, trial.parents)[trial.pairs[trial.individual].T]
    axes = _folds_at(table, repeats, rows)
    return Splits(axes[:, 0], axes=axes, on_any=True)


def _columns_of_folds(table: Table, names: list[str]) -> list[str]:
    """The columns that hold folds, and not remarks.

    If any is numeric, a column of text counts only under a heading such as `fold2`.
    """
    kept = [name for name in names if not _REMARKS.fullmatch(plain(name))]
    if any(table.kind(name) == "numbers" for name in kept):
        kept = [n for n in kept if table.kind(n) == "numbers" or _FOLDS.fullmatch(plain(n))]
    if kept and (unused := [name for name in names if name not in kept]):
        inform(f"Did not take {first_few(unused)} of {table.path.name} for folds.")
    return kept


def _rows(table: Table, id_column: str, wanted: np.ndarray) -> np.ndarray:
    distinct, counts = np.unique(ids := table.text(id_column), return_counts=True)
    if counts.max() > 1:
        raise InputError(
            f"{table.path} lists {first_few(distinct[counts > 1])} more than once in "
            f"{id_column!r}. It needs a column of IDs first, with a row for each, or else "
            "the data set's `environment` beside it."
        )
    if ((rows := positions(wanted, ids)) < 0).any():
        raise InputError(
            f"{table.path} gives no fold to {first_few(np.unique(wanted[rows < 0]))}. Add a row "
            "for each, with an empty fold for one that should only be trained on."
        )
    return rows


def _folds_at(table: Table, repeats: list[str], rows: np.ndarray) -> np.ndarray:
    folds = np.full((len(repeats), len(table)), NEVER)
    for repeat, name in enumerate(repeats):
        if table.kind(name) == "numbers":
            table.numbers(name)  # refuses a stray word, which would be a fold of its own
        filled = ~table.missing(name)
        folds[repeat, filled] = _fold_numbers(table.text(name)[filled])
        if len(np.unique(folds[repeat, rows])) < 2:
            raise InputError(f"Column {name!r} of {table.path} must have at least two folds.")
    return folds[:, rows]


def _fold_numbers(labels: np.ndarray) -> np.ndarray:
    """Whole numbers stay as they are. Other labels are numbered from 1, in sorted order."""
    distinct, index = np.unique(labels, return_inverse=True)
    whole = [label.replace(",", ".").removesuffix(".0") for label in distinct.tolist()]
    if all(label.isdecimal() and len(label) < 10 for label in whole):
        return np.array([int(label) for label in whole], np.int64)[index]
    return index + 1
