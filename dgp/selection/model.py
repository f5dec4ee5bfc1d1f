"""A model of one or more traits, trained on all the data."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.errors import InputError
from dgp.io.files import written_whole
from dgp.io.spreadsheet import write_csv
from dgp.study.transforms import OrderedQuantile

from . import folder
from .panel import Panel

if TYPE_CHECKING:
    import pandas as pd

    from dgp.genotypes.store import Genotypes
    from dgp.models.batch import Predictor


@dataclass(frozen=True)
class TraitModel:
    """Everything here is on the scale of the transform, if there is one."""

    name: str
    method: dict[str, Any]  # as in a sweep's `methods`
    n_individuals: int
    n_records: int
    parameters: dict[str, float]
    notes: tuple[str, ...]
    transform: OrderedQuantile | None
    # A candidate's record has the training records' mean covariates and their median weight.
    design: np.ndarray
    weight: float
    baseline: float  # the prediction for a genetic value of 0
    effects: np.ndarray | None  # per allele copy, if the model is linear in the markers
    # What principal components among the covariates add to the predictor's values, per allele copy.
    structure: np.ndarray | None
    predictor: Predictor
    # Under a transform: the training individuals' mean `gebv` and `genetic`, once it is undone.
    centres: tuple[float, ...] | None = None


@dataclass(frozen=True, repr=False)
class Model:
    """What `dgp.fit` returns and `dgp.load_model` opens."""

    provenance: dict[str, Any]
    traits: tuple[TraitModel, ...]
    panel: Panel
    training_calls: np.ndarray | None  # (markers, individuals), if a predictor needs a kernel

    def __post_init__(self) -> None:
        by_marker = [
            self.training_calls,
            *(a for t in self.traits for a in (t.effects, t.structure)),
        ]
        if any(len(own) != len(self.panel) for own in by_marker if own is not None):
            raise ValueError("its arrays do not suit its markers")

    def __repr__(self) -> str:
        traits = ", ".join(f"{trait.name} by {trait.method['method']}" for trait in self.traits)
        return f"<Model of {traits}, on {len(self.panel):,} markers>"

    def describe(self) -> str:
        made = self.provenance
        lines = [
            f"A model on {len(self.panel):,} markers of ploidy {self.panel.ploidy}, "
            f"fitted to {made['dataset']['name']} by dgp {made['dgp_version']} on {made['date']}."
        ]
        for trait in self.traits:
            heritability = trait.parameters.get("heritability")
            lines.append(
                f"{trait.name}: {trait.method['method']}, from {trait.n_records:,} records of "
                f"{trait.n_individuals:,} individuals"
                + ("" if heritability is None else f", heritability {heritability:.2f}")
            )
            lines += [f"  Note: {note}" for note in trait.notes]
        if self.training_calls is None:
            return "\n".join([*lines, "It holds no individual's genotypes."])
        privacy = (
            f"It holds the genotypes of its {self.training_calls.shape[1]:,} training individuals, "
            "which kernels and reliabilities need. Whoever has the model has those, and can work "
            "out their phenotypes."
        )
        return "\n".join([*lines, privacy])

    def predict(
        self, genotypes: str | Path | Genotypes | pd.DataFrame, **options: Any
    ) -> pd.DataFrame:
        """The ranked list: a row per trait and candidate. The options are `dgp.predict`'s."""
        from .predicting import predict

        return predict(self, genotypes, **options)

    def effects(self) -> pd.DataFrame:
        """A row per marker and trait, for the traits whose model is linear in the markers."""
        import pandas as pd

        panel = self.panel
        if not (linear := self._effects_by_trait()):
            raise InputError(f"{self!r} is not linear in the markers, so it has no marker effects.")
        names = ("marker_id", "chromosome", "position", "counted_allele", "other_allele", "mean")
        labels = {name.removesuffix("_id"): getattr(panel, name).tolist() for name in names}
        tables = [pd.DataFrame({"trait": t, **labels, "effect": e}) for t, e in linear.items()]
        return pd.concat(tables, ignore_index=True)

    def _effects_by_trait(self) -> dict[str, np.ndarray]:
        return {trait.name: trait.effects for trait in self.traits if trait.effects is not None}

    def save(self, path: str | Path) -> None:
        """Write the model's folder. An older model there is replaced."""
        path = Path(path).expanduser().resolve()
        folder.check_replaceable(path)
        with written_whole(path) as partial:
            folder.write_tree(partial, self)
            if self._effects_by_trait():
                write_frame(partial / folder.EFFECTS, self.effects())
                self._write_plink_score(partial / folder.PLINK_SCORE)

    def _write_plink_score(self, path: Path) -> None:
        """ID, allele and a column per trait. PLINK needs alleles, and counts diploids."""
        panel, linear = self.panel, self._effects_by_trait()
        by_other = (panel.counted_allele == "") | (np.strings.find(panel.counted_allele, ",") >= 0)
        alleles = np.where(by_other, panel.other_allele, panel.counted_allele)
        if (alleles == "").any() or panel.ploidy > 2:
            return
        effects = np.array(list(linear.values())) * np.where(by_other, -1, 1) * panel.ploidy / 2
        rows = zip(panel.marker_id.tolist(), alleles.tolist(), *effects.tolist(), strict=True)
        header = "ID", "A1", *(re.sub(r"\s", "_", name) for name in linear)
        with path.open("w", encoding="utf-8") as file:
            file.writelines("\t".join(map(str, row)) + "\n" for row in (header, *rows))


def write_frame(path: Path, frame: pd.DataFrame) -> None:
    columns = (frame[name].tolist() for name in frame)
    write_csv(path, list(frame), zip(*columns, strict=True))


def load_model(path: str | Path) -> Model:
    """Open the folder that `Model.save` or `dgp fit` wrote."""
    model = folder.read_tree(Path(path).expanduser())
    if not isinstance(model, Model):
        raise InputError(f"{path} is damaged: it describes no model. Copy it again.")
    return model
