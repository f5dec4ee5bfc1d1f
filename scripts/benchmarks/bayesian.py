"""The Bayesian models. dgp's times are whole commands; BGLR's are its sweeps alone, scaled."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from bed_reader import open_bed, to_bed

import dgp
from dgp.solvers.gibbs.diagnostics import from_draws

from .harness import NOT_RUN, Bench, Row, Timing, fastest
from .linear import reported_seconds

# Shortens every chain by this factor, to try the benchmark out. Its figures then mean nothing.
CUT = int(os.environ.get("DGP_BENCHMARK_CUT", 1))
CHAINS, FOLDS = 3, 5
GEMMA_ERROR = 0.0026  # its Monte Carlo error on the mice, for when it is not run
PEERS = {"bayesb": "BayesB", "bayesa": "BayesA", "bayesc": "BayesC", "bayesian_lasso": "BL"}


def length(iterations: int, burn_in: int) -> dict[str, int]:
    return {"iterations": iterations // CUT, "burn_in": burn_in // CUT}


DEFAULT, LONG, MIXING = length(8000, 3000), length(12000, 2000), length(3000, 1000)
TIMED = length(1000, 0)


@dataclass(frozen=True)
class Trial:
    """One trait of a public data set, whose first fold the peers hold out."""

    bench: Bench
    folder: Path
    genotypes: Path
    trait: str

    def run(self, method: str, *traits: str, seed: int = 1, **settings: int) -> tuple[Timing, Any]:
        files = {"genotypes": self.genotypes, "phenotypes": self.folder / "phenotypes.csv"}
        dataset = {k: str(v) for k, v in (files | {"folds": self.folder / "folds5.csv"}).items()}
        sweep = {
            "datasets": [dataset | {"traits": list(traits or [self.trait])}],
            "methods": [{"method": method, "explained": 0.5, **settings}],  # the peers' priors
            "seed": seed,
        }
        timing, output = self.bench.sweep(sweep)
        return timing, dgp.load_results(output)

    def table(self) -> pd.DataFrame:
        """In the order of the genotypes."""
        names = "phenotypes.csv", "folds5.csv"
        table = pd.concat([pd.read_csv(self.folder / n, index_col=0) for n in names], axis=1)
        if self.genotypes.suffix == ".bed":
            return table.loc[open_bed(self.genotypes).iid]
        return table.loc[pd.read_csv(self.genotypes, usecols=[0]).iloc[:, 0]]

    def phenotypes(self, held_out: int = 1) -> Path:
        table, path = self.table(), self.bench.scratch(".txt")
        values = table[self.trait].mask(table.fold5 == held_out)
        values.to_csv(path, index=False, header=False, na_rep="NA")
        return path

    def bglr(self, model: str, settings: dict[str, int], *more: str, held_out: int = 1) -> float:
        """Seconds per sweep."""
        arguments = self.genotypes, self.phenotypes(held_out), model, *settings.values(), *more
        return reported_seconds(self.bench.rscript("peers/bglr.R", *arguments).output)

    def mixing(self, method: str, model: str, our_sweep: float, their_sweep: float) -> str:
        """Effective samples per sweep and per second, from 3 chains each that keep every draw."""
        if np.isnan(their_sweep):
            return ""
        kept = MIXING["iterations"] - MIXING["burn_in"]
        diagnostics = self.run(method, draws=kept, **MIXING)[1].read("diagnostics")
        ours = diagnostics.query("fold == 1").set_index("quantity").ess / (CHAINS * kept)
        chains = []
        for seed in range(CHAINS):
            self.bglr(model, MIXING, str(seed + 1))
            chains.append(pd.read_csv(self.bench.scratch().parent / "draws.csv").to_numpy().T)
        theirs = from_draws(np.stack(chains, axis=1))[1] / (CHAINS * kept)
        pairs = {"σe²": (ours["var_e"], theirs[0])}
        if len(theirs) > 1:
            pairs["predictions"] = ours["predictions_mean"], theirs[1:].mean()
        return "ESS, dgp and peer: " + "; ".join(
            f"{name} {a:.2f} and {b:.2f} a sweep, "
            f"{a / our_sweep:.0f} and {b / their_sweep:.0f} a second"
            for name, (a, b) in pairs.items()
        )


def mice(bench: Bench, shuffled: bool = False) -> Trial:
    folder = bench.public_data("mice")
    genotypes = folder / "mice.bed"
    if shuffled:
        bed, genotypes = open_bed(genotypes), bench.scratch(".bed")
        order = np.random.default_rng(0).permutation(bed.sid_count)
        to_bed(genotypes, bed.read(dtype="int8")[:, order], {"iid": bed.iid})
    trial = Trial(bench, folder, genotypes, "ALP")
    trial.run("bayesb", iterations=2, burn_in=1)  # fills numba's cache
    return trial


def cross_validation(
    trial: Trial, method: str, model: str, work: str, target: int, mixing: bool
) -> Row:
    sweeps = FOLDS * CHAINS * DEFAULT["iterations"]
    ours, theirs = trial.run(method, **DEFAULT)[0].seconds, trial.bglr(model, TIMED)
    note = f"{1e3 * ours / sweeps:.2f} and {1e3 * theirs:.1f} ms a sweep"
    if mixing:
        note += ". " + trial.mixing(method, model, ours / sweeps, theirs)
    return Row(
        f"`{method}`, {work}, 5 folds × 3 chains",
        f"BGLR {model}",
        sweeps * theirs,
        ours,
        target,
        note,
    )


def bayesb(bench: Bench) -> Iterator[Row]:
    trial = mice(bench)
    yield cross_validation(trial, "bayesb", "BayesB", "mice", 15, mixing=True)
    shuffled = mice(bench, shuffled=True)
    yield cross_validation(shuffled, "bayesb", "BayesB", "shuffled mice", 8, mixing=False)
    files = "--genotypes", trial.genotypes, "--phenotypes", trial.folder / "phenotypes.csv"
    settings = [f"--set={key}={value}" for key, value in DEFAULT.items()]
    options = "--trait", trial.trait, "--method", "bayesb", "--workers", 1, "-o", bench.scratch()
    ours = bench.dgp("fit", *files, *settings, *options)
    theirs = CHAINS * DEFAULT["iterations"] * trial.bglr("BayesB", TIMED, held_out=0)
    yield Row("`bayesb`, mice, one fit of 3 chains", "BGLR BayesB", theirs, ours.seconds, 10)


def marker_models(bench: Bench) -> Iterator[Row]:
    trial = mice(bench)
    for method, model in list(PEERS.items())[1:]:
        yield cross_validation(trial, method, model, "mice", 15, mixing=True)
    yield cross_validation(trial, "spike_slab", "BayesB", "mice", 15, mixing=False)


def bayesian_gblup(bench: Bench) -> Iterator[Row]:
    folder, traits = bench.public_data("wheat"), ["W1", "W2", "W3", "W4"]
    trial = Trial(bench, folder, folder / "genotypes.csv.gz", traits[0])
    ours = min(trial.run("bayesian_gblup", *traits, **LONG)[0].seconds for _ in range(3))
    sweeps, theirs = len(traits) * FOLDS * CHAINS * LONG["iterations"], trial.bglr("RKHS", LONG)
    note = trial.mixing("bayesian_gblup", "RKHS", ours / sweeps, theirs)
    work = "`bayesian_gblup`, wheat, 5 folds × 12,000, 4 traits × 3 chains"
    yield Row(work, "BGLR RKHS", sweeps * theirs, ours, 50, f"Peer: one chain × 60. {note}")


def gemma(trial: Trial, seed: int) -> tuple[float, np.ndarray]:
    """Seconds, and the first fold's genetic values."""
    bench, bed, output = trial.bench, open_bed(trial.genotypes), trial.bench.scratch()
    timing = bench.peer(
        *("gemma", "-bfile", trial.genotypes.with_suffix(""), "-bslmm", 1),
        *("-p", trial.phenotypes(), "-w", 100_000 // CUT, "-s", 1_000_000 // CUT),
        *("-seed", seed, "-outdir", output, "-o", "fit"),
    )
    if timing is NOT_RUN:
        return np.nan, np.full(1, np.nan)
    found = pd.read_csv(output / "fit.param.txt", sep="\t", index_col="rs")
    effects = (found.alpha + found.beta * found.gamma).reindex(bed.sid, fill_value=0)
    table = trial.table()
    held_out = (table.fold5 == 1) & table[trial.trait].notna()
    return timing.seconds, bed.read()[held_out.to_numpy()] @ effects.to_numpy()


def monte_carlo_error(first: np.ndarray, second: np.ndarray) -> float:
    """Of predictions from two seeds, as a share of their SD."""
    return float(np.std(first - second) / np.sqrt(2) / np.std(first))


def our_bslmm(trial: Trial, iterations: int) -> tuple[float, float, float]:
    """Seconds, the first fold's Monte Carlo error, and effective kept draws summed over folds."""
    settings = DEFAULT | {"iterations": iterations}
    runs = [trial.run("bslmm", seed=seed, **settings) for seed in (1, 2)]
    tables = [results.read("predictions").query("fold == 1") for _, results in runs]
    error = monte_carlo_error(*(table.sort_values("id").predicted.to_numpy() for table in tables))
    ess = runs[0][1].read("diagnostics").query("quantity == 'predictions_mean'").ess.sum()
    return min(timing.seconds for timing, _ in runs), error, ess


def bslmm(bench: Bench) -> Iterator[Row]:
    """The chains are lengthened until their Monte Carlo error is no more than GEMMA's."""
    trial, iterations = mice(bench), DEFAULT["iterations"]
    their_seconds, theirs = zip(*(gemma(trial, seed) for seed in (1, 2)), strict=True)
    allowed = GEMMA_ERROR if np.isnan(their_seconds[0]) else monte_carlo_error(*theirs)
    seconds, error, ess = our_bslmm(trial, iterations)
    while error > allowed:
        kept = (iterations - DEFAULT["burn_in"]) * min(1.2 * (error / allowed) ** 2, 3)
        iterations = DEFAULT["burn_in"] + int(kept)
        seconds, error, ess = our_bslmm(trial, iterations)
    note = (
        f"Peer: one fold × 5. Monte Carlo error of the predictions over their SD: dgp {error:.4f}, "
        f"peer {allowed:.4f}. ESS of dgp's kept draws {ess / seconds:.0f} a second"
    )
    work = f"`bslmm`, mice, 5 folds × 3 chains × {iterations:,}"
    yield Row(work, "GEMMA", FOLDS * min(their_seconds), seconds, 5, note)


def liabilities(bench: Bench) -> Iterator[Row]:
    """The peer runs one chain. dgp's sampler runs as many iterations in three, then its default."""
    folder, trait = bench.public_data("salmon"), "gill_class"
    files = {name: str(folder / f"{name}.csv.gz") for name in ("genotypes", "phenotypes", "folds")}
    dataset = files | {"traits": [trait], "types": {trait: "ordinal"}}
    peer = bench.rscript("peers/bglr_classes.R", folder, trait, *length(6000, 1000).values())
    theirs = reported_seconds(peer.output)
    ours = fastest(bench.sweep({"datasets": [dataset], "methods": ["gblup"]})[0] for _ in range(3))
    work, note = "`gblup`, salmon's classes, 5 folds", "Peer: one chain of 6,000"
    yield Row(work, "BGLR ordinal", theirs, ours.seconds, 15, note)
    for settings, chains in (length(2000, 333), 1), (DEFAULT, 4):
        method = {"method": "bayesian_gblup", "explained": 0.5, **settings}
        runs = [bench.sweep({"datasets": [dataset], "methods": [method]}) for _ in range(2)]
        results = dgp.load_results(runs[0][1])
        note = (
            f"Peer: {chains} × one chain of 6,000. Log-loss {results.summary().log_loss[0]:.4f}, "
            f"least ESS {results.read('diagnostics').ess.min():.0f}"
        )
        work = (
            f"`bayesian_gblup`, salmon's classes, 5 folds × 3 chains × {settings['iterations']:,}"
        )
        seconds = min(timing.seconds for timing, _ in runs)
        yield Row(work, "BGLR ordinal", chains * theirs, seconds, 15, note)


BENCHMARKS = [bayesb, marker_models, bayesian_gblup, bslmm, liabilities]
