"""What kind of value a trait has."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

Kind = Literal["continuous", "binary", "ordinal", "count"]
LINKED: tuple[Kind, ...] = ("binary", "ordinal", "count")
MOST_CLASSES = 30


@dataclass(frozen=True)
class Family:
    kind: Kind = "continuous"
    classes: tuple[str, ...] = ()  # as the file has them, lowest first

    @property
    def is_continuous(self) -> bool:
        return self.kind == "continuous"

    @property
    def scale(self) -> str:
        """The scale of its breeding values and heritability."""
        return {"continuous": "observed", "count": "log"}.get(self.kind, "liability")

    def describe(self, trait: str) -> str:
        """What is predicted of a class or a count."""
        what = "a count"
        if self.kind == "binary":
            what = f"binary, and predictions are the probability of {self.classes[-1]}"
        if self.kind == "ordinal":
            what = f"ordinal, with the classes {' < '.join(self.classes)}"
        return f"{trait} is {what}. Its gebv and heritability are on the {self.scale} scale."

    @property
    def class_columns(self) -> list[str]:
        """The results' columns of probabilities. A binary trait's is `predicted`."""
        return [f"p_{name}" for name in self.classes if self.kind == "ordinal"]

    @property
    def values(self) -> np.ndarray:
        """The number for each class in results: 0 and 1, its own number, or its place from 1."""
        if self.kind == "binary":
            return np.arange(2.0)
        try:
            numbers = np.array(self.classes, float)
        except ValueError:
            numbers = np.zeros(len(self.classes))
        ascend = np.isfinite(numbers).all() and (np.diff(numbers) > 0).all()
        return numbers if ascend else np.arange(1.0, len(numbers) + 1)


CONTINUOUS = Family()
