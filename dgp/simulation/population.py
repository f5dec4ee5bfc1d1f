"""A population with families, linkage and traits of known architecture, written as files."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import yaml
from pydantic import BaseModel, ConfigDict, Field, model_validator

from dgp.errors import InputError
from dgp.io.files import local_output, written_whole
from dgp.io.settings import listing_options, validated
from dgp.io.spreadsheet import write_csv

from .breeding import GeneticMap, at_random, backcross_parents, offspring, outbred_parents
from .generations import Generation, Scheme, breed, scaled_terms
from .traits import Term, Trait, draw_terms

TRAIT_MEAN = 10.0
FAMILY_SIZE = 50
LITTER = DAMS_PER_SIRE = 5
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
    """Number of families, in each generation. By default, one for 50, or in a pedigree for 5."""
    generations: int = Field(default=1, ge=1, le=1000)
    """With several, the samples are a pedigree that starts from unrelated founders."""
    sires: int | None = Field(default=None, ge=1)
    """Number of sires in each generation. By default, one for every 5 families."""
    selection: Literal["phenotype", "random"] = "phenotype"
    """How each generation's parents are chosen: by the first trait, or not at all."""
    genotyped: float = Field(default=1.0, gt=0, le=1)
    """Share of a pedigree that has genotypes: its youngest."""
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

    @model_validator(mode="after")
    def _can_breed(self) -> Self:
        if self.generations == 1:
            if self.sires or self.genotyped < 1 or self.selection != "phenotype":
                raise ValueError("sires, selection and genotyped need several generations")
        elif self.dominance or self.epistasis or self.design == "backcross":
            raise ValueError("several generations are outbred, and their traits are additive")
        elif 2 * max(self.n_families, self.sires or 2) > self.samples // self.generations:
            raise ValueError("half of a generation is too few for its sires or its families")
        return self

    @property
    def scheme(self) -> Scheme:
        sizes = list(map(len, np.array_split(np.arange(self.samples), self.generations)))
        sires = self.sires or -(-self.n_families // DAMS_PER_SIRE)
        genotyped = max(round(self.genotyped * self.samples), 2)
        return Scheme(sizes, sires, self.n_families, self.selection == "phenotype", genotyped)

    @property
    def n_families(self) -> int:
        if self.generations > 1:
            return self.families or max(self.samples // self.generations // LITTER, 1)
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
    near 1. With several `generations` it also gets pedigree.csv, and that holds for the founders.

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
    plan = validated(Simulation, options, "the simulation")
    output = local_output(output).resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{output} is already in use. Name a new or an empty folder.")
    genetic_map = GeneticMap.even(plan.markers, min(plan.chromosomes, plan.markers), plan.length)
    with written_whole(output) as folder:
        folder.mkdir()
        (_write_generations if plan.generations > 1 else _write_families)(folder, plan, genetic_map)
        _write_sweep(folder / "sweep.yaml", plan)
    return output / "sweep.yaml"


def _drawn(plan: Simulation, size: int) -> tuple[Any, Any, list[Trait], np.ndarray]:
    """The random streams of meiosis and of missing calls, the traits, and their noise.

    The streams are separate so that the genotypes do not change with the traits, nor the traits
    with `missing`. The traits are for `size` individuals.
    """
    meiosis, masking, *streams = np.random.default_rng(plan.seed).spawn(2 + plan.traits)
    traits = [Trait(list(draw_terms(plan.markers, plan.term_counts, rng)), size) for rng in streams]
    noise = np.array([rng.standard_normal(plan.samples) for rng in streams])
    return meiosis, masking, traits, np.sqrt(1 - plan.heritability) * noise


def _write_families(folder: Path, plan: Simulation, genetic_map: GeneticMap) -> None:
    meiosis, masking, traits, noise = _drawn(plan, plan.samples)
    family = np.arange(plan.samples) * plan.n_families // plan.samples
    labels = {"id": _names("ind", plan.samples), "family": _names("fam", plan.n_families)[family]}
    with _bed_writer(folder / "genotypes.bed", labels, genetic_map) as bed:
        for marker, dosage in enumerate(_dosages(plan, genetic_map.gaps, family, meiosis)):
            for trait in traits:
                trait.add(marker, dosage)
            bed.write(_masked(dosage, plan, masking))
    scaled = (trait.scaled(plan.variance_shares, plan.heritability) for trait in traits)
    found = [(sum(v.values()), v["additive"] + v["major"], terms) for v, terms in scaled]
    _write_traits(folder, plan, labels, found, noise)


def _write_generations(folder: Path, plan: Simulation, genetic_map: GeneticMap) -> None:
    scheme, names = plan.scheme, _names("ind", plan.samples)
    meiosis, masking, traits, noise = _drawn(plan, scheme.sizes[0])
    founders = Generation(scheme.sizes[0], genetic_map.gaps, int(meiosis.integers(2**63)))
    terms = scaled_terms(founders, traits, plan.variance_shares, plan.heritability)
    herd = breed(scheme, founders, terms, noise[0], meiosis)
    sire, dam = np.append(names, "0")[herd.parents].tolist()
    write_csv(folder / "pedigree.csv", ["id", "sire", "dam"], zip(names, sire, dam, strict=True))
    youngest = {"id": names[-scheme.genotyped :], "family": np.full(scheme.genotyped, "0")}
    with _bed_writer(folder / "genotypes.bed", youngest, genetic_map) as bed:
        for dosage in herd.dosages:
            bed.write(_masked(dosage, plan, masking))
    labels = {"id": names, "year": np.repeat(np.arange(1, plan.generations + 1), scheme.sizes)}
    _write_traits(folder, plan, labels, zip(herd.genetic, herd.genetic, terms, strict=True), noise)


def _masked(dosage: np.ndarray, plan: Simulation, rng: np.random.Generator) -> np.ndarray:
    dosage[at_random(len(dosage), plan.missing, rng)] = MISSING_IN_BED
    return dosage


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
    traits: Iterable[tuple[Any, np.ndarray, list[Term]]],
    noise: np.ndarray,
) -> None:
    """Each of `traits` is its genetic values, their additive part, and its terms."""
    phenotypes, truth, loci = dict(labels), {"id": labels["id"]}, []
    markers = _names("snp", plan.markers)
    for number, (genetic, additive, terms) in enumerate(traits):
        name = f"trait{number + 1}"
        truth |= {name: genetic, f"{name}_additive": additive}
        phenotypes[name] = TRAIT_MEAN + genetic + noise[number]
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
    if plan.generations > 1:
        dataset["pedigree"] = "pedigree.csv"
        sweep["methods"] = ["gblup", {"method": "gblup", "kernel": "pedigree", "label": "pedigree"}]
        sweep["validation"] = {"scheme": "forward", "by": "year"}
    recipe = " ".join(
        f"--{name.replace('_', '-')} {value}"
        for name, value in plan.model_dump(exclude_defaults=True).items()
    )
    text = f"# Made by: dgp simulate {recipe}\n{yaml.safe_dump(sweep, sort_keys=False)}"
    path.write_text(text, encoding="utf-8")
