"""The memory benchmark's cases. Chains, epochs and grids are short where memory stays the same."""

from dataclasses import dataclass, field
from typing import Any

from dgp.methods.registry import ESTIMATORS

from .memory_data import Classes, Dosages, Fields, Lines, Matrix, Repeated

SHAPES = {
    "small": Lines(300, 1000),
    "square": Lines(3000, 3000),
    "traits": Lines(2500, 2000, traits=8),
    "heritable": Lines(3000, 3000, heritability=0.999),
    "middling": Lines(1500, 1000),
    "wide": Lines(500, 80_000),
    "tall": Lines(20_000, 500),
    "taller": Lines(120_000, 2000),
    "large": Lines(12_000, 6000),
    "small-classes": Classes(300, 1000),
    "classes": Classes(3000, 3000),
    "tall-classes": Classes(20_000, 500),
    "dosages": Dosages(1000, 10_000),
    "matrix": Matrix(2500, 1000),
    "records": Repeated(1000, 2000, records=20_000, levels=(1500,)),
    "columns": Repeated(1000, 2000, records=20_000, levels=(90,)),
    "crossed": Repeated(1000, 2000, records=20_000, levels=(1500, 1000)),
    "many-records": Repeated(1000, 2000, records=200_000, levels=(1500,)),
    "many-levels": Repeated(1000, 2000, records=200_000, levels=(15_000,)),
    "repeats": Repeated(2500, 2000, records=10_000, levels=(1500,)),
    "fields": Fields(1000, 2000, trials=4, rows=20, columns=25),
    "many-fields": Fields(1000, 2000, trials=10, rows=40, columns=50),
}

CHAINS = {"iterations": 120, "burn_in": 20}
SAMPLERS = [
    "bayesa",
    "bayesb",
    "bayesc",
    "bayesr",
    "bayesian_lasso",
    "spike_slab",
    "bslmm",
    "bayesian_gblup",
]
SETTINGS: dict[str, dict[str, Any]] = dict.fromkeys(SAMPLERS, CHAINS) | {
    "lasso": {"grid": [0.1, 0.05]},
    "elastic_net": {"grid": [0.2, 0.1]},
    "kprr": {"degree": [2], "gamma": [0.5, 1]},
    "kernel_ridge": {"bandwidth": [1, 2]},
    "spvr": {"degree": [2], "gamma": [0.5, 1], "grid_size": 2},
    "deepgs": {"epochs": 1, "networks": 2},
    "sklearn": {"estimator": "sklearn.linear_model.Ridge"},
    "gaussian": {"method": "gblup", "kernel": "gaussian"},
    "stalling": {"method": "ridge", "grid": [10.0**-k for k in range(8)]},
    "squared": {"method": "gblup", "kernel": "squared"},
}

LIMITS: dict[str, dict[str, Any]] = {
    "eigen": {"most_for_reml_eigen": 10**6, "most_for_path_eigen": 10**6},
    "direct": {"most_for_leave_one_out": 10**6},
    "streamed": {"most_in_memory": 0},
    "in-memory": {"fewest_for_patterns": 10**6},
    "krylov": {"most_dense_work": 0},
    "dense": {"most_dense_work": 1e20},
}
# Two cells show what one leaves behind for the next, and large training sets need the most.
TWO_CELLS = {"scheme": "holdout", "share": 0.1, "repeats": 2}
VALIDATIONS: dict[str, dict[str, Any]] = {
    "once": TWO_CELLS | {"repeats": 1},
    "5-folds": {"folds": 5},
    "40-cells": {"folds": 5, "repeats": 8},
}
OPTIONS = {"1GB": ["--memory", "1GB"]}


@dataclass(frozen=True)
class Case:
    name: str
    command: str
    data: Lines
    methods: list[dict[str, Any]]
    limits: dict[str, Any] = field(default_factory=dict)
    validation: dict[str, Any] = field(default_factory=dict)
    options: list[str] = field(default_factory=list)
    is_first_run: bool = False  # in which numba compiles

    @classmethod
    def named(cls, name: str) -> "Case":
        """From words: `run` or `fit`, a shape, methods joined by +, and any keys of the tables."""
        command, shape, methods, *words = name.split()
        data, limits, validation = SHAPES[shape], {}, TWO_CELLS
        options = ["--no-report"] * (command == "run" and "report" not in words)
        for word in words:
            if word in LIMITS:
                limits |= LIMITS[word]
            elif word in OPTIONS:
                options += OPTIONS[word]
            elif word == "leave-one-out":
                validation = {"folds": data.lines}
            elif word not in ("report", "first"):
                validation = VALIDATIONS[word]
        entries = [{"method": m, "label": m} | SETTINGS.get(m, {}) for m in methods.split("+")]
        return cls(name, command, data, entries, limits, validation, options, "first" in words)


def _each(pattern: str, methods: Any) -> list[str]:
    return [pattern.format(method) for method in methods]


CASES = [
    *_each("run small {}", ESTIMATORS.values()),
    "run small gblup+ridge 5-folds report",
    "run small bayesb first",
    *_each("run small-classes {} first", ["bayesb", "bayesian_gblup"]),
    *_each("fit small {}", ["gblup", "bayesb"]),
    *_each("run square {}", ["gblup", "gdblup", "geblup", "squared", "ridge", "kprr", "spvr"]),
    *_each("run square {}", ["lasso", "bayesb", "sklearn"]),
    *_each("run square {} once", ["ols", "bayesian_gblup", "ensemble"]),
    "run square gblup eigen",
    *_each("{} auto", ["run square", "fit square", "run wide", "run middling"]),
    "run square auto eigen once",
    "run square stalling once",
    "run heritable gblup",
    "run square ridge eigen once",
    "run square kernel_ridge direct once",
    *_each("run square {} streamed", ["gblup", "gaussian", "kernel_ridge"]),
    *_each("run middling {} leave-one-out", ["gblup", "ridge", "ols"]),
    *_each("fit square {}", ["gblup", "geblup", "ridge", "kprr", "ensemble", "bayesian_gblup"]),
    "run traits gblup+ridge 5-folds report",
    "fit traits gblup",
    *_each("run wide {}", ["gblup", "gdblup", "ols", "lasso", "bayesb", "deepgs", "sklearn"]),
    "run wide bayesr once",
    *_each("fit wide {}", ["gblup", "elastic_net", "bayesc"]),
    *_each("run tall {}", ["gblup", "ridge", "ols", "elastic_net", "bayesa", "deepgs", "sklearn"]),
    *_each("run tall {} 40-cells", ["gblup", "ridge"]),
    *_each("fit tall {}", ["ridge", "lasso"]),
    *_each("run large {} once", ["gblup", "lasso", "bayesc"]),
    *_each("run large {} in-memory once", ["gblup", "ridge"]),
    "fit large ridge",
    *_each("fit large {}", ["gblup", "gdblup", "geblup", "ensemble", "bayesian_gblup"]),
    *_each("run large {} once", ["auto", "gdblup", "bayesian_gblup", "ols"]),
    *_each("fit square {} streamed", ["geblup", "ensemble", "auto", "kprr"]),
    *_each("run taller {} 5-folds", ["gblup", "ridge", "auto"]),
    "fit taller gblup",
    *_each("{} bayesian_gblup", ["run classes", "fit classes", "run tall-classes"]),
    "run tall-classes bayesb 5-folds",
    *_each("{} gblup", ["run classes", "fit classes", "run tall-classes"]),
    *_each("run classes {}", ["auto", "kernel_ridge"]),
    *_each("run dosages {}", ["gblup", "bayesb"]),
    "fit dosages ridge streamed",
    *_each("{} matrix gblup", ["run", "fit"]),
    "run records gblup 5-folds 1GB report",
    *_each("run records gblup {}", ["krylov", "streamed"]),
    "run records ridge 40-cells",
    "fit records gblup",
    *_each("run columns {} 5-folds", ["gblup", "ridge"]),
    "run crossed gblup once",
    "run many-records gblup 5-folds report",
    "run many-records ridge",
    "run many-levels gblup once",
    "fit many-records gblup",
    *_each("run repeats gblup once {}", ["dense", "krylov"]),
    *_each("run fields {}", ["gblup", "ridge"]),
    "fit fields gblup",
    *_each("{} gxe", ["run fields", "fit fields", "run many-fields"]),
    *_each("{} traits multitrait", ["run", "fit"]),
    *_each("run many-fields {} once", ["gblup", "ridge"]),
]
