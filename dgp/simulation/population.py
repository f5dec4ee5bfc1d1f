"""A population with families, linkage and traits of known architecture, written as files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, Field, model_validator

from dgp.errors import InputError
from dgp.io.files import written_whole
from dgp.io.settings import listing_options, validated
from dgp.io.spreadsheet import write_csv

from .breeding import GeneticMap, at_random, backcross_parents, offspring, outbred_parents
from .traits import Trait, draw_terms

TRAIT_MEAN = 10.0
FAMILY_SIZE = 50
USUAL_QTL = 100
BASES_PER_CENTIMORGAN = 1_000_000
MISSING_IN_BED = -127


class Simulation(BaseModel):
    """What to simulate. Each trait has mean 10 and a variance near 1."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True
    )

    samples: int = Field(ge=4)
    """Number of individuals."""
    markers: int = Field(ge=2)
    """Number of markers."""
    seed: int = Field(default=1, ge=0)
    """The same seed and options give the same files."""
    design: Literal["families", "backcross"] = "families"
    """Full-sib families of outbred parents, or one F1 crossed back to an inbred parent."""
    families: int | None = Field(default=None, ge=1)
    """Number of families. By default, one for every 50 individuals."""
    chromosomes: int = Field(default=10, ge=1)
    """Number of chromosomes."""
    length: float = Field(default=100.0, gt=0, le=2000)
    """Length of each chromosome in centimorgans."""
    missing: float = Field(default=0.0, ge=0, lt=1)
    """Share of the calls that are missing."""
    traits: int = Field(default=1, ge=1)
    """Number of traits, each with its own loci."""
    heritability: float = Field(default=0.5, ge=0, le=1)
    """Share of a trait's variance that is genetic, dominance and epistasis included."""
    qtl: int | None = Field(default=None, ge=1)
    """Loci with normal additive effects. By default 100, or fewer where markers are few."""
    dominance: float = Field(default=0.0, ge=0, le=1)
    """Share of the genetic variance that comes from dominance."""
    epistasis: float = Field(default=0.0, ge=0, le=1)
    """Share of the genetic variance that comes from pairs of loci."""
    pairs: int | None = Field(default=None, ge=1)
    """Number of epistatic pairs. By default, as many as there are QTL."""
    major_loci: int = Field(default=0, ge=0)
    """Further loci, with large and equal additive effects."""
    major_share: float = Field(default=0.5, gt=0, le=1)
    """Share of the additive variance that comes from the major loci."""

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.dominance + self.epistasis > 1:
            raise ValueError("dominance and epistasis are shares, and must not sum to more than 1")
        if (self.qtl or 1) + self.major_loci > self.markers:
            raise ValueError(f"qtl and major_loci together exceed the {self.markers} markers")
        if self.n_families > self.samples:
            raise ValueError(f"{self.samples} samples cannot fill {self.families} families")
        if self.design == "backcross" and self.n_families > 1:
            raise ValueError("a backcross is one family: leave families out")
        if self.design == "backcross" and self.dominance:
            raise ValueError("a backcross has two genotypes per locus, and so shows no dominance")
        return self

    @property
    def n_families(self) -> int:
        usual = 1 if self.design == "backcross" else max(self.samples // FAMILY_SIZE, 1)
        return self.families or usual

    @property
    def term_counts(self) -> dict[str, int]:
        qtl = self.qtl or min(USUAL_QTL, self.markers - self.major_loci)
        return {
            "additive": qtl,
            "major": self.major_loci,
            "dominance": qtl + self.major_loci if self.dominance else 0,
            "epistasis": (self.pairs or qtl) if self.epistasis else 0,
        }

    @property
    def variance_shares(self) -> dict[str, float]:
        additive = 1 - (self.dominance + self.epistasis)
        major = self.major_share if self.major_loci else 0.0
        return {
            "additive": additive * (1 - major),
            "major": additive * major,
            "dominance": self.dominance,
            "epistasis": self.epistasis,
        }


@listing_options(Simulation)
def simulate(output: str | Path, **options: Any) -> Path:
    """Write a simulated population into a new folder, and return the sweep file that runs it.

    The folder gets genotypes.bed with its .bim and .fam, phenotypes.csv (id, family, trait1, …),
    the true genetic_values.csv and qtl.csv, and sweep.yaml. Each trait has mean 10 and a variance
    near 1.

    Parameters
    ----------
    output : str or Path
        A new or an empty folder.
    **options
        The options below, of which `samples` and `markers` are required.

    Returns
    -------
    Path
        The folder's sweep.yaml, which `dgp.run` takes.

    Examples
    --------
    >>> import dgp
    >>> sweep = dgp.simulate("population", samples=60, markers=200, traits=2, heritability=0.3)
    >>> sweep.name, (sweep.parent / "genetic_values.csv").exists()
    ('sweep.yaml', True)
    """
    plan, output = validated(Simulation, options, "the simulation"), Path(output).resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} is already in use. Name a new or an empty folder.")
    # Separate streams: the genotypes do not change with the traits, nor the traits with `missing`.
    meiosis, masking, *streams = np.random.default_rng(plan.seed).spawn(2 + plan.traits)
    traits = [
        Trait(list(draw_terms(plan.markers, plan.term_counts, rng)), plan.samples)
        for rng in streams
    ]
    family = np.arange(plan.samples) * plan.n_families // plan.samples
    labels = {"id": _names("ind", plan.samples), "family": _names("fam", plan.n_families)[family]}
    genetic_map = GeneticMap.even(plan.markers, min(plan.chromosomes, plan.markers), plan.length)
    with written_whole(output) as folder:
        folder.mkdir()
        with _bed_writer(folder / "genotypes.bed", labels, genetic_map) as bed:
            for marker, dosage in enumerate(_dosages(plan, genetic_map.gaps, family, meiosis)):
                for trait in traits:
                    trait.add(marker, dosage)
                dosage[at_random(plan.samples, plan.missing, masking)] = MISSING_IN_BED
                bed.write(dosage)
        _write_traits(folder, plan, labels, zip(traits, streams, strict=True))
        _write_sweep(folder / "sweep.yaml", plan)
    return output / "sweep.yaml"


def _names(prefix: str, count: int) -> np.ndarray:
    return np.array([f"{prefix}{k:0{len(str(count))}}" for k in range(1, count + 1)])


def _dosages(
    plan: Simulation, gaps: np.ndarray, family: np.ndarray, rng: np.random.Generator
) -> Iterator[np.ndarray]:
    if plan.design == "backcross":
        alleles = backcross_parents(gaps)
    else:
        alleles = outbred_parents(gaps, plan.n_families + 1, rng)
    # Neighbouring families share a parent.
    return offspring(gaps, alleles, np.stack([family, family + 1]), rng)


def _bed_writer(path: Path, labels: Mapping[str, np.ndarray], genetic_map: GeneticMap) -> Any:
    from bed_reader import create_bed

    samples, markers = len(labels["id"]), len(genetic_map.chromosome)
    properties = {
        "fid": labels["family"],
        "iid": labels["id"],
        "pheno": np.full(samples, "-9"),
        "sid": _names("snp", markers),
        "chromosome": genetic_map.chromosome.astype(str),
        "cm_position": genetic_map.centimorgans,
        "bp_position": 1 + np.rint(genetic_map.centimorgans * BASES_PER_CENTIMORGAN).astype(int),
        "allele_1": np.full(markers, "A"),
        "allele_2": np.full(markers, "G"),
    }
    return create_bed(path, samples, markers, properties, num_threads=1)


def _write_traits(
    folder: Path,
    plan: Simulation,
    labels: Mapping[str, np.ndarray],
    traits: Iterable[tuple[Trait, np.random.Generator]],
) -> None:
    phenotypes, truth, loci = dict(labels), {"id": labels["id"]}, []
    markers = _names("snp", plan.markers)
    for number, (trait, rng) in enumerate(traits, start=1):
        name = f"trait{number}"
        values, terms = trait.scaled(plan.variance_shares, plan.heritability)
        truth[name] = np.sum(list(values.values()), axis=0)
        truth[f"{name}_additive"] = values["additive"] + values["major"]
        noise = np.sqrt(1 - plan.heritability) * rng.standard_normal(plan.samples)
        phenotypes[name] = TRAIT_MEAN + truth[name] + noise
        for term in terms:
            partner = "" if term.partner is None else markers[term.partner]
            loci.append((name, term.kind, markers[term.marker], partner, term.effect))
    for file, table in (("phenotypes.csv", phenotypes), ("genetic_values.csv", truth)):
        _write_csv(folder / file, list(table), zip(*table.values(), strict=True))
    _write_csv(folder / "qtl.csv", ["trait", "kind", "marker", "partner", "effect"], loci)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    rounded = ([float(f"{x:.8g}") if isinstance(x, float) else x for x in row] for row in rows)
    write_csv(path, header, rounded)


def _write_sweep(path: Path, plan: Simulation) -> None:
    suited = {"gdblup": plan.dominance, "geblup": plan.epistasis, "lasso": plan.major_loci}
    dataset = {"name": "simulated", "genotypes": "genotypes.bed", "phenotypes": "phenotypes.csv"}
    sweep = {
        "datasets": [dataset],
        "methods": ["gblup", "ridge", *(method for method, share in suited.items() if share)],
        "validation": {"scheme": "kfold", "folds": min(5, plan.samples), "repeats": 1},
        "seed": plan.seed,
    }
    recipe = " ".join(
        f"--{name.replace('_', '-')} {value}"
        for name, value in plan.model_dump(exclude_defaults=True).items()
    )
    text = f"# Made by: dgp simulate {recipe}\n{yaml.safe_dump(sweep, sort_keys=False)}"
    path.write_text(text, encoding="utf-8")
