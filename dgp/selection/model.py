"""A model of one or more traits, trained on all the data."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.errors import InputError
from dgp.io.files import written_whole

from . import folder
from .contents import Contents

if TYPE_CHECKING:
    import pandas as pd

    from dgp.genotypes.store import Genotypes


class Model(Contents):
    """What `dgp.fit` returns and `dgp.load_model` opens."""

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
            folder.write_contents(partial, self)
            if self._effects_by_trait():
                folder.write_frame(partial / folder.EFFECTS, self.effects())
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


def load_model(path: str | Path) -> Model:
    """Open the folder that `Model.save` or `dgp fit` wrote."""
    return Model(**vars(folder.read_contents(Path(path).expanduser())))


def predict(
    model: Model | str | Path,
    genotypes: str | Path | Genotypes | pd.DataFrame,
    output: str | Path | None = None,
    *,
    client: Any = None,
    cluster: str = "threads",
    workers: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Rank the candidates in `genotypes`: a row per trait and candidate, best first.

    model : a model, or its folder.
    genotypes : a file, a store or a pandas table. Markers are matched by name.
    output : a CSV file to write the list to as well. Only an earlier list is replaced.
    client, cluster, workers : where to run, as for `dgp.run`. Workers must see `genotypes`, and
        the folder of `output` (without one, the temporary folder).
    scores_only : leave out reliabilities and intervals, which is much faster for linear models.
    lower_is_better : the traits to rank from the lowest value up.
    rank_by : "predicted", or "gebv" for the breeding value alone.
    index : weights per unit of some traits, for a weighted sum that is ranked as well.
    min_overlap : the share of the model's markers that the file must have; 0.5 by default.
    min_call_rate : flag candidates below this; by default, 90% of the training set's.
    ambiguous : for A/T and C/G markers, and those without named alleles: "check" that their
        frequencies are plausible, "keep" them unchecked, or "drop" them.

    The other options are those of `dgp.open_genotypes`.
    """
    from .predicting import rank  # late, since describing a model needs neither Dask nor pandas

    model = model if isinstance(model, Model) else load_model(model)
    return rank(model, genotypes, output, options, client, cluster, workers)
