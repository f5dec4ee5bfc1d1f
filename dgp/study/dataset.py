"""A data set's entry in a catalog or a sweep file."""

import codecs
import os
from collections.abc import Mapping
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self, TypeVar, get_args

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    InstanceOf,
    PlainSerializer,
    PositiveInt,
    field_validator,
    model_validator,
)

from dgp.formats import Frame, with_frames
from dgp.formats.labels import as_text
from dgp.formats.source import EVERY_FILE, ReadOptions
from dgp.formats.text import meaning
from dgp.io.redaction import without_secrets
from dgp.io.settings import Settings, validated
from dgp.simulation.population import Simulation

from .families import MOST_CLASSES, Kind
from .locations import IN_MEMORY, absolute

FILE_KEYS = (
    "genotypes",
    "phenotypes",
    "relationship",
    "pedigree",
    "folds",
    "map",
    "environment_covariates",
)
RELATING_KEYS = ("genotypes", "relationship", "pedigree")  # a data set needs one of them
BLENDING = 0.05
LAYOUT_KEYS = ("separator", "header_line", "encoding")
STANDARD_ERROR, HERITABILITY = "SE_", "H2_"  # prefixes of a trait's columns in a table of means
SEPARATORS = {"tab": "\t", r"\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, str | int | float) else value


def _two_columns(wanted: str, given: Any) -> Any:
    names = [part.strip() for part in given.split(",")] if isinstance(given, str) else given
    if not isinstance(names, list | tuple) or len(names) != 2 or names[0] == names[1]:
        raise ValueError(f"{wanted}, not {given!r}")
    return names


def _as_text(value: Any) -> Any:
    location = value.path if hasattr(value, "calls") else value  # an open store
    if hasattr(location, "protocol"):  # a path at a URL
        return str(location)
    return os.fspath(location) if isinstance(location, os.PathLike) else with_frames(value)


def _recorded(location: str | Frame) -> str:
    return IN_MEMORY if isinstance(location, Frame) else without_secrets(location)


def _by_file(given: Any) -> Any:
    """Map file names to values, given one VALUE for every file or entries written FILE=VALUE."""
    if not isinstance(given, Mapping):
        entries = given if isinstance(given, list | tuple) else [given]
        parts = [str(entry).rpartition("=") for entry in entries]
        if len(given := {name: value for name, _, value in parts}) < len(parts):
            raise ValueError("a file takes one separator, one header_line and one encoding")
    return {Path(str(name)).name or EVERY_FILE: value for name, value in given.items()}


def _separator(given: str) -> str:
    mark = SEPARATORS.get(given.lower(), given)
    if len(mark) != 1 or mark not in "\t !$%&,/:;@\\^|~":
        raise ValueError(f"the separator is a mark such as ';', or tab or space, and not {given!r}")
    return mark


def _encoding(given: str) -> str:
    try:
        "".encode(given)
    except (LookupError, UnicodeError):
        raise ValueError(f"there is no encoding {given!r}. Try cp1252, latin-1 or utf-16") from None
    return "utf-8-sig" if codecs.lookup(given).name == "utf-8" else given


def _type(given: Any) -> Any:
    """A kind of trait, or its classes: a list, or text such as `ordinal:low,middle,high`."""
    if isinstance(given, str):
        kind, _, listed = (part.strip() for part in given.partition(":"))
        if given.strip().lower() in get_args(Kind):
            return kind.lower()
        given = (listed if kind.lower() in ("binary", "ordinal") else given).split(",")
    classes = (
        tuple(as_text(name).strip() for name in given) if isinstance(given, list | tuple) else ()
    )
    if len(classes) < 2:
        raise ValueError(
            "a type is continuous, binary, ordinal or count, or a list of classes, lowest first, "
            f"and not {classes[0] if classes else given!r}"
        )
    if "" in classes or len(set(map(meaning, classes))) < len(classes):
        raise ValueError(f"each class needs a name of its own, unlike in {', '.join(classes)}")
    if len(classes) > MOST_CLASSES:
        raise ValueError(f"a trait has at most {MOST_CLASSES} classes, and not {len(classes)}")
    return classes


_ROW_AND_COLUMN = partial(_two_columns, "'spatial' takes two columns, a plot's row and column")
_TWO_PARENTS = partial(_two_columns, "'parents' takes two columns, such as dent,flint")
Names = Annotated[tuple[str, ...], BeforeValidator(_listed)]
Location = Annotated[
    str | InstanceOf[Frame], BeforeValidator(_as_text), PlainSerializer(_recorded, when_used="json")
]
Value = TypeVar("Value")
ByFile = Annotated[dict[str, Value], BeforeValidator(_by_file)]
Transform = Literal["none", "ordered_quantile"]


class Reading(Settings):
    """What settles a file that could be read in more than one way."""

    ploidy: int | None = None
    """Copies of each marker, where the file does not say."""
    orientation: Literal["samples", "markers"] | None = None
    """What the rows of a table are."""
    coding: Literal["counts", "centred", "dart"] | None = None
    """Whether a table holds 0/1/2, -1/0/1, or DArT's 0/2/1."""
    missing_code: Names | None = None
    """A table's code for a missing call, beyond the usual ones. May be repeated."""
    matrix: str | None = None
    """The R object, HDF5 array or sheet of the genotypes, or a final report's alleles, as Top."""
    vcf_field: Literal["GT", "DS"] | None = None
    """Read a VCF's calls or its dosages. The default is GT where there is one."""
    by_position: bool = False
    """Pair genotypes and phenotypes by their order, for files that share no IDs."""
    separator: ByFile[Annotated[str, AfterValidator(_separator)]] | None = None
    """Between the cells of text tables, such as ';' or tab. For one file, FILE=VALUE."""
    header_line: ByFile[PositiveInt] | None = None
    """The number of the line that has the column names. For one file, FILE=VALUE."""
    encoding: ByFile[Annotated[str, AfterValidator(_encoding)]] | None = None
    """Of text that is not UTF-8, such as cp1252. For one file, FILE=VALUE."""

    def read_options(self, known_ids: Any = ()) -> ReadOptions:
        chosen = {
            f.name: getattr(self, f.name) for f in fields(ReadOptions) if f.name in vars(self)
        }
        return ReadOptions(known_ids=known_ids, **chosen)


class Thresholds(Settings):
    """What to leave out or list, beyond constant and empty markers."""

    sample_call_rate: float | None = Field(None, ge=0, le=1)
    """Drop samples with a smaller share of their markers called."""
    marker_call_rate: float | None = Field(None, ge=0, le=1)
    """Drop markers with a smaller share of the samples called."""
    maf: float | None = Field(None, ge=0, le=0.5)
    """Drop markers with a lower minor allele frequency."""
    hwe: float | None = Field(None, ge=0, le=1)
    """Drop markers with a lower Hardy–Weinberg p-value. Not for inbred lines."""
    duplicates: float | None = Field(None, ge=0.5, le=1)
    """List samples that are this similar to another, such as 0.95."""
    parent_conflicts: float | None = Field(None, ge=0, le=1)
    """List parents that a larger share of their offspring's calls contradict. 0.01 if unset."""


class QualityControl(Thresholds):
    """The `qc` key of a data set."""

    impute: Literal["mean", "draw"] = "mean"
    """Fill in a missing call with the marker's mean, or with a draw from its calls."""
    seed: int = Field(1, ge=0)
    """The seed of the draws, where `impute` is draw."""


class Dataset(Reading):
    """Where a study's files are, how to read them, and the role of each column."""

    name: str
    """What the results call the data set."""
    description: str = ""
    """A line about the data, for `dgp datasets` and the report."""
    credit: str = ""
    """Who collected the data, for `dgp datasets` and the report."""
    tags: Names = ()
    """Names of groups of catalog entries, which a sweep picks with `tag:NAME`."""
    obtain: str = ""
    """Where users get the files, if dgp cannot."""
    genotypes: Location | tuple[Location, ...] | None = None
    """A file, a store or a URL; or a list of files, by chromosome or by batch of samples."""
    phenotypes: Location | None = None
    """A table with IDs, traits and covariates, and a row for each record."""
    relationship: Location | None = None
    """A labelled square matrix of relationships, beside the genotypes or in their place."""
    pedigree: Location | None = None
    """A table of ID, sire and dam. Individuals without genotypes are then used too."""
    blending: float = Field(BLENDING, ge=0, le=1)
    """In single-step, the pedigree's share of the relationships among the genotyped."""
    tune: bool = True
    """Whether single-step first gives G the pedigree's mean diagonal and mean."""
    folds: Location | None = None
    """A table of IDs with a column of folds per repeat. It replaces the sweep's `validation`."""
    published_folds: Location | None = None
    """The folds that `folds: published` stands for."""
    map: Location | None = None
    """A table of marker, chromosome and cM, which a fitted model keeps for `dgp cross`."""
    simulated: Simulation | None = None
    """The options of `dgp simulate`, for a simulated population in place of files."""
    qc: QualityControl | None = None
    """Thresholds for dropping samples and markers, and how to fill in missing calls."""
    components: int = Field(0, ge=0, le=100)
    """How many principal components of the genotypes to add to the covariates."""
    phenotype_table: str | None = None
    """The sheet or R object of the phenotypes, where their file holds several."""
    relationship_matrix: str | None = None
    """The sheet, R object or array of the relationships, where their file holds several."""
    id: str | None = None
    """The phenotypes' ID column. The default is the first."""
    traits: Names | None = None
    """The columns to predict. The default is every numeric one that has no other role."""
    types: dict[str, Annotated[Kind | tuple[str, ...], BeforeValidator(_type)]] = Field({})
    """By trait: continuous, binary, ordinal, count, or its classes from the lowest up."""
    covariates: Names = ()
    """Columns with fixed effects. Text is categorical, and numbers are a slope."""
    categorical: Names = ()
    """The covariates whose numbers are labels, such as a year or a block."""
    environment: str | None = None
    """The column that names a record's trial. Each has its own mean, and is scored by itself."""
    environment_covariates: Location | None = None
    """A table of the trials' weather or soil, by name, for the reaction norm of `gxe`."""
    parents: Annotated[tuple[str, str], BeforeValidator(_TWO_PARENTS)] | None = None
    """Two columns that name a hybrid's parents, which are the ones genotyped."""
    secondary: Names = ()
    """Traits that `multitrait` may know of held-out individuals and of candidates."""
    random: Names = ()
    """Columns whose levels have independent random effects. `env:block` crosses two."""
    spatial: Annotated[tuple[str, str], BeforeValidator(_ROW_AND_COLUMN)] | None = None
    """The columns of a plot's row and column, for a trend across each trial's field."""
    weights: str | dict[str, str] | None = None
    """A column w, or one for each trait. A record's residual variance is σ²/w."""
    standard_errors: str | dict[str, str] | None = None
    """A column of standard errors, or one for each trait. They stand for weights of 1/SE²."""
    transform: Transform | dict[str, Transform] = "none"
    """`ordered_quantile` maps the training ranks to normal scores. For all traits, or by trait."""
    phenotype_missing: Names = ()
    """Further values that mean a missing phenotype, such as 0."""
    outliers: Literal["refuse", "drop", "keep"] = "refuse"
    """What to do with a trait's values that stand far apart from the rest."""
    ignore: Names = ()
    """Columns that are no traits, and are meant to go unused."""

    @field_validator("qc", "simulated", mode="before")
    @classmethod
    def _nested(cls, keys: Any, info: Any) -> Any:
        model = QualityControl if info.field_name == "qc" else Simulation
        return None if keys is None else validated(model, keys, info.field_name)

    @model_validator(mode="after")
    def _has_data(self) -> Self:
        if not self.simulated and not self.phenotypes:
            raise ValueError("'phenotypes' is missing")
        if not (self.simulated or self.genotypes or self.relationship or self.pedigree):
            raise ValueError("it needs 'genotypes', a 'pedigree', or a 'relationship' matrix")
        if self.pedigree or (self.simulated and self.simulated.generations > 1):
            for key in filter(vars(self).get, ("relationship", "components", "by_position")):
                raise ValueError(f"a 'pedigree' cannot be used with {key!r}")
        if self.environment_covariates and not self.environment:
            raise ValueError("'environment_covariates' needs 'environment', the column of trials")
        if self.parents:
            for key in filter(vars(self).get, ("pedigree", "by_position")):
                raise ValueError(f"'parents' cannot be used with {key!r}")
        if self.simulated and (self.genotypes or self.phenotypes):
            raise ValueError("'simulated' makes its own genotypes and phenotypes")
        if (self.qc or self.components) and not (self.simulated or self.genotypes):
            raise ValueError("'qc' and 'components' need 'genotypes'")
        return self

    def __repr_args__(self) -> Any:
        return self.model_dump(mode="json", exclude_defaults=True).items()

    def inputs(self, key: str) -> tuple[str | Frame, ...]:
        """The files or pandas tables under `key`, as a tuple."""
        given = getattr(self, key) or ()
        return given if isinstance(given, tuple) else (given,)

    def locations(self, key: str) -> tuple[str, ...]:
        """The inputs under `key` that are files, and not pandas tables."""
        return tuple(given for given in self.inputs(key) if isinstance(given, str))

    def relative_to(self, folder: Path) -> Self:
        """A copy whose files' paths are absolute, so that any worker finds them."""
        update = {}
        for key in (*FILE_KEYS, "published_folds"):
            inputs = self.inputs(key)
            if found := tuple(absolute(at, folder) if isinstance(at, str) else at for at in inputs):
                update[key] = found if len(found) > 1 else found[0]
        return self.model_copy(update=update)

    @property
    def fixed_columns(self) -> list[str]:
        """The columns that have fixed effects: the environment, and then the covariates."""
        return list(dict.fromkeys([*filter(None, [self.environment]), *self.covariates]))

    @property
    def named_columns(self) -> list[str]:
        """Every column of the phenotypes that a key names."""
        named = [self.id, *(self.traits or ()), *self.types, *self.secondary, *self.ignore]
        named += [*(self.spatial or ()), *(self.parents or ())]
        for factor in *self.fixed_columns, *self.random:
            named += [factor, *map(str.strip, factor.split(":"))]
        for by in self.weights, self.standard_errors:
            named += [*by, *by.values()] if isinstance(by, dict) else [by]
        return list(filter(None, named))

    def transform_of(self, trait: str) -> Transform:
        by_trait = self.transform
        return by_trait.get(trait, "none") if isinstance(by_trait, dict) else by_trait
