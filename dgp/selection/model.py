"""A model of one or more traits, trained on all the data."""

from __future__ import annotations

import re
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from dgp.errors import InputError, unknown
from dgp.io.files import local_output, written_whole

from . import folder
from .contents import Contents, TraitModel

if TYPE_CHECKING:
    import pandas as pd

    from dgp.genotypes.store import Genotypes


class Model(Contents):
    """A trained model of one or more traits, as `dgp.fit` returns and `dgp.load_model` opens.

    `predict` ranks candidates or the model's own individuals, `effects` gives the marker effects,
    `regions` the windows and credible sets, `describe` says what it holds, and `save` writes its
    folder.

    Attributes
    ----------
    traits : tuple
        An item per trait. Each has its `name`, its `method` as in a sweep's `methods`,
        `n_individuals`, `n_records`, `notes` on the fit, and `parameters`: a mapping of estimates
        such as "heritability", "var_g" and "effect:sex=M".
    panel
        The markers that it reads: `marker_id`, `chromosome`, `position`, `counted_allele`,
        `other_allele` and their `mean` dosage. Empty for a model fitted without markers.
    individuals
        Its individuals' `ids`. None for a model that dgp 0.1.0 saved.
    pedigree
        The data set's `ids`, with each `sire` and `dam` as a position or -1. Or None.
    provenance : dict
        The `dgp_version`, `date`, `seed`, `dataset`, the fingerprints of the `inputs`, and the
        traits that were `refused`.

    Examples
    --------
    >>> model = dgp.fit(dataset="wheat", trait="W1")
    >>> heritability = model.traits[0].parameters["heritability"]
    >>> best = model.predict().head(10)
    """

    def __repr__(self) -> str:
        traits = ", ".join(f"{trait.name} by {trait.method['method']}" for trait in self.traits)
        return f"<Model of {traits}, on {self._basis()}>"

    def _basis(self, of_markers: str = "") -> str:
        markers, matrix = f"{len(self.panel):,} markers{of_markers}", "a relationship matrix"
        if self.ancestry:
            pedigree = f"a pedigree of {self.ancestry.numerator.size:,}"
            return f"{pedigree} and {markers}" if len(self.panel) else pedigree
        if all(trait.predictor for trait in self.traits):
            return markers
        return f"{matrix} and {markers}" if len(self.panel) else matrix

    def describe(self) -> str:
        """What `dgp info MODEL` prints: each trait's fit, and what is held of individuals."""
        made = self.provenance
        lines = [
            f"A model on {self._basis(f' of ploidy {self.panel.ploidy}')}, "
            f"fitted to {made['dataset']['name']} by dgp {made['dgp_version']} on {made['date']}."
        ]
        for trait in self.traits:
            heritability = trait.parameters.get("heritability")
            lines.append(
                f"{trait.name}: {trait.method['method']}"
                + ("" if trait.predictor else " on the relationship matrix")
                + f", from {trait.n_records:,} records of {trait.n_individuals:,} individuals"
                + ("" if heritability is None else f", heritability {heritability:.2f}")
            )
            if trait.outcome:
                lines.append(f"  {trait.outcome.family.describe(trait.name)}")
            lines += [f"  Note: {note}" for note in trait.notes]
        return "\n".join([*lines, *self._privacy()])

    def _privacy(self) -> Iterator[str]:
        if self.individuals:
            yield (
                f"It holds the IDs of {len(self.individuals.ids):,} individuals, and the adjusted "
                "means of their phenotypes."
            )
        if self.pedigree:
            yield f"It holds the pedigree of {len(self.pedigree.ids):,} individuals."
        if self.parents and self.parents.calls is not None:
            yield f"It holds the genotypes of {len(self.parents.ids):,} parents of hybrids."
        elif self.training_calls is None:
            yield "It holds no individual's genotypes."
        else:
            yield (
                f"It holds the genotypes of its {self.training_calls.shape[1]:,} training "
                "individuals, which kernels and reliabilities need. Whoever has the model has "
                "those, and can work out their phenotypes."
            )

    def predict(
        self, genotypes: str | Path | Genotypes | pd.DataFrame | None = None, **options: Any
    ) -> pd.DataFrame:
        """Rank the candidates in `genotypes`, or else the model's own individuals.

        The list has a row per trait and individual, best first. `dgp.predict` describes its
        columns and the options. Only that function writes a `report`.
        """
        return predict(self, genotypes, **options)

    def effects(self) -> pd.DataFrame:
        """A row per marker and trait, for the traits whose model is linear in the markers.

        The columns are trait, marker, chromosome, position, counted_allele, other_allele, mean and
        effect. A breeding value is the sum of (copies of counted_allele - mean) × effect.

        The Bayesian marker models add the posterior `sd`, and the mixtures `inclusion`. `auto` has
        rows for its large loci only, so their sum is only a part of its breeding value. So is
        a single-step model's, which lacks a constant and the share that follows the pedigree.
        """
        import pandas as pd

        if not (tables := [self._effects_of(t) for t in self.traits if _has_effects(t)]):
            raise InputError(f"{self!r} is not linear in the markers, so it has no marker effects.")
        return pd.concat(tables, ignore_index=True)

    def _effects_of(self, trait: TraitModel) -> pd.DataFrame:
        import pandas as pd

        names = ("marker_id", "chromosome", "position", "counted_allele", "other_allele", "mean")
        labels = {name.removesuffix("_id"): getattr(self.panel, name).tolist() for name in names}
        table = pd.DataFrame({"trait": trait.name, **labels})
        if trait.effects is not None:
            table["effect"] = trait.effects
        if trait.loci is not None:
            loci = pd.DataFrame(trait.loci).set_index("marker")
            how: Any = "inner" if trait.effects is None else "left"
            table = table.join(loci.drop(columns=table.columns, errors="ignore"), how=how)
        return table.assign(
            **{name: trait.scale * table[name] for name in {"effect", "sd"} & set(table)}
        )

    def regions(self) -> pd.DataFrame:
        """A row per trait and region: the Bayesian marker models' windows, `auto`'s credible sets.

        The columns are trait, kind, chromosome, start, end, first_marker, last_marker, lead_marker,
        n_markers, a credible set's members, inclusion, and share of the genetic variance.
        """
        import pandas as pd

        tables = [
            pd.DataFrame({"trait": t.name} | {name: c.tolist() for name, c in t.regions.items()})
            for t in self.traits
            if t.regions
        ]
        if not tables:
            raise InputError(
                f"{self!r} has no regions. The Bayesian marker models give windows, and auto gives "
                "a credible set for each large locus that it finds."
            )
        return pd.concat(tables, ignore_index=True)

    def table(self, name: str) -> pd.DataFrame:
        """A table of the fits, with the `trait` first.

        "covariances" and "environment_means" are those of gxe and multitrait, and
        "combining_abilities" is that of gca_sca. The model's folder has each as a CSV file.
        """
        import pandas as pd

        if name not in folder.TABLES:
            raise unknown("table", name, folder.TABLES)
        tables = [
            pd.DataFrame({"trait": t.name} | {key: c.tolist() for key, c in t.tables[name].items()})
            for t in self.traits
            if t.tables and name in t.tables
        ]
        if not tables:
            raise InputError(f"{self!r} has no {name}. gxe, multitrait and gca_sca give tables.")
        return pd.concat(tables, ignore_index=True)

    def _effects_by_trait(self) -> dict[str, np.ndarray]:
        return {t.name: t.scale * t.effects for t in self.traits if t.effects is not None}

    def save(self, path: str | Path) -> None:
        """Write the model's folder. An older model there is replaced."""
        path = local_output(path).resolve()
        folder.check_replaceable(path)
        with written_whole(path) as partial:
            folder.write_contents(partial, self)
            if any(map(_has_effects, self.traits)):
                folder.write_frame(partial / folder.EFFECTS, self.effects())
            if any(trait.regions for trait in self.traits):
                folder.write_frame(partial / folder.REGIONS, self.regions())
            for name in {name for trait in self.traits for name in trait.tables or ()}:
                folder.write_frame(partial / f"{name}.csv", self.table(name))
            if self._effects_by_trait():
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


def _has_effects(trait: TraitModel) -> bool:
    return trait.effects is not None or trait.loci is not None


def load_model(path: str | Path) -> Model:
    """Open the folder that `Model.save` or `dgp fit` wrote, in this version or an earlier one.

    It runs no code from the folder, and the arrays are memory-mapped. A damaged model, or one of a
    newer format, raises `InputError`.

    Examples
    --------
    >>> model = dgp.load_model("yield.model")
    >>> print(model.describe())
    >>> ranked = model.predict("candidates.vcf.gz")
    """
    return Model(**vars(folder.read_contents(Path(path).expanduser())))


def predict(
    model: Model | str | Path,
    genotypes: str | Path | Genotypes | pd.DataFrame | None = None,
    output: str | Path | None = None,
    *,
    pedigree: str | Path | pd.DataFrame | None = None,
    client: Any = None,
    cluster: str = "threads",
    workers: int | None = None,
    **options: Any,
) -> pd.DataFrame:
    """Rank candidates with a model: a row per trait and candidate, best first.

    Parameters
    ----------
    model : Model, str or Path
        A model, or its folder.
    genotypes : str, Path, Genotypes or pandas.DataFrame, optional
        The candidates'. Markers are matched by name. Without them, the model's own individuals are
        ranked: those it was trained on, or everyone in its relationship matrix or its pedigree.
    output : str or Path, optional
        A CSV file to write the list to as well. Only an earlier list is replaced.
    pedigree : str, Path or pandas.DataFrame, optional
        The candidates' ID, sire and dam, for a model that was fitted with a pedigree. All who have
        a row are ranked, with or without `genotypes`.
    client, cluster, workers
        Where to run, as for `dgp.run`. Workers must see `genotypes`, and the folder of `output`
        (without one, the temporary folder).
    scores_only : bool
        Leave out reliabilities and intervals, which is much faster for linear models.
    lower_is_better : list of str
        The traits to rank from the lowest value up.
    rank_by : {"predicted", "gebv"}
        The whole prediction, or the breeding value alone.
    index : dict, optional
        Weights per unit of some traits, for a weighted sum that is ranked as well.
    by_environment : bool
        A row for each environment, from a model by gxe or multitrait.
    phenotypes : str, Path or pandas.DataFrame, optional
        The candidates' records of the `secondary` traits, for a model by multitrait.
    crosses : str, Path or pandas.DataFrame, optional
        For a model of hybrids, "all" the untested ones, or a table with two columns of parents.
        `genotypes` are then those of any parents that the model lacks.
    min_overlap : float, default=0.5
        The share of the model's markers that the file must have.
    min_call_rate : float, optional
        Flag candidates below this; by default, 90% of the training set's.
    ambiguous : {"check", "keep", "drop"}
        For A/T and C/G markers, and those without named alleles: check that their frequencies are
        plausible, keep them unchecked, or drop them.
    **options
        Also those of `dgp.open_genotypes`.

    Returns
    -------
    pandas.DataFrame
        The ranked list, with the columns below.

    Columns
    -------
    id, trait, rank
        Rank 1 is the best.
    predicted
        The phenotype in the trait's units, at the training records' mean covariates. For a binary
        trait, the probability of the class that sorts last.
    p_CLASS
        For an ordinal trait, the probability of each class.
    lower, upper
        A 90% interval for one record.
    gebv
        The breeding value.
    reliability, pev
        Of `gebv`, for the mixed and Bayesian models.
    genetic
        `gebv` with dominance, epistasis and, for an ID with repeated records in a mixed model, the
        individual's own effect. For a continuous trait, it is `predicted` less a constant.
    call_rate, distance, flags
        How well a candidate is genotyped, how far it lies from the training set (1 is typical), and
        "low_call_rate" or "distant" where either is a concern.
    tested, n_records, adjusted_mean
        Whether the model has records of this trait under this ID, how many, and their weighted mean
        at the mean covariates. Empty for a model that dgp 0.1.0 saved, which has no IDs.
    inbreeding
        By the pedigree, if the model has one.
    environment, stability, parent1, parent2
        Where they apply. `stability` is the standard deviation of `genetic` over the environments,
        so the lowest is the most stable.

    Examples
    --------
    >>> ranked = dgp.predict("yield.model", "candidates.vcf.gz", "ranked.csv")
    >>> new_parents = ranked[~ranked["tested"]].nlargest(20, "gebv")
    >>> tested_lines = dgp.predict("yield.model")
    """
    from .predicting import rank  # late, since describing a model needs neither Dask nor pandas

    model = model if isinstance(model, Model) else load_model(model)
    return rank(model, genotypes, output, options, client, cluster, workers, pedigree)
